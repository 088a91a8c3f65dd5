"""Making .venv, keeping it up to date, and running programs in it."""

import hashlib
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from installing.systems import obstacles, this_machine

ROOT = Path(__file__).resolve().parents[1]
RECIPE = ["pyproject.toml", "constraints.txt", "installing/build_hook.py"]
STAMP = "installed.txt"  # in a .venv that is ours; it holds the digest of what was installed
CONDA_ENVIRONMENT = "vrp-kit"  # the name in environment.yml
CPU_TORCH = "https://download.pytorch.org/whl/cpu"
NO_CUDA = (
    "This computer has an NVIDIA card, but on Windows PyPI's PyTorch uses only the CPU. That is "
    "enough for the course. To use the card, see docs/install.md.\n"
    "默认安装的 PyTorch 只用 CPU，对本课程已经足够。想用显卡，见 docs/quickstart.zh.md。"
)
PIP_FAILED = (
    "The installation did not finish; pip has said why, above. Run this again to go on. "
    "If downloads fail or are slow, give pip a mirror, as docs/install.md describes.\n"
    "安装未完成，再次运行即可继续。下载失败或很慢时，请给 pip 设置镜像，见 docs/quickstart.zh.md。"
)


class CannotInstall(Exception):
    """Its text gives the cause and the cure."""


def variables_for(python: Path) -> dict[str, str]:
    """As if the environment were active, so that notebooks get its kernel."""
    path = os.pathsep.join([str(python.parent), os.environ.get("PATH", "")])
    variables = {**os.environ, "PATH": path}
    if "\ufffd" not in os.fsencode(ROOT).decode(errors="replace"):  # on Linux a name may be in GBK
        variables["PYTHONUTF8"] = "1"
    if sys.platform != "linux":  # as `import vrp_kit` does, but a notebook may import torch first
        variables.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    return variables


def call(python: Path, *arguments: str, variables: dict[str, str] | None = None) -> None:
    """Run Python until it ends. Ctrl-C reaches it from the terminal, and it decides what to do."""
    variables = variables or variables_for(python)
    process = subprocess.Popen([str(python), *arguments], cwd=ROOT, env=variables)
    interrupted = False
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:
            interrupted = True
    if process.returncode and interrupted:
        raise KeyboardInterrupt
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up() -> Path:
    """The interpreter to use. Installs only when the requirements or the Python have changed."""
    if (Path(sys.prefix) / "conda-meta").is_dir() and Path(sys.prefix).name == CONDA_ENVIRONMENT:
        return Path(sys.executable)
    venv = ROOT / ".venv"
    python = python_in(venv)
    stamp = venv / STAMP
    wanted = b"".join((ROOT / name).read_bytes() for name in RECIPE) + bytes(ROOT)
    wanted += bytes(sys.version_info[:2])  # the system may upgrade the Python that .venv links to
    digest = hashlib.sha256(wanted).hexdigest().encode()
    fits = is_of_this_python(venv)
    if fits and stamp.is_file() and stamp.read_bytes() == digest:
        return python

    if messages := obstacles(this_machine(), ROOT):
        raise CannotInstall("\n\n".join(messages))
    if not fits and os.path.lexists(venv):
        retire(venv)
    print("Installing into .venv. This happens once, and takes a few minutes.", flush=True)
    prepare(venv)
    install(python)
    stamp.write_bytes(digest)
    return python


def is_of_this_python(venv: Path) -> bool:
    """Whether this is a virtual environment that starts, with the very Python that runs us."""
    question = [str(python_in(venv)), "-I", "-S", "-c", "import sys; print(ascii(sys.version))"]
    try:
        answer = subprocess.run(question, capture_output=True).stdout
    except OSError:
        return False
    return (venv / "pyvenv.cfg").is_file() and answer.strip() == ascii(sys.version).encode()


def retire(venv: Path) -> None:
    """Make room for a new .venv. One of ours is deleted, and anything else only renamed."""
    is_ours = all((venv / name).is_file() for name in (STAMP, "pyvenv.cfg"))
    names = (venv.with_name(f".venv-old-{number}") for number in itertools.count(1))
    aside = venv.rename(next(name for name in names if not os.path.lexists(name)))
    print("The old .venv does not belong to this Python, so a new one is made.")
    if is_ours and not aside.is_symlink():
        shutil.rmtree(aside, ignore_errors=True)
    if os.path.lexists(aside):
        print(f"It is kept as {aside.name}. Delete it if you do not need it.")


def prepare(venv: Path) -> None:
    """Create the environment, or mend it after a move or an installation by an earlier release."""
    for packages in [*venv.glob("lib/*/site-packages"), venv / "Lib/site-packages"]:
        for file in packages.glob("*_vrp_kit.pth"):  # can keep Python from starting at all
            file.unlink()
    if not venv.exists():
        venv.mkdir()
        (venv / STAMP).touch()
    if Path(sys.prefix).resolve() != venv.resolve():  # Windows cannot replace a running Python
        call(Path(sys.executable), "-m", "venv", str(venv))
    else:
        call(python_in(venv), "-m", "ensurepip")  # uv makes environments without pip


def install(python: Path) -> None:
    # In UTF-8 mode pip could not read a pip.ini that is in the encoding of Chinese Windows.
    variables = dict(os.environ) if sys.platform == "win32" else variables_for(python)
    talkative = variables | {"PIP_QUIET": "0"}  # a quiet pip lists nothing
    config = subprocess.check_output([str(python), "-m", "pip", "config", "list"], env=talkative)
    index = ["--index-url", CPU_TORCH] if wants_cpu_torch(config.decode(errors="replace")) else []
    pip = ["-m", "pip", "install", "--disable-pip-version-check", "-c", "constraints.txt"]
    pip += ["--only-binary", ":all:"]  # an older wheel, rather than a need for a compiler
    try:
        call(python, *pip, *index, "--no-deps", "torch", variables=variables)  # PyPI has the rest
        call(python, *pip, "--editable", ".[notebooks,test]", variables=variables)
    except subprocess.CalledProcessError:
        print(PIP_FAILED, file=sys.stderr)
        raise
    if sys.platform == "win32" and has_card():
        print(NO_CUDA, flush=True)


def has_card() -> bool:
    return shutil.which("nvidia-smi") is not None


def has_own_index(pip_config: str) -> bool:
    """Whether `pip config list` names a mirror, or any other source of packages."""
    keys = (line.partition("=")[0] for line in pip_config.splitlines())
    return any(key.endswith(("index-url", "find-links", "no-index")) for key in keys)


def wants_cpu_torch(pip_config: str) -> bool:
    """On Linux the default torch brings several GB of CUDA, which is of no use without a card."""
    return sys.platform == "linux" and not has_card() and not has_own_index(pip_config)

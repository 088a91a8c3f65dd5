"""Checks to run before a release. They need the network, several GB of disk, and uv.

python -m installing.check_release          all three
python -m installing.check_release wheels   the tested versions, and all that they need, have wheels
                                            for each system and Python, and fit Windows' paths
python -m installing.check_release lowest   the lowest versions allowed pass the quick tests
python -m installing.check_release colab    the way for Google Colab works over Colab's versions
"""

import itertools
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from installing import PYTHONS
from installing.environment import ROOT, call, python_in
from installing.jobs import run_tests
from installing.systems import LONGEST_FOLDER, SYSTEMS, WINDOWS_PATH_LIMIT, numbers

UV_SYSTEMS = {
    "win32": "pc-windows-msvc",
    "darwin": "apple-darwin",
    "linux": "manylinux_" + SYSTEMS["linux"].oldest.replace(".", "_"),
}
UV_PROCESSORS = {"x64": "x86_64", "ARM": "aarch64"}
WHEELS_ONLY = ["--extra", "notebooks", "--extra", "test", "--only-binary", ":all:"]
TESTED = [*WHEELS_ONLY, "--constraint", "constraints.txt"]
COLAB_PYTHON = "3.13"
COLAB_NOTEBOOKS = ["00", "01", "10", "15"]  # the first, and those with each kind of widget
PRELOADED = "import ipywidgets, matplotlib.pyplot, pandas, psutil, requests"  # at worst


def uv(*arguments: str | Path) -> str:
    """What uv prints. It explains a failure itself."""
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": SYSTEMS["darwin"].oldest + ".0"}
    command = [sys.executable, "-m", "uv", *map(str, arguments)]
    return subprocess.check_output(command, cwd=ROOT, env=variables, encoding="utf-8")


def target(system: str, processor: str, python: str) -> list[str]:
    platform = f"{UV_PROCESSORS[processor]}-{UV_SYSTEMS[system]}"
    return ["--python-platform", platform, "--python-version", python, "--python", sys.executable]


def check_wheels() -> list[str]:
    """Resolve the tested set for each system at its oldest version. Returns the faults."""
    faults = []
    for key, system in SYSTEMS.items():
        for processor, python in itertools.product(system.processors, PYTHONS):
            name = f"{system.name.format(system.oldest)}, {processor}, Python {python}"
            options = [*TESTED, *target(key, processor, python), "--no-header", "--no-annotate"]
            try:
                pins = uv("pip", "compile", "pyproject.toml", *options).split()
                print(f"{name}: wheels for all {len(pins)} packages", flush=True)
            except subprocess.CalledProcessError:
                faults.append(f"{name}: not every package has a wheel")
    return faults or check_windows_paths()


def check_windows_paths() -> list[str]:
    """Unpack Windows' wheels, and measure the deepest file."""
    with TemporaryDirectory() as scratch:
        options = [*TESTED, *target("win32", "x64", PYTHONS[-1]), "--target", scratch]
        uv("pip", "install", "--quiet", "-r", "pyproject.toml", *options)
        files = [path.relative_to(scratch) for path in Path(scratch).rglob("*")]
    in_venv = [
        Path(".venv", file) if file.parts[0] == "share" else Path(".venv/Lib/site-packages", file)
        for file in files
    ]
    deepest = max(map(str, in_venv), key=len)
    room = WINDOWS_PATH_LIMIT - len(deepest) - 1
    print(f"Windows: {deepest} leaves {room} characters for the folder", flush=True)
    return [f"Lower LONGEST_FOLDER to {room}"] if room < LONGEST_FOLDER else []


def lower_bounds() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    lines = [*project["dependencies"], *extras["colab"], *extras["notebooks"], *extras["test"]]
    return dict(re.findall(r"([\w-]+)>=([\d.]+)", " ".join(lines)))


def versions_in(python: Path) -> dict[str, str]:
    listed = json.loads(uv("pip", "list", "--quiet", "--python", python, "--format", "json"))
    return {package["name"]: package["version"] for package in listed}


def check_lowest() -> list[str]:
    """Install each package of pyproject.toml at its lower bound, and run the quick tests."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        python = python_in(Path(scratch))
        uv("venv", "--quiet", "--python", PYTHONS[0], scratch)
        install = ["pip", "install", "--quiet", "--python", str(python)]
        uv(*install, "--resolution", "lowest-direct", "-r", "pyproject.toml", *WHEELS_ONLY)
        uv(*install, "--no-deps", "--editable", ".")
        installed = versions_in(python)
        faults = []
        for name, bound in lower_bounds().items():
            print(f"{name} {installed[name]}", flush=True)
            if numbers(installed[name])[:2] != numbers(f"{bound}.0")[:2]:
                faults.append(f"{name} {bound} cannot be installed: raise it to {installed[name]}")
        try:
            run_tests(python, ["--quick", "--quiet"])
        except subprocess.CalledProcessError:
            faults.append("The lowest versions fail the quick tests")
    return faults


def check_colab() -> list[str]:
    """Do as docs/install.md says, in a kernel that is like Colab's, and in an empty folder."""
    page = (ROOT / "docs/install.md").read_text("utf-8")
    (cell,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        python = python_in(Path(scratch, "venv"))
        uv("venv", "--quiet", "--python", COLAB_PYTHON, Path(scratch, "venv"))
        uv("pip", "install", "--quiet", "--python", python, "-r", "installing/colab.txt")
        before = versions_in(python)
        pack = ["git", "archive", "-o", os.path.join(scratch, "vrp-kit.zip"), "HEAD"]
        subprocess.run(pack, cwd=ROOT, check=True)

        cells = [code_cell(PRELOADED), code_cell(cell)]  # one kernel, so no restart hides a fault
        for number in COLAB_NOTEBOOKS:
            notebook = json.loads(next(ROOT.glob(f"notebooks/{number}_*.ipynb")).read_bytes())
            cells += notebook["cells"]
        cells = [each | {"id": str(place)} for place, each in enumerate(cells)]
        joined = Path(scratch, "joined.ipynb")
        joined.write_bytes(json.dumps(notebook | {"cells": cells}).encode())
        call(python, "-m", "nbconvert", "--execute", "--inplace", str(joined))
        replaced = {name for name, _ in before.items() - versions_in(python).items()}
    print(f"Colab: the notebooks ran; pip replaced {', '.join(sorted(replaced))}", flush=True)
    return [f"On Colab, pip replaces {name}" for name in replaced - {"chardet", "plotly"}]


def code_cell(source: str) -> dict[str, object]:
    empty: dict[str, object] = {"metadata": {}, "outputs": [], "execution_count": None}
    return {"cell_type": "code", "source": source, **empty}


def main(names: list[str]) -> int:
    checks = {"wheels": check_wheels, "lowest": check_lowest, "colab": check_colab}
    if not set(names) <= checks.keys():
        print(__doc__)
        return 2
    try:
        faults = [fault for name in names or checks for fault in checks[name]()]
    except subprocess.CalledProcessError as error:
        return error.returncode
    print("\n".join(faults) or "No fault was found.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

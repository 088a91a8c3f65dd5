"""As near to Windows in Chinese as Linux comes: a GBK locale, a Chinese folder name, no fork.

On other systems these tests run in the system's own locale.
"""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from installing.environment import ROOT, python_in

FOLDER = "强化学习 作业"
CHECKOUT = ["vrp_kit", "pretrained", "notebooks", "installing"]
NEVER_FORK = """
import pathlib, sys

def start_method():
    return "spawn"

if "--multiprocessing-fork" in sys.orig_argv:  # which, in spite of its name, marks a spawned worker
    pathlib.Path(__file__).with_name(f"spawned-{os.getpid()}").touch()
"""


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    """The environment of a user who has set nothing for Python."""
    plain = {name: x for name, x in os.environ.items() if not name.startswith("PYTHON")}
    plain["JUPYTER_PATH"] = os.path.join(sys.prefix, "share", "jupyter")  # see `borrow`, below
    if sys.platform != "linux":
        return plain
    if not Path("/usr/share/i18n/locales/zh_CN").exists():
        stop = pytest.fail if os.environ.get("VRP_KIT_REQUIRE_GBK") else pytest.skip
        stop("The package `locales` is not installed.")
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "zh_CN", "-f", "GBK", folder / "zh_CN.GBK"], check=True)
    return plain | {"LOCPATH": str(folder), "LC_ALL": "zh_CN.GBK"}


def installed(folder, variables):
    """Copy the kit there, and install it as pip does. Returns a function that runs its Python."""
    for name in CHECKOUT:
        shutil.copytree(ROOT / name, folder / name)
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, folder)
    build = [sys.executable, "-c", "from hatchling import build; build.build_editable('dist')"]
    subprocess.run(build, cwd=folder, env=variables, check=True)

    venv.create(folder.parent / "venv", symlinks=os.name != "nt")
    (packages,) = (folder.parent / "venv").rglob("site-packages")
    shutil.unpack_archive(next(folder.glob("dist/*.whl")), packages, "zip")
    assert not list(packages.glob("*.pth"))  # which Python would skip if iCloud hid it
    others = list(map(os.fsencode, site.getsitepackages()))
    borrow = f"import os, sys; sys.path += map(os.fsdecode, {others}); vars(os).pop('fork', None)"
    (packages / "others.pth").write_text(borrow)
    (folder / "work").mkdir()

    def python(script):
        (folder / "work/script.py").write_text(script, "utf-8")
        command = [python_in(folder.parent / "venv"), "script.py"]
        done = subprocess.run(command, cwd=folder / "work", env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode("gbk", "replace")
        return done.stdout

    return python


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    name = os.fsdecode(FOLDER.encode("gbk")) if sys.platform == "linux" else FOLDER
    return tmp_path_factory.mktemp("laptop") / name


@pytest.fixture(scope="module")
def python(kit, variables):
    return installed(kit, variables)


SOLVE_AND_TRAIN = f"""
import locale, pathlib, sys
import vrp_kit as vk
from vrp_kit.cli import main

assert sys.platform != "linux" or locale.getpreferredencoding() == "GBK"
assert pathlib.Path(vk.__file__).parents[1].name == {FOLDER!r}
rows = "名称,x,y,需求\\n仓库,0,0,0\\n甲店 ✓,3,0,1\\n乙店 m²,3,4,1\\n"
pathlib.Path("门店.csv").write_text(rows, "utf-8")
assert main(["train", "--size", "5", "--steps", "1", "--out", "训练"]) == 0
for out in "路线.html", "路线.xlsx", "路线.png":
    assert main(["solve", "门店.csv", "--capacity", "2", "--weights", "训练", "--out", out]) == 0
assert "甲店 ✓" in pathlib.Path("路线.html").read_text("utf-8")
"""


def test_it_trains_solves_and_prints_what_gbk_lacks(python):
    printed = python(SOLVE_AND_TRAIN)
    assert rb"\u2713" in printed
    assert sys.platform != "linux" or "甲店".encode("gbk") in printed


WORKBENCH = """
import json
from vrp_kit.workbench import Workbench

bench = Workbench("实验")
definition = bench.template("routing", "train", quick=True) | {"name": "训练 ✓"}
definition["training"] |= {"loop": "pipeline", "samplers": 1, "validators": 1}
print(json.dumps(bench.wait(bench.submit(definition), 600)))
"""


def test_the_workbench_trains_with_spawned_workers(kit, python):
    """No worker can start unless this edit of the checkout takes effect."""
    folder = kit / "vrp_kit/workbench/execution"
    with (folder / "processes.py").open("a") as file:
        file.write(NEVER_FORK)
    record = json.loads(python(WORKBENCH))
    assert (record["status"], record["error"]) == ("completed", None)
    assert record["definition"]["name"] == "训练 ✓"
    assert len(list(folder.glob("spawned-*"))) >= 2  # a sampler and a validator


NOTEBOOK = """
import pathlib, nbformat
from vrp_kit.teach.page import write_page

cell = nbformat.v4.new_code_cell("import vrp_kit; print(vrp_kit.__file__, chr(10003))")
nbformat.write(nbformat.v4.new_notebook(cells=[cell]), "笔记.ipynb")
write_page(pathlib.Path("笔记.ipynb"), pathlib.Path("page.html"))
"""


def test_a_notebooks_kernel_finds_the_checkout(kit, python):
    python(NOTEBOOK)
    page = (kit / "work/page.html").read_text("utf-8")
    assert os.path.join(FOLDER, "vrp_kit", "__init__.py ✓") in page


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a name has only one spelling.")
def test_a_folder_that_was_named_under_utf8(tmp_path, variables):
    python = installed(tmp_path / os.fsdecode(FOLDER.encode()), variables)
    script = (
        "import vrp_kit as vk; print(vk.solve(vk.Instance([(0, 0), (3, 4)], [0, 1], 1)).length)"
    )
    assert float(python(script)) == 10

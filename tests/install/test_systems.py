"""Where the kit cannot work, run.py says so, with the cure."""

import ast
import re
import subprocess
import sys
from pathlib import PureWindowsPath

import pytest

from installing import PYTHONS
from installing.environment import ROOT
from installing.systems import LONGEST_FOLDER, SYSTEMS, Machine, describe, obstacles, this_machine

WINDOWS = Machine("3.12", 64, "win32", "10.0.19045", "x64", long_paths=False)
MAC = Machine("3.14", 64, "darwin", "13.0", "ARM", long_paths=True)
LINUX = Machine("3.11", 64, "linux", "2.28", "x64", long_paths=True)
SHORT = PureWindowsPath(r"C:\Users\张三\桌面\vrp-kit")


def folder_of(length):
    return PureWindowsPath("C:\\" + "课" * (length - 3))


@pytest.mark.parametrize(
    ("machine", "folder"),
    [
        (WINDOWS, folder_of(LONGEST_FOLDER)),
        (WINDOWS._replace(long_paths=True), folder_of(200)),
        (MAC, SHORT),
        (MAC._replace(version="26.1"), SHORT),
        (LINUX, SHORT),
        (LINUX._replace(version="2.100", processor="ARM"), SHORT),
    ],
)
def test_these_machines_are_let_through(machine, folder):
    assert obstacles(machine, folder) == []


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        (WINDOWS._replace(python="3.15"), r"3\.11 to 3\.14, and this is 3\.15.*py -3\.14 run\.py"),
        (LINUX._replace(python="3.14t"), r"this is 3\.14t.*python\.org"),
        (LINUX._replace(python="pypy 3.11"), r"this is pypy.*python\.org"),
        (WINDOWS._replace(bits=32, processor="win32"), r"32-bit.*python\.org"),
        (WINDOWS._replace(processor="ARM"), "Windows on ARM.*x64 Python"),
        (WINDOWS._replace(version="6.3.9600"), "Windows 10 or newer.*Colab"),
        (MAC._replace(version="12.7.6"), r"macOS 13 or newer.*this is macOS 12\.7\.6.*Update"),
        (MAC._replace(processor="x64"), "Intel.*Apple chip.*Colab"),
        (LINUX._replace(version="2.17"), r"glibc 2\.28 or newer.*Colab"),
        (LINUX._replace(version=""), "no wheels.*glibc.*Colab"),
        (LINUX._replace(processor="loongarch64"), "no wheels.*Colab"),
        (LINUX._replace(system="freebsd14"), "no wheels.*Colab"),
    ],
)
def test_each_obstacle_is_named_with_its_cure_and_a_line_in_chinese(machine, words):
    (message,) = obstacles(machine, SHORT)
    assert re.search(words, message, re.DOTALL)
    assert "请" in message.splitlines()[-1] and message.encode("gbk")


def test_all_obstacles_are_named_at_once():
    python, path = obstacles(WINDOWS._replace(python="3.15"), folder_of(LONGEST_FOLDER + 1))
    assert "3.15" in python
    assert f"{LONGEST_FOLDER + 1} characters" in path and r"C:\vrp-kit" in path


def test_this_machine_is_recognised():
    machine = this_machine()
    assert machine.python == "{}.{}".format(*sys.version_info)
    assert machine.processor in SYSTEMS[machine.system].processors and machine.version[0].isdigit()


def test_an_old_python_gets_as_far_as_the_message():
    for name in "run.py", "installing/__init__.py":
        nodes = ast.walk(ast.parse((ROOT / name).read_bytes()))
        newer = (ast.FunctionDef, ast.AnnAssign, ast.JoinedStr, ast.NamedExpr, ast.Starred)
        assert not any(isinstance(node, newer) for node in nodes)
    script = (
        "import runpy, sys; sys.version_info = (3, 8, 18); sys.version = '3.8.18 (default)'; "
        "sys.argv[1:] = ['--help']; runpy.run_path('run.py', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True)
    assert done.returncode == 2 and b"3.11 to 3.14, and this is 3.8.18" in done.stderr


def test_every_file_names_the_same_systems_and_pythons():
    oldest, newest = PYTHONS[0], PYTHONS[-1]
    pythons = f"Python {oldest} to {newest}"
    systems = "; ".join(map(describe, SYSTEMS.values()))
    chinese = [f"Python {oldest} 至 {newest}", f"{LONGEST_FOLDER} 个字符"]
    expected = {
        "README.md": [pythons, systems],
        "docs/install.md": [pythons, systems, f"{LONGEST_FOLDER} characters"],
        "docs/quickstart.zh.md": [*chinese, *(f" {x.oldest} 或更新" for x in SYSTEMS.values())],
        "pyproject.toml": [f'requires-python = ">={oldest}"'],
        "environment.yml": [f"python>={oldest},<3.{int(newest[2:]) + 1}"],
        ".github/workflows/tests.yml": [f'python: ["{oldest}", "{newest}"]'],
    }
    for name, phrases in expected.items():
        text = (ROOT / name).read_text("utf-8")
        assert [phrase for phrase in phrases if phrase not in text] == [], name

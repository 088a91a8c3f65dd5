"""run.py in a folder of its own, with real virtual environments but without pip."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from installing import environment, jobs
from installing.environment import RECIPE, ROOT, STAMP, call
from installing.systems import this_machine


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """The interpreters that packages would have been installed into. The kit is in tmp_path."""
    for name in RECIPE:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    done = []
    machine = this_machine()._replace(python="3.12", long_paths=True)
    monkeypatch.setattr(environment, "ROOT", tmp_path)
    monkeypatch.setattr(environment, "CONDA_ENVIRONMENT", "none")
    monkeypatch.setattr(environment, "this_machine", lambda: machine)
    monkeypatch.setattr(environment, "call", lambda *words: call(*words, "--without-pip"))
    monkeypatch.setattr(environment, "install", done.append)
    return done


def run(*arguments):
    return jobs.main(list(arguments), "usage")


def test_it_installs_only_when_the_requirements_change(installs, tmp_path):
    assert run("setup") == run("setup") == 0 and len(installs) == 1
    (added := tmp_path / ".venv/added by a student").touch()
    (tmp_path / "constraints.txt").write_text("numpy==2.1")
    assert run("setup") == 0 and len(installs) == 2 and added.exists()


@pytest.mark.parametrize("finished", [True, False])
def test_another_python_gets_a_new_venv(installs, tmp_path, monkeypatch, finished):
    run("setup")
    if not finished:
        (tmp_path / ".venv" / STAMP).write_text("")
    (old := tmp_path / ".venv/old").touch()
    monkeypatch.setattr(sys, "version", "3.13.1 (another)")
    assert run("setup") == 0 and len(installs) == 2
    assert not old.exists() and not list(tmp_path.glob(".venv-*"))


def test_a_venv_whose_python_is_gone_is_made_anew(installs):
    run("setup")
    installs[0].unlink()
    assert run("setup") == 0 and installs[1].exists()


def test_an_active_venv_without_pip_gets_it(installs, tmp_path, monkeypatch):
    """As one that uv has made."""
    run("setup")
    (tmp_path / ".venv" / STAMP).unlink()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.setattr(environment, "call", call)
    assert run("setup") == 0
    assert subprocess.run([installs[1], "-I", "-c", "import pip"]).returncode == 0


@pytest.mark.parametrize("name", ["pyvenv.cfg", STAMP, "thesis.docx"])
def test_what_is_not_ours_is_kept(installs, tmp_path, capsys, name):
    (tmp_path / ".venv-old-1").mkdir()
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv" / name).write_text("mine")
    assert run("setup") == 0
    assert (tmp_path / ".venv-old-2" / name).read_text() == "mine"
    assert ".venv-old-2" in capsys.readouterr().out


def test_an_obstacle_stops_it_before_anything_is_touched(installs, tmp_path, monkeypatch, capsys):
    run("setup")
    machine = this_machine()._replace(python="3.15")
    monkeypatch.setattr(environment, "this_machine", lambda: machine)
    monkeypatch.setattr(sys, "version", "3.15.0 (another)")
    assert run("setup") == 2 and "this is 3.15" in capsys.readouterr().err
    assert len(installs) == 1 and (tmp_path / ".venv" / STAMP).read_text()


def test_a_pth_file_that_keeps_python_from_starting_is_removed(installs, tmp_path):
    run("setup")
    (packages,) = (tmp_path / ".venv").rglob("site-packages")
    (packages / "_editable_impl_vrp_kit.pth").write_bytes(b"/\x81\xff")  # text in no usual locale
    (tmp_path / ".venv" / STAMP).write_text("of an earlier release")
    assert subprocess.run([installs[0], "-c", ""], capture_output=True).returncode != 0
    assert run("setup") == 0
    assert subprocess.run([installs[1], "-c", ""]).returncode == 0


@pytest.mark.parametrize(("system", "is_told"), [("win32", True), ("linux", False)])
def test_the_owner_of_a_card_on_windows_is_told_of_cuda(monkeypatch, capsys, system, is_told):
    monkeypatch.setattr(environment, "call", lambda *_, **__: None)
    monkeypatch.setattr(environment, "has_card", lambda: True)
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: b"")
    monkeypatch.setattr(sys, "platform", system)
    environment.install(Path("python"))
    assert ("NVIDIA" in capsys.readouterr().out) == is_told


def test_a_mirror_is_left_alone():
    assert environment.has_own_index("global.index-url='https://mirror.example/simple'")
    assert environment.has_own_index(":env:.extra-index-url='https://mirror.example/simple'")
    assert not environment.has_own_index("global.timeout='60'")


@pytest.fixture
def calls(monkeypatch):
    made = []
    monkeypatch.setattr(jobs, "set_up", lambda: "python")
    monkeypatch.setattr(jobs, "call", lambda *words: made.append(words[2:]))
    return made


def test_a_misspelt_job_does_nothing(calls):
    assert run("tset") == 2 and calls == []


def test_the_chinese_edition_is_built_beside_the_english_and_opened(calls):
    assert run("lab", "--lang", "zh", "--no-browser") == 0
    build, (_, first, _, *passed_on) = calls
    assert build == ("vrp_kit", "notebooks", "notebooks-zh", "--lang", "zh")
    assert (first, passed_on) == ("notebooks-zh/00_quickstart.ipynb", ["--no-browser"])
    assert "/notebooks-zh/" in (ROOT / ".gitignore").read_text().split()


def test_the_quick_tests_exist(calls):
    assert run("test", "--quick") == 0
    for line in (ROOT / calls[0][-1].removeprefix("@")).read_text().splitlines():
        path, _, test = line.partition("::")
        assert (ROOT / path).exists()
        assert not test or f"def {test}(" in (ROOT / path).read_text("utf-8")


ASKS_FIRST = """
import time
try:
    print("ready", flush=True)
    for _ in range(600):  # one long sleep would miss a signal that comes just before it
        time.sleep(0.1)
except KeyboardInterrupt:
    print("Shut down?", flush=True)
    time.sleep(0.5)  # longer than subprocess.run would wait
    print("answered", input())
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows sends Ctrl-C only to a whole console.")
def test_ctrl_c_is_left_to_the_program_that_runs():
    script = (
        "import pathlib, signal, sys; from installing.environment import call; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "  # a background job ignores it
        f"call(pathlib.Path(sys.executable), '-c', {ASKS_FIRST!r})"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        assert process.communicate(b"y\n", timeout=60)[0] == b"Shut down?\nanswered y\n"
    assert process.returncode == 0

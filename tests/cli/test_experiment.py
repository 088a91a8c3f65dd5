import io
import json
import subprocess
import sys

import pytest
from matplotlib.figure import Figure

from vrp_kit.cli import main
from vrp_kit.workbench import Workbench, registry

PLUGIN = """
import time
from pathlib import Path

from neighbour import trips
from vrp_kit.workbench import Algorithm, register, tick

def patient(instance, settings, seed):
    while Path({gate!r}).exists():
        tick(0)
        time.sleep(0.01)
    return trips(instance)

register(Algorithm("routing", "patient", patient))
register(Algorithm("routing", "lazy", lambda *_: [[1]]))
"""


@pytest.fixture
def experiment(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VRP_KIT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(registry, "ALGORITHMS", {})
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return lambda *arguments: command("experiment", *arguments)


@pytest.fixture
def text(capsys):
    def run(*arguments):
        assert main(["experiment", *map(str, arguments)]) == 0
        return capsys.readouterr().out

    return run


@pytest.fixture
def written(tmp_path):
    def write(definition):
        path = tmp_path / f"{definition['id']}.json"
        path.write_text(json.dumps(definition), encoding="utf-16")  # as PowerShell's > does
        return path

    return write


def test_from_a_template_to_a_comparison_and_a_replay(
    experiment, refusal, text, written, tmp_path, monkeypatch
):
    definition = json.loads(text("template", "routing", "train", "--quick"))
    file = written(definition)
    assert experiment("validate", file)["valid"] and experiment("plan", file)["run_units"] == 1
    assert "Run units: 1" in text("plan", file) and not (tmp_path / "home").exists()

    trained = experiment("run", file)
    assert [(x["id"], x["status"]) for x in experiment("list")] == [(trained["id"], "completed")]
    shown = experiment("show", trained["id"])
    first, *_, last = shown["validations"]["train-0"]
    assert last["return"] > first["return"] and len(shown["updates"]["train-0"]) == 12
    assert "model.pt" in text("show", trained["id"]) and "Update 12" in text("log", trained["id"])
    files = {x["kind"]: x["path"] for x in trained["files"]}
    assert experiment("continue", files["best"])["checkpoint"]
    assert experiment("load", experiment("saved")[0]["id"]) == definition

    test = experiment("use-for-test", files["model"])
    test["data"]["test"]["instances"] = [0, 1]
    tested = experiment("run", written(test))
    (group,) = experiment("compare", tested["id"])
    assert group["rows"][0]["objective"] == tested["result"]["objective"]
    title, columns, _ = text("compare").splitlines()
    assert "routing-benchmark: length" in title and "planned_share" in columns.split()
    assert group["rows"][0]["planned_share"] == 1
    (run,) = experiment("runs", "--instance", 1, "--algorithm", "ppo")
    assert "It drives" in text("replay", run["id"], "--frame", 3, "--out", "scene.png")
    assert (tmp_path / "scene.png").read_bytes().startswith(b"\x89PNG")

    def disk_full(figure, path):
        path.write_bytes(b"cut")
        raise OSError(28, "No space left on device")

    before = {path: path.read_bytes() for path in tmp_path.glob("*.png")}
    monkeypatch.setattr(Figure, "savefig", disk_full)
    assert "No space" in refusal("experiment", "replay", run["id"], "--out", "scene.png")
    assert {path: path.read_bytes() for path in tmp_path.glob("*.png")} == before

    assert "matched: True" in text("reproduce", run["id"])
    assert experiment("branch", run["id"], 2, "savings", "--parameters", '{"width": 2}')["result"]


def test_a_plug_in_is_run_cancelled_resumed_and_deleted(
    experiment, refusal, written, tmp_path, monkeypatch
):
    (gate := tmp_path / "gate").touch()
    (tmp_path / "mine.py").write_text(PLUGIN.format(gate=str(gate)))
    (tmp_path / "neighbour.py").write_text("trips = lambda x: [[i + 1] for i in range(x.size)]")
    plugin = "--plugin", "mine.py"
    file = written(
        experiment("template", "routing", "test", "--quick", "--algorithm", "patient", *plugin)
    )
    assert b"neighbour.py" in registry.packed("routing", "patient")  # its code, not just its name
    started = experiment(*plugin, "run", file, "--detach")
    try:
        assert started["status"] in ("queued", "running")
        assert "alive" in refusal("experiment", "delete", started["id"], "--yes")
        assert experiment("cancel", started["id"])["status"] == "cancelled"
    finally:
        gate.unlink()
    assert experiment("resume", started["id"], *plugin)["result"]["successful"] == 4

    for answer, deleted in ("\n", False), ("y\n", True):
        monkeypatch.setattr(sys, "stdin", terminal := io.StringIO(answer))
        terminal.isatty = lambda: True
        assert experiment("delete", started["id"])["deleted"] == deleted
        assert len(experiment("list")) == 2 - deleted

    lazy = written(experiment("template", "routing", "test", "--quick", "--algorithm", "lazy"))
    assert "is failed" in refusal("experiment", "run", lazy)


def test_data_are_generated_and_references_updated(experiment, refusal, written):
    old = experiment("template", "routing", "search")
    experiment("save", file := written(old))
    assert (
        experiment("generate", "routing", "routing-tuning", "tuning", 3, "--size", 8)["version"]
        == 2
    )
    assert "data.tuning" in refusal("experiment", "run", file)
    new = experiment("update-data", file)
    assert (
        new["id"] != old["id"] and experiment("plan", written(new))["stages"][0]["run_units"] == 9
    )
    digests = {x["name"]: x["digest"] for x in experiment("datasets")}
    assert digests["routing-tuning"] == new["data"]["tuning"]["digest"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("template chess test", "problem"),
        ("template routing tune", "mode"),
        ("validate missing.json", "no file"),
        ("run bad.json", "training.episodes"),
        ("run good.json --workers 0", "workers"),
        ("run good.json --scheduler nowhere", "scheduler"),
        ("cancel nothing", "none called"),
        ("delete ../good --yes", "cannot be an id"),
        ("list --home good.json", "is a file"),
        ("list --plugin good.json", "no Python file"),
        ("generate routing mine train 3 --size big", "size"),
        ("continue good.json", "not a weight file"),
    ],
)
def test_mistakes_are_refused_and_make_nothing(
    experiment, refusal, written, tmp_path, arguments, message
):
    definition = experiment("template", "bikes", "train")
    written(definition | {"id": "good"})
    written(definition | {"id": "bad", "training": {"episodes": -1}})
    assert message in refusal("experiment", *arguments.split())
    assert not (tmp_path / "home").exists()


def test_a_name_cannot_steer_the_terminal(experiment, text):
    bench = Workbench()
    bench.save(bench.template("bikes", "test") | {"name": "a\x1b[2J\nb"})
    assert "a [2J b" in text("saved")


def test_listing_loads_no_heavy_library(tmp_path):
    script = (
        "import sys; from vrp_kit.cli import main; main(['experiment', 'list', '--home', '.']); "
        "heavy = 'optuna distributed pandas scipy matplotlib ipywidgets vrp_kit.factory'.split(); "
        "print([name for name in heavy if name in sys.modules])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["There are none.", "[]"]

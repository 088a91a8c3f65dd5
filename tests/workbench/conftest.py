import json
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import cloudpickle
import psutil
import pytest

from vrp_kit.workbench import Workbench, bench, registry
from vrp_kit.workbench.execution.executor import Executor
from vrp_kit.workbench.execution.modes import run_mode

PATIENCE = 180  # seconds, which only a failing test spends


class Lab(Workbench):
    """A home folder with the toy problem's data, and shorthands for the tests."""

    def __init__(self, folder):
        super().__init__(folder / "home")
        self.gates = folder / "gates"
        self.gates.mkdir()
        sets = {"validation": [3], "tuning": [19, 21], "benchmark": [50, 51, 52]}
        for role, numbers in (sets | {"train": range(100, 120)}).items():
            self.add_dataset("numbers", f"numbers-{role}", role, numbers)

    def define(self, mode, problem="numbers", algorithm=None, **changes):
        definition = self.template(problem, mode, quick=True, algorithm=algorithm)
        if problem == "numbers":
            definition["parameters"]["gates"] = str(self.gates)
        for part, value in changes.items():
            definition[part] = definition[part] | value if isinstance(value, dict) else value
        return definition if "id" in changes else self.with_free_id(definition)

    def finish(self, id, status="completed"):
        record = self.wait(id, PATIENCE)
        assert record["status"] == status, record["error"]
        return record

    def run(self, definition, **where):
        return self.finish(self.submit(definition, **where))

    def watch(self, id):
        monitor = self.monitor(id)
        monitor.refresh()
        return monitor

    def hold(self, *places):
        for place in places:
            (self.gates / f"hold-{place}").touch()

    def release(self, *places):
        for place in places:
            (self.gates / f"hold-{place}").unlink()

    def visits(self, place, at_least=0):
        def read():
            path = self.gates / f"at-{place}"
            return path.read_text().split("\n")[:-1] if path.exists() else []

        self.until(lambda: len(read()) >= at_least)
        return [json.loads(line) for line in read()]

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, [x["error"] for x in self.executions()]
            time.sleep(0.02)
        return found

    def process(self, id):
        return psutil.Process(self.execution(id)["process"]["pid"])

    def until_gone(self, processes):
        def gone(process):
            with suppress(psutil.NoSuchProcess):
                return process.status() == psutil.STATUS_ZOMBIE
            return True

        self.until(lambda: all(map(gone, processes)))

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.home.rglob("*")}


@contextmanager
def opened(folder):
    lab = Lab(folder)
    yield lab
    for record in lab.executions():
        if record["alive"]:
            with suppress(psutil.NoSuchProcess):
                lab.process(record["id"]).kill()


@pytest.fixture(scope="module")
def toys():
    """The plug-in's module. What a file of tests registers is forgotten after it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "PROBLEMS", {})
        patch.setattr(registry, "ALGORITHMS", {})
        patch.setattr(sys, "path", sys.path.copy())
        registry.load_plugin(Path(__file__).with_name("toys.py"))
        yield sys.modules["vrp_kit_plugin_toys"]


@pytest.fixture
def lab(toys, tmp_path):
    with opened(tmp_path) as lab:
        yield lab
    registry.register(toys.Numbers())


@pytest.fixture
def quick_lab(toys, lab, monkeypatch):
    """Its executions run in this process, which saves each of them the import of torch."""

    def launch(home, record, packed):
        problem, algorithm = record["problem"], record["algorithm"]
        adapters = registry.problem_named(problem), registry.algorithm_named(problem, algorithm)
        home.outputs(record["id"]).mkdir(parents=True)
        home.write_record(record)
        executor = Executor(home, record["id"], here=True)
        cloudpickle.register_pickle_by_value(toys)  # as in a real execution, for spawned workers
        try:
            executor.carry_out(lambda: run_mode(executor, *adapters))
        finally:
            cloudpickle.unregister_pickle_by_value(toys)
        return record["id"]

    monkeypatch.setattr(bench, "launch", launch)
    return lab


@pytest.fixture(scope="module")
def shared_lab(toys, tmp_path_factory):
    """For executions that several tests look at."""
    with opened(tmp_path_factory.mktemp("shared")) as lab:
        yield lab


@pytest.fixture
def thesis(monkeypatch):
    """A student's plug-in, whose registrations are forgotten after the test."""
    monkeypatch.setattr(registry, "PROBLEMS", dict(registry.PROBLEMS))
    monkeypatch.setattr(registry, "ALGORITHMS", dict(registry.ALGORITHMS))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    registry.load_plugin(Path(__file__).with_name("thesis.py"))
    yield sys.modules["vrp_kit_plugin_thesis"]
    del sys.modules["vrp_kit_plugin_thesis"]

"""The cores, cards and memory that a training's processes really get, and pipes that break."""

import os
import sys
import time
from types import SimpleNamespace

import psutil
import pytest
import torch

from vrp_kit.workbench import hardware, planning, register
from vrp_kit.workbench.execution import executor, launch, processes
from vrp_kit.workbench.settings import Training

UNIT = "train-0"
GB = 10**9
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="It plants things by forking.")


def given_to(lab, name):
    """What the first sampler, the update and the first validator had."""
    return [lab.visits(place, 1)[0][name] for place in ("sample-0", "learn-0", "validate")]


@needs_linux
@pytest.mark.skipif(len(hardware.usable_cores()) < 2, reason="It needs two cores.")
@pytest.mark.parametrize("loop", ["plain", "pipeline"])
def test_validation_runs_on_a_core_that_training_does_not_use(lab, toys, loop):
    one, other = hardware.usable_cores()[:2]
    register(toys.on_a_machine(cores=[one, one, other]))  # as three cores, which a pipeline needs
    lab.run(lab.define("train", training={"loop": loop, "samplers": 1, "cores": 3, "episodes": 1}))
    assert given_to(lab, "cores") == [[one], [one], [other]]
    assert given_to(lab, "threads") == [1, 1, 1]
    assert len(set(given_to(lab, "pid"))) == {"plain": 2, "pipeline": 3}[loop]


@needs_linux
def test_the_update_asks_for_the_first_card_and_short_cores_are_shared(lab, toys, monkeypatch):
    monkeypatch.setattr(planning, "pick_device", lambda name: None)
    register(toys.on_a_machine(cards=lab.gates / "card"))
    lab.run(lab.define("train", training={"device": "2, 3", "cores": 1, "episodes": 4}))
    assert (lab.gates / "card").read_text() == "cuda:2"
    assert given_to(lab, "cores") == [hardware.usable_cores()] * 3
    assert len({x["pid"] for x in lab.visits("sample-0")}) == 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA card.")
@pytest.mark.parametrize("loop", ["plain", "pipeline"])
def test_only_the_update_is_on_the_card(lab, loop):
    record = lab.run(lab.define("train", training={"loop": loop, "device": "0", "episodes": 4}))
    assert given_to(lab, "device") == ["cpu", "cuda:0", "cpu"]
    assert lab.watch(record["id"]).progress[UNIT]["state"]["device"] == "cuda:0"


@pytest.mark.parametrize(
    ("loop", "cores", "free", "counts"),
    [
        ("pipeline", 8, 16 * GB, (4, 2)),
        ("pipeline", 8, 2 * GB, (2, 1)),
        ("pipeline", 8, 0, (1, 1)),
        ("pipeline", 4, 16 * GB, (2, 1)),
        ("pipeline", 2, 16 * GB, (1, 1)),
        ("plain", 8, 16 * GB, (0, 2)),
        ("plain", 8, 0, (0, 1)),
        ("plain", 2, 16 * GB, (0, 1)),
    ],
)
def test_spawned_processes_fit_the_memory_and_the_cores(monkeypatch, loop, cores, free, counts):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
    training, usable = Training(loop=loop, cores=cores), list(range(cores))
    assert hardware.layout_of(training, usable, spawned=True)[:2] == counts
    assert hardware.layout_of(training, usable).validators == 2


@pytest.mark.parametrize(
    ("method", "free", "workers"),
    [("spawn", 0, 1), ("spawn", 2, 3), ("spawn", 9, 4), ("fork", 0, 4)],
)
def test_so_do_the_workers_of_a_test(monkeypatch, method, free, workers):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free * GB))
    monkeypatch.setattr(processes, "start_method", lambda: method)
    monkeypatch.setattr(executor, "core_count", lambda: 8)
    assert executor.default_workers() == workers


@needs_linux
def test_with_little_memory_fewer_processes_start_and_learn_the_same(lab, toys):
    definition, seen = lab.define("train", training={"cores": 8, "validators": 2}), []
    lab.hold("learn-0")
    for free in 16 * GB, GB // 2:
        register(toys.on_a_machine(free_memory=free, spawning=True))
        id = lab.submit(definition)
        worker = psutil.Process(lab.visits("learn-0", len(seen) + 1)[-1]["pid"])
        seen.append((id, len(worker.children())))
    lab.release("learn-0")
    ample, scarce = (lab.watch(lab.finish(id)["id"]) for id, _ in seen)
    assert [count for _, count in seen] == [6, 2]
    assert (ample.updates, ample.validations) == (scarce.updates, scarce.validations)


class WindowsPipe:
    """A pipe on which one call fails, as it does on Windows once the other end is gone."""

    def __init__(self, pipe, call):
        self.pipe, self.call = pipe, call

    def __getattr__(self, name):
        def broken(*_):
            raise OSError(22, "The pipe is being closed", None, 232)

        return broken if name == self.call else getattr(self.pipe, name)


def endings(pool):
    kinds, deadline = [], time.monotonic() + 180
    while "done" not in kinds and "failed" not in kinds and time.monotonic() < deadline:
        kinds += [message.kind for message in pool.poll(0.05)]
    return kinds


@pytest.mark.parametrize("call", ["fileno", "poll", "recv_bytes", "send"])  # `wait` calls fileno
def test_a_worker_whose_pipe_breaks_is_replaced(call):
    pool = processes.Pool(1)
    try:
        pool.submit("first", lambda _: os.getpid())
        assert endings(pool) == ["done"]
        (child,) = pool.children
        child.process.kill()
        child.pipe = WindowsPipe(child.pipe, call)
        pool.submit("second", lambda _: os.getpid(), retries=1)
        assert endings(pool) == ["retried", "done"] and pool.children != [child]
    finally:
        pool.close()


def test_an_execution_that_dies_before_it_has_its_code_is_a_failed_one(lab, toys, monkeypatch):
    monkeypatch.setattr(launch, "EXECUTION", "import sys; sys.stdin.buffer.read(1)")
    register(toys.Numbers(bytes(10**6)))  # more than a pipe holds
    assert "ended before" in lab.finish(lab.submit(lab.define("test")), "failed")["error"]

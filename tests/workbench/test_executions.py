import json
import os
import shutil
import subprocess
import sys
import threading
import time

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrp_kit import InputError
from vrp_kit.workbench import Algorithm, Workbench, events, register
from vrp_kit.workbench.execution import processes
from vrp_kit.workbench.records import new_record
from vrp_kit.workbench.store import append_line

NOTEBOOK = """
import sys, time
from dataclasses import dataclass
from pathlib import Path
from vrp_kit.workbench import Algorithm, Workbench, register

@dataclass
class Knobs:
    gate: str = sys.argv[2]

def trips(size):
    return [[customer] for customer in range(1, size + 1)]

def one_trip_each(instance, settings, seed):
    while Path(settings.gate).exists():
        time.sleep(0.01)
    return trips(instance.size)

register(Algorithm("routing", "mine", one_trip_each, Knobs))
bench = Workbench(sys.argv[1])
print(bench.submit(bench.template("routing", "test", True, "mine")), flush=True)
input()
"""


def a_record(lab, **changes):
    """As an execution leaves it, without the wait for one."""
    record = new_record(lab.define("test"), 3) | {"status": "completed"}
    lab._store.write_record(record | changes)
    lab._store.outputs(record["id"]).mkdir(parents=True)
    return record["id"]


def test_a_notebooks_algorithm_runs_on_when_its_kernel_is_killed(lab):
    lab.hold("kernel")
    command = [sys.executable, "-c", NOTEBOOK, lab.home, lab.gates / "hold-kernel"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as kernel:
        id = kernel.stdout.readline().decode().strip()
        for process in [*psutil.Process(kernel.pid).children(recursive=True), kernel]:
            process.kill()
    lab.until(lambda: Workbench(lab.home).execution(id)["status"] == "running")
    lab.release("kernel")
    assert lab.finish(id)["result"]["successful"] == 4
    assert lab.compare()[0]["rows"][0]["algorithm"] == "mine"

    run = lab.runs()[0]["id"]  # this process has never heard of the algorithm
    assert lab.replay(run).frames == 41
    with pytest.raises(InputError, match="'mine' is missing. Register it again"):
        lab.reproduce(run)
    for path in lab.home.rglob("*.*"):  # nothing is stored that would have to be unpickled
        assert b"one_trip_each" not in path.read_bytes()


def test_an_algorithm_that_cannot_travel_is_refused_before_anything_is_made(lab):
    lock, before = threading.Lock(), lab.contents()
    register(Algorithm("routing", "locked", lambda *_: lock))
    with pytest.raises(InputError, match="^algorithm: locked cannot be sent"):
        lab.submit(lab.template("routing", "test", algorithm="locked"))
    assert lab.contents() == before


def test_two_at_once_do_not_mix_and_resuming_keeps_the_finished_units(lab):
    lab.hold("instance-52")
    one, other = (lab.submit(lab.define("test", parameters={"x": x}), workers=1) for x in (0, 50))
    lab.visits("instance-52", 2)
    assert [x["status"] for x in lab.executions()] == ["running"] * 2
    for action in lab.delete, lab.resume:
        with pytest.raises(InputError, match="Cancel it"):
            action(one)
    lab.cancel(one)
    lab.finish(one, "cancelled")
    assert lab.execution(other)["status"] == "running"
    lab.release("instance-52")
    lab.finish(other)
    assert [x["objective"] for x in lab.runs(execution=one)] == [50, 51]
    assert [x["objective"] for x in lab.runs(execution=other)] == [0, 1, 2]

    names = "execution", "completion_rate", "planned", "planned_share"
    rows = [[row[name] for name in names] for row in lab.compare()[0]["rows"]]
    assert rows == [[other, 1, 3, 1], [one, 1, 3, 2 / 3]]

    again = lab.finish(lab.resume(one))["id"]
    assert [x["objective"] for x in lab.runs(execution=again)] == [50, 51, 52]
    assert len(lab.visits("instance-50")) == 2 and lab.replay(f"{again}/test-i0-s0").frames == 1
    assert [x["execution"] for x in lab.compare()[0]["rows"]] == [other, again]
    for action in lab.cancel, lab.resume:
        with pytest.raises(InputError, match="is completed"):
            action(again)


def test_a_unit_that_raises_or_dies_fails_alone(lab):
    lab.hold("instance-51")
    id = lab.submit(lab.define("test", parameters={"breaks_on": 50}))
    psutil.Process(lab.visits("instance-51", 1)[0]["pid"]).kill()
    assert lab.finish(id)["result"].items() >= {"successful": 1, "failed": 2}.items()
    raised, died, _ = (run["error"] for run in lab.runs())
    assert raised == "ZeroDivisionError: <b>no</b> answer" and "died" in died
    assert any("Traceback" in x["message"] for x in lab.watch(id).log("error").events)


def test_a_job_whose_process_keeps_dying_is_given_up_even_under_spawn(monkeypatch):
    monkeypatch.setattr(processes, "start_method", lambda: "spawn")
    pool, kinds, deadline = processes.Pool(1), [], time.monotonic() + 180
    try:
        pool.submit("job", lambda _: os._exit(7), retries=1)
        while "failed" not in kinds and time.monotonic() < deadline:
            kinds += [message.kind for message in pool.poll(1)]
    finally:
        pool.close()
    assert kinds == ["retried", "failed"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a running process.")
def test_a_full_disk_fails_the_run_and_damages_no_earlier_record(lab):
    earlier = a_record(lab)
    lab.hold("instance-51")
    id = lab.submit(lab.define("test"), workers=1)
    lab.until(lambda: lab.watch(id).units.get("test-i1-s0"))
    before = lab.contents()
    lab.process(id).rlimit(psutil.RLIMIT_FSIZE, (100, 100))  # every write is now cut short
    lab.release("instance-51")
    assert "disk was full" in lab.finish(id, "failed")["error"]
    changed = [path.name for path, x in lab.contents().items() if before.get(path) != x]
    assert changed == ["process.log"]
    assert lab.execution(earlier)["status"] == "completed"
    assert lab.finish(lab.resume(id))["result"]["successful"] == 3


def test_a_submission_that_cannot_be_recorded_leaves_nothing_behind(lab, monkeypatch):
    def full(record):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(lab._store, "write_record", full)
    with pytest.raises(OSError, match="No space"):
        lab.submit(lab.define("test"))
    assert not lab.executions() and not list((lab.home / "outputs").iterdir())


def test_a_process_id_that_is_used_again_does_not_keep_a_run_alive(lab):
    stranger = {"pid": os.getpid(), "started": 1.0, "since_boot": -99.0}
    assert lab.execution(a_record(lab, status="running", process=stranger))["status"] == "failed"


@pytest.mark.parametrize(
    "damage",
    [b"", b'{"format": 1, "sta', b"\0" * 99, b"[]", b'{"format": 1}', b'{"format": 2}']
    + [{"status": "odd"}, {"created": "today"}, {"lineage": [[]]}, {"process": 3}]
    + [{"format": "1"}, {"definition": {}}],
    ids=range(12),
)
def test_one_damaged_record_does_not_hide_the_others(lab, damage):
    sound, damaged = a_record(lab), a_record(lab)
    path = lab.home / "execution_state" / f"{damaged}.json"
    if isinstance(damage, dict):
        damage = json.dumps(json.loads(path.read_bytes()) | damage).encode()
    path.write_bytes(damage)
    first, second = lab.executions()
    assert (first["id"], first["status"]) == (sound, "completed")
    assert second["damaged"] and str(path) in second["error"]
    assert lab.compare() == lab.runs() == []
    assert lab.delete(damaged).read_bytes() == damage


def test_deleting_moves_only_the_record_and_putting_it_back_restores_it(lab):
    lab.save(lab.define("test"))
    id = a_record(lab)
    (lab.home / "outputs" / id / "events.jsonl").write_text("kept")
    before, record = lab.contents(), lab.execution(id)
    assert lab.delete(id) == lab.home / "trash" / "execution_records" / f"{id}.json"
    assert not lab.executions()
    assert [path.stem for path in before.keys() - lab.contents().keys()] == [id]
    shutil.move(lab.home / "trash/execution_records" / f"{id}.json", lab.home / "execution_state")
    assert lab.executions() == [record]


def emit(monitor, *event, **more):
    append_line(monitor.path, events.event(*event, **more) | {"unit": "u"})


def test_the_log_pages_by_level_and_the_filter_touches_nothing_else(lab):
    monitor = lab.monitor(a_record(lab))
    for number in range(1000):
        emit(monitor, "update", str(number), {"steps": number}, events.LEVELS[number % 4])
    monitor.refresh()

    def shown(*arguments):
        return [int(x["message"]) for x in monitor.log(*arguments).events]

    info = [number for number in range(1000) if number % 4]
    assert shown() == info[-200:] and shown("info", 1) == info[-400:-200]
    assert shown("info", 99) == info[:150] and monitor.log().pages == 4
    assert shown("debug") == list(range(800, 1000)) and shown("error") == list(range(203, 1000, 4))
    assert len(monitor.updates["u"]) == 1000 and monitor.updates["u"][0]["value_loss"] is None

    emit(monitor, "message", "1000")
    monitor.refresh()
    assert shown("info", 1, 1000) == info[-400:-200] and shown()[-1] == 1000


def test_a_follower_gets_each_event_once_whatever_its_clock_says(lab):
    monitor, seen = lab.monitor(a_record(lab)), []
    for batch in range(300), range(300, 303):
        for number in batch:
            row = events.event("message", str(number)) | {"time": -number}
            append_line(monitor.path, row)
            emit(monitor, "message", "hidden", level="debug")
        count = monitor.count
        monitor.refresh()
        seen += [int(x["message"]) for x in monitor.since(count)]
    assert seen == list(range(303))


def test_a_refresh_reads_only_what_is_new_and_waits_for_whole_lines(lab):
    monitor = lab.monitor(a_record(lab))
    for _ in range(50):
        emit(monitor, "message", "old")
    assert (monitor.refresh(), monitor.refresh()) == (50, 0)
    emit(monitor, "update", "new", {"loss": float("nan")})
    whole = monitor.path.read_bytes()
    assert monitor.refresh() == 1 and monitor.bytes_read == len(whole)
    assert monitor.updates["u"][0]["loss"] is None

    line = whole.splitlines(keepends=True)[-1]
    for part, new in (line[:40], 0), (line[40:], 1):
        with monitor.path.open("ab") as file:
            file.write(part)
        assert monitor.refresh() == new


@given(st.text(), st.integers(0, 120), st.binary(max_size=4))
def test_any_text_is_one_event_and_a_damaged_line_costs_only_itself(shared_lab, text, cut, junk):
    monitor = shared_lab.monitor(a_record(shared_lab))
    emit(monitor, "update", text, {"steps": 1})
    line = monitor.path.read_bytes()
    monitor.path.write_bytes(line + line[:cut] + junk + b"\n" + line)
    monitor.refresh()
    first, *_, last = monitor.log().events
    assert first["message"] == last["message"] == text and len(monitor.updates["u"]) >= 2

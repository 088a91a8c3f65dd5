"""Hands an execution's run units to workers. It alone writes the record and the outputs."""

import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from vrp_kit.errors import InputError
from vrp_kit.files.records import write_record
from vrp_kit.files.writing import write_bytes
from vrp_kit.workbench.definitions import FORMAT
from vrp_kit.workbench.events import Event, event
from vrp_kit.workbench.execution import processes
from vrp_kit.workbench.execution.processes import Channel, Message, Output, Pool, Stopped, Work
from vrp_kit.workbench.hardware import core_count, one_thread, room_in_memory
from vrp_kit.workbench.records import Figures, Result
from vrp_kit.workbench.store import Home, append_line, files_in, plain

MOST_WORKERS_BY_DEFAULT = 4
STATUS_OF = {"done": "completed", "stopped": "cancelled", "failed": "failed"}


class Unit(NamedTuple):
    """What one worker does: one training, or one run on one instance."""

    id: str
    stage: Any  # see `Result`
    key: str  # a digest of all that decides its result
    about: Result  # the fields of its result that are known beforehand
    prepare: Callable[[], Work]  # called only when its turn comes, as it may read a model
    record: Callable[[Result, Any], None] | None = None  # stores the trace of a run


def default_workers() -> int:
    """One for each core, and if they are spawned, no more than the memory has room for."""
    workers = min(core_count(), MOST_WORKERS_BY_DEFAULT)
    return max(min(workers, room_in_memory()), 1) if processes.are_spawned() else workers


def announce_and_do(channel: Channel, stage: str, work: Work) -> Any:
    channel.emit("unit", "Started.", {"status": "running", "stage": stage}, "debug")
    return work(channel)


class Executor:
    def __init__(
        self, home: Home, id: str, here: bool = False, after_unit: Callable[[], Any] = lambda: None
    ) -> None:
        """`here` runs the units one by one in the calling process."""
        self.home = home
        self.id = id
        self.here = here
        self.after_unit = after_unit
        self.record = home.stored_record(id)
        self.outputs = home.outputs(id)
        self.events = self.outputs / "events.jsonl"
        self.workers: Any = None  # a `Pool` or a `Cluster`, once a unit needs it
        self.running: dict[str, Unit] = {}
        self.results: dict[str, Result] = {}  # of the latest `run`
        self.endings: dict[str, Figures] = {}  # of all units, as their last events have them
        self.earlier = {  # what the executions being resumed have completed
            (result["unit"], result["key"]): (source, result)
            for source in reversed(self.record["lineage"])
            for result in home.results(source)
            if result["status"] == "completed"
        }

    def carry_out(self, mode: Callable[[], Mapping[str, Any]]) -> None:
        """Call `mode`, which runs the units and returns the result. Record how it ends."""
        record = self.record | {"status": "cancelled"}
        level = "warning"
        try:
            self.home.write_record(self.record | {"status": "running"})
            self.log("execution", "The execution has started.", {"format": FORMAT})
            result = plain(mode())
            report = {"execution": self.id, "definition": record["definition"], "result": result}
            write_record(self.outputs / "report.json", report, FORMAT, indent=1)
            record |= {"status": "completed", "result": result}
            level = "info"
        except Stopped:
            pass
        except Exception as error:
            expected = isinstance(error, InputError | OSError)
            record |= {"status": "failed", "error": str(error) if expected else repr(error)}
            level = "error"
            with suppress(OSError):  # the disk may be full
                traceback.print_exc()
        finally:
            if self.workers:
                self.workers.close()
            with suppress(OSError):
                message = record["error"] or f"The execution is {record['status']}."
                self.log("execution", message, {"status": record["status"]}, level)
            if self.here:
                record["process"] = None  # this one lives on
            self.home.write_record(record | {"finished": time.time()})

    def log(
        self, kind: str, message: str, data: Any = None, level: str = "info", unit: Any = None
    ) -> None:
        append_line(self.events, event(kind, message, data, level) | {"unit": unit})

    def cancelled(self) -> bool:
        return (self.outputs / "cancel").exists()

    def run(self, units: Iterable[Unit]) -> list[Result]:
        """The result of each unit, in their order. One that fails does not stop the others."""
        self.workers = self.workers or self.start_workers()
        self.results = {}
        for unit in units:
            self.listen(lambda: len(self.running) >= max(self.workers.size, 1))
            self.results[unit.id] = {"unit": unit.id, "stage": unit.stage, "key": unit.key}
            if not self.reuse(unit):
                self.start(unit)
        self.listen(lambda: bool(self.running))
        return list(self.results.values())

    def start_workers(self) -> Any:
        if self.record["scheduler"]:
            from vrp_kit.workbench.execution.cluster import Cluster  # Dask is slow to import

            return Cluster(self.record["scheduler"], self.record["workers"])
        trains = "training" in self.record["definition"]  # one training fills a laptop
        wanted = self.record["workers"] or (1 if trains else default_workers())
        return Pool(0 if self.here else min(wanted, self.record["run_units"]))

    def start(self, unit: Unit) -> None:
        self.running[unit.id] = unit
        work = partial(announce_and_do, stage=unit.stage, work=unit.prepare())
        if not self.here:
            return self.workers.submit(unit.id, work)
        channel = Channel(partial(self.receive_note, unit.id), self.cancelled)
        with one_thread():
            self.receive_ending(unit.id, *processes.attempt(work, channel))

    def listen(self, busy: Callable[[], bool]) -> None:
        """Take the workers' messages while `busy()`. Raises Stopped once cancelled."""
        while not self.cancelled():
            if not busy():
                return
            self.receive(self.workers.poll(0.05))
        self.receive(self.workers.stop())
        deadline = time.monotonic() + processes.SECONDS_TO_STOP
        while self.running and time.monotonic() < deadline:
            self.receive(self.workers.poll(0.05))
        raise Stopped

    def receive(self, messages: list[Message]) -> None:
        for id, kind, payload in messages:
            if kind == "note" and id in self.running:
                self.receive_note(id, payload)
            elif id in self.running:  # a cluster reports an end twice
                self.receive_ending(id, kind, payload)

    def receive_note(self, id: str, note: Event | Output) -> None:
        if not isinstance(note, Output):
            return append_line(self.events, note | {"unit": id})
        path = self.outputs / id / Path(note.name).name
        write_bytes(path, note.content)
        if path.name.startswith("best-"):
            for older in set(files_in(path.parent, "best-*.pt")) - {path}:
                with suppress(PermissionError):  # on Windows, while it is being downloaded
                    older.unlink()
        self.log("file", f"Saved {path.name}.", {"name": path.name}, unit=id)

    def receive_ending(self, id: str, kind: str, payload: Any) -> None:
        unit = self.running.pop(id)
        result: Any = self.results[id] | unit.about | {"status": STATUS_OF[kind], "error": None}
        if kind == "failed":
            return self.end(result | {"error": payload.error}, payload.details)
        if kind == "done":
            result |= payload
            trace = result.pop("trace", None)
            if unit.record:
                unit.record(result, trace)
        objective = "" if result.get("objective") is None else f", with {result['objective']:.6g}"
        self.end(result, f"{result['status'].capitalize()}{objective}.")

    def end(self, result: Result, message: str) -> None:
        """Store a unit's result, and log its end."""
        self.results[result["unit"]] = result
        if result["status"] != "cancelled":
            append_line(self.outputs / "results.jsonl", {"format": FORMAT} | plain(result))
        data = {name: result.get(name) for name in ("status", "stage", "error", "objective")}
        level = "error" if result["status"] == "failed" else "info"
        self.endings[result["unit"]] = data
        self.log("unit", message, data, level, result["unit"])
        self.after_unit()

    def pass_over(self, id: str, ending: Figures, why: str) -> None:
        """Account for a unit that was planned, and need not or cannot run. It has no result."""
        self.endings[id] = ending
        self.log("unit", why, ending, "debug", id)

    def reuse(self, unit: Unit) -> bool:
        """Copy the result and the files, if an execution being resumed has finished the unit."""
        if (unit.id, unit.key) not in self.earlier:
            return False
        source, result = self.earlier[unit.id, unit.key]
        folder = self.home.outputs(source)
        paths = []
        if unit.stage == "train":
            paths = [folder / unit.id / "model.pt", *files_in(folder / unit.id, "best-*.pt")]
        elif unit.record:
            paths = [folder / "runs" / f"{unit.id}.json"]
        if not all(path.is_file() for path in paths):
            return False
        for path in paths:
            write_bytes(self.outputs / path.relative_to(folder), path.read_bytes())
        self.end(result, "Kept from the earlier execution.")
        return True

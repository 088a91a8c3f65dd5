"""The process behind an execution. It alone writes the execution's record and outputs."""

import os
import pickle
import shutil
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from vrp_kit.errors import InputError
from vrp_kit.files import replacing
from vrp_kit.workbench import events
from vrp_kit.workbench.children import Channel, Message, Pool, Stopped
from vrp_kit.workbench.runner import Work, Workers, run_all
from vrp_kit.workbench.store import FORMAT, Home, files_in, plain, write_bytes, write_json

MOST_WORKERS_BY_DEFAULT = 4  # each may hold its own copy of torch, about half a gigabyte
ENDINGS = {"done": "completed", "stopped": "cancelled", "failed": "failed"}

Row = dict[str, Any]


class Unit(NamedTuple):
    id: str
    stage: str
    key: str  # a digest of all that decides its result
    about: Row
    work: Callable[[], Work]  # made only when its turn comes
    keep: Callable[[Row], Row] | None = None  # stores what is large, and returns the rest


def default_workers() -> int:
    return min(joblib.cpu_count(), MOST_WORKERS_BY_DEFAULT)


def begin(channel: Channel, stage: str, work: Work) -> Any:
    channel.emit("unit", "Started.", {"status": "running", "stage": stage}, "debug")
    return work(channel)


class Execution:
    def __init__(self, home: Home, id: str, here: bool = False) -> None:
        """`here` runs the units one by one in the calling process."""
        self.home, self.id, self.here = home, id, here
        self.record, self.outputs = home.stored_record(id), home.outputs(id)
        self.workers: Workers | None = None
        self.on_end: Callable[[], Any] = lambda: None  # of each unit
        self.earlier = {
            (row["unit"], row["key"]): (source, row)
            for source in reversed(self.record["lineage"])
            for row in home.results(source)
            if row["status"] == "completed"
        }

    def carry_out(self, conduct: Callable[["Execution"], Row]) -> None:
        """However `conduct` ends, the record says so. If it cannot, the dead process does."""
        ending: Row = {"status": "cancelled"}
        try:
            self.home.write_record(self.record | {"status": "running"})
            self.log("execution", "The execution has started.", {"format": FORMAT})
            result = plain(conduct(self))
            report = {"execution": self.id, "definition": self.record["definition"]}
            write_json(self.outputs / "report.json", report | {"result": result})
            ending = {"status": "completed", "result": result}
        except Stopped:
            pass
        except Exception as error:
            expected = isinstance(error, InputError | OSError)
            ending = {"status": "failed", "error": str(error) if expected else repr(error)}
            with suppress(OSError):
                traceback.print_exc()
        finally:
            if self.workers:
                self.workers.close()
            level = {"completed": "info", "cancelled": "warning"}.get(ending["status"], "error")
            with suppress(OSError):
                message = ending.get("error") or f"The execution is {ending['status']}."
                self.log("execution", message, {"status": ending["status"]}, level)
            gone = {"process": None} if self.here else {}
            self.home.write_record(self.record | ending | gone | {"finished": time.time()})

    def log(
        self,
        kind: str,
        message: str,
        data: Any = None,
        level: str = "info",
        unit: str | None = None,
    ) -> None:
        row = events.event(kind, message, data, level) | {"unit": unit}
        events.append(self.outputs / "events.jsonl", row)

    def cancelled(self) -> bool:
        return (self.outputs / "cancel").exists()

    def hire(self) -> Workers | None:
        if self.workers is None and self.record["scheduler"]:
            from vrp_kit.workbench.cluster import Cluster

            self.workers = Cluster(self.record["scheduler"], self.record["workers"])
        elif self.workers is None and not self.here:
            trains = "training" in self.record["definition"]  # one pipeline fills a laptop
            wanted = self.record["workers"] or (1 if trains else default_workers())
            self.workers = Pool(min(wanted, self.record["run_units"]))
        return self.workers

    def run(self, units: Iterable[Unit]) -> list[Row]:
        """A row for each unit, in their order. One that has failed does not stop the others."""
        listed, rows = {unit.id: unit for unit in units}, {}

        def jobs() -> Iterator[tuple[str, Work]]:
            for unit in listed.values():
                if (row := self.reuse(unit)) is not None:
                    rows[unit.id] = self.end(unit, row, "Kept from the earlier execution.")
                else:
                    yield unit.id, partial(begin, stage=unit.stage, work=unit.work())

        def receive(message: Message) -> None:
            unit = listed[message.key]
            if message.kind == "note":
                self.note(unit, *message.payload)
            else:
                rows[unit.id] = self.conclude(unit, message)

        run_all(self.hire(), jobs(), receive, self.cancelled)
        return [rows[id] for id in listed]

    def note(self, unit: Unit, kind: str, *content: Any) -> None:
        if kind == "event":
            events.append(self.outputs / "events.jsonl", content[0] | {"unit": unit.id})
            return
        path = self.outputs / unit.id / Path(content[0]).name
        write_bytes(path, content[1])
        for other in files_in(path.parent, "best-*.pt") if path.name.startswith("best-") else []:
            if other != path:
                with suppress(PermissionError):  # on Windows, while it is being downloaded
                    other.unlink()
        self.log("file", f"Saved {path.name}.", {"name": path.name}, unit=unit.id)

    def conclude(self, unit: Unit, message: Message) -> Row:
        row = {"unit": unit.id, "stage": unit.stage, "key": unit.key} | unit.about
        row |= {"status": ENDINGS[message.kind], "error": None}
        if message.kind == "failed":
            row["error"] = message.payload["error"]
            return self.end(unit, row, message.payload.get("trace") or row["error"])
        if message.kind == "done":
            row |= message.payload
            row = unit.keep(row) if unit.keep else row
        objective = "" if row.get("objective") is None else f", with {row['objective']:.6g}"
        return self.end(unit, row, f"{row['status'].capitalize()}{objective}.")

    def end(self, unit: Unit, row: Row, message: str) -> Row:
        if row["status"] != "cancelled":
            events.append(self.outputs / "results.jsonl", {"format": FORMAT} | plain(row))
        data = {name: row.get(name) for name in ("status", "stage", "error", "objective")}
        self.log("unit", message, data, "error" if row["status"] == "failed" else "info", unit.id)
        self.on_end()
        return row

    def reuse(self, unit: Unit) -> Row | None:
        """The row of a unit that an execution being resumed has finished, with its files."""
        if (unit.id, unit.key) not in self.earlier:
            return None
        source, row = self.earlier[unit.id, unit.key]
        folder = self.home.outputs(source)
        needed = {"train": f"{unit.id}/model.pt", "test": f"runs/{unit.id}.json"}.get(unit.stage)
        if needed and not (folder / needed).is_file():
            return None
        for path in [folder / needed, *files_in(folder / unit.id, "best-*.pt")] if needed else []:
            with replacing(self.outputs / path.relative_to(folder)) as scratch:
                shutil.copyfile(path, scratch)
        return row


def main(home: str, id: str, adapters: bytes) -> None:
    """`adapters` came through a pipe from whoever submitted it, and are empty if that failed."""
    if adapters:
        from vrp_kit.workbench.modes import conduct

        Execution(Home(home), id).carry_out(lambda self: conduct(self, *pickle.loads(adapters)))
    os._exit(0)  # all is written, and tearing down torch would take another second

"""An execution's events: one JSON line each, only ever appended, and each read only once."""

import json
import time
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from vrp_kit.errors import InputError, require_choice, require_whole
from vrp_kit.workbench.store import Home, Record, plain

LEVELS = ("debug", "info", "warning", "error")
PAGE = 200
PROGRESS = {
    "state": "state",
    "sampling": "sampling",
    "updating": "updating",
    "validating": "validation",
}  # from kinds of event, of which only the latest counts, to the parts of `Monitor.progress`

METRICS = {
    "loss": ("Total loss", "A falling loss does not show convergence: read the validation too."),
    "policy_loss": (
        "Policy loss",
        "Stays near 0, as advantages are centred. Its sign says little.",
    ),
    "value_loss": ("Value loss", "The critic's squared error. Blank if there is no critic."),
    "entropy": (
        "Entropy",
        "Falls as the policy makes up its mind. An early plunge ends exploring.",
    ),
    "kl": ("Approximate KL", "How far the policy is from the one that sampled. Spikes are bad."),
    "clip_fraction": ("Clip fraction", "The share of clipped actions. If high, lower the rate."),
    "explained_variance": ("Explained variance", "1 is a perfect critic, and 0 is a constant."),
    "mean_return": ("Mean return", "The sum of an episode's rewards. Higher is better."),
}
VALIDATION_METRICS = {
    "return": ("Validation return", "Of the frozen policy. The highest marks the best model."),
    "completion_rate": ("Completion rate", "The share of episodes that did all their work."),
    "timeouts": ("Time-outs", "Episodes that were cut off unfinished. Should fall to 0."),
}

Event = dict[str, Any]


def event(kind: str, message: str, data: Any = None, level: str = "info") -> Event:
    """The reader relies on this order of keys to pass over most lines without parsing them."""
    head = {"level": level, "kind": kind, "unit": None}
    return head | {"time": time.time(), "message": message, "data": plain(data or {})}


def append(path: Path, row: dict[str, Any]) -> None:
    with path.open("ab") as file:
        file.write(json.dumps(row, separators=(",", ":")).encode() + b"\n")


class Page(NamedTuple):
    events: list[Event]  # oldest first
    page: int  # 0 is the latest
    pages: int


class Monitor:
    """One execution as it stands, kept up to date by `refresh`."""

    def __init__(self, home: Home, id: str) -> None:
        self.home, self.id, self.path = home, id, home.outputs(id) / "events.jsonl"
        self.record: Record = home.record(id)
        self.units: dict[str, dict[str, Any]] = {}
        self.updates: dict[str, list[dict[str, Any]]] = {}
        self.validations: dict[str, list[dict[str, Any]]] = {}
        self.rounds: dict[str, list[dict[str, Any]]] = {}
        self.progress: dict[str, dict[str, dict[str, Any]]] = {}
        self.bytes_read = 0
        self._position = 0  # of the first line not yet taken in
        self._starts = array("q")  # where each event begins in the file
        self._shown = {level: array("q") for level in LEVELS}  # the events that each level shows
        self._heads: dict[bytes, tuple[list[array], str, Any]] = {}

    @property
    def count(self) -> int:
        return len(self._starts)

    def refresh(self) -> int:
        """Take in what is new, and return the number of new events."""
        with suppress(InputError):  # a deleted record leaves its events
            self.record = self.home.record(self.id)  # first: if it is finished, so are they
        before, latest = self.count, {}
        for start, line in self._new_lines():
            head = line[: line.find(b',"time":')]
            if not (known := self._heads.get(head) or self._learn(head)):
                continue
            lists, kind, unit = known
            for shown in lists:
                shown.append(len(self._starts))
            self._starts.append(start)
            if kind in PROGRESS:
                latest[kind, unit] = line
            elif kind in ("unit", "update", "validation", "round"):
                self._take(kind, unit, parsed(line)["data"])
        for (kind, unit), line in latest.items():
            if data := parsed(line)["data"]:
                self.progress.setdefault(unit, {})[PROGRESS[kind]] = data
        if self.record["status"] in ("failed", "cancelled"):
            for unit in self.units.values():
                if unit["status"] == "running":  # its process had no time to say so
                    unit["status"] = self.record["status"]
        return self.count - before

    def _new_lines(self) -> Iterator[tuple[int, bytes]]:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self._position)
            for line in file:
                self.bytes_read += len(line)
                if not line.endswith(b"\n"):  # still being written
                    break
                yield self._position, line
                self._position += len(line)

    def _learn(self, head: bytes) -> tuple[list[array], str, Any] | None:
        with suppress(ValueError, KeyError, TypeError):
            parts = json.loads(head + b"}")
            lists = [self._shown[x] for x in LEVELS[: LEVELS.index(parts["level"]) + 1]]
            self._heads[head] = lists, str(parts["kind"]), parts["unit"]
        return self._heads.get(head)

    def _take(self, kind: str, unit: str, data: dict[str, Any]) -> None:
        histories = {"update": self.updates, "validation": self.validations, "round": self.rounds}
        if kind == "unit" and "status" in data:
            self.units[unit] = {"stage": None, "error": None, "objective": None} | data
            if data["status"] == "running":  # perhaps again, after its Dask worker died
                for history in histories.values():
                    history.pop(unit, None)
        elif kind != "unit" and data:
            blank = dict.fromkeys(METRICS) if kind == "update" else {}
            histories[kind].setdefault(unit, []).append(blank | data)

    def log(self, level: str = "info", page: int = 0, until: int | None = None) -> Page:
        """Events of this level and above. `until`, an earlier `count`, keeps the pages still."""
        require_choice("level", level, LEVELS)
        require_whole("page", page, 0)
        shown = self._shown[level]
        total = len(shown) if until is None else bisect_left(shown, until)
        pages = max(-(-total // PAGE), 1)
        page = min(page, pages - 1)
        end = total - page * PAGE
        return Page(self._read(shown[max(end - PAGE, 0) : end]), page, pages)

    def since(self, count: int) -> list[Event]:
        """All that came after an earlier `count`, at the level of info and above."""
        shown = self._shown["info"]
        return self._read(shown[bisect_left(shown, count) :])

    def _read(self, numbers: Iterable[int]) -> list[Event]:
        events = []
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for number in numbers:
                file.seek(self._starts[number])
                events.append(parsed(file.readline()))
        return events


def parsed(line: bytes) -> Event:
    with suppress(ValueError, KeyError, TypeError):
        found = json.loads(line)
        if isinstance(found["data"], dict) and isinstance(found["message"], str):
            return found
    return event("damaged", "This line of the event file is damaged.", level="warning")

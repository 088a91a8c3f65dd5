"""The home folder: where everything lies, and the small records that say how an execution stands.

experiments/ID.json          a definition, which never changes
datasets/NAME/VERSION.json   instances
execution_state/ID.json      an execution's record
outputs/ID/                  its events, results, checkpoints and models
models/HASH.pt               every model that an execution started from
"""

import gzip
import hashlib
import json
import math
import operator
import os
import re
import time
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from vrp_kit.errors import InputError
from vrp_kit.files import replacing

FORMAT = 1
STATUSES = ("queued", "running", "completed", "failed", "cancelled")
UNFINISHED = STATUSES[:2]
LONGEST_ID = 60
DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")  # not file names on Windows
DAMAGE = (ValueError, KeyError, TypeError, RecursionError, EOFError, zlib.error, gzip.BadGzipFile)
SAVED = re.compile(r"(checkpoint|best)-e(\d+)-s(\d+)\.pt")
RECORD: dict[str, Any] = {
    "experiment": "",
    "name": "",
    "problem": "",
    "mode": "",
    "algorithm": "",
    "status": "",
    "created": 0.0,
    "run_units": 0,
    "definition": {},
    "lineage": [],  # the executions that it resumes, newest first
}  # with a value of each field's type
DEFINED = {"id", "name", "problem", "mode", "algorithm", "data"}  # in every record's definition
OPTIONAL = {
    "finished": float,
    "error": str,
    "result": dict,
    "resumes": str,
    "scheduler": str,
    "workers": int,
    "process": dict,
    "model": str,  # the copy under models/ of the definition's model or checkpoint
}

Record = dict[str, Any]


def require_id(field: str, value: Any) -> str:
    """An id becomes a file's name, so it may not lead anywhere else."""
    fits = isinstance(value, str) and re.fullmatch(r"\w([\w.-]*[\w-])?", value)
    if not fits or len(value) > LONGEST_ID or DEVICES.fullmatch(value):
        raise InputError(
            f"{field}: {value!r:.80} cannot be an id. Use up to {LONGEST_ID} letters and digits, "
            "with - _ or . between them."
        )
    return value


def plain(value: Any) -> Any:
    """JSON's own values: lists for tuples and arrays, and None for NaN."""
    if isinstance(value, dict):
        return {str(name): plain(x) for name, x in value.items()}
    if isinstance(value, list | tuple):
        return [plain(x) for x in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def digest(value: Any) -> str:
    content = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:16]


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, content: dict[str, Any], indent: int | None = 1) -> None:
    text = json.dumps({"format": FORMAT} | content, indent=indent, ensure_ascii=False)
    patiently(write_bytes, path, text.encode(errors="backslashreplace") + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        stored = patiently(path.read_bytes)
        content = json.loads(gzip.decompress(stored) if path.suffix == ".gz" else stored)
        version = operator.index(content["format"])
    except DAMAGE as error:
        raise InputError(f"{path} is damaged. Restore it from a copy, or remove it.") from error
    if version != FORMAT:
        raise InputError(
            f"{path} has format version {version}, and this vrp-kit reads version {FORMAT}. "
            "Upgrade vrp-kit."
        )
    return content


def patiently(action: Any, *arguments: Any) -> Any:
    """Windows refuses a file for the moment in which another process reads or replaces it."""
    for _ in range(20 if os.name == "nt" else 0):
        try:
            return action(*arguments)
        except PermissionError:
            time.sleep(0.05)
    return action(*arguments)


def files_in(folder: Path, pattern: str = "*.json") -> list[Path]:
    """Without the scratch files that a killed writer leaves."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def identity_of(pid: int) -> dict[str, Any]:
    """A process id is used again, so its start is kept too: by the clock, and since booting."""
    started = psutil.Process(pid).create_time()
    return {"pid": pid, "started": started, "since_boot": started - psutil.boot_time()}


def is_alive(process: dict[str, Any] | None) -> bool:
    """Setting the clock moves one of the two starts, depending on the system, but not both."""
    try:
        if not process or psutil.Process(process["pid"]).status() == psutil.STATUS_ZOMBIE:
            return False
        now = identity_of(process["pid"])
        return any(abs(now[start] - process[start]) < 2 for start in ("started", "since_boot"))
    except (psutil.Error, KeyError, TypeError, ValueError):
        return False


class Home:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"home: {self.path} is a file. Give a folder.")

    def experiment_file(self, id: str) -> Path:
        return self.path / "experiments" / f"{require_id('id', id)}.json"

    def record_file(self, id: str) -> Path:
        return self.path / "execution_state" / f"{require_id('execution', id)}.json"

    def outputs(self, id: str) -> Path:
        return self.path / "outputs" / require_id("execution", id)

    def inside(self, relative: str) -> Path:
        path = Path(os.path.normpath(self.path / relative))
        if not path.is_relative_to(self.path):
            raise InputError(f"{relative} lies outside {self.path}. Give a file that it lists.")
        return path

    def keep_model(self, path: Path) -> str:
        """A copy that no training replaces, named after its content."""
        content = path.read_bytes()
        name = f"models/{digest(content)}.pt"
        if not (self.path / name).is_file() or (self.path / name).read_bytes() != content:
            write_bytes(self.path / name, content)
        return name

    def new_id(self) -> str:
        return f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"

    def write_record(self, record: Record) -> None:
        stored = {name: record.get(name) for name in [*RECORD, *OPTIONAL]}
        write_json(self.record_file(record["id"]), stored)

    def stored_record(self, id: str) -> Record:
        path = self.record_file(id)
        try:
            stored = read_json(path)
        except FileNotFoundError:
            raise InputError(f"execution: there is none called {id} in {self.path}.") from None
        sound = all(isinstance(stored.get(name), type(x)) for name, x in RECORD.items())
        sound &= all(isinstance(stored.get(name), kind | None) for name, kind in OPTIONAL.items())
        sound = sound and all(isinstance(earlier, str) for earlier in stored["lineage"])
        sound = sound and stored["definition"].keys() >= DEFINED
        if not sound or stored["status"] not in STATUSES or not 0 <= stored["created"] < 1e11:
            raise InputError(f"{path} is damaged. Restore it from a copy, or remove it.")
        return {"id": id} | {name: stored.get(name) for name in [*RECORD, *OPTIONAL]}

    def record(self, id: str) -> Record:
        """As it stands now: an unfinished execution whose process is gone has failed."""
        record = self.stored_record(id)
        alive = is_alive(record["process"])
        if not alive and record["status"] in UNFINISHED:
            record = self.stored_record(id)  # it may have finished since the first reading
        if not alive and record["status"] in UNFINISHED:
            record["status"] = "failed"
            record["error"] = (
                "Its process ended before the work did: it was killed, the disk was full, or the "
                f"machine restarted. Resume it. See also {self.outputs(id) / 'process.log'}."
            )
        return record | {"alive": alive, "damaged": False}

    def records(self) -> Iterator[Record]:
        """A damaged one is a row like the others, so that it hides none of them."""
        for path in files_in(self.path / "execution_state"):
            try:
                yield self.record(path.stem)
            except (InputError, OSError) as error:
                if path.exists():
                    yield RECORD | dict.fromkeys(OPTIONAL) | {
                        "id": path.stem, "status": "failed", "error": str(error),
                        "alive": False, "damaged": True,
                    }  # fmt: skip

    def files(self, id: str) -> list[dict[str, Any]]:
        """A checkpoint's name says how far it was trained, so a whole file is all that it takes."""
        outputs, rows = self.outputs(id), []
        for path in [*files_in(outputs, "*/*.pt"), *files_in(outputs, "report.json")]:
            saved = SAVED.fullmatch(path.name)
            try:
                size = path.stat().st_size
            except FileNotFoundError:  # a better one has just replaced it
                continue
            rows.append(
                {
                    "path": path.relative_to(self.path).as_posix(),
                    "name": path.name,
                    "unit": path.parent.name if path.suffix == ".pt" else None,
                    "kind": saved[1] if saved else "model" if path.suffix == ".pt" else "report",
                    "episodes": int(saved[2]) if saved else None,
                    "steps": int(saved[3]) if saved else None,
                    "bytes": size,
                }
            )
        return sorted(rows, key=lambda row: (row["unit"] or "~", row["episodes"] or math.inf))

    def results(self, id: str) -> list[dict[str, Any]]:
        """A row for each run unit that has ended. A line that a crash cut short is left out."""
        path, rows = self.outputs(id) / "results.jsonl", []
        for line in path.read_bytes().splitlines() if path.is_file() else []:
            try:
                row = json.loads(line)
                named = all(isinstance(row[x], str) for x in ("unit", "stage", "status", "key"))
                if row["format"] == FORMAT and named:
                    rows.append({"error": None} | row)
            except DAMAGE:
                continue
        return rows

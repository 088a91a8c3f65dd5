"""Finished runs on disk: one JSON file each, named after everything that decides its result."""

import hashlib
import json
from pathlib import Path
from typing import Any

from vrp_kit.errors import InputError
from vrp_kit.files import replacing

FORMAT_VERSION = 1

Spec = dict[str, Any]  # what to run, in plain values
Result = dict[str, Any]  # what came of it, in plain values


def path_of(spec: Spec, folder: Path) -> Path:
    digest = hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()
    return folder / f"{digest[:20]}.json"


def save(spec: Spec, result: Result, folder: Path) -> None:
    record = {"format": FORMAT_VERSION, "spec": spec, "result": result}
    with replacing(path_of(spec, folder)) as scratch:
        scratch.write_text(json.dumps(record), encoding="utf-8")


def load(spec: Spec, folder: Path) -> Result | None:
    """The stored result, or None if this run has not finished here."""
    path = path_of(spec, folder)
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
        if record["format"] == FORMAT_VERSION:
            return record["result"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Delete it, and its run is repeated.") from error
    raise InputError(
        f"{path} has format version {record['format']}, and this vrp-kit reads version "
        f"{FORMAT_VERSION}. Upgrade vrp-kit, or choose another folder."
    )

"""The report's folder. Nothing is replaced but this student's earlier report, left untouched."""

import hashlib
import json
from pathlib import Path
from typing import Any

from vrp_kit.errors import InputError
from vrp_kit.files import replacing

RECORD = "settings.json"
KIND, FORMAT_VERSION = "vrp-kit report", 1
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".ipynb_checkpoints"}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def earlier_files(out: Path, student: str) -> set[str]:
    """The files of the report that `out` holds, which may be replaced; or a refusal."""
    elsewhere = "Nothing was changed. Choose a new or empty folder."
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. {elsewhere}")
    present = {x.relative_to(out).as_posix() for x in out.glob("*") if x.name not in LITTER}
    if not present:
        return set()
    try:
        record = json.loads((out / RECORD).read_bytes())
        ours = (record["kind"], record["format"]) == (KIND, FORMAT_VERSION)
        owner, hashes = record["assignment"]["student"], dict(record["files"])
    except (OSError, ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise InputError(f"{out} already holds other work, such as {min(present)}. {elsewhere}")
    if owner != student:
        raise InputError(f"{out} holds the report of another student, {owner}. {elsewhere}")
    # The folder's own listing gives the names, so that the record cannot point outside it.
    present |= {x.relative_to(out).as_posix() for x in out.glob("figures/*")}
    earlier = present & hashes.keys()
    for name in sorted(earlier):
        if sha256((out / name).read_bytes()) != hashes[name]:
            raise InputError(f"{out / name} has been edited since it was written. {elsewhere}")
    return earlier


def publish(files: dict[str, bytes], record: dict[str, Any], out: Path) -> list[Path]:
    """Write the files, and last the record, with the hash of each."""
    earlier = earlier_files(out, record["assignment"]["student"])
    for name in files.keys() - earlier:
        if (out / name).exists():
            raise InputError(f"{out / name} is other work. Move it, or choose another folder.")
    hashes = {name: sha256(content) for name, content in files.items()}
    record = {"kind": KIND, "format": FORMAT_VERSION} | record | {"files": hashes}
    files = files | {RECORD: json.dumps(record, indent=2, ensure_ascii=False).encode()}
    for name in earlier - files.keys():
        (out / name).unlink()
    for name, content in files.items():
        with replacing(out / name) as scratch:
            scratch.write_bytes(content)
    return [out / name for name in files]


def read_back(folder: Path) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files and the record that `publish` has just written."""
    record = json.loads((folder / RECORD).read_bytes())
    return {name: (folder / name).read_bytes() for name in record["files"]}, record

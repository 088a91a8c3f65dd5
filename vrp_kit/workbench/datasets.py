"""Versioned sets of instances, and the references to them that a definition holds."""

import gzip
import json
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from vrp_kit.errors import InputError, require_choice, require_whole
from vrp_kit.workbench.store import (
    FORMAT,
    Home,
    digest,
    files_in,
    plain,
    read_json,
    require_id,
    write_bytes,
)

STANDARD = Path(__file__).parent / "data"  # as in a home folder, but gzipped
VERSION = re.compile(r"([0-9]{1,9})\.json(\.gz)?")
ROLES = ("train", "validation", "tuning", "benchmark")
MOST_INSTANCES = 100_000
VALIDATION_INSTANCES = 10

Reference = dict[str, Any]  # name, version, digest, and the chosen instances or None for all


@dataclass(frozen=True)
class DataSet:
    name: str
    problem: str
    role: str
    version: int
    standard: bool
    instances: dict[str, Any]  # plain values, by id

    @cached_property
    def digest(self) -> str:
        return digest([self.problem, self.role, list(self.instances.items())])

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """By content, so that an instance is known in any set and under any id."""
        return {id: digest(data) for id, data in self.instances.items()}

    def row(self) -> dict[str, Any]:
        about = {name: x for name, x in vars(self).items() if name in self.__dataclass_fields__}
        return about | {"count": len(about.pop("instances")), "error": None}

    def reference(self, instances: list[str] | None = None) -> Reference:
        if gone := [id for id in instances or [] if id not in self.instances]:
            raise InputError(
                f"{self.name}, version {self.version}, has no instance {gone[0]!r:.80}. "
                "Choose the instances again."
            )
        about = {"name": self.name, "version": self.version, "digest": self.digest}
        return about | {"instances": instances}

    def chosen(self, reference: Reference) -> dict[str, Any]:
        return {id: self.instances[id] for id in reference["instances"] or self.instances}


def read(path: Path) -> DataSet:
    status = path.stat()
    return parsed(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=64)
def parsed(path: Path, *_: int) -> DataSet:
    stored = read_json(path)
    problem, role, instances = (stored.get(name) for name in ("problem", "role", "instances"))
    if not (
        isinstance(problem, str) and role in ROLES and isinstance(instances, dict) and instances
    ):
        raise InputError(f"{path} is damaged. Generate the data set again.")
    version, standard = int(path.name.partition(".")[0]), path.is_relative_to(STANDARD)
    return DataSet(path.parent.name, problem, str(role), version, standard, instances)


class Library:
    """The standard sets, and those of a home folder. A name's highest version is its current."""

    def __init__(self, home: Home) -> None:
        self.folders = [STANDARD, home.path / "datasets"]

    def versions(self, name: str) -> dict[int, Path]:
        paths = [x for root in self.folders for x in files_in(root / require_id("name", name), "*")]
        return {int(found[1]): path for path in paths if (found := VERSION.fullmatch(path.name))}

    def current(self, name: str) -> DataSet:
        if not (versions := self.versions(name)):
            raise InputError(f"The data set {name} is missing. Generate it, or choose another.")
        return read(versions[max(versions)])

    def exact(self, reference: Reference) -> DataSet:
        """The very data that a reference names, even if a newer version exists."""
        name, version = reference["name"], reference["version"]
        path = self.versions(name).get(version)
        if path is None or read(path).digest != reference["digest"]:
            how = "is missing" if path is None else "has been changed"
            raise InputError(f"The data set {name}, version {version}, {how}. Restore its file.")
        return read(path)

    def fresh(self, reference: Reference) -> DataSet:
        """The data of a reference that is not stale."""
        data = self.current(reference["name"])
        if (data.version, data.digest) != (reference["version"], reference["digest"]):
            raise InputError(
                f"The reference to {data.name}, version {reference['version']}, is stale: the "
                f"data have changed, and are version {data.version}. Update the data references."
            )
        data.reference(reference["instances"])
        return data

    def rows(self, problem: str | None = None) -> list[dict[str, Any]]:
        names = {path.parent.name for root in self.folders for path in files_in(root, "*/*.json*")}
        rows = []
        for name in sorted(names):
            try:
                rows.append(self.current(name).row())
            except (InputError, OSError) as error:
                blank = dict.fromkeys(["problem", "role", "version", "count", "standard"])
                rows.append({"name": name} | blank | {"error": str(error)})
        return [row for row in rows if problem is None or row["problem"] in (problem, None)]

    def of(self, problem: str) -> list[DataSet]:
        return [self.current(row["name"]) for row in self.rows(problem) if not row["error"]]

    def add(self, problem: str, name: str, role: str, instances: list[Any]) -> DataSet:
        """A new set, or the next version of one. Earlier versions stay, for reproduction."""
        require_choice("role", role, ROLES)
        require_whole("The number of instances", len(instances), 1, MOST_INSTANCES)
        versions = self.versions(name)
        numbered = {str(number): plain(data) for number, data in enumerate(instances)}
        new = DataSet(name, problem, role, max(versions, default=0) + 1, False, numbered)
        for row in self.rows():
            if row["name"] == name and not row["error"]:
                if (row["problem"], row["role"]) != (problem, role):
                    what = f"{row['problem']} {row['role']}"
                    raise InputError(f"name: {name} is a {what} set. Choose another name.")
                if self.current(name).digest == new.digest:
                    return self.current(name)
        for other in self.of(problem):
            shared = set(other.fingerprints.values()) & set(new.fingerprints.values())
            if other.role != role and shared:
                raise InputError(
                    f"{len(shared)} of these instances are in the {other.role} set {other.name}. "
                    "Sets of different roles must be disjoint: use another seed or other instances."
                )
        write(self.folders[-1], new)
        return new


def write(root: Path, data: DataSet) -> None:
    """JSON with one instance a line."""
    head = json.dumps({"format": FORMAT, "problem": data.problem, "role": data.role})[:-1]
    lines = [f'"{id}":{json.dumps(x, separators=(",", ":"))}' for id, x in data.instances.items()]
    content = (head + ', "instances": {\n' + ",\n".join(lines) + "\n}}\n").encode()
    if root == STANDARD:
        write_bytes(root / data.name / f"{data.version}.json.gz", gzip.compress(content, mtime=0))
    else:
        write_bytes(root / data.name / f"{data.version}.json", content)

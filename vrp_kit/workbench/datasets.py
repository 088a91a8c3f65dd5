"""Versioned sets of instances, and the references to them that a definition holds."""

import json
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypedDict

from vrp_kit.errors import InputError, require_choice, require_whole
from vrp_kit.files.records import read_record
from vrp_kit.files.writing import write_bytes
from vrp_kit.workbench.checking import require_id, require_portable
from vrp_kit.workbench.definitions import FORMAT, MOST_INSTANCES, Reference
from vrp_kit.workbench.registry import problem_named
from vrp_kit.workbench.store import Home, digest, files_in, plain

STANDARD = Path(__file__).parent / "data"  # as in a home folder, but gzipped
FILE_NAME = re.compile(r"([0-9]{1,9})\.json(\.gz)?")
ROLES = ("train", "validation", "tuning", "benchmark")
FIRST_SEEDS = {role: 3_000_000 + place for place, role in enumerate(ROLES)}  # of `first_data`
VALIDATION_INSTANCES = 10


class DataSetRow(TypedDict):
    """A data set in a listing. One that cannot be read has only `name` and `error`."""

    name: str
    problem: str | None
    role: str | None
    version: int | None
    standard: bool | None
    count: int | None
    error: str | None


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
        """A digest of each instance, by which it is known in any set and under any id."""
        return {id: digest(data) for id, data in self.instances.items()}

    @cached_property
    def for_tests_only(self) -> set[str]:
        """The ids of the instances that its problem knows as a benchmark's."""
        in_a_test_set = problem_named(self.problem).in_a_test_set
        try:
            return {id for id, data in self.instances.items() if in_a_test_set(data)}
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{self.name} is damaged. Generate the data set again.") from error

    def row(self) -> DataSetRow:
        about: Any = {name: vars(self).get(name) for name in DataSetRow.__annotations__}
        return about | {"count": len(self.instances)}

    def reference(self, ids: list[str] | None = None) -> Reference:
        """A reference to these instances, or to all. Raises InputError if one is not here."""
        if gone := [id for id in ids or [] if id not in self.instances]:
            problem = f"{self.name}, version {self.version}, has no instance {gone[0]!r:.80}."
            raise InputError(f"{problem} Choose the instances again.")
        return {"name": self.name, "version": self.version, "digest": self.digest, "instances": ids}

    def chosen(self, reference: Reference) -> dict[str, Any]:
        return {id: self.instances[id] for id in reference["instances"] or self.instances}

    def to_bytes(self) -> bytes:
        """The content of its file: a record, with one instance a line."""
        head = json.dumps({"format": FORMAT, "problem": self.problem, "role": self.role})
        lines = [
            f'"{id}":{json.dumps(data, separators=(",", ":"))}'
            for id, data in self.instances.items()
        ]
        return (head[:-1] + ', "instances": {\n' + ",\n".join(lines) + "\n}}\n").encode()


def read(path: Path) -> DataSet:
    status = path.stat()
    return read_once(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=64)
def read_once(path: Path, modified: int, size: int) -> DataSet:
    """The time and the size are there for the cache: a changed file is read again."""
    match read_record(path, FORMAT):
        case {"problem": str(problem), "role": role, "instances": dict(instances)}:
            if role in ROLES and instances:
                version = int(path.name.partition(".")[0])
                standard = path.is_relative_to(STANDARD)
                return DataSet(path.parent.name, problem, role, version, standard, instances)
    raise InputError(f"{path} is damaged. Generate the data set again.")


class Library:
    """The standard sets, and those of a home folder. A name's highest version is its current."""

    def __init__(self, home: Home) -> None:
        self.own = home.path / "datasets"

    def files(self, pattern: str) -> list[Path]:
        return files_in(STANDARD, pattern) + files_in(self.own, pattern)

    def names(self) -> list[str]:
        return sorted({path.parent.name for path in self.files("*/*.json*")})

    def versions(self, name: str) -> dict[int, Path]:
        paths = self.files(f"{require_id('name', name)}/*")
        return {int(found[1]): path for path in paths if (found := FILE_NAME.fullmatch(path.name))}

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
        """The data of a reference, which must name the current version and its instances."""
        data = self.current(reference["name"])
        if (data.version, data.digest) != (reference["version"], reference["digest"]):
            raise InputError(
                f"The reference to {data.name}, version {reference['version']}, is stale: the "
                f"data have changed, and are version {data.version}. Update the data references."
            )
        data.reference(reference["instances"])
        return data

    def rows(self, problem: str | None = None) -> list[DataSetRow]:
        """A row for each set, or for each of one problem. Damaged ones are always listed."""
        rows = []
        for name in self.names():
            try:
                rows.append(self.current(name).row())
            except (InputError, OSError) as error:
                blank: Any = dict.fromkeys(DataSetRow.__annotations__)
                rows.append(blank | {"name": name, "error": str(error)})
        return [row for row in rows if problem is None or row["problem"] in (problem, None)]

    def readable(self, problem: str | None = None) -> list[DataSet]:
        return [self.current(row["name"]) for row in self.rows(problem) if not row["error"]]

    def add(self, problem: str, name: str, role: str, instances: list[Any]) -> DataSet:
        """Store a new set, or the next version of one. Earlier versions stay, for reproduction."""
        require_choice("role", role, ROLES)
        require_whole("The number of instances", len(instances), 1, MOST_INSTANCES)
        require_portable("name", require_id("name", name), self.names())
        version = max(self.versions(name), default=0) + 1
        numbered = {str(number): plain(data) for number, data in enumerate(instances)}
        new = DataSet(name, problem, role, version, False, numbered)
        for old in self.readable():
            if old.name == name and (old.problem, old.role) != (problem, role):
                what = f"{old.problem} {old.role}"
                raise InputError(f"name: {name} is a {what} set. Choose another name.")
            if old.name == name and old.digest == new.digest:
                return old
        for other in self.readable(problem):
            shared = set(other.fingerprints.values()) & set(new.fingerprints.values())
            if other.role != role and shared:
                raise InputError(
                    f"{len(shared)} of these instances are in the {other.role} set {other.name}. "
                    "Sets of different roles must be disjoint: use another seed or other instances."
                )
        write_bytes(self.own / name / f"{version}.json", new.to_bytes())
        return new

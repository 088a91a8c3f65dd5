"""A definition's form: every field present, checked and in order. `planning` checks its meaning."""

import json
from typing import Any

from charset_normalizer import from_bytes

from vrp_kit.errors import InputError
from vrp_kit.workbench.pipeline.hardware import device_name
from vrp_kit.workbench.registry import algorithm_named, problem_named
from vrp_kit.workbench.search import checked_ranges
from vrp_kit.workbench.settings import Field, Search, Training, checked, filled, naming, section
from vrp_kit.workbench.store import FORMAT, require_id

MODES = ("train", "search", "test")
FIELDS = [
    "format", "id", "name", "problem", "mode", "algorithm", "parameters", "conditions", "seeds",
    "data", "model", "checkpoint", "training", "search",
]  # fmt: skip
MOST_SEEDS = 1000
MOST_BYTES = 5_000_000
TEXT, SEED = Field("text", "str", ""), Field("seed", "int", 0, least=0, most=2**32 - 1)
VERSION = Field("version", "int", 1, least=1, most=10**9)

Definition = dict[str, Any]


def trains(definition: Definition) -> bool:
    learner = algorithm_named(definition["problem"], definition["algorithm"]).learner
    return definition["mode"] in ("train", "search") and learner is not None


def slots_of(definition: Definition) -> list[str]:
    """The data sets that it needs."""
    own = {"train": [], "search": ["tuning", "test"]}.get(definition["mode"], ["test"])
    return ["training", "validation"] * trains(definition) + own


def parse(text: str | bytes) -> Any:
    if len(text) > MOST_BYTES:
        raise InputError(f"definition: it is longer than the limit of {MOST_BYTES:,} bytes.")
    try:
        text = decoded(text) if isinstance(text, bytes) else text
        return json.loads(text.removeprefix("\ufeff"), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"definition: line {error.lineno}, column {error.colno}, is not JSON ({error.msg}). "
            + cure_of(error)
        ) from error
    except InputError:
        raise
    except (RecursionError, ValueError) as error:
        raise InputError("definition: it is nested too deeply, or a number is too long.") from error


def cure_of(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if not error.doc.strip():
        return "It is empty. Start from a template."
    if rest.startswith(("//", "/*", "#")):
        return "Remove the comment, which JSON does not allow."
    if rest.startswith("```"):
        return "Remove the lines of ``` around it."
    if rest.startswith(("True", "False", "None")):
        return "Write true, false and null for Python's True, False and None."
    if rest.startswith("'"):
        return 'Use " for quotes.'
    if rest.startswith("\\"):
        return "In a path, write / or \\\\ for each \\."
    if not rest[:1].isascii():
        return f"Type {rest[0]!r} again on an English keyboard, or put it in quotes."
    return "Look for a missing or extra comma, quote or brace."


def decoded(content: bytes) -> str:
    """JSON's own encodings, or else what a Chinese or Western Windows saves as ANSI."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        return str(from_bytes(content, cp_isolation=["gb18030", "cp1252"]).best() or "")


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise InputError(f"{name}: is given twice. Remove one.")
        found[name] = value
    return found


def complete(given: Any) -> Definition:
    """A new dictionary, in which whatever was left out has its default."""
    version = given.get("format", FORMAT) if isinstance(given, dict) else FORMAT
    if checked(VERSION, version, "format") != FORMAT:
        raise InputError(f"format: is {version}, and this vrp-kit reads {FORMAT}. Upgrade vrp-kit.")
    given = section(given, FIELDS, "")
    for name in "problem", "mode", "id", "algorithm":
        if name not in given:
            raise InputError(f"{name}: is missing. Start from a template.")
    problem = problem_named(given["problem"])
    mode = checked(Field("mode", "str", "", choices=MODES), given["mode"], "mode")
    algorithm = algorithm_named(problem.name, given["algorithm"])
    if mode == "train" and algorithm.learner is None:
        raise InputError(f"algorithm: {algorithm.name} learns nothing. Test or search it instead.")
    data = section(given.get("data"), slots_of(given), "data")
    whole = {
        "format": FORMAT,
        "id": require_id("id", given["id"]),
        "name": checked(TEXT, given.get("name", ""), "name"),
        "problem": problem.name,
        "mode": mode,
        "algorithm": algorithm.name,
        "parameters": filled(algorithm.settings, given.get("parameters"), "parameters"),
        "conditions": filled(problem.conditions, given.get("conditions"), "conditions"),
        "seeds": seeds_of(given.get("seeds", [0])),
        "data": {slot: reference_of(data.get(slot), f"data.{slot}") for slot in slots_of(given)},
    }
    applies = {
        "model": mode == "test" and algorithm.learner is not None,
        "checkpoint": mode == "train",
        "training": trains(given),
        "search": mode == "search",
    }
    for name, applied in applies.items():
        if not applied and given.get(name) is not None:
            raise InputError(f"{name}: has no use in {mode} mode with {algorithm.name}. Remove it.")
    for name in "model", "checkpoint":
        whole[name] = None if given.get(name) is None else checked(TEXT, given[name], name)
    if applies["training"]:
        whole["training"] = training = filled(Training, given.get("training"), "training")
        with naming("training.device"):
            device_name(training["device"])
    if applies["search"]:
        search = dict(section(given.get("search"), [*vars(Search()), "ranges"], "search"))
        ranges, parameters = search.pop("ranges", algorithm.ranges), whole["parameters"]
        ranges = checked_ranges(ranges, algorithm.settings, parameters, "search.ranges")  # type: ignore[arg-type]
        whole["search"] = filled(Search, search, "search") | {"ranges": ranges}
    return whole


def seeds_of(given: Any) -> list[int]:
    if not isinstance(given, list | tuple | range) or not 0 < len(given) <= MOST_SEEDS:
        raise InputError(f"seeds: must be a list of 1 to {MOST_SEEDS:,} seeds, such as [0, 1, 2].")
    seeds = [checked(SEED, seed, "seeds") for seed in given]
    if len(set(seeds)) < len(seeds):
        raise InputError("seeds: one is given twice. Remove it.")
    return seeds


def reference_of(given: Any, where: str) -> dict[str, Any] | None:
    if given is None:
        return None
    if not isinstance(given, dict) or not {"name", "version", "digest"} <= given.keys():
        raise InputError(
            f"{where}: must hold a data set's name, version and digest, in braces. "
            "`vrp-kit experiment datasets` lists them."
        )
    given = section(given, ["name", "version", "digest", "instances"], where)
    instances = given.get("instances")
    if instances is not None:
        if not isinstance(instances, list | tuple | range) or not instances:
            raise InputError(f"{where}.instances: must be a list of ids, or null for all.")
        instances = [str(id) for id in instances]
        if len(set(instances)) < len(instances):
            raise InputError(f"{where}.instances: one is given twice. Remove it.")
    return {
        "name": require_id(f"{where}.name", given["name"]),
        "version": checked(VERSION, given["version"], f"{where}.version"),
        "digest": checked(TEXT, given["digest"], f"{where}.digest"),
        "instances": instances,
    }


def as_training(definition: Definition, seed: int) -> Definition:
    """The definition of one training unit by itself, which its checkpoints hold."""
    data = {slot: definition["data"][slot] for slot in ("training", "validation")}
    alone = definition | {"mode": "train", "seeds": [seed], "data": data}
    return {name: value for name, value in alone.items() if name != "search"}


def as_test(definition: Definition, reference: Any, model: str | None) -> Definition:
    alone = definition | {"mode": "test", "data": {"test": reference}}
    alone |= {"model": model, "checkpoint": None}
    return {name: alone[name] for name in FIELDS if name not in ("training", "search")}

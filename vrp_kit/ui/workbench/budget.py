"""What the box "quick" does to a definition."""

import re
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from vrp_kit.workbench import Workbench
from vrp_kit.workbench.definitions import Definition
from vrp_kit.workbench.experiments import QUICK_INSTANCES


def with_quick_settings(bench: Workbench, definition: Definition, quick: bool) -> Definition:
    """Only the settings in which the algorithm's quick and full templates differ are changed."""
    new: Any = deepcopy(definition)
    problem = definition["problem"]
    mode = definition["mode"]
    wanted: Any = bench.template(problem, mode, quick, definition["algorithm"])
    other: Any = bench.template(problem, mode, not quick, definition["algorithm"])
    for part, fields in bench.form(definition).items():
        for name in (field.name for field in fields):
            if wanted[part][name] != other[part][name]:
                new[part][name] = wanted[part][name]
    if mode == "search" and wanted["search"]["ranges"] != other["search"]["ranges"]:
        new["search"]["ranges"] = wanted["search"]["ranges"]
    return new


def choose_instances(
    bench: Workbench, definition: Definition, slots: Iterable[str], quick: bool
) -> None:
    """In these slots, the first few of those chosen or the usual ones. Training keeps its own."""
    for slot in slots:
        reference = definition["data"][slot]
        if not reference or slot == "training":
            continue
        if quick:
            chosen = reference["instances"] or bench.instances(reference["name"])
            reference["instances"] = chosen[:QUICK_INSTANCES]
        else:
            reference["instances"] = bench.reference(reference["name"], slot)["instances"]


def with_budget(bench: Workbench, definition: Definition, quick: bool) -> Definition:
    """The same experiment with the quick or the full settings, and as many instances as those."""
    new = with_quick_settings(bench, definition, quick)
    choose_instances(bench, new, new["data"], quick)
    stem = f"{new['problem']}-{new['mode']}"
    if re.fullmatch(rf"{re.escape(stem)}(-quick)?(-\d+)?", new["id"]):  # not one of the user's
        new["id"] = f"{stem}-quick" if quick else stem
    return bench.with_free_id(new)

"""Ranges of parameters, and Optuna's three ways of picking candidates from them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vrp_kit.errors import InputError
from vrp_kit.workbench.settings import Field, checked, fields_of, filled, naming, section

MOST_CANDIDATES = 10_000
UNFINISHED = 1e15  # worse than any objective
LOG, POINTS = Field("log", "bool", False), Field("points", "int", 3, least=2, most=1000)

Parameters = dict[str, Any]
Summary = dict[str, Any]


def checked_ranges(
    ranges: Any, settings: type, parameters: Parameters, where: str
) -> dict[str, dict[str, Any]]:
    """Each range in full, in the algorithm's order. Its ends must suit the other parameters."""
    fields = {field.name: field for field in fields_of(settings)}
    ranges = section(dict(ranges) if isinstance(ranges, Mapping) else ranges, fields, where)
    full = {
        name: checked_range(field, ranges[name], f"{where}.{name}")
        for name, field in fields.items()
        if name in ranges
    }
    for name, each in full.items():
        for value in each.get("values") or (each["low"], each["high"]):
            with naming(f"{where}.{name}"):
                filled(settings, parameters | {name: value}, f"with {value!r}")
    return full


def checked_range(field: Field, given: Any, where: str) -> dict[str, Any]:
    given = {"values": given} if isinstance(given, list | tuple) else given
    given = section(given, ["values", "low", "high", "log", "points"], where)
    if list(given) == ["values"] and isinstance(given["values"], list | tuple) and given["values"]:
        values = [checked(field, value, f"{where}.values") for value in given["values"]]
        return {"values": list(dict.fromkeys(values))}
    numeric = field.kind in ("int", "float") and not field.choices
    if "values" in given or not numeric or not {"low", "high"} <= given.keys():
        raise InputError(f"{where}: give a list of values{', or low and high' * numeric}.")
    low, high = (checked(field, given[end], f"{where}.{end}") for end in ("low", "high"))
    log, points = (
        checked(x, given.get(x.name, x.default), f"{where}.{x.name}") for x in (LOG, POINTS)
    )
    if low >= high:
        raise InputError(f"{where}: low must be below high; got {low} and {high}.")
    if log and low <= 0:
        raise InputError(f"{where}: a log range needs a low above 0.")
    return {"low": low, "high": high, "log": log, "points": points}


def grid_of(each: dict[str, Any]) -> list[Any]:
    if "values" in each:
        return each["values"]
    spaced = np.geomspace if each["log"] else np.linspace
    points = spaced(float(each["low"]), float(each["high"]), each["points"]).tolist()
    tidy = round if isinstance(each["low"], int) else lambda x: float(f"{x:.12g}")
    return list(dict.fromkeys(min(max(tidy(x), each["low"]), each["high"]) for x in points))


def count_candidates(search: dict[str, Any]) -> int:
    if search["method"] != "grid":
        return search["trials"]
    count = math.prod(len(grid_of(each)) for each in search["ranges"].values())
    if count > MOST_CANDIDATES:
        raise InputError(
            f"search.ranges: the grid has {count:,} points, and the limit is "
            f"{MOST_CANDIDATES:,}. Give fewer values, or search at random."
        )
    return count


def cost(summary: Summary) -> float:
    """Finishing comes first: a candidate must not look good by giving up on hard instances."""
    if summary["completion_rate"] < 1:
        return UNFINISHED * (2 - summary["completion_rate"])
    return summary["objective"]


def explore(search: dict[str, Any], evaluate: Callable[[list[Parameters]], list[Summary]]) -> None:
    """Evaluate a generation at a time, so that the number of workers changes no candidate."""
    import optuna
    from optuna import distributions, samplers

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    method, seed, total = search["method"], search["seed"], count_candidates(search)
    space: dict[str, Any] = {}
    for name, each in search["ranges"].items():
        if method == "grid" or "values" in each:
            space[name] = distributions.CategoricalDistribution(grid_of(each))
        elif isinstance(each["low"], int):
            space[name] = distributions.IntDistribution(each["low"], each["high"], log=each["log"])
        else:
            space[name] = distributions.FloatDistribution(
                each["low"], each["high"], log=each["log"]
            )

    sampler: samplers.BaseSampler = samplers.RandomSampler(seed=seed)
    if method == "grid":
        sampler = samplers.GridSampler({name: x.choices for name, x in space.items()}, seed=seed)
    elif method == "genetic":
        mutation = 1 / max(len(space), 2)  # Optuna's own would redraw a lone parameter every time
        sampler = samplers.NSGAIISampler(
            population_size=search["population"], mutation_prob=mutation, seed=seed
        )
    study = optuna.create_study(direction="minimize", sampler=sampler)
    generation = search["population"] if method == "genetic" else total
    for first in range(0, total, generation):
        trials = [study.ask(space) for _ in range(min(generation, total - first))]
        summaries = evaluate([trial.params for trial in trials])
        if method == "genetic":  # the others learn nothing from results
            for trial, summary in zip(trials, summaries, strict=True):
                study.tell(trial, cost(summary))

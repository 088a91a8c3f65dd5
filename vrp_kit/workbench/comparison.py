"""Test results side by side, with a warning wherever they were not made alike."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any

from vrp_kit.workbench.store import Home, Record

RUN = [
    "stage", "dataset", "data", "conditions", "instance", "seed", "algorithm", "status", "finished",
    "completed", "objective", "return", "steps", "seconds", "error",
]  # fmt: skip
KEPT = ("test", "reproduction", "branch")

Row = dict[str, Any]


def mean(values: Iterable[float]) -> float | None:
    values = list(values)
    return fmean(values) if values else None


def summary(runs: list[Row]) -> Row:
    """The objective is of finished runs only, and failed ones count against the completion rate."""
    finished = [run["objective"] for run in runs if run.get("objective") is not None]
    return {
        "runs": len(runs),
        "successful": len(finished),
        "failed": sum(run["status"] != "completed" for run in runs),
        "completion_rate": len(finished) / len(runs),
        "objective": mean(finished),
    }


def runs_of(home: Home, record: Record) -> list[Row]:
    if record["mode"] in ("train", "ablation") or record["damaged"]:
        return []
    about = {"execution": record["id"]} | {x: record[x] for x in ("experiment", "problem")}
    rows = [row for row in home.results(record["id"]) if row["stage"] in KEPT]
    rows.sort(key=lambda row: (len(row["unit"]), row["unit"]))
    return [
        {"id": f"{record['id']}/{row['unit']}"} | about | {name: row.get(name) for name in RUN}
        for row in rows
    ]


def compare(home: Home, records: Iterable[Record], dataset: str | None) -> list[Row]:
    """A group for each data set, and in it a row for each execution that was tested on it."""
    groups: dict[str, list[tuple[Record, list[Row]]]] = defaultdict(list)
    for record in records:
        runs = [run for run in runs_of(home, record) if run["stage"] == "test"]
        if runs and dataset in (None, runs[0]["dataset"]):
            groups[runs[0]["dataset"]].append((record, runs))
    return [group_of(name, groups[name]) for name in sorted(groups)]


def group_of(dataset: str, entries: list[tuple[Record, list[Row]]]) -> Row:
    from vrp_kit.stats import ci95

    def case(run: Row) -> tuple[Any, ...]:
        return run["data"], run["instance"], run["seed"]

    common = set.intersection(*({case(x) for x in runs if x["finished"]} for _, runs in entries))
    rows: list[Row] = []
    for record, runs in entries:
        by_instance = defaultdict(list)  # seeds on one instance are not independent evidence
        for run in runs:
            if run["finished"]:
                by_instance[run["instance"]].append(run["objective"])
        unfinished = [x for x in runs if x["status"] == "completed" and not x["finished"]]
        rows.append(
            {"execution": record["id"]}
            | {name: record[name] for name in ("experiment", "name", "algorithm", "status")}
            | {"covered": len({run["instance"] for run in runs})}
            | summary(runs)
            | {
                "unfinished": len(unfinished),
                "unfinished_share": mean(run["completed"] for run in unfinished),
                "ci95": ci95(list(map(fmean, by_instance.values())))
                if len(by_instance) > 1
                else None,
                "common_objective": mean(x["objective"] for x in runs if case(x) in common),
            }
        )
    rows.sort(key=lambda row: (-row["completion_rate"], row["objective"] or 0))
    return {
        "dataset": dataset,
        "problem": entries[0][0]["problem"],
        "instances": len({run["instance"] for _, runs in entries for run in runs}),
        "rows": rows,
        "common": len(common),
        "warnings": warnings_of(entries),
    }


def warnings_of(entries: list[tuple[Record, list[Row]]]) -> list[str]:
    seen: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for record, runs in entries:
        instances = sorted({run["instance"] for run in runs}, key=lambda id: (len(id), id))
        aspects = {
            "scenario (the version of the data)": runs[0]["data"],
            "scenario (the instances)": tuple(instances),
            "seeds": tuple(sorted({run["seed"] for run in runs})),
        } | {name.replace("_", " "): x for name, x in (runs[0]["conditions"] or {}).items()}
        for aspect, value in aspects.items():
            seen[aspect][value].append(record["experiment"])
    return [
        f"They differ in {aspect}: "
        + "; ".join(f"{brief(value)} in {brief(tuple(who))}" for value, who in values.items())
        + "."
        for aspect, values in seen.items()
        if len(values) > 1
    ]


def brief(value: Any) -> str:
    if not isinstance(value, tuple):
        return str(value)
    return ", ".join(map(str, value[:4])) + (f" and {len(value) - 4} more" if value[4:] else "")

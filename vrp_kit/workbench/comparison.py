"""The runs of tests: compared side by side, or replayed one at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, NotRequired

from typing_extensions import TypedDict

from vrp_kit.errors import InputError, require_whole
from vrp_kit.files.records import read_record
from vrp_kit.workbench.checking import conforms, require_id
from vrp_kit.workbench.datasets import Library
from vrp_kit.workbench.definitions import FORMAT
from vrp_kit.workbench.records import Branching, Record, Result, StoredOrder, is_result
from vrp_kit.workbench.registry import problem_named
from vrp_kit.workbench.settings import Values
from vrp_kit.workbench.store import Home
from vrp_kit.workbench.tested import Tested, tested_in

RUN_FIELDS = [
    "stage", "dataset", "data", "conditions", "instance", "seed", "algorithm", "status", "finished",
    "completed", "objective", "return", "steps", "seconds", "error", "infeasible",
]  # fmt: skip
RECORDED_STAGES = ("test", "reproduction", "branch")


class Run(Result):
    """A recorded run, with the `RUN_FIELDS` of its result. A failed one has measured None."""

    id: str  # EXECUTION/UNIT
    execution: str
    experiment: str
    problem: str


class Summary(TypedDict):
    runs: int
    successful: int  # did all the work
    failed: int  # raised an error, or died
    completion_rate: float
    objective: float | None  # the mean over the successful runs


class Row(Summary, Tested):
    """One execution in a comparison. docs/workbench.md explains each column."""

    execution: str
    experiment: str
    name: str
    algorithm: str
    conditions: Values
    status: str
    covered: int
    planned: int | None  # None if that is not known: for a search whose test set is gone
    planned_share: float | None  # the successful runs, as a share of those
    unfinished: int
    unfinished_share: float | None
    infeasible: int
    ci95: float | None
    common_objective: float | None


class Group(TypedDict):
    """The tests on one data set."""

    dataset: str
    problem: str
    objective: str  # its name
    instances: int
    rows: list[Row]
    common: int  # the number of runs that every row finished
    warnings: list[str]


Test = tuple[Record, list[Run]]


def mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def objectives(runs: Iterable[Result]) -> list[float]:
    """Of the runs that did all the work."""
    return [objective for run in runs if (objective := run.get("objective")) is not None]


def summary(runs: Sequence[Result]) -> Summary:
    successful = objectives(runs)
    return {
        "runs": len(runs),
        "successful": len(successful),
        "failed": sum(run["status"] != "completed" for run in runs),
        "completion_rate": len(successful) / len(runs),
        "objective": mean(successful),
    }


def rank(summary: Summary) -> tuple[float, float]:
    """The key that sorts the best first: by completion rate, and then by objective."""
    return -summary["completion_rate"], summary["objective"] or 0


def as_run(result: Result, execution: str, experiment: str, problem: str) -> Run:
    run: Any = {"id": f"{execution}/{result['unit']}", "execution": execution}
    run |= {"experiment": experiment, "problem": problem}
    return run | {name: result.get(name) for name in RUN_FIELDS}


def runs_of(home: Home, record: Record) -> list[Run]:
    """The runs of an execution that can be replayed, or that failed instead."""
    if record["mode"] in ("train", "ablation") or record["damaged"]:
        return []
    results = [row for row in home.results(record["id"]) if row["stage"] in RECORDED_STAGES]
    results.sort(key=lambda row: (len(row["unit"]), row["unit"]))
    return [as_run(row, record["id"], record["experiment"], record["problem"]) for row in results]


def compare(home: Home, records: Iterable[Record], dataset: str | None) -> list[Group]:
    """A group for each data set, and in it a row for each execution that was tested on it."""
    tests: dict[str, list[Test]] = defaultdict(list)
    for record in records:
        runs = [run for run in runs_of(home, record) if run["stage"] == "test"]
        if runs and dataset in (None, runs[0]["dataset"]):
            tests[runs[0]["dataset"]].append((record, runs))
    return [group_of(home, name, tests[name]) for name in sorted(tests)]


def objective_of(problem: str) -> str:
    """The name of what it minimises."""
    with suppress(InputError):  # the problem may not be registered in this process
        return problem_named(problem).objective
    return "objective"


def case_of(run: Run) -> tuple[str, str, int]:
    return run["data"], run["instance"], run["seed"]


def group_of(home: Home, dataset: str, tests: list[Test]) -> Group:
    finished = [{case_of(run) for run in runs if run["finished"]} for _, runs in tests]
    common = set.intersection(*finished)
    group: Group = {
        "dataset": dataset,
        "problem": tests[0][0]["problem"],
        "objective": objective_of(tests[0][0]["problem"]),
        "instances": len({run["instance"] for _, runs in tests for run in runs}),
        "rows": sorted((row_of(home, record, runs, common) for record, runs in tests), key=rank),
        "common": len(common),
        "warnings": warnings_of(tests),
    }
    with suppress(InputError):  # the data may be gone
        stored = Library(home).current(dataset).instances
        group["instances"] = max(group["instances"], len(stored))
    return group


def planned_runs(record: Record, library: Library) -> int | None:
    """The number of test runs that an execution set out to do."""
    if record["mode"] == "test":
        return record["run_units"]
    definition = record["definition"]
    with suppress(InputError, KeyError):
        if reference := definition["data"]["test"]:
            instances = reference["instances"] or library.exact(reference).instances
            return len(instances) * len(definition["seeds"])
    return None


def tested_by(home: Home, record: Record, runs: list[Run]) -> Tested:
    """A search tests its best candidate, which each of its recordings names."""
    definition = record["definition"]
    if record["mode"] != "search":
        return tested_in(home, definition, record["model"])
    for run in runs:
        with suppress(InputError):  # a failed run has no recording
            best = read_recording(home, run["id"])["definition"]
            return tested_in(home, best, best["model"], definition["search"]["ranges"])
    return {"parameters": {}, "model": None, "model_name": None}


def row_of(home: Home, record: Record, runs: list[Run], common: set[tuple[str, str, int]]) -> Row:
    from vrp_kit.stats import ci95  # SciPy, which no run process should wait for

    planned = planned_runs(record, Library(home))
    by_instance: dict[str, list[float]] = defaultdict(list)  # its seeds are not independent
    for run in runs:
        by_instance[run["instance"]] += objectives([run])
    means = [fmean(values) for values in by_instance.values() if values]
    unfinished = [run for run in runs if run["status"] == "completed" and not run["finished"]]
    unfinished = [run for run in unfinished if not run["infeasible"]]
    return {
        "execution": record["id"],
        "experiment": record["experiment"],
        "name": record["name"],
        "algorithm": record["algorithm"],
        **tested_by(home, record, runs),
        "conditions": runs[0]["conditions"],
        "status": record["status"],
        "covered": len(by_instance),
        **summary(runs),
        "planned": planned,
        "planned_share": len(objectives(runs)) / planned if planned else None,
        "unfinished": len(unfinished),
        "unfinished_share": mean([run["completed"] for run in unfinished]),
        "infeasible": sum(bool(run["infeasible"]) for run in runs),
        "ci95": ci95(means) if len(means) > 1 else None,
        "common_objective": mean(objectives(run for run in runs if case_of(run) in common)),
    }


def warnings_of(tests: list[Test]) -> list[str]:
    """A sentence for each aspect in which the tests differ."""
    seen: dict[str, dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
    for record, runs in tests:
        instances = sorted({run["instance"] for run in runs}, key=lambda id: (len(id), id))
        aspects = {
            "scenario (the version of the data)": runs[0]["data"],
            "scenario (the instances)": tuple(instances),
            "seeds": tuple(sorted({run["seed"] for run in runs})),
            **{name.replace("_", " "): x for name, x in runs[0]["conditions"].items()},
        }
        if code := (record.get("code") or {}).get("problem"):
            aspects["the problem's code"] = code
        for aspect, value in aspects.items():
            seen[aspect][value].append(record["experiment"])
    warnings = []
    for aspect, values in seen.items():
        if len(values) > 1:
            parts = [f"{brief(value)} in {brief(tuple(who))}" for value, who in values.items()]
            warnings.append(f"They differ in {aspect}: {'; '.join(parts)}.")
    return warnings


def brief(value: object) -> str:
    """Of a tuple, only the first four."""
    if not isinstance(value, tuple):
        return str(value)
    first = ", ".join(map(str, value[:4]))
    return f"{first} and {len(value) - 4} more" if len(value) > 4 else first


class Recording(TypedDict):
    """It holds its instance too, so it can be watched when the data set is gone."""

    run: Result
    definition: StoredOrder
    instance: Any
    trace: Any
    branch: NotRequired[Branching | None]


def recording_file(home: Home, run: str) -> Path:
    execution, _, unit = str(run).partition("/")
    return home.outputs(execution) / "runs" / f"{require_id('run', unit)}.json"


def read_recording(home: Home, run: str) -> Recording:
    path = recording_file(home, run)
    if not path.is_file():
        cure = "Only test runs that did not fail have one: to watch a model, test it."
        raise InputError(f"run: {run} has no recording. {cure}")
    stored: Any = read_record(path, FORMAT)
    if not conforms(Recording, stored) or not is_result(stored["run"]):
        raise InputError(f"{path} is damaged. Run the test again.")
    return stored


def differences(before: Recording, now: Recording) -> list[str]:
    """A sentence for each way in which a run has not repeated."""
    found = [
        f"{name} was {old}, and is now {new}."
        for name in ("objective", "completed", "return", "steps")
        if (old := before["run"].get(name)) != (new := now["run"].get(name))
    ]
    if before["trace"] != now["trace"]:
        found.append("The recorded events differ.")
    return found


class Replay:
    """A run as `frames` pictures, and `events`, each with the frame that first shows it.

    `definition` is the test that it ran, and `tested` the part of that which had an effect.
    `branch` is where it left another run, if it did.
    """

    def __init__(self, home: Home, id: str) -> None:
        stored = read_recording(home, id)
        self.definition = definition = stored["definition"]
        self.tested = tested_in(home, definition, definition.get("model"))
        self.branch = stored.get("branch")
        self._problem = problem_named(definition["problem"])
        self._instance = self._problem.from_data(stored["instance"])
        self._trace = stored["trace"]
        frames = self._problem.events(self._instance, self._trace)
        self.frames = len(frames)
        self.events = [
            {"frame": frame, "message": message}
            for frame, messages in enumerate(frames)
            for message in messages
        ]
        execution = id.partition("/")[0]
        self.run = as_run(stored["run"], execution, definition["id"], definition["problem"])

    def draw(self, frame: int, ax: Any = None) -> Any:
        """Draw one frame on a matplotlib Axes, or on a new one, and return that."""
        require_whole("frame", frame, 0, self.frames - 1)
        if ax is None:
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(figsize=(5, 4.5), layout="constrained")
        self._problem.draw(self._instance, self._trace, frame, ax)
        return ax

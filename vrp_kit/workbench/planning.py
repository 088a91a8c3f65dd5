"""Whether a definition can run on the data and models as they are, and how much work it is."""

from dataclasses import asdict
from typing import TypedDict

from vrp_kit.errors import InputError
from vrp_kit.rl.runtime import weights
from vrp_kit.rl.runtime.hardware import pick_device, seeded
from vrp_kit.workbench.adapters import Problem
from vrp_kit.workbench.checking import naming
from vrp_kit.workbench.datasets import FIRST_SEEDS, Library
from vrp_kit.workbench.definitions import Definition, trains
from vrp_kit.workbench.hardware import device_name
from vrp_kit.workbench.registry import algorithm_named, problem_named
from vrp_kit.workbench.search import count_candidates
from vrp_kit.workbench.store import Home, plain, read_checkpoint

MOST_RUN_UNITS = 100_000
USES = {"training": "train", "validation": "select a model", "tuning": "tune"}
APART = [("tuning", "training"), ("test", "training"), ("test", "validation"), ("test", "tuning")]


class Stage(TypedDict):
    name: str
    run_units: int


class Plan(TypedDict):
    candidates: int
    run_units: int
    stages: list[Stage]
    notes: list[str]


def compile_plan(definition: Definition, home: Home) -> Plan:
    """Count the work. Raises InputError unless the definition, which is complete, can run."""
    library = Library(home)
    check_data(definition, library)
    check_model(definition, home)
    candidates = count_candidates(definition["search"]) if "search" in definition else 1
    seeds = len(definition["seeds"])
    stages: list[Stage] = []
    notes = notes_on_first_data(problem_named(definition["problem"]), library)
    if trains(definition):
        check_training(definition, home)
        trainings = candidates if "search" in definition else seeds
        stages.append(Stage(name="train", run_units=trainings))
        if definition["data"]["validation"] is None:
            notes.append("With no validation set, the first 10 training instances choose the best.")
        try:
            check_device(definition)
        except InputError as error:
            notes.append(f"It can run only on a cluster. {error}")
    for slot, times in ("tuning", candidates), ("test", 1):
        if reference := definition["data"].get(slot):
            data = library.fresh(reference)
            stages.append(Stage(name=slot, run_units=times * seeds * len(data.chosen(reference))))
            if slot == "test" and data.role != "benchmark":
                notes.append(f"{data.name} is a {data.role} set: results on it may flatter.")
    total = sum(stage["run_units"] for stage in stages)
    if total > MOST_RUN_UNITS:
        raise InputError(
            f"seeds: with these instances and candidates they make {total:,} run units, and the "
            f"limit is {MOST_RUN_UNITS:,}. Choose fewer."
        )
    return {"candidates": candidates, "run_units": total, "stages": stages, "notes": notes}


def notes_on_first_data(problem: Problem, library: Library) -> list[str]:
    """Data sets are stored, so an edit of the generator does not reach them. The smallest tells."""
    name = f"{problem.name}-validation"
    if "validation" not in problem.first_data or list(library.versions(name)) != [1]:
        return []
    fresh = problem.generate(problem.first_data["validation"], FIRST_SEEDS["validation"])
    if plain(list(map(problem.to_data, fresh))) == list(library.current(name).instances.values()):
        return []
    return [
        f"{name} is not what the generator of {problem.name} now makes. If you have edited it, "
        "generate each data set again."
    ]


def check_data(definition: Definition, library: Library) -> None:
    """The references must be fresh, and nothing may be learned from what it is judged on."""
    problem = definition["problem"]
    benchmarks = [data for data in library.readable(problem) if data.role == "benchmark"]
    chosen: dict[str, set[str]] = {}  # the fingerprints in each slot
    for slot, reference in definition["data"].items():
        with naming(f"data.{slot}"):
            if reference is None and slot != "validation":
                raise InputError("is missing. Choose a data set.")
            if reference is None:
                continue
            data = library.fresh(reference)
            if data.problem != problem:
                raise InputError(f"{data.name} is a set for {data.problem}. Choose another.")
            chosen[slot] = {data.fingerprints[id] for id in data.chosen(reference)}
            for benchmark in benchmarks:
                if slot in USES and not chosen[slot].isdisjoint(benchmark.fingerprints.values()):
                    raise InputError(
                        f"holds instances of the benchmark {benchmark.name}, which is never used "
                        f"to {USES[slot]}. Choose another set."
                    )
            if slot in USES and not data.for_tests_only.isdisjoint(data.chosen(reference)):
                raise InputError(
                    f"holds benchmark instances ({problem_named(problem).benchmarks}), which are "
                    f"never used to {USES[slot]}. Choose another set."
                )
    for slot, other in APART:
        if chosen.get(slot, set()) & chosen.get(other, set()):
            raise InputError(f"data.{slot}: shares instances with data.{other}. Keep them apart.")


def check_model(definition: Definition, home: Home) -> None:
    """A test of an algorithm that learns needs a model that can play the problem."""
    learner = algorithm_named(definition["problem"], definition["algorithm"]).learner
    if learner and not trains(definition):
        with naming("model"):
            if not definition["model"]:
                raise InputError("is missing. Give a trained model's file, or a bundled name.")
            learner.admit(weights.load(home.locate(definition["model"]), *learner.networks))


def check_training(definition: Definition, home: Home) -> None:
    """The budget must divide into episodes, and a checkpoint must fit the parameters."""
    algorithm = algorithm_named(definition["problem"], definition["algorithm"])
    assert algorithm.learner
    settings = algorithm.settings(**definition["parameters"])
    with naming("parameters"):
        learning = algorithm.learner.learning(settings)
    target = definition["training"]["episodes"]
    done = 0
    if definition["checkpoint"] is not None:
        with naming("checkpoint"):
            path = home.locate(definition["checkpoint"])
            record = read_checkpoint(path)
            stored = asdict(weights.load(path, *algorithm.learner.networks).shape)
        stored["optimiser"] = record["training"]["settings"]["optimiser"]
        with seeded(0):  # which leaves the caller's generator as it was
            asked = asdict(algorithm.learner.network(settings).shape)
        asked["optimiser"] = learning.optimiser
        for name, value in asked.items():
            if (was := stored.get(name)) != value:
                raise InputError(
                    f"parameters.{name}: the checkpoint has {was!r}. Keep it to continue."
                )
        if len(definition["seeds"]) > 1:
            raise InputError("seeds: a checkpoint continues as one run. Give one seed.")
        done = record["workbench"]["trained"]["episodes"]
        if target <= done:
            raise InputError(
                f"training.episodes: is the total, and {done:,} are trained already. Give more."
            )
    if (target - done) % learning.rollouts:
        raise InputError(
            f"training.episodes: each instance is played {learning.rollouts} times, so the "
            f"{target - done:,} still to train must be a multiple of {learning.rollouts}."
        )


def check_device(definition: Definition) -> None:
    """Only for a run on this machine: a cluster has devices of its own."""
    if "training" in definition:
        with naming("training.device"):
            pick_device(device_name(definition["training"]["device"]))

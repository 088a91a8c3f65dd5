"""The factory. An algorithm returns a method of `vrp_kit.factory`, or a function of the shop."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from vrp_kit import factory, rl
from vrp_kit.errors import InputError, require_type
from vrp_kit.factory import Instance, Result, Simulation
from vrp_kit.factory.learning import task
from vrp_kit.factory.learning.network import FactoryNetwork, FactoryShape
from vrp_kit.factory.learning.training import RECIPE
from vrp_kit.factory.simulation.world import World
from vrp_kit.factory.validation import MOST_STEPS
from vrp_kit.workbench.adapters import Algorithm, Branch, Learner, Outcome, Problem, Sample, tick
from vrp_kit.workbench.datasets import STANDARD
from vrp_kit.workbench.problems.learning import LEARNING_RATES, learning_of, with_ppo_settings
from vrp_kit.workbench.settings import STEP_LIMIT, setting
from vrp_kit.workbench.store import digest

SHAPE = FactoryShape()  # these three hold the defaults
VIEW = factory.Ppo()
MEMETIC = factory.Memetic()
MEMETIC_RANGES = {"population_size": [16, 48], "local_search_steps": [4, 12]}
QUICK = {"episodes": 16, "validate_every": 8, "validation_repeats": 1, "checkpoint_every": 2000}
BENCHMARK_WORK = STANDARD / "factory-benchmark-work.txt"  # as drawing the floors is slow
EVENTS = {  # those of every step (work, handle, move) are left to the scene
    "admission": "Admission is {}.",
    "release": "Order {} is released.",
    "down": "{} {} breaks down.",
    "up": "{} {} is repaired.",
    "dispatch": "Order {} is sent to machine {}.",
    "assign": "Vehicle {} is assigned to order {}.",
    "preempt": "Order {} is pre-empted on machine {}.",
    "start": "Order {} starts on machine {}.",
    "output": "Order {} is done on machine {}.",
    "instant": "Order {} is done on machine {}, in no time.",
    "load": "Vehicle {} has loaded order {}.",
    "unload": "Vehicle {} has unloaded order {}.",
    "deliver": "Order {} is delivered.",
    "crash": "Vehicles crash.",
}
REFUSALS = {
    "dispatch": "Order {} may not go to machine {}: {}.",
    "assign": "Vehicle {} may not fetch order {}: {}.",
}
UNITS = {"machine": "Machine", "agv": "Vehicle"}
OPENING = ("down", "up", "release", "instant", "deliver")  # what a step may begin with


@dataclass(frozen=True)
class Conditions:
    step_limit: int = setting(0, STEP_LIMIT, least=0, most=MOST_STEPS)
    disturbances: bool = setting(True, "Breakdowns, late releases and urgent orders")
    buffer: int = setting(0, "Slots at each machine; 0 is the instance's own", least=0, most=1000)


@with_ppo_settings(RECIPE, without=["rollouts", "baseline"])
@dataclass(frozen=True)
class Agents:
    candidate_limit: int = setting(VIEW.candidate_limit, "Parts that an agent chooses among")
    scenario_count: int = setting(VIEW.scenario_count, "Draws of repair times behind an estimate")
    planning_horizon: int = setting(VIEW.planning_horizon, "Next operations that an agent sees")
    width: int = setting(SHAPE.width, "Of the network", least=4, most=1024, training_only=True)
    rounds: int = setting(SHAPE.rounds, "Of message passing", least=1, most=16, training_only=True)


@dataclass(frozen=True)
class Ppo(Agents):
    graph_batch_size: int = setting(
        16, "Graphs encoded at once; more is faster, and needs memory", least=1, training_only=True
    )
    input_cache_mb: int = setting(
        256, "The cache of training inputs; 0 is off", least=0, training_only=True
    )

    def __post_init__(self) -> None:
        if self.width % 4:
            raise InputError("width must be a multiple of 4.")
        self.method()

    def method(self, network: Any = VIEW.weights) -> factory.Ppo:
        names = "candidate_limit", "scenario_count", "planning_horizon"
        return factory.Ppo(network, **{name: getattr(self, name) for name in names})


@dataclass(frozen=True)
class Memetic:
    population_size: int = setting(MEMETIC.population_size, "Plans", least=4, most=10_000)
    generations: int = setting(MEMETIC.generations, "Each time that it plans", least=1)
    local_search_steps: int = setting(MEMETIC.local_search_steps, "In each generation", least=0)


@dataclass(frozen=True)
class Dispatch:
    rule: str = setting("best", "Which part goes first", choices=factory.RULES)


def set_up(instance: Instance, conditions: Conditions, seed: int) -> Instance:
    """The episode's instance. Its content enters the seed, or all would break down in step."""
    seed += int(instance.content_hash()[:8], 16)
    buffer = conditions.buffer or None
    instance = factory.varied(instance, disturbances=conditions.disturbances, buffer=buffer)
    return replace(instance, seed=seed, max_steps=conditions.step_limit or instance.max_steps)


def work_of(data: dict[str, Any]) -> str:
    """A digest of a stored instance's operations, whatever its floor and its orders' order."""
    return digest(sorted(digest(order["operations"]) for order in data["orders"]))


@cache
def benchmark_work() -> set[str]:
    """The `work_of` the first 100 benchmark instances of each size."""
    return set(BENCHMARK_WORK.read_text(encoding="ascii").split())


class FactoryLearner(Learner):
    networks = (FactoryNetwork,)
    bundled = VIEW.weights
    cores_for_pipeline = 2
    inputs_on_device = False
    training = {"episodes": 2000, "validate_every": 200, "checkpoint_every": 50_000}

    def network(self, settings: Ppo) -> FactoryNetwork:
        return FactoryNetwork(replace(SHAPE, width=settings.width, rounds=settings.rounds))

    def learning(self, settings: Ppo) -> rl.Settings:
        return replace(learning_of(RECIPE, settings), rollouts=1)

    def sample(
        self, network: Any, instances: list[Instance], settings: Ppo, conditions: Any, seed: int
    ) -> Sample:
        worlds = [World(set_up(x, conditions, seed + i)) for i, x in enumerate(instances)]
        view = settings.method()
        recordings = [task.Recording(x, network.shape, view, lambda _: tick()) for x in worlds]
        played = task.play(network, recordings, greedy=False)
        steps = sum(x.steps for x in played)
        reward = sum(x.episode_return for x in played)
        return Sample(task.join(played), steps, reward, sum(x.completed for x in played))

    def scorer(self, settings: Ppo) -> Callable[[Any, rl.Episodes], rl.Scores]:
        bounds = {x: getattr(settings, x) for x in ("graph_batch_size", "input_cache_mb")}
        return task.FactoryTask(**bounds).score


def by_memetic(instance: Instance, settings: Memetic, seed: int) -> factory.Memetic:
    return factory.Memetic(**vars(settings))


def by_network(instance: Instance, settings: Ppo, seed: int, network: Any) -> factory.Ppo:
    return settings.method(network)


def by_rule(instance: Instance, settings: Dispatch, seed: int) -> factory.Dispatch:
    return factory.Dispatch(settings.rule)


def in_words(kind: str, arguments: list[Any]) -> str:
    """An event as a sentence, or nothing for one that is left to the scene."""
    if kind == "refuse":
        message = REFUSALS[arguments[0]].format(*arguments[1:])
    else:
        message = EVENTS.get(kind, "").format(*(UNITS.get(x, x) for x in arguments))
    return message.replace(f"machine {factory.SINK}", "the sink")


class Factory(Problem):
    name = "factory"
    objective = "makespan"
    benchmarks = "the benchmark split, of any size"
    conditions = Conditions
    options = ("size",)
    algorithms = (
        Algorithm("factory", "memetic", by_memetic, Memetic, MEMETIC_RANGES),
        Algorithm("factory", "ppo", by_network, Ppo, LEARNING_RATES, FactoryLearner()),
        Algorithm("factory", "dispatch", by_rule, Dispatch, {"rule": list(factory.RULES[1:])}),
    )
    defaults = {"train": "ppo", "search": "memetic", "test": "memetic"}
    quick = {
        "ppo": {"training": QUICK},
        "memetic": {
            "parameters": {"population_size": 8, "generations": 2, "local_search_steps": 2},
            "search": {"ranges": {"population_size": [4, 8], "local_search_steps": [0, 2]}},
        },
    }

    def generate(self, count: int, seed: int, **options: Any) -> list[Instance]:
        seeds = np.random.default_rng(seed).integers(2**32, 2**52, count).tolist()
        return [factory.generate(options.get("size", "classroom"), each) for each in seeds]

    def to_data(self, instance: Instance) -> dict[str, Any]:
        require_type("A factory instance", instance, Instance, "a factory.Instance")
        labels = "name", "split", "seed"
        return {name: x for name, x in instance.to_json().items() if name not in labels}

    def from_data(self, data: dict[str, Any]) -> Instance:
        return Instance.from_json(data)

    def is_benchmark(self, instance: Instance) -> bool:
        return instance.split == "benchmark"

    def in_a_test_set(self, data: dict[str, Any]) -> bool:
        return work_of(data) in benchmark_work()

    def play(
        self,
        instance: Instance,
        solve: Callable[[Instance], Any],
        conditions: Conditions,
        seed: int,
        branch: Branch | None = None,
    ) -> Outcome:
        instance = set_up(instance, conditions, seed)
        method = solve(instance)
        if branch:
            snapshot = Result.from_json(branch.trace).snapshot(branch.frame)
            simulation = Simulation.restore(instance, snapshot, method)
        else:
            simulation = Simulation(instance, method)
        result = simulation.finish(lambda _: tick())
        reward = task.reward_so_far(simulation.world)
        trace = replace(result, method="", planning_seconds=0.0).to_json()  # all that repeats
        metrics = result.metrics
        return Outcome(metrics["completed"], metrics["makespan"], reward, result.steps, trace)

    def events(self, instance: Instance, trace: Any) -> list[list[str]]:
        """Frame k is the floor as step k begins. What is then decided and done shows in k + 1."""
        frames: list[list[str]] = [[] for _ in range(trace["steps"] + 1)]
        frame = 0
        for number, (step, kind, *arguments) in enumerate(trace["events"]):
            is_opening = number == 0 or kind in OPENING  # the first sets the admission rule
            frame = max(frame, step if is_opening else step + 1)
            if message := in_words(kind, arguments):
                frames[frame].append(message)
        return frames

    def draw(self, instance: Instance, trace: Any, frame: int, ax: Any) -> None:
        from vrp_kit.factory.plots import plot_floor

        plot_floor(Result.from_json(trace), frame, ax)


PROBLEM = Factory()

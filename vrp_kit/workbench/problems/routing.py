"""Routing. An algorithm returns routes, and a step is one leg."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vrp_kit import rl
from vrp_kit.cvrp import baselines, decoding
from vrp_kit.cvrp.bundled import default_weights
from vrp_kit.cvrp.checker import check
from vrp_kit.cvrp.env import RoutingEnv, State
from vrp_kit.cvrp.generators import GENERATORS, paper
from vrp_kit.cvrp.instance import DEPOT, Instance, Routes
from vrp_kit.cvrp.networks import AttentionPolicy, NazariPolicy, OneLayerPolicy
from vrp_kit.cvrp.networks.base import Policy
from vrp_kit.cvrp.solution import Solution, routes_of
from vrp_kit.cvrp.task import RoutingTask
from vrp_kit.cvrp.training import MAX_TRAINING_SIZE, PRESETS
from vrp_kit.errors import InputError, require_choice, require_type
from vrp_kit.rl.runtime.hardware import seeded
from vrp_kit.workbench.adapters import Algorithm, Branch, Learner, Outcome, Problem, Sample, tick
from vrp_kit.workbench.own_code import is_own
from vrp_kit.workbench.problems.learning import LEARNING_RATES, learning_of, with_ppo_settings
from vrp_kit.workbench.problems.standard_routing import are_test_points
from vrp_kit.workbench.settings import Conditions, setting

RECIPE = PRESETS["fast"].settings
with seeded(0):  # which leaves the caller's generator as it was
    SHAPE = PRESETS["fast"].network().shape
BATCH = 32 * RECIPE.rollouts  # episodes, of 4 tasks with 8 instances each
QUICK = {"episodes": 12 * BATCH, "validate_every": 4 * BATCH, "checkpoint_every": 20_000}
DECIMALS = 3  # of generated coordinates, to keep the files small


@with_ppo_settings(RECIPE)
@dataclass(frozen=True)
class Ppo:
    decode: str = setting("greedy", "How a trained network makes routes", choices=decoding.DECODERS)
    width: int = setting(SHAPE.width, "Of the network", least=4, most=1024, training_only=True)
    layers: int = setting(SHAPE.layers, "Of its encoder", least=1, most=32, training_only=True)
    heads: int = setting(SHAPE.heads, "Of its attention", least=1, most=64, training_only=True)

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise InputError(f"width must be a multiple of heads, which is {self.heads}.")
        learning_of(RECIPE, self)


@dataclass(frozen=True)
class Randomised:
    width: int = setting(
        0, "The extent of the randomised version; 0 is the plain", least=0, most=1000
    )


@dataclass(frozen=True)
class Timed:
    seconds: float = setting(0.0, "Search time; 0 is a fixed effort, which repeats", least=0)


class WatchedEnv(RoutingEnv):
    """Reports its steps. At the limit, each customer left is charged as a trip of its own."""

    def __init__(self, limit: int = 0) -> None:
        self.limit = limit
        self.steps = 0
        self.unfinished = 0

    def step(self, state: State, action: Tensor) -> tuple[State, Tensor]:
        tick(int((~self.done(state)).sum()))
        state, reward = super().step(state, action)
        self.steps += 1
        if self.steps != self.limit:
            return state, reward
        self.unfinished = int((~self.done(state)).sum())
        home = torch.full_like(state.position, DEPOT)
        reward = reward + self.reward(state, home)
        for node in range(1, state.waiting.shape[1]):
            there = torch.full_like(home, node)
            out = self.reward(replace(state, position=home), there)
            back = self.reward(replace(state, position=there), home)
            reward = reward + (out + back) * state.waiting[:, node]
        return replace(state, waiting=torch.zeros_like(state.waiting), position=home), reward


def sampled(
    network: Policy, instances: list[Instance], env: RoutingEnv, settings: Any, seed: int
) -> Sample:
    if (size := max(each.size for each in instances)) > MAX_TRAINING_SIZE:
        raise InputError(f"Training takes {MAX_TRAINING_SIZE} customers at most; got {size}.")
    count = len(instances)
    task = RoutingTask([size], lambda *_: instances, env, settings.baseline == "critic")
    episodes = task.collect(network, count, settings.rollouts, np.random.default_rng(seed))
    steps = int(episodes.active.sum())
    return Sample(episodes, steps, float(episodes.reward.sum()), count * settings.rollouts)


class RoutingLearner(Learner):
    networks: tuple[type[Policy], ...] = (AttentionPolicy, NazariPolicy, OneLayerPolicy)
    bundled: str | None = default_weights(paper(20)[0])  # for the size of the standard sets
    cores_for_pipeline = 3
    quick = {"parameters": {"width": 32, "layers": 1}, "training": QUICK}
    training = {
        "episodes": 300 * BATCH,
        "instances_per_task": 8,
        "validate_every": 50 * BATCH,
        "checkpoint_every": 250_000,
    }

    def network(self, settings: Ppo) -> Policy:
        shape = replace(SHAPE, width=settings.width, layers=settings.layers, heads=settings.heads)
        return AttentionPolicy(shape)

    def learning(self, settings: Ppo) -> rl.Settings:
        return learning_of(RECIPE, settings)

    def sample(
        self, network: Any, instances: list[Instance], settings: Any, conditions: Any, seed: int
    ) -> Sample:
        env = WatchedEnv(conditions.step_limit)
        sample = sampled(network, instances, env, settings, seed)
        return sample._replace(finished=sample.finished - env.unfinished)

    def admit(self, network: Any) -> None:
        """A worker is sent only the classes of the algorithm that it runs."""
        if is_own(network) and type(network) not in self.networks:
            raise InputError(
                f"holds a network of the class {type(network).__name__}. Give that class to "
                "register_routing, and choose its algorithm."
            )

    def scorer(self, settings: Any) -> Callable[[Any, rl.Episodes], rl.Scores]:
        return RoutingTask([], critic=settings.baseline == "critic").score


def by_network(instance: Instance, settings: Ppo, seed: int, network: Any) -> Routes:
    return decoding.decode(network, [instance], settings.decode, None, seed, WatchedEnv())[0]


def classical(method: str, *more: Any) -> Algorithm:
    """One of the kit's baselines. `more` are its settings and ranges."""

    def solve(instance: Instance, settings: Any, seed: int) -> Routes:
        width = getattr(settings, "width", 0) or None
        seconds = getattr(settings, "seconds", 0) or None
        return baselines.run(method, instance, width, seconds, seed)

    return Algorithm("routing", method, solve, *more)


class Routing(Problem):
    name = "routing"
    objective = "length"
    benchmarks = "the standard test sets, of any size"
    options: Sequence[str] = ("size", "generator")
    algorithms: Sequence[Algorithm] = (
        Algorithm("routing", "ppo", by_network, Ppo, LEARNING_RATES, RoutingLearner()),
        classical("savings", Randomised, {"width": [0, 2, 5]}),
        classical("sweep", Randomised, {"width": [0, 5, 10]}),
        classical("nearest"),
        classical("random"),
        classical("ortools", Timed, {"seconds": [0, 0.1, 1]}),
        classical("pyvrp", Timed, {"seconds": [0.01, 0.1, 1]}),
    )
    defaults = {"train": "ppo", "search": "savings", "test": "savings"}

    def generate(self, count: int, seed: int, **options: Any) -> list[Instance]:
        generator = options.get("generator", "paper")
        require_choice("generator", generator, GENERATORS)
        return [
            Instance(each.coords.round(DECIMALS), each.demands, each.capacity)
            for each in GENERATORS[generator](options.get("size", 20), count, seed)
        ]

    def to_data(self, instance: Instance) -> dict[str, Any]:
        require_type("A routing instance", instance, Instance, "a vk.Instance")
        instance.require_demands_fit()
        if instance.variant_name != "cvrp":
            raise InputError(
                "The workbench keeps only the capacity, and the variant here is "
                f"{instance.variant_name}. vk.solve keeps every rule; read_instance with "
                "plain=True sets them aside."
            )
        if instance.vehicles is not None:
            warnings.warn("The workbench does not keep the limit on vehicles.", stacklevel=2)
        demands = [int(x) if x % 1 == 0 else x for x in instance.demands.tolist()]
        data = {"coords": instance.coords, "demands": demands, "capacity": instance.capacity}
        if instance.metric != "euclidean":
            data |= {"metric": instance.metric, "matrix": instance.matrix}
        return data

    def from_data(self, data: dict[str, Any]) -> Instance:
        return Instance(**data)

    def in_a_test_set(self, data: dict[str, Any]) -> bool:
        return are_test_points(np.asarray(data["coords"], dtype=float))

    def play(
        self,
        instance: Instance,
        solve: Callable[[Instance], Routes | Solution],
        conditions: Conditions,
        seed: int,
        branch: Branch | None = None,
    ) -> Outcome:
        driven = branch.trace["tour"][: branch.frame] if branch else []
        tour = driven + rest_of_tour(instance, driven, solve, Instance.subset, check)
        length = check(instance, routes_of(tour))
        objective = None if 0 < conditions.step_limit < len(tour) else length
        tour = tour[: conditions.step_limit or None]
        left = sorted(set(range(1, instance.size + 1)) - set(tour))
        charged = [DEPOT, *tour, DEPOT, *(stop for node in left for stop in (node, DEPOT))]
        reward = -float(instance.legs(charged[:-1], charged[1:]).sum())
        return Outcome(1 - len(left) / instance.size, objective, reward, len(tour), {"tour": tour})

    def events(self, instance: Instance, trace: Any) -> list[list[str]]:
        frames = [["The vehicle is full, at the depot."]]
        for here, there in pairwise([DEPOT, *trace["tour"]]):
            does = "refills" if there == DEPOT else f"delivers {instance.demands[there]:g}"
            leg = f"{instance.legs(here, there):.4g}"
            frames.append([f"It drives {leg} to {instance.label(there)}, and {does}."])
        return frames

    def draw(self, instance: Instance, trace: Any, frame: int, ax: Any) -> None:
        from vrp_kit.cvrp.plots import maps

        tour = [DEPOT, *trace["tour"][:frame]]
        maps.empty_map(instance, ax)
        maps.dots(ax, instance.plane[1:], s=18, c="0.75")
        maps.draw_routes(instance, routes_of(tour), ax, last_is_open=tour[-1] != DEPOT)
        maps.dots(ax, instance.plane[tour[-1]], s=190, fc="none", ec="black", zorder=6)
        maps.number_customers(instance, ax)
        length = instance.legs(tour[:-1], tour[1:]).sum() if frame else 0
        ax.set_title(f"step {frame}: length so far {length:.5g}", size=11)


def routes_in(answer: Any) -> Any:
    """An algorithm's answer as a list, if it can be one."""
    found = answer.routes if isinstance(answer, Solution) else answer
    return list(found) if np.iterable(found) else found


def rest_of_tour(
    instance: Instance,
    driven: list[int],
    solve: Callable[[Instance], Any],
    subset: Callable[[Instance, list[int]], Instance],
    require: Callable[[Instance, Routes], object],
) -> list[int]:
    """Solve for the customers who are left, as a problem of their own. `require` sees the answer.

    A vehicle on the road goes on with the nearest new route that its load can serve, if any.
    """
    nodes = [DEPOT, *sorted(set(range(1, instance.size + 1)) - set(driven))]
    left = subset(instance, nodes[1:]) if driven else instance
    routes = []
    if left.size:
        found = routes_in(solve(left))
        require(left, found)
        routes = [[nodes[stop] for stop in route] for route in found if len(route)]
    if driven and (here := driven[-1]) != DEPOT:
        load = instance.load_limit - instance.demands[routes_of(driven)[-1]].sum()
        fitting = [route for route in routes if instance.demands[route].sum() <= load]
        first = min(fitting, key=lambda route: float(instance.legs(here, route[0])), default=[])
        routes = [first, *(route for route in routes if route is not first)]
    return [stop for route in routes for stop in (*route, DEPOT)]


PROBLEM = Routing()

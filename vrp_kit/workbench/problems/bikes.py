"""The four-station bike world. An algorithm returns a policy, and a step is one tick.

An instance is the seed of the world's own draws: the order of requests, and travel times.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vrp_kit import rl
from vrp_kit.errors import InputError, require_whole
from vrp_kit.reposition import evaluation
from vrp_kit.reposition.catalogue import learned_policy
from vrp_kit.reposition.learning.menus import bike_menu
from vrp_kit.reposition.learning.network import MenuNetwork, MenuShape
from vrp_kit.reposition.learning.task import RepositionTask
from vrp_kit.reposition.learning.training import RECIPES, example_menu
from vrp_kit.reposition.scenarios import bikes, name_of
from vrp_kit.reposition.simulator import Policy, Simulator, no_action
from vrp_kit.workbench.adapters import Algorithm, Branch, Learner, Outcome, Problem, Sample, tick
from vrp_kit.workbench.problems.learning import LEARNING_RATES, learning_of, with_ppo_settings
from vrp_kit.workbench.settings import Conditions, setting

RECIPE, UNIT, WIDTH, _ = RECIPES["bikes"]
TASK = RepositionTask([], [], bike_menu, UNIT)
TEST_SEEDS = {*range(500), 1234}  # of the manual's results, and the article's
STATISTICS_RANGES = {"decay": {"low": 0.5, "high": 0.9}, "weight": {"low": 0, "high": 2}}
QUICK = {"episodes": 192, "validate_every": 64, "validation_repeats": 1, "checkpoint_every": 5000}


@with_ppo_settings(RECIPE, without=["rollouts", "baseline"])
@dataclass(frozen=True)
class Ppo:
    width: int = setting(WIDTH, "Of the network", least=1, most=1024, training_only=True)


@dataclass(frozen=True)
class Statistics:
    decay: float = setting(0.8, "The share of past shortage remembered each tick", least=0, most=1)
    weight: float = setting(0.8, "Against asking one donor twice in a tick", least=0)


class WatchedBikes(bikes.Bikes):
    """Reports its ticks, and ends at the step limit."""

    def __init__(self, conditions: Conditions) -> None:
        self.ticks = min(conditions.step_limit or bikes.TICKS, bikes.TICKS)

    def close_tick(self, _: int) -> None:
        tick()


class BikesLearner(Learner):
    networks = (MenuNetwork,)
    bundled = name_of(bikes.Bikes())  # as in `learned_policy`
    cores_for_pipeline = 3
    training = {
        "episodes": 3840,
        "instances_per_task": 8,
        "validate_every": 640,
        "checkpoint_every": 50_000,
    }

    def network(self, settings: Ppo) -> MenuNetwork:
        menu = example_menu([bikes.Bikes()], bike_menu)
        features = len(menu.features[0])
        return MenuNetwork(MenuShape("bikes", features, len(menu.legal), width=settings.width))

    def admit(self, network: MenuNetwork) -> None:
        learned_policy(bikes.Bikes(), network)

    def learning(self, settings: Ppo) -> rl.Settings:
        return learning_of(RECIPE, settings)

    def sample(
        self, network: Any, instances: list[int], settings: Ppo, conditions: Any, seed: int
    ) -> Sample:
        world = WatchedBikes(conditions)
        simulators = [Simulator(world, instance) for instance in instances]
        episodes = TASK.collect_from(network, simulators, rollouts=1)
        reward = -sum(each.metrics["shortage"] for each in simulators) / UNIT
        finished = len(instances) if world.ticks == bikes.TICKS else 0
        return Sample(episodes, len(instances) * world.ticks, reward, finished)

    def scorer(self, settings: Ppo) -> Callable[[Any, rl.Episodes], rl.Scores]:
        return TASK.score


class Recorder:
    """A policy that repeats some recorded answers, then follows another, and notes them all.

    The other is shown every decision from the start, as it may remember them.
    """

    def __init__(self, policy: Policy, script: list[Any]) -> None:
        self.policy = policy
        self.script = script
        self.answers: list[Any] = []  # tick, station, and the move or None

    def __call__(self, decision: bikes.EmptyStation) -> Any:
        move = self.policy(decision)
        if (number := len(self.answers)) < len(self.script):
            move = self.script[number][2]
        self.answers.append([decision.tick, decision.station, move])
        return move


def by_network(instance: int, settings: Ppo, seed: int, network: MenuNetwork) -> Policy:
    return learned_policy(bikes.Bikes(), network)


def by_statistics(instance: int, settings: Statistics, seed: int) -> Policy:
    return bikes.Statistics(settings.decay, settings.weight)


def in_words(move: Any) -> str:
    if not move or not move[2]:
        return "nothing moves"
    source, destination, number = move
    bikes_go = "1 bike goes" if number == 1 else f"{number:g} bikes go"
    return f"{bikes_go} from station {source:g} to station {destination:g}"


class Bikes(Problem):
    name = "bikes"
    objective = "shortage"
    benchmarks = "the seeds 0 to 499, and 1234"
    algorithms = (
        Algorithm("bikes", "ppo", by_network, Ppo, LEARNING_RATES, BikesLearner()),
        Algorithm("bikes", "rule", lambda *_: bikes.rule),
        Algorithm("bikes", "statistics", by_statistics, Statistics, STATISTICS_RANGES),
        Algorithm("bikes", "none", lambda *_: no_action),
    )
    defaults = {"train": "ppo", "search": "statistics", "test": "rule"}
    quick = {"ppo": {"training": QUICK}}

    def generate(self, count: int, seed: int, **options: Any) -> list[int]:
        return np.random.default_rng(seed).integers(2**32, 2**52, count).tolist()

    def to_data(self, instance: int) -> int:
        require_whole("A bikes instance, the world's seed,", instance, 0)
        return int(instance)

    def in_a_test_set(self, data: int) -> bool:
        return data in TEST_SEEDS

    def play(
        self,
        instance: int,
        solve: Callable[[int], Policy],
        conditions: Conditions,
        seed: int,
        branch: Branch | None = None,
    ) -> Outcome:
        if not callable(policy := solve(instance)):
            raise InputError("A bikes algorithm must return a policy: a function of a decision.")
        if hasattr(policy, "reset"):
            policy.reset(seed)
        script = [x for x in branch.trace["answers"] if x[0] <= branch.frame] if branch else []
        world = WatchedBikes(conditions)
        recorder = Recorder(policy, script)
        episode = evaluation.run(world, recorder, instance)
        shortage = episode.metrics["shortage"]
        lost = episode.history["stations"].table("shortage")
        trace = {"answers": recorder.answers, "shortage": lost.sum(axis=1).astype(int)}
        objective = shortage if world.ticks == bikes.TICKS else None
        return Outcome(world.ticks / bikes.TICKS, objective, -shortage / UNIT, world.ticks, trace)

    def events(self, instance: int, trace: Any) -> list[list[str]]:
        frames: list[list[str]] = [[] for _ in trace["shortage"]]
        for when, station, move in trace["answers"]:
            frames[when].append(f"Station {station} is empty: {in_words(move)}.")
        for frame, lost in zip(frames, trace["shortage"], strict=True):
            if lost:
                riders = "1 rider finds" if lost == 1 else f"{lost} riders find"
                frame.append(f"{riders} no bike.")
        return frames

    def draw(self, instance: int, trace: Any, frame: int, ax: Any) -> None:
        from vrp_kit.reposition.plots import Replay

        Replay(Recorder(no_action, trace["answers"]), instance).draw(frame, ax)


PROBLEM = Bikes()

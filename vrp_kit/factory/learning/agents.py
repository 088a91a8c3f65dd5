"""Trained agents as a method: a crew whose turns are answered by the actor."""

from dataclasses import dataclass
from typing import Any

import torch

from vrp_kit.errors import require_path, require_whole
from vrp_kit.factory.learning.bidding import BiddingCrew
from vrp_kit.factory.learning.crew import Crew, answer
from vrp_kit.factory.learning.graphs import collate, pack
from vrp_kit.factory.learning.network import Actor, FactoryNetwork, FactoryShape
from vrp_kit.factory.simulation.shop import Shop
from vrp_kit.factory.solvers.dispatch import Budget, Solver
from vrp_kit.rl.runtime import weights


@dataclass(frozen=True)
class Ppo:
    """Trained agents as a method, and how much each of them sees."""

    weights: Any = "factory-mixed"  # a bundled name, a path, or a FactoryNetwork
    candidate_limit: int = 8  # parts that an agent chooses among
    scenario_count: int = 4  # draws of the repair times behind each estimate
    planning_horizon: int = 3  # a candidate's next operations that the agent sees

    def __post_init__(self) -> None:
        require_whole("candidate_limit", self.candidate_limit, least=1, most=100)
        require_whole("scenario_count", self.scenario_count, least=1, most=1000)
        require_whole("planning_horizon", self.planning_horizon, least=0, most=100)
        if not isinstance(self.weights, str | FactoryNetwork):
            object.__setattr__(self, "weights", str(require_path("weights", self.weights)))

    def solver(self, shop: Shop, seed: int, budget: Budget) -> "Actors":
        network = self.weights
        if isinstance(network, str):
            network = weights.load(network, FactoryNetwork)
        crew = crew_for(network.shape, shop, self, seed)
        return Actors(seed, budget, network.actor, network.device, crew)


def crew_for(shape: FactoryShape, shop: Shop, view: Ppo, seed: int) -> Crew:
    """A network plays with the kind of crew that it was trained with."""
    kind = BiddingCrew if shape.bidding else Crew
    return kind(shop, view, seed)


@dataclass
class Actors(Solver):
    """Each agent takes its likeliest option, from its own graph alone. No critic is needed."""

    actor: Actor
    device: torch.device
    crew: Crew

    def decide(self, shop: Shop) -> None:
        turns = self.crew.turns()
        turn = answer(turns) if self.gave_up_at is None else None
        while turn and self.budget.left() > 0:
            with torch.inference_mode():
                log_probs = self.actor(collate(pack([turn.graph]), self.device))
            turn = answer(turns, int(log_probs.argmax()))
        if turn:
            self.gave_up_at = shop.time
        if self.gave_up_at is not None:
            super().decide(shop)

"""Environments that are broken on purpose, each as tutorials and first attempts break them."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from vrp_kit.cvrp.env import RoutingEnv, State
from vrp_kit.cvrp.instance import DEPOT, Instance


class ShiftedDemands(RoutingEnv):
    """Demands have no row for the depot, so each belongs to the wrong customer."""

    def reset(self, instances: Sequence[Instance]) -> State:
        state = super().reset(instances)
        return replace(state, demand=state.demand[:, 1:])


class SkipsLastCustomer(RoutingEnv):
    """A loop that stops one short: the last customer is never served."""

    def reset(self, instances: Sequence[Instance]) -> State:
        state = super().reset(instances)
        state.waiting[:, -1] = False
        return state


class FreeWayHome(RoutingEnv):
    """The episode ends at the last customer."""

    def done(self, state: State) -> Tensor:
        return ~state.waiting.any(dim=1)


class InvertedMask(RoutingEnv):
    """True means forbidden here, and legal to the network."""

    def legal_moves(self, state: State) -> Tensor:
        return ~super().legal_moves(state)


class DepotInTheCorner(RoutingEnv):
    """The instance says where the depot is, and the code puts it at (0, 0)."""

    def reset(self, instances: Sequence[Instance]) -> State:
        state = super().reset(instances)
        state.coords[:, DEPOT] = 0
        return state


class CentredRewards(RoutingEnv):
    """Subtracting the mean reward pays a bonus for every step, so more steps look better."""

    def reward(self, state: State, action: Tensor) -> Tensor:
        return super().reward(state, action) + 0.52  # the mean leg in the unit square


class NoLoadCheck(RoutingEnv):
    """The mask forgets the load."""

    def legal_moves(self, state: State) -> Tensor:
        return super().legal_moves(state) | state.waiting


class NeverRefills(RoutingEnv):
    """The vehicle comes home and leaves as empty as it came."""

    def move(self, state: State, action: Tensor) -> State:
        moved = super().move(state, action)
        return replace(moved, load=moved.load.minimum(state.load))


class AcceptsAnything(RoutingEnv):
    """An illegal action goes through without a word."""

    def step(self, state: State, action: Tensor) -> tuple[State, Tensor]:
        return self.move(state, action), self.reward(state, action)


FAULTS = (
    ShiftedDemands,
    SkipsLastCustomer,
    FreeWayHome,
    InvertedMask,
    DepotInTheCorner,
    CentredRewards,
    NoLoadCheck,
    NeverRefills,
    AcceptsAnything,
)

"""Every machine and every vehicle is an agent. They take turns, and the masks keep them safe."""

from collections.abc import Generator
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

from vrp_kit.factory.instance import SINK
from vrp_kit.factory.learning.graphs import Graph
from vrp_kit.factory.learning.observations import Candidate, Outlook, drawn_repairs
from vrp_kit.factory.simulation.shop import Part, Shop, Unit, Vehicle, Workstation
from vrp_kit.factory.solvers.estimates import transport_left

Agent = TypeVar("Agent", Workstation, Vehicle)


class View(Protocol):
    """How much an agent sees: the settings of `Ppo`."""

    @property
    def candidate_limit(self) -> int: ...
    @property
    def scenario_count(self) -> int: ...
    @property
    def planning_horizon(self) -> int: ...


class Turn(NamedTuple):
    """A real choice. It is answered with the index of one of the graph's option nodes."""

    agent: Unit
    graph: Graph
    outlook: Outlook


class Crew:
    """All agents of one run. Their turns are generators, so many runs can share one network."""

    critic_sees_operations = True
    vehicles_may_wait = True

    def __init__(self, shop: Shop, view: View, seed: int) -> None:
        self.shop = shop
        self.view = view
        self.seed = seed
        self.transport = transport_left(shop)
        self.passed: set[Unit] = set()  # those that have had their turn in this step

    def outlook(self, agent: Unit | None = None) -> Outlook:
        shop = self.shop
        draws = self.view.scenario_count
        repairs = [drawn_repairs(machine, shop.time, draws, self.seed) for machine in shop.machines]
        return Outlook(shop, self.transport, repairs, self.passed, agent)

    def turns(self) -> Generator[Turn, int, None]:
        """One step: each machine may claim a part, and then each idle vehicle may take a trip."""
        shop = self.shop
        if not shop.has_news():
            return
        self.passed = set()
        for part in shop.ready_parts():
            if SINK in part.options:
                shop.dispatch(part.id, SINK)
        machines = self.machines_in_turn()
        for i, machine in enumerate(machines):
            if parts := self.claimable(machine):
                # The progress rule: in a shop at rest, the last agent that can act may not wait.
                moving = not shop.at_rest() or bool(shop.waiting_trips() and shop.idle_vehicles())
                may_wait = moving or any(map(self.claimable, machines[i + 1 :]))
                if chosen := (yield from self.choose(machine, parts, may_wait)):
                    shop.dispatch(chosen.id, machine.id)
        vehicles = self.vehicles_in_turn()
        for vehicle in vehicles:
            if parts := shop.waiting_trips():
                must_act = shop.at_rest() and vehicle is vehicles[-1]
                may_wait = self.vehicles_may_wait and not must_act
                if chosen := (yield from self.choose(vehicle, parts, may_wait)):
                    shop.assign(vehicle.id, chosen.id)

    def machines_in_turn(self) -> list[Workstation]:
        return rotated(self.shop.machines, self.shop.time)

    def vehicles_in_turn(self) -> list[Vehicle]:
        return rotated(self.shop.idle_vehicles(), self.shop.time)

    def rank(self, outlook: Outlook, candidate: Candidate) -> tuple[float, ...]:
        """An agent with too many candidates keeps those of the least rank."""
        return (candidate.finish,)

    def claimable(self, machine: Workstation) -> list[Part]:
        """A part that needs a trip is claimed only while a vehicle is idle."""
        shop = self.shop
        parts = [part for part in shop.ready_parts() if machine.id in part.options]
        if parts and not shop.idle_vehicles():
            parts = [part for part in parts if not shop.needs_trip(part, machine.id)]
        return [part for part in parts if not shop.objection(part, machine.id)]

    def choose(
        self, agent: Unit, parts: list[Part], may_wait: bool
    ) -> Generator[Turn, int, Part | None]:
        """The part that the agent takes, or None if it waits. A forced choice is no turn."""
        self.passed.add(agent)
        if urgent := [part for part in parts if part.order.urgent]:
            parts = urgent
            may_wait = False
        if len(parts) + may_wait == 1:
            return parts[0]
        outlook = self.outlook(agent)
        ways = [outlook.candidate(x, x.destination if outlook.drives else agent.id) for x in parts]
        candidates = sorted(ways, key=partial(self.rank, outlook))[: self.view.candidate_limit]
        choice = 0
        if len(candidates) + may_wait > 1:
            graph = outlook.own_graph(agent, candidates, may_wait, self.view.planning_horizon)
            choice = yield Turn(agent, graph, outlook)
        return candidates[choice].part if choice < len(candidates) else None


def rotated(agents: list[Agent], time: int) -> list[Agent]:
    """Another agent is first in each step."""
    first = time % len(agents) if agents else 0
    return agents[first:] + agents[:first]


def answer(turns: Generator[Turn, int, None], choice: Any = None) -> Turn | None:
    """Send a choice, and get the next turn if there is one."""
    try:
        return turns.send(choice)
    except StopIteration:
        return None

"""The shop as graphs: an agent's own for the actor, and the whole for the critic."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple

from vrp_kit.factory.instance import SINK
from vrp_kit.factory.learning import graphs as g
from vrp_kit.factory.simulation.shop import Part, Shop, Unit, Vehicle, Workstation
from vrp_kit.factory.solvers import estimates
from vrp_kit.factory.solvers.estimates import carrying_steps, expected_repair

SHORT = 10  # steps: about a trip or an operation
EMPTY_RUN = 3  # steps: a guess at a vehicle's way to a part


class Candidate(NamedTuple):
    """A part that an agent could take, and the station that it would go to."""

    part: Part
    station: int
    empty_run: int  # the vehicle's way to the part
    arrival: int
    finishes: list[int]  # one estimate for each scenario of repair times
    finish: float  # their mean


@dataclass
class Outlook:
    """Estimates for one turn, shared by the features of all its nodes. Times count from now."""

    shop: Shop
    transport: estimates.Transport
    repairs: list[list[int]]  # by machine: see `drawn_repairs`
    passed: Collection[Unit]  # the agents that have had their turn in this step
    agent: Unit | None  # whose turn it is
    short: float = SHORT  # the unit for features of that size

    def __post_init__(self) -> None:
        shop = self.shop
        self.long = 10 * self.short  # the unit for features of the size of a whole order
        self.drives = isinstance(self.agent, Vehicle)
        self.idle = shop.idle_vehicles()
        self.trips = shop.waiting_trips()
        self.backlog = [estimates.backlog(machine) for machine in shop.machines]
        self.busy = [x + sum(r) / len(r) for x, r in zip(self.backlog, self.repairs, strict=True)]
        self.free_in = [
            estimates.trip_left(shop, x) + expected_repair(x, shop.time) for x in shop.vehicles
        ]
        parts = shop.parts.values()
        self.ready_in = {part: self.time_until_ready(part) for part in parts}
        self.onward = {part: self.transport(part, part.next, part.destination) for part in parts}
        self.chain = {  # the least time that a part still needs
            x: self.ready_in[x] + x.order.work_from[x.next] + self.onward[x] for x in parts
        }
        # Three bounds on the steps still needed: by the parts, the vehicles and the machines.
        self.longest = max(self.chain.values(), default=0)
        driving = sum(self.onward.values()) + sum(self.free_in)
        driving += sum(carrying_steps(shop, x.at, x.destination) + EMPTY_RUN for x in self.trips)
        self.driving = driving / max(1, len(shop.vehicles))
        work = sum(part.order.work_from[part.next] for part in parts) + sum(self.busy)
        self.work = work / len(shop.machines)

    def time_until_ready(self, part: Part) -> float:
        if part.target is None:
            return 0
        if part.target == part.at:
            machine = self.shop.machines[part.at]
            running = machine.table is part and machine.down_since is None
            return part.work_left if running else self.busy[part.at]
        if part.vehicle is None:
            arrival = carrying_steps(self.shop, part.at, part.target) + float(SHORT)
        else:
            arrival = self.free_in[part.vehicle]
        if part.target == SINK:
            return arrival
        return max(arrival + part.work_left, self.busy[part.target])

    def candidate(self, part: Part, station: int) -> Candidate:
        """The part's way to a station, with the agent or else with the nearest idle vehicle."""
        vehicles = [self.agent] if isinstance(self.agent, Vehicle) else self.idle
        empty_run = 0
        if self.shop.needs_trip(part, station):
            empty_run = estimates.empty_run(self.shop, part, vehicles, default=SHORT)
        arrival = empty_run + carrying_steps(self.shop, part.at, station)
        finishes = [arrival]
        if station != SINK:
            ahead = self.backlog[station] - part.work_left
            time = part.options[station]
            finishes = [max(arrival, ahead + repair) + time for repair in self.repairs[station]]
        return Candidate(part, station, empty_run, arrival, finishes, sum(finishes) / len(finishes))

    def context(self) -> list[float]:
        """What every agent is told: how busy the fleet is, and what is scarce."""
        return [
            len(self.idle) / 2,
            len(self.trips) / 2,
            min(self.driving / (self.longest + 1), 3),
            min(self.work / (self.longest + 1), 3),
            self.shop.floor is None,
        ]

    def option_features(self, candidate: Candidate) -> list[float]:
        """What a candidate costs, and how that compares with the other ways that its part has."""
        shop = self.shop
        part, station, empty_run, arrival, finishes, finish = candidate
        time = part.options[station]
        driven = shop.needs_trip(part, station)
        others = self.other_takers(part, station)
        elsewhere = [self.candidate(part, m).finishes[0] for m in others]
        detour = self.detour(part, station)
        regret = detour - min([self.detour(part, m) for m in others], default=detour + self.short)
        rivalry = self.rivalry_features(candidate)
        short = [
            time, time - min(part.options.values()), empty_run, arrival - empty_run, detour, regret,
            *rivalry, finish / 2, max(finishes) / 2, finish - time - arrival,
            max(-3 * self.short, finish - min(elsewhere, default=finish)),
        ]  # fmt: skip
        slack = 0 if part.order.due is None else part.order.due - shop.time - self.chain[part]
        long = [
            part.order.work_from[part.done],
            2 * (self.longest - self.chain[part]),
            max(-self.long, min(slack, self.long)) / 2,
            0 if part.ready_since is None else min(shop.time - part.ready_since, self.long),
        ]
        flags = [
            1, not driven, driven and part.at in part.options, not others, part.order.urgent,
            station == SINK or part.at < 0, self.fullness(part.at), self.fullness(station),
        ]  # fmt: skip
        times = [x / self.short for x in short] + [x / self.long for x in long]
        return times + flags + self.context()

    def rivalry_features(self, candidate: Candidate) -> list[float]:
        """The lead over other vehicles, the wait for a next load, and the excess empty run."""
        shop = self.shop
        part, station, empty_run, arrival, *_ = candidate
        if not shop.needs_trip(part, station):
            return [0.0, 0.0, 0.0]
        rivals = [2.0 * SHORT]
        for vehicle in shop.vehicles:
            if vehicle.part:
                way = shop.distance[part.at][vehicle.part.destination]
                rivals.append(self.free_in[vehicle.id] + way)
            elif self.drives and vehicle not in self.passed:
                rivals.append(self.free_in[vehicle.id] + shop.steps_to[part.at][vehicle.cell])
        next_loads = [2.0 * SHORT, *(shop.distance[station][x.at] for x in self.trips)]
        for other, ready_in in self.ready_in.items():
            if other is not part and other.target != SINK:
                way = shop.distance[station][other.destination]
                next_loads.append(max(way, ready_in - arrival))
        unserved = [x for x in shop.parts.values() if x.vehicle is None and not x.has_work]
        runs = [shop.steps_to[x.at][vehicle.cell] for x in unserved for vehicle in self.idle]
        return [min(rivals) - empty_run, min(next_loads), empty_run - min(runs, default=empty_run)]

    def other_takers(self, part: Part, station: int) -> list[int]:
        """The machines that could still claim the part in this step."""
        shop = self.shop
        rest = [m for m in part.options if m != station and part.target is None]
        return [m for m in rest if not (shop.machines[m] in self.passed or shop.objection(part, m))]

    def detour(self, part: Part, station: int) -> float:
        """The vehicle time that this machine costs over the part's best route."""
        if part.target is not None:
            return 0
        carry = carrying_steps(self.shop, part.at, station)
        trip = carry + EMPTY_RUN if carry else 0
        return trip + self.transport(part, part.done + 1, station) - self.onward[part]

    def fullness(self, station: int) -> float:
        """1 with no slot free, 1/2 with one, and so on."""
        if station < 0:
            return 0
        machine = self.shop.machines[station]
        return 1 / (1 + max(0, machine.buffer - len(machine.claims)))

    def unit_node(self, graph: g.Graph, unit: Unit) -> int:
        """The node of a machine or a vehicle. It is added when it is first asked for."""
        if unit in graph.node_of:
            return graph.node_of[unit]
        acts = unit is self.agent
        if isinstance(unit, Vehicle):
            times = [self.free_in[unit.id] / SHORT, expected_repair(unit, self.shop.time) / SHORT]
            node = graph.add(g.VEHICLE, [*times, 1, acts, unit.part is None, unit.loaded])
        else:
            m = unit.id
            queues = [len(unit.inputs), len(unit.outputs), len(unit.claims)]
            repair = self.busy[m] - self.backlog[m]
            times = [self.backlog[m] / 2 / self.short, repair / self.short]
            flags = [1, acts, self.fullness(m), bool(unit.reserved_for)]
            node = graph.add(g.MACHINE, [*queues, *times, *flags])
        return graph.node_of.setdefault(unit, node)

    def link_part(self, graph: g.Graph, node: int, part: Part, station: int, ahead: slice) -> None:
        """Link a part's node to where it is, where it goes, and the operations that lie ahead."""
        machines = self.shop.machines
        for kind, m in (g.LOCATION, part.at), (g.ELIGIBILITY, station):
            if m >= 0:
                graph.link(kind, node, self.unit_node(graph, machines[m]))
        for k, options in enumerate(part.order.operations[ahead]):
            features = [1, min(options.values()) / self.short, 1 / len(options), 1 / (1 + k)]
            operation = graph.add(g.OPERATION, features)
            graph.link(g.PRECEDENCE, node, operation)
            for m in options:
                graph.link(g.ELIGIBILITY, operation, self.unit_node(graph, machines[m]))

    def own_graph(
        self, agent: Unit, candidates: list[Candidate], may_wait: bool, horizon: int
    ) -> g.Graph:
        """The agent, its candidates, their next operations, and the machines that those touch."""
        graph = g.Graph()
        own_node = self.unit_node(graph, agent)
        for candidate in candidates:
            part = candidate.part
            node = graph.add(g.TRIP if self.drives else g.CLAIM, self.option_features(candidate))
            graph.link(g.ASSIGNMENT, node, own_node)
            ahead = slice(part.done + 1, part.done + 1 + horizon)
            self.link_part(graph, node, part, candidate.station, ahead)
        if may_wait:
            soonest = min([x for x in self.ready_in.values() if x] + [2 * self.short]) / self.short
            wait = graph.add(g.WAIT, [not self.drives, self.drives, soonest, *self.context()])
            graph.link(g.LOCATION, wait, own_node)
        return graph

    @cached_property
    def demand(self) -> list[float]:
        """Each machine's work to come, with each open operation shared equally among its own."""
        demand = list(self.busy)
        for part in self.shop.parts.values():
            for options in part.order.operations[part.next :]:
                for m, time in options.items():
                    demand[m] += time / len(options)
        return demand

    def whole_graph(self, operations: bool = True) -> g.Graph:
        """Every machine, vehicle, released order and open operation, and last a node of totals."""
        shop = self.shop
        graph = g.Graph()
        for unit in shop.units:
            self.unit_node(graph, unit)
        for part in shop.parts.values():
            node = graph.add(g.PART, self.part_features(part))
            if part.vehicle is not None:
                graph.link(g.ASSIGNMENT, node, graph.node_of[shop.vehicles[part.vehicle]])
            station = part.destination if part.has_work else SINK
            self.link_part(graph, node, part, station, slice(part.next, None if operations else 0))
        busiest = max(self.demand)
        guess = math.hypot(self.driving, self.longest, busiest)  # of the steps still needed
        elapsed = min(shop.time, 6 * self.short)
        times = [guess, self.driving, self.work, self.longest, busiest, elapsed]
        turn = [self.drives, len(self.passed) / 5]
        graph.add(g.TOTALS, [x / self.long for x in times] + turn + self.context())
        return graph

    def part_features(self, part: Part) -> list[float]:
        ready = part.target is None
        waits = part in self.trips
        unserved = self.shop.floor and (ready or waits)
        empty_run = estimates.empty_run(self.shop, part, self.idle, SHORT) if unserved else 0
        long = [part.order.work_from[part.next], self.onward[part], self.chain[part]]
        short = [self.ready_in[part] / self.short, empty_run / self.short]
        flags = [1, ready, waits, part.at < 0, part.order.urgent]
        criticality = self.chain[part] / (self.longest + 1)
        return [*(2 * x / self.long for x in long), *short, *flags, criticality]


def drawn_repairs(machine: Workstation, time: int, scenarios: int, seed: int) -> list[int]:
    """The steps that its repair may still take, drawn once for each scenario."""
    if machine.down_since is None:
        return [0]
    rng = Random(f"{seed}/outlook/{time}/{machine.id}")
    return [rng.randint(*estimates.repair_range(machine, time)) for _ in range(scenarios)]

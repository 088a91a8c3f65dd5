"""All that a solver may see, and the two things that it may do: dispatch and assign.

Unreleased orders, the seed and the drawn repair times are not here. The `World` keeps them.
"""

import math
from dataclasses import dataclass, field
from typing import Any

from vrp_kit.errors import InputError, require_choice
from vrp_kit.factory.floor import Cell, floor_of
from vrp_kit.factory.instance import SINK, SOURCE, Breakdowns, Instance, Operation, Order
from vrp_kit.factory.simulation.admission import ADMISSIONS, Holder, is_safe

Event = list[Any]  # [step, kind, *arguments]


@dataclass(slots=True, eq=False)
class Part:
    """An order on its way through the shop."""

    id: int
    order: Order
    ready_since: int | None  # None unless it waits, at the source or in an output queue, to be sent
    done: int = 0  # finished operations
    next: int = 0  # the first operation that is not yet dispatched
    at: int = SOURCE  # its station; on a vehicle, the one that it left
    target: int | None = None  # the station of its current dispatch
    work_left: int = 0  # of the dispatched operation
    ticket: int = 0  # the number of that dispatch: queues serve the earlier first
    vehicle: int | None = None  # assigned to fetch it, or carrying it

    @property
    def options(self) -> Operation:
        """Where a ready part may go, with the processing time there."""
        operations = self.order.operations
        return operations[self.done] if self.done < len(operations) else {SINK: 0}

    @property
    def has_work(self) -> bool:
        """Whether an operation is dispatched and not yet finished."""
        return self.next > self.done

    @property
    def destination(self) -> int:
        """Where it will be once its current dispatch is through."""
        return self.at if self.target is None else self.target

    def finish_operation(self) -> None:
        self.done += 1
        self.target = None


@dataclass(slots=True, eq=False)
class Workstation:
    """A machine at work."""

    id: int
    buffer: float  # infinite in a plain job shop
    breakdowns: Breakdowns | None
    down_since: int | None = None
    table: Part | None = None
    inputs: list[Part] = field(default_factory=list)
    outputs: list[Part] = field(default_factory=list)
    claims: list[Part] = field(default_factory=list)
    reserved_for: list[Part] = field(default_factory=list)  # urgent parts on their way

    def has_room(self) -> bool:
        return len(self.inputs) + len(self.outputs) < self.buffer

    def next_in_line(self) -> Part | None:
        allowed = [part for part in self.inputs if part.order.urgent or not self.reserved_for]
        return min(allowed, key=lambda part: (-part.order.priority, part.ticket), default=None)

    def can_work(self) -> bool:
        part = self.table or self.next_in_line()
        return self.down_since is None and part is not None and part.has_work


@dataclass(slots=True, eq=False)
class Vehicle:
    id: int
    cell: Cell
    breakdowns: Breakdowns | None
    down_since: int | None = None
    part: Part | None = None  # its assignment
    loaded: bool = False
    station: int | None = None  # where it is heading
    handled: int = 0  # steps of loading or unloading done so far
    leg_began: int = 0  # when it set out for that station


Unit = Workstation | Vehicle


class Shop:
    """The state of the factory. Lists by station end with the source (-2) and the sink (-1)."""

    def __init__(self, instance: Instance, admission: str) -> None:
        self.time = 0
        self.released: list[Order] = []
        self.parts: dict[int, Part] = {}  # released and not yet delivered
        self.delivered: dict[int, int] = {}  # order: time
        self.machines = [
            Workstation(m, machine.buffer or math.inf, instance.machine_breakdowns)
            for m, machine in enumerate(instance.machines)
        ]
        self.vehicles = [
            Vehicle(v, cell, instance.agv_breakdowns) for v, cell in enumerate(instance.agvs)
        ]
        self.units: list[Unit] = [*self.machines, *self.vehicles]
        self.load_steps = instance.load_steps
        self.unload_steps = instance.unload_steps
        self.floor = floor_of(instance.map) if instance.map else None
        self.cells: list[Any] = [machine.cell for machine in instance.machines]
        self.cells += [instance.source, instance.sink]
        self.steps_to = [self.floor.steps_to(cell) for cell in self.cells] if self.floor else []
        self.distance = [[steps[cell] for cell in self.cells] for steps in self.steps_to]
        self.changed_at = 0  # the last time at which a new choice may have opened
        self.disturbed_at = 0  # that of the last release, breakdown or repair
        self.worked_at = -1  # that of the last work, loading or unloading
        self.events: list[Event] = []  # the trace so far
        self.dispatches = 0
        self.set_admission(admission)

    # What a solver can ask

    def ready_parts(self) -> list[Part]:
        return [part for part in self.parts.values() if part.ready_since is not None]

    def waiting_trips(self) -> list[Part]:
        """Parts that are dispatched, and that no vehicle is fetching."""
        parts = self.parts.values()
        return [x for x in parts if x.vehicle is None and x.target not in (None, x.at)]

    def idle_vehicles(self) -> list[Vehicle]:
        return [x for x in self.vehicles if x.part is None and x.down_since is None]

    def needs_trip(self, part: Part, station: int) -> bool:
        return self.floor is not None and part.at != station

    def at_rest(self) -> bool:
        """The progress rule: a solver that finds the shop at rest must act, if it can."""
        driving = any(vehicle.part for vehicle in self.vehicles)
        return not driving and not any(machine.can_work() for machine in self.machines)

    def has_news(self) -> bool:
        """False in a step that only carries on the last one, which a solver may skip."""
        return self.changed_at >= self.time or self.at_rest()

    def objection(self, part: Part, station: int) -> str | None:
        """Why the admission rule would refuse this dispatch, if it would."""
        if station == SINK or self.admission == "none":
            return None
        machine = self.machines[station]
        claims = len(machine.claims) + (part not in machine.claims)
        if claims > machine.buffer:
            return "the buffer is fully claimed"
        if claims == machine.buffer and self.admission == "safe" and not self.safe(part, station):
            return "it could lead to deadlock"
        return None

    def safe(self, part: Part | None = None, station: int = SINK) -> bool:
        """Whether the state is safe: as it is, or once `part` has the last slot of `station`."""
        held: dict[Part, set[int]] = {part: {station}} if part else {}
        full = {station} if part else set()
        for machine in self.machines:
            if len(machine.claims) >= machine.buffer:
                full.add(machine.id)
            for holder in machine.claims:
                held.setdefault(holder, set()).add(machine.id)
        holders = []
        for holder, machines in held.items():
            first_open = holder.next + 1 if holder is part else holder.next
            holders.append(Holder(machines, holder.order.needs_from[first_open]))
        return is_safe(holders, full)

    # What a solver can do

    def dispatch(self, part_id: int, station: int) -> str | None:
        """Send a ready part to a machine or to SINK. A refusal changes nothing, and says why."""
        part = self.parts.get(part_id)
        if part is None or part.ready_since is None:
            return self.refuse("dispatch", part_id, station, "the part is not ready")
        if station not in part.options:
            return self.refuse("dispatch", part_id, station, "the part cannot go there")
        if reason := self.objection(part, station):
            return self.refuse("dispatch", part_id, station, reason)
        self.record("dispatch", part.id, int(station))
        self.dispatches += 1
        self.changed_at = self.time + 1
        part.target = int(station)
        part.work_left = part.options[station]
        part.ticket = self.dispatches
        part.ready_since = None
        if station != SINK:
            part.next += 1
            self.claim(part, self.machines[station])
        return None

    def assign(self, vehicle_id: int, part_id: int) -> str | None:
        """Let an idle vehicle fetch a dispatched part. A refusal changes nothing, and says why."""
        if vehicle_id not in [vehicle.id for vehicle in self.idle_vehicles()]:
            return self.refuse("assign", vehicle_id, part_id, "the vehicle is not idle")
        if self.parts.get(part_id) not in self.waiting_trips():
            return self.refuse("assign", vehicle_id, part_id, "the part waits for no vehicle")
        vehicle = self.vehicles[vehicle_id]
        part = vehicle.part = self.parts[part_id]
        vehicle.station = part.at
        vehicle.leg_began = self.time
        part.vehicle = vehicle.id
        self.record("assign", vehicle.id, part.id)
        return None

    # What follows from it. These are for the shop and its `World`

    def record(self, kind: str, *arguments: int | str) -> None:
        self.events.append([self.time, kind, *arguments])

    def refuse(self, command: str, first: int, second: int, reason: str) -> str:
        self.record("refuse", command, int(first), int(second), reason)
        return reason

    def set_admission(self, admission: str) -> None:
        require_choice("admission", admission, ADMISSIONS)
        overfull = any(len(machine.claims) > machine.buffer for machine in self.machines)
        if admission == "safe" and (overfull or not self.safe()):
            raise InputError(
                f"At step {self.time} the shop is already unsafe, so safe admission could not "
                "keep its promise. Switch at an earlier step."
            )
        self.admission = admission
        self.record("admission", admission)

    def claim(self, part: Part, machine: Workstation) -> None:
        """Take a slot for a dispatched part. An urgent one also reserves and pre-empts."""
        if not self.needs_trip(part, machine.id):
            self.leave(part)
            self.arrive(part, machine)
        elif part.order.urgent:
            machine.reserved_for.append(part)
        machine.claims.append(part)
        running = machine.table
        gives_way = running and running.has_work and not running.order.urgent
        if running and gives_way and part.order.urgent and machine.has_room():
            self.record("preempt", running.id, machine.id)
            machine.inputs.append(running)
            machine.table = None
        self.finish_instant_operations(machine)

    def leave(self, part: Part) -> None:
        if part.at != SOURCE:
            self.machines[part.at].outputs.remove(part)
            self.machines[part.at].claims.remove(part)

    def arrive(self, part: Part, machine: Workstation) -> None:
        part.at = machine.id
        part.vehicle = None
        machine.inputs.append(part)
        if part in machine.reserved_for:
            machine.reserved_for.remove(part)

    def finish_instant_operations(self, machine: Workstation) -> None:
        """An operation of time 0 waits for its turn at the table, and is then done at once."""
        while machine.inputs and machine.table is None and machine.down_since is None:
            part = machine.next_in_line()
            if part is None or part.work_left:
                return
            machine.inputs.remove(part)
            part.finish_operation()
            self.worked_at = self.time
            self.record("instant", part.id, machine.id)
            self.put_out(part, machine, self.time)

    def put_out(self, part: Part, machine: Workstation, time: int) -> None:
        """Put a part in the output queue. With no floor, its last operation also delivers it."""
        machine.outputs.append(part)
        part.ready_since = time
        self.changed_at = max(self.changed_at, time)
        if self.floor is None and part.done == len(part.order.operations):
            self.leave(part)
            self.deliver(part, time)

    def deliver(self, part: Part, time: int) -> None:
        del self.parts[part.id]
        self.delivered[part.id] = time
        self.record("deliver", part.id)

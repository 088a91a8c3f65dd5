"""The clock of the factory: disturbances, machines and vehicles, one step at a time."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from random import Random
from typing import TypedDict

from vrp_kit.errors import InputError, require_whole
from vrp_kit.factory.floor import Cell, Floor
from vrp_kit.factory.instance import SINK, Instance, Outage, require_instance
from vrp_kit.factory.simulation.pibt import next_cells
from vrp_kit.factory.simulation.shop import Part, Shop, Unit, Vehicle, Workstation
from vrp_kit.factory.validation import MOST_STEPS

PATIENCE = 300  # steps without work or handling that make a stall


class Metrics(TypedDict):
    completed: float  # the share of the orders that were delivered
    makespan: int | None  # only of a complete run
    tardiness: int  # an order that was not delivered is late up to the step limit
    urgent_tardiness: int
    machine_utilisation: float
    vehicle_utilisation: float
    refusals: int
    preemptions: int


class Failures:
    """When one machine or vehicle is down. It has its own generator, so no action changes that."""

    def __init__(self, unit: Unit, seed: int, scripted: tuple[Outage, ...]) -> None:
        self.unit = unit
        self.kind = kind = "agv" if isinstance(unit, Vehicle) else "machine"
        self.rng = Random(f"{seed}/{kind}/{unit.id}")
        self.repaired_at = -1
        self.scripted = {  # step: duration. Of two at one step, the longer is sorted last
            x.step: x.duration for x in sorted(scripted) if (x.kind, x.id) == (kind, unit.id)
        }

    def is_down(self, time: int) -> bool:
        """To be called once in every step."""
        law = self.unit.breakdowns
        if law and time > self.repaired_at and self.rng.random() * law.mtbf < 1:
            self.repaired_at = time + self.rng.randint(*law.repair)
        if time in self.scripted:
            self.repaired_at = max(self.repaired_at, time + self.scripted[time])
        return time < self.repaired_at


class World:
    """One episode. A solver acts on `shop`, and then `advance()` plays the rest of the step."""

    def __init__(
        self,
        instance: Instance,
        seed: int | None = None,
        admission: str = "safe",
        max_steps: int | None = None,
    ) -> None:
        require_instance(instance)
        seed = instance.seed if seed is None else seed
        max_steps = instance.max_steps if max_steps is None else max_steps
        require_whole("seed", seed, least=0)
        require_whole("max_steps", max_steps, least=1, most=MOST_STEPS)
        self.instance = instance
        self.seed = int(seed)
        self.max_steps = int(max_steps)
        self.shop = shop = Shop(instance, admission)
        self.delivered = shop.delivered
        self.status = "running"
        self.driving_steps = 0

        self.releases = defaultdict(list)  # step: orders
        for j, order in enumerate(instance.orders):
            self.releases[order.release].append(j)
        failures = [Failures(unit, self.seed, instance.scripted) for unit in shop.units]
        self.failures = [x for x in failures if x.unit.breakdowns or x.scripted]

        laws = [unit.breakdowns for unit in shop.units if unit.breakdowns]
        longest_drive = max((max(steps.values()) for steps in shop.steps_to), default=0)
        self.patience = max(PATIENCE, 4 * longest_drive, *(2 * law.repair[1] for law in laws))
        self.waited_at = -1  # the last step in which an order or a scripted repair was to come
        self.begin_step()

    def advance(self, moves: Mapping[int, Cell] | None = None) -> None:
        """Finish this step and begin the next. PIBT drives, unless `moves` gives the new cells."""
        if self.status != "running":
            raise InputError(f"The run is over: it is {self.status}. Start a new one.")
        shop = self.shop
        for machine in shop.machines:
            if machine.down_since is None and (machine.table or machine.inputs):
                self.work(machine)
        crashed = shop.floor is not None and not self.drive(shop.floor, moves)
        outages = self.instance.scripted
        if self.releases or any(x.step <= shop.time < x.step + x.duration for x in outages):
            self.waited_at = shop.time
        quiet_steps = shop.time - max(shop.worked_at, self.waited_at)
        shop.time += 1

        if crashed:
            self.status = "failed"
        elif len(self.delivered) == len(self.instance.orders):
            self.status = "complete"
        elif shop.time >= self.max_steps:
            self.status = "truncated"
        elif quiet_steps >= self.patience:
            self.status = "stalled"
        else:
            self.begin_step()

    def begin_step(self) -> None:
        """Repairs end, breakdowns begin, and orders are released."""
        shop = self.shop
        for failures in self.failures:
            down = failures.is_down(shop.time)
            if down != (failures.unit.down_since is not None):
                failures.unit.down_since = shop.time if down else None
                shop.record("down" if down else "up", failures.kind, failures.unit.id)
                shop.changed_at = shop.disturbed_at = shop.time
        for j in self.releases.pop(shop.time, ()):
            shop.parts[j] = Part(j, self.instance.orders[j], ready_since=shop.time)
            shop.released.append(self.instance.orders[j])
            shop.record("release", j)
            shop.changed_at = shop.disturbed_at = shop.time
        for machine in shop.machines:
            if machine.inputs:
                shop.finish_instant_operations(machine)

    def work(self, machine: Workstation) -> None:
        """Fill an empty table from the input queue, and do one unit of work."""
        shop = self.shop
        self.clear_table(machine)
        if machine.table is None and (first := machine.next_in_line()) and first.work_left:
            machine.inputs.remove(first)
            machine.table = first
            shop.record("start", first.id, machine.id)
        if (part := machine.table) and part.work_left:
            part.work_left -= 1
            shop.worked_at = shop.time
            shop.record("work", part.id, machine.id)
            if not part.work_left:
                part.finish_operation()
                self.clear_table(machine)

    def clear_table(self, machine: Workstation) -> None:
        """Move a finished part to the output queue. With no free slot, it blocks the table."""
        part = machine.table
        if part and not part.work_left and machine.has_room():
            machine.table = None
            self.shop.record("output", part.id, machine.id)
            self.shop.put_out(part, machine, self.shop.time + 1)

    def drive(self, floor: Floor, moves: Mapping[int, Cell] | None) -> bool:
        """Load, unload and move. False if the given moves break a rule: then nobody moves."""
        shop = self.shop
        fixed = []
        for vehicle in shop.vehicles:
            self.driving_steps += vehicle.part is not None
            if vehicle.down_since is not None or self.handle(vehicle):
                fixed.append(vehicle)
        if moves is None:
            moves = next_cells(shop, floor, fixed)
        elif not are_legal(moves, shop.vehicles, floor, fixed):
            shop.record("crash")
            return False
        for vehicle in shop.vehicles:
            if (cell := moves.get(vehicle.id, vehicle.cell)) != vehicle.cell:
                vehicle.cell = cell
                vehicle.handled = 0
                shop.record("move", vehicle.id, *cell)
        return True

    def handle(self, vehicle: Vehicle) -> bool:
        """Do one unit of loading or unloading. False if the vehicle cannot."""
        shop = self.shop
        station = vehicle.station
        if vehicle.part is None or station is None or vehicle.cell != shop.cells[station]:
            return False
        if vehicle.loaded and station != SINK and not shop.machines[station].has_room():
            return False
        vehicle.handled += 1
        shop.worked_at = shop.time
        shop.record("handle", vehicle.id)
        if vehicle.handled == (shop.unload_steps if vehicle.loaded else shop.load_steps):
            self.hand_over(vehicle, vehicle.part, station)
        return True

    def hand_over(self, vehicle: Vehicle, part: Part, station: int) -> None:
        """The part boards the vehicle, or leaves it."""
        shop = self.shop
        shop.record("unload" if vehicle.loaded else "load", vehicle.id, part.id)
        vehicle.loaded = not vehicle.loaded
        vehicle.handled = 0
        vehicle.leg_began = shop.changed_at = shop.time + 1
        if vehicle.loaded:
            shop.leave(part)
            vehicle.station = part.target
            return
        vehicle.part = vehicle.station = None
        if station == SINK:
            shop.deliver(part, shop.time + 1)
        else:
            shop.arrive(part, shop.machines[station])

    @property
    def makespan(self) -> int | None:
        return max(self.delivered.values()) if self.status == "complete" else None

    def metrics(self) -> Metrics:
        shop = self.shop
        orders = self.instance.orders
        counts = Counter(event[1] for event in shop.events)
        tardiness = {
            j: max(0, self.delivered.get(j, self.max_steps) - order.due)
            for j, order in enumerate(orders)
            if order.due is not None
        }
        return Metrics(
            completed=len(self.delivered) / len(orders),
            makespan=self.makespan,
            tardiness=sum(tardiness.values()),
            urgent_tardiness=sum(tardiness[j] for j in tardiness if orders[j].urgent),
            machine_utilisation=counts["work"] / max(1, len(shop.machines) * shop.time),
            vehicle_utilisation=self.driving_steps / max(1, len(shop.vehicles) * shop.time),
            refusals=counts["refuse"],
            preemptions=counts["preempt"],
        )


def are_legal(
    moves: Mapping[int, Cell], vehicles: list[Vehicle], floor: Floor, fixed: list[Vehicle]
) -> bool:
    """Vehicles move one free cell at most, without swaps or collisions. The fixed ones stay."""
    goes = {vehicle.cell: moves.get(vehicle.id, vehicle.cell) for vehicle in vehicles}
    steps = [(here, there) for here, there in goes.items() if there != here]
    return (
        all(there in floor.neighbours[here] and goes.get(there) != here for here, there in steps)
        and len(set(goes.values())) == len(vehicles)
        and all(goes[vehicle.cell] == vehicle.cell for vehicle in fixed)
    )

"""Placing virtual machines on physical ones. A tick is five minutes."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from vrp_kit.errors import InputError, require_whole
from vrp_kit.reposition.history import Nodes
from vrp_kit.reposition.simulator import IllegalAction, Scenario, whole

CORES, MEMORY = 32, 128  # of a physical machine; memory in GB
LARGE_REQUEST = 16  # cores, or more
IDLE_WATTS, BUSY_WATTS = 120, 185
TICKS_PER_HOUR, TICKS_PER_DAY = 12, 288
DOLLARS_PER_KWH = 0.07 * 1.7  # the price, times the facility's overhead
DOLLARS_PER_CORE_HOUR, DOLLARS_PER_GB_HOUR = 0.0698, 0.0078
MOST_MACHINE_TICKS = 20_000_000  # bounds the history: 2,000 machines for a month


class Request(NamedTuple):
    arrival: int
    cores: float
    memory: float
    lifetime: int  # ticks
    utilisation: float  # percent of its cores


def checked_trace(requests: Iterable[Request]) -> list[Request]:
    """A user's requests, in order of arrival."""
    trace = list(requests) if isinstance(requests, Iterable) else []
    if not trace or not all(hasattr(request, "arrival") for request in trace):
        raise InputError("Give a list of at least one Request, as from read_requests(path).")
    for request in trace:
        if min(request) < 0 or request.lifetime < 1:
            raise InputError(f"{request} needs a lifetime of 1 or more, and nothing below 0.")
    return sorted(trace, key=lambda request: request.arrival)


def generated_requests(random: Random, ticks: int) -> Iterator[Request]:
    """An invented workload, not fitted to Azure's: a request a tick, more of them by day."""
    draw = random.random
    for tick in range(ticks):
        chance = 0.25 * (1 + 0.5 * math.sin(2 * math.pi * tick / TICKS_PER_DAY))
        for _ in range(4):
            if draw() < chance:
                cores = (2, 4, 8, 16, 32)[bisect_right((0.45, 0.75, 0.90, 0.97), draw())]
                memory = cores * (2 if draw() < 0.3 else 4)
                lifetime = 1 + math.floor(-48 * math.log(1 - draw()))
                yield Request(tick, cores, memory, lifetime, 5 + 55 * draw())


class Placement(NamedTuple):
    """A decision. The answer is a valid machine, or None to postpone. Lifetimes are unknown."""

    tick: int
    cores: float
    memory: float
    patience: int  # ticks it will still wait; postponed at 0, it fails
    valid: tuple[int, ...]  # the machines on which it fits
    free_cores: tuple[float, ...]
    free_memory: tuple[float, ...]


def first_fit(request: Placement) -> int:
    """The first machine that can take it."""
    return request.valid[0]


def best_fit(request: Placement) -> int:
    """The fullest machine that can take it."""
    return min(request.valid, key=request.free_cores.__getitem__)


def reserve(request: Placement) -> int | None:
    """Best fit, but turn a large request away if it leaves little room while demand is high."""
    soon = request.tick + 2 * TICKS_PER_HOUR
    rush = math.sin(2 * math.pi * soon / TICKS_PER_DAY)  # the generated workload's rhythm
    left = sum(request.free_cores) - request.cores
    if request.cores >= LARGE_REQUEST and left < request.cores * (1 + 1.5 * rush):
        return None
    return best_fit(request)


class RandomFit:
    """Any machine that can take it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self, seed: int = 0) -> None:
        self.random = Random(seed + 1)  # apart from the workload's generator

    def __call__(self, request: Placement) -> int:
        return self.random.choice(request.valid)


class VirtualMachines(Scenario):
    """A trace on 100 machines until its last arrival, or by default a generated week on 10."""

    conserved = (("free_cores", "used_cores"), ("free_memory", "used_memory"))
    policies = {
        "random": RandomFit,
        "first-fit": lambda: first_fit,
        "best-fit": lambda: best_fit,
        "reserve": lambda: reserve,
    }

    def __init__(
        self,
        requests: Sequence[Request] | None = None,
        machines: int | None = None,
        patience: int = 0,
        ticks: int | None = None,
    ) -> None:
        self.trace = None if requests is None else checked_trace(requests)
        if machines is None:
            machines = 100 if self.trace else 10
        if ticks is None:
            ticks = self.trace[-1].arrival + 1 if self.trace else 7 * TICKS_PER_DAY
        require_whole("ticks", ticks, least=1, most=400 * TICKS_PER_DAY)
        require_whole("machines", machines, least=1, most=MOST_MACHINE_TICKS // ticks)
        require_whole("patience", patience, least=0, most=TICKS_PER_DAY)
        self.count = machines
        self.patience = patience
        self.ticks = ticks

    def reset(self) -> dict[str, Nodes]:
        self.coming = iter(self.trace or generated_requests(self.random, self.ticks))
        self.next = next(self.coming, None)
        self.postponed: list[tuple[Request, int]] = []  # each with its patience
        self.machines = Nodes(
            self.count, free_cores=CORES, used_cores=0, free_memory=MEMORY, used_memory=0,
            watts=IDLE_WATTS,
        )  # fmt: skip
        self.busy_cores = [0.0] * self.count
        self.queue = Nodes(1, requirements=0, shortage=0)
        self.metrics.update(placed=0, completed=0, waiting=0, agent_latency=0, resource_latency=0)
        self.metrics.update(energy_kwh=0, income=0, profit=0)
        return {"machines": self.machines, "queue": self.queue}

    def open_tick(self, tick: int) -> None:
        """Releases were scheduled in earlier ticks, so they run before any request."""
        due = self.postponed
        self.postponed = []
        while self.next and self.next.arrival <= tick:
            due.append((self.next, self.patience))
            self.queue.requirements[0] += 1
            self.metrics["demand"] += 1
            self.metrics["waiting"] += 1
            self.next = next(self.coming, None)
        for request, patience in due:
            self.events.schedule(tick, self.ask, tick, request, patience)

    def ask(self, tick: int, request: Request, patience: int) -> Placement | None:
        """Ask where a request should go. One that fits nowhere is postponed with no question."""
        cores, memory = request.cores, request.memory
        free_cores, free_memory = tuple(self.machines.free_cores), tuple(self.machines.free_memory)
        valid = [i for i, n in enumerate(free_cores) if n >= cores and free_memory[i] >= memory]
        if not valid:
            self.postpone(request, patience, "resource_latency")
            return None
        self.asking = request
        return Placement(tick, cores, memory, patience, tuple(valid), free_cores, free_memory)

    def act(self, decision: Placement, action: Any) -> None:
        if action is None:
            self.postpone(self.asking, decision.patience, "agent_latency")
            return
        machine = whole("The machine", action, 0, self.count - 1)
        if machine not in decision.valid:
            raise IllegalAction(
                f"Machine {machine} has {decision.free_cores[machine]:g} cores and "
                f"{decision.free_memory[machine]:g} GB free, but the request needs "
                f"{decision.cores:g} and {decision.memory:g}. Choose from decision.valid."
            )
        self.occupy(machine, self.asking, +1)
        self.metrics["placed"] += 1
        self.metrics["waiting"] -= 1
        end = decision.tick + self.asking.lifetime
        self.events.schedule(end, self.release, machine, self.asking)

    def postpone(self, request: Request, patience: int, latency: str) -> None:
        """Ask again in the next tick, and count the wait in `latency`. Without patience, fail."""
        if patience:
            self.postponed.append((request, patience - 1))
            self.metrics[latency] += 1
        else:
            self.queue.shortage[0] += 1
            self.metrics["shortage"] += 1
            self.metrics["waiting"] -= 1

    def release(self, machine: int, request: Request) -> None:
        self.occupy(machine, request, -1)
        self.metrics["completed"] += 1

    def occupy(self, machine: int, request: Request, sign: int) -> None:
        """Take a request's resources (sign +1), or give them back (-1)."""
        machines = self.machines
        machines.free_cores[machine] -= sign * request.cores
        machines.used_cores[machine] += sign * request.cores
        machines.free_memory[machine] -= sign * request.memory
        machines.used_memory[machine] += sign * request.memory
        self.busy_cores[machine] += sign * request.cores * request.utilisation / 100
        load = min(max(self.busy_cores[machine] / CORES, 0), 1)
        machines.watts[machine] = IDLE_WATTS + (BUSY_WATTS - IDLE_WATTS) * (2 * load - load**1.4)

    def close_tick(self, tick: int) -> None:
        self.metrics["energy_kwh"] += sum(self.machines.watts) / 1000 / TICKS_PER_HOUR
        for_cores = DOLLARS_PER_CORE_HOUR * sum(self.machines.used_cores)
        for_memory = DOLLARS_PER_GB_HOUR * sum(self.machines.used_memory)
        self.metrics["income"] += (for_cores + for_memory) / TICKS_PER_HOUR
        energy_cost = DOLLARS_PER_KWH * self.metrics["energy_kwh"]
        self.metrics["profit"] = self.metrics["income"] - energy_cost

"""A factory and its orders. Times are whole steps, and ids are list positions from 0."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from vrp_kit.factory.floor import Cell

URGENT = 200  # the priority from which an order reserves machines and pre-empts other work
SOURCE, SINK = -2, -1  # stations are numbered: the machines from 0, and then these two


@dataclass(frozen=True)
class Order:
    """One part, and the chain of operations that it needs."""

    operations: tuple[dict[int, int], ...]  # each maps an eligible machine to the time there
    release: int = 0
    due: int | None = None
    priority: int = 0

    @property
    def urgent(self) -> bool:
        return self.priority >= URGENT

    @cached_property
    def work_from(self) -> list[int]:
        """For each k, the shortest times of operations k, k + 1, ... added up."""
        shortest = [min(options.values()) for options in self.operations]
        return [sum(shortest[k:]) for k in range(len(shortest) + 1)]

    @cached_property
    def needs_from(self) -> list[frozenset[frozenset[int]]]:
        """For each k, the sets of eligible machines of operations k, k + 1, ..."""
        eligible = [frozenset(options) for options in self.operations]
        return [frozenset(eligible[k:]) for k in range(len(eligible) + 1)]


class Machine(NamedTuple):
    cell: Cell | None = None
    buffer: int | None = None  # slots, shared by the input and the output queue; None: no limit


class Breakdowns(NamedTuple):
    mtbf: float  # the mean number of steps between failures
    repair: tuple[int, int]  # the shortest and the longest repair; all between are as likely


class Outage(NamedTuple):
    """A breakdown that is written into the instance."""

    step: int
    kind: str  # "machine" or "agv"
    id: int
    duration: int


@dataclass(frozen=True)
class Instance:
    """Without a map it is a plain flexible job shop: no vehicles, buffer limits or breakdowns."""

    orders: tuple[Order, ...]
    machines: tuple[Machine, ...]
    map: tuple[str, ...] | None = None  # "." is free and "#" is a wall
    source: Cell | None = None
    sink: Cell | None = None
    agvs: tuple[Cell, ...] = ()  # where the vehicles start
    load_steps: int = 2
    unload_steps: int = 2
    machine_breakdowns: Breakdowns | None = None
    agv_breakdowns: Breakdowns | None = None
    scripted: tuple[Outage, ...] = ()
    allow_bridges: bool = False  # accept a map on which vehicles may jam for ever
    name: str = ""
    split: str = ""
    seed: int = 0  # the default seed of an episode's breakdowns
    max_steps: int = 5000

    def __post_init__(self) -> None:
        from vrp_kit.factory.validation import validate

        validate(self)

    def __repr__(self) -> str:
        operations = sum(len(order.operations) for order in self.orders)
        return (
            f"<Instance {self.name!r}: {len(self.orders)} orders, {operations} operations, "
            f"{len(self.machines)} machines, {len(self.agvs)} vehicles>"
        )

    def to_json(self) -> dict[str, Any]:
        from vrp_kit.factory.schema import as_json

        return as_json(self)

    @staticmethod
    def from_json(data: Any) -> "Instance":
        from vrp_kit.factory.schema import parse

        return parse(data)

    def content_hash(self) -> str:
        """The same for the same factory and orders, whatever they are called."""
        labels = ("name", "split", "seed", "max_steps")
        content = {key: value for key, value in self.to_json().items() if key not in labels}
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

"""What every reader shares: its options, the nodes that it finds, and its account of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vrp_kit.cvrp.instance import DEPOT, MAX_CUSTOMERS, Array, Instance
from vrp_kit.errors import InputError

Depot = str | int | Sequence[float]
Columns = str | Mapping[str, str | int] | Sequence[str]


@dataclass(frozen=True)
class Options:
    """The arguments of `read_instance`."""

    capacity: float | None = None
    depot: Depot | None = None
    encoding: str | None = None
    columns: Columns | None = None
    sheet: str | int | None = None
    distances: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class Node:
    row: int  # in the file, counted from 1 as an editor or a spreadsheet does; 0 if not there
    name: str
    place: Sequence[float] | None
    demand: float | None
    id: str = ""  # from a table's other columns, if it has them
    kind: str = ""

    def __str__(self) -> str:
        name = f"node {self.name}" if self.name.isdecimal() else self.name[:60] or "the node"
        return f"{name} (row {self.row})" if self.row else name


@dataclass(frozen=True)
class Reading:
    """An instance, and the choices that were made in reading it."""

    instance: Instance
    choices: list[str]

    def __str__(self) -> str:
        x = self.instance
        unit = f" {x.demand_unit}" if x.demand_unit else ""
        row = f" (row {x.rows[DEPOT]})" if x.rows and x.rows[DEPOT] else ""
        first, second = (f"{value:.10g}" for value in x.coords[DEPOT])
        place = f" at ({first}, {second})" if x.has_coords else ""
        if x.metric == "great-circle":
            place = f" at latitude {second}, longitude {first}"
        lengths = {
            "euclidean": "straight lines, not rounded",
            "rounded": "straight lines, each rounded to a whole number",
            "great-circle": "great circles",
            "matrix": f"from {'a symmetric' if x.symmetric else 'an asymmetric'} matrix",
        }[x.metric]
        lines = [
            f"Read {x.size:,} customer{'s' * (x.size != 1)}: total demand "
            f"{x.demands.sum():.12g}{unit}, vehicle capacity {x.capacity:.12g}{unit}.",
            f"Depot: {x.name_of(DEPOT)}{row}{place}.",
            f"Lengths in {x.unit}: {lengths}.",
        ]
        return "\n".join(lines + self.choices)


def build(
    nodes: list[Node], depot: int, capacity: float | None, matrix: Array | None = None, **more: Any
) -> Instance:
    """The depot moves to row 0, and the customers keep their order."""
    if len(nodes) > MAX_CUSTOMERS + 1:
        raise too_many()
    if len(nodes) < 2:
        raise InputError("There is a depot but no customer. Add one row for each customer.")
    if nodes[depot].demand:
        raise InputError(
            f"The depot, {nodes[depot]}, has a demand of {nodes[depot].demand:g}. Set it "
            "to 0, or name another depot with depot= (--depot)."
        )
    if capacity is None:
        raise InputError("What one vehicle carries is not given. Give capacity= (--capacity).")
    order = [depot, *range(depot), *range(depot + 1, len(nodes))]
    nodes = [nodes[index] for index in order]
    return Instance(
        None if nodes[DEPOT].place is None else np.array([node.place for node in nodes]),
        [node.demand or 0 for node in nodes],
        capacity,
        matrix=matrix if matrix is None or depot == 0 else matrix[np.ix_(order, order)],
        names=[node.name for node in nodes],
        rows=[node.row for node in nodes],
        **more,
    )


def too_many(what: str = "The file holds too many rows") -> InputError:
    return InputError(
        f"{what}: the limit is {MAX_CUSTOMERS:,} customers. Divide them into regions, one a file."
    )

"""One routing problem: a depot, customers with demands, and a vehicle's capacity."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vrp_kit.errors import InputError, require_choice

DEPOT = 0
MAX_CUSTOMERS = 5000
SLACK = 1e-12  # share of the capacity forgiven for rounding, so that 0.1 + 0.2 + 0.3 fits in 0.6
METRICS = ("euclidean", "rounded")

Array = NDArray[np.float64]
Routes = list[list[int]]


class Instance:
    """Row 0 is the depot, in coordinates and in demands alike. Any units will do.

    `metric` is "euclidean", or "rounded" for each leg rounded to a whole number, as in VRPLIB.
    """

    def __init__(
        self,
        coords: ArrayLike,
        demands: ArrayLike,
        capacity: float,
        *,
        metric: str = "euclidean",
        name: str = "",
    ) -> None:
        require_choice("metric", metric, METRICS)
        self.coords = numbers("coords", coords)  # (nodes, 2)
        self.demands = numbers("demands", demands)  # (nodes,)
        self.capacity = positive_capacity(capacity)
        self.metric = metric
        self.name = name
        self._refuse_bad_values()

    @property
    def size(self) -> int:
        """The number of customers."""
        return len(self.demands) - 1

    @property
    def load_limit(self) -> float:
        """The most that a route may carry: the capacity, forgiving rounding."""
        return self.capacity * (1 + SLACK)

    @property
    def unit(self) -> str:
        return "rounded map units" if self.metric == "rounded" else "map units"

    @property
    def plane(self) -> Array:
        """The nodes on a flat map: what policies see and plots draw. Shape: (nodes, 2)."""
        return self.coords

    def label(self, node: int) -> str:
        """How messages name a node."""
        return "the depot" if node == DEPOT else f"customer {node}"

    def legs(self, origins: ArrayLike, destinations: ArrayLike) -> Array:
        """Lengths from nodes to nodes, by the instance's own rule. The arguments broadcast."""
        x, y = self.coords.T
        start, end = np.asarray(origins), np.asarray(destinations)
        length = np.hypot(x[start] - x[end], y[start] - y[end])
        return np.floor(length + 0.5) if self.metric == "rounded" else length

    def distances(self) -> Array:
        """The length of every leg. Shape: (nodes, nodes)."""
        nodes = np.arange(self.size + 1)
        return self.legs(nodes[:, None], nodes)

    def length(self, routes: Routes) -> float:
        """For solvers, to compare their candidates. It checks nothing: `check` does."""
        tour = [DEPOT, *(node for route in routes for node in (*route, DEPOT))]
        return float(self.legs(tour[:-1], tour[1:]).sum()) if routes else 0.0

    def require_demands_fit(self) -> None:
        """A demand above the capacity is an error, unless deliveries may be split."""
        for node in np.flatnonzero(self.demands > self.load_limit):
            raise InputError(
                f"The demand of {self.label(int(node))}, {self.demands[node]:g}, is above the "
                f"capacity, {self.capacity:g}. Raise the capacity, or allow split delivery."
            )

    def _refuse_bad_values(self) -> None:
        coords, demands = self.coords, self.demands
        if coords.ndim != 2 or coords.shape[1] != 2 or len(coords) == 0:
            raise InputError(
                f"coords has shape {coords.shape}. Give one (x, y) row a node, the depot first."
            )
        if demands.shape != (len(coords),):
            raise InputError(
                f"The lengths differ: {len(coords)} rows of coords, but demands has shape "
                f"{demands.shape}. Give one demand a row, starting with 0 for the depot."
            )
        if self.size > MAX_CUSTOMERS:
            raise InputError(
                f"{self.size:,} customers are more than the limit of {MAX_CUSTOMERS:,}. "
                "Divide them into regions."
            )
        for bad, problem in (
            (~np.isfinite(coords).all(axis=1), "has a NaN or infinite coordinate. Fill it in"),
            (~np.isfinite(demands), "has a NaN or infinite demand. Fill it in"),
            (demands < 0, "has a negative demand. Give 0 or more: pick-ups are not modelled"),
            (demands[:1] != 0, "has a demand. Put the depot in row 0, with demand 0"),
        ):
            if bad.any():
                node = int(bad.argmax())
                raise InputError(f"Row {node}, {self.label(node)}, {problem}.")

    def __repr__(self) -> str:
        return (
            f"<Instance {self.name + ': ' if self.name else ''}{self.size} customers, "
            f"total demand {self.demands.sum():g}, capacity {self.capacity:g}>"
        )


def numbers(name: str, values: ArrayLike | Sequence[object]) -> Array:
    """A read-only copy, so that an instance stays as it was when it was checked."""
    try:
        array = np.asarray(values, dtype=np.float64).copy()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers, in rows of equal length.") from error
    array.flags.writeable = False
    return array


def positive_capacity(capacity: float) -> float:
    try:
        if 0 < float(capacity) < np.inf:
            return float(capacity)
    except (TypeError, ValueError):
        pass
    raise InputError(f"The capacity must be a finite number above 0; got {capacity!r}.")

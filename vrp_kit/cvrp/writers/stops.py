"""The figures that every format shows, route by route and stop by stop."""

import math
from dataclasses import dataclass

from vrp_kit.cvrp.instance import DEPOT
from vrp_kit.cvrp.solution import Solution

FORMAT_VERSION = 1

Table = list[list[str | float]]  # the header first


@dataclass(frozen=True)
class Stop:
    node: int
    name: str
    delivery: float
    load: float  # on board when the vehicle leaves
    leg: float  # from the stop before
    distance: float  # from the start of the route


def tidy(value: float) -> float:
    """0.6, not 0.6000000000000001; and 24, not 24.0."""
    value = float(f"{value:.13g}")
    return int(value) if value.is_integer() else value


def itineraries(solution: Solution) -> list[list[Stop]]:
    """Each route from the depot back to the depot, so its first stop holds the whole load."""
    instance, result = solution.instance, []
    for route, deliveries in zip(solution.routes, solution.deliveries, strict=True):
        nodes, amounts = [DEPOT, *route, DEPOT], [0, *deliveries, 0]
        legs = [0, *instance.legs(nodes[:-1], nodes[1:]).tolist()]
        stops = []
        for i, node in enumerate(nodes):
            figures = amounts[i], math.fsum(amounts[i + 1 :]), legs[i], math.fsum(legs[: i + 1])
            stops.append(Stop(node, instance.name_of(node), *map(tidy, figures)))
        result.append(stops)
    return result


def stop_table(solution: Solution) -> Table:
    instance = solution.instance
    axes = ["longitude", "latitude"] if instance.metric == "great-circle" else ["x", "y"]
    axes = axes if instance.has_coords else []
    table: Table = [
        ["route", "stop", "name", *axes, "delivery", "load", "distance", "cumulative", "unit"]
    ]
    for number, stops in enumerate(itineraries(solution), 1):
        for order, stop in enumerate(stops):
            place = instance.coords[stop.node].tolist()[: len(axes)]
            figures = stop.delivery, stop.load, stop.leg, stop.distance
            table.append([number, order, stop.name, *place, *figures, instance.unit])
    return table


def route_table(solution: Solution) -> Table:
    table: Table = [["route", "customers", "load", "distance", "stops"]]
    for number, stops in enumerate(itineraries(solution), 1):
        names = " → ".join(stop.name for stop in stops)
        table.append([number, len(stops) - 2, stops[0].load, stops[-1].distance, names])
    return table


def headline(solution: Solution) -> str:
    count = len(solution.routes)
    return (
        f"{count} route{'s' * (count != 1)}, length {solution.length:.7g} {solution.instance.unit}"
    )

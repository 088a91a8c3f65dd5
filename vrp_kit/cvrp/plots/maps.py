"""Instances and routes on the map."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from vrp_kit.cvrp.instance import DEPOT, Instance, Routes
from vrp_kit.cvrp.solution import Solution

COLOURS = [str(colour) for colour in TABLEAU_COLORS.values()]
MARKERS = "o^sDvPX"  # so that routes differ in greyscale too
MAX_NUMBERED = 25


def dots(ax: Axes, points: ArrayLike, **style: Any) -> None:
    """Scatter one point, or rows of points."""
    x, y = np.transpose(points)
    ax.scatter(x, y, **style)


def empty_map(instance: Instance, ax: Axes | None = None) -> Axes:
    """Equal axes that hold every node, and the depot as a black star."""
    ax = ax or plt.subplots(figsize=(4.5, 4.5), layout="constrained")[1]
    dots(ax, instance.plane[DEPOT], marker="*", s=260, c="black", ec="white", zorder=5)
    ax.update_datalim(instance.plane)
    ax.margins(0.1)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xticks=[], yticks=[])
    return ax


def number_customers(instance: Instance, ax: Axes, demands: bool = False) -> None:
    if instance.size <= MAX_NUMBERED:
        for node, (x, y) in enumerate(instance.plane[1:], 1):
            text = f"{node} ({instance.demands[node]:.2g})" if demands else str(node)
            ax.annotate(text, (x, y), (0, 8), textcoords="offset points", size=8, ha="center")


def plot_instance(instance: Instance, ax: Axes | None = None) -> Axes:
    """Customers as discs that grow with their demand, labelled "number (demand)"."""
    ax = empty_map(instance, ax)
    area = 10 + 60 * instance.demands[1:] / (instance.demands.max() or 1)
    dots(ax, instance.plane[1:], s=area, c=COLOURS[0])
    number_customers(instance, ax, demands=True)
    ax.set_title(f"{instance.size} customers, capacity {instance.capacity:g}")
    return ax


def draw_routes(instance: Instance, routes: Routes, ax: Axes, last_is_open: bool = False) -> None:
    """One colour a vehicle. Legs to and from the depot are fainter, as they hide the rest."""
    marker_size = float(np.clip(50 / np.sqrt(instance.size + 1), 1.5, 6))
    for number, route in enumerate(routes):
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        home = [] if last_is_open and number == len(routes) - 1 else [DEPOT]
        ax.plot(*instance.plane[[DEPOT, *route, *home]].T, c=colour, lw=0.9, alpha=0.6)
        ax.plot(*instance.plane[route].T, c=colour, lw=1.7, marker=marker, ms=marker_size)


def plot_routes(solution: Solution, ax: Axes | None = None, title: str | None = None) -> Axes:
    ax = empty_map(solution.instance, ax)
    draw_routes(solution.instance, solution.routes, ax)
    number_customers(solution.instance, ax)
    default = f"{solution.method}\nlength {solution.length:.6g}"
    ax.set_title(default if title is None else title, size=11, parse_math=False)
    return ax


def plot_side_by_side(solutions: Mapping[str, Solution]) -> Figure:
    """A panel for each solution, titled with its name and length."""
    size = 3.8 * len(solutions), 4
    figure, axes = plt.subplots(1, len(solutions), figsize=size, layout="constrained")
    for ax, (name, solution) in zip(np.ravel(axes), solutions.items(), strict=True):
        plot_routes(solution, ax, f"{name}: {solution.length:.5g}")
    return figure

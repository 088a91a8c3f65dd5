"""Pictures for the stochastic problem and for time windows."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from vrp_kit.cvrp.instance import DEPOT, Routes
from vrp_kit.cvrp.plots.maps import COLOURS, dots
from vrp_kit.cvrp.stochastic.world import DEPOT_AT, Day, Policy, logs_of
from vrp_kit.cvrp.variants.time_windows import TimedInstance


def plot_day(day: Day, policy: Policy, ax: Axes | None = None) -> Axes:
    """The vehicle's track through one day, and who was served."""
    ax = ax or plt.subplots(figsize=(4.5, 4.5), layout="constrained")[1]
    (log,) = logs_of([day], policy)
    served = np.isin(np.arange(len(day.demand)), log[:, 3])
    ax.plot(*np.vstack([DEPOT_AT, log[:, 1:3]]).T, lw=1)
    dots(ax, day.coords, s=10 * day.demand, c=np.where(served, "green", "lightgrey").tolist())
    dots(ax, DEPOT_AT, marker="*", s=260, c="black", ec="white", zorder=5)
    ax.set(xticks=[], yticks=[], aspect="equal")
    return ax


def plot_schedule(instance: TimedInstance, routes: Routes, ax: Axes | None = None) -> Axes:
    """A row for each stop: its window as a bar, and the arrival as a dot."""
    ax, row = ax or plt.subplots(figsize=(5, 4.5), layout="constrained")[1], 0
    for number, route in enumerate(routes):
        colour, clock = COLOURS[number % len(COLOURS)], 0.0
        for customer, leg in zip(route, instance.legs([DEPOT, *route[:-1]], route), strict=True):
            opens, closes = instance.windows[customer]
            ax.barh(row, closes - opens, left=opens, color=colour, alpha=0.35)
            ax.plot(
                [clock + leg, max(clock + leg, opens)], [row, row], "o:", c=colour, markevery=[0]
            )
            clock, row = max(clock + leg, opens), row + 1
    ax.set_yticks(range(row), [str(customer) for route in routes for customer in route], size=8)
    ax.set(xlabel="time", ylabel="customer", ylim=(row, -1))
    return ax

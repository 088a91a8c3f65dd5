"""Pictures of repositioning episodes. Each function draws on `ax`, or on a new figure."""

import math
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from vrp_kit.errors import InputError, require_type, require_whole
from vrp_kit.reposition.catalogue import as_policy
from vrp_kit.reposition.evaluation import require_results, run
from vrp_kit.reposition.scenarios import bikes
from vrp_kit.reposition.scenarios.citibike import CitiBike
from vrp_kit.reposition.simulator import Policy, Simulator

BLUE, ORANGE, RED, GREY = "#0072b2", "#e69f00", "#d55e00", "#8a8a8a"
CORNERS = np.array([(0, 1), (1.5, 1), (0, 0), (1.5, 0)])  # of stations 0 to 3


def axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    ax = ax or plt.subplots(figsize=size, layout="constrained")[1]
    require_type("ax", ax, Axes, "a matplotlib Axes")
    return ax


def checked(episodes: Any) -> list[Simulator]:
    found = list(episodes) if isinstance(episodes, Iterable) else []
    if not found or not all(isinstance(episode, Simulator) for episode in found):
        raise InputError("Give one or more episodes, as run(scenario, policy) returns them.")
    return found


def over_time(episode: Simulator, attribute: str) -> tuple[list[int], np.ndarray]:
    """The recorded ticks, and an attribute's sum over the nodes that have it."""
    history = next(each for each in episode.history.values() if attribute in each.now)
    return history.ticks, history.table(attribute).sum(axis=1)


def plot_shortage(episodes: Mapping[str, Simulator], ax: Axes | None = None) -> Axes:
    """Demand, and each policy's shortage, at every snapshot."""
    require_type("episodes", episodes, Mapping, "a dict of name: episode")
    first = checked(episodes.values())[0]
    ax = axes(ax, (8, 3.4))
    label = f"demand ({first.metrics['demand']:,})"
    ax.fill_between(*over_time(first, "requirements"), color="0.9", label=label)
    for name, episode in episodes.items():
        ax.plot(*over_time(episode, "shortage"), label=f"{name} ({episode.metrics['shortage']:,})")
    ax.set(xlabel="tick", ylabel="requests", xmargin=0, ylim=(0, None))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def plot_spread(results: Any, ax: Axes | None = None, metric: str = "shortage") -> Axes:
    """One dot for each episode of `compare`, and a bar at each policy's mean."""
    require_results(results, metric)
    groups = dict(list(results.groupby("policy", sort=False)[metric]))
    ax = axes(ax, (6.5, 0.9 + 0.5 * len(groups)))
    rng = np.random.default_rng(0)
    for row, values in enumerate(groups.values()):
        ax.scatter(values, row + rng.uniform(-0.25, 0.25, len(values)), s=9, alpha=0.5, lw=0)
        ax.vlines(values.mean(), row - 0.38, row + 0.38, color="black")
    ax.set_yticks(range(len(groups)), [f"{name} ({x.mean():,.1f})" for name, x in groups.items()])
    ax.set(xlabel=metric, ylim=(len(groups) - 0.5, -0.5))
    return ax


def is_diagonal(way: tuple[int, int]) -> bool:
    return sum(way) == 3


def arrow(ax: Axes, way: tuple[int, int], text: str, colour: str, bend: float, lw: float) -> None:
    """A curved arrow from one station to another, with `text` on it."""
    a, b = CORNERS[list(way)]
    style: dict[str, Any] = dict(arrowstyle="-|>", mutation_scale=13, shrinkA=27, shrinkB=27)
    curve = f"arc3,rad={bend}"
    ax.add_patch(FancyArrowPatch(a, b, connectionstyle=curve, color=colour, lw=lw, **style))
    along = 0.28 if is_diagonal(way) else 0.5  # the diagonals cross at their middles
    aside = 2 * along * (1 - along) * bend * np.array([b[1] - a[1], a[0] - b[0]])
    x, y = a + along * (b - a) + aside
    box = dict(facecolor="white", edgecolor="none", pad=1)
    ax.text(x, y, text, color=colour, ha="center", va="center", bbox=box, size=9)


class Replay:
    """An episode of the four-station world, with its moves, to draw tick by tick."""

    def __init__(self, policy: str | Policy, seed: int = 0) -> None:
        self.policy = as_policy(bikes.Bikes(), policy)
        self.moves: dict[int, dict[tuple[int, int], int]] = {}  # bikes, by tick and way
        self.episode = run(bikes.Bikes(), self, seed)

    def reset(self, seed: int) -> None:
        if hasattr(self.policy, "reset"):
            self.policy.reset(seed)

    def __call__(self, decision: bikes.EmptyStation) -> Any:
        """Answer as the policy does, and note the move."""
        action = self.policy(decision)
        if action is not None and action[2]:
            moves = self.moves.setdefault(decision.tick, {})
            way = int(action[0]), int(action[1])
            moves[way] = moves.get(way, 0) + int(action[2])
        return action

    def draw(self, tick: int, ax: Axes | None = None) -> Axes:
        """Grey arrows are requests and orange ones are moves. Stocks are at the tick's end."""
        history = self.episode.history["stations"]
        stations = history.query(tick, None, ["bikes", "shortage"])[0]
        ax = axes(ax, (4.8, 3.8))
        for way, number in bikes.demand(tick).items():
            if number:
                arrow(ax, way, str(number), GREY, bend=0.18, lw=0.4 + number / 4)
        for way, number in self.moves.get(tick, {}).items():
            length = math.dist(*CORNERS[list(way)])
            bend = 0.08 if is_diagonal(way) else 0.75 / max(length, 1)  # round the requests
            arrow(ax, way, f"move {number}", ORANGE, bend, lw=2.2)
        for station, (stock, lost) in enumerate(stations):
            x, y = CORNERS[station]
            ax.scatter(x, y, s=2000, color=RED if lost else BLUE)
            ax.text(x, y, f"{stock:.0f}", color="white", size=15, ha="center", va="center")
            label = f"station {station}\n{lost:.0f} refused" if lost else f"station {station}"
            ax.text(x, y + (0.35 if y else -0.35), label, ha="center", va="center", size=9)
        total = history.query(range(tick + 1), None, "shortage").sum()
        ax.set(xlim=(-0.6, 2.1), ylim=(-0.5, 1.5), aspect="equal")
        ax.set_title(f"tick {tick}: shortage so far {total:.0f}", size=11)
        ax.set_axis_off()
        return ax


def plot_shortage_map(
    episode: Simulator, hours: range | None = None, ax: Axes | None = None, largest: float = 0
) -> Axes:
    """Trips refused at each station in some hours of a CitiBike episode; all by default.

    A circle's area is its shortage, and `largest` is the shortage that gets the full size.
    """
    world = getattr(episode, "scenario", None)
    if not isinstance(world, CitiBike):
        raise InputError("A map needs an episode of CitiBike, as run(scenario, policy) returns it.")
    history = episode.history["stations"]
    ticks = history.ticks  # one for each hour
    hours = range(len(ticks)) if hours is None else hours
    require_type("hours", hours, range, "a range, such as range(6, 12)")
    lost = history.query([ticks[h] for h in hours if h < len(ticks)], None, "shortage").sum((0, 2))
    ax = axes(ax, (4.8, 4.4))
    latitude, longitude = world.trips.coordinates.T
    full_size = min(500, 15_000 / len(lost) ** 0.8) / (largest or max(lost.max(), 1))
    ax.scatter(longitude, latitude, s=6, color=GREY, lw=0)
    ax.scatter(longitude, latitude, s=lost * full_size, color=RED, alpha=0.6, lw=0)
    day = world.days.start + hours.start // 24
    when = world.trips.first_day + timedelta(day) if world.trips.first_day else f"day {day + 1}"
    title = f"{when}, {hours.start % 24}:00 + {len(hours)} h: {lost.sum():,.0f} refused"
    ax.set_title(title, size=9)
    ax.set(aspect=1 / math.cos(math.radians(latitude.mean())), xticks=[], yticks=[])
    ax.margins(0.12)
    return ax


def largest_shortage(episodes: Iterable[Simulator], hours: int) -> float:
    """The most that one station loses in a block of hours: a common scale for several maps."""
    require_whole("hours", hours, least=1)
    tables = (episode.history["stations"].table("shortage") for episode in checked(episodes))
    return max(np.add.reduceat(table, range(0, len(table), hours)).max() for table in tables)

"""A report's figures, as wide as a page's text. Nothing in them is told by colour alone."""

from dataclasses import asdict

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from vrp_kit.cvrp.networks.base import Policy
from vrp_kit.cvrp.plots.curves import smoothed
from vrp_kit.cvrp.plots.maps import plot_routes
from vrp_kit.cvrp.solution import Solution
from vrp_kit.fonts import chinese_font

WIDTH = 6.3  # inches
BOX = 1.25, 0.72


@chinese_font()
def model_diagram(network: Policy, say: dict[str, str]) -> Figure:
    """Drawn from the network's own kind and shape."""
    figure = Figure((WIDTH, 2.15))
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, 2.15), frame_on=False)
    ax.set_axis_off()
    kind, top, low = network.kind, 1.68, 0.48
    # Only the attention policy keeps the vehicle out of its embedding.
    vehicle_x = 3.95 if kind == "attention" else 2.35
    places = {
        "nodes": (0.75, top), "embedding": (2.35, top), f"{kind} middle": (3.95, top),
        f"{kind} end": (5.55, top), "softmax": (5.55, low), "vehicle": (vehicle_x - 0.25, low),
    }  # fmt: skip
    boxes = {}
    for name, (x, y) in places.items():
        shade = "white" if name in ("nodes", "vehicle", "softmax") else "0.88"  # grey is learned
        corner = x - BOX[0] / 2, y - BOX[1] / 2
        boxes[name] = ax.add_patch(
            FancyBboxPatch(corner, *BOX, boxstyle="round,pad=0.02", fc=shade)
        )
        ax.text(x, y, say[name].format(**asdict(network.shape)), ha="center", va="center", size=9)
    chain = list(places)
    reader = f"{kind} end" if kind == "attention" else "embedding"
    for start, end in [*zip(chain, chain[1:], strict=False), ("vehicle", reader)]:
        arrow = {"arrowstyle": "-|>", "fc": "black", "patchA": boxes[start], "patchB": boxes[end]}
        ax.annotate("", places[end], places[start], arrowprops=arrow)
    ax.text((vehicle_x + 5.3) / 2, low - 0.08, say["move"], ha="center", va="top", size=8)
    return figure


@chinese_font()
def training_curve(history: pd.DataFrame, window: int, say: dict[str, str]) -> Figure:
    figure = Figure((WIDTH, 3.1), layout="constrained")
    ax = figure.subplots()
    ax.plot(history.step, -history.mean_return, c="0.75", lw=0.6, label=say["raw"])
    ax.plot(history.step, smoothed(-history.mean_return, window), c="black", label=say["smoothed"])
    checked = history.dropna(subset="validation_length")
    ax.plot(checked.step, checked.validation_length, "o--", c="C0", ms=4, label=say["validation"])
    ax.set(xlabel=say["step"], ylabel=say["mean length"])
    ax.locator_params("x", integer=True)
    ax.legend(loc="upper right")
    return figure


@chinese_font()
def routes(solutions: dict[str, Solution], say: dict[str, str]) -> Figure:
    figure = Figure((WIDTH, 2.55), layout="constrained")
    for ax, (name, solution) in zip(figure.subplots(1, 3), solutions.items(), strict=True):
        plot_routes(solution, ax)
        ax.set_title(f"{say[name]}\n{say['length']} {solution.length:,.3f}", size=9)
        for number in list(ax.texts):  # too small to read at this size
            number.remove()
        for line in ax.lines:
            line.set(
                markersize=min(line.get_markersize(), 4), linewidth=0.75 * line.get_linewidth()
            )
    return figure

"""Routes as a picture with the user's own names, and as a page that works offline."""

from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vrp_kit.cvrp.instance import Instance
from vrp_kit.cvrp.solution import Solution
from vrp_kit.cvrp.writers.stops import (
    FORMAT_VERSION,
    Table,
    headline,
    itineraries,
    route_table,
    stop_table,
)
from vrp_kit.fonts import chinese_font

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_NAMED = 60  # customers; more names would hide the routes
MAX_IN_LEGEND = 24
SIDES = [  # for a name: its offset in points, and its alignment
    ((0, 6), "center", "bottom"),
    ((0, -6), "center", "top"),
    ((7, 0), "left", "center"),
    ((-7, 0), "right", "center"),
]
PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width"><meta name="format-version" content="{version}">
<style>
body {{ font-family: sans-serif; max-width: 64em; margin: 1em auto; padding: 0 1em }}
table {{ border-collapse: collapse }}
th, td {{ border-bottom: 1px solid #ddd; padding: 0.3em 0.8em; text-align: left }}
</style></head>
<body><h1>{title}</h1><p>{caption}</p>{map}<h2>Routes</h2>{routes}<h2>Stops</h2>{stops}</body></html>
"""


def caption(instance: Instance) -> str:
    if not instance.has_coords:
        return "A sketch: the file has no coordinates, so places are fitted to its matrix."
    return "Kilometres east and north of the depot." if instance.metric == "great-circle" else ""


def short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 24 else name[:23] + "…"


def write_names(instance: Instance, ax: "Axes") -> None:
    """Each name goes on the first side of its node where it covers no other name."""
    ax.get_figure().draw_without_rendering()  # type: ignore[union-attr]  # settles the layout
    taken: list[Any] = []
    for node in range(instance.size + 1 if instance.size <= MAX_NAMED else 1):
        name, place = short(instance.name_of(node)), instance.plane[node]
        text = ax.annotate(
            name,
            place,
            (0, 0),
            textcoords="offset points",
            size=9,
            parse_math=False,
            zorder=6,
        )
        for offset, across, up in [*SIDES, SIDES[0]]:
            text.set(position=offset, ha=across, va=up)
            if not (box := text.get_window_extent()).count_overlaps(taken):
                break
        taken.append(box)


def named_map(instance: Instance, solution: Solution | None = None) -> "Figure":
    """The nodes with their names, and the routes if there are any yet."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import AutoLocator

    from vrp_kit.cvrp.plots.maps import COLOURS, MARKERS, draw_routes, empty_map

    with chinese_font():
        figure = Figure(figsize=(8, 6), layout="constrained")
        ax = empty_map(instance, figure.subplots())
        if instance.metric == "great-circle":
            ax.xaxis.set_major_locator(AutoLocator())
            ax.yaxis.set_major_locator(AutoLocator())
        ax.set_xlabel(caption(instance), size=9)
        if solution is None:
            ax.scatter(instance.plane[1:, 0], instance.plane[1:, 1], s=16, c=COLOURS[0])
            write_names(instance, ax)
            return figure
        draw_routes(instance, solution.routes, ax)
        ax.set_title(f"{headline(solution)}\n{solution.method}", size=11, parse_math=False)
        if 0 < len(solution.routes) <= MAX_IN_LEGEND:
            keys = [
                Line2D(
                    [],
                    [],
                    c=COLOURS[i % len(COLOURS)],
                    marker=MARKERS[i % len(MARKERS)],
                    label=f"{i + 1}: load {stops[0].load:g}, length {stops[-1].distance:.5g}",
                )
                for i, stops in enumerate(itineraries(solution))
            ]
            figure.legend(handles=keys, loc="outside right center", fontsize=9, frameon=False)
        write_names(instance, ax)
    return figure


def write_picture(solution: Solution, path: Path) -> None:
    with chinese_font():
        named_map(solution.instance, solution).savefig(path, dpi=150)


def write_page(solution: Solution, path: Path) -> None:
    from vrp_kit.cvrp.plots.interactive import plotly_routes

    instance = solution.instance
    config = {"displaylogo": False, "showSendToCloud": False}
    page = PAGE.format(
        title=escape(f"{instance.name}: " * bool(instance.name) + headline(solution)),
        version=FORMAT_VERSION,
        caption=caption(instance),
        map=plotly_routes(solution).to_html(full_html=False, include_plotlyjs=True, config=config),
        routes=html_table(route_table(solution)),
        stops=html_table(stop_table(solution)),
    )
    path.write_text(page, encoding="utf-8")


def html_table(table: Table) -> str:
    lines = []
    for number, row in enumerate(table):
        tag = "td" if number else "th"
        texts = (cell if isinstance(cell, str) else f"{cell:.8g}" for cell in row)
        lines.append(f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>\n")
    return f"<table>\n{''.join(lines)}</table>"

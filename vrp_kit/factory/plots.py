"""Pictures of a run. Each function draws on `ax`, or on a new figure."""

from collections import defaultdict
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.patches import Circle, Patch, Rectangle
from matplotlib.patheffects import withStroke

from vrp_kit.errors import require_type, require_whole
from vrp_kit.factory.floor import WALL
from vrp_kit.factory.instance import SINK, SOURCE
from vrp_kit.factory.result import Result
from vrp_kit.factory.simulation.shop import Shop

RED = "#d62728"
PALETTE = [*colormaps["Set3"](range(8)), *colormaps["tab20"]([0, 2, 4, 8, 10, 12, 16, 18])]
HALO = [withStroke(linewidth=2, foreground="white")]  # for text that may lie on a wall
STYLES: dict[str, dict[str, Any]] = {  # of the bars of a Gantt chart
    "fetching": {"facecolor": "0.85", "linewidth": 0},
    "busy": {"edgecolor": "0.3", "linewidth": 0.4},
    "broken": {"facecolor": "none", "edgecolor": RED, "hatch": "////", "linewidth": 0},
}
HALF_HEIGHTS = {"fetching": 0.18, "busy": 0.38, "broken": 0.46}


class Span(NamedTuple):
    row: int  # the machines, and then the vehicles
    start: int
    end: int
    order: int = -1  # only of a busy span


def colour(order: int) -> Any:
    return PALETTE[order % len(PALETTE)]


def ink(fill: Any) -> str:
    """The colour of text that can be read on this fill."""
    red, green, blue = to_rgb(fill)
    return "black" if 0.3 * red + 0.59 * green + 0.11 * blue > 0.55 else "white"


def label(result: Result, order: int) -> str:
    return f"{order}!" if result.instance.orders[order].urgent else str(order)


def spans(result: Result) -> list[tuple[str, Span]]:
    """When each machine and each vehicle was fetching, busy or broken."""
    first_row = {"machine": 0, "agv": len(result.instance.machines)}
    found: dict[tuple[str, int], list[Span]] = defaultdict(list)
    on_table = set()  # the rows whose last span the next unit of work may continue

    def begin(what: str, row: int, start: int, order: int = -1) -> None:
        found[what, row].append(Span(row, start, result.steps, order))

    def end(what: str, row: int, step: int) -> None:
        found[what, row][-1] = found[what, row][-1]._replace(end=step)

    for step, *event in result.events:
        match event:
            case ["work", order, row]:
                if row not in on_table or found["busy", row][-1].end < step:
                    begin("busy", row, step, order)
                    on_table.add(row)
                end("busy", row, step + 1)
            case ["start", _, row]:
                on_table.discard(row)
            case ["down", kind, number]:
                begin("broken", first_row[kind] + number, step)
            case ["up", kind, number]:
                end("broken", first_row[kind] + number, step)
            case ["assign", vehicle, _]:
                begin("fetching", first_row["agv"] + vehicle, step)
            case ["load", vehicle, order]:
                end("fetching", first_row["agv"] + vehicle, step + 1)
                begin("busy", first_row["agv"] + vehicle, step + 1, order)
            case ["unload", vehicle, _]:
                end("busy", first_row["agv"] + vehicle, step + 1)
    return [(what, span) for (what, _), of_a_row in found.items() for span in of_a_row]


def gantt_size(result: Result) -> tuple[float, float]:
    return 10, 1.1 + 0.28 * (len(result.instance.machines) + len(result.instance.agvs))


def plot_gantt(result: Result, ax: Axes | None = None) -> Axes:
    """A row for each machine and vehicle. Bars show their order; ! marks an urgent one."""
    require_type("result", result, Result, "the Result of a run")
    ax = ax or plt.subplots(figsize=gantt_size(result), layout="constrained")[1]
    all_spans = spans(result)
    legend = []
    for what, style in STYLES.items():
        bars = [span for kind, span in all_spans if kind == what]
        half = HALF_HEIGHTS[what]
        corners = [
            [(start, row - half), (end, row - half), (end, row + half), (start, row + half)]
            for row, start, end, _ in bars
        ]
        if what == "busy":
            style = style | {"facecolor": [colour(bar.order) for bar in bars]}
        elif bars:
            legend.append(Patch(label=what, **style))
        ax.add_collection(PolyCollection(corners, **style))
    for what, (row, start, end, order) in all_spans:
        if what == "busy" and end - start > result.steps / 60:
            written: dict[str, Any] = {"ha": "center", "va": "center", "color": ink(colour(order))}
            ax.text((start + end) / 2, row, label(result, order), size=7, **written)
    if legend:
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderpad": 0}
        ax.legend(handles=legend, ncols=2, frameon=False, fontsize=8, **place)
    rows = [f"M{m}" for m in range(len(result.instance.machines))]
    rows += [f"V{v}" for v in range(len(result.instance.agvs))]
    ax.set_yticks(range(len(rows)), rows)
    ax.set(xlim=(0, result.steps), ylim=(len(rows) - 0.4, -0.6), xlabel="step")
    if result.status == "complete":
        ax.set_title(f"makespan {result.metrics['makespan']}", loc="left")
    else:
        share = result.metrics["completed"]
        ax.set_title(f"{result.status} at step {result.steps}, {share:.0%} delivered", loc="left")
    return ax


def plot_floor(result: Result, step: int, ax: Axes | None = None) -> Axes:
    """The floor as `step` begins. A plain job shop has none: it shows its Gantt chart."""
    require_type("result", result, Result, "the Result of a run")
    require_whole("step", step, least=0, most=result.steps)
    rows = result.instance.map
    if rows is None:
        ax = plot_gantt(result, ax)
        ax.axvline(step, color="black")
        return ax
    ax = ax or plt.subplots(figsize=(5, 5), layout="constrained")[1]
    shop = result.world_at(step).shop
    walls = [[cell == WALL for cell in row] for row in rows]
    ax.imshow(walls, cmap=ListedColormap(["0.96", "0.6"]), vmin=0, vmax=1)
    size = min(9, 85 / max(len(rows), len(rows[0])))
    centred: dict[str, Any] = {"ha": "center", "va": "center", "size": size}
    legible = max(size, 7)  # for what need not fit in a cell of a large floor
    scale = legible / size

    for station in range(SOURCE, len(shop.machines)):
        y, x = shop.cells[station]
        fill = "#c9e7c4"
        if station >= 0:
            machine = shop.machines[station]
            fill = "#bcd7ee" if machine.down_since is None else "#f4a6a6"
            if machine.table:
                ax.text(x, y, label(result, machine.table.id), weight="bold", **centred)
        ax.add_patch(Rectangle((x - 0.45, y - 0.35), 0.9, 0.7, facecolor=fill, edgecolor="0.3"))
        on_top: dict[str, Any] = {"size": legible, "zorder": 8, "path_effects": HALO}
        ax.text(x, y - 0.35 - 0.15 * scale, station_name(station), **(centred | on_top))
    for vehicle in shop.vehicles:
        y, x = vehicle.cell
        if vehicle.station is not None:
            goal_y, goal_x = shop.cells[vehicle.station]
            ax.plot([x, goal_x], [y, goal_y], ":", color="0.4", lw=1)
        edge = "black" if vehicle.down_since is None else RED
        load = vehicle.part if vehicle.loaded else None
        fill = colour(load.id) if load else "white"
        ax.add_patch(Circle((x, y), 0.3, facecolor=fill, edgecolor=edge, lw=1.5, zorder=6))
        name = label(result, load.id) if load else f"V{vehicle.id}"
        ax.text(x, y, name, color=ink(fill), zorder=7, **centred)

    columns = 1 if len(rows[0]) < 10 else 2  # the queues go under the map, clear of the vehicles
    for place, station in enumerate(range(SOURCE, len(shop.machines))):
        line, column = divmod(place, columns)
        text = f"{station_name(station)}: {contents(shop, station)}"
        bottom = len(rows) - 0.5 + (0.4 + 0.45 * line) * scale
        ax.text(column * len(rows[0]) / columns - 0.5, bottom, text, va="center", size=legible)
    ax.set(xlim=(-0.7, len(rows[0]) - 0.3), ylim=(bottom + 0.3 * scale, -0.8))
    ax.set_axis_off()
    ax.set_title(f"step {step}: {len(shop.delivered)} of {len(result.instance.orders)} delivered")
    return ax


def station_name(station: int) -> str:
    return {SOURCE: "source", SINK: "sink"}.get(station, f"M{station}")


def contents(shop: Shop, station: int) -> str:
    """The number of parts at the source or the sink, or the parts at a machine."""
    if station == SINK:
        return str(len(shop.delivered))
    if station == SOURCE:
        aboard = [vehicle.part for vehicle in shop.vehicles if vehicle.loaded]
        return str(sum(part.at == SOURCE and part not in aboard for part in shop.parts.values()))
    machine = shop.machines[station]
    table = [machine.table] if machine.table else []
    places = {"in": machine.inputs, "table": table, "out": machine.outputs}
    ids = {name: ",".join(str(part.id) for part in parts) for name, parts in places.items()}
    return "  ".join(f"{name} {ids[name]}" for name in ids if ids[name]) or "empty"

"""Routes in plotly, for zooming and hovering."""

from html import escape
from itertools import accumulate

import plotly.graph_objects as go

from vrp_kit.cvrp.instance import DEPOT
from vrp_kit.cvrp.plots.maps import COLOURS
from vrp_kit.cvrp.solution import Solution

MAX_NAMED = 60


def as_text(name: str) -> str:
    """plotly reads tags in its labels, and formulas between dollar signs."""
    return escape(name, quote=False).replace("$", "&#36;")


def plotly_routes(solution: Solution) -> go.Figure:
    """Hovering on a stop shows its customer, its delivery, and what the vehicle has handed out."""
    instance, figure = solution.instance, go.Figure()
    depot = as_text(instance.name_of(DEPOT))
    for number, (route, amounts) in enumerate(
        zip(solution.routes, solution.deliveries, strict=True)
    ):
        stops = [
            f"{as_text(instance.label(node))}<br>receives {amount:g}<br>"
            f"delivered so far: {total:g} of {instance.capacity:g}"
            for node, amount, total in zip(route, amounts, accumulate(amounts), strict=True)
        ]
        x, y = instance.plane[[DEPOT, *route, DEPOT]].T.tolist()
        figure.add_scatter(
            x=x,
            y=y,
            mode="lines+markers",
            name=f"route {number + 1}",
            line_color=COLOURS[number % len(COLOURS)],
            hovertext=[depot, *stops, depot],
            hoverinfo="text+name",
        )
    x, y = instance.plane[[DEPOT]].T.tolist()
    star = {"symbol": "star", "size": 18, "color": "black"}
    figure.add_scatter(
        x=x, y=y, mode="markers", name="depot", marker=star, hovertext=depot, hoverinfo="text"
    )
    if instance.names and instance.size <= MAX_NAMED:
        x, y = instance.plane.T.tolist()
        names = [as_text(name) for name in instance.names]
        figure.add_scatter(
            x=x,
            y=y,
            text=names,
            mode="text",
            textposition="top center",
            name="names",
            hoverinfo="skip",
        )
    return figure.update_layout(
        title=as_text(f"{solution.method}: {solution.length:.6g} {instance.unit}"),
        template="simple_white",
        yaxis_scaleanchor="x",
        height=520,
    )

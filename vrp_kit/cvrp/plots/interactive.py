"""Routes in plotly, for zooming and hovering."""

from html import escape
from itertools import accumulate

import plotly.graph_objects as go

from vrp_kit.cvrp.instance import DEPOT
from vrp_kit.cvrp.plots.maps import COLOURS
from vrp_kit.cvrp.solution import Solution


def plotly_routes(solution: Solution) -> go.Figure:
    """Hovering on a stop shows its customer, its delivery, and what the vehicle has handed out."""
    instance, figure = solution.instance, go.Figure()
    for number, (route, amounts) in enumerate(
        zip(solution.routes, solution.deliveries, strict=True)
    ):
        stops = [
            f"{escape(instance.label(node), quote=False)}<br>receives {amount:g}<br>"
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
            hovertext=["depot", *stops, "depot"],
            hoverinfo="text+name",
        )
    x, y = instance.plane[[DEPOT]].T.tolist()
    star = {"symbol": "star", "size": 18, "color": "black"}
    figure.add_scatter(x=x, y=y, mode="markers", name="depot", marker=star, hoverinfo="name")
    return figure.update_layout(
        title=escape(f"{solution.method}: {solution.length:.6g} {instance.unit}", quote=False),
        template="simple_white",
        yaxis_scaleanchor="x",
        height=520,
    )

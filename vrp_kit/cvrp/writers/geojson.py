"""Routes as GeoJSON (RFC 7946): a line for each route, and a point for each stop."""

import json
import math
import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any

from vrp_kit.cvrp.instance import DEPOT
from vrp_kit.cvrp.solution import Solution
from vrp_kit.cvrp.writers.stops import FORMAT_VERSION, itineraries

Line = list[list[float]]


def write_geojson(solution: Solution, path: Path) -> None:
    instance = solution.instance
    places, on_earth = instance.coords.tolist(), instance.metric == "great-circle"
    if on_earth:
        places = [[math.remainder(longitude, 360), latitude] for longitude, latitude in places]
    else:
        warnings.warn(
            "The GeoJSON holds x and y as they are. A web map will take them for longitude and "
            "latitude, so set their coordinate system in your GIS.",
            stacklevel=3,
        )
    features = [feature("Point", places[DEPOT], name=instance.name_of(DEPOT), depot=True)]
    for number, stops in enumerate(itineraries(solution), 1):
        line = [places[stop.node] for stop in stops]
        parts = cut_at_date_line(line) if on_earth else [line]
        features.append(
            feature(
                "MultiLineString" if parts[1:] else "LineString",
                parts if parts[1:] else line,
                route=number,
                load=stops[0].load,
                distance=stops[-1].distance,
                unit=instance.unit,
                stops=[stop.name for stop in stops],
            )
        )
        features += [
            feature(
                "Point",
                places[x.node],
                name=x.name,
                route=number,
                stop=order,
                delivery=x.delivery,
                load=x.load,
                cumulative=x.distance,
            )
            for order, x in enumerate(stops[1:-1], 1)
        ]
    data = {"type": "FeatureCollection", "format_version": FORMAT_VERSION, "features": features}
    path.write_text(json.dumps(data, ensure_ascii=False) + "\n", encoding="utf-8")


def feature(kind: str, coordinates: Any, **properties: Any) -> dict[str, Any]:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def cut_at_date_line(line: Line) -> list[Line]:
    """Uncut, a short leg from 179° E to 179° W would be drawn round the world."""
    parts = [line[:1]]
    for (x0, y0), (x1, y1) in pairwise(line):
        if abs(x1 - x0) > 180:
            edge = math.copysign(180, x0)
            y = y0 + (y1 - y0) * (edge - x0) / (x1 + 2 * edge - x0 or 1)
            parts[-1].append([edge, y])
            parts.append([[-edge, y]])
        parts[-1].append([x1, y1])
    return parts

"""Which row of a table is the depot."""

import difflib
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real

import numpy as np

from vrp_kit.cvrp.geography import great_circle
from vrp_kit.cvrp.readers.nodes import Depot, Node
from vrp_kit.cvrp.readers.numerals import degrees, plain, readings
from vrp_kit.errors import InputError

WORDS = (
    r"(?<!home )(?<!office )d[eé]p[oô]t|warehouse|distribution cent(?:er|re)"
    r"|(?:配送|物流|分拨|仓储|配货)中心|[仓倉][库庫]|总仓|中心仓|车场|車場|库房"
)
SURE = re.compile(rf"(?<![a-z])(?:{WORDS})(?![a-z])")
LIKELY = re.compile(
    r"(dc|hub|hq|base|origin|start|home|plant|factory|cent(er|re)|起点|原点|出发点|中心|总部|工厂"
    r"|.*仓|.* (dc|hub|hq))"
    r"[ _-]?\d*"
)
YES = ("1", "true", "yes", "y", "x", "是")
CURE = "depot= (--depot), as a name or as two coordinates"


def key(text: object) -> str:
    return plain(str(text)).casefold()


def named_depot(node: Node) -> bool:
    """A warehouse that orders goods is a customer, unless the table's type column differs."""
    by_name = not node.demand and any(SURE.search(key(x)) for x in (node.name, node.id))
    return by_name or key(node.kind) in YES or bool(SURE.fullmatch(key(node.kind)))


def with_depot(
    nodes: list[Node], depot: Depot | None, order: list[str]
) -> tuple[list[Node], int, str]:
    """The nodes, the depot's index, and how it was found. `order`: the roles of the places."""
    named = [node for node in nodes if named_depot(node)]
    chosen, how = found(nodes, named) if depot is None else given(nodes, depot, order)
    if others := [x for x in named if x.place != chosen.place]:
        warnings.warn(
            f"Several depots are not modelled. Every route starts at the one given, which "
            f"leaves out {listed(others)}.",
            stacklevel=2,
        )
    if chosen.demand:
        warnings.warn(
            f"The depot, {chosen}, has a demand of {chosen.demand:g}, which no vehicle carries.",
            stacklevel=2,
        )
    dropped = {x.row for x in named if x is not chosen}  # a depot may be listed first and last
    nodes = [x for x in (nodes if chosen.row else [chosen, *nodes]) if x.row not in dropped]
    index = nodes.index(chosen)
    nodes[index] = replace(chosen, demand=0.0)
    return nodes, index, f"The depot was {how}."


def found(nodes: list[Node], named: list[Node]) -> tuple[Node, str]:
    empty = [node for node in nodes if node.demand is None]
    idle = [node for node in nodes if not node.demand]
    called = [node for node in nodes if SURE.fullmatch(key(node.name))]
    if called and not named and idle:
        raise InputError(
            f"The depot could be {called[0]}, by its name, or {idle[0]}, which has no demand. "
            f"Give {CURE}."
        )
    likely = [node for node in empty or idle if LIKELY.fullmatch(key(node.name))]
    for candidates, how in (
        (named or called or likely, "found by its name"),
        (empty, "found by its empty demand"),
        (idle, "found by its demand of 0"),
    ):
        if len({tuple(node.place or ()) for node in candidates}) == 1:
            return candidates[0], how
        if candidates is idle and idle[:1] == nodes[:1] and is_numbered(nodes[0]):
            warnings.warn(
                f"Rows of demand 0 after the first are customers, not depots: {listed(idle[1:])}.",
                stacklevel=2,
            )
            return nodes[0], "taken to be the first row, whose demand is 0"
        if candidates:
            raise InputError(
                f"Several rows look like depots: {listed(candidates)}. Several depots are not "
                f"modelled: choose one with {CURE}."
            )
    alike = [node for node in nodes if SURE.search(key(node.name))]
    why = f"{alike[0]} has a demand" if alike else 'no row is named "depot" or "仓库"'
    raise InputError(
        f"Found no depot: {why}, and no row's demand is empty or 0. Add such a row, or give {CURE}."
    )


def is_numbered(node: Node) -> bool:
    return node.id == "0" or not node.name or node.name.isdecimal()


def given(nodes: list[Node], depot: Depot, order: list[str]) -> tuple[Node, str]:
    if isinstance(depot, str | Real):
        for matches in (
            [node for node in nodes if node.name == str(depot)],
            [node for node in nodes if key(depot) and key(depot) in (key(node.name), key(node.id))],
        ):
            if len({tuple(node.place or ()) for node in matches}) > 1:
                raise InputError(f"Several rows could be the depot: {listed(matches)}. Rename one.")
            if matches:
                return matches[0], "given by name"
    place = coordinates(depot, geographic="lat" in order)
    if place is None:
        close = difflib.get_close_matches(str(depot), [x.name for x in nodes], 3, 0.5)
        hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
        raise InputError(f"No row is named {depot!r}.{hint} Give {CURE}, such as 12.5,40.")
    if "lat" in order:
        place = longitude_first(place if order[0] == "lon" else place[::-1], nodes)
    same = (
        node for node in nodes if node.place == place and (named_depot(node) or node.demand is None)
    )
    return next(same, Node(0, "depot", place, 0.0)), "given by its coordinates"


def coordinates(depot: Depot, geographic: bool) -> list[float] | None:
    if isinstance(depot, str):
        text = plain(depot).strip("()[] ")
        parts = re.split(";" if ";" in text else ", " if ", " in text else "[, ]", text)
    else:
        parts = [str(part) for part in depot] if isinstance(depot, Iterable) else []
    values = [
        degrees(x) if geographic else next(iter(readings(x)[0].values()), None) for x in parts
    ]
    place = [value for value in values if value is not None]
    return place if len(place) == len(parts) == 2 else None


def longitude_first(place: list[float], nodes: list[Node]) -> list[float]:
    """Maps give either order. Take the file's, unless the other is far nearer the customers."""
    customers = np.array([node.place for node in nodes])
    as_given, swapped = (
        great_circle(np.array(x), customers).mean() if abs(x[1]) <= 90 else np.inf
        for x in (place, place[::-1])
    )
    return place[::-1] if 3 * swapped < as_given else place


def listed(nodes: list[Node]) -> str:
    return ", ".join(map(str, nodes[:5])) + (f" and {len(nodes) - 5} more" if nodes[5:] else "")

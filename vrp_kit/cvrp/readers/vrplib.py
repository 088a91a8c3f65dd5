"""VRPLIB files. The vrplib package discards node ids and line numbers, and we need both."""

import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from vrp_kit.cvrp.instance import MAX_CUSTOMERS, Array, Instance
from vrp_kit.cvrp.readers.edge_weights import EUCLIDEAN, explicit_matrix, matrix_by_rule
from vrp_kit.cvrp.readers.nodes import Node, Options, Reading, build, too_many
from vrp_kit.errors import InputError

KEYWORD = re.compile(r"^[ \t]*(?!(?:nan|inf)\b)([a-z]\w*)[ \t]*[:=]?(.*)$", re.I | re.M)
SIGNATURE = re.compile(
    r"^[ \t]*((NODE_COORD|DEMAND|EDGE_WEIGHT)_SECTION|EDGE_WEIGHT_TYPE|DIMENSION[ :\t]+\d+\s*$)",
    re.I | re.M,
)
SOLOMON = re.compile(r"^[ \t]*NUMBER[ \t]+CAPACITY\s[\s\S]{0,300}READY.TIME", re.I | re.M)
UNDERSTOOD = re.compile(
    r"NAME|COMMENT|TYPE|DIMENSION|CAPACITY|EDGE_WEIGHT_(TYPE|FORMAT)|(NODE_COORD|DISPLAY_DATA)_TYPE"
    r"|(NODE_COORD|DISPLAY_DATA|EDGE_WEIGHT|DEMAND|DEPOT)_SECTION|AUTHOR|SOURCE|BKS|(BEST|OPT)\w*"
)
NOT_MODELLED = {
    "TIME_WINDOW|TW$|RELEASE": "time windows",
    "DISTANCE|DURATION|LENGTH": "a route limit",
    "PICKUP|BACKHAUL|PD|VRPB": "pick-ups",
    "^MD|DEPOT": "several depots",
    "CAPACITY|^HF": "vehicles of different capacities",
    "VEHICLES|TRUCKS": "a limit on the number of vehicles",
    "^OVRP": "routes that do not return",
}
UNROUNDED_SETS = re.compile(r"(CMT|vrpnc|Golden|Kelly|Li|tai)[-_ ]?\d", re.I)
SMALLEST_ROUNDED_MAP = 5  # on a smaller one, rounding would wipe out most legs


@dataclass
class Entry:
    """A keyword, the rest of its line, and the lines of numbers below it."""

    line: int = 0
    value: str = ""
    body: str = field(default="", repr=False)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        for offset, match in enumerate(re.finditer(r"^.*$", self.value + self.body, re.M)):
            if words := match[0].split():
                yield self.line + offset, words


def is_vrplib(text: str) -> bool:
    head = text[:20_000]
    return bool(SIGNATURE.search(head) or SOLOMON.search(head))


def read_vrplib(text: str, name: str, options: Options) -> Reading:
    if SOLOMON.search(text[:20_000]):
        raise InputError("This is a Solomon instance, with time windows, which are not modelled.")
    entries = entries_of(text)
    name = entries["NAME"].value if "NAME" in entries else name
    demands = values_by_node(entries, "DEMAND_SECTION", 1)
    size = number(entries, "DIMENSION") if "DIMENSION" in entries else len(demands)
    refuse_constraints(entries, size - 1)
    if size != len(demands):
        raise InputError(
            f"DIMENSION is {size:g}, but DEMAND_SECTION has {len(demands)} nodes. "
            "Is the file complete? DIMENSION counts the depot too."
        )

    rule = entries.get("EDGE_WEIGHT_TYPE", Entry()).value.upper()
    rule = rule or ("EXPLICIT" if "EDGE_WEIGHT_SECTION" in entries else "EUC_2D")
    nodes = nodes_of(entries, demands, rule)
    matrix, metric, why = lengths(entries, nodes, rule, name, options.distances)
    capacity = options.capacity
    if capacity is None and "CAPACITY" in entries:
        capacity = number(entries, "CAPACITY")
    depot = find_depot(entries, nodes, options)
    instance = build(nodes, depot, capacity, metric=metric, matrix=matrix, name=name)
    return Reading(instance, [why, *renumbering(instance, depot)])


def entries_of(text: str) -> dict[str, Entry]:
    text = re.sub(r"#.*", "", text)
    entries, line, position, last = dict[str, Entry](), 1, 0, Entry()
    for match in KEYWORD.finditer(text):
        last.body = text[position : match.start()]
        line, position, key = line + last.body.count("\n"), match.end(), match[1].upper()
        if key == "EOF":
            break
        if not entries and not UNDERSTOOD.fullmatch(key) and not re.search(r"[:=_]|\d$", match[0]):
            continue  # a title
        if key in entries and key != "COMMENT":
            raise InputError(f"Line {line} has a second {key}. Keep one instance in a file.")
        last = entries[key] = Entry(line, match[2].strip())
    else:
        last.body = text[position:]
    if "DIMENSION" in entries and number(entries, "DIMENSION") > MAX_CUSTOMERS + 1:
        raise too_many()
    refuse_other_problems(entries)
    return entries


def refuse_other_problems(entries: dict[str, Entry]) -> None:
    kind = entries.get("TYPE", Entry()).value.upper()
    if kind not in ("", "VRP", "CVRP", "ACVRP", "DCVRP"):
        raise InputError(
            f"TYPE is {kind}, which has {meaning(kind)}. Only the capacitated problem is "
            "modelled: give a file of TYPE CVRP."
        )


def refuse_constraints(entries: dict[str, Entry], customers: float) -> None:
    """Whatever is not known to be harmless is refused: dropping it would ease the problem."""
    for key, entry in entries.items():
        if UNDERSTOOD.fullmatch(key) or key.startswith("SERVICE_TIME"):
            continue
        if key == "DISTANCE" and number(entries, key) == 0:  # how some files say "no limit"
            continue
        if key == "VEHICLES" and number(entries, key) >= customers:
            continue
        raise InputError(
            f"Line {entry.line}: {key} sets {meaning(key)}, which vrp-kit does not model. "
            f"Delete {key} to solve the easier problem without it."
        )
    if any(key.startswith("SERVICE_TIME") for key in entries):
        warnings.warn("SERVICE_TIME is not modelled: lengths count travel only.", stacklevel=5)


def meaning(key: str) -> str:
    found = (what for pattern, what in NOT_MODELLED.items() if re.search(pattern, key))
    return next(found, "a rule of its own")


def number(entries: dict[str, Entry], key: str) -> float:
    return finite(entries[key].value, f"Line {entries[key].line}, {key},")


def finite(word: str, where: str) -> float:
    try:
        if math.isfinite(value := float(word)):
            return value
    except ValueError:
        pass
    raise InputError(f"{where} holds {word[:40]!r}. Give one number, with a decimal point.")


Values = dict[int, tuple[int, list[float]]]  # for each node's id: its line, and its numbers


def values_by_node(entries: dict[str, Entry], key: str, count: int) -> Values:
    if key not in entries:
        raise InputError(f"The file has no {key}. Is it complete, and of TYPE CVRP?")
    values = Values()
    for line, (node, *words) in entries[key].rows():
        where = f"Line {line}, node {node[:40]} of {key},"
        if len(words) != count or not node.isdecimal():
            raise InputError(f"{where} must hold a whole-number id and {count} more number(s).")
        if int(node) in values:
            raise InputError(f"{where} repeats line {values[int(node)][0]}. Give each node once.")
        values[int(node)] = line, [finite(word, where) for word in words]
        if len(values) > MAX_CUSTOMERS + 1:
            raise too_many()
    if not values:
        raise InputError(f"{key} lists no nodes. Is the file complete?")
    return values


def nodes_of(entries: dict[str, Entry], demands: Values, rule: str) -> list[Node]:
    """In the order of their ids, as a matrix has them, whatever the order of the lines."""
    if rule.endswith("3D"):
        raise InputError(f"EDGE_WEIGHT_TYPE is {rule}. Give two coordinates a node, or a matrix.")
    key = "NODE_COORD_SECTION"
    if rule == "EXPLICIT" and key not in entries:
        key = "DISPLAY_DATA_SECTION"
    places = values_by_node(entries, key, 2) if rule != "EXPLICIT" or key in entries else {}
    if places and (odd := places.keys() ^ demands.keys()):
        raise InputError(f"Node {min(odd)} must be in both {key} and DEMAND_SECTION. Add it.")
    return [
        Node(line, str(node), places[node][1] if places else None, demand)
        for node, (line, [demand]) in sorted(demands.items())
    ]


def find_depot(entries: dict[str, Entry], nodes: list[Node], options: Options) -> int:
    ids = [node.name for node in nodes]
    listed = [word for _, row in entries.get("DEPOT_SECTION", Entry()).rows() for word in row]
    listed = list(dict.fromkeys(word for word in listed if word != "-1"))
    if len(listed) > 1:
        raise InputError(
            f"DEPOT_SECTION lists several depots ({', '.join(listed[:5])}), and vrp-kit models "
            "one. Keep one node's id there."
        )
    if options.depot is not None:
        listed = [str(options.depot).strip()]
    listed = listed or [node.name for node in nodes if node.demand == 0]
    if len(listed) != 1:
        raise InputError("The file names no depot. Give its id with depot= (--depot).")
    if listed[0] not in ids:
        raise InputError(f"The depot, {listed[0]}, is no node's id. Give {ids[0]} to {ids[-1]}.")
    return ids.index(listed[0])


def lengths(
    entries: dict[str, Entry], nodes: list[Node], rule: str, name: str, distances: str | None
) -> tuple[Array | None, str, str]:
    """A matrix if one is needed, the metric, and the reason in words."""
    if rule == "EXPLICIT":
        section = entries.get("EDGE_WEIGHT_SECTION", Entry())
        layout = entries.get("EDGE_WEIGHT_FORMAT", Entry()).value.upper() or "FULL_MATRIX"
        matrix = explicit_matrix(section.value + section.body, layout, len(nodes))
        if distances == "rounded":
            return np.floor(matrix + 0.5), "matrix", "The matrix is rounded to whole numbers."
        return matrix, "matrix", f"The matrix is {layout}, taken as written."
    if "EDGE_WEIGHT_SECTION" in entries:
        raise InputError(
            f"EDGE_WEIGHT_TYPE is {rule}, but there is an EDGE_WEIGHT_SECTION too. "
            "Set the type to EXPLICIT, or delete the section."
        )
    coords = np.array([node.place for node in nodes])
    if rule not in EUCLIDEAN or (rule != "EUC_2D" and distances is None):
        matrix = matrix_by_rule(coords, rule, distances)
        return matrix, "matrix", f"The matrix follows {rule}, with {distances or 'rounded'} legs."
    tiny = np.ptp(coords, axis=0).max() < SMALLEST_ROUNDED_MAP and (coords % 1).any()
    if distances:
        why = f"Distances are {distances}, as asked."
    elif UNROUNDED_SETS.match(name) or tiny:
        distances = "real"
        cause = "the map is too small to round" if tiny else "is the custom for this benchmark set"
        why = f"Distances are real, as {cause}. To round: distances='rounded' (--distances)."
    else:
        why = "Distances are rounded, as EUC_2D says. If not: distances='real' (--distances)."
    return None, "euclidean" if distances == "real" else "rounded", why


def renumbering(instance: Instance, depot: int) -> list[str]:
    if depot == 0:
        return []
    return [f"Route numbers count customers from 1, skipping node {instance.name_of(0)}."]

"""From a table of customers to an instance."""

import re
import warnings
from dataclasses import replace

import numpy as np

from vrp_kit.cvrp.instance import Instance
from vrp_kit.cvrp.readers import numerals
from vrp_kit.cvrp.readers.depots import SURE, with_depot
from vrp_kit.cvrp.readers.grid import Grid, grid_of
from vrp_kit.cvrp.readers.headers import OWNERS, heading, quoted, wishes_of
from vrp_kit.cvrp.readers.nodes import Node, Options, Reading, build, too_many
from vrp_kit.cvrp.readers.numerals import is_blank, plain, readings
from vrp_kit.cvrp.readers.sheets import MAX_ROWS, Row, Sheet
from vrp_kit.errors import InputError

IN_WORDS = {"lon": "longitude", "lat": "latitude", "x": "x coordinate", "y": "y coordinate"}
HARMLESS = re.compile(
    r"address|street|.*phone|tel|e-?mail|contact|city|post ?code|zip|country|.*(地址|电话|联系人)",
    re.I,
)
NOTES = re.compile(r"notes?|remarks?|comments?|description|.*(备注|说明)", re.I)
PLAIN_KINDS = re.compile(rf"{OWNERS}|0|1|no?|y|yes|true|false|x|是|否|", re.I)
RULE_IN_TITLE = re.compile(
    r"window|limit|max|vehicles|trucks|before|时间窗|最大|最长|上限|车辆数|不超过", re.I
)


def read_table(sheets: list[Sheet], name: str, options: Options) -> Reading:
    sheet, grid = choose_sheet(sheets, options)
    axes = ["lon", "lat"] if "lon" in grid.layout else ["x", "y"]
    choices = [f"Sheet: {sheet.name!r}."] if len(sheets) > 1 else []
    choices += account_of_columns(grid)
    first, second, demands = (
        column_values(grid, role, sheet.separator, options.decimal, choices)
        for role in (*axes, "demand")
    )
    nodes = [
        replace(identity(grid, row), place=[x, y], demand=demand)  # type: ignore[list-item]
        for row, x, y, demand in zip(grid.rows, first, second, demands, strict=True)
    ]
    if not any(grid.header) and options.depot is None and demands[:2] == [None, 0]:
        raise InputError(
            f"Row {nodes[0].row} could be the depot, or a line of counts above it. "
            "Delete the line, or add a header."
        )
    nodes, depot, how = with_depot(nodes, options.depot, sorted(axes, key=grid.layout.__getitem__))
    for node in nodes:
        if node.demand is None:
            raise InputError(
                f"The demand of {node} is empty. Fill it in, with 0 for a visit without goods. "
                f"(It is not the depot, which is {nodes[depot]}; several are not modelled.)"
            )
    nodes = [
        replace(node, name=node.name or ("depot" if i == depot else str(i + (i < depot))))
        for i, node in enumerate(nodes)
    ]
    capacity = capacity_of(grid, options.capacity, choices)
    metric, unit = metric_of(grid, options.distances)
    instance = build(
        nodes,
        depot,
        capacity,
        metric=metric,
        name=name,
        unit=unit,
        demand_unit=grid.units["demand"],
    )
    warn_of_odd_places(instance, grid)
    return Reading(instance, [*choices, how, *account_of_rows(grid)])


def choose_sheet(sheets: list[Sheet], options: Options) -> tuple[Sheet, Grid]:
    """The one that was asked for, or else the only one that holds a table of customers."""
    names, wishes = quoted([x.name for x in sheets]), wishes_of(options.columns)
    if options.sheet is not None:
        wish = str(options.sheet).strip().casefold()
        by_position = [x for position, x in enumerate(sheets, 1) if str(position) == wish]
        sheets = [x for x in sheets if x.name.strip().casefold() == wish][:1] or by_position
        if not sheets:
            raise InputError(
                f"There is no sheet {options.sheet!r}. The sheets are {names}: give sheet= "
                "(--sheet) a name, or a position from 1."
            )
    sheets = [x for x in sheets if x.rows and not x.hidden] or sheets[:1]
    tables, problems = [], []
    for sheet in sheets:
        try:
            if len(sheet.rows) > MAX_ROWS:
                raise too_many()
            tables.append((sheet, grid_of(sheet, wishes)))
        except InputError as error:
            if len(sheets) == 1:
                raise
            problems.append(f"\nSheet {sheet.name!r}: {error}")
    if not tables:
        raise InputError(f"No sheet could be read; see sheet= (--sheet).{''.join(problems[:8])}")
    tables = [(sheet, grid) for sheet, grid in tables if any(grid.header)] or tables
    if len(tables) > 1:
        raise InputError(
            f"Several sheets hold customers: {quoted([sheet.name for sheet, _ in tables])}. "
            "Choose one with sheet= (--sheet)."
        )
    if others := [sheet.name for sheet in sheets if sheet is not tables[0][0]]:
        warnings.warn(f"Sheets that were not read: {quoted(others)}.", stacklevel=2)
    return tables[0]


def identity(grid: Grid, row: Row) -> Node:
    name, code, kind = (str(row.at(grid.layout.get(role))) for role in ("name", "id", "type"))
    if "type" in grid.layout and not heading(grid.header[grid.layout["type"]]).tier:
        kind = kind if len(kind) > 1 and kind.lower() not in ("yes", "true") else ""  # type "1"
    return Node(row.number, name or code, None, None, code, kind)


def column_values(
    grid: Grid, role: str, separator: str, decimal: str | None, choices: list[str]
) -> list[float | None]:
    """A number for each row, or None for an empty demand. It notes the column's unit too."""
    column, values = grid.layout[role], list[float | None]()
    mark = decimal or decimal_mark(grid, role, separator)
    for row in grid.rows:
        cell = row.at(column)
        where = f"The {IN_WORDS.get(role, role)} of {identity(grid, row)}"
        if is_blank(cell):
            if role != "demand":
                raise InputError(f"{where} is empty. Fill it in, or delete the row.")
            values.append(None)
            continue
        found, unit = readings(cell)
        if role in ("lon", "lat"):
            angle = numerals.degrees(cell, "EW" if role == "lon" else "NS")
            found, unit = {} if angle is None else {".": angle}, ""
        elif decimal:
            found = {decimal: found[decimal]} if decimal in found else {}
        if not found:
            cure = "Write only the number."
            if str(cell).startswith("="):
                cure = "Open the file in a spreadsheet and save it, so that it is calculated."
            raise InputError(f"{where} is {str(cell)[:40]!r}, which is not a number. {cure}")
        if len(set(found.values())) > 1:
            if mark is None:
                raise InputError(
                    f"{where} is {cell!r}, which could be {found['.']:g} or {found[',']:g}. "
                    'Give the decimal mark: decimal="." or decimal="," (--decimal).'
                )
            if found[mark].is_integer() and not any("thousands" in x for x in choices):
                choices.append(f"{cell!r} is read as {found[mark]:g}; for thousands, see decimal=.")
        value = found.get(mark or ".", next(iter(found.values())))
        grid.units[role] = grid.units[role] or unit
        if unit and unit.lower().rstrip("s") != grid.units[role].lower().rstrip("s"):
            raise InputError(f"{where} is in {unit}, not {grid.units[role]}. Use one unit.")
        if role == "demand" and value < 0:
            raise InputError(f"{where} is {value:g}. Give 0 or more: pick-ups are not modelled.")
        values.append(value)
    return values


def decimal_mark(grid: Grid, role: str, separator: str) -> str | None:
    """What settles a cell such as 1,234: its column, then the other columns, then custom."""
    for roles in [role], list(grid.units):
        marks = numerals.marks_in_use(row.at(grid.layout[x]) for x in roles for row in grid.rows)
        if marks:
            return marks.pop() if len(marks) == 1 else None
    has_commas = any("," in str(row.at(grid.layout[role])) for row in grid.rows)
    if separator == ";":
        return "," if has_commas else None if role == "demand" else "."
    return None if has_commas else "."


def capacity_of(grid: Grid, given: float | None, choices: list[str]) -> float | None:
    """The argument; or else the one value in a capacity column, or in a line above the table."""
    cells = [row.at(grid.layout.get("capacity")) for row in grid.rows]
    units = {
        heading(grid.header[grid.layout["capacity"]]).unit if "capacity" in grid.layout else ""
    }
    for row in grid.above + grid.remarks:
        words = re.split(r" ?[:=] ?| (?=\d)", plain(" ".join(map(str, row.cells))), maxsplit=1)
        if heading(words[0]).role == "capacity":
            cells += words[1:]
            units.add(heading(words[0]).unit)
    units |= {readings(cell)[1] for cell in cells} | {grid.units["demand"]}
    values = {value for cell in cells for value in readings(cell)[0].values() if value > 0}
    if given is None and len(values) == 1 and len({x.lower() for x in units if x}) < 2:
        choices.append("The capacity is the file's. To overrule it: capacity= (--capacity).")
        return values.pop()
    if given is not None and values - {given}:
        warnings.warn(
            f"The file's capacity is ignored: every vehicle carries {given}.", stacklevel=2
        )
    return given


def metric_of(grid: Grid, distances: str | None) -> tuple[str, str]:
    if "lon" in grid.layout:
        if distances == "rounded":
            raise InputError("Great-circle lengths are never rounded. Leave out distances=.")
        return "great-circle", ""
    x, y = grid.units["x"], grid.units["y"]
    if x and y and x.lower() != y.lower():
        raise InputError(f"x is in {x} but y is in {y}. Use one unit for both.")
    return "rounded" if distances == "rounded" else "euclidean", x or y


def account_of_columns(grid: Grid) -> list[str]:
    """A column that we do not know may be a rule, so it earns a warning."""
    titles = [str(cell) or f"column {i + 1}" for i, cell in enumerate(grid.header)]
    used = ", ".join(f"{role} = {titles[i]!r}" for role, i in grid.layout.items())
    filled = {i for row in grid.rows for i, cell in enumerate(row.cells) if cell != ""}
    spare = [i for i in range(len(titles)) if i in filled and i not in grid.layout.values()]
    unknown = [titles[i] for i in range(len(titles)) if i in filled and may_be_a_rule(grid, i)]
    if unknown:
        warnings.warn(
            f"Ignored columns: {quoted(unknown)}. Only one depot and one capacity are modelled: "
            "the routes respect no time windows, service times, route limits or pick-ups.",
            stacklevel=2,
        )
    return [f"Columns: {used}."] + [f"Not used: {quoted([titles[i] for i in spare])}."] * bool(
        spare
    )


def may_be_a_rule(grid: Grid, column: int) -> bool:
    title, cells = str(grid.header[column]), {plain(row.at(column)).lower() for row in grid.rows}
    if column == grid.layout.get("type"):  # such as "pick-up", or the name of another depot
        return not all(PLAIN_KINDS.fullmatch(x) or SURE.fullmatch(x) for x in cells)
    if column in grid.layout.values() or (column, title) == (0, ""):  # the index that pandas writes
        return False
    if NOTES.fullmatch(title):
        return any(re.search(r"\d", cell) for cell in cells)  # "before 10:00"
    return not HARMLESS.fullmatch(title) and heading(title).role not in ("name", "id")


def account_of_rows(grid: Grid) -> list[str]:
    texts = {row.number: " ".join(map(str, row.cells)).strip() for row in grid.above + grid.remarks}
    rules = [row for row in grid.above if RULE_IN_TITLE.search(texts[row.number])]
    if ignored := rules + grid.remarks:
        warnings.warn(
            "Ignored, as neither a customer nor a rule that is modelled: "
            + ", ".join(f"row {x.number} ({texts[x.number][:60]!r})" for x in ignored[:10])
            + ", …" * (len(ignored) > 10)
            + ".",
            stacklevel=2,
        )
    return [f"Row {row.number} is a total, not a customer." for row in grid.totals[:10]]


def warn_of_odd_places(instance: Instance, grid: Grid) -> None:
    coords = instance.coords
    if instance.metric == "great-circle":
        lost = np.flatnonzero(~coords.any(axis=1))
        if len(lost) and np.abs(np.median(coords, axis=0)).max() > 10:
            warnings.warn(
                f"Latitude 0, longitude 0 is at sea, and is given for {instance.label(lost[0])}. "
                "Is that a missing value?",
                stacklevel=2,
            )
        return
    farthest, span = np.sort(np.abs(coords).max(axis=0)), np.ptp(coords, axis=0).max()
    local = (farthest <= (90, 180)).all() and 0 < 20 * span < farthest[1]
    if (local and not grid.units["x"]) or re.match("°|deg|度", grid.units["x"]):
        x, y = (grid.header[grid.layout[axis]] or grid.layout[axis] + 1 for axis in "xy")
        lon, lat = (y, x) if np.abs(coords[:, 1]).max() > 90 else (x, y)
        warnings.warn(
            "x and y look like degrees, but are taken as a flat map. If they are longitude and "
            f'latitude, give columns="lon={lon},lat={lat}" (--columns), or the reverse, for km.',
            stacklevel=2,
        )

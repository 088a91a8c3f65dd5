"""Finding the table on a sheet: its header, its columns, and the rows that hold nodes."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from vrp_kit.cvrp.readers import headers
from vrp_kit.cvrp.readers.headers import NUMERIC, Layout, heading, numeric_roles
from vrp_kit.cvrp.readers.numerals import UNIT, Cell, count_numbers, is_blank, plain, readings
from vrp_kit.cvrp.readers.sheets import Row, Sheet
from vrp_kit.cvrp.readers.text import ALIGNED, SPACE, with_whole_names
from vrp_kit.errors import InputError

BARE = {3: ("x", "y", "demand"), 4: ("id", "x", "y", "demand")}
TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum)( demand)?:?|[合总總小共] ?[计計和]:?|总需求量?:?", re.I
)
REMARK = re.compile(r"#|//|\*|(notes?|source)\b|注|备注|说明|.*:", re.I)
RULE = re.compile(r"[-=_+|:~` ]+|```\w+|sep=.?")
TOP = 100  # rows in which the header is looked for


@dataclass
class Grid:
    header: list[Cell]  # empty cells if the table has none
    layout: Layout
    rows: list[Row]
    above: list[Row]  # titles
    units: dict[str, str] = field(default_factory=dict)  # for each role
    totals: list[Row] = field(default_factory=list)
    remarks: list[Row] = field(default_factory=list)


def grid_of(sheet: Sheet, wishes: Mapping[str, str | int]) -> Grid:
    rows = [row for row in sheet.rows if not RULE.fullmatch("".join(map(str, row.cells)))]
    start, header = find_header(rows, wishes)
    above, rows = rows[: start - bool(header)], rows[start:]
    data = [row for row in rows if count_numbers(row.cells) >= 2]
    if not data:
        found = f" The first row reads {headers.quoted(sheet.rows[0].cells)}." if sheet.rows else ""
        raise InputError(f"Found no customers. Give x, y and demand a column each.{found}")
    widest = max(len(row.cells) for row in data)
    numbered = len(header) <= widest and all(str(row.at(0)).isdecimal() for row in data)
    if header[:1] == ["#"] and sheet.separator in (ALIGNED, SPACE) and not numbered:
        header = header[1:]  # the mark of a comment, not a column of numbers
    if not header and not wishes.keys() & set(NUMERIC):
        wishes = bare_columns(data, sheet.first_column) | dict(wishes)
    width = len(header) or widest
    if sheet.separator == SPACE and not header and all(type(x) is int for x in wishes.values()):
        width = min(width, max(max(map(int, wishes.values())), min(len(x.cells) for x in data)))
    header = header + [""] * (widest - len(header))
    layout = headers.layout_of(header, wishes, sheet.first_column)
    if "name" not in layout and (column := text_column(header, layout, data)) is not None:
        layout["name"] = column
    if sheet.separator == SPACE and (column := layout.get("name", layout.get("id"))) is not None:
        worded = [row for row in data if count_numbers(row.cells[column : column + 2]) < 2]
        before_number = column + 1 in [layout.get(role) for role in NUMERIC]
        mended = {x.number: x for x in with_whole_names(worded, column, width, before_number)}
        rows = [mended.get(row.number, row) for row in rows]
    grid = Grid(header, layout, [], above)
    grid.units = {role: heading(header[i]).unit for role, i in layout.items() if role in NUMERIC}
    sort_rows(grid, rows)
    if sheet.separator:
        refuse_spilt_cells(grid, width)
    return grid


def find_header(rows: list[Row], wishes: Mapping[str, str | int]) -> tuple[int, list[Cell]]:
    """Where the rows below the header start, and its cells: none, if there is no header."""
    best, found = 1, None
    for index, row in enumerate(rows[:TOP]):
        upper = rows[index - 1] if index and not count_numbers(rows[index - 1].cells) else row
        width = max(len(row.cells), len(upper.cells))
        merged = [row.at(i) or upper.at(i) for i in range(width)]  # headings over two rows
        for cells in row.cells, merged:
            named = sum(
                bool(headers.by_heading(wish, cells))
                for wish in wishes.values()
                if not str(wish).isdecimal()
            )
            if (score := max(numeric_roles(cells), min(named, 3))) > best and not is_data(cells):
                best, found = score, (index + 1, cells)
        if best >= 3:
            break
    if found:
        return found
    first = next((i for i, row in enumerate(rows) if count_numbers(row.cells) >= 2), 0)
    if first:
        filled = [sum(cell != "" for cell in rows[i].cells) for i in (first - 1, first)]
        if filled[0] >= max(3, filled[1] - 1):
            return first, rows[first - 1].cells
    return first, []


def is_data(cells: list[Cell]) -> bool:
    return count_numbers(cells) >= 2 and numeric_roles(cells) < 2


def bare_columns(data: list[Row], first_column: int) -> dict[str, str | int]:
    used = sorted({i for row in data for i, cell in enumerate(row.cells) if cell != ""})
    if len(used) not in BARE:
        raise InputError(
            f"The table has no header and {len(used)} columns; row {data[-1].number} reads "
            f"{headers.quoted(data[-1].cells)}. Add a header, or give the columns in order, as "
            'in columns="name,x,y,demand,-" (--columns), where - skips one.'
        )
    return {role: i + first_column for role, i in zip(BARE[len(used)], used, strict=True)}


def text_column(header: list[Cell], layout: Layout, data: list[Row]) -> int | None:
    """With no heading for names or ids: the first column of words that differ in every row."""
    if "id" in layout:
        return None
    for column in range(len(header)):
        cells = [row.at(column) for row in data[:TOP]]
        has_words = all(re.match(r"\W*[^\W\d]", str(cell)) for cell in cells)
        if column not in layout.values() and has_words and len(set(cells)) > 0.8 * len(cells):
            return column
    return None


def sort_rows(grid: Grid, rows: list[Row]) -> None:
    """Set aside units, repeated headers, totals and remarks. Any other row must be a node."""
    columns = {role: grid.layout[role] for role in grid.units}
    name_column = grid.layout.get("name", grid.layout.get("id"))
    last = max(row.number for row in rows if count_numbers(row.cells) >= 2)
    for index, row in enumerate(rows):
        cells = {role: plain(row.at(column)) for role, column in columns.items()}
        given = {role: cell.strip("()[]") for role, cell in cells.items() if not is_blank(cell)}
        if is_total(row, grid, placed=bool(given.keys() - {"demand"})):
            grid.totals.append(row)
        elif count_numbers(row.cells) >= 2 and given:
            grid.rows.append(row)
        elif numeric_roles(row.cells) >= 2 or row.cells == grid.header[: len(row.cells)]:
            continue
        elif (
            index == 0
            and (given or all(is_blank(cell) for cell in row.cells))
            and all(re.fullmatch(UNIT, x, re.I) for x in given.values())
        ):
            grid.units |= given
        elif all(is_blank(cell) for cell in row.cells):
            continue
        else:
            apart = row.number > last and (grid.remarks or row.number > rows[index - 1].number + 1)
            nameless = name_column is not None and not row.at(name_column) and not given
            is_remark = (
                (apart and not count_numbers(given.values()))
                or nameless
                or REMARK.match(plain(next(filter(None, row.cells), "")))
            )
            (grid.remarks if is_remark else grid.rows).append(row)


def is_total(row: Row, grid: Grid, placed: bool) -> bool:
    """A petrol station may be called Total, so a row with a place must add up as well."""
    labelled = any(TOTAL.fullmatch(plain(cell)) for cell in row.cells if len(str(cell)) < 20)
    if labelled != placed:
        return labelled
    if not labelled and sum(cell != "" for cell in row.cells) > 1:
        return False
    demand = grid.layout["demand"]
    return len(grid.rows) > 2 and any(
        math.isclose(total, sum(readings(x.at(demand))[0].get(mark, 0) for x in grid.rows))
        for mark, total in readings(row.at(demand))[0].items()
    )


def refuse_spilt_cells(grid: Grid, width: int) -> None:
    """A separator inside a number or a name pushes the rest of its row to the right."""
    start = width if width - 1 in grid.layout.values() else width - 1
    for row in grid.rows:
        if len(row.cells) > width and count_numbers(row.cells[start:]):
            raise InputError(
                f"Row {row.number}, {headers.quoted(row.cells)}, has {len(row.cells)} cells "
                f"under {width} headings. Put quotation marks around a name or a number that "
                "holds the separator, or give every column a heading."
            )

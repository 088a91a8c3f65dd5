"""Routes as CSV, as a workbook, and as a VRPLIB solution."""

import csv
from pathlib import Path

from vrp_kit.cvrp.solution import Solution
from vrp_kit.cvrp.writers.stops import FORMAT_VERSION, Table, route_table, stop_table, tidy

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(solution: Solution, path: Path) -> None:
    """With a byte-order mark, which Excel needs to show Chinese."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        rows = ([defused(cell) for cell in row] for row in stop_table(solution))
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)


def defused(cell: str | float) -> str | float:
    """CSV has no types, so only an apostrophe stops a spreadsheet from running a name."""
    return (
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
    )


def write_xlsx(solution: Solution, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    instance = solution.instance
    summary: Table = [
        ["item", "value", "unit"],
        ["length", tidy(solution.length), instance.unit],
        ["total demand", tidy(instance.demands.sum()), instance.demand_unit],
        ["capacity", tidy(instance.capacity), instance.demand_unit],
        ["method", solution.method],
        ["format version", FORMAT_VERSION],
    ]
    book = Workbook()
    book.remove(book.worksheets[0])
    tables = {"Stops": stop_table(solution), "Routes": route_table(solution), "Summary": summary}
    for title, table in tables.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for row, values in enumerate(table, 1):
            for column, value in enumerate(values, 1):
                cell = sheet.cell(row, column)
                if isinstance(value, str):
                    cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", value)
                    cell.data_type, cell.number_format = "s", "@"  # text, even after an edit
                else:
                    cell.value = value
        for cell in sheet[1]:
            cell.font = Font(bold=True)
            is_wide = cell.value in ("name", "stops", "unit", "item", "value")
            sheet.column_dimensions[cell.column_letter].width = 26 if is_wide else 12
    book.save(path)


def write_sol(solution: Solution, path: Path) -> None:
    """As CVRPLIB writes them: customers by number from 1, without the depot."""
    lines = [f"Route #{n}: {' '.join(map(str, x))}" for n, x in enumerate(solution.routes, 1)]
    path.write_text("\n".join([*lines, f"Cost {tidy(solution.length)}\n"]), encoding="ascii")

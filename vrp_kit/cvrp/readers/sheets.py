"""Rows of cells, from a workbook or a DataFrame."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from vrp_kit.cvrp.instance import MAX_CUSTOMERS
from vrp_kit.cvrp.readers.nodes import too_many
from vrp_kit.cvrp.readers.numerals import Cell
from vrp_kit.errors import InputError

MAX_ROWS = MAX_CUSTOMERS + 200  # that hold anything: room for titles, totals and notes
MAX_COLUMNS = 1000
MAX_TABLE_BYTES = 50_000_000  # of text, or of a workbook once unpacked
INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\u200b\u200e\u200f\ufeff]")


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: list[Cell]  # up to the last that holds anything

    def at(self, column: int | None) -> Cell:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]  # no empty ones, and at most one more than MAX_ROWS
    name: str = ""
    separator: str = ""  # of a text file
    hidden: bool = False
    first_column: int = 1  # how positions are counted: a DataFrame without a header has a 0


def filled_rows(rows: Iterable[tuple[int, Iterable[Any]]]) -> list[Row]:
    cleaned = (Row(number, trimmed(values)) for number, values in rows)
    return list(islice((row for row in cleaned if row.cells), MAX_ROWS + 1))


def trimmed(values: Iterable[Any]) -> list[Cell]:
    cells = [cell_of(value) for value in islice(values, MAX_COLUMNS)]
    while cells and cells[-1] == "":
        cells.pop()
    return cells


def cell_of(value: Any) -> Cell:
    if isinstance(value, float | np.floating):
        value = float(str(value))  # through its digits, so that a 32-bit 0.1 is 0.1
        return "" if np.isnan(value) else str(int(value)) if value.is_integer() else value
    return "" if value is None else INVISIBLE.sub("", str(value)).strip()


def frame_sheet(frame: Any) -> Sheet:
    """Rows are counted from 1. An index counts as a column if it has a name or holds text."""
    if len(frame) > MAX_ROWS:
        frame = frame.dropna(how="all").head(MAX_ROWS + 1)
    bare = all(isinstance(label, int | np.integer) for label in frame.columns)
    header = [x[-1] or x[0] if isinstance(x, tuple) else x for x in frame.columns]
    header = [re.sub(r"^Unnamed: \d+$", "", str(label)) for label in header]
    columns = [frame.iloc[:, i] for i in range(min(len(header), MAX_COLUMNS))]
    for level, name in reversed(list(enumerate(frame.index.names))):
        index = frame.index.get_level_values(level)
        if (name or index.dtype.kind not in "iu") and name not in header:
            header, columns = [name or "", *header], [index, *columns]
    values = [
        [None if absent else x for x, absent in zip(column.to_numpy(), column.isna(), strict=True)]
        for column in columns
    ]
    rows = [(0, () if bare else header), *enumerate(zip(*values, strict=True), 1)]
    return Sheet(filled_rows(rows), first_column=0 if bare else 1)


def workbook_sheets(data: bytes) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(x.file_size for x in parts if x.filename.endswith(".xml")) > MAX_TABLE_BYTES:
            raise too_many(f"The workbook unpacks to over {MAX_TABLE_BYTES // 10**6} MB")
        with (
            warnings.catch_warnings(action="ignore"),  # about styles, which we do not read
            closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as values,
            closing(load_workbook(io.BytesIO(data), read_only=True)) as formulas,
        ):
            return [
                Sheet(filled_rows(shown(a, b)), a.title, hidden=a.sheet_state != "visible")
                for a, b in zip(values.worksheets, formulas.worksheets, strict=True)
            ]
    except InputError:
        raise
    except Exception as error:  # a damaged workbook can raise nearly anything in openpyxl
        raise InputError(
            "This is not an xlsx workbook, or it is damaged. Save it again as .xlsx or .csv."
        ) from error


def shown(values: Any, formulas: Any) -> Iterator[tuple[int, Iterable[Any]]]:
    """What the spreadsheet shows. A formula that was never calculated stays as its text."""
    values.reset_dimensions()  # some programs state them wrongly
    formulas.reset_dimensions()
    for number, pair in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        yield number, map(shown_cell, *pair)


def shown_cell(cell: Any, formula: Any) -> Any:
    if cell.value is None:
        return formula.value if cell.data_type == "n" else None
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # 7, shown as 007
    return cell.value

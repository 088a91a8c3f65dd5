"""From a user's file to an instance. docs/files.md describes what is understood."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from vrp_kit.cvrp.instance import Instance, positive_capacity
from vrp_kit.cvrp.readers.nodes import Columns, Depot, Options, Reading, too_many
from vrp_kit.cvrp.readers.sheets import MAX_TABLE_BYTES, frame_sheet, workbook_sheets
from vrp_kit.cvrp.readers.table import read_table
from vrp_kit.cvrp.readers.text import SEPARATORS, decode, text_sheet
from vrp_kit.cvrp.readers.vrplib import is_vrplib, read_vrplib
from vrp_kit.errors import InputError, require_choice

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_MATRIX_BYTES = 300_000_000
ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_instance(
    path: "str | Path | DataFrame",
    capacity: float | None = None,
    depot: Depot | None = None,
    encoding: str | None = None,
    *,
    columns: Columns | None = None,
    sheet: str | int | None = None,
    distances: str | None = None,
    decimal: str | None = None,
    quiet: bool = False,
) -> Instance:
    """Read CSV, TSV, text columns, xlsx, VRPLIB or a DataFrame, and say what was understood.

    capacity   what one vehicle carries, in the demands' unit; it overrules the file's
    depot      its name or id, or two coordinates
    encoding   of a text file; UTF-8, UTF-16 and GBK are recognised without it
    columns    {"x": "East", "y": "North", "demand": "Boxes"}; also lon, lat, name and id
    sheet      of a workbook: a name, or a position from 1
    distances  "rounded" or "real", to overrule the file's own rule
    decimal    "." or ",", for numbers such as 1,234 that could be read either way
    quiet      do not print the account, which goes to standard error; warnings remain
    """
    reading = read(path, Options(capacity, depot, encoding, columns, sheet, distances, decimal))
    if not quiet:
        print(reading, file=sys.stderr)
    return reading.instance


def read(source: "str | Path | DataFrame", options: Options) -> Reading:
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        check(options, "a DataFrame", "encoding", "sheet")
        return read_table([frame_sheet(source)], "", options)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give a file's path or a DataFrame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > MAX_MATRIX_BYTES:
            raise too_many(f"The file is over {MAX_MATRIX_BYTES // 10**6} MB")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return read_bytes(data, as_typed(path.stem), options)


def read_bytes(data: bytes, name: str, options: Options) -> Reading:
    """The contents decide the format, whatever the file's name ends in."""
    if not data.strip():
        raise InputError("The file is empty. Save the table of customers in it.")
    if data.startswith(OLD_EXCEL):
        raise InputError("This is an old .xls workbook, or has a password. Save it as plain .xlsx.")
    if data.startswith(ZIP):
        check(options, "a workbook", "encoding")
        return read_table(workbook_sheets(data), name, options)
    if len(data) > MAX_TABLE_BYTES and b"EXPLICIT" not in data[:20_000].upper():
        raise too_many(f"The file is over {MAX_TABLE_BYTES // 10**6} MB")
    text, encoding = decode(data, options.encoding)
    if is_vrplib(text):
        check(options, "a VRPLIB file", "columns", "sheet", "decimal")
        return read_vrplib(text, name, options)
    check(options, "a text file", "sheet")
    sheet = text_sheet(text)
    reading = read_table([sheet], name, options)
    doubt = " If names look wrong, give encoding=." * (not (options.encoding or text.isascii()))
    reading.choices.append(
        f"Text in {encoding}, separated by {SEPARATORS[sheet.separator]}.{doubt}"
    )
    return reading


def check(options: Options, kind: str, *pointless: str) -> None:
    """An option that would have no effect is a mistake too."""
    for name in pointless:
        if getattr(options, name) is not None:
            raise InputError(f"This is {kind}, to which {name}= does not apply. Leave it out.")
    if options.capacity is not None:
        positive_capacity(options.capacity)
    if options.distances is not None:
        require_choice("distances", options.distances, ("rounded", "real"))
    if options.decimal not in (None, ".", ","):
        raise InputError(f'decimal must be "." or ","; got {options.decimal!r}.')


def as_typed(text: str) -> str:
    """A file name or an argument as it was typed, even under an ASCII locale."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")

"""Rows of cells, from text with separators or in columns."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from vrp_kit.cvrp.readers.headers import BRACKETS, FILLERS, OWNERS, heading, numeric_roles
from vrp_kit.cvrp.readers.numerals import UNIT, count_numbers
from vrp_kit.cvrp.readers.sheets import MAX_ROWS, Row, Sheet, filled_rows
from vrp_kit.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030"]  # GB18030 contains GBK
ALIGNED, SPACE = "  ", " "
SEPARATORS = {  # the likeliest first
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "|": "bars",
    "；": "semicolons",
    "，": "commas",
    "、": "commas",
    ALIGNED: "runs of spaces",
    SPACE: "spaces",
}
WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
PHRASE = re.compile(r'"([^"]*)"(?!\S)|(\S+(?:[ \xa0]\S+)*)')  # single spaces stay inside it
GLUED = re.compile(r"(\d -?\d[\d.,]*|\S -?\d+[.,]\d+)$|^-?\d+[.,]\d+ ")
SAMPLE = 120  # lines


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with plain line ends, and the name of its encoding."""
    from charset_normalizer import from_bytes

    if encoding is None:
        plausible = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.5)  # names can look odd
        best = min(plausible, key=lambda match: match.encoding != "utf_8", default=None)
        if best is None:
            raise InputError(
                "The file is not text in UTF-8, UTF-16 or GBK. Save it as .xlsx, or give "
                "encoding= (--encoding), such as cp1252 for western Europe or big5."
            )
        encoding = best.encoding
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, TypeError):
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16 or gbk.") from None
    except UnicodeError:
        raise InputError(f"The file is not in {encoding}. Give another encoding=.") from None
    return re.sub(r"\r\n?", "\n", text), codecs.lookup(encoding).name


def text_sheet(text: str) -> Sheet:
    sample = "\n".join(x[0][:5000] for x in islice(re.finditer(r"(?m)^.*\w.*", text), SAMPLE))
    separator = separator_of(sample)
    return Sheet(filled_rows(split(text, separator)), separator=separator)


def separator_of(sample: str) -> str:
    """The likeliest one that lays bare a header, and about as many numbers as any other."""
    scores = {}
    for separator in SEPARATORS:
        rows = [cells for _, cells in split(sample, separator, check=False) if len(cells) > 1]
        if separator == ALIGNED and any(GLUED.search(cell) for row in rows for cell in row):
            continue
        if rows and (separator != "\t" or not indented_by_tabs(rows)):
            numbers = sum(min(count_numbers(row), 3) for row in rows)
            scores[separator] = min(max(map(numeric_roles, rows)), 3), numbers
    most = max((numbers for _, numbers in scores.values()), default=0)
    headed = [x for x, (roles, numbers) in scores.items() if roles == 3 and numbers >= most / 2]
    return next(iter(headed or [x for x in scores if scores[x][1] >= 0.8 * most]), ",")


def indented_by_tabs(rows: list[list[str]]) -> bool:
    """Typed tables are lined up with one tab here and two there, so cells differ in number."""
    full = [row for row in rows if count_numbers(row) >= 3]
    ends = {max(i for i, cell in enumerate(row) if cell.strip()) for row in full}
    return len(ends) > 1 and len({sum(map(bool, row)) for row in full}) == 1 and shifted(full)


def shifted(rows: list[list[str]]) -> bool:
    """Whether the third number stands in different columns."""
    return len({[i for i, x in enumerate(row) if count_numbers([x])][2] for row in rows}) > 1


def split(text: str, separator: str, check: bool = True) -> Iterator[tuple[int, list[str]]]:
    if separator in (ALIGNED, SPACE):
        lines = ((n, x) for n, x in enumerate(io.StringIO(text), 1) if not x.isspace())
        kept = list(islice(lines, MAX_ROWS + 1))
        yield from aligned(kept) if separator == ALIGNED else ((n, words(x)) for n, x in kept)
        return
    if separator == ",":  # two keyboards, one file: a full-width comma beside a number
        text = re.sub(r'(?m)^[^"\n]*，[^"\n]*$', lambda x: mixed_commas(x[0]), text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if check and reader.line_num > number and swallows_rows(cells, separator):
                raise csv.Error
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise InputError(f'Row {number} opens a quotation mark ("). Close it.') from None


def mixed_commas(line: str) -> str:
    return line if count_numbers(line.split(",")) >= 3 else re.sub("，(?=[-\\d ])", ",", line)


def swallows_rows(cells: list[str], separator: str) -> bool:
    inner = (line for cell in cells if "\n" in cell for line in cell.split("\n"))
    return any(count_numbers(line.split(separator)) >= 3 for line in inner)


def words(line: str) -> list[str]:
    """Cut at every space, but keep headings such as "X coord (km)" and "Customer ID" whole."""
    cells = [quoted or bare for quoted, bare in WORD.findall(line)]
    is_header = numeric_roles(cells) >= 2 and not count_numbers(cells)
    joined = cells[:1]
    for cell in cells[1:]:
        if is_header:
            owned = re.fullmatch(OWNERS, joined[-1], re.I) and heading(cell).role in ("id", "name")
            belongs = owned or BRACKETS.fullmatch(cell) or re.fullmatch(FILLERS, cell, re.I)
        else:
            belongs = re.fullmatch(UNIT, cell) if count_numbers(joined[-1:]) else None
        joined[-1:] = [f"{joined[-1]} {cell}"] if belongs else [joined[-1], cell]
    return joined


def aligned(lines: list[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    """Where the columns line up, a gap in a row is an empty cell."""
    rows = [(number, list(PHRASE.finditer(line.replace("\u3000", "  ")))) for number, line in lines]
    width = max((len(row) for _, row in rows), default=0)
    columns = zip(*(row for _, row in rows if len(row) == width), strict=True)
    spans = [(min(x.start() for x in column), max(x.end() for x in column)) for column in columns]
    for number, row in rows:
        places = list(range(len(row)))
        if len(row) < width:
            found = [
                i for x in row for i, (a, b) in enumerate(spans) if x.start() < b and a < x.end()
            ]
            places = found if len(set(found)) == len(found) == len(row) else places
        cells = {place: x[1] or x[2] or "" for place, x in zip(places, row, strict=True)}
        yield number, [cells.get(place, "") for place in range(max(places) + 1)]


def with_whole_names(rows: list[Row], column: int, width: int, before_number: bool) -> list[Row]:
    """Where single spaces separate the cells, a row's spare words belong to its name."""
    mended = []
    for number, cells in rows:
        end = column + 1 + max(0, len(cells) - width)
        while before_number and end < len(cells) - 2 and not count_numbers(cells[end : end + 1]):
            end += 1
        name = " ".join(map(str, cells[column:end]))
        mended.append(Row(number, [*cells[:column], name, *cells[end:]]))
    stems = {
        str(row.at(column)).rpartition(" ")[0]
        for row in mended
        if str(row.at(column))[-1:].isdecimal()
    }
    for row in mended:
        if row.at(column) and row.at(column) in stems:  # "shop 6 78.8 7" among "shop 5 75.4 53.8 1"
            raise InputError(
                f"Row {row.number}, {' '.join(map(str, row.cells))[:60]!r}, seems to lack a value. "
                "Fill it in, or separate the cells with commas."
            )
    return mended

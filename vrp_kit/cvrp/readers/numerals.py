"""Numbers as people write them: 1,234.5 or 1.234,5, "9 kg", 59°54′08″N."""

import math
import re
import unicodedata
from collections.abc import Iterable

Cell = str | float  # a float where a workbook or a DataFrame stored a fraction as a number

UNIT = (
    r"kgs?|g|t|tons?|tonnes?|lbs?|l|lit(?:re|er)s?|m3|cbm|pcs|pieces?|units?|box(?:es)?|cases?"
    r"|pallets?|km|m|mi|miles?|ft|deg(?:rees?)?|°|千克|公斤|[吨噸斤升件箱个個份袋桶台]|立方米"
    r"|千米|公里|米|度"
)
AMOUNT = re.compile(rf"([-+]?[.,]?\d[\d.,' ]*?(?:e[-+]?\d+)?) ?({UNIT})?", re.I)
PART = r"\d+(?:[.,]\d+)?"
ANGLE = re.compile(
    rf"([-+NSEW]?) ?({PART}) ?(?:[°度] ?(?:({PART}) ?['′’分] ?(?:({PART}) ?(?:[\"”秒]|''|′′))?)?)?"
    r" ?([NSEW]?)",
    re.I,
)
WITH_MARK = {  # the whole part, plain or in groups of three; then the fraction and the exponent
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other}' ])\d{{3}}(\2\d{{3}})*)([{mark}]\d*)?(e[-+]?\d+)?",
        re.I,
    )
    for mark, other in (".,", ",.")
}
BLANKS = ("", "-", "--", "—", "——", "–", "/", "na", "n/a", "nan", "none", "null", "无", "無")


def plain(cell: Cell) -> str:
    """Without full-width forms, typographic minus signs or odd spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(cell)).replace("−", "-").split())


def is_blank(cell: Cell) -> bool:
    return plain(cell).lower() in BLANKS


def readings(cell: Cell) -> tuple[dict[str, float], str]:
    """The cell's value under each decimal mark that makes sense of it, and its unit."""
    if isinstance(cell, float):
        return (dict.fromkeys(".,", cell) if math.isfinite(cell) else {}), ""
    match = AMOUNT.fullmatch(plain(cell)) if len(cell) < 80 else None
    if not match:
        return {}, ""
    digits, values = match[1].strip(), {}
    for mark, other in ".,", ",.":
        if WITH_MARK[mark].fullmatch(digits):
            values[mark] = float(re.sub(f"[{other}' ]", "", digits).replace(",", "."))
    return {mark: x for mark, x in values.items() if math.isfinite(x)}, match[2] or ""


def degrees(cell: Cell, hemispheres: str = "NSEW") -> float | None:
    """An angle has no thousands, so either mark is a decimal one."""
    match = ANGLE.fullmatch(plain(cell)) if len(str(cell)) < 80 else None
    if not match:
        values = list(readings(cell)[0].values())
        return values[0] if values and not readings(cell)[1] else None
    side = (match[1] + match[5]).upper()
    whole, minutes, seconds = (float((x or "0").replace(",", ".")) for x in match.group(2, 3, 4))
    if side not in ("", "+", "-", *hemispheres) or max(minutes, seconds) > 60:
        return None
    return (-1 if side in ("-", "S", "W") else 1) * (whole + minutes / 60 + seconds / 3600)


def is_number(cell: Cell) -> bool:
    return bool(readings(cell)[0]) or ("°" in str(cell) and degrees(cell) is not None)


def count_numbers(cells: Iterable[Cell]) -> int:
    return sum(map(is_number, cells))


def marks_in_use(cells: Iterable[Cell]) -> set[str]:
    """51,2 and 1.234,5 prove a decimal comma. 1,234 proves nothing."""
    return {mark for values, _ in map(readings, cells) if len(values) == 1 for mark in values}

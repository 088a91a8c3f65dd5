"""Instance files: our JSON, and the standard text of flexible job-shop benchmarks."""

import json
import re
import unicodedata
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from vrp_kit.errors import InputError
from vrp_kit.factory.instance import Instance, Machine, Order
from vrp_kit.factory.validation import MOST_STEPS, require_count
from vrp_kit.files import replacing

LARGEST_FILE = 5_000_000  # bytes
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030"]
Line = tuple[int, list[str]]  # its number, and its words
Jobs = list[list[dict[int, int]]]


def read_instance(path: str | Path, machine_base: int | str = "auto") -> Instance:
    """`machine_base` is the number of a text file's first machine: 0, 1 or "auto"."""
    from charset_normalizer import from_bytes

    path = Path(path).expanduser()
    if str(machine_base) not in ("0", "1", "auto"):
        raise InputError(f"machine_base must be 0, 1 or 'auto'; got {machine_base!r}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give one of its files.")
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path.name} is larger than the limit, {LARGEST_FILE // 10**6} MB.")
    readings = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1.5)
    reading = min(readings, key=lambda match: match.encoding != "utf_8", default=None)
    if reading is None:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or GBK. Save it as UTF-8.")
    text = str(reading).lstrip("\ufeff")
    try:
        if not text.strip():
            raise InputError("The file is empty.")
        if text.lstrip().startswith(("{", "[")) or path.suffix.lower() == ".json":
            instance = Instance.from_json(load_json(text))
            if str(machine_base) == "1":
                raise InputError("JSON counts machines from 0. Leave out the machine base.")
        else:
            instance = parse_job_shop(text, str(machine_base))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    return instance if instance.name else replace(instance, name=path.stem)


def write_instance(instance: Instance, path: str | Path) -> None:
    """JSON, with a line for each row of the map, machine, vehicle and order."""

    def entry(key: str, value: Any) -> str:
        if value and key in ("map", "machines", "agvs", "orders"):
            return f'"{key}": [\n    ' + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        return f'"{key}": {json.dumps(value, ensure_ascii=False)}'

    entries = [entry(key, value) for key, value in instance.to_json().items()]
    with replacing(path) as scratch:
        scratch.write_text("{\n  " + ",\n  ".join(entries) + "\n}\n", "utf-8")


def load_json(text: str) -> Any:
    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if (key := key.strip().lower()) in found:
                raise InputError(f"The field {key!r} is given twice. Keep one.")
            found[key] = value
        return found

    def number(word: str) -> float:
        return int(float(word)) if float(word).is_integer() else float(word)

    try:
        return json.loads(text, object_pairs_hook=fields, parse_float=number)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        near = " ".join(text[max(0, error.pos - 20) : error.pos + 20].split())
        raise InputError(
            f"This is not valid JSON at line {error.lineno}, near {near!r}: {error.msg}. JSON has "
            "no comments, no ``` fences, no single quotes, and no comma before a closing bracket."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid JSON: {error}.") from None


def parse_job_shop(text: str, base: str) -> Instance:
    """A header of jobs and machines. Then for each job its operations, and for each its pairs."""
    lines = lines_of_numbers(text)
    if 2 <= len(lines[0][1]) <= 3:
        machines, orders = read_shop(lines, header=len(lines[0][1]))
    else:
        machines, orders = read_unbroken(lines)
    first = first_machine({m for x in orders for options in x for m in options}, machines, base)
    shifted = [[{m - first: time for m, time in x.items()} for x in order] for order in orders]
    orders_of_parts = tuple(Order(tuple(order)) for order in shifted)
    return Instance(orders_of_parts, (Machine(),) * machines, max_steps=MOST_STEPS)


def lines_of_numbers(text: str) -> list[Line]:
    """Without comments, empty lines, and the titles and notes around the numbers."""
    rows = [x.partition("#")[0] for x in unicodedata.normalize("NFKC", text).splitlines()]
    numeric = [i for i, row in enumerate(rows) if re.fullmatch(r"\W*\d[\d\W]*", row[:200])]
    if not numeric:
        raise InputError("It has no line of numbers. Start with the numbers of jobs and machines.")
    first = numeric[0]
    while re.search(r"\d[-/:]\d", rows[first]) and first < numeric[-1]:  # a date under the title
        first = numeric[numeric.index(first) + 1]
    rows[first] = re.sub(r"^(\s*\d+[\s;]+\d+[\s;]+\d+),(\d)", r"\1.\2", rows[first])  # as in 1,5
    words = (re.findall(r'[^\s,;|"\x1a]+', row) for row in rows[first:])
    lines = [(number, row) for number, row in enumerate(words, first + 1) if row]
    while not lines[-1][1][0][0].isdigit() and lines[-1][0] > numeric[-1] + 1:
        lines.pop()
    return lines


def read_shop(lines: list[Line], header: int) -> tuple[int, Jobs]:
    """The first `header` numbers are the jobs, the machines and perhaps the mean flexibility."""
    words = [(number, word) for number, row in lines for word in row]
    if len(words) < 2:
        raise InputError(f"Line {words[0][0]} should hold the numbers of jobs and of machines.")
    jobs, machines = whole(*words[0]), whole(*words[1])
    require_count("orders", jobs)
    require_count("machines", machines)
    try:
        return machines, read_jobs(words[header:], range(jobs), words[0][0])
    except InputError:
        if len(lines) == 1 + jobs:  # a job on each line, so the mistake can be placed
            for j, (number, row) in enumerate(lines[1:]):
                read_jobs([(number, word) for word in row], range(j, j + 1), number)
        raise


def read_unbroken(lines: list[Line]) -> tuple[int, Jobs]:
    """With the header not on a line of its own, only the counts can tell where it ends."""
    readings = []
    for header in 2, 3:
        with suppress(InputError):
            readings.append(read_shop(lines, header))
    if len(readings) != 1:
        raise InputError(
            f"Line {lines[0][0]} should hold the numbers of jobs and of machines, and perhaps the "
            f"mean machines per operation; it holds {' '.join(lines[0][1])[:60]!r}."
        )
    return readings[0]


def whole(line: int, word: str) -> int:
    if not re.fullmatch(r"\d{1,15}(\.0*)?", word):
        raise InputError(
            f"Line {line} holds {word[:30]!r}, where a whole number of 0 or more belongs. "
            "If times have fractions, give them in a finer unit."
        )
    return int(word.partition(".")[0])


def read_jobs(numbered_words: list[tuple[int, str]], jobs: range, line: int) -> Jobs:
    words = iter(numbered_words)

    def take(what: str) -> int:
        nonlocal line
        line, word = next(words, (line, ""))
        if not word:
            raise InputError(
                f"Line {line} ends too soon: {what} is missing. The file is cut short, or a count "
                "is too high. (Jobs and operations are counted from 1 here.)"
            )
        return whole(line, word)

    orders: Jobs = []
    for j in jobs:
        orders.append([])
        for k in range(take(f"job {j + 1}")):
            name = f"operation {k + 1} of job {j + 1}"
            options: dict[int, int] = {}
            for _ in range(take(name)):
                machine = take(f"a machine of {name}")
                if machine in options:
                    raise InputError(f"Line {line}: {name} names machine {machine} twice.")
                options[machine] = take(f"a time of {name}")
                if not options[machine]:
                    raise InputError(f"Line {line}: {name} has a time of 0. The least is 1.")
            if not options:
                raise InputError(f"Line {line}: {name} has no machine. Give it at least one.")
            orders[-1].append(options)
        if not orders[-1]:
            raise InputError(f"Line {line}: job {j + 1} has no operations. Give it at least one.")
    if surplus := next(words, None):
        raise InputError(
            f"Line {surplus[0]} has surplus numbers after job {jobs.stop}, from "
            f"{surplus[1][:30]!r} on. Remove them, or correct the count of jobs or operations."
        )
    return orders


def first_machine(used: set[int], count: int, base: str) -> int:
    if base == "auto" and 0 in used and count in used:
        raise InputError(
            f"It declares {count} machines, but names both machine 0 and machine {count}. "
            "Number them from 0 or from 1."
        )
    first = int(0 not in used) if base == "auto" else int(base)
    if strays := [m for m in sorted(used) if not first <= m < first + count]:
        raise InputError(
            f"It names machine {strays[-1]}, but its {count} machines are {first} to "
            f"{first + count - 1}. Correct the file, or the machine base (--machine-base)."
        )
    if base == "auto" and first == 1 and count not in used:
        warnings.warn(
            f"The file names neither machine 0 nor machine {count}, so its machines are taken to "
            "count from 1. If they count from 0, give machine_base=0 (--machine-base 0).",
            stacklevel=4,
        )
    return first

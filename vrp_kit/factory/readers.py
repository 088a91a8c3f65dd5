"""Instance files: our JSON, and the standard text of flexible job-shop benchmarks."""

import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from vrp_kit.errors import InputError
from vrp_kit.factory.instance import Instance, Machine, Order
from vrp_kit.factory.validation import MOST_STEPS, require_count
from vrp_kit.files import replacing

LARGEST_FILE = 10_000_000  # bytes
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030"]
Line = tuple[int, list[str]]  # its number, and its words


def read_instance(path: str | Path, machine_base: int | str = "auto") -> Instance:
    """`machine_base` is the number of a text file's first machine: 0, 1 or "auto"."""
    from charset_normalizer import from_bytes

    path = Path(path).expanduser()
    if str(machine_base) not in ("0", "1", "auto"):
        raise InputError(f"machine_base must be 0, 1 or 'auto'; got {machine_base!r}.")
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
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid JSON: {error}. Mend it there.") from None


def parse_job_shop(text: str, base: str) -> Instance:
    """A header of jobs and machines. Then for each job its operations, and for each its pairs."""
    cut = (re.sub(r"[,;]", " ", x.partition("#")[0]).split() for x in text.splitlines())
    lines = [(number, words) for number, words in enumerate(cut, 1) if words]
    if not lines:
        raise InputError(
            "The file is empty. It should start with the numbers of jobs and machines."
        )
    (number, header), *body = lines
    if len(header) == 4 and re.search(rf"\s{header[2]},{header[3]}\b", text[:2000]):
        header.pop()  # a decimal comma in the mean flexibility
    if not 2 <= len(header) <= 3 or not re.fullmatch(r"[\d.]+", header[-1]):
        raise InputError(
            f"Line {number} should hold the numbers of jobs and of machines, and perhaps the mean "
            f"machines per operation; it holds {' '.join(header)[:60]!r}. Start comments with #."
        )
    jobs, machines = (whole(number, word) for word in header[:2])
    require_count("orders", jobs)
    require_count("machines", machines)
    if len(body) == jobs:  # a job on each line, so a mistake can be placed
        orders = [read_jobs([line], range(j, j + 1))[0] for j, line in enumerate(body)]
    else:
        orders = read_jobs(body, range(jobs))
    first = first_machine({m for x in orders for options in x for m in options}, machines, base)
    shifted = [[{m - first: time for m, time in x.items()} for x in order] for order in orders]
    orders_of_parts = tuple(Order(tuple(order)) for order in shifted)
    return Instance(orders_of_parts, (Machine(),) * machines, max_steps=MOST_STEPS)


def whole(line: int, word: str) -> int:
    if not re.fullmatch(r"\d{1,15}(\.0*)?", word):
        raise InputError(
            f"Line {line} holds {word[:30]!r}, where a whole number of 0 or more belongs. "
            "If times have fractions, give them in a finer unit."
        )
    return int(word.partition(".")[0])


def read_jobs(lines: list[Line], jobs: range) -> list[list[dict[int, int]]]:
    words: Iterator[tuple[int, str]] = ((n, word) for n, row in lines for word in row)
    line = lines[0][0] if lines else 1

    def take(what: str) -> int:
        nonlocal line
        line, word = next(words, (line, ""))
        if not word:
            raise InputError(
                f"Line {line} ends too soon: {what} is missing. The file is cut short, or a count "
                "is too high. (Jobs and operations are counted from 1 here.)"
            )
        return whole(line, word)

    orders: list[list[dict[int, int]]] = []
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
            f"Line {surplus[0]} has surplus numbers after job {jobs.stop}, from {surplus[1][:30]!r} "
            "on. Remove them, or correct the count of jobs or operations."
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

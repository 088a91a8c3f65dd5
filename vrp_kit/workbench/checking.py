"""Reading JSON as people type it, and checking it. A refusal begins with the name of the field."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from numbers import Real
from typing import Annotated, Any
from unicodedata import normalize

import pydantic
from pydantic import AfterValidator, AllowInfNan, BeforeValidator, Strict
from typing_extensions import TypedDict

from vrp_kit.errors import InputError, require_type
from vrp_kit.files.text import decode, encoding_of

LONGEST_ID = 60
WINDOWS_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")  # no file has these names
MOST_MESSAGES = 3
MESSAGES = {  # for pydantic's types of error
    "missing": "is missing.",
    "extra_forbidden": "is not a field. Choose among: {fields}.",
    "dict_type": "must be names and values, in braces.",
    "list_type": "must be a list, in square brackets; got {input!r:.80}.",
    "too_short": "is an empty list. Give at least one.",
    "too_long": "has more than the limit of {max_length:,}. Give fewer.",
    "int_type": "must be a whole number; got {input!r:.80}.",
    "float_type": "must be a finite number; got {input!r:.80}.",
    "finite_number": "must be a finite number; got {input!r:.80}.",
    "bool_type": "must be true or false; got {input!r:.80}.",
    "string_type": "must be text; got {input!r:.80}.",
    "greater_than_equal": "must be at least {ge:,}; got {input!r:.80}.",
    "less_than_equal": "must be at most {le:,}; got {input!r:.80}.",
    "value_error": "{error}",
}
MOST_BYTES = 5_000_000
CURES = {  # by how the text goes on from the place of the mistake
    ("//", "/*", "#"): "Remove the comment, which JSON does not allow.",
    ("```",): "Remove the lines of ``` around it.",
    ("True", "False", "None"): "Write true, false and null for Python's True, False and None.",
    ("'",): 'Use " for quotes.',
    ("\\",): "In a path, write / or \\\\ for each \\.",
}

no_other_fields = pydantic.with_config({"extra": "forbid"})
adapter_of = lru_cache(maxsize=256)(pydantic.TypeAdapter)


def parse(text: str | bytes) -> Any:
    """The value that a definition's text, or its file's content, holds."""
    require_type("definition: the text", text, str | bytes, "a str or bytes")  # type: ignore[arg-type]
    if len(text) > MOST_BYTES:
        raise InputError(f"definition: it is longer than the limit of {MOST_BYTES:,} bytes.")
    text = text_of(text) if isinstance(text, bytes) else text.removeprefix("\ufeff")
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}, is not JSON ({error.msg})"
        raise InputError(f"definition: {problem}. {cure_of(error)}") from error
    except InputError:
        raise
    except (RecursionError, ValueError) as error:
        raise InputError("definition: it is nested too deeply, or a number is too long.") from error


def text_of(content: bytes) -> str:
    """The encoding is judged by the strings that are not ASCII.

    They are a word or two, and among so many English keys GBK would pass for Windows-1252.
    """
    foreign = b" ".join(part for part in content.split(b'"') if not part.isascii())
    try:
        wide = b"\0" in content  # UTF-16 or UTF-32, which JSON has a rule for
        encoding = json.detect_encoding(content) if wide else encoding_of(foreign)
        return decode(content, encoding).content
    except InputError as error:
        raise InputError("definition: it cannot be read as text. Save it as UTF-8.") from error


def cure_of(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "It is empty. Start from a template."
    rest = error.doc[error.pos :]
    for beginnings, cure in CURES.items():
        if rest.startswith(beginnings):
            return cure
    if not rest[:1].isascii():
        return f"Type {rest[0]!r} again on an English keyboard, or put it in quotes."
    return "Look for a missing or extra comma, quote or brace."


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would silently keep the last of two equal names."""
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise InputError(f"{name}: is given twice. Remove one.")
        found[name] = value
    return found


def checked(kind: Any, value: object, where: str, cure: str = "") -> Any:
    """A copy of `value` as a `kind`, with its defaults filled in.

    Raises InputError otherwise. `where` names the value, and `cure` says where a whole one is.
    """
    try:
        return adapter_of(kind).validate_python(value)
    except pydantic.ValidationError as refusal:
        errors = refusal.errors()[:MOST_MESSAGES]
    fields = ", ".join(getattr(kind, "__annotations__", ())) or "none"
    messages = []
    for error in errors:
        path = ".".join(name for name in (where, *error["loc"]) if name and isinstance(name, str))
        problem = MESSAGES.get(error["type"], "{msg}.")
        problem = problem.format(**error, **error.get("ctx", {}), fields=fields)
        messages.append(f"{path or 'definition'}: {problem}")
    if cure and (errors[-1]["type"] == "missing" or not errors[-1]["loc"]):
        messages.append(cure)
    raise InputError(" ".join(messages))


def conforms(kind: Any, value: object) -> bool:
    """Whether something that the workbench has stored is still a `kind`, exactly as it stands."""
    try:
        adapter_of(kind).validate_python(value, strict=True)
    except pydantic.ValidationError:
        return False
    return True


def section(given: object, names: Iterable[str], where: str) -> dict[str, Any]:
    """A part of a definition that holds some of these names, and no other. None is empty."""
    fields = tuple((name, Any) for name in names)
    return checked(optional_fields(fields), {} if given is None else given, where)


@lru_cache(maxsize=256)
def optional_fields(fields: tuple[tuple[str, Any], ...]) -> type:
    """The type of a dictionary whose fields are known only while the program runs."""
    return no_other_fields(TypedDict("Section", dict(fields), total=False))  # type: ignore[operator]


@contextmanager
def naming(where: str) -> Iterator[None]:
    """Put the name of a field before any refusal in the block."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{where}: {error}") from error


def as_id(value: object) -> str:
    """An id becomes the name of a file, so it must not lead to another folder."""
    fits = isinstance(value, str) and re.fullmatch(r"\w([\w.-]*[\w-])?", value)
    if not fits or len(fits[0]) > LONGEST_ID or WINDOWS_DEVICES.fullmatch(fits[0]):
        raise InputError(
            f"{value!r:.80} cannot be an id. Use up to {LONGEST_ID} letters and digits, "
            "with - _ or . between them."
        )
    return fits[0]


def require_id(field: str, value: object) -> str:
    with naming(field):
        return as_id(value)


def twin_of(name: str, names: Collection[str]) -> str | None:
    """Another of these names that is the same file on Windows or macOS, unless `name` is there.

    Those systems ignore the letter case, and how a letter such as Å or 한 is composed.
    """

    def folded(text: str) -> str:
        return normalize("NFD", normalize("NFD", text).upper().casefold())

    twins = (other for other in names if folded(other) == folded(name))
    return None if name in names else next(twins, None)


def require_portable(field: str, name: str, names: Collection[str]) -> None:
    """A new file or folder among `names` must be able to go to any system."""
    if twin := twin_of(name, names):
        raise InputError(
            f"{field}: {name} and {twin}, which exists, are one name on Windows and macOS. "
            "Choose another."
        )
    if name not in names and WINDOWS_DEVICES.fullmatch(normalize("NFKC", name)):  # such as COM²
        raise InputError(f"{field}: Windows keeps the name {name} for a device. Choose another.")


def as_int(value: Any) -> Any:
    """3.0 and NumPy's numbers as an int. Anything else is left for pydantic to refuse."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return int(value) if is_number and value % 1 == 0 else value  # type: ignore[call-overload]


def one_of(choices: Iterable[Any]) -> AfterValidator:
    def require(value: Any) -> Any:
        if value not in choices:
            listed = ", ".join(map(str, choices))
            raise ValueError(f"{value!r:.80} is unknown. Choose one of: {listed}.")
        return value

    return AfterValidator(require)


def require_distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("one is given twice. Remove it.")
    return values


Id = Annotated[str, BeforeValidator(as_id)]
Text = Annotated[str, Strict()]
Flag = Annotated[bool, Strict()]
Whole = Annotated[int, Strict(), BeforeValidator(as_int)]
Number = Annotated[float, Strict(), AllowInfNan(False)]
Distinct = AfterValidator(require_distinct)

"""Settings are dataclasses. Forms, defaults and checks are all made from their fields."""

import dataclasses
import math
import typing
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

from vrp_kit.errors import InputError

KINDS = {
    "int": "a whole number",
    "float": "a finite number",
    "bool": "true or false",
    "str": "text",
}
GOAL = "validation_return"


class Field(NamedTuple):
    name: str
    kind: str  # one of KINDS
    default: Any
    help: str = ""
    choices: tuple[Any, ...] = ()
    least: float | None = None
    most: float | None = None
    training_only: bool = False  # idle in a test, whose model is already trained


def setting(
    default: Any,
    help: str = "",
    *,
    choices: Sequence[Any] = (),
    least: float | None = None,
    most: float | None = None,
    training_only: bool = False,
) -> Any:
    """A dataclass field with a line of help and its bounds."""
    about = {"help": help, "choices": tuple(choices), "least": least, "most": most}
    return dataclasses.field(default=default, metadata=about | {"training_only": training_only})


def fields_of(settings: type) -> list[Field]:
    """In the dataclass's own order."""
    if not (isinstance(settings, type) and dataclasses.is_dataclass(settings)):
        raise InputError(f"Settings must be a class marked @dataclass; got {settings!r}.")
    hints: dict[str, Any] = {}
    with suppress(NameError):  # annotations kept as text may name what only their module knows
        hints = typing.get_type_hints(settings)
    found = []
    for each in dataclasses.fields(settings):
        about = {name: x for name, x in each.metadata.items() if name in Field._fields[3:]}
        hint = hints.get(each.name, each.type)
        if typing.get_origin(hint) is Literal:
            about["choices"] = typing.get_args(hint)
        kind = getattr(hint, "__name__", str(hint))
        kind = kind if kind in KINDS else type(each.default).__name__
        if kind not in KINDS or each.default in (dataclasses.MISSING, None):
            raise InputError(
                f"{settings.__name__}.{each.name} needs a default that is an int, float, bool "
                "or str, so that a form can show it."
            )
        found.append(Field(each.name, kind, each.default, **about))
    return found


def checked(field: Field, value: Any, where: str) -> Any:
    """The value as a plain Python one, if it suits the field."""
    try:
        number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    except OverflowError:
        number = False
    fits = {
        "int": number and (isinstance(value, Integral) or value % 1 == 0),
        "float": number,
        "bool": isinstance(value, bool),
        "str": isinstance(value, str),
    }
    if not fits[field.kind]:
        raise InputError(f"{where}: must be {KINDS[field.kind]}; got {value!r:.80}.")
    value = {"int": int, "float": float, "bool": bool, "str": str}[field.kind](value)
    if field.choices and value not in field.choices:
        choices = ", ".join(map(str, field.choices))
        raise InputError(f"{where}: {value!r:.80} is unknown. Choose one of: {choices}.")
    if field.least is not None and value < field.least:
        raise InputError(f"{where}: must be at least {field.least:,}; got {value!r}.")
    if field.most is not None and value > field.most:
        raise InputError(f"{where}: must be at most {field.most:,}; got {value!r}.")
    return value


def section(given: Any, known: Collection[str], where: str) -> dict[str, Any]:
    """A part of a definition that holds no name but these."""
    given = {} if given is None else given
    if not isinstance(given, dict):
        raise InputError(f"{where or 'definition'}: must be names and values, in braces.")
    for name in given:
        if name not in known:
            cure = f"Choose among: {', '.join(known)}." if known else "None is taken here."
            raise InputError(f"{where}{'.' if where else ''}{name}: is not a field. {cure}")
    return given


def filled(settings: type, given: Any, where: str) -> dict[str, Any]:
    """Every setting, checked and in order. One that is not given takes its default."""
    fields = {field.name: field for field in fields_of(settings)}
    given = section(given, fields, where)
    values = {
        name: checked(field, given.get(name, field.default), f"{where}.{name}")
        for name, field in fields.items()
    }
    with naming(where):
        settings(**values)  # the dataclass may have checks of its own
    return values


@contextmanager
def naming(where: str) -> Iterator[None]:
    """Put the field's name before a refusal."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{where}: {error}") from error


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class Conditions:
    """What every algorithm meets alike. Results compare only under equal conditions."""

    step_limit: int = setting(0, "Steps that end an episode; 0 is the instance's own", least=0)


@dataclass(frozen=True)
class Training:
    episodes: int = setting(1000, "The total to train on, over all samplers", least=1, most=10**9)
    samplers: int = setting(4, "Tasks sampled for each batch, at once", least=1, most=32)
    instances_per_task: int = setting(1, "Instances that a task plays together", least=1, most=512)
    dynamic_sampling: bool = setting(False, "Idle samplers take new tasks until each has done one")
    device: str = setting("auto", "For the updates: auto, cpu, cuda:0, or card numbers such as 0,1")
    validate_every: int = setting(200, "Episodes between validations", least=1)
    validation_repeats: int = setting(3, "Runs of each validation instance", least=1, most=100)
    validators: int = setting(2, "Validation episodes at once", least=1, most=24)
    checkpoint_every: int = setting(0, "Steps between checkpoints; 0 keeps only the best", least=0)
    cores: int = setting(0, "Cores to plan for; 0 is all that the machine has", least=0, most=1024)
    selection: str = setting(GOAL, "The best model has the highest mean of this", choices=[GOAL])


@dataclass(frozen=True)
class Search:
    method: str = setting("grid", "How to pick candidates", choices=["grid", "random", "genetic"])
    trials: int = setting(12, "Candidates of a random or genetic search", least=1, most=10_000)
    population: int = setting(4, "Candidates in each generation", least=2, most=1000)
    seed: int = setting(0, "For the search's own draws", least=0, most=2**32 - 1)

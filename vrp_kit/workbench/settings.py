"""Settings are dataclasses. Forms, defaults and checks are all made from their fields."""

import dataclasses
import typing
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import pydantic

from vrp_kit.errors import InputError
from vrp_kit.workbench import checking
from vrp_kit.workbench.checking import Flag, Number, Text, Whole, checked, naming

KINDS = {"int": Whole, "float": Number, "bool": Flag, "str": Text}
GOAL = "validation_return"
STEP_LIMIT = "Steps that end an episode; 0 is the instance's own"
LOOP = "plain samples and then updates, in one process; pipeline does both at once, in several"
DYNAMIC = "Idle samplers take new tasks until each has done one. This sets loop to pipeline"
LARGEST_SEED = 2**32 - 1

Values = dict[str, Any]  # of a settings dataclass, by the names of its fields


class Field(NamedTuple):
    """One setting, as a form shows it."""

    name: str
    kind: str  # one of KINDS
    default: Any
    help: str = ""
    choices: tuple[Any, ...] = ()
    least: float | None = None
    most: float | None = None
    training_only: bool = False  # it has no effect in a test, whose model is already trained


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
    """The fields of a settings dataclass, in its own order."""
    if not (isinstance(settings, type) and dataclasses.is_dataclass(settings)):
        raise InputError(f"Settings must be a class marked @dataclass; got {settings!r}.")
    hints: dict[str, Any] = {}
    with suppress(NameError):  # annotations kept as text may name what only their module knows
        hints = typing.get_type_hints(settings)
    found = []
    for field in dataclasses.fields(settings):
        about = {name: x for name, x in field.metadata.items() if name in Field._field_defaults}
        hint = hints.get(field.name, field.type)
        if typing.get_origin(hint) is Literal:
            about["choices"] = typing.get_args(hint)
        kind = getattr(hint, "__name__", str(hint))
        if kind not in KINDS:
            kind = type(field.default).__name__
        if kind not in KINDS or field.default in (dataclasses.MISSING, None):
            raise InputError(
                f"{settings.__name__}.{field.name} needs a default that is an int, float, bool "
                "or str, so that a form can show it."
            )
        found.append(Field(field.name, kind, field.default, **about))
    return found


@lru_cache(maxsize=256)
def values_type(settings: type) -> type:
    """The type that pydantic checks a settings dataclass's values against."""
    types = {}
    for field in fields_of(settings):
        kind: Any = KINDS[field.kind]
        if field.choices:
            kind = Annotated[kind, checking.one_of(field.choices)]
        rules = pydantic.Field(field.default, validate_default=True, ge=field.least, le=field.most)
        types[field.name] = Annotated[kind, rules]
    return checking.optional_fields(tuple(types.items()))


def filled(settings: type, given: object, where: str) -> Values:
    """Every setting, checked and in order. One that is not given takes its default."""
    values = checked(values_type(settings), {} if given is None else given, where)
    with naming(where):
        settings(**values)  # the dataclass may have checks of its own
    return values


@dataclass(frozen=True)
class NoSettings:
    """Of an algorithm that has none."""


@dataclass(frozen=True)
class Conditions:
    """What every algorithm meets alike. Results compare only under equal conditions."""

    step_limit: int = setting(0, STEP_LIMIT, least=0)


@dataclass(frozen=True)
class Training:
    """The `training` part of a definition: the budget, and how the work is shared."""

    episodes: int = setting(1000, "The total to train on, over all samplers", least=1, most=10**9)
    loop: str = setting("pipeline", LOOP, choices=["plain", "pipeline"])
    samplers: int = setting(4, "Tasks sampled for each batch, at once", least=1, most=32)
    instances_per_task: int = setting(1, "Instances that a task plays together", least=1, most=512)
    dynamic_sampling: bool = setting(False, DYNAMIC)
    device: str = setting("auto", "For the updates: auto, cpu, cuda:0, or card numbers such as 0,1")
    validate_every: int = setting(200, "Episodes between validations", least=1)
    validation_repeats: int = setting(3, "Runs of each validation instance", least=1, most=100)
    validators: int = setting(2, "Validation episodes at once", least=1, most=24)
    checkpoint_every: int = setting(0, "Steps between checkpoints; 0 keeps only the best", least=0)
    cores: int = setting(0, "Cores to plan for; 0 is all that the machine has", least=0, most=1024)
    selection: str = setting(GOAL, "The best model has the highest mean of this", choices=[GOAL])


@dataclass(frozen=True)
class Search:
    """The `search` part of a definition, apart from its ranges."""

    method: str = setting("grid", "How to pick candidates", choices=["grid", "random", "genetic"])
    trials: int = setting(12, "Candidates of a random or genetic search", least=1, most=10_000)
    population: int = setting(4, "Candidates in each generation", least=2, most=1000)
    seed: int = setting(0, "For the search's own draws", least=0, most=LARGEST_SEED)

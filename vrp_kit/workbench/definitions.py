"""A definition's form: every field present, checked and in order. `planning` checks its meaning."""

from collections.abc import Mapping
from typing import Annotated, Any, NotRequired

from pydantic import AfterValidator, BeforeValidator, Field, SkipValidation
from typing_extensions import TypedDict

from vrp_kit.errors import InputError
from vrp_kit.workbench import checking
from vrp_kit.workbench.checking import Distinct, Id, Text, Whole, checked, naming, one_of, section
from vrp_kit.workbench.hardware import device_name
from vrp_kit.workbench.registry import algorithm_named, problem_named
from vrp_kit.workbench.search import checked_ranges
from vrp_kit.workbench.settings import GOAL, LARGEST_SEED, Search, Training, Values, filled

FORMAT = 1  # of definitions, and of all the JSON in a home folder
MODES = ("train", "search", "test")
MOST_SEEDS = 1000
MOST_INSTANCES = 100_000
PARTS = ("parameters", "conditions", "data", "training", "search")


def require_format(version: int) -> int:
    if version != FORMAT:
        raise ValueError(f"is {version}, and this vrp-kit reads {FORMAT}. Upgrade vrp-kit.")
    return version


Seed = Annotated[Whole, Field(ge=0, le=LARGEST_SEED)]
InstanceId = Annotated[str, BeforeValidator(str)]
InstanceIds = Annotated[list[InstanceId], Field(min_length=1, max_length=MOST_INSTANCES), Distinct]


@checking.no_other_fields
class Reference(TypedDict):
    """Names one version of a data set, and some of its instances."""

    name: Id
    version: Annotated[Whole, Field(ge=1, le=10**9)]
    digest: Text
    instances: Annotated[InstanceIds | None, Field(default=None)]  # None is all


@checking.no_other_fields
class Definition(TypedDict):
    """What to run. The parts that depend on the algorithm are checked by `complete`."""

    format: Annotated[Whole, AfterValidator(require_format), Field(default=FORMAT)]
    id: Id
    name: Annotated[Text, Field(default="")]
    problem: Text
    mode: Annotated[Text, one_of(MODES)]
    algorithm: Text
    parameters: Annotated[Values, Field(default={})]
    conditions: Annotated[Values, Field(default={})]
    seeds: Annotated[list[Seed], Field(default=[0], min_length=1, max_length=MOST_SEEDS), Distinct]
    data: Annotated[dict[str, Reference | None], SkipValidation, Field(default={})]  # by slot
    model: Annotated[Text | None, Field(default=None)]
    checkpoint: Annotated[Text | None, Field(default=None)]
    training: NotRequired[Values]
    search: NotRequired[Values]


Draft = Mapping[str, Any]  # a definition as the user gives it, which may be partial or wrong


def require_fields(draft: Draft, *names: str) -> None:
    """The only check of a draft that is still being edited."""
    checked(dict, draft, "")
    for name in names:
        if not isinstance(draft.get(name), str):
            raise InputError(f"{name}: is missing. Start from a template.")


def trains(draft: Draft) -> bool:
    """Whether it trains a network."""
    require_fields(draft, "problem", "mode", "algorithm")
    learner = algorithm_named(draft["problem"], draft["algorithm"]).learner
    return draft["mode"] in ("train", "search") and learner is not None


def slots_of(draft: Draft) -> list[str]:
    """The data sets that it needs."""
    slots = ["training", "validation"] if trains(draft) else []
    if draft["mode"] == "search":
        slots.append("tuning")
    if draft["mode"] != "train":
        slots.append("test")
    return slots


def complete(draft: object) -> Definition:
    """A new definition, in which whatever was left out has its default.

    Raises an InputError that names the field if one is unknown, missing or wrong.
    """
    given = checked(dict, draft, "")
    given = {name: x for name, x in given.items() if x is not None or name not in PARTS}
    whole: Definition = checked(Definition, given, "", "Start from a template.")
    problem = problem_named(whole["problem"])
    algorithm = algorithm_named(problem.name, whole["algorithm"])
    mode = whole["mode"]
    if mode == "train" and algorithm.learner is None:
        raise InputError(f"algorithm: {algorithm.name} learns nothing. Test or search it instead.")
    applies = {
        "model": mode == "test" and algorithm.learner is not None,
        "checkpoint": mode == "train",
        "training": trains(whole),
        "search": mode == "search",
    }
    for name, applied in applies.items():
        if not applied and whole.get(name) is not None:
            raise InputError(f"{name}: has no use in {mode} mode with {algorithm.name}. Remove it.")

    whole["parameters"] = filled(algorithm.settings, whole["parameters"], "parameters")
    whole["conditions"] = filled(problem.conditions, whole["conditions"], "conditions")
    data = section(whole["data"], slots_of(whole), "data")
    whole["data"] = {slot: reference_of(data.get(slot), slot) for slot in slots_of(whole)}
    if applies["training"]:
        whole["training"] = filled(Training, whole.get("training"), "training")
        if whole["training"]["dynamic_sampling"]:  # the plain loop has no samplers to keep busy
            whole["training"]["loop"] = "pipeline"
        with naming("training.device"):
            device_name(whole["training"]["device"])
    if applies["search"]:
        search = section(whole.pop("search", None), [*vars(Search()), "ranges"], "search")
        ranges = search.pop("ranges", algorithm.ranges)
        ranges = checked_ranges(ranges, algorithm.settings, whole["parameters"], "search.ranges")
        whole["search"] = filled(Search, search, "search") | {"ranges": ranges}
    return whole


def reference_of(given: object, slot: str) -> Reference | None:
    cure = "Give a data set's name, version and digest: `vrp-kit experiment datasets` lists them."
    return None if given is None else checked(Reference, given, f"data.{slot}", cure)


def as_training(definition: Definition, seed: int) -> Definition:
    """The definition of one training unit by itself, which its checkpoints hold."""
    data = {slot: definition["data"][slot] for slot in ("training", "validation")}
    alone = definition | {"mode": "train", "seeds": [seed], "data": data}
    alone.pop("search", None)
    return alone


def as_test(definition: Definition, reference: Reference | None, model: str | None) -> Definition:
    """A test with the same algorithm, parameters and conditions."""
    test = definition | {"mode": "test", "data": {"test": reference}}
    test |= {"model": model, "checkpoint": None}
    fields = [name for name in Definition.__annotations__ if name not in ("training", "search")]
    return {name: x for name, x in test.items() if name in fields}  # type: ignore[return-value]


def with_current_goal(stored: Any) -> Definition:
    """A stored definition may choose its best model by a goal that is no longer offered."""
    training = stored.get("training")
    if isinstance(training, dict) and training.get("selection", GOAL) != GOAL:
        return stored | {"training": training | {"selection": GOAL}}
    return stored

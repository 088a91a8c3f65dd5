"""What a test was of: the parameters that had an effect in it, and its model."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from typing_extensions import TypedDict

from vrp_kit.errors import InputError
from vrp_kit.files import bundled
from vrp_kit.workbench.definitions import Draft
from vrp_kit.workbench.registry import algorithm_named
from vrp_kit.workbench.settings import Values, fields_of
from vrp_kit.workbench.store import Home, digest, read_model


class Tested(TypedDict):
    parameters: Values
    model: str | None  # the copy that it ran, under models/
    model_name: str | None  # for people; two different models never share one


def tested_in(home: Home, test: Draft, copy: str | None, searched: Collection[str] = ()) -> Tested:
    """`copy` is of the test's model. Parameters of training count only if they were `searched`."""
    parameters = dict(test.get("parameters") or {})
    with suppress(InputError):  # the algorithm may not be registered in this process
        for field in fields_of(algorithm_named(test["problem"], test["algorithm"]).settings):
            if field.training_only and field.name not in searched:
                parameters.pop(field.name, None)
    name = model_name(home.path, test.get("model") or copy, copy) if copy else None
    return {"parameters": parameters, "model": copy, "model_name": name}


def model_name(home: Path, given: str, copy: str) -> str:
    """A bundled name. Otherwise the training or the file, and the start of the model's digest."""
    its_digest = Path(copy).stem
    if name := bundled_names().get(its_digest):
        return name
    origin = Path(given).name
    with suppress(InputError, OSError, KeyError):  # it may be gone, or trained elsewhere
        origin = training_of(home / copy)
    return f"{origin} [{its_digest[:6]}]"


@cache
def bundled_names() -> dict[str, str]:
    """By digest."""
    return {digest(file.read_bytes()): file.stem for file in bundled("pretrained").glob("*.pt")}


@lru_cache(maxsize=1024)  # a copy is named by its digest, so it never changes
def training_of(copy: Path) -> str:
    entry = read_model(copy)["workbench"]
    episodes = (entry.get("trained") or entry["validation"])["episodes"]
    return f"{entry['definition']['id']} at episode {episodes:,}"

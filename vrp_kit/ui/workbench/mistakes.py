"""Which field of a form each refusal belongs to."""

import re
from collections.abc import Collection
from copy import deepcopy
from typing import Any

from vrp_kit.errors import InputError
from vrp_kit.workbench.definitions import Draft, complete


def by_field(message: str, names: Collection[str]) -> dict[str, str]:
    """A refusal begins with a field's name, and may go on to others.

    One that names only a part, as in "parameters: width must be…", belongs to the first of that
    part's fields that it mentions.
    """
    found: dict[str, str] = {}
    any_name = "|".join(map(re.escape, names))
    for sentences in re.split(rf"(?<=\.) (?=(?:{any_name})[\w.]*: )", message):
        part, _, rest = sentences.partition(": ")
        named = [name for name in names if re.match(rf"{re.escape(name)}\b", sentences)]
        mentioned = [f"{part}.{word}" for word in re.findall(r"\w+", rest)]
        if name := next((x for x in named + mentioned if x in names), None):
            found.setdefault(name, sentences)
    return found


def mistakes_in(draft: Draft, names: Collection[str]) -> dict[str, str]:
    """A check stops at the first wrong part. So leave out what it refuses, and check again."""
    rest = deepcopy(dict(draft))
    found: dict[str, str] = {}
    while True:
        try:
            complete(rest)
            return found
        except InputError as error:
            refused = by_field(str(error), names)
        if not (new := {name: x for name, x in refused.items() if name not in found}):
            return found
        found |= new
        for name in new:
            leave_out(rest, name)
        rest.setdefault("id", "any")  # the one field that has no default


def leave_out(draft: dict[str, Any], name: str) -> None:
    *parts, field = name.split(".")
    for part in parts:
        draft = draft.get(part) or {}
    draft.pop(field, None)

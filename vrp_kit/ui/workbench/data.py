"""Choosing data sets for an experiment, and generating new ones."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from vrp_kit.errors import InputError
from vrp_kit.ui.workbench.controls import Dropdown, Line, Notice, Pages, row, show
from vrp_kit.ui.workbench.forms import FormRow, labelled
from vrp_kit.ui.workbench.markup import aside, counted, heading
from vrp_kit.ui.workbench.typed import as_runs, numbers_of, tidy, value_of
from vrp_kit.workbench import Workbench
from vrp_kit.workbench.datasets import ROLES
from vrp_kit.workbench.definitions import Draft

SLOTS = {
    "training": "to learn from",
    "validation": "picks the best model",
    "tuning": "picks the best candidate",
    "test": "to report on",
}
NO_SET = "(none)"
COLUMNS = ["name", "role", "version", "count", "standard", "error"]


class Slots(widgets.VBox):
    """`on_edit(slot, a function that gives its new reference)` is called on each choice."""

    def __init__(self, bench: Workbench, on_edit: Callable[[str, Callable[[], Any]], None]) -> None:
        self.bench = bench
        self.rows = {}
        for slot, about in SLOTS.items():
            name = labelled(Dropdown, slot, 190)
            instances = Line(
                placeholder="all", tooltip=f"{slot} instances", layout={"width": "64px"}
            )
            name.on_edit(partial(on_edit, slot, partial(self.of_another_set, slot)))
            instances.on_edit(partial(on_edit, slot, partial(self.with_other_instances, slot)))
            self.rows[slot] = FormRow(name, instances, about=about)
        about = "a set, and which of its instances, such as 0-9, 15"
        super().__init__([widgets.HTML(heading("Data", about)), *self.rows.values()])

    def fill(self, definition: Draft) -> None:
        self.data = definition["data"]
        sets = {
            x["name"]: f"{x['name']} ({x['count']:,})"
            for x in self.bench.datasets(definition["problem"])
            if not x["error"]
        }
        for slot, each in self.rows.items():
            show(each, slot in self.data)
            name, instances, _ = each.children
            reference = self.data.get(slot) or {"name": NO_SET, "instances": None}
            labels = sets | {NO_SET: NO_SET} if slot == "validation" else dict(sets)
            labels.setdefault(reference["name"], reference["name"])
            name.offer(labels, reference["name"])
            instances.put(as_runs(reference["instances"] or []), disabled=name.value == NO_SET)

    def of_another_set(self, slot: str) -> Any:
        name = self.rows[slot].children[0].value
        return None if name == NO_SET else self.bench.reference(name, slot)

    def with_other_instances(self, slot: str) -> Any:
        """On the version that it names, even if that is stale: updating is a step of its own."""
        typed = tidy(self.rows[slot].children[1].value)
        ids = None if typed.lower() in ("", "all") else list(map(str, numbers_of(typed)))
        return self.data[slot] and self.data[slot] | {"instances": ids}


class DataSets(widgets.VBox):
    def __init__(self, bench: Workbench, on_change: Callable[[], None]) -> None:
        self.bench = bench
        self.on_change = on_change
        self.listing = Pages()
        self.notice = Notice()
        self.name = labelled(Line, "new set", 190)
        self.role = labelled(Dropdown, "role", 190, options=ROLES)
        self.count = labelled(Line, "count", 190, value="100")
        self.seed = labelled(Line, "seed", 190, value="1")
        self.options = labelled(Line, "options", 190, placeholder="name=value, name=value")
        self.options_row = FormRow(self.options)
        super().__init__(
            [
                self.listing,
                FormRow(self.name, about="A name that exists gets its next version"),
                FormRow(self.role, about="Sets of different roles share no instance"),
                FormRow(self.count),
                FormRow(self.seed),
                self.options_row,
                row(self.notice.button("Generate", self.generate)),
                self.notice,
            ]
        )

    def fill(self, problem: str) -> None:
        self.problem = problem
        options = self.bench.generate_options(problem)
        sets = self.bench.datasets(problem)
        self.listing.fill([*COLUMNS[:-1], ""], [list(map(each.get, COLUMNS)) for each in sets])
        self.options_row.remark.value = aside(f"Any of: {', '.join(options)}")
        show(self.options_row, options)

    def generate(self) -> None:
        options = {}
        known = self.bench.generate_options(self.problem)
        typed = re.sub(r"\s*=\s*", "=", tidy(self.options.value)) if known else ""
        for part in re.findall(r"[^,;\s]+", typed):
            name, equals, value = part.partition("=")
            if not equals or name not in known:
                raise InputError(f"options: {part} is not name=value, for {' or '.join(known)}.")
            options[name] = value_of(value, "float")
        count = value_of(self.count.value, "int")
        seed = value_of(self.seed.value, "int")
        made = self.bench.generate(
            self.problem, self.name.value.strip(), self.role.value, count, seed, **options
        )
        self.on_change()
        has = counted(made["count"] or 0, "instance")
        self.notice.say(f"{made['name']}, version {made['version']}, has {has}.")

"""The Define tab: one definition, shown both as a form and as text."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import ipywidgets as widgets

from vrp_kit.errors import InputError
from vrp_kit.ui.titles import titled
from vrp_kit.ui.workbench.browser import Browser
from vrp_kit.ui.workbench.budget import choose_instances, with_budget, with_quick_settings
from vrp_kit.ui.workbench.controls import (
    Checkbox,
    Dropdown,
    Line,
    Lines,
    Notice,
    box,
    dropdown,
    row,
    set_class,
    show,
)
from vrp_kit.ui.workbench.data import DataSets, Slots
from vrp_kit.ui.workbench.forms import Form, FormRow, Ranges, labelled
from vrp_kit.ui.workbench.markup import aside, counted, heading
from vrp_kit.ui.workbench.mistakes import by_field, mistakes_in
from vrp_kit.ui.workbench.typed import as_runs, numbers_of, value_of
from vrp_kit.workbench import MODES, Workbench
from vrp_kit.workbench.definitions import Definition
from vrp_kit.workbench.tested import model_name

PURPOSES = {
    "train": "Train: learn on the training set, and keep the model that validates best.",
    "search": "Search: try parameters on the tuning set, then score the best on the test set.",
    "test": "Test: run a fixed algorithm on the test set, to compare and to replay.",
}
PARTS = {
    "parameters": "the algorithm's own",
    "conditions": "keep them equal for a fair comparison",
    "training": "the budget, and how the work is shared",
    "search": "how candidates are picked",
}
LINES = {  # the fields that are not a dataclass's, with their help
    "id": "",
    "name": "A note to yourself",
    "seeds": "Such as 0-4",
    "model": "A bundled name, or a file",
    "checkpoint": "Empty it to start afresh",
}


class Define(widgets.VBox):
    """`definition` is the draft. It may be wrong: only the workbench judges it."""

    def __init__(self, bench: Workbench, browser: Browser, watch: Callable[[str], None]) -> None:
        self.bench = bench
        self.browser = browser
        self.watch = watch
        self.definition: Any = {}
        self.loading: Callable[[], None] | None = None  # a load that an edit may yet overrule
        self.started = False  # since the tab was last opened: a second click starts nothing more
        self.models: dict[str, str | None] = {}  # by algorithm, for a return to one
        self.mistakes: dict[str, str] = {}  # in the draft, by field
        self.notice = Notice()
        self.notice.observe(lambda _: self.mark_mistakes(), "value")
        super().__init__([self.sources(), self.actions(), self.notice, self.form(), self.more()])
        self.add_class("vrp-define")
        self.problem.offer(bench.problems())
        self.load_template()

    # The layout

    def sources(self) -> widgets.Widget:
        self.problem = dropdown("Problem")
        self.mode = dropdown("Mode")
        self.mode.offer(MODES)
        self.quick = Checkbox(
            True, description="quick", indent=False, tooltip="A small budget: under a minute"
        )
        self.quick.on_edit(self.notice.answering(self.take_quick))
        for control in self.problem, self.mode:
            control.on_edit(self.notice.answering(self.load_template))
        self.saved = dropdown("or a saved one", "280px")
        self.opener = self.notice.button("Open", self.load_saved)
        reset = self.notice.button("Load template", self.load_template, "Start again")
        return row(self.problem, self.mode, self.quick, reset, row(self.saved, self.opener))

    def actions(self) -> widgets.Widget:
        button = self.notice.button
        return row(
            button("Validate", self.validate, "Check every field, and the data"),
            button("Plan", self.plan, "Count the candidates and run units"),
            button("Save", self.save, "Keep the definition, without running it"),
            button("Run", self.run, "Save it, and start a process of its own", "primary"),
            button("Update data references", self.update_data, "Use the data's current version"),
        )

    def form(self) -> widgets.Widget:
        self.algorithm = labelled(Dropdown, "algorithm", 190)
        self.algorithm.on_edit(partial(self.edit, self.take_algorithm))
        self.rows = {"algorithm": FormRow(self.algorithm)}
        self.lines = {name: labelled(Line, name, 190) for name in LINES}
        new_id = self.notice.button("New id", self.new_id, "A saved experiment never changes")
        for name, line in self.lines.items():
            line.on_edit(partial(self.edit, partial(self.take_line, name)))
            controls = [line, new_id] if name == "id" else [line]
            self.rows[name] = FormRow(*controls, about=LINES[name])
        self.slots = Slots(self.bench, lambda *x: self.edit(partial(self.take_data, *x)))
        self.forms = {
            part: Form(part.capitalize(), about, partial(self.edit_field, part))
            for part, about in PARTS.items()
        }
        about = "values to try; the last box is a grid's number of points"
        self.ranges = Ranges("Ranges", about, lambda *x: self.edit(partial(self.take_range, *x)))
        parameters, conditions, training, search = self.forms.values()
        title = widgets.HTML(heading("Experiment"))
        left = widgets.VBox([title, *self.rows.values(), self.slots, training])
        right = widgets.VBox([search, self.ranges, parameters, conditions])
        self.columns = box(widgets.HBox, "columns", left, right)
        return self.columns

    def more(self) -> widgets.Widget:
        self.text = Lines(rows=24, continuous_update=False)
        self.text.on_edit(self.notice.answering(self.take_text))
        self.text_notice = widgets.HTML()
        undo = self.notice.button("Undo my edit of the text", self.fill)
        self.undo = row(undo, self.text_notice)
        self.datasets = DataSets(self.bench, self.refresh)
        self.scheduler = labelled(Line, "scheduler", 190, placeholder="this machine")
        self.workers = labelled(Line, "workers", 190, placeholder="as many as suit")
        about = "A Dask scheduler that you trust: tcp://HOST:PORT"
        self.rows["scheduler"] = FormRow(self.scheduler, about=about)
        self.rows["workers"] = FormRow(self.workers, about="Run units at once")
        where = [self.rows["scheduler"], self.rows["workers"]]
        folds = widgets.Accordion(
            [widgets.VBox([self.undo, self.text]), self.datasets, widgets.VBox(where)],
            selected_index=None,
            layout={"margin": "12px 0 0 0"},
        )
        return titled(folds, "Full configuration, as text", "Data sets", "Where to run")

    # From the draft to the controls

    def fill(self, text: bool = True) -> None:
        definition = self.definition
        self.offer_choices()
        self.mode.put(definition["mode"])
        for name, line in self.lines.items():
            line.put(as_runs(definition[name]) if name == "seeds" else definition[name] or "")
        learns = definition["algorithm"] in self.bench.algorithms(definition["problem"], "train")
        show(self.rows["model"], learns and definition["mode"] == "test")
        show(self.rows["checkpoint"], definition["checkpoint"])
        fields = self.bench.form(definition)
        for part, form in self.forms.items():
            form.fill(fields.get(part, []), definition.get(part, {}))
        ranges = definition.get("search", {}).get("ranges")
        self.ranges.fill([] if ranges is None else fields["parameters"], ranges or {})
        if text:
            self.write_text()
        self.examine()

    def refresh(self) -> None:
        self.started = False
        if self.loading:  # it is about to fill everything
            return
        self.offer_choices()
        if self.bench.form(self.definition)["parameters"] != self.forms["parameters"].fields:
            self.take_algorithm()  # it has been registered again, with other settings

    def offer_choices(self) -> None:
        """The lists to choose from. It touches nothing that may be being typed."""
        definition = self.definition
        self.problem.offer(self.bench.problems(), definition["problem"])
        names = self.bench.algorithms(definition["problem"], definition["mode"])
        self.algorithm.offer([*names, definition["algorithm"]], definition["algorithm"])
        self.saved.offer([x["id"] for x in self.bench.experiments()])
        self.opener.disabled = self.saved.disabled = not self.saved.options
        self.slots.fill(definition)
        self.datasets.fill(definition["problem"])

    def write_text(self) -> None:
        self.text.put(self.bench.text(self.definition))
        self.lock("")

    def lock(self, why: str) -> None:
        """While the text cannot be read, an edit of the form would overwrite it."""
        set_class(self.columns, "vrp-locked", why)
        self.text_notice.value = aside(why)
        show(self.undo, why)

    def all_rows(self) -> dict[str, Any]:
        """By the names that refusals begin with."""
        parts: dict[str, Any] = {**self.forms, "data": self.slots, "search.ranges": self.ranges}
        inner = {f"{part}.{name}": x for part in parts for name, x in parts[part].rows.items()}
        return self.rows | inner

    def examine(self) -> None:
        self.rows["model"].about = self.about_the_model()
        self.quick.disabled = bool(self.definition["checkpoint"])  # which fixes the network's size
        self.mistakes = mistakes_in(self.definition, self.all_rows())
        self.mark_mistakes()

    def about_the_model(self) -> str:
        """A copy is named by its digest, which does not say where it comes from."""
        model = self.definition["model"] or ""
        if not model.startswith("models/"):
            return LINES["model"]
        return model_name(self.bench.home, model, model)

    def mark_mistakes(self) -> None:
        """The notice may be out of sight, so each is also said at its field."""
        rows = self.all_rows()
        mistakes = self.mistakes | by_field(self.notice.error, rows)
        for name, each in rows.items():
            each.mark(mistakes.get(name, ""))

    # From the controls to the draft

    def edit(self, change: Callable[[], None]) -> None:
        with self.notice.catching():
            self.notice.say()
            self.overrule_load()
            change()
            self.write_text()
            self.examine()
            self.show_the_real_loop(self.bench.parse(self.text.value))  # or a mistake, at once

    def show_the_real_loop(self, whole: Definition) -> None:
        """Dynamic sampling overrules the choice of a loop."""
        if "training" in whole and whole["training"]["loop"] != self.definition["training"]["loop"]:
            self.definition["training"]["loop"] = whole["training"]["loop"]
            self.forms["training"].rows["loop"].children[0].put(whole["training"]["loop"])
            self.write_text()
            self.notice.say("While dynamic_sampling is on, loop is pipeline.", "info")

    def edit_field(self, part: str, name: str, value: Any) -> None:
        self.edit(lambda: self.definition[part].update({name: value}))

    def take_line(self, name: str) -> None:
        typed = self.lines[name].value
        if name == "seeds":
            typed = numbers_of(typed)
        elif name == "id":
            typed = typed.strip()
        elif name in ("model", "checkpoint"):
            typed = typed.strip() or None
        self.definition[name] = typed

    def take_data(self, slot: str, reference: Callable[[], Any]) -> None:
        try:
            self.definition["data"][slot] = reference()
        finally:
            self.slots.fill(self.definition)

    def take_range(self, name: str, chosen: Any) -> None:
        ranges = self.definition["search"]["ranges"] | {name: chosen}
        self.definition["search"]["ranges"] = {n: x for n, x in ranges.items() if x is not None}

    def take_algorithm(self) -> None:
        old = self.definition
        name = self.algorithm.value
        self.models[old["algorithm"]] = old["model"]
        try:
            changed = self.bench.with_algorithm(old, name)
            changed["model"] = self.models.get(name) or changed["model"]
            if name == old["algorithm"]:
                changed["checkpoint"] = old["checkpoint"]
            if self.quick.value:  # or its full budget would run under that word
                changed = with_quick_settings(self.bench, changed, True)
                choose_instances(self.bench, changed, changed["data"].keys() - old["data"], True)
            self.definition = self.bench.with_free_id(changed)
        finally:
            self.fill()

    def take_quick(self) -> None:
        quick = self.quick.value
        try:
            self.definition = with_budget(self.bench, self.current(), quick)
        except InputError:
            self.quick.put(not quick)
            raise
        self.quick.put(quick)  # again, after any load that was under way
        self.fill()
        budget = "small, with a few instances of each set" if quick else "the full one"
        self.notice.say(f"The budget is now {budget}. All else stays as it was.", "info")

    def take_text(self) -> None:
        self.overrule_load()
        try:
            self.definition = self.bench.parse(self.text.value)
        except InputError as error:
            self.lock(str(error))
            raise
        self.models = {}
        self.lock("")
        self.fill(text=False)

    # Loading

    def load(
        self,
        definition: Definition,
        message: str,
        warnings: Iterable[str] = (),
        quick: bool = False,
    ) -> None:
        """Fill the form, unless the user has gone on editing while the definition was fetched."""

        def take() -> None:
            self.definition = definition
            self.models = {}
            self.quick.put(quick)
            self.fill()
            self.notice.say(message, "info", warnings)

        self.loading = take
        self.browser.when_caught_up(self.end_load)

    def end_load(self, typing: bool = False) -> None:
        with self.notice.catching():
            if typing:
                self.overrule_load()
            if take := self.loading:
                self.loading = None
                take()

    def overrule_load(self) -> None:
        if self.loading:
            self.loading = None
            self.problem.put(self.definition["problem"])
            self.mode.put(self.definition["mode"])
            self.notice.say("You went on editing, so nothing was loaded. Choose again.", "warning")

    def load_template(self) -> None:
        try:
            template = self.bench.template(self.problem.value, self.mode.value, self.quick.value)
        except InputError:  # such as for training, in a problem with no algorithm that learns
            self.problem.put(self.definition["problem"])
            self.mode.put(self.definition["mode"])
            raise
        message = f"{PURPOSES[self.mode.value]} Change what you like, then click Run."
        self.load(template, message, quick=self.quick.value)

    def load_saved(self) -> None:
        id = self.saved.value
        definition, stale, notes = self.bench.load(id)
        self.load(definition, f"Opened {id}. To change it, give it a new id.", stale + notes)

    def update_data(self) -> None:
        before = self.current()
        after = self.bench.update_data(before)
        if after["data"] == before["data"]:
            return self.notice.say("The data references are current already.")
        self.load(after, f"The references are now current, in the experiment {after['id']}.")

    # Acting on it

    def current(self) -> Definition:
        self.end_load()
        return self.bench.parse(self.text.value)

    def new_id(self) -> None:
        self.definition = self.bench.with_free_id(self.current())
        self.fill()
        self.notice.say(f"The id {self.definition['id']} is free for this content.")

    def validate(self) -> None:
        self.notice.say(f"{self.bench.validate(self.current())['id']} is valid.")

    def plan(self) -> None:
        plan = self.bench.plan(self.current())
        stages = ", ".join(f"{x['run_units']:,} in {x['name']}" for x in plan["stages"])
        work = counted(plan["candidates"], "candidate"), counted(plan["run_units"], "run unit")
        meaning = "A run unit is one training, or one run on one instance."
        self.notice.say(f"{' and '.join(work)}: {stages}. {meaning}", "good", plan["notes"])

    def save(self) -> None:
        id = self.bench.save(self.current())["id"]
        self.refresh()
        self.saved.put(id)
        self.notice.say(f"Saved {id}. It has not been started.")

    def run(self) -> None:
        if self.started:
            return
        definition = self.current()
        workers = self.workers.value.strip()
        scheduler = self.scheduler.value.strip() or None
        id = self.bench.submit(definition, scheduler, value_of(workers, "int") if workers else None)
        self.notice.say(f"Started {definition['id']}. The Monitor tab follows it.")
        self.watch(id)
        self.started = True

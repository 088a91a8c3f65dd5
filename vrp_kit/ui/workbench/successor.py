"""The algorithm, parameters and model that take over in a branch."""

from typing import Any

import ipywidgets as widgets

from vrp_kit.ui.workbench.controls import Dropdown, Line, Notice, show
from vrp_kit.ui.workbench.forms import Form, FormRow, labelled
from vrp_kit.workbench import Workbench
from vrp_kit.workbench.comparison import Replay
from vrp_kit.workbench.settings import Values
from vrp_kit.workbench.tested import bundled_names


class Successor(widgets.VBox):
    """It starts as the run's own, so that a branch differs only in what the user changes."""

    def __init__(self, bench: Workbench, notice: Notice) -> None:
        self.bench = bench
        self.notice = notice
        self.original: Any = {}  # the run's definition
        self.parameters: Values = {}
        self.algorithm = labelled(Dropdown, "algorithm", 190)
        self.algorithm.on_edit(notice.answering(self.fill))
        self.model = labelled(Line, "model", 190, placeholder="a bundled name, or a file")
        self.model_row = FormRow(self.model)
        self.form = Form("Its parameters", "", lambda name, x: self.parameters.update({name: x}))
        super().__init__([FormRow(self.algorithm), self.model_row, self.form])

    def start_from(self, replay: Replay) -> None:
        self.original = replay.definition
        if replay.tested["model_name"] in bundled_names().values():
            self.original = self.original | {"model": replay.tested["model_name"]}
        self.offer_algorithms(self.original["algorithm"])
        with self.notice.catching():  # a user's algorithm may not be registered in this kernel
            self.fill()

    def offer_algorithms(self, choice: str | None = None) -> None:
        names = self.bench.algorithms(self.original["problem"], "test")
        self.algorithm.offer([*names, self.original["algorithm"]], choice)

    def fill(self) -> None:
        """The run's own algorithm has the run's settings, and another has its defaults."""
        self.parameters = {}
        self.form.fill([], {})
        show(self.model_row, False)
        name = self.algorithm.value
        definition = self.bench.with_algorithm(self.original, name)
        if name == self.original["algorithm"]:
            definition["parameters"] |= self.original["parameters"]
            definition["model"] = self.original["model"]
        fields = self.bench.form(definition)["parameters"]
        self.parameters = {field.name: definition["parameters"][field.name] for field in fields}
        self.form.fill(fields, self.parameters)
        self.model.put(definition["model"] or "")
        show(self.model_row, name in self.bench.algorithms(definition["problem"], "train"))

    def choice(self) -> tuple[str, Values, str | None]:
        return self.algorithm.value, dict(self.parameters), self.model.value.strip() or None

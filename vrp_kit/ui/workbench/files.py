"""An execution's checkpoints, models and report, and what can be done with each."""

import math
from collections.abc import Callable

import ipywidgets as widgets

from vrp_kit.ui.workbench.browser import Browser
from vrp_kit.ui.workbench.controls import List, Notice, row, show
from vrp_kit.ui.workbench.markup import aside, counted, heading
from vrp_kit.workbench import Workbench
from vrp_kit.workbench.store import File

KINDS = {"model": "best model", "best": "best checkpoint"}


class Files(widgets.VBox):
    def __init__(self, bench: Workbench, browser: Browser, define: Callable[..., None]) -> None:
        self.bench = bench
        self.browser = browser
        self.define = define
        self.notice = Notice()
        self.files: dict[str, File] = {}
        self.chosen: str | None = None  # by the user; until then the list follows the newest
        self.list = List(rows=3).on_edit(self.choose)
        self.path = widgets.HTML()
        button = self.notice.button
        self.test = button("Use for test", self.use_for_test, "Define a test of this model")
        self.go_on = button("Continue training", self.continue_from, "Only from a checkpoint")
        actions = row(self.test, self.go_on, button("Download", self.download), self.path)
        super().__init__([widgets.HTML(heading("Files")), self.list, actions, self.notice])

    def fill(self, id: str) -> None:
        files = self.bench.files(id)
        files.sort(key=lambda x: (x["kind"] != "model", -(x["episodes"] or 0)))
        self.files = {file["path"]: file for file in files}
        choice = self.chosen if self.chosen in self.files else next(iter(self.files), None)
        self.list.offer({path: label(file) for path, file in self.files.items()}, choice)
        self.list.rows = min(max(len(files), 2), 4)
        show(self, files)
        for button in self.test, self.go_on:
            show(button, any(file["kind"] != "report" for file in files))
        self.arrange()

    def choose(self) -> None:
        self.chosen = self.list.value
        self.arrange()

    def arrange(self) -> None:
        kind = self.files[self.list.value]["kind"] if self.list.value else "report"
        self.test.disabled = kind == "report"
        self.go_on.disabled = kind in ("report", "model")
        hint = " · to train on, choose a checkpoint" if kind == "model" else ""
        self.path.value = aside(f"{self.list.value or ''}{hint}")

    def download(self) -> None:
        self.browser.download(self.bench.home / self.list.value)

    def use_for_test(self) -> None:
        name = self.files[self.list.value]["name"]
        message = f"This tests a copy of {name}. Check the test set, then click Run."
        self.define(self.bench.use_for_test(self.list.value), message)

    def continue_from(self) -> None:
        trained = self.files[self.list.value]["episodes"]
        message = f"This goes on from {counted(trained or 0, 'trained episode')}. Under Training, "
        message += "set episodes to the total that you want, then click Run."
        self.define(self.bench.continue_from(self.list.value), message)


def label(file: File) -> str:
    kind = KINDS.get(file["kind"], file["kind"])
    size = f"{math.ceil(file['bytes'] / 1000):,} kB"
    trained = ""
    if file["episodes"]:
        trained = f"{counted(file['episodes'], 'episode')}, {counted(file['steps'] or 0, 'step')}"
    return f"{kind:17}{file['unit'] or '':12}{trained:36} {size:>9}"

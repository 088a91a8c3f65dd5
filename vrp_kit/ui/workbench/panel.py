"""The four tabs, and the ways from one to another."""

from pathlib import Path
from typing import Any

import ipywidgets as widgets

from vrp_kit.ui.titles import titled
from vrp_kit.ui.workbench.browser import Browser
from vrp_kit.ui.workbench.compare import Compare
from vrp_kit.ui.workbench.define import Define
from vrp_kit.ui.workbench.files import Files
from vrp_kit.ui.workbench.monitor import Monitoring
from vrp_kit.ui.workbench.replay import Replaying
from vrp_kit.workbench import Workbench
from vrp_kit.workbench.definitions import Definition
from vrp_kit.workbench.records import UNFINISHED

BEATS_BETWEEN_LISTINGS = 3


class Panel(widgets.VBox):
    """The workbench of a home folder. If something is running there, it opens on that."""

    def __init__(self, home: Workbench | str | Path | None = None) -> None:
        self.bench = bench = home if isinstance(home, Workbench) else Workbench(home)
        self.browser = Browser(self.beat)
        self.beats = 0
        self.define = Define(bench, self.browser, self.to_monitor)
        self.monitor = Monitoring(bench, Files(bench, self.browser, self.to_define), self.to_replay)
        self.compare = Compare(bench)
        self.replay = Replaying(bench)
        self.tabs = widgets.Tab([self.define, self.monitor, self.compare, self.replay])
        titled(self.tabs, "Define", "Monitor", "Compare", "Replay")
        super().__init__([self.tabs, self.browser])
        self.add_class("vrp-panel")
        self.tabs.observe(self.enter, "selected_index")
        self.seen = self.standing()
        if any(record["status"] in UNFINISHED for record in bench.executions()):
            self.turn_to(self.monitor)

    def __repr__(self) -> str:
        """A saved notebook shows this instead of the panel. ipywidgets' own holds every value."""
        return "<The workbench panel. To open it, run the cells down to here in JupyterLab.>"

    @property
    def tab(self) -> Any:
        return self.tabs.children[self.tabs.selected_index]

    def turn_to(self, tab: widgets.Widget) -> None:
        self.browser.show_the_top()  # the button that leads here may be far down another tab
        self.tabs.selected_index = self.tabs.children.index(tab)

    def enter(self, _: object = None) -> None:
        self.replay.pause()
        with self.tab.notice.catching():
            self.tab.refresh()

    def standing(self) -> Any:
        """What the tabs' lists are made from. While it stays the same, so do they."""
        bench = self.bench
        draft = self.define.definition
        executions = [(x["id"], x["status"]) for x in bench.executions()]
        plugins = bench.problems(), bench.algorithms(draft["problem"]), bench.form(draft)
        return executions, plugins, bench.datasets(), bench.experiments()

    def beat(self) -> None:
        """Only the tab on show is refreshed."""
        self.beats += 1
        with self.tab.notice.catching():
            if self.tab in (self.monitor, self.replay):
                self.tab.poll()
            if self.beats % BEATS_BETWEEN_LISTINGS == 0 and (now := self.standing()) != self.seen:
                self.seen = now
                self.tab.refresh()

    def to_define(self, definition: Definition, message: str) -> None:
        self.turn_to(self.define)
        self.define.load(definition, message)

    def to_monitor(self, execution: str) -> None:
        self.monitor.notice.say()
        self.monitor.refresh(execution)
        self.turn_to(self.monitor)

    def to_replay(self, execution: str) -> None:
        with self.replay.notice.catching():
            self.replay.refresh(execution)
        self.turn_to(self.replay)

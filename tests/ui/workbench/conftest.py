"""A user of the panel, who reaches only what is on show, and homes for them to look at."""

import html
import os
import re
import shutil
import time

import ipywidgets as widgets
import pytest

from vrp_kit.ui.workbench import Panel
from vrp_kit.workbench import Workbench, events, registry
from vrp_kit.workbench.records import identity_of, new_record
from vrp_kit.workbench.store import Home, append_line

PATIENCE = 600  # seconds; only a failing test waits this long


def on_show(widget):
    if widget.layout.display != "none":
        yield widget
        children = getattr(widget, "children", ())
        if isinstance(widget, widgets.Tab):
            children = [children[widget.selected_index]] if children else []
        for child in children:
            yield from on_show(child)


class User:
    def __init__(self, home):
        self.panel, self.sent = Panel(home), []
        self.bench = self.panel.bench
        self.panel.browser.send = lambda message, buffers=(): self.sent.append((message, buffers))

    def all(self, kind, within=None):
        return [x for x in on_show(within or self.panel) if isinstance(x, kind)]

    def control(self, label, within=None):
        labelled = self.all(widgets.DOMWidget, within)
        (found,) = (x for x in labelled if getattr(x, "description", None) == label)
        assert not found.disabled, f"{label} is disabled"
        return found

    def can_click(self, label):
        return any(x.description == label and not x.disabled for x in self.all(widgets.Button))

    def click(self, label, within=None):
        self.control(label, within).click()

    def double_click(self, label):
        """The second click has left the page before the first is answered."""
        button = self.control(label)
        button.click()
        button.click()

    def set(self, label, value, within=None):
        self.control(label, within).value = value

    def pick(self, menu, words):
        menu.value = next(value for label, value in menu.options if words in label)

    def open(self, title):
        if title in (tabs := self.panel.tabs).titles:
            tabs.selected_index = tabs.titles.index(title)
        else:
            (strip,) = self.all(widgets.ToggleButtons)
            strip.value = title

    def watch(self, execution):
        self.open("Monitor")
        self.panel.monitor.list.value = execution

    @property
    def tab(self):
        return self.panel.tabs.titles[self.panel.tabs.selected_index]

    @property
    def markup(self):
        return "\n".join(x.value for x in self.all(widgets.HTML))

    @property
    def page(self):
        return html.unescape(re.sub(r"(<[^>]*>)+", " ", self.markup))

    def table(self, column):
        """The rows of the table that has this column."""
        for table in re.findall(r"<table>(.*?)</table>", self.markup, re.S):
            head, *rows = (
                list(map(html.unescape, re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row, re.S)))
                for row in table.split("</tr>")[:-1]
            )
            if column in head:
                return [dict(zip(head, row, strict=True)) for row in rows]
        return []

    def beat(self, times=1):
        for _ in range(times):
            self.panel.browser.receive({"kind": "beat"})

    def until(self, words):
        """Sit in front of the panel until it says this."""
        deadline = time.monotonic() + PATIENCE
        while words not in self.page:
            assert time.monotonic() < deadline and 'p class="error"' not in self.markup, self.page
            time.sleep(0.1)
            self.beat()


def stop_all(bench):
    for record in bench.executions():
        if record["alive"] and record["process"]["pid"] != os.getpid():
            (bench.home / "outputs" / record["id"] / "cancel").touch()
            bench.wait(record["id"], PATIENCE)


@pytest.fixture
def home(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("VRP_KIT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(registry, "ALGORITHMS", {})
    yield tmp_path / "home"
    stop_all(Workbench())
    widgets.Widget.close_all()
    # A button only logs what its callback raises.
    assert not [x.message for x in caplog.get_records("call") if "in callback" in x.message]


@pytest.fixture
def new_user(home):
    """Each has a panel of their own, as a new kernel has."""
    return lambda: User(home)


@pytest.fixture
def user(new_user):
    return new_user()


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """Real executions, run once."""
    bench = Workbench(tmp_path_factory.mktemp("history"))
    train = bench.template("routing", "train", quick=True) | {"seeds": [0, 1]}
    train["training"] |= {"episodes": 48, "instances_per_task": 1, "samplers": 2, "validators": 1}
    train["training"] |= {"validation_repeats": 1, "checkpoint_every": 1, "loop": "pipeline"}
    cut = bench.template("routing", "test", quick=True, algorithm="nearest")
    cut |= {"seeds": [1], "conditions": {"step_limit": 5}}
    definitions = {
        "train": train,
        "search": bench.template("routing", "search", quick=True),
        "cut": cut,
        "bikes": bench.template("bikes", "test", quick=True),
        "factory": bench.template("factory", "test", quick=True, algorithm="dispatch"),
    }
    definitions["factory"]["data"]["test"]["instances"] = ["0"]
    try:
        ids = {name: bench.submit(each, workers=1) for name, each in definitions.items()}
        for id in ids.values():
            assert (record := bench.wait(id, PATIENCE))["status"] == "completed", record["error"]
    finally:
        stop_all(bench)
    return bench.home, ids


@pytest.fixture
def done(history, home):
    """Puts a copy of them in the test's home, and gives their ids."""
    shutil.copytree(history[0], home, dirs_exist_ok=True)
    return history[1]


class Staged:
    """An execution whose events the test writes. While it runs, its process is the test's own."""

    def __init__(self, home, status="running", **changes):
        self.home, definition = Home(home), Workbench(home).template("routing", "train")
        self.record = new_record(definition, 1) | changes
        self.id = self.record["id"]
        self.outputs = self.home.outputs(self.id)
        self.outputs.mkdir(parents=True)
        self.become(status, alive=status == "running")

    def become(self, status, alive=False):
        process = identity_of(os.getpid()) if alive else None
        self.home.write_record(self.record | {"status": status, "process": process})

    def emit(self, kind, message="", data=None, level="info", unit="train-0"):
        event = events.event(kind, message, data, level) | {"unit": unit}
        append_line(self.outputs / "events.jsonl", event)

    def update(self, number, **metrics):
        counts = {"update": number, "episodes": 8 * number, "steps": 100 * number}
        self.emit("update", f"Update {number}.", counts | metrics)


@pytest.fixture
def stage(home):
    return lambda *status, **changes: Staged(home, *status, **changes)

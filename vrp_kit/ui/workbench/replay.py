"""The Replay tab: find a test run, watch it, run it again, or branch from one of its frames."""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from vrp_kit.ui.picture import Player
from vrp_kit.ui.workbench import controls
from vrp_kit.ui.workbench.controls import List, Notice, Pages, dropdown, row, show
from vrp_kit.ui.workbench.markup import aside, figure, heading, paragraph, percent
from vrp_kit.ui.workbench.results import of_parameters, settings_of, verdict
from vrp_kit.ui.workbench.successor import Successor
from vrp_kit.workbench import Workbench
from vrp_kit.workbench.comparison import Replay, Run, objective_of
from vrp_kit.workbench.records import UNFINISHED

ANY = "(any)"
FILTERS = {
    "dataset": "Data set",
    "instance": "Instance",
    "algorithm": "Algorithm",
    "execution": "Execution",
}
MOST_LISTED = 500
NOTHING = (
    "Only test runs are recorded, and there is none yet. To watch a model that you have trained, "
    "click Use for test in the Monitor tab, and run that test."
)


class Replaying(widgets.VBox):
    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self.notice = Notice()
        self.answer = Notice()  # to Reproduce and Branch
        self.runs: list[Run] = []
        self.run: Any = {}  # the `Run` on show, if any
        self.player: Player | None = None
        self.awaited: str | None = None  # the execution of a reproduction or a branch
        self.request: tuple[Any, ...] = ()  # what started it
        narrow = self.notice.answering(self.narrow)
        self.filters = {name: dropdown(title).on_edit(narrow) for name, title in FILTERS.items()}
        self.list = List(rows=5).on_edit(self.notice.answering(self.switch))
        self.found = widgets.HTML()
        self.caption = widgets.HTML()
        self.scene = widgets.VBox().add_class("vrp-scene")
        self.events = Pages(10)

        self.successor = Successor(bench, self.answer)
        again = self.answer.button("Reproduce", self.reproduce, "Run it again, and compare")
        self.fork = self.answer.button("Branch", self.branch)
        side = [
            self.caption,
            widgets.HTML(heading("Events", "up to this frame, newest first")),
            self.events,
            widgets.HTML(heading("Run it again", "exactly, or from this frame as set below")),
            row(again, self.fork),
            self.answer,
            self.successor,
        ]
        self.stage = controls.box(widgets.HBox, "columns", self.scene, widgets.VBox(side))
        self.finder = widgets.VBox([row(*self.filters.values()), self.list])
        super().__init__([self.finder, self.found, self.notice, self.stage])
        self.narrow()
        self.found.value = aside("Reading the runs…")

    def refresh(self, execution: str | None = None) -> None:
        """With an execution, list its runs and no others."""
        self.runs = self.bench.runs()
        self.offer_filters({"execution": execution} if execution else None)
        self.narrow()

    def offer_filters(self, wanted: dict[str, str] | None) -> None:
        """Set them to what is `wanted` and nothing else. With None, they keep their choices."""
        for name, control in self.filters.items():
            labels: dict[Any, Any] = {ANY: ANY} | {x.get(name): x.get(name) for x in self.runs}
            if name == "execution":
                for run in self.runs:
                    labels[run["execution"]] = f"{run['experiment']} ({run['execution'][-6:]})"
            if choice := wanted and wanted.get(name, ANY):
                labels.setdefault(choice, choice)
            control.offer(labels, choice)

    def show_beside_its_kin(self, id: str) -> None:
        """Show a run, and list the others on its instance: a branch's original is among them."""
        self.runs = self.bench.runs()
        (run,) = (x for x in self.runs if x["id"] == id)
        self.offer_filters({"dataset": run["dataset"], "instance": run["instance"]})
        self.narrow(id)

    def narrow(self, choice: str | None = None) -> None:
        wanted = {name: x.value for name, x in self.filters.items() if x.value != ANY}
        runs = [run for run in self.runs if wanted.items() <= run.items()]
        self.list.offer({run["id"]: label(run) for run in runs[:MOST_LISTED]}, choice)
        show(self.finder, self.runs)
        self.found.value = "" if runs else paragraph(NOTHING, "info")
        if self.runs and not runs:
            self.found.value = paragraph("No run fits all of these choices.", "info")
        elif len(runs) > MOST_LISTED:
            self.found.value = aside(f"The newest {MOST_LISTED} of {len(runs):,}. Narrow them.")
        if self.list.value != self.run.get("id") or not runs:
            self.switch()
        elif self.run:
            self.successor.offer_algorithms()

    def switch(self) -> None:
        self.pause()
        self.run = {}
        self.player = None
        show(self.stage, False)
        self.notice.say()
        if not self.awaited:
            self.answer.say()
        if self.list.value is None:
            return
        if error := next(run["error"] for run in self.runs if run["id"] == self.list.value):
            return self.notice.say(f"This run failed, so it has no recording. {error}", "error")
        replay = self.bench.replay(self.list.value)
        self.run = replay.run
        if reason := self.run["infeasible"]:
            self.notice.say(f"The referee has refused this answer. {reason}", "warning")
        self.caption.value = caption(replay)
        self.recorded: list[Any] = replay.events
        self.player = Player({"": partial(draw, replay)}, replay.frames, (5, 5))
        show(self.player.policy, False)
        self.player.frame.description = "frame"
        self.player.frame.value = replay.frames - 1
        self.player.frame.observe(self.follow_frame, "value")
        controls.refill(self.scene, [self.player])
        self.follow_frame()
        show(self.stage, True)
        self.successor.start_from(replay)

    def pause(self) -> None:
        if self.player:
            self.player.play.playing = False

    def follow_frame(self, _: object = None) -> None:
        assert self.player
        frame = self.player.frame.value
        past = self.recorded[: bisect_right(self.recorded, frame, key=lambda x: x["frame"])]
        self.events.page = 0
        self.events.fill(["Frame", "Event"], past[::-1], lambda x: [x["frame"], x["message"]])
        ended = self.fork.disabled = frame == self.player.frame.max
        self.fork.description = "To branch, slide back" if ended else f"Branch from frame {frame}"

    def start(self, how: Callable[..., str], *arguments: Any) -> None:
        """Once, however often its button is clicked while it runs."""
        if not self.awaited or arguments != self.request:
            self.awaited = how(*arguments)
            self.request = arguments

    def reproduce(self) -> None:
        self.start(self.bench.reproduce, self.run["id"])
        self.answer.say("Running it again…", "info")

    def branch(self) -> None:
        assert self.player
        frame = self.player.frame.value
        algorithm, parameters, model = self.successor.choice()
        self.start(self.bench.branch, self.run["id"], frame, algorithm, parameters, model)
        self.answer.say(f"Going on from frame {frame} with {algorithm}…", "info")

    def poll(self) -> None:
        if not (id := self.awaited):
            return
        self.awaited = None  # so that a record that has been deleted is missed only once
        if (record := self.bench.execution(id))["status"] in UNFINISHED:
            self.awaited = id
            return
        message, tone = verdict(record)
        message = message or f"It was {record['status']}."
        source = self.request[0]
        if record["mode"] == "branch" and record["result"]:
            was = next((outcome(run) for run in self.runs if run["id"] == source), "unknown")
            self.show_beside_its_kin(record["result"]["run"])
            message = f"This is the branch: {outcome(self.run)}. The original: {was}."
        elif source != self.run.get("id"):
            message = f"Of {source}, which is not the run on show: {message}"
        self.answer.say(message, tone or "warning")


def draw(replay: Replay, frame: int, ax: Any) -> None:
    replay.draw(frame, ax)
    if ax.axison and len(ax.get_yticks()):  # such as a job shop's Gantt chart
        ax.set_position((0.12, 0.1, 0.85, 0.82))  # with room for its labels


def outcome(run: Run) -> str:
    if run["status"] != "completed":
        return run["status"]
    if run["infeasible"]:
        return "infeasible"
    return figure(run["objective"]) if run["finished"] else f"{percent(run['completed'])} done"


def caption(replay: Replay) -> str:
    run = replay.run
    said = run["algorithm"]
    if settings := settings_of(replay.tested):
        said += f", with {of_parameters(settings)}"
    if origin := replay.branch:
        said += f", from frame {origin['frame']} of {origin['run']}"
    title = f"{objective_of(run['problem'])} {outcome(run)}" if run["finished"] else outcome(run)
    return heading(f"This run: {title}") + paragraph(said)


def label(run: Run) -> str:
    where = f"{run['dataset']}, instance {run['instance']}, seed {run['seed']}"
    again = "" if run["stage"] == "test" else f" ({run['stage']})"
    return f"{where:42} {run['algorithm']:12} {outcome(run):>11}   {run['experiment']}{again}"

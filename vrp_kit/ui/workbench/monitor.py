"""The Monitor tab: every execution, and one of them in detail."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache

import ipywidgets as widgets

from vrp_kit.ui.workbench import training
from vrp_kit.ui.workbench.controls import List, Notice, Pages, Strip, dropdown, row, show
from vrp_kit.ui.workbench.files import Files
from vrp_kit.ui.workbench.log import Log
from vrp_kit.ui.workbench.markup import aside, clock, counted, paragraph, percent, text
from vrp_kit.ui.workbench.results import of_parameters, verdict
from vrp_kit.workbench import Workbench
from vrp_kit.workbench.events import Monitor
from vrp_kit.workbench.records import UNFINISHED, Record

HISTORIES_KEPT = 8
STOPPING = "Asked to stop after the current step. Checkpoints stay."
REPLAYED = ("test", "search", "reproduction", "branch")


class Monitoring(widgets.VBox):
    def __init__(self, bench: Workbench, files: Files, replay: Callable[[str], None]) -> None:
        self.bench = bench
        self.files = files
        self.notice = Notice()
        self.monitor_of = lru_cache(HISTORIES_KEPT)(bench.monitor)
        self.monitor: Monitor | None = None
        self.records: dict[str, Record] = {}
        self.list = List(rows=2).on_edit(self.notice.answering(self.switch))
        self.summary = widgets.HTML()
        self.verdict = widgets.HTML()

        button = self.notice.button
        self.cancel = button("Cancel", self.stop, "Stop after the current step", "warning")
        self.resume = button("Resume", self.go_on, "Keep what is done, and do the rest")
        self.replay = button("Replay its runs", lambda: replay(self.list.value))
        self.delete = button("Delete record", lambda: show(self.question, True))
        question = "Move this record to the trash? Its logs, checkpoints and models stay."
        self.question = row(
            widgets.HTML(paragraph(question, "warning")),
            button("Yes, delete", self.remove, style="danger"),
            button("Keep it", lambda: show(self.question, False)),
        )

        self.unit = dropdown("Run unit").on_edit(self.notice.answering(self.draw))
        self.progress = widgets.HTML()
        self.curves = widgets.HTML()
        self.journal = Log(self.notice)
        self.pages = {name: Pages() for name in ("Run units", "Updates", "Rounds", "Candidates")}
        self.tables = {"Log": self.journal} | self.pages
        self.strip = Strip().on_edit(self.show_table).add_class("vrp-strip")
        self.details = widgets.VBox(
            [self.unit, self.progress, self.curves, files, self.strip, *self.tables.values()]
        )
        self.actions = row(self.summary, self.cancel, self.resume, self.replay, self.delete)
        self.summary.layout.flex = "1 1 300px"
        super().__init__(
            [self.list, self.actions, self.question, self.notice, self.verdict, self.details]
        )
        self.switch()

    def refresh(self, choose: str | None = None) -> None:
        """The list, and then the chosen execution."""
        before = self.list.value
        self.records = {record["id"]: record for record in self.bench.executions()}
        unfinished = next((id for id, x in self.records.items() if x["status"] in UNFINISHED), None)
        self.relabel(choose or before or unfinished)
        if self.list.value != before:
            self.switch()
        else:
            self.poll()

    def relabel(self, choose: str | None = None) -> None:
        self.list.offer({id: label(record) for id, record in self.records.items()}, choose)
        self.list.rows = min(max(len(self.records), 2), 5)

    def switch(self) -> None:
        self.monitor = None
        record = self.records.get(self.list.value)
        for part in self.list, self.actions:
            show(part, record)
        show(self.question, False)
        show(self.details, False)
        if record is None:
            self.verdict.value = paragraph("Nothing has run yet. Start in the Define tab.", "info")
            return
        self.describe(record)
        if not record["damaged"]:
            self.monitor = self.monitor_of(record["id"])
            self.monitor.refresh()
            self.files.notice.say()
            self.journal.follow(self.monitor)
            for pages in self.pages.values():
                pages.page = 0
            self.draw()
            show(self.details, True)

    def poll(self) -> None:
        """Take in the new events, if there are any."""
        if self.monitor:
            before = self.monitor.record
            if self.monitor.refresh() or self.monitor.record != before:
                self.draw()
            else:
                self.files.fill(self.monitor.id)

    def describe(self, record: Record) -> None:
        status = record["status"]
        units = self.monitor.units if self.monitor else {}
        counts = Counter(unit["status"] for unit in units.values())
        planned = counted(record["run_units"], "run unit")
        about = f"{counts.pop('completed', 0):,} of {planned} completed"
        about += "".join(f", {count:,} {name}" for name, count in counts.items())
        if status in UNFINISHED and not units:
            about = "its process is starting"
        self.summary.value = (
            f'<span class="vrp-status {text(status)}">{text(status)}</span> '
            f"<b>{text(record['experiment'] or record['id'])}</b> "
            + aside("" if record["damaged"] else f"{about} · execution {record['id']}")
        )
        if status not in UNFINISHED and STOPPING in self.notice.value:
            self.notice.say()
        message, tone = verdict(record)
        self.verdict.value = paragraph(message, tone) if message else ""
        stopped = status in ("failed", "cancelled") or status == "completed" and counts["failed"]
        show(self.cancel, status in UNFINISHED)
        show(self.resume, stopped and not record["damaged"])
        show(self.replay, record["mode"] in REPLAYED)
        show(self.delete, status not in UNFINISHED)
        self.delete.disabled = record["alive"]

    def draw(self) -> None:
        monitor = self.monitor
        assert monitor
        record = self.records[monitor.id] = monitor.record
        self.relabel()
        self.describe(record)
        self.files.fill(monitor.id)
        self.journal.draw()

        self.unit.offer([*monitor.progress, *monitor.updates])
        unit = self.unit.value
        show(self.unit, len(self.unit.options) > 1)
        updates = monitor.updates.get(unit, [])
        status = monitor.units.get(unit, record)["status"]
        self.progress.value = training.progress(monitor.progress.get(unit, {}), updates, status)
        validations = monitor.validations.get(unit, [])
        self.curves.value = training.curves(updates, validations) if unit else ""
        self.draw_tables(monitor, unit)

    def draw_tables(self, monitor: Monitor, unit: str | None) -> None:
        units, updates, rounds, candidates = self.pages.values()
        units.fill(
            ["Run unit", "Stage", "Status", "Objective", ""],
            list(monitor.units.items()),
            lambda x: [x[0], *map(x[1].get, ["stage", "status", "objective", "error"])],
        )
        updates.fill(
            list(training.UPDATES.values()),
            monitor.updates.get(unit or "", [])[::-1],
            lambda x: list(map(x.get, training.UPDATES)),
        )
        rounds.fill(training.ROUNDS, monitor.rounds.get(unit or "", [])[::-1], training.round_cells)
        candidates.fill(
            ["Candidate", "Parameters", "Completion rate", "Objective on the tuning set", ""],
            (monitor.record["result"] or {}).get("candidates", []),
            lambda x: [
                x["number"], of_parameters(x["parameters"]), percent(x["completion_rate"]),
                x["objective"], x["error"],
            ],
        )  # fmt: skip
        self.strip.offer(["Log", *(name for name, pages in self.pages.items() if pages.items)])
        self.show_table()

    def show_table(self) -> None:
        for name, table in self.tables.items():
            show(table, name == self.strip.value)

    def stop(self) -> None:
        self.bench.cancel(self.list.value)
        self.notice.say(STOPPING, "info")

    def go_on(self) -> None:
        """Resume the chosen execution, on the scheduler and workers that it had."""
        old = self.records[self.list.value]
        if old["status"] not in UNFINISHED:  # or this is the second half of a double click
            self.refresh(self.bench.resume(old["id"], None, old["scheduler"], old["workers"]))

    def remove(self) -> None:
        if self.question.layout.display == "none":  # a double click must not take the next one too
            return
        id = self.list.value
        self.bench.delete(id)
        self.refresh()
        self.notice.say(
            f"Moved {id}.json to trash/execution_records. Put it back in execution_state to "
            "restore it."
        )


def label(record: Record) -> str:
    if record["damaged"]:
        return f"{'damaged':11}{record['id']}"
    what = f"{record['problem']} {record['mode']}, {record['algorithm']}"
    start = f"{record['status']:11}{clock(record['created'], date=True)}"
    return f"{start}  {what:27} {record['experiment']}  {record['name'][:80]}"

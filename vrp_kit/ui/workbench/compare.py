"""The Compare tab: the tests on one data set, side by side."""

from typing import Any

import ipywidgets as widgets

from vrp_kit.ui.workbench.charts import Interval, intervals
from vrp_kit.ui.workbench.controls import Notice, Several, dropdown, row, show
from vrp_kit.ui.workbench.markup import aside, counted, heading, paragraph, percent, table
from vrp_kit.ui.workbench.results import of_parameters, settings_of
from vrp_kit.workbench import Workbench
from vrp_kit.workbench.comparison import Group, Row
from vrp_kit.workbench.settings import Values

MOST_DRAWN = 30
NOTHING = (
    "No test has a result yet. In the Define tab, choose the mode test. For a model that you "
    "have trained, click Use for test in the Monitor tab."
)


class Compare(widgets.VBox):
    def __init__(self, bench: Workbench) -> None:
        self.bench = bench
        self.notice = Notice()
        self.groups: dict[str, Group] = {}
        self.picked: str | None = None  # by the user; until then it follows the newest test
        self.dataset = dropdown("Data set").on_edit(self.notice.answering(self.pick))
        self.chosen = Several(rows=4).on_edit(self.notice.answering(self.draw))
        self.warnings = widgets.HTML()
        self.chart = widgets.HTML()
        self.table = widgets.HTML().add_class("vrp-table").add_class("vrp-comparison")
        about = "Ctrl-click or ⌘-click for several; with none chosen, all are compared"
        everything = row(self.notice.button("Compare all", self.clear))
        self.narrow = widgets.VBox(
            [widgets.HTML(heading("Only these", about)), self.chosen, everything]
        )
        super().__init__(
            [self.dataset, self.notice, self.warnings, self.table, self.chart, self.narrow]
        )
        self.switch()
        self.warnings.value = aside("Reading the results…")

    def refresh(self) -> None:
        self.groups = {group["dataset"]: group for group in self.bench.compare()}
        newest = max(self.groups, key=lambda x: max(map(started, self.rows_of(x))), default=None)
        self.dataset.offer(list(self.groups), self.picked or newest)
        self.switch()

    def pick(self) -> None:
        self.picked = self.dataset.value
        self.switch()

    def rows_of(self, dataset: str) -> list[Row]:
        return self.groups[dataset]["rows"] if dataset in self.groups else []

    def switch(self) -> None:
        rows = sorted(self.rows_of(self.dataset.value), key=started, reverse=True)
        options = tuple(
            (f"{x['execution']}  {x['experiment']}  {title(x, rows)}", x["execution"]) for x in rows
        )
        if options != self.chosen.options:
            kept = tuple(id for _, id in options if id in self.chosen.value)
            self.chosen.put(kept, options=options)
        show(self.dataset, rows)
        show(self.narrow, len(rows) > 1)
        self.draw()

    def clear(self) -> None:
        self.chosen.put(())
        self.draw()

    def draw(self) -> None:
        if not (group := self.groups.get(self.dataset.value)):
            self.warnings.value = paragraph(NOTHING, "info")
            self.table.value = self.chart.value = ""
            return
        if self.chosen.value:
            (group,) = self.bench.compare(group["dataset"], self.chosen.value)
        rows = group["rows"]
        objective = group["objective"]
        self.warnings.value = "".join(paragraph(line, "warning") for line in group["warnings"])
        head = [
            "Experiment", "Algorithm", "Completion rate", "Of planned runs", f"Mean {objective}",
            "±\N{NO-BREAK SPACE}95%", "On common runs", "Instances covered", "Runs",
        ]  # fmt: skip
        self.table.value = table(head, [cells(x, group) for x in rows]) + aside(
            f"Lower is better. The mean {objective} is of successful runs only, so first read "
            "their share of the runs that were made (the completion rate), and of those planned. "
            "Common runs are those (by instance and seed) that every experiment finished: here "
            f"{counted(group['common'], 'run')}."
        )
        means = [
            Interval(title(x, rows), note(x, rows), x["objective"], x["ci95"] or 0)
            for x in rows[:MOST_DRAWN]
            if x["objective"] is not None
        ]
        self.chart.value = intervals(means, f"mean {objective}, with its 95% interval")


def started(row: Row) -> str:
    return row["execution"]  # its id begins with the time


def differing(own: Values, others: list[Values]) -> Values:
    return {name: x for name, x in own.items() if any(other.get(name) != x for other in others)}


def conditions_of(x: Row, rows: list[Row]) -> Values:
    """Those in which the rows differ."""
    return differing(x["conditions"], [other["conditions"] for other in rows])


def title(x: Row, rows: list[Row]) -> str:
    """The algorithm, and what tells this row from the others that have it."""
    rivals = [other for other in rows if other["algorithm"] == x["algorithm"]]
    settings = differing(settings_of(x), list(map(settings_of, rivals))) | conditions_of(x, rivals)
    return f"{x['algorithm']}: {of_parameters(settings)}" if settings else x["algorithm"]


def experiment_of(x: Row, rows: list[Row]) -> str:
    """With its execution if it has been run twice, and its status unless that is completed."""
    repeated = sum(other["experiment"] == x["experiment"] for other in rows) > 1
    notes = [x["execution"]] if repeated else []
    if x["status"] != "completed":
        notes.append(x["status"])
    return f"{x['experiment']} ({', '.join(notes)})" if notes else x["experiment"]


def of_planned(x: Row) -> str:
    share = x["planned_share"]
    return "" if share is None else f"{percent(share)} of {x['planned']:,}"


def note(x: Row, rows: list[Row]) -> str:
    """What a dot in the chart would otherwise hide."""
    said = experiment_of(x, rows)
    if x["planned_share"] not in (None, 1):
        said += f", {of_planned(x)} runs"
    return said if x["ci95"] is not None else f"{said}, one instance"


def endings(x: Row) -> str:
    """How its runs ended, a line for each way."""
    lines = [f"{x['successful']:,} successful"]
    if x["unfinished_share"] is not None:
        lines.append(f"{x['unfinished']:,} unfinished ({percent(x['unfinished_share'])} done)")
    if x["infeasible"]:
        lines.append(f"{x['infeasible']:,} infeasible")
    if x["failed"]:
        lines.append(f"{x['failed']:,} failed")
    return "\n".join(lines)


def cells(x: Row, group: Group) -> list[Any]:
    rows = group["rows"]
    settings = of_parameters(settings_of(x) | conditions_of(x, rows), "\n")
    return [
        f"{experiment_of(x, rows)}\n{x['name']}".strip(), f"{x['algorithm']}\n{settings}".strip(),
        percent(x["completion_rate"]), of_planned(x), x["objective"], x["ci95"],
        x["common_objective"], f"{x['covered']:,} of {group['instances']:,}", endings(x),
    ]  # fmt: skip

"""Upload a file of customers, see what was understood, solve it, and download the routes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets
from matplotlib.figure import Figure

from vrp_kit.cvrp.advice import collected_warnings
from vrp_kit.cvrp.instance import Instance
from vrp_kit.cvrp.readers import MAX_MATRIX_BYTES, read_bytes
from vrp_kit.cvrp.readers.nodes import Options
from vrp_kit.cvrp.rules.summary import summary_of
from vrp_kit.cvrp.rules.timetable import has_times
from vrp_kit.cvrp.solution import Solution
from vrp_kit.cvrp.solver import DECODERS, LEARNED, METHODS, solve
from vrp_kit.cvrp.writers import WRITERS, require_writable
from vrp_kit.cvrp.writers.page import table_as_html
from vrp_kit.cvrp.writers.pictures import named_map, timetable_figure
from vrp_kit.cvrp.writers.stops import (
    Table,
    coordinate_columns,
    headline,
    route_table,
    rule_headings,
    stop_table,
)
from vrp_kit.errors import InputError
from vrp_kit.files.pictures import data_url
from vrp_kit.files.printable import printable
from vrp_kit.files.text import require_size
from vrp_kit.ui.file_button import FileButton
from vrp_kit.ui.form_words import in_form_words
from vrp_kit.ui.picture import png
from vrp_kit.ui.titles import titled

PREVIEW_ROWS = 8
RED = "#b00020"
HINTS = {
    "capacity": "what one vehicle carries",
    "speed": "such as 30, for km an hour",
    "vehicles": "the most routes",
    "max_length": "of one route",
    "depot": "a name, or two coordinates",
    "columns": "x=East,y=North,demand=Boxes",
    "sheet": "a name, or a position",
    "encoding": "such as cp1252 or big5",
    "decimal": ". or ,",
    "distances": "rounded, truncated or real",
}
TICKS = {
    "open_routes": "open routes: no way home",
    "plain": "plain: set the file's rules aside",
}
BOXES = [*HINTS, *TICKS, "method", "decode"]


class UploadView(widgets.VBox):
    """After an upload `instance` holds what was read; after a click, `solution` the routes."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self.instance: Instance | None = None
        self.solution: Solution | None = None
        self.is_clearing = False
        self.upload = FileButton(description="Upload", most_bytes=MAX_MATRIX_BYTES)
        self.options: dict[str, Any] = {}
        for name, hint in HINTS.items():
            label = name.replace("_", " ")
            self.options[name] = widgets.Text(
                description=label, placeholder=hint, continuous_update=False
            )
        for name, label in TICKS.items():
            self.options[name] = widgets.Checkbox(description=label)
        self.method = widgets.Dropdown(description="method", options=METHODS)
        self.decode = widgets.Dropdown(description="decode", options=DECODERS, value="augment")
        self.button = widgets.Button(description="Solve", button_style="primary", disabled=True)
        self.format = widgets.Dropdown(description="save as", options=list(WRITERS), value=".xlsx")
        self.preview = widgets.HTML(
            "Upload a CSV, text, xlsx, xls, ods, VRPLIB, TSPLIB or Solomon file."
        )
        self.picture = widgets.HTML()
        self.result = widgets.HTML()
        self.download = widgets.HTML()
        capacity, speed, *others = self.options.values()
        self.more = widgets.Accordion([wrapping_row(*others)], selected_index=None)
        titled(self.more, "More options")
        super().__init__(
            [
                wrapping_row(self.upload, capacity, speed),
                self.more,
                self.preview,
                wrapping_row(self.method, self.decode, self.button),
                self.result,
                wrapping_row(self.format, self.download),
                self.picture,
            ]
        )
        self.upload.observe(self.take_file, "value")
        for box in self.options.values():
            box.observe(self.read, "value")
        widgets.dlink((self.method, "value"), (self.decode, "disabled"), lambda x: x not in LEARNED)
        self.button.on_click(self.solve)
        self.format.observe(self.offer, "value")

    def take_file(self, change: dict[str, Any]) -> None:
        """Read a new file. What was typed for the file before it does not apply, and is cleared."""
        filled = [name for name, box in self.options.items() if box.value and change["old"]]
        self.is_clearing = True  # or the file would be read again for each box
        for name in filled:
            self.options[name].value = False if name in TICKS else ""
        self.is_clearing = False
        self.read()
        if filled:
            cleared = f"Cleared for the new file: {', '.join(filled).replace('_', ' ')}."
            self.preview.value = paragraph(cleared) + self.preview.value

    def read(self, _: object = None) -> None:
        """Read the uploaded file with the options in the boxes, and forget earlier routes."""
        if self.is_clearing:
            return
        self.instance = self.solution = None
        self.picture.value = self.result.value = self.download.value = ""
        if self.upload.value:
            file = self.upload.value[0]
            given: dict[str, Any] = {x: self.options[x].value.strip() or None for x in HINTS}
            given |= {name: self.options[name].value or None for name in TICKS}
            with self.reporting(self.preview):
                require_size(file["size"], self.upload.most_bytes, file["name"])
                name = Path(file["name"]).stem
                reading = read_bytes(bytes(file["content"]), name, Options(**given))
                instance = self.instance = reading.instance
                instance.set_aside = tuple(in_form_words(x, BOXES) for x in instance.set_aside)
                account = paragraph(in_form_words(str(reading), BOXES))
                self.preview.value = account + scrolling(first_rows(instance))
                self.draw(instance)
        self.button.disabled = self.instance is None

    def solve(self, _: object = None) -> None:
        if self.instance is None:
            return
        self.solution = None
        self.download.value = ""
        decode = "augment" if self.decode.disabled else self.decode.value
        with self.reporting(self.result):
            try:
                self.solution = solve(self.instance, self.method.value, decode, seed=self.seed)
                self.result.value = plan_as_html(self.solution)
            finally:
                self.draw(self.instance)
        self.offer()

    def draw(self, instance: Instance) -> None:
        pictures = image(named_map(instance, self.solution), "The map")
        if self.solution is not None and has_times(instance):
            pictures += image(timetable_figure(self.solution), "The timetable")
        self.picture.value = pictures

    def offer(self, _: object = None) -> None:
        """Make a link that holds the file itself, so that it works from any server."""
        if self.solution is not None:
            with self.reporting(self.download):
                file = Path("routes" + self.format.value)
                require_writable(file, self.solution.instance, split=False)
                link = data_url(WRITERS[file.suffix](self.solution), "application/octet-stream")
                label = f"<u>Download {file}</u>"
                self.download.value = f'<a download="{file}" href="{link}">{label}</a>'

    @contextmanager
    def reporting(self, panel: widgets.HTML) -> Iterator[None]:
        """Show the block's error or warnings in the panel. In a callback they would go unseen."""
        panel.value = "Working…"
        try:
            with collected_warnings() as notes:
                yield
        except Exception as error:
            message = in_form_words(str(error), BOXES)
            panel.value = paragraph(f"Error: {message}", RED)
            if any(f"“{box.description}”" in message for box in self.more.children[0].children):
                self.more.selected_index = 0  # unfolds the box that the message names
            if not isinstance(error, InputError):
                raise
        else:
            warnings = [paragraph(f"Warning: {in_form_words(x, BOXES)}", "#a05a00") for x in notes]
            panel.value = "".join(warnings) + panel.value


def wrapping_row(*controls: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(controls, layout={"flex_flow": "row wrap"})


def paragraph(text: str, colour: str = "inherit") -> str:
    lines = "<br>".join(escape(printable(line)) for line in text.splitlines())
    return f'<p style="white-space: pre-wrap; line-height: 1.4; color: {colour}">{lines}</p>'


def image(figure: Figure, description: str) -> str:
    return f'<img alt="{description}" style="max-width: 100%" src="{data_url(png(figure))}">'


def scrolling(table: Table) -> str:
    html = table_as_html(table).replace("<table>", '<table cellpadding="4">', 1)
    return f'<div style="max-height: 24em; overflow: auto; line-height: 1.3">{html}</div>'


def plan_as_html(solution: Solution) -> str:
    """The summary and the routes; and the stops too, if they have times or pickups."""
    summary = summary_of(solution)
    about = f"{headline(solution)}, by {solution.method}. {summary.kept_line()}"
    parts = [paragraph(f"{about} {summary.columns_line()}")]
    parts += [paragraph(line, RED) for line in summary.not_kept_lines()]
    parts.append(scrolling(route_table(solution)))
    if rule_headings(solution.instance):
        parts.append(scrolling(stop_table(solution)))
    return "".join(parts)


def first_rows(instance: Instance) -> Table:
    """The first nodes as they were understood, with their rules."""
    columns: dict[str, Any] = {**coordinate_columns(instance), "demand": instance.demands}
    if instance.pickups is not None:
        columns["pickup"] = instance.pickups
    if instance.time_windows is not None:
        for heading, times in zip(("opens", "closes"), instance.time_windows.T, strict=True):
            columns[heading] = [instance.time_text(x) if x < math.inf else "" for x in times]
    if instance.service_times is not None:
        columns["service"] = instance.service_times
    table: Table = [["row", "name", *columns]]
    for node, row in enumerate((instance.rows or ())[:PREVIEW_ROWS]):
        cells = [column[node] for column in columns.values()]
        table.append([row or "", printable(instance.name_of(node)), *cells])
    return table

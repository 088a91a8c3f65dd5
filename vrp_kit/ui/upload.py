"""Upload a file of customers, see what was understood, solve it, and download the routes."""

import base64
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

import ipywidgets as widgets

from vrp_kit.cvrp.advice import collected_warnings
from vrp_kit.cvrp.instance import Instance
from vrp_kit.cvrp.readers import read_bytes
from vrp_kit.cvrp.readers.nodes import Options
from vrp_kit.cvrp.solution import Solution
from vrp_kit.cvrp.solver import METHODS, solve
from vrp_kit.cvrp.writers import WRITERS, write_routes
from vrp_kit.cvrp.writers.pictures import html_table, named_map
from vrp_kit.cvrp.writers.stops import Table, route_table
from vrp_kit.errors import InputError
from vrp_kit.ui.picture import png

PREVIEW_ROWS = 8
HINTS = {
    "capacity": "what one vehicle carries",
    "depot": "a name, or two coordinates",
    "columns": "x=East,y=North,demand=Boxes",
    "sheet": "a name, or a position",
    "encoding": "such as cp1252 or big5",
    "decimal": ". or ,",
    "distances": "rounded or real",
}


class UploadView(widgets.VBox):
    """After an upload `instance` holds what was read; after a click, `solution` the routes."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self.instance: Instance | None = None
        self.solution: Solution | None = None
        self.upload = widgets.FileUpload(description="Upload")
        self.options = {
            name: widgets.Text(description=name, placeholder=hint, continuous_update=False)
            for name, hint in HINTS.items()
        }
        self.method = widgets.Dropdown(description="method", options=METHODS)
        self.button = widgets.Button(description="Solve", button_style="primary", disabled=True)
        self.format = widgets.Dropdown(description="save as", options=list(WRITERS), value=".xlsx")
        self.preview = widgets.HTML("Upload a CSV, text, xlsx or VRPLIB file.")
        self.picture, self.result, self.download = widgets.HTML(), widgets.HTML(), widgets.HTML()
        capacity, *others = self.options.values()
        super().__init__(
            [
                widgets.HBox([self.upload, capacity]),
                widgets.Accordion([widgets.VBox(others)], titles=["More options"]),
                self.preview,
                widgets.HBox([self.method, self.button]),
                self.picture,
                self.result,
                widgets.HBox([self.format, self.download]),
            ]
        )
        for control in self.upload, *self.options.values():
            control.observe(self.read, "value")
        self.button.on_click(self.solve)
        self.format.observe(self.offer, "value")

    def read(self, _: object = None) -> None:
        self.instance = self.solution = None
        self.picture.value = self.result.value = self.download.value = ""
        if self.upload.value:
            file = self.upload.value[0]
            given = {name: box.value.strip() or None for name, box in self.options.items()}
            with reporting(self.preview):
                reading = read_bytes(
                    bytes(file["content"]), Path(file["name"]).stem, Options(**given)
                )
                self.instance = reading.instance
                self.preview.value = paragraph(str(reading)) + html_table(first_rows(self.instance))
                self.draw(self.instance)
        self.button.disabled = self.instance is None

    def solve(self, _: object = None) -> None:
        if self.instance is None:
            return
        self.solution, self.download.value = None, ""
        with reporting(self.result):
            self.solution = solve(self.instance, self.method.value, seed=self.seed)
            self.result.value = html_table(route_table(self.solution))
        self.draw(self.instance)
        self.offer()

    def draw(self, instance: Instance) -> None:
        picture = png(named_map(instance, self.solution))
        self.picture.value = f'<img alt="The map" src="{address(picture, "image/png")}">'

    def offer(self, _: object = None) -> None:
        """The file travels inside the link, so it reaches the user's machine from any server."""
        if self.solution is not None:
            with reporting(self.download), tempfile.TemporaryDirectory() as folder:
                file = write_routes(self.solution, Path(folder, "routes" + self.format.value))
                link = address(file.read_bytes(), "application/octet-stream")
                self.download.value = (
                    f'<a download="{file.name}" href="{link}"><u>Download {file.name}</u></a>'
                )


@contextmanager
def reporting(panel: widgets.HTML) -> Iterator[None]:
    """An error in a callback would vanish into a log, so it is shown in the panel."""
    panel.value = "Working…"
    try:
        with collected_warnings() as notes:
            yield
    except Exception as error:
        panel.value = paragraph(f"Error: {error}", "#b00020")
        if not isinstance(error, InputError):
            raise
    else:
        panel.value = "".join(paragraph(f"Warning: {x}", "#a05a00") for x in notes) + panel.value


def paragraph(text: str, colour: str = "inherit") -> str:
    return f'<p style="white-space: pre-wrap; line-height: 1.4; color: {colour}">{escape(text)}</p>'


def address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def first_rows(instance: Instance) -> Table:
    axes = ["longitude", "latitude"] if instance.metric == "great-circle" else ["x", "y"]
    axes = axes if instance.has_coords else []
    table: Table = [["row", "name", *axes, "demand"]]
    for node, row in enumerate((instance.rows or ())[:PREVIEW_ROWS]):
        place = instance.coords[node].tolist()[: len(axes)]
        table.append([row or "", instance.name_of(node), *place, instance.demands[node]])
    return table

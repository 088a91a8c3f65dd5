"""Forms made from the fields of a settings dataclass: for its values, and for a search's ranges."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets as widgets

from vrp_kit.ui.workbench.controls import Dropdown, Line, refill, set_class, show
from vrp_kit.ui.workbench.markup import aside, heading, paragraph
from vrp_kit.ui.workbench.typed import value_of, values_of
from vrp_kit.workbench.search import GRID_POINTS
from vrp_kit.workbench.settings import Field, Values

NOT_SEARCHED = "fixed"
LISTED = "these values"
EVEN = "from, to"
LOG = "from, to (log)"


def labelled(kind: type, label: str, width: int = 145, **traits: Any) -> Any:
    """A control whose label lines up with all the others."""
    style = {"description_width": "135px"}
    layout = {"width": f"{143 + width}px"}
    return kind(description=label, tooltip=label, style=style, layout=layout, **traits)


class FormRow(widgets.HBox):
    """Controls with a line of help, in whose place a mistake is shown."""

    def __init__(self, *controls: widgets.Widget, about: str = "") -> None:
        self.about = about
        self.remark = widgets.HTML(aside(about))
        super().__init__([*controls, self.remark])
        self.add_class("vrp-field")

    def mark(self, mistake: str = "") -> None:
        self.remark.value = paragraph(mistake, "error") if mistake else aside(self.about)
        set_class(self, "vrp-wrong", mistake)


class Form(widgets.VBox):
    """`on_edit(name, value)` is called as the user leaves a field."""

    def __init__(self, title: str, about: str, on_edit: Callable[[str, Any], None]) -> None:
        self.on_edit = on_edit
        self.body = widgets.VBox()
        self.fields: Sequence[Field] = []
        self.rows: dict[str, Any] = {}
        super().__init__([widgets.HTML(heading(title, about)), self.body])

    def fill(self, fields: Sequence[Field], values: Values) -> None:
        """The controls stay unless the fields change, and with them whatever is being typed."""
        if fields != self.fields:
            self.fields = fields
            self.rows = {field.name: self.row_for(field) for field in fields}
            refill(self.body, self.rows.values())
        for field in fields:
            self.put(field, values.get(field.name))
        show(self, fields)

    def row_for(self, field: Field) -> FormRow:
        def edited() -> None:
            value = control.value
            self.on_edit(field.name, value_of(value, field.kind) if kind is Line else value)

        choices = {False: "no", True: "yes"} if field.kind == "bool" else field.choices
        kind = Dropdown if choices else Line
        control = labelled(kind, field.name).on_edit(edited)
        if choices:
            control.offer(choices)
        return FormRow(control, about=field.help)

    def put(self, field: Field, value: Any) -> None:
        control = self.rows[field.name].children[0]
        control.put(str(value) if isinstance(control, Line) else value)


class Ranges(Form):
    """A value is a range as a definition holds it, or None for a parameter that stays fixed."""

    def row_for(self, field: Field) -> FormRow:
        how = labelled(Dropdown, field.name)
        numeric = field.kind in ("int", "float") and not field.choices
        how.offer([NOT_SEARCHED, LISTED, EVEN, LOG] if numeric else [NOT_SEARCHED, LISTED])
        lines = [
            Line(placeholder=hint, tooltip=hint, layout={"width": f"{width}px"})
            for hint, width in [("a, b, c", 176), ("from", 64), ("to", 64), ("grid points", 40)]
        ]
        every = field.choices or ([False, True] if field.kind == "bool" else [field.default])
        lines[0].value = ", ".join(map(str, every))
        lines[-1].value = str(GRID_POINTS)
        for control in how, *lines:
            control.on_edit(partial(self.edited, field))
        return FormRow(how, *lines)

    def edited(self, field: Field) -> None:
        how, values, low, high, points, _ = (x.value for x in self.rows[field.name].children)
        chosen: Any = None
        if how == LISTED:
            chosen = {"values": values_of(values, field.kind)}
        elif how != NOT_SEARCHED:
            chosen = {"low": value_of(low, field.kind), "high": value_of(high, field.kind)}
            chosen |= {"log": how == LOG, "points": value_of(points, "int")}
        self.arrange(field)
        self.on_edit(field.name, chosen)

    def put(self, field: Field, value: Any) -> None:
        how, values, *others, _ = self.rows[field.name].children
        if value is None:
            how.put(NOT_SEARCHED)
        elif "values" in value:
            how.put(LISTED)
            values.put(", ".join(map(str, value["values"])))
        else:
            how.put(LOG if value["log"] else EVEN)
            for line, name in zip(others, ["low", "high", "points"], strict=True):
                line.put(str(value[name]))
        self.arrange(field)

    def arrange(self, field: Field) -> None:
        how, values, *others, _ = self.rows[field.name].children
        show(values, how.value == LISTED)
        for line in others:
            show(line, how.value in (EVEN, LOG))

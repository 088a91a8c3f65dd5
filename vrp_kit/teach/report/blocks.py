"""The few kinds of thing that a report is made of. All text is plain: each format escapes it."""

import io
from dataclasses import dataclass, field

import matplotlib
from matplotlib.figure import Figure

from vrp_kit.fonts import chinese_font

PRINT_DPI = 300


@dataclass(frozen=True)
class Math:
    """Alone it is a displayed equation; in a paragraph it is set in the line."""

    latex: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    parts: list[str | Math]


@dataclass(frozen=True)
class Prompt:
    """A question that the student is to replace with an answer."""

    text: str


@dataclass(frozen=True)
class Picture:
    name: str  # of its files, without a suffix
    caption: str
    figure: Figure
    rendered: dict[tuple[str, int], bytes] = field(default_factory=dict, repr=False)

    def render(self, kind: str, dpi: int = PRINT_DPI) -> bytes:
        """The file's content; `kind` is pdf, svg or png. Examiners' PDF checks want type 42."""
        if (kind, dpi) not in self.rendered:
            with chinese_font(), matplotlib.rc_context({"pdf.fonttype": 42}):
                self.figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi)
            self.rendered[kind, dpi] = file.getvalue()
        return self.rendered[kind, dpi]


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[str]]
    red: frozenset[tuple[int, int]] = frozenset()  # (row, column); bold too, for greyscale


Block = Heading | Paragraph | Math | Prompt | Picture | Table


@dataclass(frozen=True)
class Document:
    title: str
    author: str
    lang: str
    blocks: list[Block]

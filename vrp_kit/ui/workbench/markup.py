"""Values as HTML. All that comes from a record passes through `text`, and so stays text."""

import html
import time
from collections.abc import Iterable, Sequence
from typing import Any


def figure(value: Any) -> str:
    """Blank for what was not recorded."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) or isinstance(value, float) and 1e4 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return "" if value is None else f"{value + 0:.4g}" if isinstance(value, float) else str(value)


def text(value: Any) -> str:
    return html.escape(figure(value).encode(errors="replace").decode())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    """Never rounded up to 100%, or down to 0%."""
    return f"{min(max(share, 0.001), 0.999):.1%}" if 0 < share < 1 else f"{share:.0%}"


def clock(moment: float, date: bool = False) -> str:
    return time.strftime("%Y-%m-%d " * date + "%H:%M:%S", time.localtime(moment))


def paragraph(message: str, tone: str = "") -> str:
    return f'<p class="{tone}">{text(message)}</p>'


def aside(message: str) -> str:
    return f"<small>{text(message)}</small>"


def heading(title: str, about: str = "") -> str:
    return f"<h4>{text(title)}{aside(about)}</h4>"


def table(head: Iterable[str], rows: Sequence[Sequence[Any]], tones: Sequence[str] = ()) -> str:
    numeric = [any(type(x) in (int, float) for x in column) for column in zip(*rows, strict=True)]

    def kind(cell: Any, right: bool, tag: str) -> str:
        return "number" if right else "short" * (tag == "td" and len(figure(cell)) <= 16)

    def line(tag: str, cells: Iterable[Any], tone: str = "") -> str:
        parts = (
            f'<{tag} class="{kind(cell, right, tag)}">{text(cell)}</{tag}>'
            for cell, right in zip(cells, numeric, strict=True)
        )
        return f'<tr class="{text(tone)}">{"".join(parts)}</tr>'

    if not rows:
        return paragraph("Nothing to show.")
    body = (line("td", *each) for each in zip(rows, tones or [""] * len(rows), strict=True))
    return f"<table>{line('th', head)}{''.join(body)}</table>"


def card(title: str, value: Any, picture: str, about: str) -> str:
    """`picture` is HTML already."""
    head = f"<b>{text(title)}</b><span>{text(value)}</span>"
    return f'<div class="vrp-card">{head}{picture}{aside(about)}</div>'


def cards(parts: Iterable[str]) -> str:
    return f'<div class="vrp-cards">{"".join(parts)}</div>'

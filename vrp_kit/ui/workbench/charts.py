"""Small charts in SVG. Eleven are redrawn every second, on cores that the training needs:
matplotlib would take most of that second, and lacks the glyphs of Chinese names."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from vrp_kit.ui.workbench.markup import figure, text
from vrp_kit.workbench.records import Figures

LEFT, RIGHT, TOP, BOTTOM = 50, 226, 4, 74  # a curve's frame
MOST_POINTS = 400
MOST_DOTS = 30
LONGEST_NAME = 60


def scaled(values: Any, low: float, high: float, start: float, end: float) -> Any:
    """Where values between `low` and `high` lie between `start` and `end`."""
    values = np.asarray(values)
    share = (values - low) / (high - low) if high > low else np.full(values.shape, 0.5)
    return start + share * (end - start)


def label(x: float, y: float, value: Any, anchor: str = "end") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text(value)}</text>'


def short(value: float) -> str:
    """About seven characters: a longer label would lose its sign at the picture's edge."""
    for written in figure(float(value)), f"{value:.3g}":
        if len(written) <= 7:
            return written
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.1e}")


def extremes(values: np.ndarray) -> list[int]:
    """Which points to draw: the lowest and highest of each stretch, so that no spike is lost."""
    if len(values) <= MOST_POINTS:
        return list(range(len(values)))
    stretches = np.array_split(np.arange(len(values)), MOST_POINTS // 2)
    kept = {x[pick(values[x])] for x in stretches for pick in (np.argmin, np.argmax)}
    return sorted(kept | {0, len(values) - 1})


def curve(rows: Sequence[Figures], name: str, tone: str) -> str:
    """One metric over steps."""
    parts = [f'<path class="frame" d="M{LEFT} {TOP}H{RIGHT}V{BOTTOM}H{LEFT}Z"/>']
    if points := [(row["steps"], row[name]) for row in rows if row.get(name) is not None]:
        steps, values = np.array(points, dtype=float).T
        low, high = values.min(), values.max()
        kept = extremes(values)
        xs = scaled(steps[kept], steps[0], steps[-1], LEFT + 4, RIGHT - 4)
        ys = scaled(values[kept], low, high, BOTTOM - 5, TOP + 5)
        places = [(f"{x:.1f}", f"{y:.1f}") for x, y in zip(xs, ys, strict=True)]
        parts.append(f'<polyline class="line" points="{" ".join(map(",".join, places))}"/>')
        if len(places) <= MOST_DOTS:
            parts += [f'<circle cx="{x}" cy="{y}" r="2"/>' for x, y in places]
        for y, value in {ys.min(): high, ys.max(): low}.items():
            parts.append(label(LEFT - 4, y + 3, short(value)))
        parts.append(label(RIGHT, BOTTOM + 11, f"{steps[-1]:,.0f} steps"))
        if len(points) > 1:
            parts.append(label(LEFT, BOTTOM + 11, int(steps[0]), "start"))
    else:
        parts.append(label(138, 42, "not recorded" if rows else "nothing yet", "middle"))
    return f'<svg class="{tone}" viewBox="0 0 230 89">{"".join(parts)}</svg>'


class Interval(NamedTuple):
    name: str
    note: str  # under the name
    mean: float
    margin: float


def clipped(name: str) -> str:
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def intervals(rows: Sequence[Interval], axis: str) -> str:
    """A dot for each mean, on a line as long as its margin."""
    if not rows:
        return ""
    low = min(row.mean - row.margin for row in rows)
    high = max(row.mean + row.margin for row in rows)
    bottom = 36 * len(rows) + 4
    parts = [f'<path class="frame" d="M380 2H856V{bottom}H380Z"/>']
    for number, (name, note, mean, margin) in enumerate(rows):
        y = 36 * number + 21
        start, x, end = scaled(mean + np.array([-1.0, 0, 1]) * margin, low, high, 400, 836)
        parts.append(f'<g class="name">{label(372, y - 2, clipped(name))}</g>')
        parts.append(label(372, y + 11, clipped(note)))
        parts.append(f'<path class="line" d="M{start:.1f} {y}H{end:.1f}"/>')
        parts.append(f'<circle cx="{x:.1f}" cy="{y}" r="4"/>')
    ticks = MaxNLocator(6).tick_values(low, high) if high > low else [low]
    for value in (float(tick) for tick in ticks if low <= tick <= high):
        parts.append(label(scaled(value, low, high, 400, 836), bottom + 14, value, "middle"))
    parts.append(label(618, bottom + 30, axis, "middle"))
    return f'<svg class="intervals info" viewBox="0 0 860 {bottom + 36}">{"".join(parts)}</svg>'

"""Line charts as SVG, quick enough to draw at the end of every training."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pairwright.reports.render import render

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73")
LEFT, RIGHT, TOP, BOTTOM = 56, 508, 36, 270


class Series(NamedTuple):
    name: str
    points: Iterable[tuple[float, float | None]]


def ticks(values: Sequence[float]) -> list[float]:
    """Round numbers, evenly spaced, that enclose the values."""
    low, high = min(values, default=0), max(values, default=1)
    if high - low <= 1e-4 * max(1, abs(high)):
        low, high = (0, 1) if 0 <= high <= 1 else (low - abs(low) / 10, high)
    magnitude = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude * 6.001 >= high - low)
    return [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def line_chart(series: Sequence[Series], x_label: str, y_label: str, categories: Sequence[str] = ()) -> str:
    """With `categories`, x is a position among them. Points without a finite value are skipped."""
    lines = [(name, [(x, y) for x, y in points if y is not None and math.isfinite(y)]) for name, points in series]
    xs, ys = (ticks([point[axis] for _, points in lines for point in points]) for axis in (0, 1))
    first, last = (-0.5, len(categories) - 0.5) if categories else (xs[0], xs[-1])

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (x - first) / (last - first), 1)

    def up(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (y - ys[0]) / (ys[-1] - ys[0]), 1)

    x_ticks: Iterable[tuple[float, str]] = enumerate(categories) if categories else ((x, f"{x:,g}") for x in xs)
    return render(
        "chart.svg",
        box={"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
        x_label=x_label,
        y_label=y_label,
        x_ticks=[(across(x), label) for x, label in x_ticks],
        y_ticks=[(up(y), f"{y:,g}") for y in ys],
        lines=[
            (name, COLOURS[number], [(across(x), up(y)) for x, y in points])
            for number, (name, points) in enumerate(lines)
            if points
        ],
    )


def curve(name: str, history: Sequence[dict[str, Any]], x: str, y: str) -> Series:
    """Two columns of a training history."""
    return Series(name, [(row[x], row.get(y)) for row in history])

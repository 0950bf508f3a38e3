"""The geometry of a chart, which `templates/report/parts.html` draws as SVG. A `tone` is a CSS class."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from crowdops.report import axes
from crowdops.report.axes import Axis

BINS = 36


class Bar(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    tone: str
    tip: str


@dataclass
class Chart:
    title: str
    caption: str
    x: Axis
    y: Axis
    legend: dict[str, str] = field(default_factory=dict)
    """Each label's tone."""
    bars: list[Bar] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)
    dots: list[tuple[float, float, str, str]] = field(default_factory=list)
    rules: list[tuple[float, str]] = field(default_factory=list)

    def add_bar(self, left: float, right: float, base: float, top: float, tone: str, tip: str) -> None:
        x, y = self.x.place(left), 100 - self.y.place(top)
        width = self.x.place(right) - x
        height = max(100 - self.y.place(base) - y, 0.6)  # one among thousands still shows
        y = min(y, 100 - height)
        x, y, width, height = np.round([x + 0.07 * width, y, 0.86 * width, height], 2)
        self.bars.append(Bar(x, y, width, height, tone, tip))

    def add_line(self, xs: Any, ys: Any, tone: str, label: str) -> None:
        points = zip(self.x.place(xs), 100 - self.y.place(ys), strict=True)
        self.lines.append((" ".join(f"{x:g},{y:.4g}" for x, y in points), tone))
        self.legend[label] = tone

    def add_dot(self, x: float, y: float, tone: str, tip: str) -> None:
        self.dots.append((self.x.place(x), round(100 - self.y.place(y), 2), tone, tip))

    def add_rule(self, x: float, tone: str, label: str) -> None:
        self.rules.append((self.x.place(x), tone))
        self.legend[label] = f"{tone} rule"


def histogram(
    title: str,
    caption: str,
    x: Axis,
    edges: Any,
    series: Mapping[str, tuple[str, Any]],
    describe: Callable[[float, float], str],
) -> Chart:
    """Stacked counts. `series` has each label's tone and values; the end bins take in what lies beyond."""
    heights = {
        label: np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0]
        for label, (_, values) in series.items()
        if len(values)
    }
    chart = Chart(title, caption, x, axes.counts(np.sum(list(heights.values()), axis=0).max()))
    base = np.zeros(len(edges) - 1, int)
    for label, numbers in heights.items():
        tone = series[label][0]
        if len(heights) > 1:
            chart.legend[label] = tone
        for place in np.flatnonzero(numbers):
            left, right = edges[place : place + 2]
            tip = f"{describe(left, right)}: {numbers[place]:,} {label}"
            chart.add_bar(left, right, base[place], base[place] + numbers[place], tone, tip)
        base += numbers
    return chart


def even_edges(x: Axis, bins: int = BINS) -> Any:
    return (np.geomspace if x.log else np.linspace)(x.low, x.high, bins + 1)

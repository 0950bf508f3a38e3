"""Chart axes with round ticks. A place is a percentage, so a chart fits any width with legible text."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from crowdops.clock import DAY, HOUR, MINUTE

MOST_TICKS = 6
WEEK = 7 * DAY
ROUND_SPANS = (
    *(1, 3, 10, 30, MINUTE, 3 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR),
    *(DAY, 2 * DAY, WEEK, 2 * WEEK, 30 * DAY, 90 * DAY, 365 * DAY),
)
UNITS = ((DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (1, "s"))


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]
    log: bool = False

    def place(self, value: Any) -> Any:
        """From 0 to 100, for a number or an array."""
        scale: Any = np.log if self.log else np.asarray
        low, high = scale(self.low), scale(self.high)
        return np.round(100 * (scale(np.clip(value, self.low, self.high)) - low) / (high - low), 2)


def from_zero(largest: float, label: Callable[[float], str] = "{:,g}".format, least_step: float = 1) -> Axis:
    rough = max(largest / 5, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    values = [step * place for place in range(max(1, math.ceil(largest / step)) + 1)]
    return Axis(0, values[-1], {value: label(value) for value in values})


def counts(largest: float) -> Axis:
    return from_zero(largest, "{:,.0f}".format)


def shares() -> Axis:
    return Axis(0, 1, {quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)})


def _thinned(ticks: dict[float, str]) -> dict[float, str]:
    return dict(list(ticks.items())[:: max(1, math.ceil(len(ticks) / MOST_TICKS))])


def decades(least: float, largest: float, label: Callable[[float], str]) -> Axis:
    first = math.floor(math.log10(least))
    last = max(first + 1, math.ceil(math.log10(largest)))
    ticks = {10.0**power: label(10.0**power) for power in range(first, last + 1)}
    return Axis(10.0**first, 10.0**last, _thinned(ticks), log=True)


def span_text(seconds: int) -> str:
    size, unit = next((size, unit) for size, unit in UNITS if seconds % size == 0)
    return f"{seconds // size} {unit}"


def durations(least: float, largest: float) -> Axis:
    low = max((span for span in ROUND_SPANS if span < least), default=1)
    high = min((span for span in ROUND_SPANS if span > max(largest, low)), default=largest)
    ticks: dict[float, str] = {}
    apart = (high / low) ** (1 / (MOST_TICKS + 1))
    for span in ROUND_SPANS:
        if low <= span <= high and span >= apart * max(ticks, default=0):
            ticks[span] = span_text(span)
    return Axis(low, high, ticks, log=True)


def round_span(least: float) -> int:
    return next((span for span in ROUND_SPANS if span >= least), math.ceil(least / DAY) * DAY)


def elapsed(largest: float) -> Axis:
    step = round_span(largest / (MOST_TICKS - 1))
    end = step * max(1, math.ceil(largest / step))
    return Axis(0, end, {0: "0"} | {span: span_text(span) for span in range(step, end + 1, step)})


def calendar(start: int, end: int) -> Axis:
    """In UTC."""
    if end - start > 70 * DAY:
        first, last = (datetime.fromtimestamp(moment, UTC) for moment in (start, end))
        yearly = last.year - first.year > 2
        months = [
            datetime(year, month, 1, tzinfo=UTC).timestamp()
            for year in range(first.year, last.year + 1)
            for month in range(1, 2 if yearly else 13)
        ]
        moments, spelling = [m for m in months if start <= m <= end], "%Y" if yearly else "%b \u2019%y"
    else:
        step = round_span(max((end - start) / MOST_TICKS, MINUTE))
        moments, spelling = list(range(-(-start // step) * step, end + 1, step)), "%H:%M"
    ticks = {}
    for moment in moments:
        time = datetime.fromtimestamp(moment, UTC)
        is_day = spelling == "%H:%M" and moment % DAY == 0
        ticks[moment] = f"{time.day} {time:%b}" if is_day else time.strftime(spelling)
    return Axis(start, end, _thinned(ticks))

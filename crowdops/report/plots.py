"""The charts of work, pace and pay. Each is None where there is nothing to draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowdops.clock import DAY, HOUR, MINUTE, format_time
from crowdops.money import money_text
from crowdops.report import axes
from crowdops.report.charts import Chart, even_edges, histogram
from crowdops.report.wages import hourly_by, paid_time
from crowdops.report.wording import cents_of, counted, day, duration, share

MOST_BARS = 90
MOST_CURVES = 5
CURVE_POINTS = 120
PERIODS = {MINUTE: "minute", HOUR: "hour", DAY: "day", axes.WEEK: "week"}


def _by_status(work: pd.DataFrame, column: str) -> dict[str, tuple[str, Any]]:
    undecided = ~work["approved"] & ~work["rejected"] & ~work["returned"]
    parts = (("approved", "main", work["approved"]), ("undecided", "soft", undecided))
    return {
        label: (tone, work[column][chosen].dropna().to_numpy())
        for label, tone, chosen in (*parts, ("rejected", "bad", work["rejected"]))
    }


def _money(cents: float, currency: str) -> str:
    return money_text(round(cents), currency).removesuffix(".00")


def throughput(work: pd.DataFrame) -> Chart | None:
    if work.empty:
        return None
    first, last = int(work["submitted_at"].min()), int(work["submitted_at"].max())
    step = axes.round_span(max((last - first) / MOST_BARS, MINUTE))
    start = first // step * step
    edges = np.arange(start, max(last + step + 1, start + 13 * step), step)
    period = PERIODS.get(step) or axes.span_text(step).replace(" d", " days").replace(" h", " hours")
    return histogram(
        "Throughput",
        f"Assignments submitted per {period}",
        axes.calendar(start, int(edges[-1])),
        edges,
        _by_status(work, "submitted_at"),
        lambda left, _: f"From {day(left) if step >= DAY else format_time(left)}",
    )


def completion(work: pd.DataFrame, batches: Sequence[Mapping[str, Any]]) -> Chart | None:
    answered = sorted((row for row in batches if row["assignments"]), key=lambda row: row["started_at"])
    waits = [
        (row, np.sort(work["submitted_at"][work["batch"] == row["id"]].to_numpy()) - row["started_at"])
        for row in answered[-MOST_CURVES:]
    ]
    if not waits:
        return None
    lengths = [int(seconds[-1]) for _, seconds in waits]
    x = axes.elapsed(max(lengths))
    if max(lengths) > 20 * min((w[-1] for _, w in waits if len(w) >= 10), default=max(lengths)):
        # On an even scale the quick ones would be upright lines.
        x = axes.durations(min(seconds[len(seconds) // 100] for _, seconds in waits), max(lengths))
    which = f", for the latest {MOST_CURVES} batches" if len(answered) > MOST_CURVES else ""
    chart = Chart("Time to finish", f"Share of answers in, by time since posting{which}", x, axes.shares())
    for number, (row, seconds) in enumerate(waits):
        moments = np.minimum(even_edges(x, 2 * CURVE_POINTS), seconds[-1])
        done = np.searchsorted(seconds, moments, side="right") / (len(seconds) + row["to_come"])
        chart.add_line(moments, done, f"hue-{number}", row["batch"])
    return chart


def time_per_hit(work: pd.DataFrame, pace: Mapping[str, float] | None) -> Chart | None:
    if pace is None:
        return None
    x = axes.durations(work["seconds"].min(), work["seconds"].max())
    chart = histogram(
        "Time per HIT",
        "Assignments, by time from accepting to submitting",
        x,
        np.unique(even_edges(x).round()),  # times are whole seconds, so a narrower bin would stand empty
        _by_status(work, "seconds"),
        lambda left, right: f"{duration(left)} to {duration(right)}",
    )
    chart.add_rule(pace["median"], "ink", f"median {duration(pace['median'])}")
    chart.add_rule(pace["mean"], "warn", f"mean {duration(pace['mean'])}")
    return chart


def hourly_pay(work: pd.DataFrame, wage: Mapping[str, Any] | None, currency: str) -> Chart | None:
    if wage is None:
        return None
    rates = hourly_by(paid_time(work), "worker")
    marks = {"median": ("ink", wage["median_worker"]), "target": ("warn", wage["target"])}
    rules = {label: (tone, cents_of(value)) for label, (tone, value) in marks.items() if value}
    low, high = np.quantile(rates, (0.25, 0.75))
    fence = min(rates.max(), high + 4 * (high - low))  # a few who rush would otherwise squash the rest
    reach = max([float(fence), *(1.1 * cents for _, cents in rules.values())])
    x = axes.from_zero(reach, lambda cents: _money(cents, currency), least_step=10)
    chart = histogram(
        "Effective hourly wage",
        "Workers, by their pay over their time" + " (last bar: and above)" * int(rates.max() > x.high),
        x,
        even_edges(x, 30),
        {"worker(s)": ("main", rates.to_numpy())},
        lambda left, right: f"{_money(left, currency)} to {_money(right, currency)} an hour",
    )
    for label, (tone, cents) in rules.items():
        chart.add_rule(cents, tone, f"{label} {money_text(cents, currency)}")
    return chart


def approval_by_worker(
    workers: Sequence[Mapping[str, Any]], cases: Sequence[Mapping[str, Any]]
) -> Chart | None:
    """Workers who would fall on one spot share a dot, which keeps the page small whatever the crowd."""
    decided = [
        (row["approved"] + row["rejected"], row) for row in workers if row["approval_rate"] is not None
    ]
    if not decided:
        return None
    x = axes.decades(1, max(number for number, _ in decided), "{:,.0f}".format)
    chart = Chart("Approval by worker", "Approval rate, by assignments decided", x, axes.shares())
    tones = {case["worker"]: {"block": "bad", "look": "warn"}.get(case["action"]) for case in cases}
    spots: dict[tuple[str, int, int], list[tuple[int, Mapping[str, Any]]]] = {}
    for place, (number, row) in zip(x.place([number for number, _ in decided]), decided, strict=True):
        spot = (tones.get(row["worker"]) or "main", round(place), round(80 * row["approval_rate"]))
        spots.setdefault(spot, []).append((number, row))
    labels = {"main": "not listed", "warn": "to look at", "bad": "to block"}
    for tone, label in labels.items():
        for (number, row), *others in (members for spot, members in spots.items() if spot[0] == tone):
            alike = f", and {counted(len(others), 'other')} alike" if others else ""
            tip = f"{row['name'] or row['worker']}: {share(row['approval_rate'])} of {number:,}{alike}"
            chart.add_dot(number, row["approval_rate"], tone, tip)
            chart.legend[label] = tone
    return chart


def concentration(workers: Sequence[Mapping[str, Any]]) -> Chart | None:
    done = np.cumsum([0, *sorted((row["assignments"] for row in workers), reverse=True)])
    if len(workers) < 2:
        return None
    chart = Chart(
        "Who did the work",
        "Share of assignments, by number of workers, the busiest first",
        axes.counts(len(workers)),
        axes.shares(),
    )
    ranks = np.unique([0, *np.geomspace(1, len(workers), CURVE_POINTS).round().astype(int)])
    half = int(np.searchsorted(done, done[-1] / 2))
    chart.add_line(ranks, done[ranks] / done[-1], "main", f"half was done by {counted(half, 'worker')}")
    return chart


def spending(work: pd.DataFrame, report: Mapping[str, Any]) -> Chart | None:
    """The forecast is drawn only when there is a date for it."""
    if not work["cost"].any():
        return None
    cost, currency, finish = report["cost"], report["currency"], report["progress"]["expected_finish_at"]
    first, last = int(work["submitted_at"].min()), int(work["submitted_at"].max())
    last = max(last, report["made_at"] if finish else first + 10 * MINUTE)
    spent, edges = np.histogram(work["submitted_at"], 3 * CURVE_POINTS, (first, last), weights=work["cost"])
    highest = cents_of(cost["forecast"] if finish else cost["total"])
    chart = Chart(
        "Spending over time",
        "Rewards, bonuses and fees, by when the work was submitted",
        axes.calendar(first, max(last, finish or last)),
        axes.from_zero(highest, lambda cents: _money(cents, currency)),
    )
    chart.add_line(edges, np.cumsum([0, *spent]), "main", "spent")
    if finish:
        chart.add_line([last, finish], [spent.sum(), highest], "warn dashed", "forecast")
    return chart

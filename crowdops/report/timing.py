"""How long HITs take, how fast answers come in, and when batches finish."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowdops.clock import DAY, HOUR, MINUTE
from crowdops.report.wording import plain_number

RECENT = DAY
ENOUGH_TO_PROJECT = 5


def pace_figures(work: pd.DataFrame) -> dict[str, Any] | None:
    """Seconds from accepting a HIT to submitting it."""
    seconds = work["seconds"].dropna().to_numpy()
    if not len(seconds):
        return None
    low, median, high = np.quantile(seconds, (0.1, 0.5, 0.9))
    figures = {"median": median, "mean": seconds.mean(), "tenth": low, "ninetieth": high}
    return {name: plain_number(value, 1) for name, value in figures.items()} | {
        "hours": plain_number(seconds.sum() / HOUR, 2)
    }


def throughput_figures(work: pd.DataFrame) -> dict[str, Any] | None:
    """Assignments an hour, over the clock hours in which any came in."""
    if work.empty:
        return None
    hourly = (work["submitted_at"] // HOUR).value_counts().sort_index()
    return {
        "first_at": int(work["submitted_at"].min()),
        "last_at": int(work["submitted_at"].max()),
        "active_hours": len(hourly),
        "per_active_hour": plain_number(hourly.mean(), 1),
        "peak": int(hourly.max()),
        "peak_at": int(hourly.index[int(hourly.argmax())]) * HOUR,
    }


def finish_figures(work: pd.DataFrame, created_at: int, to_come: int, now: int) -> dict[str, Any]:
    """For one batch: seconds from posting until half, nine tenths and all of its answers were in."""
    times = np.sort(work["submitted_at"].to_numpy())
    accepted = work["submitted_at"] - work["seconds"].fillna(0)
    start = int(min(created_at, accepted.min())) if len(times) else created_at

    def until(percent: int) -> int | None:
        needed = -(-percent * (len(times) + to_come) // 100)
        return int(times[needed - 1]) - start if 0 < needed <= len(times) else None

    recent = int((times > now - RECENT).sum())
    watched = max(MINUTE, min(RECENT, now - start))
    can_project = to_come and recent >= ENOUGH_TO_PROJECT
    return {
        "started_at": start,
        "to_come": to_come,
        "half_seconds": until(50),
        "ninety_percent_seconds": until(90),
        "finish_seconds": until(100),
        "expected_finish_at": now + round(to_come * watched / recent) if can_project else None,
    }


def expected_finish(batches: Sequence[Mapping[str, Any]]) -> int | None:
    """When the last running batch should finish, if each of them has a pace to go by."""
    moments = [batch["expected_finish_at"] for batch in batches if batch["to_come"]]
    return None if None in moments else max(moments, default=None)

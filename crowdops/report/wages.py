"""What the work paid by the hour."""

from typing import Any

import pandas as pd

from crowdops.clock import HOUR
from crowdops.money import decimal_text
from crowdops.report.wording import rounded_amount


def paid_time(work: pd.DataFrame) -> pd.DataFrame:
    """Decided, timed work that offered a reward, with its `pay`. Rejected work took time and paid nothing."""
    counts = (work["approved"] | work["rejected"]) & (work["reward"] > 0) & work["seconds"].notna()
    pay = work["reward"] * work["approved"] + work["bonus"]
    return work[["batch", "worker", "seconds"]].assign(pay=pay)[counts]


def hourly_by(paid: pd.DataFrame, owner: str) -> "pd.Series[float]":
    """Cents an hour for each `batch` or `worker`: all their pay over all their time."""
    sums = paid.groupby(owner, observed=True)[["pay", "seconds"]].sum()
    return sums["pay"] * HOUR / sums["seconds"]


def wage_figures(work: pd.DataFrame, target: int | None) -> dict[str, Any] | None:
    """Workers often accept several HITs at once, which inflates their times, so the median is given too."""
    paid = paid_time(work)
    if paid.empty:
        return None
    by_worker = hourly_by(paid, "worker")
    return {
        "overall": rounded_amount(paid["pay"].sum() * HOUR / paid["seconds"].sum()),
        "median_assignment": rounded_amount((paid["pay"] * HOUR / paid["seconds"]).median()),
        "median_worker": rounded_amount(by_worker.median()),
        "workers": len(by_worker),
        "target": decimal_text(target) if target else None,
        "workers_below_target": int((by_worker.round() < target).sum()) if target else None,
    }

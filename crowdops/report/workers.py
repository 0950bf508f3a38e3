"""Each worker's record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crowdops.money import decimal_text
from crowdops.report.wages import hourly_by, paid_time
from crowdops.report.wording import plain_rows

COUNTS = ("assignments", "approved", "rejected", "presumed_paid", "submitted")


@dataclass(frozen=True)
class Crowd:
    work: pd.DataFrame
    """A row an assignment, with its batch, worker, status, pay and times."""
    gold: pd.DataFrame
    """A row a worker and task: worker, task, tried, score."""
    people: pd.DataFrame
    """By worker: name, pin, allowlisted, block, block_reason, reliability, quality."""
    money: Mapping[str, Mapping[str, int]]
    """Each worker's `rewards` and `bonuses`, in cents."""


def work_by(work: pd.DataFrame, owner: str) -> pd.DataFrame:
    """History, approval, pace and hourly pay for each `worker` or `batch`."""
    table = work.groupby(owner, observed=True).agg(
        assignments=("approved", "size"),
        approved=("approved", "sum"),
        rejected=("rejected", "sum"),
        returned=("returned", "sum"),
        presumed_paid=("presumed", "sum"),
        median_seconds=("seconds", "median"),
        first_at=("submitted_at", "min"),
        last_at=("submitted_at", "max"),
    )
    decided = table["approved"] + table["rejected"]
    hourly = hourly_by(paid_time(work), owner).round().astype(int).map(decimal_text)
    return table.astype({"first_at": "Int64", "last_at": "Int64"}).assign(
        submitted=table["assignments"] - decided - table["returned"],
        approval_rate=table["approved"] / decided,
        hourly=hourly.reindex(table.index),
    )


def worker_table(crowd: Crowd) -> pd.DataFrame:
    """Everyone's record, by id, the busiest first."""
    history = work_by(crowd.work, "worker")
    table = crowd.people.join(history.set_axis(history.index.astype(str)))
    gold = crowd.gold.groupby("worker")[["tried", "score"]].sum().reindex(table.index)
    table = table.assign(
        **{name: table[name].fillna(0).astype(int) for name in COUNTS},
        gold_tried=gold["tried"].fillna(0).astype(int),
        gold_score=gold["score"] / gold["tried"],
        standing=_standing(table),
    )
    return table.sort_index().sort_values("assignments", ascending=False, kind="stable")


def _standing(people: pd.DataFrame) -> Any:
    standings = {
        "blocked on the platform": people["block"] == "hard",
        "blocked": people["block"].notna(),
        "pinned out": people["pin"] == "out",
        "pinned in": people["pin"] == "in",
        "allowlisted": people["allowlisted"].eq(True),
    }
    return np.select(list(standings.values()), list(standings), "ordinary")


def worker_rows(crowd: Crowd, table: pd.DataFrame) -> list[dict[str, Any]]:
    rows = plain_rows(table.drop(columns=["pin", "allowlisted", "block"]).reset_index(names="worker"))
    for row in rows:
        money = crowd.money.get(row["worker"], {})
        rewards, bonuses = money.get("rewards", 0), money.get("bonuses", 0)
        row |= {"bonuses": decimal_text(bonuses), "earned": decimal_text(rewards + bonuses)}
    return rows

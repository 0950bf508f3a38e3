"""The ledger as pandas tables, for the report and workers' records."""

from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, func, select

from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Query, Row, total
from crowdops.ledger.tables import (
    annotations,
    assignments,
    batches,
    decisions,
    entries,
    items,
    labels,
    workers,
)
from crowdops.ledger.totals import NOT_IMPORTED, UNDECIDED, within

WORK: dict[str, tuple[ColumnElement[Any], str]] = {
    "id": (assignments.c.id, "i8"),
    "batch": (assignments.c.batch_id, "i4"),
    "worker": (assignments.c.worker_id, "O"),
    "approved": (assignments.c.status == "approved", "?"),
    "rejected": (assignments.c.status == "rejected", "?"),
    "returned": (assignments.c.status == "returned", "?"),
    "presumed": (assignments.c.presumed, "?"),
    "reward": (assignments.c.reward, "i8"),
    "fee": (assignments.c.fee, "i8"),
    "submitted_at": (assignments.c.submitted_at, "i8"),
    "seconds": (func.coalesce(assignments.c.work_seconds, 0), "f8"),
}


def frame(connection: Connection, query: Query) -> pd.DataFrame:
    result = connection.execute(query)
    return pd.DataFrame(result.all(), columns=list(result.keys()))


def work_frame(connection: Connection, batch: int | None) -> pd.DataFrame:
    """A row an assignment, with its `bonus` and whole `cost`. `seconds` is NaN where no time was recorded."""
    query = select(*(column for column, _ in WORK.values())).where(*within(assignments.c.batch_id, batch))
    with connection.execute(query) as result:
        # Straight from the driver: making a million Row objects would treble the time and the memory.
        rows = np.fromiter(iter(result.cursor.fetchone, None), [(name, k) for name, (_, k) in WORK.items()])
    work = pd.DataFrame({name: rows[name] for name in WORK if name != "worker"})
    codes, ids = pd.factorize(rows["worker"], sort=True)
    sums = (total(entries.c.amount).label("amount"), total(entries.c.fee).label("fee"))
    paid = (
        select(entries.c.assignment_id, *sums)
        .where(spelt("kind = 'bonus'"))
        .group_by(entries.c.assignment_id)
    )
    bonuses = (
        frame(connection, paid).astype("i8").set_index("assignment_id").reindex(rows["id"], fill_value=0)
    )
    return work.drop(columns=["id", "fee"]).assign(
        worker=pd.Categorical.from_codes(codes, pd.Index(ids)),
        seconds=work["seconds"].where(work["seconds"] > 0),
        bonus=bonuses["amount"].to_numpy(),
        cost=(work["reward"] + work["fee"]) * work["approved"] + bonuses.to_numpy().sum(axis=1),
    )


def gold_frame(connection: Connection, batch: int | None) -> pd.DataFrame:
    """How many gold items each worker has `tried` in each task, and the sum of their scores."""
    owners = (assignments.c.worker_id.label("worker"), batches.c.task)
    query = (
        select(*owners, func.count().label("tried"), func.sum(annotations.c.gold_score).label("score"))
        .select_from(annotations.join(assignments).join(batches))
        .where(spelt("gold_score IS NOT NULL"), *within(assignments.c.batch_id, batch))
    )
    return frame(connection, query.group_by(*owners)).astype({"tried": int, "score": float})


def people_frame(connection: Connection) -> pd.DataFrame:
    return frame(connection, select(workers)).set_index("id").astype({"reliability": float})


def label_frame(connection: Connection, batch: int | None) -> pd.DataFrame:
    """A row a labelled item, without the label itself, which for a mask is large."""
    query = select(
        *(labels.c[name] for name in ("item_id", "kind", "status", "source", "confidence", "answers")),
        items.c.batch_id,
        batches.c.name.label("batch"),
        items.c.gold.is_not(None).label("is_gold"),
    ).select_from(labels.join(items).join(batches))
    found = frame(connection, query.where(*within(items.c.batch_id, batch)))
    return found.astype({"confidence": float, "is_gold": bool})


def undecided_imports(connection: Connection, batch: int | None) -> int:
    """What imported work that awaits a decision would cost. It is in neither `total` nor `committed`."""
    query = select(total(assignments.c.reward + assignments.c.fee)).where(
        UNDECIDED, assignments.c.batch_id.not_in(NOT_IMPORTED), *within(assignments.c.batch_id, batch)
    )
    return connection.execute(query).scalar_one()


def latest_work(connection: Connection, worker: str, limit: int) -> list[Row]:
    """A worker's assignments, newest first, each with the `reason` for the last decision on it."""
    reason = select(decisions.c.reason).where(decisions.c.assignment_id == assignments.c.id)
    last_reason = reason.order_by(decisions.c.id.desc()).limit(1).scalar_subquery()
    query = select(assignments, batches.c.name.label("batch"), last_reason.label("reason")).join(batches)
    newest_first = (assignments.c.submitted_at.desc(), assignments.c.id.desc())
    query = query.where(assignments.c.worker_id == worker).order_by(*newest_first)
    return list(connection.execute(query.limit(limit)))

"""Counts and balances, derived from the rows each time."""

from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import ColumnElement, func, select

from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.outbox import IS_OPEN
from crowdops.ledger.rows import total
from crowdops.ledger.tables import (
    annotations,
    assignments,
    batches,
    entries,
    hits,
    items,
    labels,
    outbox,
    workers,
)

Tally = defaultdict[Any, Counter[str]]
NOT_IMPORTED = select(batches.c.id).where(batches.c.origin != "imported")
UNDECIDED = spelt("status = 'submitted'")


def committed_by_batch(connection: Connection) -> Counter[int]:
    """What open slots, undecided work and unsettled calls would cost. Imported work commits nothing."""
    parts = (
        (hits.c.batch_id, hits.c.open_slots * (hits.c.reward + hits.c.fee), spelt("open_slots > 0")),
        (assignments.c.batch_id, assignments.c.reward + assignments.c.fee, UNDECIDED),
        (outbox.c.batch_id, outbox.c.reserved, IS_OPEN),
    )
    committed: Counter[int] = Counter()
    for batch, amount, condition in parts:
        query = select(batch, total(amount)).where(condition, batch.in_(NOT_IMPORTED)).group_by(batch)
        committed.update(dict(connection.execute(query).all()))
    return committed


def spent_from_budget(connection: Connection) -> int:
    query = select(total(entries.c.amount + entries.c.fee)).where(entries.c.batch_id.in_(NOT_IMPORTED))
    return connection.execute(query).scalar_one()


def budget_used(connection: Connection) -> int:
    return spent_from_budget(connection) + committed_by_batch(connection).total()


def within(column: ColumnElement[Any], batch: int | None) -> list[ColumnElement[bool]]:
    return [] if batch is None else [column == batch]


def money_by(connection: Connection, owner: str, batch: int | None = None) -> Tally:
    """`rewards`, `bonuses`, `fees` and the `tax` among those, for each `batch_id` or `worker_id`."""
    tally: Tally = defaultdict(Counter)
    query = select(entries.c[owner], entries.c.kind, total(entries.c.amount), total(entries.c.fee))
    query = query.where(*within(entries.c.batch_id, batch)).group_by(entries.c[owner], entries.c.kind)
    for key, kind, amount, fee in connection.execute(query):
        tally[key].update({"rewards" if kind == "reward" else "bonuses": amount, "fees": fee})
        tally[key]["tax"] += fee * (kind == "tax")
    return tally


def undecided_by_worker(connection: Connection, batch: int | None) -> dict[str, int]:
    query = select(assignments.c.worker_id, total(assignments.c.reward + assignments.c.fee))
    query = query.where(
        UNDECIDED, assignments.c.batch_id.in_(NOT_IMPORTED), *within(assignments.c.batch_id, batch)
    )
    return dict(connection.execute(query.group_by(assignments.c.worker_id)).all())


def progress_by_batch(connection: Connection) -> Tally:
    """Counts of HITs, of items by state, and of assignments by status."""
    tally: Tally = defaultdict(Counter)
    groups = (assignments.c.batch_id, assignments.c.status, assignments.c.usable, assignments.c.presumed)
    for batch, status, usable, presumed, count in connection.execute(
        select(*groups, func.count()).group_by(*groups)
    ):
        tally[batch].update(
            {
                "assignments": count,
                status: count,
                "usable": count * bool(usable),
                "presumed_paid": count * presumed,
            }
        )
    for state, batch, count in connection.execute(
        select(items.c.state, items.c.batch_id, func.count()).group_by(items.c.state, items.c.batch_id)
    ):
        if state != "withdrawn":
            tally[batch].update({"items": count, f"items_{state}": count})
    # Counting all HITs from the index and taking off the few unconfirmed ones is the quick way round.
    counters: tuple[tuple[str, Any, Any, list[Any]], ...] = (
        ("hits", hits.c.batch_id, func.count(), []),
        ("hits", hits.c.batch_id + 0, -func.count(), [hits.c.market_id.is_(None)]),
        ("open_slots", hits.c.batch_id, total(hits.c.open_slots), [spelt("open_slots > 0")]),
        ("held", assignments.c.batch_id, func.count(), [spelt("hold IS NOT NULL")]),
    )
    for name, column, measure, conditions in counters:
        query = select(column.label("batch"), measure).where(*conditions).group_by("batch")
        for batch, count in connection.execute(query):
            tally[batch][name] += count
    return tally


def count_workers(connection: Connection, batch: int | None) -> int:
    if batch is not None:
        query = select(func.count(assignments.c.worker_id.distinct())).where(assignments.c.batch_id == batch)
    else:
        query = (
            select(func.count())
            .select_from(workers)
            .where(select(assignments.c.id).where(assignments.c.worker_id == workers.c.id).exists())
        )
    return connection.execute(query).scalar_one()


def labels_by_batch(connection: Connection) -> dict[int, int]:
    """Usable labels: items with an agreed label where answers are fused, else items with a usable answer."""
    answered = (
        select(assignments.c.batch_id, func.count(annotations.c.item_id.distinct()))
        .select_from(annotations.join(assignments).join(items, items.c.id == annotations.c.item_id))
        .where(assignments.c.usable, annotations.c.present, items.c.gold.is_(None))
        .group_by(assignments.c.batch_id)
    )
    agreed = func.count().filter((labels.c.status == "agreed") & items.c.gold.is_(None))
    fused = select(items.c.batch_id, agreed).join(labels).group_by(items.c.batch_id)
    return dict(connection.execute(answered).all()) | dict(connection.execute(fused).all())


def work_seconds(connection: Connection, task: str) -> list[int]:
    """How long each approved assignment of a posted task took."""
    query = (
        select(assignments.c.work_seconds)
        .join(batches)
        .where(batches.c.task == task, batches.c.origin == "posted")
    )
    return list(
        connection.scalars(query.where(assignments.c.status == "approved", assignments.c.work_seconds > 0))
    )


def answers_per_label(connection: Connection, task: str) -> tuple[int, float]:
    """How many of a task's items are settled, and the mean number of answers that they took."""
    query = select(func.count(), func.coalesce(func.avg(items.c.wanted), 0)).select_from(
        items.join(batches).join(labels)
    )
    count, mean = connection.execute(
        query.where(batches.c.task == task, labels.c.status != "needs_more", items.c.wanted > 0)
    ).one()
    return count, float(mean)

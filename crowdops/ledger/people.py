"""Workers: their standing, and what they are owed."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import func, select

from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Row, by_key, total, update
from crowdops.ledger.tables import annotations, assignments, batches, entries, payouts, workers

GOLD_ENOUGH = 10


def ensure_workers(connection: Connection, names: Mapping[str, str | None]) -> None:
    known = by_key(connection, workers.c.id, names)
    if new := [{"id": worker, "name": name} for worker, name in names.items() if worker not in known]:
        connection.execute(workers.insert(), new)
    named = [
        {"id": key, "name": names[key]} for key, row in known.items() if names[key] not in (None, row.name)
    ]
    update(connection, workers, named)


def all_workers(connection: Connection) -> dict[str, Row]:
    return {row.id: row for row in connection.execute(select(workers).order_by(workers.c.id))}


def change_workers(connection: Connection, changes: Sequence[Mapping[str, Any]]) -> None:
    ensure_workers(connection, {change["id"]: None for change in changes})
    update(connection, workers, changes)


def decided_counts(connection: Connection) -> dict[str, tuple[int, int]]:
    """Each worker's approved and rejected assignments, imported ones included."""
    status = assignments.c.status
    counts = (func.count().filter(status == "approved"), func.count().filter(status == "rejected"))
    query = select(assignments.c.worker_id, *counts).group_by(assignments.c.worker_id)
    return {worker: (approved, rejected) for worker, approved, rejected in connection.execute(query)}


def qualities(connection: Connection) -> dict[str, float]:
    """From 0 to 1: the mean gold score, or agreement with fused labels until there is gold enough."""
    reliability = select(workers.c.id, workers.c.reliability).where(workers.c.reliability.is_not(None))
    gold = (
        select(assignments.c.worker_id, func.avg(annotations.c.gold_score), func.count())
        .join(annotations)
        .where(spelt("gold_score IS NOT NULL"))
        .group_by(assignments.c.worker_id)
    )
    known: dict[str, float] = dict(connection.execute(reliability).all())
    scores = connection.execute(gold)
    return known | {worker: mean for worker, mean, n in scores if n >= GOLD_ENOUGH or worker not in known}


def earnings(connection: Connection, origins: Collection[str]) -> dict[str, int]:
    query = (
        select(entries.c.worker_id, total(entries.c.amount))
        .join(batches)
        .where(batches.c.origin.in_(origins))
    )
    return dict(connection.execute(query.group_by(entries.c.worker_id)).all())


def recorded_payouts(connection: Connection) -> list[Row]:
    return list(connection.execute(select(payouts)))


def add_payouts(connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(payouts.insert(), rows)

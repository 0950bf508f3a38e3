"""How many answers each unfinished item has, and how many are on their way."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, exists, func, select

from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.outbox import IS_OPEN
from crowdops.ledger.rows import Row, matching, total
from crowdops.ledger.tables import annotations, assignments, hit_items, hits, items, outbox


def _of_answers(measure: ColumnElement[int], *conditions: Any) -> ColumnElement[int]:
    query = select(measure).select_from(annotations.join(assignments))
    return query.where(annotations.c.item_id == items.c.id, *conditions).scalar_subquery()


def _of_hits(measure: ColumnElement[int]) -> ColumnElement[int]:
    query = select(measure).select_from(hit_items.join(hits))
    return query.where(hit_items.c.item_id == items.c.id, hits.c.market_id.is_not(None)).scalar_subquery()


_workers = func.count(assignments.c.worker_id.distinct())
_usable = assignments.c.usable & annotations.c.present
USABLE_ANSWERS = _of_answers(_workers, _usable)
_called = select(hit_items.c.item_id).join(outbox, outbox.c.hit_id == hit_items.c.hit_id).where(IS_OPEN)
SUPPLY = select(
    *(items.c[name] for name in ("id", "batch_id", "task_id", "state", "wanted", "note")),
    USABLE_ANSWERS.label("usable"),
    _of_answers(_workers, _usable | assignments.c.usable.is_(None)).label("hopeful"),
    _of_answers(func.count()).label("submitted"),
    _of_hits(total(hits.c.open_slots)).label("open_slots"),
    _of_hits(func.max(hits.c.id)).label("last_hit"),
    items.c.id.in_(_called).label("ordered"),
).order_by(items.c.id)


def unfinished_items(connection: Connection, batch: int | None = None) -> list[Row]:
    """Open and given-up items. `hopeful` counts workers whose answer is usable or not yet judged."""
    query = SUPPLY.where(items.c.state.in_(("open", "given_up")))
    return list(connection.execute(query if batch is None else query.where(items.c.batch_id == batch)))


def waiting_items(connection: Connection) -> list[Row]:
    query = select(items.c.id, items.c.batch_id, items.c.task_id).where(items.c.state == "waiting")
    return list(connection.execute(query.order_by(items.c.id)))


def answerers(connection: Connection, item_ids: Collection[int]) -> dict[int, set[str]]:
    query = select(annotations.c.item_id, assignments.c.worker_id).join(assignments)
    found = defaultdict(set)
    for item, worker in matching(connection, query, annotations.c.item_id, item_ids):
        found[item].add(worker)
    return found


def taken_slots(connection: Connection, hit_ids: Collection[int]) -> dict[int, int]:
    query = select(assignments.c.hit_id, func.count()).group_by(assignments.c.hit_id)
    return {hit: count for hit, count in matching(connection, query, assignments.c.hit_id, hit_ids)}  # noqa: C416


def hits_to_expire(connection: Connection, now: int) -> list[Row]:
    """HITs still on offer that hold a stopped item, and have no call under way."""
    stopped = exists().where(
        hit_items.c.hit_id == hits.c.id, hit_items.c.item_id == items.c.id, items.c.state == "stopped"
    )
    busy = select(outbox.c.hit_id).where(IS_OPEN, outbox.c.hit_id.is_not(None))
    query = select(hits).where(
        spelt("open_slots > 0"), hits.c.expires_at > now, stopped, hits.c.id.not_in(busy)
    )
    return list(connection.execute(query))

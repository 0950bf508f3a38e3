"""What awaits a lead's eye."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import BigInteger, ColumnElement, cast, func, select

from crowdops.ledger.database import Connection
from crowdops.ledger.judging import SAYS_CANNOT
from crowdops.ledger.rows import Query, Row, matching
from crowdops.ledger.supply import SUPPLY
from crowdops.ledger.tables import annotations, assignments, batches, decisions, items, labels, resent_items

# Fibonacci hashing: the sample looks random, and stays the same from one visit to the next.
_lot = cast(items.c.id, BigInteger) * 2654435761 % 2**32
_flags = annotations.join(assignments)
QUEUED = select(
    items.c.id,
    items.c.name,
    batches.c.name.label("batch"),
    labels.c.status,
    labels.c.confidence,
).select_from(items.join(batches).outerjoin(labels).outerjoin(resent_items))


class Queue(NamedTuple):
    total: int
    first: list[Row]


def label_queues(task_ids: Collection[int], uncertain_below: float, sample: float) -> dict[str, Query]:
    """Each item is in one queue at most, until a lead settles it or sends it out again."""
    last_flag = (
        select(func.max(assignments.c.submitted_at))
        .select_from(_flags)
        .where(annotations.c.item_id == items.c.id, SAYS_CANNOT)
        .scalar_subquery()
    )
    is_flagged = items.c.id.in_(select(annotations.c.item_id).where(SAYS_CANNOT).correlate(None)) & (
        resent_items.c.item_id.is_(None) | (last_flag > resent_items.c.resent_at)
    )
    is_out_again = resent_items.c.item_id.is_not(None) & (items.c.state == "open")
    is_sure = (labels.c.status == "agreed") & (func.coalesce(labels.c.confidence, 1) >= uncertain_below)
    unsettled = QUEUED.where(items.c.task_id.in_(task_ids), labels.c.source.is_distinct_from("lead"))
    labelled = unsettled.where(
        ~is_flagged, ~is_out_again, items.c.gold.is_(None), labels.c.status != "needs_more"
    )
    return {
        "flagged": unsettled.where(is_flagged).order_by(items.c.id),
        "uncertain": labelled.where(~is_sure).order_by(func.coalesce(labels.c.confidence, 0), items.c.id),
        "sample": labelled.where(is_sure, _lot < int(sample * 2**32)).order_by(_lot),
    }


def read_queue(connection: Connection, query: Query, limit: int) -> Queue:
    total = connection.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    return Queue(total, list(connection.execute(query.limit(limit))))


def first_but(connection: Connection, query: Query, item_id: int) -> int | None:
    return connection.execute(query.where(items.c.id != item_id).limit(1)).scalar()


def items_named(connection: Connection, task_ids: Collection[int], name: str) -> list[Row]:
    is_named: ColumnElement[bool] = func.lower(items.c.name) == func.lower(name)
    return list(
        connection.execute(QUEUED.where(items.c.task_id.in_(task_ids), is_named).order_by(items.c.id))
    )


def contents_of(connection: Connection, assignment_ids: Collection[int]) -> list[Row]:
    query = select(
        annotations.c.assignment_id, annotations.c.submitted, items.c.id, items.c.name, items.c.task_id
    ).join(items)
    return matching(connection, query.order_by(items.c.id), annotations.c.assignment_id, assignment_ids)


def rejection_reasons(connection: Connection, assignment_ids: Collection[int]) -> dict[int, str]:
    query = select(decisions.c.assignment_id, decisions.c.reason).where(decisions.c.verdict == "rejected")
    return {row[0]: row[1] for row in matching(connection, query, decisions.c.assignment_id, assignment_ids)}


def supply_of(connection: Connection, item_id: int) -> Row:
    return connection.execute(SUPPLY.where(items.c.id == item_id)).one()


def note_resent(connection: Connection, item_id: int, lead: str, now: int) -> None:
    connection.execute(resent_items.delete().where(resent_items.c.item_id == item_id))
    connection.execute(resent_items.insert(), {"item_id": item_id, "lead": lead, "resent_at": now})

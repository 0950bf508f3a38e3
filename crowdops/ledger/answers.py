"""Reading annotations back out."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from crowdops.formats.answers import parse_answer
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Row, streamed
from crowdops.ledger.tables import (
    annotations,
    assignments,
    batches,
    hits,
    imported_headers,
    imported_rows,
    items,
)

ANSWERS = (
    select(
        batches.c.name.label("batch"),
        items.c.id.label("item_id"),
        items.c.name.label("item"),
        items.c.data,
        items.c.gold,
        assignments.c.worker_id.label("worker"),
        assignments.c.market_id.label("assignment"),
        hits.c.market_id.label("hit"),
        *(assignments.c[name] for name in ("status", "presumed", "usable", "submitted_at", "work_seconds")),
        *(annotations.c[name] for name in ("submitted", "saved", "present", "gold_score")),
    )
    .select_from(
        annotations.join(assignments)
        .join(items, items.c.id == annotations.c.item_id)
        .join(hits, hits.c.id == assignments.c.hit_id)
        .join(batches, batches.c.id == assignments.c.batch_id)
    )
    .order_by(assignments.c.id, annotations.c.item_id)
)


def answer_of(row: Row) -> dict[str, Any]:
    """What the outside store saved, if anything, and otherwise what was submitted."""
    return parse_answer(row.submitted if row.saved is None else row.saved)


def answers_with_sources(connection: Connection, batch: int | None) -> Iterator[Row]:
    """Every annotation; an imported one also has the `cells` of its row and their `header_id`."""
    query = ANSWERS.add_columns(imported_rows.c.header_id, imported_rows.c.cells)
    query = query.outerjoin(imported_rows, imported_rows.c.assignment_id == assignments.c.id)
    if batch is not None:
        query = query.where(assignments.c.batch_id == batch)
    return streamed(connection, query)


def headers_by_id(connection: Connection) -> dict[int, list[str]]:
    return dict(connection.execute(select(imported_headers)).all())

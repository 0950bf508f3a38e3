"""What a review reads and writes."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, exists, select

from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Row, matching, update
from crowdops.ledger.tables import CANNOT_BE_DONE, annotations, assignments, batches, decisions, items

POSTED = select(batches.c.id).where(batches.c.origin == "posted")
WORK = assignments.join(annotations).join(items, items.c.id == annotations.c.item_id)
SAYS_CANNOT = spelt(CANNOT_BE_DONE)
PLACES = (
    assignments.c.id,
    assignments.c.worker_id,
    assignments.c.submitted_at,
    items.c.name.label("item"),
    annotations.c.present,
    annotations.c.saved.is_not(None).label("attached"),
    SAYS_CANNOT.label("declined"),
)
CASES = select(
    *PLACES,
    *(assignments.c[name] for name in ("market_id", "batch_id", "status", "usable", "reward", "fee")),
    *(assignments.c[name] for name in ("accepted_at", "auto_approve_at", "hold", "held_by")),
    *(annotations.c[name] for name in ("item_id", "submitted", "saved", "gold_score")),
    items.c.task_id,
    items.c.gold,
).select_from(WORK)
NAMED = select(assignments, batches.c.origin, batches.c.name.label("batch")).join(batches)


def _of(batch: int | None) -> ColumnElement[bool]:
    return assignments.c.batch_id.in_(POSTED if batch is None else POSTED.where(batches.c.id == batch))


def unjudged(connection: Connection, batch: int | None) -> list[Row]:
    """One row for each annotation of posted work that no review has yet found usable or not."""
    return list(connection.execute(CASES.where(spelt("usable IS NULL"), _of(batch))))


def judged_without_annotation(connection: Connection, batch: int | None, since: int) -> list[Row]:
    """Recent judged work whose annotation may yet turn up. `overrulable`: no person turned it down."""
    by_person = exists().where(
        decisions.c.assignment_id == assignments.c.id,
        decisions.c.made_by != "rule",
        decisions.c.verdict.in_(("rejected", "unusable", "upheld")),
    )
    # Written so that the search starts from the few missing annotations.
    lacking = select(annotations.c.assignment_id).where(spelt("NOT present")).correlate(None)
    query = CASES.add_columns((~by_person).label("overrulable")).where(assignments.c.id.in_(lacking))
    return list(
        connection.execute(
            query.where(assignments.c.usable.is_not(None), assignments.c.submitted_at >= since, _of(batch))
        )
    )


def history(connection: Connection, task_ids: Collection[int]) -> list[Row]:
    """Every annotation's place in these posted tasks, decided ones included."""
    return list(connection.execute(select(*PLACES).select_from(WORK).where(items.c.task_id.in_(task_ids))))


def change_annotations(connection: Connection, changes: Sequence[dict[str, Any]]) -> None:
    update(connection, annotations, changes)


def annotated(connection: Connection, assignment_ids: Collection[int]) -> set[int]:
    present = select(annotations.c.assignment_id).where(annotations.c.present)
    return {row[0] for row in matching(connection, present, annotations.c.assignment_id, assignment_ids)}


def held_work(connection: Connection, batch: int | None = None) -> list[Row]:
    query = NAMED.where(spelt("hold IS NOT NULL")).order_by(assignments.c.auto_approve_at)
    return list(connection.execute(query if batch is None else query.where(assignments.c.batch_id == batch)))


def find_assignments(connection: Connection, typed: Collection[str]) -> dict[str, Row]:
    """Assignments by their ids as typed, in whichever case."""
    spellings = {
        spelling: text for text in typed for spelling in (text.strip().upper(), text.strip().lower())
    }
    return {
        spellings[row.market_id]: row
        for row in matching(connection, NAMED, assignments.c.market_id, spellings)
    }

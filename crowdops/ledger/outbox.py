"""The outbox's rows: every call that posts, pays, rejects or notifies, from intent to outcome."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, func, select

from crowdops.ledger.database import Connection
from crowdops.ledger.records import Call
from crowdops.ledger.rows import Row, insert, matching, update
from crowdops.ledger.tables import outbox

OPEN = ("queued", "sent", "held")
IS_OPEN = outbox.c.state.in_(OPEN)
STATUS_AFTER = {"approve": "approved", "reject": "rejected"}
ABOUT_A_DECISION = (*STATUS_AFTER, "ask_return")
CALLS = select(*(outbox.c[field.name] for field in fields(Call))).order_by(outbox.c.id)
LAST_ID = select(func.max(outbox.c.id))


def queue(connection: Connection, calls: Sequence[Call], now: int) -> range:
    rows = [vars(call) | {"state": "queued", "queued_at": now} for call in calls]
    return insert(connection, outbox, [{name: v for name, v in row.items() if name != "id"} for row in rows])


def calls_in(connection: Connection, *states: str, action: str | None = None) -> list[Call]:
    query = CALLS.where(outbox.c.state.in_(states))
    return [
        Call(*row) for row in connection.execute(query.where(outbox.c.action == action) if action else query)
    ]


def open_rows(connection: Connection) -> list[Row]:
    return list(connection.execute(select(outbox).where(IS_OPEN).order_by(outbox.c.id)))


def count_open(connection: Connection) -> dict[str, int]:
    query = select(outbox.c.state, func.count()).where(IS_OPEN).group_by(outbox.c.state)
    return dict(connection.execute(query).all())


def last_id(connection: Connection) -> int:
    return connection.execute(LAST_ID).scalar() or 0


def _open_among(
    connection: Connection, column: ColumnElement[Any], keys: Collection[Any], *more: Any
) -> set[int]:
    return {
        row.id
        for row in matching(connection, select(outbox.c.id, outbox.c.state).where(*more), column, keys)
        if row.state in OPEN
    }


def still_open(connection: Connection, ids: Collection[int]) -> set[int]:
    return _open_among(connection, outbox.c.id, ids)


def mark_sent(connection: Connection, calls: Sequence[Call], now: int) -> None:
    update(
        connection,
        outbox,
        [{"id": call.id, "state": "sent", "sent_at": call.sent_at or now} for call in calls],
    )


def set_states(connection: Connection, changes: Sequence[tuple[int, str, str]]) -> None:
    update(
        connection,
        outbox,
        [{"id": key, "state": state, "message": message or None} for key, state, message in changes],
    )


def forget_sending(connection: Connection, ids: Sequence[int]) -> None:
    """These certainly had no effect, so they are queued as if they had never gone."""
    update(connection, outbox, [{"id": key, "state": "queued", "sent_at": None} for key in ids])


def confirm_creation(connection: Connection, hit_ids: Collection[Any]) -> None:
    """The page is dropped with the rest of the payload: it can be rendered again from the frozen task."""
    asked = _open_among(connection, outbox.c.hit_id, hit_ids, outbox.c.action == "create_hit")
    update(
        connection, outbox, [{"id": key, "state": "done", "message": None, "payload": {}} for key in asked]
    )


def decisions_sent(
    connection: Connection, assignment_ids: Collection[int]
) -> dict[tuple[int, str], dict[str, Any]]:
    """The payload of the last approval and rejection sent for each assignment, by the status asked for."""
    query = CALLS.where(
        outbox.c.action.in_(STATUS_AFTER), outbox.c.sent_at.is_not(None), outbox.c.state != "refused"
    )
    rows = matching(connection, query, outbox.c.assignment_id, assignment_ids)
    return {(row.assignment_id, STATUS_AFTER[row.action]): row.payload for row in rows}


def returns_asked(connection: Connection, assignment_ids: Collection[int]) -> dict[int, int]:
    """When the worker was asked to return each of these, if they were."""
    query = select(outbox.c.assignment_id, outbox.c.sent_at).where(
        outbox.c.action == "ask_return", outbox.c.state == "done"
    )
    return {row[0]: row[1] for row in matching(connection, query, outbox.c.assignment_id, assignment_ids)}


def hits_refused_reopening(connection: Connection) -> set[int]:
    refused = (outbox.c.state == "refused") & (outbox.c.action == "reopen_hit")
    return set(connection.scalars(select(outbox.c.hit_id).where(refused)))

"""What a worker can read of their own: work, pay and messages."""

from sqlalchemy import func, select

from crowdops.exchange.request import Turn
from crowdops.exchange.state import WORKED, has_status
from crowdops.exchange.tables import assignments, bonuses, hit_types, hits, messages
from crowdops.ledger.rows import Row, total

WITH_TITLE = select(
    *(column for column in assignments.c if column.name != "answer"), hits.c.type, hit_types.c.title
).select_from(assignments.join(hits).join(hit_types))


def unfinished(turn: Turn, worker: str) -> list[Row]:
    return list(
        turn.connection.execute(WITH_TITLE.where(assignments.c.worker_id == worker, has_status("Accepted")))
    )


def past_work(turn: Turn, worker: str, status: str | None, before: int | None, limit: int) -> list[Row]:
    """Newest first, from below the id `before`."""
    query = WITH_TITLE.where(assignments.c.worker_id == worker, has_status(*WORKED))
    if status:
        query = query.where(assignments.c.status == status)
    if before:
        query = query.where(assignments.c.id < before)
    return list(turn.connection.execute(query.order_by(assignments.c.id.desc()).limit(limit)))


def totals(turn: Turn, worker: str) -> dict[str, tuple[int, int]]:
    """For each status, and for `Bonus`: how many, and their amount."""
    own = assignments.c.worker_id == worker
    work = select(assignments.c.status, func.count(), total(assignments.c.reward)).where(own)
    found = {
        status: (count, cents)
        for status, count, cents in turn.connection.execute(work.group_by(assignments.c.status))
    }
    extra = select(func.count(), total(bonuses.c.amount)).select_from(bonuses.join(assignments)).where(own)
    count, cents = turn.connection.execute(extra).one()
    return dict.fromkeys(WORKED, (0, 0)) | found | {"Bonus": (count, cents)}


def latest_bonuses(turn: Turn, worker: str, limit: int) -> list[Row]:
    query = select(bonuses).join(assignments).where(assignments.c.worker_id == worker)
    return list(turn.connection.execute(query.order_by(bonuses.c.id.desc()).limit(limit)))


def latest_messages(turn: Turn, worker: str, limit: int) -> list[Row]:
    query = select(messages).where(messages.c.worker_id == worker)
    return list(turn.connection.execute(query.order_by(messages.c.id.desc()).limit(limit)))


def messages_after(turn: Turn, worker: str, last: int) -> int:
    query = select(func.count()).where(messages.c.worker_id == worker, messages.c.id > last)
    return turn.connection.execute(query).scalar_one()

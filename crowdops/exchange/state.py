"""What follows from each change and from the clock: counters, time-outs, expiry and auto-approval."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, bindparam, case, func, literal_column, select

from crowdops.exchange.request import TOKEN_LIFETIME, Turn
from crowdops.exchange.tables import assignments, hits, tokens
from crowdops.ledger.columns import spelt
from crowdops.ledger.rows import Row

WORKED = ("Submitted", "Approved", "Rejected")
HOLDING_A_SLOT = ("Accepted", *WORKED)
_all_hits = hits.alias("all_hits")
NEXT_REVISION = select(func.coalesce(func.max(_all_hits.c.revision), 0) + 1).scalar_subquery()


def has_status(*statuses: str) -> ColumnElement[bool]:
    """Spelt out in the SQL, since a partial index does not serve a bound value."""
    words: list[ColumnElement[str]] = [literal_column(f"'{status}'") for status in statuses]
    return assignments.c.status == words[0] if len(words) == 1 else assignments.c.status.in_(words)


def _count(*statuses: str) -> ColumnElement[int]:
    return (
        select(func.count()).where(assignments.c.hit_id == hits.c.id, has_status(*statuses)).scalar_subquery()
    )


RECOUNT = (
    hits.update()
    .where(hits.c.id == bindparam("hit"))
    .values(
        pending=_count("Accepted"),
        submitted=_count("Submitted"),
        approved=_count("Approved"),
        rejected=_count("Rejected"),
        available=case((hits.c.expired, 0), else_=hits.c.slots - _count(*HOLDING_A_SLOT)),
        revision=NEXT_REVISION,
    )
)
IS_REVIEWABLE = (hits.c.pending == 0) & (hits.c.available == 0)


def recount(turn: Turn, hit_ids: Iterable[int]) -> None:
    """Call after any change to a HIT or its assignments."""
    if changed := [{"hit": hit_id} for hit_id in set(hit_ids)]:
        turn.connection.execute(RECOUNT, changed)


def hit_status(hit: Row) -> str:
    if hit.disposed:
        return "Disposed"
    if hit.available:
        return "Assignable"
    if hit.pending:
        return "Unassignable"
    return "Reviewing" if hit.reviewing else "Reviewable"


def follow_clock(turn: Turn) -> None:
    abandon = assignments.update().where(has_status("Accepted"), assignments.c.deadline < turn.now)
    approve = assignments.update().where(has_status("Submitted"), assignments.c.auto_approve_at <= turn.now)
    expire = hits.update().where(spelt("NOT expired"), hits.c.expires_at <= turn.now)
    changes = (
        abandon.values(status="Abandoned").returning(assignments.c.hit_id),
        approve.values(status="Approved", approved_at=assignments.c.auto_approve_at).returning(
            assignments.c.hit_id
        ),
        expire.values(expired=True).returning(hits.c.id),
    )
    recount(turn, [hit_id for change in changes for hit_id in turn.connection.scalars(change).all()])
    turn.connection.execute(tokens.delete().where(tokens.c.used_at <= turn.now - TOKEN_LIFETIME))

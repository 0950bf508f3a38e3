"""Bonuses on sittings. The recruiter lists only their amounts, so ours are told from others by counting."""

from collections import Counter

from sqlalchemy import select

from crowdops.exchange.request import Turn
from crowdops.exchange.sittings import load_sitting
from crowdops.exchange.state import recount
from crowdops.exchange.study_tables import bonus_attempts as attempts
from crowdops.exchange.tables import bonuses
from crowdops.ledger.rows import Row, insert, update

PAID_THERE = "Paid on Prolific's own site."


def find_attempt(turn: Turn, token: str) -> Row | None:
    return turn.connection.execute(select(attempts).where(attempts.c.token == token)).first()


def _attempts_on(turn: Turn, sitting: str) -> list[Row]:
    return list(turn.connection.execute(select(attempts).where(attempts.c.sitting == sitting)))


def begin_attempt(
    turn: Turn, token: str, sitting: str, amount: int, reason: str, listed: Counter[int]
) -> None:
    """`listed` is what the recruiter shows as paid on the sitting just before."""
    forget_attempt(turn, token)
    ours = sum(row.amount == amount and row.paid for row in _attempts_on(turn, sitting))
    row = {"token": token, "sitting": sitting, "amount": amount, "reason": reason, "made_at": turn.now}
    turn.connection.execute(attempts.insert(), row | {"others": max(0, listed[amount] - ours)})


def forget_attempt(turn: Turn, token: str) -> None:
    turn.connection.execute(attempts.delete().where(attempts.c.token == token))


def confirm_attempt(turn: Turn, token: str) -> None:
    if (attempt := find_attempt(turn, token)) and not attempt.paid:
        update(turn.connection, attempts, [{"token": token, "paid": True}])
        _record(turn, attempt.sitting, attempt.amount, attempt.reason)


def follow_bonuses(turn: Turn, sitting: str, listed: Counter[int]) -> None:
    """Confirm attempts in doubt once every equal one is accounted for, and record what others paid."""
    made = _attempts_on(turn, sitting)
    ours, in_doubt = Counter(row.amount for row in made), set()
    for attempt in (row for row in made if not row.paid):
        if listed[attempt.amount] >= attempt.others + ours[attempt.amount]:
            confirm_attempt(turn, attempt.token)
        else:
            in_doubt.add(attempt.amount)
    own = select(bonuses.c.amount).where(bonuses.c.assignment_id == load_sitting(turn, sitting).assignment)
    for amount in (listed - Counter(turn.connection.scalars(own))).elements():
        if amount not in in_doubt:
            _record(turn, sitting, amount, PAID_THERE)


def _record(turn: Turn, sitting: str, amount: int, reason: str) -> None:
    row = load_sitting(turn, sitting)
    bonus = {"amount": amount, "fee": turn.fees.on_bonus(amount), "reason": reason, "granted_at": turn.now}
    insert(turn.connection, bonuses, [{"assignment_id": row.assignment, "outside": False} | bonus])
    recount(turn, [row.hit_id])

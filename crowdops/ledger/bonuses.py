"""Bonuses. A marketplace lists them without ids, so they are told apart by counting equal ones."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import func, select

from crowdops.ledger import outbox
from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.records import Bonus
from crowdops.ledger.rows import Row, by_key, insert, matching
from crowdops.ledger.statuses import entry
from crowdops.ledger.tables import assignments, batches, entries
from crowdops.money import FeeSchedule

PAID = (
    select(entries.c.worker_id, assignments.c.market_id, entries.c.amount, entries.c.reason)
    .join(assignments)
    .where(spelt("kind = 'bonus'"))
)


class Granted(NamedTuple):
    worker: str
    bonus: Bonus
    settled: bool


def record_bonuses(connection: Connection, paid: Counter[Bonus], fees: FeeSchedule, now: int) -> int:
    """Book what is needed for the ledger to hold at least this many of each. Returns how many that was."""
    owners = by_key(connection, assignments.c.market_id, {bonus.assignment for bonus in paid})
    booked = matching(connection, PAID, entries.c.assignment_id, [row.id for row in owners.values()])
    missing = paid - Counter(Bonus(*row[1:]) for row in booked)
    rows = [
        entry(owners[bonus.assignment], "bonus", bonus.amount, fees.on_bonus(bonus.amount), bonus.reason, now)
        for bonus in missing.elements()
    ]
    return len(insert(connection, entries, rows))


def granted_bonuses(connection: Connection) -> list[Granted]:
    """Those paid, and those on their way that are not yet booked."""
    paid = [Granted(row[0], Bonus(*row[1:]), True) for row in connection.execute(PAID)]
    booked = Counter(granted.bonus for granted in paid)
    for call in outbox.calls_in(connection, *outbox.OPEN, action="bonus"):
        bonus = Bonus(call.payload["assignment"], call.payload["amount"], call.payload["reason"])
        if booked[bonus] < call.payload["nth"]:
            paid.append(Granted(call.payload["worker"], bonus, False))
    return paid


def latest_assignments(connection: Connection) -> dict[str, Row]:
    """Each worker's newest assignment that was not imported, for a bonus to go with."""
    newest = select(func.max(assignments.c.id)).join(batches).where(batches.c.origin != "imported")
    ids = connection.scalars(newest.group_by(assignments.c.worker_id)).all()
    return {row.worker_id: row for row in by_key(connection, assignments.c.id, ids).values()}


def approved_work(connection: Connection, task: str) -> list[Row]:
    """A posted task's approved assignments, oldest first."""
    query = select(assignments).join(batches).where(batches.c.task == task, batches.c.origin == "posted")
    return list(
        connection.execute(query.where(assignments.c.status == "approved").order_by(assignments.c.id))
    )

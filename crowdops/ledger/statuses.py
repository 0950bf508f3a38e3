"""The one place where an assignment changes status, and so the one place where a reward is booked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.judging import annotated
from crowdops.ledger.rows import Row, by_key, insert, update
from crowdops.ledger.tables import assignments, batches, decisions, entries

PRESUMED_REASON = "presumed paid: still Submitted in the file, but past its auto-approval time"


@dataclass(frozen=True)
class Decision:
    assignment_id: int
    status: str
    made_by: str
    reason: str
    made_at: int
    presumed: bool = False


def certainty(status: str, presumed: bool) -> int:
    """A status only moves up this order, so a stale file or reply cannot undo a later one."""
    return 1 if presumed else {"submitted": 0, "rejected": 2, "returned": 3, "approved": 4}[status]


def record_decisions(connection: Connection, made: Sequence[Decision], now: int) -> int:
    """Apply those that are news, booking or unbooking pay. Returns how many were."""
    latest = {decision.assignment_id: decision for decision in made}
    current = by_key(connection, assignments.c.id, latest)
    news = {
        key: decision
        for key, decision in latest.items()
        if certainty(decision.status, decision.presumed)
        > certainty(current[key].status, current[key].presumed)
    }
    if not news:
        return 0
    with_annotation = annotated(connection, news)
    posted = set(connection.scalars(select(batches.c.id).where(batches.c.origin == "posted")))
    changes, money = [], []
    for key, decision in news.items():
        row, paid = current[key], decision.status == "approved"
        change = {
            "id": key,
            "status": decision.status,
            "presumed": decision.presumed,
            "decided_at": decision.made_at,
        }
        if paid and decision.made_by == "marketplace" and row.batch_id in posted:
            # Paid, but our own review has yet to say whether the work can be used.
            changes.append(change | {"usable": None, "hold": row.hold, "held_by": row.held_by})
        else:
            changes.append(
                change | {"usable": paid and key in with_annotation, "hold": None, "held_by": None}
            )
        if sign := paid - (row.status == "approved"):
            money.append(entry(row, "reward", sign * row.reward, sign * row.fee, None, now))
    update(connection, assignments, changes)
    insert(connection, entries, money)
    log_decisions(connection, list(news.values()))
    return len(news)


def entry(assignment: Row, kind: str, amount: int, fee: int, reason: str | None, now: int) -> dict[str, Any]:
    owner = {
        "assignment_id": assignment.id,
        "batch_id": assignment.batch_id,
        "worker_id": assignment.worker_id,
    }
    return owner | {"kind": kind, "amount": amount, "fee": fee, "reason": reason, "booked_at": now}


def log_decisions(connection: Connection, made: Sequence[Decision]) -> None:
    rows = [
        {
            "assignment_id": d.assignment_id,
            "verdict": d.status,
            "reason": d.reason,
            "made_by": d.made_by,
            "made_at": d.made_at,
        }
        for d in made
    ]
    insert(connection, decisions, rows)


def hold(connection: Connection, holds: Sequence[Decision]) -> None:
    update(
        connection,
        assignments,
        [{"id": d.assignment_id, "hold": d.reason, "held_by": d.made_by} for d in holds],
    )
    log_decisions(connection, holds)


def settle_without_sending(connection: Connection, made: Sequence[Decision]) -> None:
    """Judge work whose pay is already settled. The verdict is `usable`, `unusable` or `upheld`."""
    changes = [
        {"id": d.assignment_id, "usable": d.status == "usable", "hold": None, "held_by": None} for d in made
    ]
    update(connection, assignments, changes)
    log_decisions(connection, made)


def presume_overdue_imports_paid(connection: Connection, now: int) -> None:
    overdue = select(assignments.c.id, assignments.c.auto_approve_at).join(batches)
    overdue = overdue.where(
        spelt("status = 'submitted'"), batches.c.origin == "imported", assignments.c.auto_approve_at <= now
    )
    made = [
        Decision(key, "approved", "import", PRESUMED_REASON, due, True)
        for key, due in connection.execute(overdue)
    ]
    record_decisions(connection, made, now)

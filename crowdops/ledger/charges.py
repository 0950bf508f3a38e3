"""Fees and tax as a marketplace reports them. What was booked with each payment is only an estimate."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from sqlalchemy import select

from crowdops.ledger.database import Connection
from crowdops.ledger.records import Charges
from crowdops.ledger.rows import Row, insert, matching
from crowdops.ledger.tables import assignments, entries, hits

BOOKED = select(entries).select_from(entries.join(assignments).join(hits))
ADJUSTMENTS = ("fee", "tax")


def record_charges(connection: Connection, reported: Sequence[Charges], now: int) -> int:
    """Append what brings the ledger to each report, if both count the same payments. Returns how many did."""
    adjusted = 0
    for charges in reported:
        of_kind = (entries.c.kind == charges.kind) | (
            entries.c.kind.in_(ADJUSTMENTS) & (entries.c.reason == charges.kind)
        )
        booked = sorted(matching(connection, BOOKED.where(of_kind), hits.c.market_id, charges.hits))
        payments = [row for row in booked if row.kind == charges.kind]
        if not charges.amount or sum(row.amount for row in payments) != charges.amount:
            continue
        # The difference arose from the payments made since the last adjustment, so they bear it.
        last = max((row.id for row in booked if row.kind in ADJUSTMENTS), default=0)
        bearers = [row for row in payments if row.id > last] or payments[-1:]
        tax = sum(row.fee for row in booked if row.kind == "tax")
        gaps = {"fee": charges.fees - sum(row.fee for row in booked) + tax, "tax": charges.tax - tax}
        rows = [
            {name: getattr(row, name) for name in ("assignment_id", "batch_id", "worker_id")}
            | {"kind": kind, "amount": 0, "fee": share, "reason": charges.kind, "booked_at": now}
            for kind, gap in gaps.items()
            for row, share in zip(bearers, _shares(gap, bearers), strict=True)
            if share
        ]
        adjusted += bool(insert(connection, entries, rows))
    return adjusted


def _shares(cents: int, payments: Sequence[Row]) -> list[int]:
    """In proportion to their amounts, and adding up exactly."""
    running = [0, *accumulate(row.amount for row in payments)]
    return [cents * to // running[-1] - cents * start // running[-1] for start, to in pairwise(running)]

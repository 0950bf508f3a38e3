"""What the workers' site reads from the ledger."""

from collections.abc import Collection

from sqlalchemy import bindparam, select

from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Row, matching, total
from crowdops.ledger.tables import assignments, decisions, hit_items, hits, items, payouts

CONTENTS = (
    select(items.c.id, items.c.name, items.c.task_id, items.c.data)
    .select_from(hits.join(hit_items).join(items))
    .where(spelt("token IS NOT NULL"), hits.c.token == bindparam("token"))
    .order_by(hit_items.c.position)
)


def hit_contents(connection: Connection, token: str) -> list[Row]:
    """A HIT's items in order. The token finds it even before its posting has been confirmed."""
    return list(connection.execute(CONTENTS, {"token": token}))


def paid_out(connection: Connection, worker: str) -> int:
    return connection.execute(
        select(total(payouts.c.amount)).where(payouts.c.worker_id == worker)
    ).scalar_one()


def disputes(connection: Connection, market_ids: Collection[str]) -> dict[str, bool]:
    """The assignments among these that have been disputed, and whether each still awaits a decision."""
    query = select(assignments.c.market_id, assignments.c.held_by).join(decisions)
    rows = matching(
        connection, query.where(decisions.c.made_by == "dispute"), assignments.c.market_id, market_ids
    )
    return {row.market_id: row.held_by is not None for row in rows}

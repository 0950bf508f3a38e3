"""What `prepare` asks of the ledger."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import select

from crowdops.ledger.answers import ANSWERS
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Row, matching
from crowdops.ledger.tables import annotations, assignments, items, labels


def agreed_poses(connection: Connection) -> Iterator[dict[str, Any]]:
    """A gold item is posted many times, so it is left out."""
    query = select(labels.c.label, items.c.gold).select_from(labels.join(items))
    rows = connection.execute(query.where(labels.c.kind == "pose", labels.c.status == "agreed"))
    return (row.label for row in rows if row.label and row.gold is None)


def usable_answers(connection: Connection, item_names: Collection[str]) -> list[Row]:
    query = ANSWERS.where(assignments.c.usable, annotations.c.present)
    return list(matching(connection, query, items.c.name, item_names))

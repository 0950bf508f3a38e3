"""What the report needs of a million pose answers, read without holding them in memory."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Text, func, select, type_coerce

from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Row, streamed
from crowdops.ledger.tables import annotations, assignments, items, labels


def _mentions(document: ColumnElement[Any], text: str) -> ColumnElement[bool]:
    return type_coerce(document, Text).contains(text, autoescape=True)


def items_with_truth(connection: Connection, batch_ids: Collection[int]) -> list[int]:
    by_a_lead = select(labels.c.item_id).where(labels.c.source == "lead", labels.c.label.is_not(None))
    query = select(items.c.id).where(
        items.c.batch_id.in_(batch_ids), items.c.gold.is_not(None) | items.c.id.in_(by_a_lead)
    )
    return list(connection.scalars(query.order_by(items.c.id)))


def label_sketches(connection: Connection, batch_ids: Collection[int]) -> Iterator[Row]:
    """Each labelled item's id, its label or else its data, and whether an answer was set aside."""
    fields = func.coalesce(labels.c.label, items.c.data)
    set_aside = _mentions(labels.c.provenance, '"set_aside":["')
    query = select(labels.c.item_id, fields, set_aside).join(items).where(items.c.batch_id.in_(batch_ids))
    return streamed(connection, query)


def answers_naming(
    connection: Connection, batch_ids: Collection[int], field: str
) -> Iterator[dict[str, Any]]:
    """The usable answers whose text holds a field's name."""
    answer = func.coalesce(annotations.c.saved, annotations.c.submitted)
    query = select(answer).select_from(annotations.join(assignments))
    query = query.where(assignments.c.batch_id.in_(batch_ids), assignments.c.usable, _mentions(answer, field))
    return (fields for (fields,) in streamed(connection, query))

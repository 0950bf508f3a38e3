"""What the report needs of a million pose answers, read without holding them in memory."""

from collections.abc import Collection, Iterator
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Text, case, func, select, type_coerce

from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Query
from crowdops.ledger.tables import annotations, assignments, items, labels

ROWS_AT_ONCE = 2000


def _as_text(column: ColumnElement[Any]) -> ColumnElement[str]:
    return type_coerce(column, Text)


def _scan(connection: Connection, query: Query) -> Iterator[tuple[Any, ...]]:
    for rows in connection.execute(query.execution_options(yield_per=ROWS_AT_ONCE)).partitions():
        yield from rows


def items_with_truth(connection: Connection, batch_ids: Collection[int]) -> list[int]:
    by_a_lead = select(labels.c.item_id).where(labels.c.source == "lead", labels.c.label.is_not(None))
    query = select(items.c.id).where(
        items.c.batch_id.in_(batch_ids), items.c.gold.is_not(None) | items.c.id.in_(by_a_lead)
    )
    return list(connection.scalars(query.order_by(items.c.id)))


def label_sketches(
    connection: Connection, batch_ids: Collection[int]
) -> Iterator[tuple[int, dict[str, Any], bool]]:
    """Each labelled item's id, its label or else its data, and whether an answer was set aside."""
    fields = case((labels.c.label.is_(None), _as_text(items.c.data)), else_=_as_text(labels.c.label))
    set_aside = _as_text(labels.c.provenance).contains('"set_aside":["', autoescape=True)
    query = select(labels.c.item_id, fields, set_aside).join(items).where(items.c.batch_id.in_(batch_ids))
    return ((item, orjson.loads(text), bool(flag)) for item, text, flag in _scan(connection, query))


def answers_naming(
    connection: Connection, batch_ids: Collection[int], field: str
) -> Iterator[dict[str, Any]]:
    """The usable answers whose text holds a field's name."""
    answer = func.coalesce(_as_text(annotations.c.saved), _as_text(annotations.c.submitted))
    query = select(answer).select_from(annotations.join(assignments))
    query = query.where(
        assignments.c.batch_id.in_(batch_ids), assignments.c.usable, answer.contains(field, autoescape=True)
    )
    return (orjson.loads(text) for (text,) in _scan(connection, query))

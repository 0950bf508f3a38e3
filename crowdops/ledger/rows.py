"""Reading and writing many rows at once."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias, TypeVar

import orjson
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Select,
    Table,
    any_,
    bindparam,
    cast,
    func,
    literal,
    select,
)
from sqlalchemy import Row as SqlRow

from crowdops.ledger.database import Connection

T = TypeVar("T")
Row: TypeAlias = SqlRow[*tuple[Any, ...]]
Query: TypeAlias = Select[*tuple[Any, ...]]
ROWS_A_STATEMENT = 100
ROWS_STREAMED = 2000


def chunks(values: Iterable[T], size: int) -> Iterator[list[T]]:
    stream = iter(values)
    while chunk := list(islice(stream, size)):
        yield chunk


def total(amount: ColumnElement[Any]) -> ColumnElement[int]:
    """A sum that is a whole number on both databases, and 0 over no rows."""
    return cast(func.coalesce(func.sum(amount), 0), BigInteger)


def next_id(connection: Connection, table: Table) -> int:
    return (connection.exec_driver_sql(f"SELECT max(id) FROM {table.name}").scalar() or 0) + 1


def insert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> range:
    """Add rows to a table with a serial `id`, and return the ids that they were given."""
    if not rows:
        return range(0)
    first = next_id(connection, table)
    connection.execute(table.insert(), [{"id": first + place, **row} for place, row in enumerate(rows)])
    return range(first, first + len(rows))


def insert_tuples(connection: Connection, table: Table, rows: list[tuple[Any, ...]]) -> None:
    """Add whole rows, already in the database's own types. It is several times as fast as `insert`."""
    marks = ", ".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(table.c))
    names = ", ".join(f'"{name}"' for name in table.c.keys())  # noqa: SIM118
    statement = f"INSERT INTO {table.name} ({names}) VALUES ({marks})"
    # SQLite journals each page that a statement of many rows touches, and an index of random keys has many.
    if not any(column.unique for column in table.c) and (grouped := len(rows) - len(rows) % ROWS_A_STATEMENT):
        groups = [tuple(chain.from_iterable(group)) for group in chunks(rows[:grouped], ROWS_A_STATEMENT)]
        connection.exec_driver_sql(statement + f", ({marks})" * (ROWS_A_STATEMENT - 1), groups)
        rows = rows[grouped:]
    if rows:
        connection.exec_driver_sql(statement, rows)


def update(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Change rows by primary key. All must name the same columns."""
    if rows:
        keys = {column.name for column in table.primary_key}
        statement = table.update().where(*(table.c[key] == bindparam(f"key_{key}") for key in keys))
        renamed = [{f"key_{name}" if name in keys else name: v for name, v in row.items()} for row in rows]
        connection.execute(statement, renamed)


def streamed(connection: Connection, query: Query) -> Iterator[Row]:
    """The query's rows, with few of them in memory at a time."""
    yield from connection.execute(query.execution_options(yield_per=ROWS_STREAMED))


def matching(
    connection: Connection, query: Query, column: ColumnElement[Any], keys: Collection[Any]
) -> list[Row]:
    """The query's rows whose `column` is among `keys`, however many those are."""
    if not keys:
        return []
    # One parameter holds them all, since building a statement with thousands is slow.
    if connection.dialect.name == "sqlite":
        listed = func.json_each(orjson.dumps(list(keys)).decode()).table_valued("value")
        return list(connection.execute(query.where(column.in_(select(listed.c.value)))))
    return list(connection.execute(query.where(column == any_(literal(list(keys), ARRAY(column.type))))))


def by_key(connection: Connection, column: ColumnElement[Any], keys: Collection[Any]) -> dict[Any, Row]:
    """Whole rows of the column's table, by that unique column."""
    return {
        getattr(row, column.name): row for row in matching(connection, select(column.table), column, keys)
    }

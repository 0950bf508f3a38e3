"""Column types and shorthands for the ledger's and the exchange's tables."""

from typing import Any

import orjson
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
    literal_column,
)
from sqlalchemy import text as sql

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def json_text(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


class Json(TypeDecorator[Any]):
    """JSON kept as text, which both databases store byte for byte."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Any) -> str | None:
        return None if value is None else json_text(value)

    def process_result_value(self, value: Any, dialect: Any) -> Any:
        return None if value is None else orjson.loads(value)


def serial(name: str = "id") -> Column[int]:
    """Numbered by `rows.insert` while the write lock is held, so there are no sequences to keep in step."""
    return Column(name, Integer, primary_key=True, autoincrement=False)


def link(name: str, target: str, nullable: bool = False, **options: Any) -> Column[Any]:
    return Column(name, ForeignKey(target), nullable=nullable, autoincrement=False, **options)


def text(name: str, nullable: bool = False, **options: Any) -> Column[str]:
    return Column(name, Text, nullable=nullable, **options)


def number(name: str, nullable: bool = False, **options: Any) -> Column[int]:
    """A count, an amount in cents, or a time in seconds since the epoch."""
    return Column(name, BigInteger, nullable=nullable, **options)


def flag(name: str, nullable: bool = False) -> Column[bool]:
    return Column(name, Boolean, nullable=nullable, default=None if nullable else False)


def document(name: str, nullable: bool = False) -> Column[Any]:
    return Column(name, Json, nullable=nullable)


def partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=sql(where), postgresql_where=sql(where))


def spelt(condition: str) -> ColumnElement[Any]:
    """A partial index's condition, word for word. With a bound value in it, the index would not be used."""
    return literal_column(f"({condition})")

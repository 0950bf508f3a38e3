"""What every operation of the exchange shares: its transaction, errors, limits, tokens and paging."""

import base64
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, bindparam, select

from crowdops.clock import DAY
from crowdops.errors import CrowdopsError
from crowdops.exchange import tables
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Query, Row
from crowdops.money import FeeSchedule

Shape = dict[str, Any]
"""A request or a reply, named as in botocore's model of MTurk."""

TOKEN_LIFETIME = DAY
DEFAULT_PAGE_SIZE = 10
CONTROL_CODES = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
FIND_TOKEN = select(tables.tokens.c.result).where(
    tables.tokens.c.operation == bindparam("operation"), tables.tokens.c.token == bindparam("token")
)
KEEP_TOKEN = tables.tokens.insert()


class RequestError(CrowdopsError):
    """The exchange refused, and changed nothing."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = f"AWS.MechanicalTurk.{code}"


def invalid(message: str) -> RequestError:
    return RequestError("InvalidParameterValue", message)


@dataclass(frozen=True)
class Turn:
    """One transaction on the exchange, at one moment."""

    connection: Connection
    now: int
    fees: FeeSchedule
    campaign_id: str
    available: Callable[["Turn", int], int]
    """The budget left. It may answer low from a cache, but never below the given need unless that is true."""

    def is_outside(self, token: str | None) -> bool:
        """Whether another program asks. The campaign's own calls have their budget set aside already."""
        return not (token or "").startswith(self.campaign_id)

    def use_token(self, operation: str, token: str | None, result: str) -> str | None:
        """Remember a UniqueRequestToken. If it was used within a day, return that use's result instead."""
        if token is None:
            return None
        key = {"operation": operation, "token": token}
        earlier: str | None = self.connection.execute(FIND_TOKEN, key).scalar()
        if earlier is None:
            self.connection.execute(KEEP_TOKEN, key | {"result": result, "used_at": self.now})
        return earlier

    def page(self, query: Query, asked: Shape, **values: Any) -> tuple[list[Row], Shape]:
        """One page of a `paged` query, and its counters. As on MTurk, any page with rows has a NextToken."""
        after = asked.get("NextToken", "p0")
        if not re.fullmatch("p[0-9]{1,9}", after):
            raise invalid("The NextToken is not one that this exchange gave out.")
        values |= {"after": int(after[1:]), "most": asked.get("MaxResults", DEFAULT_PAGE_SIZE)}
        rows = list(self.connection.execute(query, values))
        return rows, {"NumResults": len(rows)} | ({"NextToken": f"p{rows[-1].place}"} if rows else {})


def paged(query: Query, order: ColumnElement[int]) -> Query:
    """Building a query takes longer than running it, so those asked of every HIT are built once."""
    query = query.add_columns(order.label("place")).where(order > bindparam("after"))
    return query.order_by(order).limit(bindparam("most"))


def new_name(first: str = "3", length: int = 30) -> str:
    """An id shaped like MTurk's."""
    return first + base64.b32encode(secrets.token_bytes(20)).decode()[: length - 1]


def without_blanks(**members: Any) -> Shape:
    return {name: value for name, value in members.items() if value is not None}


def text_member(asked: Shape, name: str, limit: int, required: bool = True) -> str:
    text: str = asked.get(name, "")
    if required and not text.strip():
        raise invalid(f"{name} must not be blank.")
    if len(text) > limit:
        raise invalid(f"{name} has {len(text):,} characters; the limit is {limit:,}.")
    if CONTROL_CODES.search(text):
        raise invalid(f"{name} must not hold control characters other than tabs and line breaks.")
    return text


def number_member(asked: Shape, name: str, least: int, most: int, default: int = 0) -> int:
    value: int = asked.get(name, default)
    if not least <= value <= most:
        raise invalid(f"{name} is {value}; it must be from {least:,} to {most:,}.")
    return value


def document_member(asked: Shape, name: str, check: Callable[[str], object]) -> str:
    document: str = asked[name]
    try:
        check(document)
    except (ValueError, OverflowError) as error:
        raise RequestError("XMLParseError", f"The {name} cannot be used: {error}.") from error
    return document

"""Figures as a reader sees them, and as JSON has them."""

from datetime import UTC, datetime
from typing import Any

import pandas as pd

from crowdops.clock import MINUTE, format_duration
from crowdops.money import decimal_text, money_text, parse_cents

NOTHING = "\N{EN DASH}"


def count(number: float | None) -> str:
    return NOTHING if number is None else f"{number:,.0f}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def share(part: float | None, places: int = 1) -> str:
    """Never rounds to all or none unless it is."""
    if part is None:
        return NOTHING
    if part in (0, 1):
        return f"{part:.0%}"
    least = 0.01 / 10**places
    return f"{min(max(part, least), 1 - least):.{places}%}"


def figure(number: float | None, places: int = 1) -> str:
    return NOTHING if number is None else f"{number:,.{places}f}"


def duration(seconds: float | None) -> str:
    """Finer than `format_duration` over the few minutes that most HITs take."""
    if seconds is None:
        return NOTHING
    return f"{seconds / MINUTE:.1f} min" if 2 * MINUTE <= seconds < 20 * MINUTE else format_duration(seconds)


def day(moment: float | None) -> str:
    return NOTHING if moment is None else f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}"


def amount(decimal: str | None, currency: str) -> str:
    """A decimal string with its currency, and with every digit that it has."""
    if decimal is None:
        return NOTHING
    whole, _, fraction = decimal.partition(".")
    return f"{'-' * whole.startswith('-')}{money_text(abs(int(whole)) * 100, currency)[:-3]}.{fraction}"


def cents_of(decimal: str) -> int:
    return -parse_cents(decimal[1:]) if decimal.startswith("-") else parse_cents(decimal)


def rounded_amount(cents: float) -> str | None:
    return None if pd.isna(cents) else decimal_text(round(cents))


def plain_number(value: Any, places: int = 4) -> float | None:
    return None if pd.isna(value) else round(float(value), places)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def plain_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows of Python's own types, with None for what is missing."""
    columns = [column.astype(object).where(column.notna(), None).tolist() for _, column in table.items()]
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]

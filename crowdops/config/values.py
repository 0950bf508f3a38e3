"""Amounts and durations as people write them in the config."""

import re
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from crowdops.clock import DAY, HOUR, MINUTE
from crowdops.money import decimal_text, parse_cents

DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*(s|sec|second|m|min|minute|h|hr|hour|d|day)?s?", re.IGNORECASE)
UNIT_SECONDS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY}


def parse_seconds(value: object) -> int:
    match = DURATION.fullmatch(str(value).strip())
    if not match or str(value).strip().lower().endswith("ms"):
        raise ValueError(f'{value!r} is not a duration, such as "90s", "30m", "2h" or "7d"')
    return round(float(match[1]) * UNIT_SECONDS[(match[2] or "s")[0].lower()])


Cents = Annotated[int, BeforeValidator(lambda value: parse_cents(str(value))), PlainSerializer(decimal_text)]
Seconds = Annotated[int, BeforeValidator(parse_seconds)]
Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)

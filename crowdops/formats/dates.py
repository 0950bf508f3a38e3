"""Times in results files."""

import re
from datetime import datetime, tzinfo
from functools import lru_cache

from crowdops.clock import HOUR

ZONE_HOURS = {"UTC": 0, "GMT": 0, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4}
PAST_THE_HOUR = {f":{m:02}:{s:02}": 60 * m + s for m in range(60) for s in range(60)}
YEAR_FIRST = re.compile(r"\d{4}\D")
YEARS = range(2000, 2100)


def parse_time(text: str, zone: tzinfo | None = None) -> int | None:
    """Seconds since the epoch, or None for a blank. `zone` stands in where the text names none."""
    # Parsing is slow and a file's times share few hours, so each hour is parsed once.
    colon = text.find(":")
    if (seconds := PAST_THE_HOUR.get(text[colon : colon + 6])) is not None and (
        hour := _start_of_hour(text[:colon], text[colon + 6 :], zone)
    ) is not None:
        return hour + seconds
    return _parse(text.strip(), zone) if text.strip() else None


@lru_cache(maxsize=2**16)
def _start_of_hour(before: str, after: str, zone: tzinfo | None) -> int | None:
    try:
        return _parse(f"{before}:00:00{after}".strip(), zone)
    except ValueError:
        return None


@lru_cache(maxsize=2**14)
def _parse(text: str, zone: tzinfo | None) -> int:
    from dateutil import parser

    def offset(name: str | None, seconds: int | None) -> int | None:
        if seconds is None and name and name not in ZONE_HOURS:
            raise ValueError(name)
        return ZONE_HOURS[name] * HOUR if seconds is None and name else seconds

    try:
        # Two different defaults expose a date with parts left out; two orders, one that reads both ways.
        first, filled, swapped = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=offset)
            for default, day_first in (
                (datetime.min, False),  # noqa: DTZ901
                (datetime.min.replace(year=4, month=3, day=3), False),  # noqa: DTZ901
                (datetime.min, not YEAR_FIRST.match(text)),  # noqa: DTZ901
            )
        )
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"{text!r} is not a time like `Tue Mar 03 10:11:12 PST 2020`") from error
    if first != filled:
        raise ValueError(f"{text!r} lacks its day, month or year")
    if first != swapped:
        raise ValueError(f"{text!r} could be day-first or month-first; write it as YYYY-MM-DD")
    if first.tzinfo is None and zone is None:
        raise ValueError(f"{text!r} has no time zone; name one with --timezone, such as America/Los_Angeles")
    if first.year not in YEARS:
        raise ValueError(f"{text!r} is not a time in this century")
    return int((first if first.tzinfo else first.replace(tzinfo=zone)).timestamp())

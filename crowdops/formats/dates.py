"""Times in results files."""

import re
from datetime import UTC, datetime, tzinfo
from functools import lru_cache

from crowdops.clock import HOUR

ZONE_HOURS = {"UTC": 0, "GMT": 0, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4}
MTURK_TIME = re.compile(r"\w{3} (\w{3} \d\d) (\d\d):([0-5]\d):([0-5]\d) (\w{3} \d{4})", re.ASCII)
ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?( UTC|Z|[-+]\d\d:?\d\d)", re.ASCII)
YEAR_FIRST = re.compile(r"\d{4}\D")
YEARS = range(2000, 2100)


def parse_time(text: str, zone: tzinfo | None = None) -> int | None:
    """Seconds since the epoch, or None for a blank. `zone` stands in where the text names none."""
    if match := MTURK_TIME.fullmatch(text):
        day, hours, minutes, seconds, zone_and_year = match.groups()
        if (hour := _start_of_hour(day, hours, zone_and_year)) is not None:
            return hour + int(minutes) * 60 + int(seconds)
    text = text.strip()
    if not text:
        return None
    if ISO_TIME.fullmatch(text):
        moment = datetime.fromisoformat(text.replace(" UTC", "Z"))
    else:
        moment = _parse_respelt(text, zone)
    if moment.year not in YEARS:
        raise ValueError(f"{text!r} is not a time in this century")
    return int(moment.timestamp())


@lru_cache(maxsize=2**16)
def _start_of_hour(day: str, hours: str, zone_and_year: str) -> int | None:
    zone, year = zone_and_year.split()
    if zone not in ZONE_HOURS or int(year) not in YEARS:
        return None
    start = datetime.strptime(f"{year} {day} {hours}", "%Y %b %d %H").replace(tzinfo=UTC)
    return int(start.timestamp()) - ZONE_HOURS[zone] * HOUR


def _parse_respelt(text: str, zone: tzinfo | None) -> datetime:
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
    return first if first.tzinfo else first.replace(tzinfo=zone)

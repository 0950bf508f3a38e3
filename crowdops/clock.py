"""The one source of time. Times are whole seconds since the epoch, so no time zone can shift them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_pretended: ContextVar[int | None] = ContextVar("pretended", default=None)


def now() -> int:
    return _pretended.get() or int(time.time())


@contextmanager
def pretending(moment: int) -> Iterator[None]:
    """For the demo, whose simulated day has to pass in seconds."""
    token = _pretended.set(moment)
    try:
        yield
    finally:
        _pretended.reset(token)


def sleep(seconds: float) -> None:
    time.sleep(seconds)


def format_time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%d %H:%M UTC")


def format_duration(seconds: float) -> str:
    if seconds < 2 * MINUTE:
        return f"{seconds:.0f} s"
    if seconds < 2 * HOUR:
        return f"{seconds / MINUTE:.0f} min"
    if seconds < 3 * DAY:
        return f"{seconds / HOUR:.1f} h"
    return f"{seconds / DAY:.1f} days"

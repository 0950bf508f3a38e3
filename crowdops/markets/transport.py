"""How calls reach a server of MTurk's API, and the ways in which they can fail."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from crowdops import clock
from crowdops.errors import CrowdopsError
from crowdops.exchange.request import Shape

T = TypeVar("T")
R = TypeVar("R")
FIRST_PAUSE = 0.05
LONGEST_PAUSE = 4.0


class RefusalError(CrowdopsError):
    """The marketplace answered no, and would again."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"The marketplace refused: {message}")
        self.code, self.message = code, message

    def mentions(self, *phrases: str) -> bool:
        """Servers differ in their codes and in letter case, so both code and message are searched."""
        said = f"{self.code} {self.message}".lower()
        return any(phrase in said for phrase in phrases)


class NoReplyError(CrowdopsError):
    """The call may or may not have taken effect."""


class Transport(Protocol):
    def call(self, operation: str, **members: Any) -> Shape: ...

    def each(self, job: Callable[[T], R], values: Sequence[T]) -> list[R]:
        """Run a job that makes calls on every value, as fast as this transport allows."""

    def close(self) -> None: ...


class Backoff:
    """Growing pauses, until `patience` seconds have gone by with no progress."""

    def __init__(self, patience: float) -> None:
        self._patience, self._waited, self._pause = patience, 0.0, FIRST_PAUSE

    def wait(self, progressed: bool, already_spent: float = 0.0) -> bool:
        """Pause, or return False if it is time to give up."""
        self._waited = 0.0 if progressed else self._waited + already_spent
        if self._waited >= self._patience:
            return False
        pause = self._pause * random.uniform(0.5, 1.0)
        clock.sleep(pause)
        self._waited += pause
        self._pause = min(2 * self._pause, LONGEST_PAUSE)
        return True


def pages(transport: Transport, operation: str, listed: str, **members: Any) -> Iterator[list[Shape]]:
    """Follow tokens until there is none: a short page is not the end."""
    token: Shape = {}
    while True:
        reply = transport.call(operation, MaxResults=100, **members, **token)
        yield reply.get(listed, [])
        if not reply.get("NextToken"):
            return
        token = {"NextToken": reply["NextToken"]}


def listing(transport: Transport, operation: str, listed: str, **members: Any) -> list[Shape]:
    return [row for page in pages(transport, operation, listed, **members) for row in page]

"""The embedded exchange as a marketplace: the same adapter, with calls made in this process."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from crowdops.exchange.request import RequestError, Shape, Turn
from crowdops.exchange.service import Exchange, attempt, perform
from crowdops.exchange.workers import qualified_workers
from crowdops.ledger.rows import chunks
from crowdops.markets.mturk import MTurkMarket
from crowdops.markets.mturk_shapes import requirements_for
from crowdops.markets.protocol import Admission, Customs
from crowdops.markets.transport import R, RefusalError, T

LOCAL_IDENTITY = "the local exchange"
JOBS_IN_ONE_COMMIT = 50  # few enough that workers' submits never wait long


class LocalTransport:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._turn: Turn | None = None

    def call(self, operation: str, **members: Any) -> Shape:
        job = partial(perform, operation=operation, asked=members)
        reply = attempt(self._turn, job) if self._turn else self._exchange.run_all([job])[0]
        if isinstance(reply, RequestError):
            raise RefusalError(reply.code, str(reply))
        if isinstance(reply, Exception):
            raise reply
        return reply

    def each(self, job: Callable[[T], R], values: Sequence[T]) -> list[R]:
        results: list[R] = []
        try:
            for chunk in chunks(values, JOBS_IN_ONE_COMMIT):
                with self._exchange.turn() as self._turn:
                    results += [job(value) for value in chunk]
        finally:
            self._turn = None
        return results

    def close(self) -> None:
        """The database is the campaign's to close."""


class LocalMarket(MTurkMarket):
    embedded = True
    customs = Customs(on_own_site=True)

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(LOCAL_IDENTITY, LocalTransport(exchange))
        self._exchange = exchange

    def eligible_workers(self, admission: Admission, enough: int) -> set[str] | None:
        with self._exchange.turn() as turn:
            return qualified_workers(turn, requirements_for(admission), enough)

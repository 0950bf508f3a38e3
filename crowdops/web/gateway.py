"""From request handlers to the exchange. Requests that arrive together share one durable commit."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from crowdops.exchange.request import Turn
from crowdops.exchange.service import Exchange

T = TypeVar("T")
JOBS_IN_ONE_COMMIT = 32


class Gateway:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._waiting: list[tuple[Callable[[Turn], Any], asyncio.Future[Any]]] = []
        self._writer = ThreadPoolExecutor(1, "exchange")
        self._draining: asyncio.Task[None] | None = None

    async def run(self, job: Callable[[Turn], T]) -> T:
        """Returns, or raises what the job raised, only once its transaction has committed."""
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((job, result))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await result

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:JOBS_IN_ONE_COMMIT], self._waiting[JOBS_IN_ONE_COMMIT:]
            try:
                work = self._writer.submit(self._exchange.run_all, [job for job, _ in group])
                outcomes: list[Any] = await asyncio.wrap_future(work)
            except Exception as error:  # the commit failed, so every job did
                outcomes = [error] * len(group)
            for (_, result), outcome in zip(group, outcomes, strict=True):
                if not result.cancelled():
                    result.set_exception(outcome) if isinstance(outcome, Exception) else result.set_result(
                        outcome
                    )

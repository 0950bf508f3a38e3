"""Prolific's REST API. The token goes from the environment into one header, and nowhere else."""

import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import httpx

from crowdops.config.marketplace import MarketplaceSettings
from crowdops.exchange.request import Shape
from crowdops.markets.protocol import MarketDownError
from crowdops.markets.transport import Backoff, NoReplyError, R, RefusalError, T

TOKEN_VARIABLE = "PROLIFIC_TOKEN"
ID = re.compile("[0-9a-f]{24}")
PAGE_SIZE = 200
MOST_IN_FLIGHT = 8  # Prolific states no rate limit
LONGEST_MESSAGE = 500
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
SHORT_OF_FUNDS = ("fund", "balance", "top up")


def read_token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]+", token):
        raise MarketDownError(f"Set the environment variable {TOKEN_VARIABLE} to your Prolific API token")
    return token


class ProlificApi:
    def __init__(self, settings: MarketplaceSettings) -> None:
        self._settings = settings

    @cached_property
    def _client(self) -> httpx.Client:
        return httpx.Client(base_url=self._settings.prolific_api, timeout=httpx.Timeout(30, connect=10))

    def get(self, path: str, **query: str | int) -> Shape:
        return self.call("GET", path, query=query)

    def call(
        self,
        method: str,
        path: str,
        body: Shape | None = None,
        query: Shape | None = None,
        once: bool = False,
    ) -> Shape:
        """With `once`, a call that may have taken effect is not repeated, and raises NoReplyError."""
        backoff = Backoff(self._settings.patience)
        request = self._client.build_request(
            method, path, json=body, params=query, headers={"Authorization": f"Token {read_token()}"}
        )
        while True:
            started = time.monotonic()
            try:
                return self._attempt(request)
            except NoReplyError as error:
                if once:
                    raise
                fault = str(error)
            except _TryAgainError as error:
                fault = str(error)
            if not backoff.wait(False, time.monotonic() - started):
                raise MarketDownError(f"Prolific is not usable: {fault}")

    def _attempt(self, request: httpx.Request) -> Shape:
        try:
            reply = self._client.send(request)
        except NEVER_SENT:
            raise _TryAgainError("it does not accept connections") from None
        except httpx.RequestError as error:
            raise NoReplyError(f"no reply came ({type(error).__name__})") from None
        status = reply.status_code
        if status == 429:
            raise _TryAgainError("it keeps throttling us")
        if status == 401:
            raise MarketDownError(f"Prolific does not accept the token in {TOKEN_VARIABLE}")
        if status >= 500 or status == 408 or reply.is_redirect:
            raise NoReplyError(f"it failed with HTTP {status}")
        if reply.is_error:
            raise RefusalError(str(status), _complaint(reply))
        if status in (202, 204) or request.method == "DELETE":
            return {}
        if isinstance(content := _content(reply), dict):
            return content
        raise NoReplyError("its reply is not a JSON object")

    def listing(self, path: str, numbered: bool = False, **query: str | int) -> list[Shape]:
        """Every page. Only the query of a `next` link is used, so the token cannot be led to another host."""
        asked: Shape = query | ({"page": 1, "page_size": PAGE_SIZE} if numbered else {})
        rows: list[Shape] = []
        page: list[Shape] = []
        while True:
            try:
                reply = self.get(path, **asked)
            except RefusalError as refusal:
                if rows and refusal.code == "404":  # a page past the end
                    return rows
                raise
            before, page = page, reply.get("results") or []
            if not page or page == before:
                return rows
            rows += page
            links = reply.get("_links") or {}
            if following := (links.get("next") or {}).get("href"):
                asked = query | dict(httpx.URL(following).params)
            elif numbered and "next" not in links:  # the spec promises no links
                asked["page"] = int(asked["page"]) + 1
            else:
                return rows

    def each(self, job: Callable[[T], R], values: Sequence[T]) -> list[R]:
        self._client  # noqa: B018 (made here, so that the threads share one)
        pool = ThreadPoolExecutor(min(MOST_IN_FLIGHT, self._settings.concurrency))
        try:
            return list(pool.map(job, values))
        finally:
            pool.shutdown(cancel_futures=True)

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()


class _TryAgainError(Exception):
    """The call certainly had no effect."""


def _content(reply: httpx.Response) -> Any:
    try:
        return reply.json()
    except ValueError:
        return None


def _complaint(reply: httpx.Response) -> str:
    """The spec has errors both bare and under `error`. A proxy may echo our request, token and all."""
    content = _content(reply)
    fault = content.get("error", content) if isinstance(content, dict) else None
    said = _words([fault.get("title"), fault.get("detail")] if isinstance(fault, dict) else fault)
    return said.replace(read_token(), "[token]")[:LONGEST_MESSAGE] or f"HTTP {reply.status_code}"


def _words(detail: object) -> str:
    if isinstance(detail, dict):
        return "; ".join(f"{field}: {_words(faults)}" for field, faults in detail.items())
    if isinstance(detail, list):
        return " ".join(filter(None, map(_words, detail)))
    return str(detail or "")

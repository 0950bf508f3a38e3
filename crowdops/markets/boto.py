"""MTurk's API over the network, through boto3."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import boto3
import botocore.session
from botocore import exceptions, xform_name
from botocore.config import Config

from crowdops.config.marketplace import MarketplaceSettings
from crowdops.exchange.request import Shape
from crowdops.markets.protocol import MarketDownError
from crowdops.markets.transport import Backoff, NoReplyError, R, RefusalError, T

THROTTLED = ("Throttling", "ThrottlingException", "TooManyRequestsException", "RequestLimitExceeded")
NEVER_SENT = (
    exceptions.EndpointConnectionError,
    exceptions.ConnectTimeoutError,
    exceptions.ProxyConnectionError,
)
LOST = (exceptions.HTTPClientError, exceptions.SSLError, exceptions.IncompleteReadError)
# Only the outbox may repeat these, after it has asked what happened.
NOT_REPEATABLE = (
    *("CreateHITWithHITType", "CreateAdditionalAssignmentsForHIT", "ApproveAssignment", "RejectAssignment"),
    *("SendBonus", "NotifyWorkers"),
)
NARROWEST_WINDOW = 4


class Window:
    """Limits the calls in flight: halved when we are throttled, and widened slowly as calls succeed."""

    def __init__(self, widest: int) -> None:
        self.width = float(widest)
        self._widest, self._in_flight, self._narrowings = widest, 0, 0
        self._room = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[Callable[[], None]]:
        """Yields the function to call on being throttled."""
        with self._room:
            self._room.wait_for(lambda: self._in_flight < int(self.width))
            self._in_flight += 1
            entered_after = self._narrowings

        def narrow() -> None:
            with self._room:
                if self._narrowings == entered_after:  # a burst of refusals is one signal
                    self._narrowings += 1
                    self.width = max(self.width / 2, min(NARROWEST_WINDOW, self._widest))

        try:
            yield narrow
        finally:
            with self._room:
                self._in_flight -= 1
                if self._narrowings == entered_after:
                    self.width = min(self._widest, self.width + 1 / self.width)
                self._room.notify(2)


class BotoTransport:
    def __init__(self, settings: MarketplaceSettings) -> None:
        self._settings = settings
        self._client = _make_client(settings)
        self._pool = ThreadPoolExecutor(settings.concurrency)
        self._answers = 0
        self._down: str | None = None
        self.window = Window(settings.concurrency)

    def call(self, operation: str, **members: Any) -> Shape:
        backoff = Backoff(self._settings.patience)
        method = getattr(self._client, xform_name(operation))
        while self._down is None:
            answers, started = self._answers, time.monotonic()
            try:
                return self._attempt(method, members)
            except NoReplyError as error:
                if operation in NOT_REPEATABLE:
                    raise
                fault = str(error)
            except _TryAgainError as error:
                fault = str(error)
            if not backoff.wait(self._answers > answers, time.monotonic() - started):
                self._down = fault
        raise MarketDownError(f"The marketplace at {self._settings.endpoint} is not usable: {self._down}")

    def _attempt(self, method: Callable[..., Shape], members: Shape) -> Shape:
        with self.window.slot() as narrow:
            try:
                reply = method(**members)
            except exceptions.ClientError as error:
                raise self._interpret(error.response, narrow) from error
            except NEVER_SENT as error:
                raise _TryAgainError("it does not accept connections") from error
            except LOST as error:
                raise NoReplyError(f"no reply came ({error})") from error
            except exceptions.BotoCoreError as error:
                self._down = str(error)
                raise _TryAgainError(self._down) from error
        self._answers += 1
        return reply

    def _interpret(self, reply: Shape, narrow: Callable[[], None]) -> Exception:
        status, fault = reply["ResponseMetadata"]["HTTPStatusCode"], reply.get("Error", {})
        code, message = fault.get("Code") or "", fault.get("Message") or f"HTTP {status}"
        if code in THROTTLED or status == 429:
            narrow()
            return _TryAgainError("it keeps throttling us")
        if status >= 500 or status == 408 or code == "ServiceFault":
            if status == 503:
                narrow()
            return NoReplyError(f"it failed with HTTP {status}")
        if code in ("RequestError", "ParameterValidationError", "ValidationException"):
            self._answers += 1
            return RefusalError(reply.get("TurkErrorCode") or code, message)
        self._down = f"{message} ({code})"  # a bad key or address is no fault of this one call
        return _TryAgainError(self._down)

    def each(self, job: Callable[[T], R], values: Sequence[T]) -> list[R]:
        return list(self._pool.map(job, values))

    def close(self) -> None:
        self._down = "crowdops is stopping"
        self._pool.shutdown(cancel_futures=True)
        self._client.close()


class _TryAgainError(Exception):
    """The call certainly had no effect."""


def _make_client(settings: MarketplaceSettings) -> Any:
    core = botocore.session.get_session()
    # Times stay epoch seconds, as on the wire: converting each to a local datetime is slow and adds nothing.
    core.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=float)
    config = Config(
        retries={"total_max_attempts": 1, "mode": "standard"},  # botocore would even resend a bonus
        max_pool_connections=settings.concurrency,
        parameter_validation=False,
        connect_timeout=10,
        read_timeout=30,
    )
    try:
        return boto3.Session(botocore_session=core).client(
            "mturk", "us-east-1", endpoint_url=settings.endpoint, config=config
        )
    except (exceptions.BotoCoreError, ValueError) as error:
        raise MarketDownError(f"boto3 cannot connect to the marketplace: {error}") from error

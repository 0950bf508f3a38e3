"""MTurk's Requester API on the wire: AWS JSON 1.1, signed with SigV4."""

import logging
import time
import uuid
from typing import Any

import orjson
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from crowdops.exchange.keys import find_secret
from crowdops.exchange.request import RequestError, Turn
from crowdops.exchange.service import perform
from crowdops.web.bodies import read_body
from crowdops.web.gateway import Gateway
from crowdops.web.model import Model
from crowdops.web.sigv4 import SignatureError, read_claim

MAX_BODY_BYTES = 2**20


class RequesterApi:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._model = gateway, Model()

    async def answer(self, request: Request) -> Response:
        try:
            body = await read_body(request, MAX_BODY_BYTES)
            claim = read_claim(request, body)
            operation = request.headers.get("x-amz-target", "").removeprefix(self._model.target_prefix)

            def job(turn: Turn) -> Response:
                claim.verify(find_secret(turn.connection, claim.access_key_id))
                return self._perform(turn, operation, body)

            return await self._gateway.run(job)
        except RequestError as error:
            return _fault("RequestError", f"{error} ({time.time_ns() // 10**6})", TurkErrorCode=error.code)
        except SignatureError as error:
            return _fault(error.kind, str(error))
        except HTTPException as error:
            return _fault("ParameterValidationError", error.detail, error.status_code)
        except Exception:
            logging.getLogger(__name__).exception("A Requester API call failed")
            return _fault("ServiceFault", "The exchange could not complete the call. Try again.", 500)

    def _perform(self, turn: Turn, operation: str, body: bytes) -> Response:
        if not self._model.knows(operation):
            return _fault("UnknownOperationException", f"MTurk's API has no operation {operation[:100]!r}.")
        try:
            asked = orjson.loads(body or b"{}")
        except orjson.JSONDecodeError:
            return _fault("SerializationException", "The body is not JSON.")
        if faults := self._model.faults(operation, asked):
            return _fault("ParameterValidationError", "; ".join(faults[:10]))
        return _reply(perform(turn, operation, asked))


def _reply(content: dict[str, Any], status: int = 200) -> Response:
    return Response(
        orjson.dumps(content), status, {"x-amzn-RequestId": str(uuid.uuid4())}, "application/x-amz-json-1.1"
    )


def _fault(kind: str, message: str, status: int = 400, **more: str) -> Response:
    return _reply({"__type": kind, "Message": message, **more}, status)

"""What every request passes through: sign-in, rate and size limits, the CSRF check, errors and headers."""

import hmac
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crowdops.errors import CrowdopsError, InputError
from crowdops.exchange.members import holder
from crowdops.exchange.request import RequestError
from crowdops.web.bodies import read_body
from crowdops.web.site.limits import MAX_FORM_BYTES
from crowdops.web.site.visit import Site, Visit, json_reply

Handler = Callable[[Visit], Awaitable[Response]]
Access = Literal["anyone", "guest", "member", "lead"]

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "content-security-policy": POLICY,
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "x-robots-tag": "noindex",
}
NOT_FOUND = "There is no such page."
SIGN_IN = "Open your personal link to sign in. If it no longer works, ask whoever invited you for another."


@dataclass(frozen=True)
class Page:
    """One address of the site. A POST needs the CSRF token, unless it is open to anyone."""

    method: str
    path: str
    handler: Handler
    access: Access = "member"
    body_limit: int = MAX_FORM_BYTES

    def route(self, site: Site) -> Route:
        async def answer(request: Request) -> Response:
            visit = Visit(site, request)
            try:
                await self._admit(visit)
                response = await self.handler(visit)
            except (HTTPException, CrowdopsError) as error:
                response = _refusal(visit, error)
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return Route(self.path, answer, methods=[self.method])

    async def _admit(self, visit: Visit) -> None:
        request = visit.request
        if visit.session:
            visit.visitor = await visit.site.look_up(lambda turn: holder(turn, "session", visit.session))
        address = request.client.host if request.client else ""
        if not visit.site.limiter.allows(visit.worker if visit.visitor else address):
            raise HTTPException(
                429, "Too many requests. Wait a moment, then try again.", {"retry-after": "1"}
            )
        if "\0" in request.scope["path"]:
            raise HTTPException(404, NOT_FOUND)
        if self.access != "anyone" and visit.visitor is None:
            raise HTTPException(401, SIGN_IN)
        is_lead = bool(visit.visitor and visit.visitor.lead)
        if (self.access == "member" and visit.is_guest) or (self.access == "lead" and not is_lead):
            raise HTTPException(403, "This page is not open to you.")
        if self.method == "POST":
            visit.body = await read_body(request, self.body_limit)
            if self.access != "anyone":
                check_csrf(visit)


def check_csrf(visit: Visit) -> None:
    sent = visit.request.headers.get("x-csrf-token") or visit.form().get("csrf", "")
    if not hmac.compare_digest(sent.encode(), visit.csrf.encode()):
        raise HTTPException(403, "This page is out of date. Reload it and try again; your work is kept.")


def _refusal(visit: Visit, error: Exception) -> Response:
    message, headers = str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestError):
        status = 404 if error.code.endswith("DoesNotExist") else 409
    elif isinstance(error, InputError):
        status = 400
    else:  # its message may name files and hosts
        logging.getLogger(__name__).error("%s", error)
        status, message = 503, "The server could not do that just now. Try again in a moment."
    if "x-csrf-token" in visit.request.headers:
        response = json_reply({"message": message}, status)
    else:
        response = visit.page("notice.html", message=message, status=status)
        response.status_code = status
    response.headers.update(headers or {})
    return response


async def not_found(visit: Visit) -> Response:
    raise HTTPException(404, NOT_FOUND)

"""The site's shared parts, and one request to it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from crowdops.campaign.session import Campaign
from crowdops.exchange.members import SESSION_LIFETIME
from crowdops.exchange.record import messages_after
from crowdops.exchange.request import Turn
from crowdops.formats.pages import render_page
from crowdops.ledger.rows import Row
from crowdops.web.gateway import Gateway
from crowdops.web.site.jobs import Jobs
from crowdops.web.site.limits import MAX_FIELDS, RateLimiter
from crowdops.web.site.static import static_root

T = TypeVar("T")
GuestExit = Callable[[Turn, Row], str]
"""Given a guest's assignment just after it is submitted or returned, the address to send them to."""


class Site:
    def __init__(self, campaign: Campaign, gateway: Gateway) -> None:
        self.campaign, self.settings = campaign, campaign.config.site
        self.write = gateway.run
        self.jobs, self.limiter = Jobs(campaign.folder), RateLimiter()
        self.guest_exit: GuestExit = lambda turn, assignment: "/history"

    def _read(self, job: Callable[[Turn], T], snapshot: bool) -> T:
        with self.campaign.exchange.view(snapshot) as turn:
            return job(turn)

    async def read(self, job: Callable[[Turn], T]) -> T:
        return await run_in_threadpool(self._read, job, True)

    async def look_up(self, job: Callable[[Turn], T]) -> T:
        """For a few rows by key. SQLite gives them sooner than a thread could start."""
        if self.campaign.database.file:
            return self._read(job, False)
        return await run_in_threadpool(self._read, job, False)


@dataclass
class Visit:
    site: Site
    request: Request
    visitor: Row | None = None
    """From `members.holder`, if signed in."""
    body: bytes = b""

    @property
    def worker(self) -> str:
        assert self.visitor is not None
        return str(self.visitor.id)

    @property
    def is_guest(self) -> bool:
        return not (self.visitor and self.visitor.invited)

    @property
    def is_secure(self) -> bool:
        return self.request.scope["scheme"] == "https" or (self.site.settings.url or "").startswith("https")

    @property
    def origin(self) -> str:
        return self.site.settings.url or str(self.request.base_url).rstrip("/")

    @property
    def cookie_name(self) -> str:
        """Cookies ignore ports, so two campaigns on one host need two names."""
        return f"{'__Host-' * self.is_secure}crowdops-{self.site.campaign.id}"

    @property
    def session(self) -> str:
        return self.request.cookies.get(self.cookie_name, "")

    @property
    def csrf(self) -> str:
        return hashlib.sha256(f"csrf:{self.session}".encode(errors="replace")).hexdigest()

    def signed_in(self, session: str, address: str = "/") -> Response:
        """Send the browser on with the token from `members.open_session`. An empty one signs it out."""
        response = redirect(address)
        age = SESSION_LIFETIME if session else 0
        response.set_cookie(self.cookie_name, session, age, secure=self.is_secure, httponly=True)
        return response

    def form(self) -> dict[str, str]:
        return dict(self.form_pairs())

    def form_pairs(self) -> list[tuple[str, str]]:
        try:
            return parse_qsl(self.body.decode(), keep_blank_values=True, max_num_fields=MAX_FIELDS)
        except ValueError as error:
            raise HTTPException(400, "The form could not be read.") from error

    def json(self) -> dict[str, Any]:
        try:
            sent = orjson.loads(self.body)
        except orjson.JSONDecodeError:
            sent = None
        if not isinstance(sent, dict):
            raise HTTPException(400, "The request must hold a JSON object.")
        return sent

    def page(self, template: str, /, **values: Any) -> Response:
        shared = {
            "site_name": self.site.settings.name,
            "static": static_root(),
            "visitor": self.visitor,
            "csrf": self.csrf,
            "cash": self.site.campaign.money,
            "unread": 0,
        }
        return HTMLResponse(render_page(f"site/{template}", **shared | values))

    async def list_page(self, template: str, **values: Any) -> Response:
        """A page with the navigation bar, which counts unread messages."""
        last = self.visitor.messages_read if self.visitor else None
        unread = (
            0 if last is None else await self.site.look_up(lambda t: messages_after(t, self.worker, last))
        )
        return self.page(template, unread=unread, **values)


def redirect(address: str) -> Response:
    return RedirectResponse(address, 303)


def json_reply(content: object, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")

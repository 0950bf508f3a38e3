"""Signing in by a personal link, and out again."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from crowdops.exchange import members
from crowdops.exchange.request import Turn
from crowdops.ledger.rows import Row
from crowdops.web.site.guard import Page
from crowdops.web.site.visit import Visit, redirect


def _invited(turn: Turn, visit: Visit) -> Row:
    invited = members.holder(turn, "link", visit.request.path_params["token"])
    if invited is None:
        raise HTTPException(
            404, "This link is incomplete or was withdrawn. Ask whoever invited you for another."
        )
    return invited


async def follow_link(visit: Visit) -> Response:
    """Someone else's link does not replace a sign-in unasked, or they would be paid for the work."""
    invited = await visit.site.look_up(lambda turn: _invited(turn, visit))
    if visit.visitor is None:
        return await switch(visit)
    return redirect("/") if visit.worker == invited.id else visit.page("switch.html", invited=invited)


async def switch(visit: Visit) -> Response:
    def job(turn: Turn) -> str:
        members.close_session(turn, visit.session)
        return members.open_session(turn, _invited(turn, visit).id)

    return visit.signed_in(await visit.site.write(job))


async def sign_out(visit: Visit) -> Response:
    await visit.site.write(lambda turn: members.close_session(turn, visit.session))
    return visit.signed_in("")


PAGES = [
    Page("GET", "/join/{token}", follow_link, "anyone"),
    Page("POST", "/join/{token}", switch, "guest"),
    Page("POST", "/sign-out", sign_out, "guest"),
]

"""The way in from Prolific, and the way back with a completion code."""

from contextlib import closing
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import Response

from crowdops.exchange import members, sittings, studies
from crowdops.exchange.request import Turn
from crowdops.exchange.workers import add_worker
from crowdops.ledger.facts import campaign_facts
from crowdops.ledger.rows import Row
from crowdops.markets.prolific.api import ProlificApi, read_token
from crowdops.markets.prolific.reception import receive
from crowdops.markets.protocol import MarketDownError
from crowdops.web.site.guard import NOT_FOUND, Page
from crowdops.web.site.visit import Visit, json_reply, redirect

UNKNOWN = "Prolific does not know this link. Please open the study again from Prolific's own page."
NOT_FOR_MEMBERS = (
    "You are signed in as a member of this site. Sign out before you follow a link from Prolific."
)


def exit_address(turn: Turn, assignment: Row) -> str:
    return (
        f"/prolific/sittings/{assignment.name}"
        if sittings.find_sitting(turn, assignment.name)
        else "/history"
    )


def _address_of(sitting: Row) -> str:
    return f"/work/{sitting.name}" if sitting.status == "Accepted" else f"/prolific/sittings/{sitting.name}"


async def _received(visit: Visit, study: str, participant: str, submission: str) -> Row:
    campaign = visit.site.campaign

    def ask_prolific() -> Row | None:
        with closing(ProlificApi(campaign.config.marketplace)) as api:
            return receive(api, campaign.exchange, study, participant, submission)

    if (sitting := await run_in_threadpool(ask_prolific)) is None:
        raise HTTPException(404, UNKNOWN)
    return sitting


async def arrive(visit: Visit) -> Response:
    """Following the link again leads to the same items, or to the same completion code."""
    if not visit.is_guest:
        raise HTTPException(409, NOT_FOR_MEMBERS)
    asked = (visit.request.query_params.get(name, "") for name in ("study", "participant", "submission"))
    sitting = await _received(visit, *asked)

    def sign_in(turn: Turn) -> str:
        # `serve` has to be running before the first post, which is when the currency becomes known.
        visit.site.campaign.currency = campaign_facts(turn.connection).currency
        members.close_session(turn, visit.session)
        return members.open_session(turn, add_worker(turn, "", sitting.participant))

    return visit.signed_in(await visit.site.write(sign_in), _address_of(sitting))


def _own_sitting(turn: Turn, visit: Visit) -> tuple[Row, Row]:
    sitting = sittings.find_sitting(turn, visit.request.path_params["name"])
    if sitting is None or sitting.participant != visit.worker:
        raise HTTPException(404, NOT_FOUND)
    return sitting, studies.load_study(turn, sitting.study)


async def sitting_page(visit: Visit) -> Response:
    def gather(turn: Turn) -> tuple[Row, str]:
        sitting, study = _own_sitting(turn, visit)
        has_more = studies.next_hit(turn, study.type, sitting.participant) is not None
        return sitting, study.code if has_more else study.last_code

    sitting, code = await visit.site.read(gather)
    prolific = visit.site.campaign.config.marketplace.participant_site.rstrip("/")
    return visit.page(
        "sitting.html",
        sitting=sitting,
        may_start=sittings.may_start(sitting),
        code=code,
        prolific=prolific,
        completion=f"{prolific}/submissions/complete?{urlencode({'cc': code})}",
    )


async def go_on(visit: Visit) -> Response:
    sitting, study = await visit.site.look_up(lambda turn: _own_sitting(turn, visit))
    return redirect(_address_of(await _received(visit, study.remote_id, sitting.participant, sitting.name)))


async def ready(visit: Visit) -> Response:
    """Asked before a study is published, so that nobody is sent to a site that cannot let them in."""
    try:
        has_token = bool(read_token())
    except MarketDownError:
        has_token = False
    is_ready = has_token and visit.site.campaign.config.marketplace.project is not None
    return json_reply({"campaign": visit.site.campaign.id, "ready": is_ready})


PAGES = [
    Page("GET", "/prolific", arrive, "anyone"),
    Page("GET", "/prolific/ready", ready, "anyone"),
    Page("GET", "/prolific/sittings/{name}", sitting_page, "guest"),
    Page("POST", "/prolific/sittings/{name}", go_on, "guest"),
]

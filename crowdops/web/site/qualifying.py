"""Asking for a qualification, and taking its test."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from crowdops import clock
from crowdops.exchange import applications
from crowdops.exchange.board import board, title_of
from crowdops.exchange.qualifications import find_active_type
from crowdops.exchange.request import Turn
from crowdops.ledger.rows import Row
from crowdops.web.site.frames import SANDBOX, form_fields, framed_form, with_frame
from crowdops.web.site.guard import NOT_FOUND, Page
from crowdops.web.site.limits import MAX_ANSWER_BYTES
from crowdops.web.site.visit import Visit, json_reply, redirect


async def apply(visit: Visit) -> Response:
    name = visit.request.path_params["type"]
    _, offered = await visit.site.read(lambda turn: board(turn, visit.worker))
    wanted = next((each.type for each in offered if each.type.name == name), None)
    if wanted is None:
        raise HTTPException(404, NOT_FOUND)
    await visit.site.write(lambda turn: applications.apply(turn, visit.worker, name))
    return redirect(f"/quals/{name}" if wanted.test else "/?notice=requested")


async def _test_under_way(visit: Visit) -> tuple[Row, Row, str]:
    def find(turn: Turn) -> tuple[Row, Row, str]:
        qualification = find_active_type(turn, visit.request.path_params["type"])
        request = applications.latest_request(turn, visit.worker, qualification.name)
        if request is None or not applications.is_under_way(turn, request, qualification):
            raise HTTPException(409, "This test is not under way: it was handed in, or its time ran out.")
        return qualification, request, title_of(turn, qualification)

    return await visit.site.look_up(find)


async def test_page(visit: Visit) -> Response:
    qualification, request, title = await _test_under_way(visit)
    here = f"/quals/{qualification.name}"
    left = request.started_at + qualification.test_duration - clock.now()
    script = {"address": here, "draft": request.name, "secondsLeft": left}
    frame = {"src": f"{here}/frame", "sandbox": SANDBOX, "height": 0}
    return with_frame(visit.page("test.html", title=title, script=script, frame=frame))


async def test_frame(visit: Visit) -> Response:
    return framed_form((await _test_under_way(visit))[0].test)


async def hand_in(visit: Visit) -> Response:
    qualification, _, _ = await _test_under_way(visit)
    answers = form_fields(visit.json().get("fields"), qualification.test)
    score = await visit.site.write(
        lambda turn: applications.hand_in_test(turn, visit.worker, qualification.name, answers)
    )
    return json_reply({"next": f"/?notice={'requested' if score is None else 'marked'}"})


PAGES = [
    Page("POST", "/quals/{type}/apply", apply),
    Page("GET", "/quals/{type}", test_page),
    Page("GET", "/quals/{type}/frame", test_frame),
    Page("POST", "/quals/{type}/submit", hand_in, body_limit=MAX_ANSWER_BYTES),
]

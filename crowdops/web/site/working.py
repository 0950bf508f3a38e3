"""Doing an assignment: its page, its items, and handing it in or back."""

from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from crowdops import clock
from crowdops.exchange import work
from crowdops.exchange.hits import find_type
from crowdops.exchange.request import Turn
from crowdops.exchange.state import WORKED
from crowdops.formats.answers import bundle_prefix
from crowdops.kinds.tool import AnswerError, ToolKind
from crowdops.ledger.rows import Row
from crowdops.web.site import tools
from crowdops.web.site.frames import form_fields, frame_address, framed_page, with_frame
from crowdops.web.site.guard import NOT_FOUND, Page
from crowdops.web.site.jobs import Job
from crowdops.web.site.limits import MAX_ANSWER_BYTES
from crowdops.web.site.tasks import take_next
from crowdops.web.site.visit import Visit, json_reply, redirect


async def own_work(visit: Visit, name: str | None = None) -> tuple[Row, Job]:
    def find(turn: Turn) -> tuple[Row, Job]:
        assignment = work.own_assignment(turn, visit.worker, name or visit.request.path_params["assignment"])
        return assignment, visit.site.jobs.find(turn, assignment.hit)

    return await visit.site.look_up(find)


def _is_under_way(assignment: Row) -> bool:
    return bool(assignment.status == "Accepted" and clock.now() <= assignment.deadline)


async def _under_way(visit: Visit) -> Job:
    assignment, job = await own_work(visit)
    if not _is_under_way(assignment):
        raise HTTPException(409, "This assignment is no longer open: it was handed in, or its time ran out.")
    return job


async def _item(visit: Visit) -> tuple[ToolKind, Row]:
    job, position = await _under_way(visit), visit.request.path_params["position"]
    if job.tool is None or position >= len(job.items):
        raise HTTPException(404, NOT_FOUND)
    return job.tool, job.items[position]


def _for_script(assignment: Row, job: Job) -> dict[str, Any]:
    """A draft belongs to the worker and the HIT, so that it outlives a time-out."""
    return {
        "address": f"/work/{assignment.name}",
        "draft": f"{assignment.worker_id}:{job.hit}",
        "task": job.items[0].task_id if job.tool else None,
        "items": len(job.items),
        "needsAnswer": bool(job.kind and not job.kind.task.settings.annotations),
        "secondsLeft": assignment.deadline - clock.now(),
    }


async def work_page(visit: Visit) -> Response:
    assignment, job = await own_work(visit)
    terms = await visit.site.look_up(lambda turn: find_type(turn, assignment.type))
    if not _is_under_way(assignment):
        if visit.is_guest:
            return redirect(await visit.site.look_up(lambda turn: visit.site.guest_exit(turn, assignment)))
        return await visit.list_page(
            "closed.html", assignment=assignment, is_done=assignment.status in WORKED
        )
    here = f"/work/{assignment.name}"
    shown = {"job": job, "terms": terms, "script": _for_script(assignment, job)}
    if job.tool:
        return visit.page("tool.html", tool=job.tool, examples=f"{here}/examples", **shown)
    return with_frame(
        visit.page("frame.html", frame=frame_address(visit, job, here, assignment.name), **shown)
    )


async def work_frame(visit: Visit) -> Response:
    return await framed_page(visit, await _under_way(visit))


async def example(visit: Visit) -> Response:
    return await tools.example(visit, (await own_work(visit))[1].tool)


async def item_shown(visit: Visit) -> Response:
    return await tools.item_shown(visit, *await _item(visit))


async def check_item(visit: Visit) -> Response:
    """Within a bundle, so that a fault shows while the item is still on screen."""
    try:
        await tools.checked_answer(visit, *await _item(visit), visit.json().get("answer"))
    except AnswerError as error:
        return tools.refused(error, visit.request.path_params["position"])
    return json_reply({})


def _what_follows(turn: Turn, visit: Visit, done: Row, wants_more: bool, notice: str) -> dict[str, Any]:
    """The address to go to and, for another assignment, what a tool needs to go on without a reload."""
    if visit.is_guest:
        return {"next": visit.site.guest_exit(turn, done)}
    taken = take_next(turn, visit.worker, done.type) if wants_more else None
    if taken is None:
        return {"next": f"/?notice={notice}" if notice else "/"}
    return {"next": f"/work/{taken.name}", "job": _for_script(taken, visit.site.jobs.find(turn, taken.hit))}


async def hand_in(visit: Visit, assignment: Row, fields: work.Fields, wants_more: bool) -> dict[str, Any]:
    def job(turn: Turn) -> dict[str, Any]:
        work.submit(turn, visit.worker, assignment.name, fields)
        return _what_follows(turn, visit, assignment, wants_more, "finished" if wants_more else "saved")

    return await visit.site.write(job)


def frame_fields(job: Job, pairs: object) -> work.Fields:
    return form_fields(pairs, job.question.body if job.question.kind == "QuestionForm" else None)


async def submit(visit: Visit) -> Response:
    (assignment, job), sent = await own_work(visit), visit.json()
    fields: dict[str, str | list[str]] = {}
    if assignment.status == "Accepted" and job.tool:
        answers = sent.get("answers")
        if not isinstance(answers, list) or len(answers) != len(job.items):
            raise HTTPException(400, f"This assignment needs {len(job.items)} answer(s).")
        for position, (item, answer) in enumerate(zip(job.items, answers, strict=True)):
            try:
                checked = await tools.checked_answer(visit, job.tool, item, answer)
            except AnswerError as error:
                return tools.refused(error, position)
            prefix = bundle_prefix(position) * (len(answers) > 1)
            fields |= {prefix + name: value for name, value in checked.items()}
    elif assignment.status == "Accepted":
        fields |= frame_fields(job, sent.get("fields"))
    return json_reply(await hand_in(visit, assignment, fields, sent.get("more") is not False))


async def give_back(visit: Visit) -> Response:
    (assignment, _), wants_more = await own_work(visit), visit.json().get("more") is True

    def job(turn: Turn) -> dict[str, Any]:
        work.give_back(turn, visit.worker, assignment.name)
        return _what_follows(turn, visit, assignment, wants_more, "gone" * wants_more)

    return json_reply(await visit.site.write(job))


PAGES = [
    Page("GET", "/work/{assignment}", work_page, "guest"),
    Page("GET", "/work/{assignment}/frame", work_frame, "guest"),
    Page("GET", "/work/{assignment}/examples/{number:int}", example, "guest"),
    Page("GET", "/work/{assignment}/items/{position:int}/shown", item_shown, "guest"),
    Page("POST", "/work/{assignment}/items/{position:int}/check", check_item, "guest", MAX_ANSWER_BYTES),
    Page("POST", "/work/{assignment}/submit", submit, "guest", MAX_ANSWER_BYTES),
    Page("POST", "/work/{assignment}/return", give_back, "guest"),
]

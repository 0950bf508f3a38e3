"""The list of tasks, a task's preview, and starting one."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from crowdops.exchange import record, work
from crowdops.exchange.board import Offer, board
from crowdops.exchange.request import RequestError, Turn
from crowdops.ledger.rows import Row
from crowdops.web.site.frames import PREVIEW, frame_address, framed_page, with_frame
from crowdops.web.site.guard import NOT_FOUND, Page
from crowdops.web.site.jobs import Job
from crowdops.web.site.tools import example
from crowdops.web.site.visit import Visit, redirect

NOTICES = {
    "finished": "Saved. That task has nothing more for you just now.",
    "saved": "Saved. Thank you.",
    "gone": "That task has nothing more for you just now.",
    "requested": "Your request is in. You will see the result under Qualifications.",
    "marked": "Your test is marked. The score is under Qualifications.",
}


async def task_list(visit: Visit) -> Response:
    if visit.is_guest:
        return redirect("/history")
    await visit.site.write(lambda turn: None)  # slots that have timed out go back on offer

    def gather(turn: Turn) -> dict[str, object]:
        offers, qualifications = board(turn, visit.worker)
        started = record.unfinished(turn, visit.worker)
        under_way = {row.type for row in started}
        return {
            "offers": [
                (offer, visit.site.jobs.find(turn, offer.first_hit))
                for offer in offers
                if offer.type.name not in under_way
            ],
            "qualifications": qualifications,
            "started": started,
            "now": turn.now,
        }

    notice = NOTICES.get(visit.request.query_params.get("notice", ""))
    return await visit.list_page("tasks.html", notice=notice, **await visit.site.read(gather))


async def _offer(visit: Visit) -> tuple[Offer, Job]:
    def find(turn: Turn) -> tuple[Offer, Job]:
        for offer in board(turn, visit.worker)[0]:
            if offer.type.name == visit.request.path_params["type"]:
                return offer, visit.site.jobs.find(turn, offer.first_hit)
        raise HTTPException(404, NOTICES["gone"])

    return await visit.site.read(find)


def _has_preview(offer: Offer, job: Job) -> bool:
    """The campaign's own items are shown only to those who could take them."""
    return not job.tool and (not offer.needs if job.kind else offer.may_preview)


async def preview(visit: Visit) -> Response:
    offer, job = await _offer(visit)
    here = f"/tasks/{offer.type.name}"
    frame = frame_address(visit, job, here, PREVIEW) if _has_preview(offer, job) else None
    page = await visit.list_page(
        "preview.html", offer=offer, job=job, frame=frame, examples=f"{here}/examples"
    )
    return with_frame(page)


async def preview_frame(visit: Visit) -> Response:
    offer, job = await _offer(visit)
    if not _has_preview(offer, job):
        raise HTTPException(404, NOT_FOUND)
    return await framed_page(visit, job)


async def preview_example(visit: Visit) -> Response:
    return await example(visit, (await _offer(visit))[1].tool)


def take_next(turn: Turn, worker: str, type_name: str, previewed: str | None = None) -> Row | None:
    """The HIT that was previewed if it is still open, or else any."""
    for hit in dict.fromkeys((previewed, None)):
        try:
            return work.accept(turn, worker, type_name, hit)
        except RequestError as error:
            if not error.code.endswith(("NoWorkLeft", "NotQualified", "WorkerBlocked")):
                raise
    return None


async def start(visit: Visit) -> Response:
    hit_type, hit = visit.request.path_params["type"], visit.form().get("hit", "")
    previewed = hit if hit.isalnum() else None
    taken = await visit.site.write(lambda turn: take_next(turn, visit.worker, hit_type, previewed))
    return redirect(f"/work/{taken.name}" if taken else "/?notice=gone")


PAGES = [
    Page("GET", "/", task_list, "guest"),
    Page("GET", "/tasks/{type}", preview),
    Page("GET", "/tasks/{type}/frame", preview_frame),
    Page("GET", "/tasks/{type}/examples/{number:int}", preview_example),
    Page("POST", "/tasks/{type}/accept", start),
]

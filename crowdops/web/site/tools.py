"""Sending an item to one of our tools, for a worker or a lead."""

import logging

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import Response

from crowdops.errors import CrowdopsError
from crowdops.kinds.tool import AnswerError, ToolKind
from crowdops.ledger.rows import Row
from crowdops.web.site.guard import NOT_FOUND
from crowdops.web.site.visit import Visit, json_reply


def unloadable(error: CrowdopsError) -> HTTPException:
    """The cause names a path, so it goes to the log and not to the worker."""
    logging.getLogger(__name__).error("A task's file could not be loaded: %s", error)
    return HTTPException(424, "The server could not load this item's files. That is no fault of yours.")


async def item_shown(visit: Visit, tool: ToolKind, item: Row) -> Response:
    try:
        shown = await visit.site.jobs.shown(tool, item)
    except CrowdopsError as error:
        raise unloadable(error) from error
    return Response(shown.content, media_type=shown.media_type)


async def example(visit: Visit, tool: ToolKind | None) -> Response:
    number = visit.request.path_params["number"]
    if tool is None or number >= len(tool.task.settings.examples):
        raise HTTPException(404, NOT_FOUND)
    try:
        media = await run_in_threadpool(tool.example, number, visit.site.campaign.folder)
    except CrowdopsError as error:
        raise unloadable(error) from error
    return Response(media.content, media_type=media.media_type)


async def checked_answer(
    visit: Visit, tool: ToolKind, item: Row, answer: object, checks: bool = True
) -> dict[str, str]:
    if not isinstance(answer, dict):
        raise AnswerError("This item has no answer yet.")
    try:
        return await run_in_threadpool(
            tool.check_answer, item.data, answer, visit.site.campaign.folder, checks
        )
    except AnswerError:
        raise
    except CrowdopsError as error:
        raise unloadable(error) from error


def refused(error: AnswerError, position: int) -> Response:
    return json_reply({"message": str(error), "step": error.step, "position": position}, 422)

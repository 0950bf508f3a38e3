"""One item before a lead: accept its label, correct it in the workers' own tool, or send it out again."""

from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import Response

from crowdops.campaign.labels import record_lead_label
from crowdops.campaign.leads import send_again
from crowdops.exchange.request import Turn
from crowdops.formats.answers import parse_answer
from crowdops.kinds.tool import AnswerError, ToolKind
from crowdops.ledger.batches import load_items
from crowdops.ledger.labels import answers_to, load_labels
from crowdops.ledger.leads import first_but
from crowdops.ledger.people import all_workers
from crowdops.ledger.rows import Row
from crowdops.web.site import tools
from crowdops.web.site.guard import NOT_FOUND, Page
from crowdops.web.site.leads import drawn_tasks, operate, queues
from crowdops.web.site.limits import MAX_ANSWER_BYTES
from crowdops.web.site.visit import Visit, json_reply

LARGEST_ID = 2**31 - 1


async def _item(visit: Visit) -> tuple[ToolKind, Row]:
    def find(turn: Turn) -> tuple[ToolKind, Row]:
        key = min(visit.request.path_params["item"], LARGEST_ID)
        item = load_items(turn.connection, [key]).get(key)
        tool = item and item.task_id in drawn_tasks(turn) and visit.site.jobs.kind(turn, item.task_id)
        if item is None or not isinstance(tool, ToolKind):
            raise HTTPException(404, NOT_FOUND)
        return tool, item

    return await visit.site.read(find)


async def item_page(visit: Visit) -> Response:
    tool, item = await _item(visit)
    here = f"/lead/items/{item.id}"

    def gather(turn: Turn) -> dict[str, Any]:
        label, workers = load_labels(turn.connection, [item.id]).get(item.id), all_workers(turn.connection)
        answers = [row for row in answers_to(turn.connection, item.id) if row.present]
        script = {
            "address": here,
            "draft": f"{visit.worker}:{here}:{label.answers if label else 0}",
            "queue": visit.request.query_params.get("queue", ""),
            "label": tool.as_answer(label.label) if label and label.label else None,
            "answers": [parse_answer(row.submitted) for row in answers],
        }
        return {"label": label, "answers": answers, "workers": workers, "script": script}

    shown = await visit.site.read(gather)
    return visit.page("lead_item.html", tool=tool, item=item, examples=f"{here}/examples", **shown)


async def item_shown(visit: Visit) -> Response:
    return await tools.item_shown(visit, *await _item(visit))


async def example(visit: Visit) -> Response:
    return await tools.example(visit, (await _item(visit))[0])


async def _on_to_next(visit: Visit, item: Row) -> Response:
    name = str(visit.json().get("queue"))

    def address(turn: Turn) -> str:
        if (query := queues(visit, turn).get(name)) is None:
            return "/lead"
        following = first_but(turn.connection, query, item.id)
        return f"/lead/items/{following}?queue={name}" if following else "/lead?notice=empty"

    return json_reply({"next": await visit.site.read(address)})


async def accept(visit: Visit) -> Response:
    _, item = await _item(visit)
    await run_in_threadpool(record_lead_label, visit.site.campaign, item.id, visit.worker)
    return await _on_to_next(visit, item)


async def correct(visit: Visit) -> Response:
    tool, item = await _item(visit)
    try:
        fields = await tools.checked_answer(visit, tool, item, visit.json().get("answer"), checks=False)
    except AnswerError as error:
        return tools.refused(error, 0)
    answer = parse_answer(fields)
    await run_in_threadpool(record_lead_label, visit.site.campaign, item.id, visit.worker, answer)
    return await _on_to_next(visit, item)


async def again(visit: Visit) -> Response:
    _, item = await _item(visit)
    if await operate(visit, lambda campaign: send_again(campaign, visit.worker, item.id)):
        return await _on_to_next(visit, item)
    return json_reply({"next": "/lead?notice=stuck"})


PAGES = [
    Page("GET", "/lead/items/{item:int}", item_page, "lead"),
    Page("GET", "/lead/items/{item:int}/examples/{number:int}", example, "lead"),
    Page("GET", "/lead/items/{item:int}/shown", item_shown, "lead"),
    Page("POST", "/lead/items/{item:int}/accept", accept, "lead"),
    Page("POST", "/lead/items/{item:int}/correct", correct, "lead", MAX_ANSWER_BYTES),
    Page("POST", "/lead/items/{item:int}/again", again, "lead"),
]

"""A lead's review queue, and deciding held work from it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from crowdops.campaign.feed import collect_exchange
from crowdops.campaign.leads import decide_held
from crowdops.campaign.session import Campaign
from crowdops.exchange.request import Turn
from crowdops.ledger import leads
from crowdops.ledger.batches import all_task_ids, posted_tasks
from crowdops.ledger.judging import held_work
from crowdops.ledger.people import all_workers
from crowdops.ledger.rows import Query
from crowdops.web.site.guard import Page
from crowdops.web.site.visit import Visit, redirect

T = TypeVar("T")
ROWS_SHOWN = 25
NOTICES = {
    "approve": "Approved.",
    "reject": "Rejected. The worker can read your reason.",
    "empty": "Saved. That was the last in its queue.",
    "stuck": "It cannot go out yet: the budget is used up, or everyone who qualifies has answered it.",
}


def drawn_tasks(turn: Turn) -> set[int]:
    """The tasks whose labels a lead can see and correct here."""
    tasks = posted_tasks(turn.connection, all_task_ids(turn.connection))
    return {key for key, task in tasks.items() if task.settings.kind == task.settings.label_kind}


def queues(visit: Visit, turn: Turn) -> dict[str, Query]:
    return leads.label_queues(
        drawn_tasks(turn), visit.site.settings.uncertain_below, visit.site.settings.sample
    )


async def operate(visit: Visit, operation: Callable[[Campaign], T]) -> T:
    """On a campaign opened for the purpose, since its lock belongs to one thread at a time."""

    def run() -> T:
        with Campaign(visit.site.campaign.folder) as campaign:
            return operation(campaign)

    return await run_in_threadpool(run)


async def review_queue(visit: Visit) -> Response:
    await visit.site.write(collect_exchange)
    sought = visit.request.query_params.get("item", "").replace("\0", "").strip()

    def gather(turn: Turn) -> dict[str, Any]:
        connection, drawn = turn.connection, drawn_tasks(turn)
        held = [row for row in held_work(connection) if row.origin != "imported"]
        disputes = [row for row in held if row.held_by == "dispute"]
        others = [row for row in held if row.held_by != "dispute"]
        shown = [row.id for row in (*disputes[:ROWS_SHOWN], *others[:ROWS_SHOWN])]
        contents = defaultdict(list)
        for row in leads.contents_of(connection, shown):
            contents[row.assignment_id].append(row)
        return {
            "disputes": leads.Queue(len(disputes), disputes[:ROWS_SHOWN]),
            "held": leads.Queue(len(others), others[:ROWS_SHOWN]),
            "contents": contents,
            "rejections": leads.rejection_reasons(connection, shown),
            "workers": all_workers(connection),
            "drawn": drawn,
            "queues": {
                n: leads.read_queue(connection, q, ROWS_SHOWN) for n, q in queues(visit, turn).items()
            },
            "found": leads.items_named(connection, drawn, sought) if sought else None,
        }

    notice = NOTICES.get(visit.request.query_params.get("notice", ""))
    return await visit.list_page("lead.html", notice=notice, sought=sought, **await visit.site.read(gather))


async def decide(visit: Visit) -> Response:
    form, assignment = visit.form(), visit.request.path_params["assignment"]
    verdict: Literal["approve", "reject"] = "approve" if form.get("verdict") == "approve" else "reject"
    reason = form.get("reason", "")
    await operate(visit, lambda campaign: decide_held(campaign, visit.worker, assignment, verdict, reason))
    return redirect(f"/lead?notice={verdict}")


PAGES = [Page("GET", "/lead", review_queue, "lead"), Page("POST", "/lead/work/{assignment}", decide, "lead")]

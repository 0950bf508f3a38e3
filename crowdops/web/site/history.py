"""A worker's own record: work, earnings, disputes and messages."""

from starlette.responses import Response

from crowdops.campaign.feed import collect_exchange
from crowdops.campaign.holds import MAX_DISPUTE, dispute
from crowdops.errors import InputError
from crowdops.exchange import record
from crowdops.exchange.members import mark_messages_read
from crowdops.exchange.request import Turn
from crowdops.exchange.state import WORKED
from crowdops.ledger.site import disputes, paid_out
from crowdops.web.site.guard import Page
from crowdops.web.site.visit import Visit, redirect

ROWS_ON_A_PAGE = 50
MESSAGES_SHOWN = 200


async def history(visit: Visit) -> Response:
    asked = visit.request.query_params
    status = asked.get("status") if asked.get("status") in WORKED else None
    before = int(text) if (text := asked.get("before", "")).isdecimal() and len(text) < 10 else None
    await visit.site.write(lambda turn: None)  # work that is due approves itself

    def gather(turn: Turn) -> dict[str, object]:
        rows = record.past_work(turn, visit.worker, status, before, ROWS_ON_A_PAGE + 1)
        return {
            "rows": rows[:ROWS_ON_A_PAGE],
            "has_more": len(rows) > ROWS_ON_A_PAGE,
            "disputes": disputes(turn.connection, [row.name for row in rows if row.status == "Rejected"]),
            "totals": record.totals(turn, visit.worker),
            "bonuses": record.latest_bonuses(turn, visit.worker, ROWS_ON_A_PAGE),
            "paid_out": paid_out(turn.connection, visit.worker),
            "started": record.unfinished(turn, visit.worker),
        }

    shown = await visit.site.read(gather)
    return await visit.list_page("history.html", chosen=status, longest_dispute=MAX_DISPUTE, **shown)


async def raise_dispute(visit: Visit) -> Response:
    name, text = visit.request.path_params["assignment"], visit.form().get("text", "").replace("\r\n", "\n")

    def job(turn: Turn) -> None:
        collect_exchange(turn)  # the ledger may not have heard of the rejection yet
        if disputes(turn.connection, [name]).get(name) is False:
            raise InputError("This rejection has already been looked at again.")
        dispute(turn.connection, name, visit.worker, text, turn.now)

    await visit.site.write(job)
    return redirect("/history?status=Rejected")


async def messages(visit: Visit) -> Response:
    rows = await visit.site.read(lambda turn: record.latest_messages(turn, visit.worker, MESSAGES_SHOWN))
    if rows:
        await visit.site.write(lambda turn: mark_messages_read(turn, visit.worker, rows[0].id))
    return visit.page("messages.html", rows=rows)


PAGES = [
    Page("GET", "/history", history, "guest"),
    Page("POST", "/history/{assignment}/dispute", raise_dispute, "guest"),
    Page("GET", "/messages", messages, "guest"),
]

"""Held work, and what people decide about it."""

from collections.abc import Sequence
from typing import Literal

from crowdops import clock
from crowdops.campaign.collect import collect
from crowdops.campaign.reviewing import decision_call
from crowdops.campaign.sending import Delivery, deliver, new_token
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.errors import InputError
from crowdops.exchange.decisions import MAX_FEEDBACK
from crowdops.exchange.request import CONTROL_CODES
from crowdops.ledger import outbox
from crowdops.ledger.batches import batch_id
from crowdops.ledger.database import Connection
from crowdops.ledger.judging import annotated, find_assignments, held_work
from crowdops.ledger.records import Call, Ground
from crowdops.ledger.rows import Row
from crowdops.ledger.statuses import Decision, hold, settle_without_sending

MAX_DISPUTE = 2000


def list_held(campaign: Campaign, batch: str | None = None) -> list[dict[str, object]]:
    with campaign.database.read() as connection:
        rows = held_work(connection, batch_id(connection, batch))
    return [
        {
            "assignment": row.market_id,
            "worker": row.worker_id,
            "batch": row.batch,
            "status": row.status,
            "auto_approves": clock.format_time(row.auto_approve_at) if row.status == "submitted" else None,
            "held_by": row.held_by,
            "reason": row.hold,
        }
        for row in rows
    ]


def checked_text(text: str, what: str, limit: int) -> str:
    """Words that a worker will read."""
    if not text.strip():
        raise InputError(f"{what} must not be blank.")
    if len(text) > limit or CONTROL_CODES.search(text):
        raise InputError(f"{what} must be at most {limit:,} characters, with no control codes.")
    return text.strip()


def live_assignments(connection: Connection, ids: Sequence[str]) -> list[Row]:
    found = find_assignments(connection, ids)
    known = {text.strip().upper() for text in found}
    if unknown := [text for text in ids if text.strip().upper() not in known]:
        raise InputError(f"The ledger has no assignment {', '.join(unknown)}.")
    if imported := [row.market_id for row in found.values() if row.origin == "imported"]:
        raise InputError(
            f"{', '.join(imported)}: nothing is ever sent for imported work. See `review --csv`."
        )
    return list(found.values())


def decide(
    campaign: Campaign,
    ids: Sequence[str],
    verdict: Literal["approve", "reject", "ask_return"],
    reason: str = "",
    confirm: Confirm = go_ahead,
    ground: Ground = "other",
) -> Delivery:
    """A person's decision. Approving reverses a rejection; rejecting paid work only marks it unusable."""
    approve = verdict == "approve"
    reason = (
        reason or "approved by a person"
        if approve
        else checked_text(
            reason, "The reason for a rejection" if verdict == "reject" else "The reason", MAX_FEEDBACK
        )
    )
    if verdict == "ask_return" and not campaign.market.customs.return_wait:
        raise InputError(f"Work on {campaign.market.identity} cannot be returned once it is submitted.")
    with campaign.locked():
        deliver(campaign, send=False).raise_if_down()
        collect(campaign)
        with campaign.database.read() as connection:
            work = live_assignments(connection, ids)
        if verdict == "ask_return" and (settled := [row for row in work if row.status != "submitted"]):
            raise InputError(f"{settled[0].market_id} is already {settled[0].status}.")
        if not confirm(work):
            return Delivery()
        now, chosen = clock.now(), {row.id for row in work}
        to_send = [row for row in work if row.status == "submitted" or (approve and row.status != "approved")]
        calls = [decision_call(campaign, row, verdict, "person", reason, ground) for row in to_send]
        upheld = [row for row in work if row.status == "rejected" and not approve]
        calls += [_dispute_reply(campaign, row, reason) for row in upheld if row.held_by == "dispute"]
        with campaign.database.write() as connection:
            superseded = [
                c
                for c in outbox.calls_in(connection, *outbox.OPEN)
                if c.assignment_id in chosen and c.action in outbox.ABOUT_A_DECISION
            ]
            outbox.set_states(
                connection, [(call.id, "cancelled", "a person decided instead") for call in superseded]
            )
            usable = annotated(connection, chosen) if approve else set()
            judged = {
                row.id: "usable" if row.id in usable else "unusable"
                for row in work
                if row.status == "approved"
            }
            judged |= {row.id: "upheld" for row in upheld}
            settle_without_sending(
                connection, [Decision(key, word, "person", reason, now) for key, word in judged.items()]
            )
            if verdict == "ask_return":  # or the rules might approve it before the worker has read this
                hold(
                    connection,
                    [Decision(key, "held", "person", f"asked to return: {reason}", now) for key in chosen],
                )
            fresh = outbox.queue(connection, calls, now)
        return deliver(campaign, fresh)


def _dispute_reply(campaign: Campaign, work: Row, reason: str) -> Call:
    text = f"We looked again at assignment {work.market_id}, and the rejection stands: {reason}"
    return Call(
        "notify",
        {"workers": [work.worker_id], "subject": "About your dispute", "text": text},
        new_token(campaign),
    )


def hold_for_person(campaign: Campaign, ids: Sequence[str], reason: str) -> None:
    """Keep work from the rules until a person decides it. The marketplace's auto-approval still applies."""
    with campaign.locked():
        collect(campaign)
        with campaign.database.write() as connection:
            work = live_assignments(connection, ids)
            hold(connection, [Decision(row.id, "held", "person", reason, clock.now()) for row in work])


def dispute(connection: Connection, assignment: str, worker: str, text: str, now: int) -> None:
    """A worker asks for a rejection to be looked at again."""
    work = find_assignments(connection, [assignment]).get(assignment)
    if work is None or work.worker_id != worker or work.status != "rejected":
        raise InputError("Only your own rejected work can be disputed.")
    if work.held_by != "dispute":
        reason = f"disputed by the worker: {checked_text(text, 'Your message', MAX_DISPUTE)}"
        hold(connection, [Decision(work.id, "held", "dispute", reason, now)])

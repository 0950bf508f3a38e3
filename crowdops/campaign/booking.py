"""Booking what became of the outbox's calls."""

from collections import Counter

from crowdops import clock
from crowdops.campaign.session import Campaign
from crowdops.ledger import outbox
from crowdops.ledger.batches import change_items, items_of_hits, withdraw_unposted
from crowdops.ledger.bonuses import record_bonuses
from crowdops.ledger.database import Connection
from crowdops.ledger.mirror import record_hits, record_statuses
from crowdops.ledger.records import Bonus, Call, Outcome
from crowdops.ledger.statuses import Decision, hold, record_decisions


def book_outcomes(campaign: Campaign, connection: Connection, pairs: list[tuple[Call, Outcome]]) -> None:
    now = clock.now()
    # A call that was once in doubt stays so: this attempt had no effect, but an earlier one may have.
    states = [(c.id, "sent" if o.state == "queued" else o.state, o.message) for c, o in pairs]
    record_hits(connection, [outcome.hit for _, outcome in pairs if outcome.hit], campaign.fees, now)
    outbox.set_states(connection, states)
    outbox.forget_sending(connection, [c.id for c, o in pairs if o.state == "queued" and c.sent_at is None])
    record_statuses(connection, [outcome.work for _, outcome in pairs if outcome.work], now)
    done = [call for call, outcome in pairs if outcome.state == "done"]
    decided = [
        Decision(
            call.assignment_id,
            outbox.STATUS_AFTER[call.action],
            call.payload["made_by"],
            call.payload["reason"],
            now,
        )
        for call in done
        if call.assignment_id and call.action in outbox.STATUS_AFTER
    ]
    record_decisions(connection, decided, now)
    paid = Counter[Bonus]()
    for asked in (call.payload for call in done if call.action == "bonus"):
        paid |= Counter({Bonus(asked["assignment"], asked["amount"], asked["reason"]): asked["nth"]})
    record_bonuses(connection, paid, campaign.fees, now)
    for call, outcome in pairs:
        if outcome.state == "refused" and outcome.work is None:
            _give_up(connection, call, outcome.message, now)


def _give_up(connection: Connection, call: Call, why: str, now: int) -> None:
    """Keep a refused call from being planned again by every run."""
    if call.action == "create_hit" and call.hit_id:
        bundle = items_of_hits(connection, [call.hit_id])[call.hit_id]
        change_items(connection, [{"id": item, "state": "given_up", "note": why} for item in bundle])
        withdraw_unposted(connection, bundle, why)
    elif call.action in outbox.ABOUT_A_DECISION and call.assignment_id:
        verb = "pass on a request to return" if call.action == "ask_return" else call.action
        hold(
            connection,
            [
                Decision(
                    call.assignment_id,
                    "held",
                    "marketplace",
                    f"the marketplace refused to {verb} it: {why}",
                    now,
                )
            ],
        )

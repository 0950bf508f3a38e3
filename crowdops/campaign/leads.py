"""What a lead can do besides giving the final label: decide held work, and send an item out again."""

from typing import Literal

from crowdops import clock
from crowdops.campaign.collect import collect
from crowdops.campaign.holds import decide, live_assignments
from crowdops.campaign.restock import carry_out, plan_restock
from crowdops.campaign.session import Campaign
from crowdops.errors import InputError
from crowdops.ledger.batches import change_items
from crowdops.ledger.labels import load_labels
from crowdops.ledger.leads import note_resent, supply_of


def decide_held(
    campaign: Campaign, lead: str, assignment: str, verdict: Literal["approve", "reject"], reason: str
) -> None:
    """A lead decides only what is held, and never their own work."""
    with campaign.locked():
        with campaign.database.read() as connection:
            (work,) = live_assignments(connection, [assignment])
        if work.worker_id == lead:
            raise InputError("Someone else must decide your own work.")
        if work.hold is None:
            raise InputError("This work is no longer held: it has been decided.")
        reason = reason if verdict == "reject" else f"approved by the lead {lead}"
        if faults := decide(campaign, [assignment], verdict, reason).fault_lines():
            raise InputError(f"The decision did not go through: {faults[0]}")


def send_again(campaign: Campaign, lead: str, item_id: int) -> bool:
    """Buy one more answer, from someone new. Returns whether it is on offer yet: `tick` keeps trying."""
    with campaign.locked():
        collect(campaign)
        with campaign.database.write() as connection:
            item = supply_of(connection, item_id)
            label = load_labels(connection, [item_id]).get(item_id)
            if label and label.source == "lead":
                raise InputError("A lead has given this item its final label.")
            if item.state not in ("open", "answered", "given_up"):
                raise InputError("This item's batch is stopped or waiting, so it cannot go out now.")
            # An answer that is already on its way will do, so a double click buys no second one.
            wanted = max(item.wanted, item.hopeful + 1)
            change_items(connection, [{"id": item_id, "state": "open", "wanted": wanted, "note": None}])
            note_resent(connection, item_id, lead, clock.now())
        plan = plan_restock(campaign, item.batch_id, lambda row: row.id == item_id)
        carry_out(campaign, plan).raise_if_down()
        return not (plan.given_up or plan.unaffordable)

"""Messages to workers, and making amends to one whom our fault kept from submitting."""

from collections.abc import Sequence

from crowdops import clock
from crowdops.campaign.holds import checked_text
from crowdops.campaign.orders import ask_price
from crowdops.campaign.posting import queue_items
from crowdops.campaign.quals import OWN_PREFIX, qualification_id
from crowdops.campaign.sending import Delivery, deliver, new_token
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.campaign.standing import find_workers
from crowdops.config.tasks import TaskSettings
from crowdops.errors import InputError
from crowdops.exchange.workers import MAX_MESSAGE, MAX_RECIPIENTS, MAX_SUBJECT
from crowdops.formats.items import Item
from crowdops.ledger import outbox
from crowdops.ledger.batches import digest, posted_items
from crowdops.ledger.records import Call, Task
from crowdops.ledger.rows import chunks
from crowdops.money import decimal_text

COMPENSATION = "compensation"
COMPENSATION_PAGE = (
    '<p>${reason}</p><p>Submit this HIT to be paid.</p><input type="hidden" name="claimed" value="yes">'
)


def notify(
    campaign: Campaign, typed: Sequence[str], subject: str, text: str, confirm: Confirm = go_ahead
) -> Delivery:
    message = {
        "subject": checked_text(subject, "The subject", MAX_SUBJECT),
        "text": checked_text(text, "The message", MAX_MESSAGE),
    }
    with campaign.locked():
        workers = find_workers(campaign, typed, strangers=True)
        if not confirm(workers):
            return Delivery()
        calls = [
            Call("notify", message | {"workers": group}, new_token(campaign))
            for group in chunks(workers, MAX_RECIPIENTS)
        ]
        with campaign.database.write() as connection:
            waiting = [call.payload for call in outbox.calls_in(connection, *outbox.OPEN, action="notify")]
            fresh = outbox.queue(
                connection, [call for call in calls if call.payload not in waiting], clock.now()
            )
        return deliver(campaign, fresh)


def compensate(
    campaign: Campaign, typed: str, amount: int, reason: str, again: bool = False, confirm: Confirm = go_ahead
) -> Delivery:
    """Post a HIT that only this worker can take, and that pays on submission. The same one is posted once."""
    reason = checked_text(reason, "The reason", 1000)
    if amount <= 0:
        raise InputError("The amount must be more than 0.")
    with campaign.locked():
        (worker,) = find_workers(campaign, [typed], strangers=True)
        name = f"{worker}-{digest([amount, reason])[:8]}"
        with campaign.database.read() as connection:
            is_new = again or name not in {row.name for row in posted_items(connection, COMPENSATION)}
        if not is_new:
            return deliver(campaign)
        if not confirm(worker):
            return Delivery()
        qualification = f"{OWN_PREFIX}compensation for {worker}"
        campaign.market.set_scores(
            qualification_id(campaign, qualification, "Admits one worker to a payment."), {worker: 1}
        )
        settings = {
            "kind": "html",
            "template": "built in",
            "reward": decimal_text(amount),
            "auto_approve": 0,
            "lifetime": "30d",
            "estimate": "1m",
        }
        settings |= {
            "title": f"Compensation for worker {worker}",
            "description": reason,
            "requires": {"quals": {qualification: 1}},
        }
        task = Task(COMPENSATION, TaskSettings.model_validate(settings), COMPENSATION_PAGE)
        ask_price(campaign, task.settings, 1)
        return deliver(
            campaign,
            queue_items(campaign, task, COMPENSATION, [[Item(name, {"item": name, "reason": reason})]]),
        )

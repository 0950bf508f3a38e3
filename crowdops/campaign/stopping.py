"""Stopping a batch, and starting it again."""

from crowdops import clock
from crowdops.campaign.sending import Delivery, deliver, new_token
from crowdops.campaign.session import Campaign, Confirm, go_ahead
from crowdops.errors import InputError
from crowdops.ledger import outbox
from crowdops.ledger.batches import find_batch, move_items
from crowdops.ledger.records import Call
from crowdops.ledger.supply import hits_to_expire
from crowdops.ledger.totals import progress_by_batch


def _posted_batch(campaign: Campaign, name: str) -> int:
    with campaign.database.read() as connection:
        batch = find_batch(connection, name)
    if batch.origin != "posted":
        raise InputError(f"The batch {name!r} is {batch.origin} work, which crowdops did not post.")
    return int(batch.id)


def expire(campaign: Campaign, batch: str, confirm: Confirm = go_ahead) -> Delivery:
    """Take a batch off offer. Work already accepted can still be submitted, and is collected and paid."""
    with campaign.locked():
        key = _posted_batch(campaign, batch)
        with campaign.database.read() as connection:
            counts = progress_by_batch(connection)[key]
        if not confirm(counts):
            return Delivery()
        with campaign.database.write() as connection:
            move_items(connection, key, ["waiting"], "withdrawn")
            move_items(connection, key, ["open", "answered", "given_up"], "stopped")
        return expire_stopped(campaign)


def expire_stopped(campaign: Campaign) -> Delivery:
    """Also finishes the outbox. Doubts come first, since a HIT whose reply was lost must be expired too."""
    settled, now = deliver(campaign, send=False), clock.now()
    if settled.down:
        return settled
    with campaign.database.write() as connection:
        # Any past time expires a HIT. A day back is past on the server's clock too.
        calls = [
            Call(
                "expire_hit",
                {"hit": hit.market_id, "expire_at": now - clock.DAY},
                new_token(campaign),
                hit.batch_id,
                hit.id,
            )
            for hit in hits_to_expire(connection, now)
        ]
        outbox.queue(connection, calls, now)
    return settled + deliver(campaign)


def resume(campaign: Campaign, batch: str) -> int:
    """Let a stopped batch's items be offered again. Returns how many there are."""
    with campaign.locked():
        key = _posted_batch(campaign, batch)
        with campaign.database.write() as connection:
            return move_items(connection, key, ["stopped"], "open")

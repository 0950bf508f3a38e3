"""Emptying the outbox: the one way in which anything is posted, paid or rejected.

A call is committed as `sent` before it goes, and stays so until its fate is known. A call found in that
state is never sent again until the marketplace has been asked about it.
"""

import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from time import monotonic

from crowdops import clock
from crowdops.campaign.booking import book_outcomes
from crowdops.campaign.session import Campaign
from crowdops.errors import CrowdopsError, InputError
from crowdops.ledger import outbox
from crowdops.ledger.batches import items_of_hits, load_items, withdraw_unposted
from crowdops.ledger.mirror import record_hits
from crowdops.ledger.records import Call, Outcome
from crowdops.ledger.rows import chunks
from crowdops.markets.protocol import MarketDownError
from crowdops.markets.transport import Backoff

CALLS_IN_ONE_COMMIT = 1000
ORDERS = ("create_hit", "reopen_hit")
TURNING_DOWN = ("reject", "ask_return")
DEEDS = {
    "create_hit": "Posted {} HIT(s)",
    "reopen_hit": "Reopened {} HIT(s)",
    "expire_hit": "Expired {} HIT(s)",
    "recruit": "Published or updated {} study(ies)",
    "approve": "Approved {} assignment(s)",
    "reject": "Rejected {} assignment(s)",
    "ask_return": "Asked for {} assignment(s) to be returned",
    "overtaken": "Found {} assignment(s) already decided by the marketplace",
    "bonus": "Paid {} bonus(es)",
    "notify": "Sent {} message(s)",
}


@dataclass
class Delivery:
    done: Counter[str] = field(default_factory=Counter)
    """By action."""
    faults: Counter[str] = field(default_factory=Counter)
    """Each thing that went wrong, and how many calls it affected."""
    down: bool = False

    def __add__(self, other: "Delivery") -> "Delivery":
        return Delivery(self.done + other.done, self.faults + other.faults, self.down or other.down)

    def deed_lines(self) -> list[str]:
        return [wording.format(self.done[action]) for action, wording in DEEDS.items() if self.done[action]]

    def fault_lines(self) -> list[str]:
        return [f"{number} x {fault}" for fault, number in self.faults.items()]

    def raise_if_down(self) -> None:
        if self.down:
            raise MarketDownError("\n".join(self.fault_lines()))

    def raise_if_incomplete(self) -> None:
        if self.faults:
            raise CrowdopsError("\n".join(self.fault_lines()))


def new_token(campaign: Campaign) -> str:
    return f"{campaign.id}-{secrets.token_hex(8)}"


def deliver(campaign: Campaign, fresh: Collection[int] = (), send: bool = True) -> Delivery:
    """Settle what is in doubt, then send what is queued. `fresh` are the calls that this run decided on."""
    with campaign.locked():
        with campaign.database.read() as connection:
            calls = outbox.calls_in(connection, "queued", "sent")
        courier = Courier(campaign)
        if calls:
            ready = courier.drop_stale(courier.resolve_doubts(calls), fresh)
            if send:
                courier.send_until_settled(ready)
        if send and (recruiting := _queue_recruiting(campaign)) and not courier.delivery.down:
            courier.send_until_settled(recruiting)
        return courier.delivery


def _queue_recruiting(campaign: Campaign) -> list[Call]:
    """Places follow slots, whose budget is set aside already. One call a study is enough, as it is a sync."""
    if not (studies := campaign.market.out_of_step()):
        return []
    with campaign.database.write() as connection:
        waiting = {c.payload["study"] for c in outbox.calls_in(connection, *outbox.OPEN, action="recruit")}
        calls = [
            Call("recruit", {"study": key}, new_token(campaign)) for key in studies if key not in waiting
        ]
        ids = outbox.queue(connection, calls, clock.now())
    return [replace(call, id=key) for call, key in zip(calls, ids, strict=True)]


class Courier:
    def __init__(self, campaign: Campaign) -> None:
        self.delivery = Delivery()
        self._campaign = campaign

    def resolve_doubts(self, calls: Sequence[Call]) -> list[Call]:
        """Returns the calls that are safe to send."""
        ready, doubtful = [c for c in calls if c.sent_at is None], [c for c in calls if c.sent_at is not None]
        if not doubtful:
            return ready
        try:
            outcomes = list(zip(doubtful, self._campaign.market.find_out(doubtful), strict=True))
        except MarketDownError as error:
            self._leave(calls, str(error), down=True)
            return []
        self._confirm([(call, outcome) for call, outcome in outcomes if outcome.state != "queued"])
        if half_done := [outcome.hit for _, outcome in outcomes if outcome.state == "queued" and outcome.hit]:
            with self._campaign.database.write() as connection:
                record_hits(connection, half_done, self._campaign.fees, clock.now())
        return ready + [call for call, outcome in outcomes if outcome.state == "queued"]

    def drop_stale(self, calls: list[Call], fresh: Collection[int]) -> list[Call]:
        """Call off orders for stopped items, and an earlier run's rejections, which must be judged afresh."""
        with self._campaign.database.write() as connection:
            contents = items_of_hits(
                connection, [c.hit_id for c in calls if c.action in ORDERS and c.hit_id and c.id not in fresh]
            )
            rows = load_items(connection, {item for bundle in contents.values() for item in bundle})
            stopped = {
                hit for hit, bundle in contents.items() if any(rows[i].state == "stopped" for i in bundle)
            }
            stale = {
                call.id
                for call in calls
                if (call.action in ORDERS and call.hit_id in stopped)
                or (
                    call.action in TURNING_DOWN and call.payload["made_by"] == "rule" and call.id not in fresh
                )
            }
            outbox.set_states(connection, [(key, "cancelled", "") for key in stale])
            withdraw_unposted(connection, [item for hit in stopped for item in contents[hit]], None)
        return [call for call in calls if call.id not in stale]

    def send_until_settled(self, calls: list[Call]) -> None:
        backoff = Backoff(self._campaign.config.marketplace.patience)
        while calls:
            started = monotonic()
            doubtful = self._send(calls)
            if doubtful and not backoff.wait(len(doubtful) < len(calls), monotonic() - started):
                self._leave([call for call, _ in doubtful], doubtful[0][1].message, down=True)
                return
            calls = self.resolve_doubts([call for call, _ in doubtful])

    def _send(self, calls: list[Call]) -> list[tuple[Call, Outcome]]:
        """Returns the calls left in doubt."""
        campaign, doubtful, finished = self._campaign, [], count(1)
        market = campaign.market
        for chunk in chunks(calls, CALLS_IN_ONE_COMMIT):
            now = clock.now()
            with campaign.database.write() as connection:
                outbox.mark_sent(connection, chunk, now)
            outcomes = market.send(chunk, lambda: campaign.progress(next(finished), len(calls)))
            pairs = list(zip(chunk, outcomes, strict=True))
            self._confirm([(call, outcome) for call, outcome in pairs if outcome.state != "sent"])
            doubtful += [(replace(c, sent_at=c.sent_at or now), o) for c, o in pairs if o.state == "sent"]
        return doubtful

    def _leave(self, calls: Sequence[Call], why: str, down: bool) -> None:
        self.delivery.down |= down
        self.delivery.faults.update(f"{call.action} is kept for the next run: {why}" for call in calls)

    def _confirm(self, pairs: list[tuple[Call, Outcome]]) -> None:
        if not pairs:
            return
        with self._campaign.database.write() as connection:
            # The exchange's feed may have confirmed a HIT already, with newer news than this reply's.
            unsettled = outbox.still_open(connection, [call.id for call, _ in pairs])
            book_outcomes(self._campaign, connection, [pair for pair in pairs if pair[0].id in unsettled])
        for call, outcome in pairs:
            if outcome.state == "done":
                self.delivery.done[call.action] += 1
            elif outcome.state in ("queued", "sent"):
                self._leave([call], outcome.message, down=False)
            elif outcome.work is not None:  # decided there first, which is no fault
                self.delivery.done["overtaken"] += 1
            else:
                fate = (
                    "was refused" if outcome.state == "refused" else "is held for you (see `crowdops outbox`)"
                )
                self.delivery.faults[f"{call.action} {fate}: {outcome.message}"] += 1


def settle_held_calls(campaign: Campaign, ids: Sequence[int], send_again: bool) -> Delivery:
    """A person says whether calls whose fate the marketplace cannot tell are to go again, or be dropped."""
    with campaign.locked():
        with campaign.database.write() as connection:
            held = {call.id: call for call in outbox.calls_in(connection, "held")}
            if unknown := [key for key in ids if key not in held]:
                raise InputError(f"No call {unknown[0]} is held. `crowdops outbox` lists those that are.")
            if send_again:
                outbox.forget_sending(connection, ids)
            else:
                outbox.set_states(connection, [(key, "cancelled", "dropped by a person") for key in ids])
        return deliver(campaign, ids)


def unsettled_calls(campaign: Campaign) -> list[dict[str, object]]:
    with campaign.database.read() as connection:
        rows = outbox.open_rows(connection)
    return [
        {
            "id": row.id,
            "action": row.action,
            "state": row.state,
            "about": next(
                (row.payload[key] for key in ("assignment", "hit", "subject", "study") if key in row.payload),
                row.token,
            ),
            "queued": clock.format_time(row.queued_at),
            "message": row.message,
        }
        for row in rows
    ]

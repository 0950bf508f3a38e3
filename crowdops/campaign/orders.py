"""Turning items into calls for HITs. Queuing a call sets its budget aside."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from crowdops.campaign.quals import admission_for
from crowdops.campaign.sending import new_token
from crowdops.campaign.session import Campaign
from crowdops.config.tasks import TaskSettings
from crowdops.kinds.registry import kind_of
from crowdops.ledger.batches import add_hits, digest
from crowdops.ledger.database import Connection
from crowdops.ledger.records import Call, Task
from crowdops.ledger.rows import Row
from crowdops.markets.protocol import Quote

TOPIC_LENGTH = 7
TOPIC_ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"


@dataclass(frozen=True)
class NewHit:
    items: Sequence[Row]
    slots: int


def terms_of(campaign: Campaign, settings: TaskSettings, create: bool = True) -> dict[str, Any]:
    named = ("title", "description", "keywords", "reward", "estimate", "duration", "auto_approve")
    admission = admission_for(campaign, settings, create)
    return {name: getattr(settings, name) for name in named} | {"admission": asdict(admission)}


def ask_price(campaign: Campaign, settings: TaskSettings, slots: int) -> Quote | None:
    """Where the marketplace quotes a price, the campaign goes by its rate from then on."""
    if quote := campaign.market.quote(terms_of(campaign, settings, create=False), slots):
        campaign.go_by(quote)
    return quote


class Orderer:
    """Orders for one frozen task. Make it outside any transaction: it may have to create qualifications."""

    def __init__(self, campaign: Campaign, task: Task) -> None:
        self._campaign, self._task, self._kind = campaign, task, kind_of(task)
        self._terms = terms_of(campaign, task.settings)

    def new_hits(self, connection: Connection, wanted: Sequence[NewHit], now: int) -> list[Call]:
        reward, calls = self._task.settings.reward, []
        rows: list[dict[str, Any]] = [
            {
                "batch_id": hit.items[0].batch_id,
                "task_id": hit.items[0].task_id,
                "token": new_token(self._campaign),
            }
            | {"reward": reward, "fee": self._campaign.fees.on_reward(reward, hit.slots)}
            | {"slots": 0, "open_slots": 0, "created_at": now}
            for hit in wanted
        ]
        ids = add_hits(connection, rows, [[item.id for item in hit.items] for hit in wanted])
        for hit_id, row, hit in zip(ids, rows, wanted, strict=True):
            payload = {
                "terms": self._terms,
                "slots": hit.slots,
                "lifetime": self._task.settings.lifetime,
                "page": self._kind.render([item.data for item in hit.items]),
                "topics": [self._topic(item) for item in hit.items],
            }
            cost = hit.slots * (reward + row["fee"])
            calls.append(Call("create_hit", payload, row["token"], row["batch_id"], hit_id, reserved=cost))
        return calls

    def reopening(self, hit: Row, slots: int, cost: int) -> Call:
        payload = {"hit": hit.market_id, "slots": slots, "lifetime": self._task.settings.lifetime}
        return Call("reopen_hit", payload, new_token(self._campaign), hit.batch_id, hit.id, reserved=cost)

    def _topic(self, item: Row) -> str:
        """A gold item can recur in later batches, and must still reach each worker only once."""
        number = int(
            digest([self._campaign.id, item.id if item.gold is None else [self._task.name, item.name]]), 16
        )
        base = len(TOPIC_ALPHABET)
        return "".join(TOPIC_ALPHABET[number // base**place % base] for place in range(TOPIC_LENGTH))


def hit_cost(campaign: Campaign, task: Task, slots: int) -> int:
    reward = task.settings.reward
    return slots * (reward + campaign.fees.on_reward(reward, slots))


def orderers_for(campaign: Campaign, tasks: Mapping[int, Task]) -> dict[int, Orderer]:
    return {key: Orderer(campaign, task) for key, task in tasks.items()}

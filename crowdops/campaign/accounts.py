"""Status and cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from crowdops.campaign.session import Campaign
from crowdops.clock import HOUR
from crowdops.ledger import outbox, totals
from crowdops.ledger.batches import all_batches, batch_id
from crowdops.ledger.database import Connection
from crowdops.ledger.facts import campaign_facts
from crowdops.ledger.rows import Row
from crowdops.money import decimal_text, mean_text

COUNTS = (
    "items",
    "hits",
    "assignments",
    "submitted",
    "approved",
    "rejected",
    "returned",
    "presumed_paid",
    "held",
    "usable",
    "open_slots",
)
ITEM_STATES = ("waiting", "open", "answered", "stopped", "given_up")
AMOUNTS = ("rewards", "fees", "tax", "bonuses", "total", "committed")


@dataclass(frozen=True)
class InHouse:
    """An annotator of your own, for comparison. The defaults are the thesis's expert."""

    wage: int = 1500
    seconds: float = 46.0


def _batch_tallies(
    connection: Connection, batch: int | None, *parts: Mapping[int, Counter[str]]
) -> list[tuple[Row, Counter[str]]]:
    committed, money = totals.committed_by_batch(connection), totals.money_by(connection, "batch_id", batch)
    rows = [row for row in all_batches(connection).values() if batch in (None, row.id)]
    return [
        (row, _sum([Counter(committed=committed[row.id]), money[row.id], *(part[row.id] for part in parts)]))
        for row in rows
    ]


def _sum(tallies: Iterable[Counter[str]]) -> Counter[str]:
    whole = Counter[str]()
    for tally in tallies:
        whole.update(tally)
    return whole


def _amounts(tally: Counter[str]) -> dict[str, str]:
    cents = tally | Counter(total=tally["rewards"] + tally["fees"] + tally["bonuses"])
    return {name: decimal_text(cents[name]) for name in AMOUNTS}


def _counts(tally: Counter[str]) -> dict[str, Any]:
    return {name: tally[name] for name in COUNTS} | {
        "item_states": {state: tally[f"items_{state}"] for state in ITEM_STATES}
    }


def _budget(campaign: Campaign, connection: Connection) -> dict[str, str]:
    budget = campaign.config.budget
    remaining = budget - totals.budget_used(connection)
    return {
        "currency": campaign.currency,
        "budget": decimal_text(budget),
        "remaining": decimal_text(remaining),
    }


def _heading(batch: Row) -> dict[str, str]:
    return {"batch": batch.name, "task": batch.task, "origin": batch.origin}


def status(campaign: Campaign, batch: str | None = None) -> dict[str, Any]:
    """Counts are integers and amounts decimal strings. `submitted` is work that awaits a decision."""
    with campaign.database.read() as connection:
        key = batch_id(connection, batch)
        tallies = _batch_tallies(connection, key, totals.progress_by_batch(connection))
        whole = _sum(tally for _, tally in tallies)
        return {
            **_counts(whole),
            "workers": totals.count_workers(connection, key),
            **_amounts(whole),
            **_budget(campaign, connection),
            "marketplace": campaign_facts(connection).marketplace,
            "outbox": outbox.count_open(connection),
            "batches": [_heading(row) | _counts(tally) | _amounts(tally) for row, tally in tallies],
        }


def cost(campaign: Campaign, batch: str | None = None, in_house: InHouse | None = None) -> dict[str, Any]:
    """What approved work has cost, imports included, by batch, task and worker."""
    in_house = in_house or InHouse()
    with campaign.database.read() as connection:
        key = batch_id(connection, batch)
        labels = defaultdict(
            Counter, {b: Counter(labels=n) for b, n in totals.labels_by_batch(connection).items()}
        )
        tallies = _batch_tallies(connection, key, labels)
        by_worker = totals.money_by(connection, "worker_id", key)
        for worker, cents in totals.undecided_by_worker(connection, key).items():
            by_worker[worker]["committed"] = cents
        budget = _budget(campaign, connection)
    by_task: dict[str, Counter[str]] = defaultdict(Counter)
    for row, tally in tallies:
        by_task[row.task].update(tally)
    whole = _sum(by_task.values())
    each = in_house.wage * in_house.seconds / HOUR
    return {
        **_with_labels(whole),
        **budget,
        "in_house": {
            "wage": decimal_text(in_house.wage),
            "seconds": in_house.seconds,
            "per_label": mean_text(each),
            "total": decimal_text(round(each * whole["labels"])),
        },
        "by_batch": [_heading(row) | _with_labels(tally) for row, tally in tallies],
        "by_task": [{"task": task} | _with_labels(tally) for task, tally in by_task.items()],
        "by_worker": [
            {"worker": worker} | _amounts(tally)
            for worker, tally in sorted(by_worker.items(), key=lambda pair: (-pair[1].total(), pair[0]))
        ],
    }


def _with_labels(tally: Counter[str]) -> dict[str, Any]:
    spent, labels = tally["rewards"] + tally["fees"] + tally["bonuses"], tally["labels"]
    return _amounts(tally) | {"labels": labels, "per_label": mean_text(spent / labels) if labels else None}

"""Keeping labels up to date with the answers, and asking for one more where they fall short."""

from collections import Counter
from dataclasses import dataclass, field

from crowdops import clock
from crowdops.campaign.labellers import Fused, labeller
from crowdops.campaign.session import Campaign
from crowdops.errors import InputError
from crowdops.ledger import labels
from crowdops.ledger.batches import all_batches, change_items, find_batch, posted_tasks
from crowdops.ledger.database import Connection
from crowdops.ledger.facts import campaign_facts, set_facts
from crowdops.ledger.labels import Case


@dataclass
class Progress:
    changed: Counter[str] = field(default_factory=Counter)
    """How many items have newly come to each status."""
    faults: dict[str, str] = field(default_factory=dict)


def fuse_new_answers(campaign: Campaign) -> Progress:
    """For every task that makes labels and has had work judged since the last time."""
    progress = Progress()
    with campaign.database.read() as connection:
        since, latest = campaign_facts(connection).fused_decision or 0, labels.last_decision(connection)
        if since == latest:
            return progress
        touched = labels.tasks_decided_since(connection, since)
        tasks = posted_tasks(connection, {row.task_id for row in touched})
    kinds = {task.name: kind for task in tasks.values() if (kind := task.settings.label_kind)}
    for name, kind in kinds.items():
        with campaign.database.read() as connection:
            cases = labels.load_cases(connection, _batches_of(connection, name))
        # Answers on an item that a lead has settled are evidence about workers, but change no label.
        if any(case.is_stale and not (case.label and case.label.source == "lead") for case in cases):
            fused = labeller(campaign, kind).fuse(cases)
            progress.changed += record(campaign, cases, fused)
            progress.faults |= fused.faults
    if not progress.faults:
        with campaign.database.write() as connection:
            set_facts(connection, fused_decision=latest)
    return progress


def _batches_of(connection: Connection, task: str) -> list[int]:
    return [row.id for row in all_batches(connection).values() if (row.task, row.origin) == (task, "posted")]


def cases_around(campaign: Campaign, batch: str) -> tuple[int, list[Case]]:
    """A batch's id, and its cases with those of its task's other batches, where the same people worked."""
    with campaign.database.read() as connection:
        row = find_batch(connection, batch)
        related = _batches_of(connection, row.task) if row.origin == "posted" else [row.id]
        cases = labels.load_cases(connection, related)
    if not any(case.item.batch_id == row.id for case in cases):
        raise InputError(f"The batch {batch!r} has no reviewed answers yet. Run `crowdops review` first.")
    return row.id, cases


def label_kind_of(campaign: Campaign, batch: str) -> str | None:
    with campaign.database.read() as connection:
        key = find_batch(connection, batch).id
        return next((row.kind for row in labels.labelled_items(connection, key)), None)


def record(campaign: Campaign, cases: list[Case], fused: Fused) -> Counter[str]:
    before = {case.item.id: case.label.status for case in cases if case.label}
    with campaign.database.write() as connection:
        news = labels.save_labels(connection, fused.labels, clock.now())
        labels.set_reliability(connection, fused.reliability)
    return Counter(label.status for label in news if label.status != before.get(label.item_id))


def ask_for_more(campaign: Campaign, batch: int | None = None) -> int:
    """Raise what each undecided item wants by one answer. Restocking then buys it, within the budget."""
    with campaign.database.write() as connection:
        wanting = labels.items_wanting_another(connection, batch)
        change_items(
            connection, [{"id": row.id, "state": "open", "wanted": row.answers + 1} for row in wanting]
        )
    return len(wanting)

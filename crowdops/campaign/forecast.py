"""What it will take to finish the items that have been posted."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from crowdops.campaign.orders import hit_cost
from crowdops.campaign.post_plan import expected_answers
from crowdops.campaign.restock import shortfall
from crowdops.campaign.session import Campaign
from crowdops.ledger import frames
from crowdops.ledger.batches import posted_tasks
from crowdops.ledger.database import Connection
from crowdops.ledger.labels import settled_among
from crowdops.ledger.supply import unfinished_items, waiting_items
from crowdops.ledger.totals import answers_per_label


@dataclass
class Outlook:
    """Beyond what is spent and committed."""

    cents: int
    imported: int
    """The part of it that is for undecided imported work, which the budget does not cover."""
    assignments: Counter[int] = field(default_factory=Counter)
    """Still to be put on offer, by batch."""


def outlook(campaign: Campaign, connection: Connection, batch: int | None) -> Outlook:
    """Items that wait for their wave, answers to be bought again, and those that consensus should ask for."""
    started = [item for item in unfinished_items(connection, batch) if item.state == "open"]
    waiting = [item for item in waiting_items(connection) if batch in (None, item.batch_id)]
    tasks = posted_tasks(connection, {item.task_id for item in (*started, *waiting)})
    expected = {
        key: expected_answers(campaign, task.settings, *answers_per_label(connection, task.name))
        for key, task in tasks.items()
    }
    settled = settled_among(
        connection, [item.id for item in started if tasks[item.task_id].settings.label_kind]
    )
    answers: dict[tuple[int, int], float] = defaultdict(float)
    for item in waiting:
        answers[item.batch_id, item.task_id] += expected[item.task_id]
    for item in started:
        further = 0 if item.id in settled else max(0, expected[item.task_id] - item.wanted)
        answers[item.batch_id, item.task_id] += max(0, shortfall(item)) + further
    imported = frames.undecided_imports(connection, batch)
    ahead = Outlook(imported, imported)
    for (batch_id, task_id), number in answers.items():
        task = tasks[task_id]
        slots, first_slots = math.ceil(round(number) / task.settings.bundle), task.settings.assignments
        ahead.assignments[batch_id] += slots
        ahead.cents += slots * hit_cost(campaign, task, first_slots) // first_slots
    return ahead

"""A lead's final word on an item."""

from crowdops import clock
from crowdops.campaign.gold import gold_score
from crowdops.campaign.labellers import Fields, labeller
from crowdops.campaign.session import Campaign
from crowdops.errors import InputError
from crowdops.formats.answers import CANNOT
from crowdops.ledger.answers import answer_of
from crowdops.ledger.batches import change_items, load_items, posted_tasks
from crowdops.ledger.judging import change_annotations
from crowdops.ledger.labels import Label, answers_to, load_labels, save_labels


def record_lead_label(campaign: Campaign, item_id: int, lead: str, answer: Fields | None = None) -> Label:
    """Make a lead's correction final or, with no `answer`, the item's label as it stands.

    No more answers are bought for the item, and those that it has are scored against the label as gold.
    An answer of "can't be done" closes the item with no label.
    """
    with campaign.database.read() as connection:
        item = load_items(connection, [item_id])[item_id]
        task = posted_tasks(connection, [item.task_id])[item.task_id].settings
        before, given = load_labels(connection, [item_id]).get(item_id), answers_to(connection, item_id)
    if task.label_kind is None:
        raise InputError(f"The task of item {item.name} makes no labels.")
    if answer is None and not (before and before.label):
        raise InputError(f"Item {item.name} has no label to accept.")
    final = before.label if before else None
    if answer is not None:
        final = None if CANNOT in answer else labeller(campaign, task.label_kind).as_label(answer, item.data)
    provenance = (before.provenance if before else {}) | {"lead": lead}
    if before and before.source != "lead":
        provenance |= {"replaced": before.label, "replaced_source": before.source}
    status, confidence = ("agreed", 1.0) if final else ("unresolved", None)
    label = Label(item_id, task.label_kind, status, "lead", final, confidence, provenance)
    scores = [
        {
            "assignment_id": row.id,
            "item_id": item_id,
            "gold_score": gold_score(campaign, task, final, answer_of(row)) if final else None,
        }
        for row in given
        if row.present and row.worker != lead
    ]
    with campaign.database.write() as connection:
        save_labels(connection, [label], clock.now())
        change_annotations(connection, scores)
        if load_items(connection, [item_id])[item_id].state in ("open", "given_up"):
            change_items(connection, [{"id": item_id, "state": "answered", "note": None}])
    return label

"""Labels, and the answers that they are made from."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, func, select

from crowdops.ledger.answers import ANSWERS
from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.rows import Row, chunks, matching, streamed, update
from crowdops.ledger.supply import USABLE_ANSWERS
from crowdops.ledger.tables import annotations, assignments, batches, decisions, items, labels, workers


@dataclass(frozen=True)
class Label:
    item_id: int
    kind: str
    """`pose` or `mask`."""
    status: str
    """`agreed`, `needs_more` or `unresolved`."""
    source: str
    """`crowd`, `automatic` or `lead`."""
    label: dict[str, Any] | None
    """{category, center, size, rotation}, or {masks: [{category, rle}]}. Unless agreed, a best guess."""
    confidence: float | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    answers: int = 0


@dataclass(frozen=True)
class Case:
    """An item with its usable answers, oldest first and one from each worker, and any label so far."""

    item: Row
    answers: list[Row]
    label: Label | None

    @property
    def truth(self) -> dict[str, Any] | None:
        """A lead's label, or the known answer of a gold item."""
        known: dict[str, Any] | None = self.item.gold
        return self.label.label if self.label and self.label.source == "lead" else known

    @property
    def is_stale(self) -> bool:
        return len(self.answers) != (self.label.answers if self.label else 0)


LABEL_COLUMNS = [labels.c[name] for name in Label.__dataclass_fields__]
WANTING = spelt("status = 'needs_more'")
CASES_AT_ONCE = 500


def load_labels(connection: Connection, item_ids: Collection[int]) -> dict[int, Label]:
    rows = matching(connection, select(*LABEL_COLUMNS), labels.c.item_id, item_ids)
    return {row.item_id: Label(*row) for row in rows}


def settled_among(connection: Connection, item_ids: Collection[int]) -> set[int]:
    query = select(labels.c.item_id).where(~WANTING)
    return {item for (item,) in matching(connection, query, labels.c.item_id, item_ids)}


def save_labels(connection: Connection, made: Sequence[Label], now: int) -> list[Label]:
    """Returns those that are news. Only a lead can replace a lead's label."""
    before = load_labels(connection, [label.item_id for label in made])
    news = [
        label
        for label in made
        if (old := before.get(label.item_id)) is None
        or (old != label and (old.source != "lead" or label.source == "lead"))
    ]
    update(connection, labels, [vars(label) | {"made_at": now} for label in news if label.item_id in before])
    if first := [vars(label) | {"made_at": now} for label in news if label.item_id not in before]:
        connection.execute(labels.insert(), first)
    return news


def load_cases(connection: Connection, batch_ids: Collection[int]) -> list[Case]:
    """Every item of these batches that has a usable answer or a label."""
    return _cases(connection, items.c.batch_id.in_(batch_ids), assignments.c.batch_id.in_(batch_ids))


def cases_of(connection: Connection, item_ids: Iterable[int]) -> Iterator[Case]:
    """The same for these items, in the order given. They are read a few at a time, as they are asked for."""
    for part in chunks(item_ids, CASES_AT_ONCE):
        cases = _cases(connection, items.c.id.in_(part), annotations.c.item_id.in_(part))
        found = {case.item.id: case for case in cases}
        yield from (found[key] for key in part if key in found)


def _cases(
    connection: Connection, of_items: ColumnElement[bool], of_answers: ColumnElement[bool]
) -> list[Case]:
    wanted = ("item_id", "worker", "assignment", "submitted", "saved", "gold_score")
    query = ANSWERS.with_only_columns(*(ANSWERS.selected_columns[name] for name in wanted))
    answers: dict[int, dict[str, Row]] = {}
    for row in connection.execute(query.where(of_answers, assignments.c.usable, annotations.c.present)):
        answers.setdefault(row.item_id, {}).setdefault(row.worker, row)
    known = {
        row.item_id: Label(*row)
        for row in connection.execute(select(*LABEL_COLUMNS).join(items).where(of_items))
    }
    return [
        Case(item, list(answers.get(item.id, {}).values()), known.get(item.id))
        for item in connection.execute(select(items).where(of_items).order_by(items.c.id))
        if item.id in answers or item.id in known
    ]


def answers_to(connection: Connection, item_id: int) -> list[Row]:
    return list(connection.execute(ANSWERS.add_columns(assignments.c.id).where(items.c.id == item_id)))


def last_decision(connection: Connection) -> int:
    return connection.execute(select(func.max(decisions.c.id))).scalar() or 0


def tasks_decided_since(connection: Connection, decision: int) -> list[Row]:
    """The `task` name and a `task_id` of posted work on which there has been a decision since that one."""
    posted = select(batches.c.id).where(batches.c.origin == "posted")
    if connection.execute(posted).first() is None:
        return []
    touched = select(assignments.c.batch_id).join(decisions).where(decisions.c.id > decision)
    latest = select(func.max(items.c.task_id)).where(items.c.batch_id == batches.c.id).scalar_subquery()
    query = select(batches.c.task, latest.label("task_id"))
    return list(connection.execute(query.where(batches.c.id.in_(posted), batches.c.id.in_(touched))))


def items_wanting_another(connection: Connection, batch: int | None) -> list[Row]:
    """Posted items that have all the answers asked for, and whose label needs one more."""
    query = select(items.c.id, labels.c.answers).select_from(labels.join(items).join(batches))
    query = query.where(
        WANTING,
        batches.c.origin == "posted",
        items.c.state.in_(("open", "answered")),
        items.c.wanted <= labels.c.answers,
        labels.c.answers == USABLE_ANSWERS,
    )
    return list(connection.execute(query if batch is None else query.where(items.c.batch_id == batch)))


def give_up_on(connection: Connection, item_ids: Collection[int]) -> None:
    for part in chunks(item_ids, 5000):
        connection.execute(
            labels.update().where(WANTING, labels.c.item_id.in_(part)), {"status": "unresolved"}
        )


def set_reliability(connection: Connection, reliability: Mapping[str, float]) -> None:
    update(connection, workers, [{"id": key, "reliability": value} for key, value in reliability.items()])


def labelled_items(connection: Connection, batch: int | None) -> Iterator[Row]:
    """Each label with its `batch` name, and its item's `item` name, `data` and `gold`."""
    query = select(
        batches.c.name.label("batch"), items.c.name.label("item"), items.c.data, items.c.gold, labels
    ).select_from(labels.join(items).join(batches))
    if batch is not None:
        query = query.where(items.c.batch_id == batch)
    return streamed(connection, query.order_by(items.c.id))

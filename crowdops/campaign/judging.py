"""Applying the review rules to the ledger's work. Nothing here writes or sends."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from crowdops import clock
from crowdops.campaign.gold import gold_score
from crowdops.campaign.rules import Attempt, Evidence, Verdict, judge, return_first
from crowdops.campaign.session import Campaign
from crowdops.formats.answers import parse_answer
from crowdops.formats.ids import fold
from crowdops.formats.stores import Saved, locate, read_store
from crowdops.ledger import judging, outbox
from crowdops.ledger.batches import all_task_ids, posted_tasks
from crowdops.ledger.records import Task
from crowdops.ledger.rows import Row

LATE_SAVE_WINDOW = 30 * clock.DAY


@dataclass(frozen=True)
class Finding:
    work: Row
    action: str
    """A rule's verdict; `reverse` if a rejection's annotation turns up; for paid work, `(un)usable`."""
    reason: str


@dataclass
class ReviewPlan:
    findings: list[Finding] = field(default_factory=list)
    annotation_changes: list[dict[str, Any]] = field(default_factory=list)
    store_faults: list[str] = field(default_factory=list)
    reopenings: int = 0
    """Slots still to be reopened for work found wanting earlier."""
    unsent: int = 0

    def having(self, *actions: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.action in actions]


def judge_ledger(campaign: Campaign, batch: int | None, source: str | None) -> ReviewPlan:
    """`source` stands in for every task's own store."""
    now, plan = clock.now(), ReviewPlan()
    with campaign.database.read() as connection:
        rows = judging.unjudged(connection, batch) + judging.judged_without_annotation(
            connection, batch, now - LATE_SAVE_WINDOW
        )
        under_way = {
            call.assignment_id
            for call in outbox.calls_in(connection, *outbox.OPEN)
            if call.action in outbox.ABOUT_A_DECISION
        }
        tasks = posted_tasks(connection, all_task_ids(connection)) if rows else {}
        return_wait = campaign.configured_market.customs.return_wait if rows else None
        asked = outbox.returns_asked(connection, {row.id for row in rows}) if return_wait else {}
    stores = {key: source or _store_of(campaign, task) for key, task in tasks.items()}
    # Work that saves to one store is judged together; without a store, each task stands alone.
    scopes = {key: (store, None if store else tasks[key].name) for key, store in stores.items()}
    cases: dict[tuple[str | None, str | None], dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.id not in under_way:
            cases[scopes[row.task_id]][row.id].append(row)
    settings = campaign.config.review
    for scope, assignments in cases.items():
        saved = read_store(scope[0], settings.item_field, settings.worker_field) if scope[0] else None
        evidence = _evidence(campaign, [key for key in scopes if scopes[key] == scope], saved)
        plan.store_faults += [saved.fault] if saved and saved.fault else []
        for parts in assignments.values():
            work = parts[0]
            # A recruit who was never shown the items gets no credit for what an earlier sitting saved.
            store = None if return_wait and work.accepted_at is None else saved
            attempts = [_attempt(part, store) for part in parts]
            plan.annotation_changes += _annotation_changes(
                campaign, tasks[work.task_id], parts, attempts, store
            )
            if work.usable is not None:
                plan.findings += _second_look(work, attempts, work.id in asked)
            elif work.held_by in (None, "rule"):
                verdict = judge(attempts, [p.item for p in parts], evidence, now, settings.grace)
                if return_wait and work.status == "submitted":
                    gave_nothing = store is None and not any(attempt.saved for attempt in attempts)
                    verdict = return_first(verdict, gave_nothing, asked.get(work.id), now, return_wait)
                plan.findings.append(_finding(work, verdict))
    return plan


def _store_of(campaign: Campaign, task: Task) -> str | None:
    """A store can move, so the config's address wins over the one that the task was posted with."""
    current = campaign.config.tasks.get(task.name)
    source = (current and current.annotations) or task.settings.annotations
    return locate(source, campaign.folder) if source else None


def _attempt(row: Row, saved: Saved | None) -> Attempt:
    worker, item = fold(row.worker_id), fold(row.item)
    if saved is None:
        return Attempt(worker, item, row.submitted_at, row.present, declined=bool(row.declined))
    return Attempt(worker, item, row.submitted_at, (item, worker) in saved.rows, row.attached)


def _evidence(campaign: Campaign, task_ids: list[int], saved: Saved | None) -> Evidence:
    def load_attempts() -> list[Attempt]:
        with campaign.database.read() as connection:
            return [_attempt(row, saved) for row in judging.history(connection, task_ids)]

    return Evidence(load_attempts, saved.rows.keys() if saved else None, saved.fault if saved else None)


def _annotation_changes(
    campaign: Campaign, task: Task, parts: Sequence[Row], attempts: Sequence[Attempt], saved: Saved | None
) -> Iterator[dict[str, Any]]:
    for part, attempt in zip(parts, attempts, strict=True):
        stored = saved.rows.get((attempt.item, attempt.worker), part.saved) if saved else part.saved
        present = stored is not None if saved else part.present
        score = part.gold_score
        if present and part.gold is not None:
            score = gold_score(
                campaign, task.settings, part.gold, parse_answer(part.submitted if stored is None else stored)
            )
        if (stored, present, score) != (part.saved, part.present, part.gold_score):
            yield {
                "assignment_id": part.id,
                "item_id": part.item_id,
                "saved": stored,
                "present": present,
                "gold_score": score,
            }


def _finding(work: Row, verdict: Verdict) -> Finding:
    if work.status == "approved" and verdict.action == "approve":
        return Finding(work, "usable", verdict.reason)
    if work.status == "approved" and verdict.action == "reject":
        return Finding(work, "unusable", "it has no annotation, but the marketplace approved it first")
    return Finding(work, *verdict)


def _second_look(work: Row, attempts: Sequence[Attempt], return_was_asked: bool) -> list[Finding]:
    if work.status == "returned" and not return_was_asked:  # withdrawn of the worker's own accord
        return []
    if work.usable or not work.overrulable or not all(attempt.saved for attempt in attempts):
        return []
    return [
        Finding(work, "usable" if work.status == "approved" else "reverse", "its annotation arrived late")
    ]

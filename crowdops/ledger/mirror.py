"""Bringing what a marketplace says into the ledger. Saying the same thing twice changes nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select

from crowdops.formats.answers import is_empty, split_bundle
from crowdops.ledger import outbox
from crowdops.ledger.batches import add_hits, add_items, ensure_batch, freeze_task, items_of_hits
from crowdops.ledger.bonuses import record_bonuses
from crowdops.ledger.columns import spelt
from crowdops.ledger.database import Connection
from crowdops.ledger.people import ensure_workers
from crowdops.ledger.records import HitState, Watched, Work
from crowdops.ledger.rows import Row, by_key, insert, matching, update
from crowdops.ledger.statuses import Decision, record_decisions
from crowdops.ledger.tables import annotations, assignments, batches, hits, items, tasks
from crowdops.money import FeeSchedule


def record_hits(
    connection: Connection, states: Sequence[HitState], fees: FeeSchedule, now: int
) -> Counter[str]:
    """Returns how many `hits`, `assignments`, `decisions` and `bonuses` were news."""
    by_id = {state.id: state for state in states}
    known = by_key(connection, hits.c.market_id, by_id)
    unknown = [state for state in by_id.values() if state.id not in known]
    if unknown:
        _adopt(connection, _claim_by_token(connection, unknown), fees, now)
        known = by_key(connection, hits.c.market_id, by_id)
    changes = [
        {
            "id": known[state.id].id,
            "reward": state.reward,
            "fee": known[state.id].fee if state.fee is None or known[state.id].token else state.fee,
            "slots": state.slots,
            "open_slots": 0 if state.closed else max(0, state.slots - len(state.work)),
            "expires_at": state.expires_at,
        }
        for state in by_id.values()
    ]
    update(connection, hits, changes)
    work = [(known[state.id].id, work) for state in by_id.values() for work in state.work]
    return Counter(
        hits=len(unknown),
        assignments=_add_assignments(connection, work),
        decisions=record_statuses(connection, [work for _, work in work], now),
        bonuses=record_bonuses(
            connection, Counter(b for state in by_id.values() for b in state.bonuses), fees, now
        ),
    )


def _claim_by_token(connection: Connection, states: list[HitState]) -> list[HitState]:
    """Confirm the HITs that we asked for, and return the rest."""
    unconfirmed = select(hits.c.id, hits.c.token).where(
        spelt("token IS NOT NULL"), hits.c.market_id.is_(None)
    )
    asked = {
        row.token: row.id
        for row in matching(connection, unconfirmed, hits.c.token, {s.token for s in states})
    }
    claimed, strangers = [], []
    for state in states:
        if state.token in asked:
            claimed.append(
                {"id": asked.pop(state.token), "market_id": state.id, "created_at": state.created_at}
            )
        else:
            strangers.append(state)
    update(connection, hits, claimed)
    ids = [row["id"] for row in claimed]
    outbox.confirm_creation(connection, ids)
    # A HIT that was called off can still land, if its request was in flight. It is then stopped.
    landed = [item for bundle in items_of_hits(connection, ids).values() for item in bundle]
    late = matching(connection, select(items.c.id).where(items.c.state == "withdrawn"), items.c.id, landed)
    update(connection, items, [{"id": row.id, "state": "stopped"} for row in late])
    return strangers


def _adopt(connection: Connection, states: list[HitState], fees: FeeSchedule, now: int) -> None:
    """Other programs' HITs: a batch for each HIT type, and an item for each HIT."""
    owners = {
        group: {
            "batch_id": ensure_batch(connection, f"api-{group[:12]}", title, "outside", now),
            "task_id": freeze_task(connection, title, {"title": title}),
        }
        for group, title in {state.group: state.title for state in states}.items()
    }
    contents = [
        owners[s.group]
        | {"name": s.id, "data": {"annotation": s.annotation}, "state": "answered", "wanted": s.slots}
        for s in states
    ]
    rows = [
        owners[s.group]
        | {"market_id": s.id, "reward": s.reward, "fee": fees.on_reward(s.reward, s.slots)}
        | {"slots": 0, "open_slots": 0, "created_at": s.created_at}
        for s in states
    ]
    add_hits(connection, rows, [[item] for item in add_items(connection, contents)])


def _add_assignments(connection: Connection, work: list[tuple[int, Work]]) -> int:
    seen = matching(
        connection, select(assignments.c.market_id), assignments.c.market_id, [w.id for _, w in work]
    )
    known = {row[0] for row in seen}
    new = list({w.id: (hit, w) for hit, w in work if w.id not in known}.values())
    parents = by_key(connection, hits.c.id, {hit for hit, _ in new})
    frozen = by_key(connection, tasks.c.id, {hit.task_id for hit in parents.values()})
    contents = items_of_hits(connection, parents)
    ensure_workers(connection, {w.worker: w.worker_name for _, w in new})
    ids = insert(connection, assignments, [_assignment_row(parents[hit], w) for hit, w in new])
    answers = []
    for key, (hit, submitted) in zip(ids, new, strict=True):
        settings, bundle = frozen[parents[hit].task_id].settings, contents[hit]
        parts = split_bundle(submitted.fields, len(bundle)) if "kind" in settings else [submitted.fields]
        for item, fields in zip(bundle, parts, strict=True):
            present = not settings.get("annotations") and not is_empty(fields)
            answers.append({"assignment_id": key, "item_id": item, "submitted": fields, "present": present})
    if answers:
        connection.execute(annotations.insert(), answers)
    return len(new)


def _assignment_row(hit: Row, work: Work) -> dict[str, Any]:
    return {
        "market_id": work.id,
        "hit_id": hit.id,
        "batch_id": hit.batch_id,
        "worker_id": work.worker,
        "status": "submitted",
        "reward": hit.reward,
        "fee": hit.fee,
        "accepted_at": work.accepted_at,
        "submitted_at": work.submitted_at,
        "auto_approve_at": work.auto_approve_at,
        "work_seconds": None if work.accepted_at is None else max(0, work.submitted_at - work.accepted_at),
    }


def record_statuses(connection: Connection, work: Sequence[Work], now: int) -> int:
    """The marketplace is the truth about payment. A decision of ours keeps its author and reason."""
    decided = {w.id: w for w in work if w.status != "submitted"}
    rows = [
        r
        for r in by_key(connection, assignments.c.market_id, decided).values()
        if r.status != decided[r.market_id].status
    ]
    ours = outbox.decisions_sent(connection, [row.id for row in rows])
    made = []
    for row in rows:
        found = decided[row.market_id]
        when = found.decided_at or now
        by_clock = found.status == "approved" and when == found.auto_approve_at
        theirs = {
            "made_by": "marketplace",
            "reason": "approved automatically" if by_clock else found.feedback,
        }
        author = theirs if by_clock else ours.get((row.id, found.status), theirs)
        made.append(Decision(row.id, found.status, author["made_by"], author["reason"], when))
    return record_decisions(connection, made, now)


def watched_hits(connection: Connection, finished_too: bool = False) -> list[Watched]:
    """Our HITs that can still get work or that hold undecided work."""
    query = (
        select(
            hits.c.market_id,
            hits.c.slots,
            hits.c.open_slots,
            func.count(assignments.c.id),
            func.count(assignments.c.id).filter(assignments.c.status != "submitted"),
        )
        .select_from(hits.join(batches).outerjoin(assignments, assignments.c.hit_id == hits.c.id))
        .where(batches.c.origin == "posted", hits.c.market_id.is_not(None))
        .group_by(hits.c.id)
        .order_by(hits.c.id)
    )
    if not finished_too:
        with_room = select(hits.c.id).where(spelt("open_slots > 0")).correlate(None)
        undecided = select(assignments.c.hit_id).where(spelt("status = 'submitted'")).correlate(None)
        query = query.where(hits.c.id.in_(with_room.union(undecided)))
    return [Watched(*row) for row in connection.execute(query)]


def close_vanished(connection: Connection, market_ids: Sequence[str], now: int) -> None:
    """HITs that the marketplace no longer has. Their undecided work must have been settled."""
    gone = [row.id for row in by_key(connection, hits.c.market_id, market_ids).values()]
    update(connection, hits, [{"id": key, "open_slots": 0} for key in gone])
    undecided = select(assignments.c.id).where(
        assignments.c.status == "submitted", assignments.c.auto_approve_at <= now
    )
    reason = "presumed paid: its HIT was deleted, and its auto-approval time has passed"
    overdue = matching(connection, undecided, assignments.c.hit_id, gone)
    record_decisions(
        connection, [Decision(row.id, "approved", "marketplace", reason, now, True) for row in overdue], now
    )

"""Sittings: each ties one of a recruiter's submissions to one slot, and follows what becomes of it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from crowdops.clock import DAY
from crowdops.exchange import studies
from crowdops.exchange.decisions import WORK, assignment_shape
from crowdops.exchange.request import Shape, Turn
from crowdops.exchange.study_tables import sittings
from crowdops.exchange.tables import assignments
from crowdops.exchange.workers import add_worker
from crowdops.ledger.rows import Row, insert, matching, update

AUTO_APPROVAL = 21 * DAY
ENDED_THERE = ("completed", "approved", "rejected")
RETURNED = "returned by the participant"
SITTINGS = select(
    sittings,
    assignments.c.id.label("assignment"),
    *(assignments.c[name] for name in ("hit_id", "status", "deadline", "submitted_at")),
    assignments.c.answer.is_not(None).label("handed_in"),
).select_from(sittings.outerjoin(assignments, assignments.c.name == sittings.c.name))


class Submission(NamedTuple):
    """The recruiter's side of a sitting."""

    name: str
    participant: str
    state: str
    started_at: int
    completed_at: int | None


def find_sitting(turn: Turn, name: str) -> Row | None:
    return turn.connection.execute(SITTINGS.where(sittings.c.name == name)).first()


def load_sitting(turn: Turn, name: str) -> Row:
    return turn.connection.execute(SITTINGS.where(sittings.c.name == name)).one()


def sittings_in(turn: Turn, study: str, *states: str) -> list[Row]:
    query = SITTINGS.where(sittings.c.study == study)
    return list(turn.connection.execute(query.where(sittings.c.state.in_(states)) if states else query))


def latest_study(turn: Turn, participant: str) -> str | None:
    query = select(sittings.c.study).where(sittings.c.participant == participant)
    study: str | None = turn.connection.scalar(query.order_by(sittings.c.started_at.desc()).limit(1))
    return study


def follow(turn: Turn, study: Row, submissions: Sequence[Submission], feedback: str | None = None) -> None:
    """Take in what the recruiter says. `feedback` goes with a decision that we have just made there."""
    heard = {submission.name: submission for submission in submissions}
    known = {row.name for row in matching(turn.connection, select(sittings.c.name), sittings.c.name, heard)}
    new = [
        {"name": s.name, "study": study.type, "participant": s.participant}
        | {"state": "active", "started_at": s.started_at}
        for s in heard.values()
        if s.name not in known
    ]
    if new:
        turn.connection.execute(sittings.insert(), new)
    rows = matching(turn.connection, SITTINGS, sittings.c.name, heard)
    # Those that give a slot up go first, since one that ended with no arrival needs a slot.
    for row in sorted(rows, key=lambda row: heard[row.name].state in ENDED_THERE):
        submission = heard[row.name]
        is_ending = row.finished_at is None and submission.state != "active"
        if submission.state != row.state or (is_ending and (row.handed_in or row.state in ENDED_THERE)):
            _follow(turn, study, row, submission, feedback)


def _follow(turn: Turn, study: Row, row: Row, submission: Submission, feedback: str | None) -> None:
    state = submission.state
    # Someone who gave Prolific no code and is still at work here has until their time is up.
    if state in ENDED_THERE and not row.handed_in and (state, row.status) != ("completed", "Accepted"):
        hit = row.hit_id or studies.next_hit(turn, study.type, row.participant)
        nothing = {"status": "Submitted", "answer": {}, "submitted_at": submission.completed_at or turn.now}
        row = _place(turn, study, row, hit or studies.any_hit(turn, study.type), **nothing)
    finished_at = row.finished_at
    if finished_at is None and row.handed_in and state != "active":
        finished_at = submission.completed_at or row.submitted_at
    update(turn.connection, sittings, [{"name": row.name, "state": state, "finished_at": finished_at}])
    if row.assignment is None:
        return
    # A status never moves back, so a stale listing cannot undo a later one.
    change: dict[str, Any] = {}
    if state == "approved" and row.status != "Approved":
        due = (finished_at or turn.now) + AUTO_APPROVAL
        by_clock = feedback is None and row.state != "timed_out" and due <= turn.now
        change = {"status": "Approved", "approved_at": due if by_clock else turn.now, "feedback": None}
    elif state == "rejected" and row.status == "Submitted":
        change = {"status": "Rejected", "rejected_at": turn.now, "feedback": feedback}
    elif state == "returned" and row.status != "Approved":
        change = {"status": "Returned", "feedback": RETURNED}
    elif state == "timed_out" and row.status == "Accepted":
        change = {"status": "Abandoned"}
    if change:
        update(turn.connection, assignments, [{"id": row.assignment} | change])
    studies.resize(turn, [row.hit_id])


def _place(turn: Turn, study: Row, row: Row, hit: int, **values: Any) -> Row:
    values |= {"hit_id": hit, "deadline": turn.now + study.duration}
    if row.assignment is None:
        add_worker(turn, "", row.participant)
        first = {"name": row.name, "worker_id": row.participant, "accepted_at": turn.now}
        insert(turn.connection, assignments, [first | {"reward": study.terms["reward"]} | values])
    else:
        update(turn.connection, assignments, [{"id": row.assignment} | values])
    return load_sitting(turn, row.name)


def may_start(row: Row) -> bool:
    """Someone who ran out of time may still finish their items, as Prolific lets us pay them."""
    return not row.handed_in and (row.state == "active" or (row.state == "timed_out" and row.shown))


def seat(turn: Turn, study: Row, name: str) -> Row:
    """Give a sitting a slot if it lacks one and may have one. Once it has had a HIT, only that will do."""
    row = load_sitting(turn, name)
    if row.status == "Accepted" or not may_start(row):
        return row
    if hit := studies.next_hit(turn, study.type, row.participant, name, row.hit_id):
        _place(turn, study, row, hit, status="Accepted")
        studies.resize(turn, [hit])
    update(
        turn.connection, sittings, [{"name": name, "shown": bool(row.shown or hit), "turned_away": not hit}]
    )
    return load_sitting(turn, name)


def let_go(turn: Turn, row: Row) -> None:
    """Timed-out work that is not to be paid needs no rejection: it only has to give up its slot."""
    reason = "timed out on Prolific, and not approved"
    update(turn.connection, assignments, [{"id": row.assignment, "status": "Returned", "feedback": reason}])
    studies.resize(turn, [row.hit_id])


def handed_in_to(turn: Turn, hit_ids: Collection[int]) -> dict[int, list[Row]]:
    timing = (sittings.c.started_at, sittings.c.finished_at, sittings.c.shown)
    query = WORK.add_columns(*timing).join(sittings, sittings.c.name == assignments.c.name)
    query = query.where(assignments.c.answer.is_not(None)).order_by(assignments.c.id)
    found = defaultdict(list)
    if turn.connection.scalar(select(sittings.c.name).limit(1)):
        for row in matching(turn.connection, query, assignments.c.hit_id, hit_ids):
            found[row.hit_id].append(row)
    return found


def as_recruited(hit: Shape, work: Sequence[Row]) -> tuple[Shape, list[Shape]]:
    """A HIT and its work as the ledger is to see them.

    Work is under way until the recruiter lets us decide it. Returned work is listed, in a slot of its own.
    """
    listed = []
    for row in (row for row in work if row.finished_at is not None):
        times = {"SubmitTime": row.finished_at, "AutoApprovalTime": row.finished_at + AUTO_APPROVAL}
        listed.append(assignment_shape(row) | times | {"AcceptTime": row.started_at})
        if not row.shown:
            del listed[-1]["AcceptTime"]
    under_way = len(work) - len(listed)
    counted = {
        "MaxAssignments": hit["MaxAssignments"] + sum(row.status == "Returned" for row in work),
        "NumberOfAssignmentsPending": hit["NumberOfAssignmentsPending"] + under_way,
    }
    return hit | counted | ({"HITStatus": "Unassignable"} if under_way else {}), listed

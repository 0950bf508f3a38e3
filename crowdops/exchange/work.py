"""The worker's side of a HIT: finding, accepting, returning and submitting it."""

from collections.abc import Mapping

from sqlalchemy import bindparam, exists, func, select

from crowdops.exchange.hits import FIND_TYPE, find_type
from crowdops.exchange.request import RequestError, Turn, new_name
from crowdops.exchange.requirements import unmet
from crowdops.exchange.state import HOLDING_A_SLOT, WORKED, has_status, recount
from crowdops.exchange.tables import assignments, hit_types, hits, topics
from crowdops.exchange.workers import find_worker, is_blocked, profile
from crowdops.ledger.columns import spelt
from crowdops.ledger.rows import Row, insert, update

Fields = Mapping[str, str | list[str]]

_own_topic, _shared_topic = topics.alias("own_topic"), topics.alias("shared_topic")
_theirs = (assignments.c.worker_id == bindparam("worker")) & has_status(*HOLDING_A_SLOT)
OPEN_TO_WORKER = (
    spelt("available > 0")
    & ~exists().where(_theirs, assignments.c.hit_id == hits.c.id)
    & ~exists().where(
        _own_topic.c.hit_id == hits.c.id,
        _shared_topic.c.topic == _own_topic.c.topic,
        exists().where(_theirs, assignments.c.hit_id == _shared_topic.c.hit_id).correlate(_shared_topic),
    )
)
OFFERS = select(hits.c.type, func.count()).where(OPEN_TO_WORKER).group_by(hits.c.type)
OPEN_HITS = select(hits.c.id, hits.c.name).where(OPEN_TO_WORKER, hits.c.type == bindparam("type"))
FIRST_OPEN_HIT = OPEN_HITS.order_by(hits.c.id).limit(1)
FIRST_FRESH_HIT = FIRST_OPEN_HIT.where(
    ~exists().where(
        assignments.c.worker_id == bindparam("worker"),
        assignments.c.hit_id == hits.c.id,
        has_status("Returned"),
    )
)
NAMED_OPEN_HIT = OPEN_HITS.where(hits.c.name == bindparam("hit"))
OWN = (
    select(assignments, hits.c.name.label("hit"), hits.c.type, hit_types.c.auto_approval_delay)
    .select_from(assignments.join(hits).join(hit_types))
    .where(assignments.c.worker_id == bindparam("worker"))
)
OWN_BY_NAME = OWN.where(assignments.c.name == bindparam("name"))
OWN_UNFINISHED = OWN.where(has_status("Accepted"), hits.c.type == bindparam("type"))


def offers(turn: Turn, worker: str) -> list[tuple[Row, int]]:
    """Each HIT type with HITs that the worker has not had, and how many. Requirements are not applied."""
    counts = turn.connection.execute(OFFERS, {"worker": worker}).all()
    return [(turn.connection.execute(FIND_TYPE, {"name": name}).one(), count) for name, count in counts]


def next_hit(turn: Turn, worker: str, type_name: str) -> Row | None:
    """The oldest that is open to the worker. One that they returned comes after all the others."""
    asked, execute = {"worker": worker, "type": type_name}, turn.connection.execute
    return execute(FIRST_FRESH_HIT, asked).first() or execute(FIRST_OPEN_HIT, asked).first()


def accept(turn: Turn, worker: str, type_name: str, hit: str | None = None) -> Row:
    """Claim a slot in the next open HIT of a type, or in the one named.

    A worker has one unfinished assignment of a type at a time, so asking twice gives the same one.
    """
    asked = {"worker": worker, "type": type_name}
    if unfinished := turn.connection.execute(OWN_UNFINISHED, asked).first():
        return unfinished
    hit_type = find_type(turn, type_name)
    if find_worker(turn, worker) is None or is_blocked(turn, worker):
        raise RequestError("WorkerBlocked", "You cannot accept work here.")
    if hit_type.requirements and unmet(profile(turn, worker), hit_type.requirements):
        raise RequestError("NotQualified", "You do not have the qualifications that this task needs.")
    if hit:
        found = turn.connection.execute(NAMED_OPEN_HIT, asked | {"hit": hit}).first()
    else:
        found = next_hit(turn, worker, type_name)
    if found is None:
        raise RequestError("NoWorkLeft", "This task has no more work for you.")
    name = new_name()
    slot = {
        "name": name,
        "hit_id": found.id,
        "worker_id": worker,
        "status": "Accepted",
        "reward": hit_type.reward,
    }
    insert(
        turn.connection,
        assignments,
        [slot | {"accepted_at": turn.now, "deadline": turn.now + hit_type.duration}],
    )
    recount(turn, [found.id])
    return own_assignment(turn, worker, name)


def own_assignment(turn: Turn, worker: str, name: str) -> Row:
    found = turn.connection.execute(OWN_BY_NAME, {"worker": worker, "name": name}).first()
    if found is None:
        raise RequestError("AssignmentDoesNotExist", "You have no such assignment.")
    return found


def give_back(turn: Turn, worker: str, name: str) -> None:
    assignment = own_assignment(turn, worker, name)
    if assignment.status == "Accepted":
        update(turn.connection, assignments, [{"id": assignment.id, "status": "Returned"}])
        recount(turn, [assignment.hit_id])


def submit(turn: Turn, worker: str, name: str, fields: Fields) -> None:
    """Hand in an answer. Sending it again changes nothing, and expiry does not stop accepted work."""
    assignment = own_assignment(turn, worker, name)
    if assignment.status in WORKED:
        return
    if assignment.status != "Accepted":
        cause = "You returned this assignment" if assignment.status == "Returned" else "Its time ran out"
        raise RequestError("InvalidAssignmentState", f"{cause}, so it can no longer be submitted.")
    due = turn.now + assignment.auto_approval_delay
    outcome = {"status": "Submitted"} if due > turn.now else {"status": "Approved", "approved_at": due}
    values = {"id": assignment.id, "answer": dict(fields), "submitted_at": turn.now, "auto_approve_at": due}
    update(turn.connection, assignments, [values | outcome])
    recount(turn, [assignment.hit_id])

"""The exchange's workers: joining, system qualifications, blocks and messages."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Text, bindparam, func, select

from crowdops.exchange.request import RequestError, Shape, Turn, invalid, new_name, paged, text_member
from crowdops.exchange.requirements import APPROVAL_RATE, HITS_APPROVED, Profile, unmet
from crowdops.exchange.state import WORKED, has_status
from crowdops.exchange.tables import assignments, blocks, grants, messages, workers
from crowdops.ledger.rows import Row, insert, update

RATE_READS_FULL_BELOW = 100
MAX_RECIPIENTS = 100
MAX_SUBJECT = 200
MAX_MESSAGE = 4096

_worker = bindparam("worker", type_=Text)
FIND_WORKER = select(workers).where(workers.c.id == _worker)
FIND_BLOCK = select(blocks.c.id).where(blocks.c.worker_id == _worker)
GRANTED = select(grants.c.type, grants.c.value).where(
    grants.c.worker_id == _worker, grants.c.status == "Granted"
)
HISTORY = (
    select(assignments.c.status, func.count())
    .where(assignments.c.worker_id == _worker, has_status(*WORKED))
    .group_by(assignments.c.status)
)


def find_worker(turn: Turn, worker: str) -> Row | None:
    return turn.connection.execute(FIND_WORKER, {"worker": worker}).first()


def all_workers(turn: Turn) -> list[Row]:
    return list(turn.connection.execute(select(workers).order_by(workers.c.joined_at, workers.c.id)))


def add_worker(turn: Turn, name: str, worker: str | None = None) -> str:
    """Join someone to the exchange, under their old MTurk id if they have one."""
    worker = worker or new_name("A", 14)
    if find_worker(turn, worker) is None:
        turn.connection.execute(
            workers.insert(), {"id": worker, "name": name, "joined_at": turn.now, "overrides": {}}
        )
    return worker


def set_system_qualifications(turn: Turn, worker: str, values: Mapping[str, int | str | None]) -> None:
    """Set values in place of those that the exchange works out. None goes back to that."""
    row = find_worker(turn, worker)
    if row is None:
        raise RequestError("WorkerDoesNotExist", f"Worker {worker} has not joined this exchange.")
    overrides = {name: value for name, value in (row.overrides | dict(values)).items() if value is not None}
    update(turn.connection, workers, [{"id": worker, "overrides": overrides}])


def profile(turn: Turn, worker: str) -> Profile:
    row = find_worker(turn, worker)
    if row is None:
        return {}
    counts = dict(turn.connection.execute(HISTORY, {"worker": worker}).all())
    approved = counts.get("Approved", 0)
    decided = approved + counts.get("Rejected", 0)
    rate = 100 * approved // decided if decided and sum(counts.values()) >= RATE_READS_FULL_BELOW else 100
    granted = dict(turn.connection.execute(GRANTED, {"worker": worker}).all())
    return {APPROVAL_RATE: rate, HITS_APPROVED: approved, **granted, **row.overrides}


def is_blocked(turn: Turn, worker: str) -> bool:
    return turn.connection.execute(FIND_BLOCK, {"worker": worker}).first() is not None


def qualified_workers(turn: Turn, requirements: Sequence[Shape], enough: int) -> set[str]:
    """Up to `enough` of those who could accept a HIT with these requirements today."""
    found: set[str] = set()
    for row in all_workers(turn):
        if len(found) >= enough:
            break
        if not is_blocked(turn, row.id) and not unmet(profile(turn, row.id), requirements):
            found.add(row.id)
    return found


def send_message(turn: Turn, recipients: Iterable[str], subject: str, body: str) -> None:
    message = {"subject": subject, "body": body, "sent_at": turn.now}
    insert(turn.connection, messages, [{"worker_id": worker} | message for worker in recipients])


def notify_workers(turn: Turn, asked: Shape) -> Shape:
    """Unlike on MTurk, anyone who has joined can be told, whether or not they have worked yet."""
    recipients = list(dict.fromkeys(asked["WorkerIds"]))
    if not 1 <= len(recipients) <= MAX_RECIPIENTS:
        raise invalid(f"WorkerIds must hold 1 to {MAX_RECIPIENTS} ids.")
    subject, body = text_member(asked, "Subject", MAX_SUBJECT), text_member(asked, "MessageText", MAX_MESSAGE)
    known = [worker for worker in recipients if find_worker(turn, worker)]
    send_message(turn, known, subject, body)
    failure = {
        "NotifyWorkersFailureCode": "HardFailure",
        "NotifyWorkersFailureMessage": "This worker has not joined this exchange.",
    }
    return {"NotifyWorkersFailureStatuses": [failure | {"WorkerId": w} for w in recipients if w not in known]}


def create_worker_block(turn: Turn, asked: Shape) -> Shape:
    worker, reason = asked["WorkerId"], text_member(asked, "Reason", MAX_MESSAGE)
    if not is_blocked(turn, worker):
        insert(turn.connection, blocks, [{"worker_id": worker, "reason": reason}])
        send_message(
            turn,
            [worker],
            "You can no longer accept work here",
            "Work already submitted is reviewed as usual.",
        )
    return {}


def delete_worker_block(turn: Turn, asked: Shape) -> Shape:
    turn.connection.execute(blocks.delete().where(blocks.c.worker_id == asked["WorkerId"]))
    return {}


def list_worker_blocks(turn: Turn, asked: Shape) -> Shape:
    rows, counters = turn.page(paged(select(blocks), blocks.c.id), asked)
    return counters | {"WorkerBlocks": [{"WorkerId": row.worker_id, "Reason": row.reason} for row in rows]}

"""The Requester API's operations on assignments and bonuses."""

from typing import Any

from sqlalchemy import bindparam, select

from crowdops.clock import DAY
from crowdops.exchange.funds import PLEDGE, pledge
from crowdops.exchange.hits import find_hit, hit_shape, payment_member
from crowdops.exchange.request import (
    RequestError,
    Shape,
    Turn,
    invalid,
    new_name,
    paged,
    text_member,
    without_blanks,
)
from crowdops.exchange.state import WORKED, has_status, recount
from crowdops.exchange.tables import assignments, bonuses, hits
from crowdops.formats.mturk_xml import write_answers
from crowdops.ledger.rows import Row, insert
from crowdops.money import decimal_text

REVERSAL_WINDOW = 30 * DAY
BONUS_WINDOW = 183 * DAY
MAX_FEEDBACK = 1024
MAX_BONUS_REASON = 4096

WORK = select(assignments, hits.c.name.label("hit"), hits.c.disposed, hits.c.outside, hits.c.fee).join(hits)
FIND_WORK = WORK.where(assignments.c.name == bindparam("name"), has_status(*WORKED))
DECIDE = assignments.update().where(assignments.c.id == bindparam("assignment"))
BONUSES = select(bonuses, assignments.c.name, assignments.c.worker_id, assignments.c.hit_id).join(assignments)
OF_HIT = assignments.c.hit_id == bindparam("key")
WORK_OF_HIT = paged(WORK.where(OF_HIT, assignments.c.status.in_(bindparam("statuses"))), assignments.c.id)
BONUSES_OF_HIT = paged(BONUSES.where(OF_HIT), bonuses.c.id)
BONUSES_OF_WORK = paged(BONUSES.where(assignments.c.id == bindparam("key")), bonuses.c.id)


def find_work(turn: Turn, name: str, even_disposed: bool = False) -> Row:
    work = turn.connection.execute(FIND_WORK, {"name": name}).first()
    if work is None or (work.disposed and not even_disposed):
        raise RequestError("AssignmentDoesNotExist", f"Assignment {name} does not exist.")
    return work


def assignment_shape(work: Row) -> Shape:
    return without_blanks(
        AssignmentId=work.name,
        WorkerId=work.worker_id,
        HITId=work.hit,
        AssignmentStatus=work.status,
        AutoApprovalTime=work.auto_approve_at,
        AcceptTime=work.accepted_at,
        SubmitTime=work.submitted_at,
        ApprovalTime=work.approved_at,
        RejectionTime=work.rejected_at,
        Deadline=work.deadline,
        Answer=write_answers(work.answer),
        RequesterFeedback=work.feedback,
    )


def bonus_shape(bonus: Row) -> Shape:
    return {
        "WorkerId": bonus.worker_id,
        "BonusAmount": decimal_text(bonus.amount),
        "AssignmentId": bonus.name,
        "Reason": bonus.reason,
        "GrantTime": bonus.granted_at,
    }


def get_assignment(turn: Turn, asked: Shape) -> Shape:
    work = find_work(turn, asked["AssignmentId"])
    return {"Assignment": assignment_shape(work), "HIT": hit_shape(find_hit(turn, work.hit))}


def list_assignments_for_hit(turn: Turn, asked: Shape) -> Shape:
    hit = find_hit(turn, asked["HITId"])
    statuses = asked.get("AssignmentStatuses") or WORKED
    rows, counters = turn.page(WORK_OF_HIT, asked, key=hit.id, statuses=list(statuses))
    return counters | {"Assignments": [assignment_shape(row) for row in rows]}


def _decide(turn: Turn, work: Row, allowed: tuple[str, ...], **values: Any) -> Shape:
    if work.status not in allowed:
        message = f"This operation can be called with a status of: {', '.join(allowed)}"
        raise RequestError("InvalidAssignmentState", message)
    turn.connection.execute(DECIDE, {"assignment": work.id, **values})
    recount(turn, [work.hit_id])
    return {}


def approve_assignment(turn: Turn, asked: Shape) -> Shape:
    work = find_work(turn, asked["AssignmentId"])
    feedback = text_member(asked, "RequesterFeedback", MAX_FEEDBACK, required=False) or None
    allowed = ("Submitted", "Rejected") if asked.get("OverrideRejection") else ("Submitted",)
    if work.status == "Rejected" and work.status in allowed:
        if turn.now > work.submitted_at + REVERSAL_WINDOW:
            raise RequestError(
                "InvalidAssignmentState", "A rejection can be reversed only for 30 days from submission."
            )
        if work.outside:  # counted, but never refused: the budget does not limit pay for work done
            turn.connection.execute(PLEDGE, {"cents": work.reward + work.fee})
    return _decide(turn, work, allowed, status="Approved", approved_at=turn.now, feedback=feedback)


def reject_assignment(turn: Turn, asked: Shape) -> Shape:
    work = find_work(turn, asked["AssignmentId"])
    feedback = text_member(asked, "RequesterFeedback", MAX_FEEDBACK)
    return _decide(turn, work, ("Submitted",), status="Rejected", rejected_at=turn.now, feedback=feedback)


def send_bonus(turn: Turn, asked: Shape) -> Shape:
    token = asked.get("UniqueRequestToken")
    if earlier := turn.use_token("SendBonus", token, new_name()):
        raise RequestError(
            "DuplicateRequest", f"This UniqueRequestToken has already been processed, as request {earlier}."
        )
    work = find_work(turn, asked["AssignmentId"], even_disposed=True)
    amount, reason = payment_member(asked, "BonusAmount"), text_member(asked, "Reason", MAX_BONUS_REASON)
    if work.worker_id != asked["WorkerId"]:
        raise invalid(f"Assignment {work.name} was not done by worker {asked['WorkerId']}.")
    if not amount:
        raise invalid("BonusAmount must be more than 0.")
    if turn.now > work.submitted_at + BONUS_WINDOW:
        raise invalid("A bonus needs an assignment from the past six months.")
    fee, outside = turn.fees.on_bonus(amount), turn.is_outside(token)
    if outside:
        pledge(turn, amount + fee)
    bonus = {"amount": amount, "fee": fee, "reason": reason, "outside": outside, "granted_at": turn.now}
    insert(turn.connection, bonuses, [{"assignment_id": work.id, **bonus}])
    recount(turn, [work.hit_id])
    return {}


def list_bonus_payments(turn: Turn, asked: Shape) -> Shape:
    if ("HITId" in asked) == ("AssignmentId" in asked):
        raise invalid("Give either HITId or AssignmentId.")
    if "HITId" in asked:
        query, found = BONUSES_OF_HIT, find_hit(turn, asked["HITId"], even_disposed=True)
    else:
        query, found = BONUSES_OF_WORK, find_work(turn, asked["AssignmentId"], even_disposed=True)
    rows, counters = turn.page(query, asked, key=found.id)
    return counters | {"BonusPayments": [bonus_shape(row) for row in rows]}

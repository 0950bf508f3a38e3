"""The Requester API's operations on HIT types and HITs."""

import base64
import hashlib
from typing import Any
from urllib.parse import urlsplit

import orjson
from sqlalchemy import Text, bindparam, cast, select

from crowdops.clock import DAY
from crowdops.exchange import qualifications
from crowdops.exchange.funds import pledge
from crowdops.exchange.request import (
    RequestError,
    Shape,
    Turn,
    document_member,
    invalid,
    new_name,
    number_member,
    paged,
    text_member,
    without_blanks,
)
from crowdops.exchange.requirements import SYSTEM_TYPES, check_requirements, needs_masters
from crowdops.exchange.state import IS_REVIEWABLE, NEXT_REVISION, hit_status, recount
from crowdops.exchange.tables import hit_types, hits, questions, topics
from crowdops.formats.mturk_xml import read_question
from crowdops.formats.question_form import read_form
from crowdops.formats.stamp import read_stamp
from crowdops.ledger.rows import Row, next_id
from crowdops.money import LARGE_HIT_ASSIGNMENTS, decimal_text, parse_cents

YEAR = 365 * DAY
MAX_ASSIGNMENTS = 1_000_000_000
MAX_PAYMENT = 10_000_000
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
NOT_OFFERED = ("HITLayoutId", "HITLayoutParameters", "AssignmentReviewPolicy", "HITReviewPolicy")

HITS = select(hits, *(c for c in hit_types.c if c.name != "name"), questions.c.xml).select_from(
    hits.join(hit_types).join(questions)
)
FIND_HIT = HITS.where(hits.c.name == bindparam("name"))
FIND_TYPE = select(hit_types).where(hit_types.c.name == bindparam("name"))
ADD_HIT = hits.insert().values(revision=NEXT_REVISION)
ADD_QUESTION, ADD_TOPICS = questions.insert(), topics.insert()


def find_hit(turn: Turn, name: str, even_disposed: bool = False) -> Row:
    hit = turn.connection.execute(FIND_HIT, {"name": name}).first()
    if hit is None or (hit.disposed and not even_disposed):
        raise RequestError("HITDoesNotExist", f"Hit {name} does not exist.")
    return hit


def find_type(turn: Turn, name: str) -> Row:
    hit_type = turn.connection.execute(FIND_TYPE, {"name": name}).first()
    if hit_type is None:
        raise RequestError("HITTypeDoesNotExist", f"HITType {name} does not exist.")
    return hit_type


def hit_shape(hit: Row) -> Shape:
    return without_blanks(
        HITId=hit.name,
        HITTypeId=hit.type,
        HITGroupId=hit.type,
        CreationTime=hit.created_at,
        Title=hit.title,
        Description=hit.description,
        Question=hit.xml,
        Keywords=hit.keywords,
        HITStatus=hit_status(hit),
        MaxAssignments=hit.slots,
        Reward=decimal_text(hit.reward),
        AutoApprovalDelayInSeconds=hit.auto_approval_delay,
        Expiration=hit.expires_at,
        AssignmentDurationInSeconds=hit.duration,
        RequesterAnnotation=hit.annotation,
        QualificationRequirements=hit.requirements,
        HITReviewStatus="NotReviewed",
        NumberOfAssignmentsPending=hit.pending,
        NumberOfAssignmentsAvailable=_unfilled(hit),
        NumberOfAssignmentsCompleted=hit.approved + hit.rejected,
    )


def _unfilled(hit: Row) -> int:
    return int(hit.slots - hit.pending - hit.submitted - hit.approved - hit.rejected)


def payment_member(asked: Shape, name: str) -> int:
    try:
        cents = parse_cents(asked[name])
    except ValueError as error:
        raise invalid(f"{name}: {error}.") from error
    if cents > MAX_PAYMENT:
        raise invalid(f"{name} is over the limit of {decimal_text(MAX_PAYMENT)}.")
    return cents


def create_hit_type(turn: Turn, asked: Shape) -> Shape:
    requirements = asked.get("QualificationRequirements", [])
    check_requirements(requirements)
    values = {
        "title": text_member(asked, "Title", 128),
        "description": text_member(asked, "Description", 2000),
        "keywords": text_member(asked, "Keywords", 1000, required=False),
        "reward": payment_member(asked, "Reward"),
        "duration": number_member(asked, "AssignmentDurationInSeconds", 30, YEAR),
        "auto_approval_delay": number_member(asked, "AutoApprovalDelayInSeconds", 0, 30 * DAY, 30 * DAY),
        "requirements": requirements,
    }
    digest = hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).digest()
    name = "3" + base64.b32encode(digest).decode()[:29]
    _check_qualification_types(turn, requirements)
    if turn.connection.execute(FIND_TYPE, {"name": name}).first() is None:
        turn.connection.execute(hit_types.insert(), {"name": name, **values})
    return {"HITTypeId": name}


def _check_qualification_types(turn: Turn, requirements: list[Shape]) -> None:
    for requirement in requirements:
        if (name := requirement["QualificationTypeId"]) not in SYSTEM_TYPES:
            qualifications.find_active_type(turn, name)


def create_hit(turn: Turn, asked: Shape) -> Shape:
    return create_hit_with_hit_type(turn, asked | create_hit_type(turn, asked))


def create_hit_with_hit_type(turn: Turn, asked: Shape) -> Shape:
    if unoffered := [member for member in NOT_OFFERED if asked.get(member)]:
        raise RequestError("NotOffered", f"{unoffered[0]} is not offered by this exchange.")
    if "Question" not in asked:
        raise invalid("A HIT needs a Question.")
    hit_type = find_type(turn, asked["HITTypeId"])
    _check_qualification_types(turn, hit_type.requirements)
    question = document_member(asked, "Question", _check_question)
    slots = number_member(asked, "MaxAssignments", 1, MAX_ASSIGNMENTS, 1)
    lifetime = number_member(asked, "LifetimeInSeconds", 30, YEAR)
    annotation = text_member(asked, "RequesterAnnotation", 255, required=False) or None
    name = new_name()
    if earlier := turn.use_token("CreateHIT", asked.get("UniqueRequestToken"), name):
        raise RequestError("HitAlreadyExists", f'The HIT with ID "{earlier}" already exists.')
    stamp = read_stamp(annotation)
    outside = turn.is_outside(stamp.token) or turn.is_outside(asked.get("UniqueRequestToken"))
    fee = turn.fees.on_reward(hit_type.reward, slots, needs_masters(hit_type.requirements))
    if outside:
        pledge(turn, slots * (hit_type.reward + fee))
    hit_id = next_id(turn.connection, hits)
    row = {"id": hit_id, "name": name, "type": hit_type.name, "annotation": annotation, "outside": outside}
    row |= {"fee": fee, "slots": slots, "available": slots}
    turn.connection.execute(ADD_HIT, row | {"created_at": turn.now, "expires_at": turn.now + lifetime})
    turn.connection.execute(ADD_QUESTION, {"hit_id": hit_id, "xml": question})
    if stamp.topics:
        turn.connection.execute(ADD_TOPICS, [{"hit_id": hit_id, "topic": topic} for topic in stamp.topics])
    return {"HIT": hit_shape(find_hit(turn, name))}


def _check_question(document: str) -> None:
    question = read_question(document)
    if question.kind == "QuestionForm":
        read_form(document)
    elif question.kind == "ExternalQuestion":
        address = urlsplit(question.body)
        on_this_machine = address.scheme == "http" and address.hostname in LOOPBACK_HOSTS
        if not (address.hostname and address.scheme == "https") and not on_this_machine:
            raise ValueError("its ExternalURL must start with https://")


def get_hit(turn: Turn, asked: Shape) -> Shape:
    return {"HIT": hit_shape(find_hit(turn, asked["HITId"]))}


def _list(turn: Turn, asked: Shape, *conditions: Any) -> Shape:
    rows, counters = turn.page(paged(HITS.where(~hits.c.disposed, *conditions), hits.c.id), asked)
    return counters | {"HITs": [hit_shape(row) for row in rows]}


def list_hits(turn: Turn, asked: Shape) -> Shape:
    return _list(turn, asked)


def list_reviewable_hits(turn: Turn, asked: Shape) -> Shape:
    of_type = [hits.c.type == asked["HITTypeId"]] if "HITTypeId" in asked else []
    return _list(
        turn, asked, IS_REVIEWABLE, hits.c.reviewing == (asked.get("Status") == "Reviewing"), *of_type
    )


def list_hits_for_qualification_type(turn: Turn, asked: Shape) -> Shape:
    name = asked["QualificationTypeId"]
    if name not in SYSTEM_TYPES:
        qualifications.find_type(turn, name)
    return _list(turn, asked, cast(hit_types.c.requirements, Text).contains(f'"{name}"'))


def _change(turn: Turn, hit: Row, further_cost: int = 0, **values: Any) -> Shape:
    if hit.outside:
        pledge(turn, further_cost)
    turn.connection.execute(hits.update().where(hits.c.id == hit.id), values)
    recount(turn, [hit.id])
    return {}


def create_additional_assignments_for_hit(turn: Turn, asked: Shape) -> Shape:
    hit = find_hit(turn, asked["HITId"])
    if turn.use_token("AddAssignments", asked.get("UniqueRequestToken"), hit.name):
        raise RequestError("DuplicateRequest", "This UniqueRequestToken has already been processed.")
    more = number_member(asked, "NumberOfAdditionalAssignments", 1, MAX_ASSIGNMENTS - hit.slots)
    if hit.slots < LARGE_HIT_ASSIGNMENTS <= hit.slots + more:
        raise RequestError(
            "InvalidMaximumAssignmentsIncrease",
            "A HIT that was created with fewer than 10 assignments cannot be extended to 10 or more.",
        )
    cost = 0 if hit.expired else more * (hit.reward + hit.fee)
    return _change(turn, hit, cost, slots=hit.slots + more, reviewing=hit.reviewing and hit.expired)


def update_expiration_for_hit(turn: Turn, asked: Shape) -> Shape:
    hit = find_hit(turn, asked["HITId"])
    if asked["ExpireAt"] > turn.now + YEAR:
        raise invalid("ExpireAt must be within 365 days.")
    if asked["ExpireAt"] < turn.now + 1:
        return _change(turn, hit, expires_at=min(hit.expires_at, turn.now), expired=True)
    cost = _unfilled(hit) * (hit.reward + hit.fee) if hit.expired else 0
    reviewing = hit.reviewing and not _unfilled(hit)
    return _change(turn, hit, cost, expires_at=int(asked["ExpireAt"]), expired=False, reviewing=reviewing)


def update_hit_type_of_hit(turn: Turn, asked: Shape) -> Shape:
    hit, hit_type = find_hit(turn, asked["HITId"]), find_type(turn, asked["HITTypeId"])
    if hit_type.reward != hit.reward and (_unfilled(hit) < hit.slots or not hit.outside):
        raise invalid("The reward cannot change on a HIT that workers have accepted or that crowdops posted.")
    fee = turn.fees.on_reward(hit_type.reward, hit.slots, needs_masters(hit_type.requirements))
    cost = hit.available * (hit_type.reward + fee - hit.reward - hit.fee)
    return _change(turn, hit, cost, type=hit_type.name, fee=fee)


def _require_status(hit: Row, *statuses: str) -> None:
    if hit_status(hit) not in statuses:
        raise RequestError(
            "InvalidHITState",
            f"This HIT is currently in the state '{hit_status(hit)}'.  "
            f"This operation can be called with a status of: {', '.join(statuses)}",
        )


def update_hit_review_status(turn: Turn, asked: Shape) -> Shape:
    hit = find_hit(turn, asked["HITId"])
    _require_status(hit, "Reviewing" if asked.get("Revert") else "Reviewable")
    return _change(turn, hit, reviewing=not asked.get("Revert"))


def delete_hit(turn: Turn, asked: Shape) -> Shape:
    hit = find_hit(turn, asked["HITId"], even_disposed=True)
    _require_status(hit, "Reviewing", "Reviewable")
    if hit.submitted:
        raise RequestError("InvalidHITState", "Approve or reject this HIT's assignments before deleting it.")
    return _change(turn, hit, disposed=True)

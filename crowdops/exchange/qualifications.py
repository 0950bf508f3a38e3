"""The Requester API's operations on qualification types, grants and requests."""

from typing import Any

from sqlalchemy import bindparam, or_, select

from crowdops.clock import DAY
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
from crowdops.exchange.requirements import LOCALE, SYSTEM_TYPES
from crowdops.exchange.tables import grants
from crowdops.exchange.tables import qualification_requests as requests
from crowdops.exchange.tables import qualification_types as types
from crowdops.exchange.workers import profile, send_message
from crowdops.formats.mturk_xml import write_answers
from crowdops.formats.question_form import read_form, score_test
from crowdops.ledger.rows import Row, insert, update

TYPES = select(types).where(types.c.status != "Deleted")
FIND_TYPE = TYPES.where(types.c.name == bindparam("name"))
FIND_GRANT = select(grants).where(
    grants.c.type == bindparam("type"), grants.c.worker_id == bindparam("worker")
)
PENDING = select(requests, types.c.test, types.c.title).join(types).where(requests.c.status == "Pending")
LONGEST_DELAY = 3650 * DAY


def find_type(turn: Turn, name: str) -> Row:
    found = turn.connection.execute(FIND_TYPE, {"name": name}).first()
    if found is None:
        raise RequestError("QualificationTypeDoesNotExist", f"QualificationType {name} does not exist.")
    return found


def find_active_type(turn: Turn, name: str) -> Row:
    found = find_type(turn, name)
    if found.status != "Active":
        raise invalid(f"QualificationType {name} is inactive.")
    return found


def _type_shape(row: Row) -> Shape:
    return without_blanks(
        QualificationTypeId=row.name,
        CreationTime=row.created_at,
        Name=row.title,
        Description=row.description,
        Keywords=row.keywords or None,
        QualificationTypeStatus=row.status,
        Test=row.test,
        TestDurationInSeconds=row.test_duration,
        AnswerKey=row.answer_key,
        RetryDelayInSeconds=row.retry_delay,
        IsRequestable=True,
        AutoGranted=row.auto_granted_value is not None,
        AutoGrantedValue=row.auto_granted_value,
    )


def _changes(asked: Shape, current: Shape) -> dict[str, Any]:
    """The columns that a create or update sets. A test sent without a key drops the old key."""
    values: dict[str, Any] = {}
    if "Description" in asked:
        values["description"] = text_member(asked, "Description", 2000)
    if "QualificationTypeStatus" in asked:
        values["status"] = asked["QualificationTypeStatus"]
    if "RetryDelayInSeconds" in asked:
        values["retry_delay"] = number_member(asked, "RetryDelayInSeconds", 0, LONGEST_DELAY)
    if "Test" in asked:
        values |= {"test": document_member(asked, "Test", read_form), "answer_key": None}
    if "Test" in asked or "TestDurationInSeconds" in asked:
        values["test_duration"] = number_member(asked, "TestDurationInSeconds", 1, LONGEST_DELAY)
    if "AnswerKey" in asked:
        if "Test" not in asked:
            raise invalid("An AnswerKey must be sent with its Test.")
        values["answer_key"] = document_member(asked, "AnswerKey", lambda key: score_test(key, {}))
    merged = current | asked
    if merged.get("AutoGranted") and "Test" in merged:
        raise invalid("A QualificationType cannot have a Test and be AutoGranted.")
    return values | {
        "auto_granted_value": merged.get("AutoGrantedValue", 1) if merged.get("AutoGranted") else None
    }


def create_qualification_type(turn: Turn, asked: Shape) -> Shape:
    title = text_member(asked, "Name", 2000)
    if turn.connection.execute(TYPES.where(types.c.title == title)).first():
        raise RequestError(
            "QualificationTypeAlreadyExists",
            "You have already created a QualificationType with this name. Each needs a name of its own.",
        )
    row = {"name": new_name(), "title": title, "created_at": turn.now}
    row["keywords"] = text_member(asked, "Keywords", 1000, required=False)
    insert(turn.connection, types, [row | _changes(asked, {})])
    return get_qualification_type(turn, {"QualificationTypeId": row["name"]})


def update_qualification_type(turn: Turn, asked: Shape) -> Shape:
    row = find_type(turn, asked["QualificationTypeId"])
    update(turn.connection, types, [{"id": row.id} | _changes(asked, _type_shape(row))])
    return get_qualification_type(turn, asked)


def get_qualification_type(turn: Turn, asked: Shape) -> Shape:
    name = asked["QualificationTypeId"]
    if name in SYSTEM_TYPES:
        shape = {"QualificationTypeId": name, "Name": SYSTEM_TYPES[name], "IsRequestable": False}
        return {"QualificationType": shape | {"QualificationTypeStatus": "Active"}}
    return {"QualificationType": _type_shape(find_type(turn, name))}


def delete_qualification_type(turn: Turn, asked: Shape) -> Shape:
    row = find_type(turn, asked["QualificationTypeId"])
    update(turn.connection, types, [{"id": row.id, "status": "Deleted"}])
    waiting = requests.update().where(requests.c.type == row.name, requests.c.status == "Pending")
    turn.connection.execute(waiting.values(status="Rejected"))
    return {}


def list_qualification_types(turn: Turn, asked: Shape) -> Shape:
    query, searched = TYPES, (types.c.title, types.c.description, types.c.keywords)
    for word in text_member(asked, "Query", 2000, required=False).split()[:50]:
        query = query.where(or_(*(column.icontains(word, autoescape=True) for column in searched)))
    rows, counters = turn.page(paged(query, types.c.id), asked)
    return counters | {"QualificationTypes": [_type_shape(row) for row in rows]}


def _find_grant(turn: Turn, type_name: str, worker: str) -> Row | None:
    return turn.connection.execute(FIND_GRANT, {"type": type_name, "worker": worker}).first()


def _held_grant(turn: Turn, asked: Shape) -> Row:
    held = _find_grant(turn, find_type(turn, asked["QualificationTypeId"]).name, asked["WorkerId"])
    if held is None or held.status != "Granted":
        raise RequestError("QualificationDoesNotExist", "You requested a Qualification that does not exist.")
    return held


def grant(turn: Turn, type_name: str, worker: str, value: int) -> None:
    values = {"value": value, "status": "Granted", "granted_at": turn.now}
    if earlier := _find_grant(turn, type_name, worker):
        update(turn.connection, grants, [{"id": earlier.id} | values])
    else:
        insert(turn.connection, grants, [{"type": type_name, "worker_id": worker} | values])


def _grant_shape(row: Row) -> Shape:
    return {
        "QualificationTypeId": row.type,
        "WorkerId": row.worker_id,
        "GrantTime": row.granted_at,
        "IntegerValue": row.value,
        "Status": row.status,
    }


def associate_qualification_with_worker(turn: Turn, asked: Shape) -> Shape:
    row = find_type(turn, asked["QualificationTypeId"])
    grant(turn, row.name, asked["WorkerId"], asked.get("IntegerValue", 1))
    if asked.get("SendNotification", True):
        send_message(turn, [asked["WorkerId"]], f"You were granted: {row.title}", row.description)
    return {}


def disassociate_qualification_from_worker(turn: Turn, asked: Shape) -> Shape:
    held = _held_grant(turn, asked)
    update(turn.connection, grants, [{"id": held.id, "status": "Revoked"}])
    if reason := text_member(asked, "Reason", 4096, required=False):
        send_message(turn, [held.worker_id], f"Withdrawn: {find_type(turn, held.type).title}", reason)
    return {}


def get_qualification_score(turn: Turn, asked: Shape) -> Shape:
    name = asked["QualificationTypeId"]
    value = profile(turn, asked["WorkerId"]).get(name) if name in SYSTEM_TYPES else None
    if value is None:
        return {"Qualification": _grant_shape(_held_grant(turn, asked))}
    locale = dict(zip(("Country", "Subdivision"), str(value).split("-"), strict=False))
    score = {"LocaleValue": locale} if name == LOCALE else {"IntegerValue": value}
    return {"Qualification": asked | score | {"Status": "Granted"}}


def list_workers_with_qualification_type(turn: Turn, asked: Shape) -> Shape:
    query = select(grants).where(grants.c.type == find_type(turn, asked["QualificationTypeId"]).name)
    if "Status" in asked:
        query = query.where(grants.c.status == asked["Status"])
    rows, counters = turn.page(paged(query, grants.c.id), asked)
    return counters | {"Qualifications": [_grant_shape(row) for row in rows]}


def list_qualification_requests(turn: Turn, asked: Shape) -> Shape:
    query = PENDING
    if "QualificationTypeId" in asked:
        query = query.where(requests.c.type == find_type(turn, asked["QualificationTypeId"]).name)
    rows, counters = turn.page(paged(query, requests.c.id), asked)
    shapes = [
        without_blanks(
            QualificationRequestId=row.name,
            QualificationTypeId=row.type,
            WorkerId=row.worker_id,
            Test=row.test,
            Answer=None if row.answer is None else write_answers(row.answer),
            SubmitTime=row.submitted_at,
        )
        for row in rows
    ]
    return counters | {"QualificationRequests": shapes}


def _close_request(turn: Turn, asked: Shape, status: str) -> Row:
    name = text_member(asked, "QualificationRequestId", 64)
    request = turn.connection.execute(PENDING.where(requests.c.name == name)).first()
    if request is None:
        raise RequestError("QualificationRequestDoesNotExist", f"No QualificationRequest {name} is pending.")
    update(turn.connection, requests, [{"id": request.id, "status": status}])
    return request


def accept_qualification_request(turn: Turn, asked: Shape) -> Shape:
    request = _close_request(turn, asked, "Accepted")
    grant(turn, request.type, request.worker_id, asked.get("IntegerValue", 1))
    return {}


def reject_qualification_request(turn: Turn, asked: Shape) -> Shape:
    request = _close_request(turn, asked, "Rejected")
    reason = text_member(asked, "Reason", 4096, required=False)
    send_message(turn, [request.worker_id], f"Not granted: {request.title}", reason)
    return {}

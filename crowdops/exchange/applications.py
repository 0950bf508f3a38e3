"""The worker's side of a qualification: asking for it and taking its test."""

from sqlalchemy import select

from crowdops.clock import format_time
from crowdops.exchange.qualifications import find_active_type, grant
from crowdops.exchange.request import RequestError, Turn, new_name
from crowdops.exchange.tables import qualification_requests as requests
from crowdops.exchange.work import Fields
from crowdops.formats.question_form import score_test
from crowdops.ledger.rows import Row, insert, update


def latest_request(turn: Turn, worker: str, type_name: str) -> Row | None:
    query = select(requests).where(requests.c.worker_id == worker, requests.c.type == type_name)
    return turn.connection.execute(query.order_by(requests.c.id.desc()).limit(1)).first()


def is_under_way(turn: Turn, request: Row | None, qualification: Row) -> bool:
    if request is None or request.status != "Started":
        return False
    return bool(turn.now <= request.started_at + qualification.test_duration)


def retry_time(request: Row, qualification: Row) -> int | None:
    """When the worker may ask again, if ever."""
    delay: int | None = qualification.retry_delay
    return None if delay is None else int(request.submitted_at or request.started_at) + delay


def apply(turn: Turn, worker: str, type_name: str) -> None:
    """Ask for a qualification. This starts its test's clock; asking again meanwhile is harmless."""
    qualification, last = find_active_type(turn, type_name), latest_request(turn, worker, type_name)
    if last is not None:
        if last.status == "Pending" or is_under_way(turn, last, qualification):
            return
        if (retry_at := retry_time(last, qualification)) is None:
            raise RequestError("NoRetry", "This qualification can be asked for only once.")
        if turn.now < retry_at:
            raise RequestError("NoRetry", f"You can try again after {format_time(retry_at)}.")
    request = {"name": new_name(), "type": type_name, "worker_id": worker, "started_at": turn.now}
    if qualification.test:
        request["status"] = "Started"
    elif qualification.auto_granted_value is None:
        request |= {"status": "Pending", "submitted_at": turn.now}
    else:
        request |= {"status": "Accepted", "submitted_at": turn.now}
        grant(turn, type_name, worker, qualification.auto_granted_value)
    insert(turn.connection, requests, [request])


def hand_in_test(turn: Turn, worker: str, type_name: str, answers: Fields) -> int | None:
    """The score granted, or None where there is no key and a person will mark the test."""
    qualification, request = find_active_type(turn, type_name), latest_request(turn, worker, type_name)
    if request is None or not is_under_way(turn, request, qualification):
        raise RequestError(
            "TestNotStarted", "This test is not under way: it was handed in, or its time ran out."
        )
    score = score_test(qualification.answer_key, answers) if qualification.answer_key else None
    values = {"answer": dict(answers), "submitted_at": turn.now}
    update(
        turn.connection,
        requests,
        [{"id": request.id, "status": "Pending" if score is None else "Accepted"} | values],
    )
    if score is not None:
        grant(turn, type_name, worker, score)
    return score

"""Slots, submitting, and a worker's own record."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from crowdops.clock import HOUR
from crowdops.exchange.workers import send_message
from tests.support.site import OUTLINE, SQUARE, Visitor, post_masks, post_page, stored_answers


def test_a_submit_brings_the_next_item_and_nobody_gets_one_twice(each_database, lab, visitor):
    post_masks(lab, 3, assignments=2)
    worker = visitor()
    task = worker.task()
    worker.do_all()
    assert worker.start(task) is None
    assert "Nothing to do" in worker.get("/").text
    lab.run("review", "--yes")
    assert lab.sql("SELECT count(DISTINCT item_id), count(*) FROM annotations WHERE present") == [(3, 3)]
    assert "$0.45" in worker.get("/history").text


def test_a_double_submit_counts_once(each_database, lab, visitor):
    post_masks(lab, 3)
    worker = visitor()
    address = worker.start()
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: worker.submit(address).json()["next"], range(4)))
    worker.submit(address, {"cannot": "a change of mind"})
    assert len(set(replies)) == 1
    assert sorted(lab.market_statuses().values()) == ["Accepted", "Submitted"]
    assert list(stored_answers(lab)[0]) == ["polygons", "occluders"]


@pytest.fixture
def serve_apart(lab, spawn):
    def start():
        process = spawn(lab, "serve", "--port", "0", stderr=subprocess.PIPE, text=True)
        lab.address = process.stderr.readline().split()[-1]
        return process

    return start


def test_two_servers_fill_no_slot_twice_and_a_kill_loses_no_acknowledged_work(
    each_database, lab, serve_apart
):
    post_masks(lab, 2, assignments=2)
    servers, crowd = [], []
    for server in range(2):
        servers.append(serve_apart())
        crowd += [Visitor(lab, f"annotator-{server}-{number}") for number in range(4)]
    assert f"{lab.address}join/" in lab.run("workers", "invite", "annotator-1").out
    task = crowd[0].task()
    with ThreadPoolExecutor(8) as pool:
        taken = [(w, a) for w, a in zip(crowd, pool.map(lambda w: w.start(task), crowd), strict=True) if a]
        replies = list(pool.map(lambda pair: pair[0].submit(pair[1], more=False).status_code, taken))
    for server in servers:
        server.kill()
    assert replies == [200] * 4
    assert lab.sql("SELECT count(*) FROM exchange_assignments GROUP BY hit_id") == [(2,), (2,)]
    assert lab.counts("submitted") == (4,)


def test_a_slot_times_out_and_goes_to_someone_else(lab, clock, visitor):
    post_masks(lab)
    slow, quick = visitor(), visitor("annotator-2")
    task, address = slow.task(), slow.start()
    assert quick.start(task) is None
    clock.advance(HOUR + 1)
    assert "Time ran out" in slow.get(address).text
    assert quick.start()
    late = slow.submit(address)
    assert late.status_code == 409 and "time ran out" in late.json()["message"]


def test_a_skipped_item_comes_back_only_after_the_others(lab, visitor):
    post_masks(lab, 3)
    worker = visitor()
    address = worker.call(f"{worker.start()}/return", more=True).json()["next"]
    while address.startswith("/work/"):
        address = worker.submit(address).json()["next"]
    assert lab.sql("SELECT hit_id FROM exchange_assignments ORDER BY id") == [(1,), (2,), (3,), (1,)]


def test_a_bundle_is_taken_whole_and_names_the_item_at_fault(lab, visitor):
    post_masks(lab, 2, bundle=2)
    worker = visitor()
    address = worker.start()
    assert worker.submit(address, OUTLINE, {"polygons": []}).json()["position"] == 1
    assert worker.submit(address, OUTLINE, {"cannot": " too  dark "}).status_code == 200
    lab.run("review", "--yes")
    first, second = (
        json.loads(row) for (row,) in lab.sql("SELECT submitted FROM annotations ORDER BY item_id")
    )
    assert (json.loads(first["polygons"]), second) == ([SQUARE], {"cannot": "too dark"})
    assert lab.counts("approved") == (1,)


def test_a_lost_file_is_not_named_to_the_worker_who_can_still_be_paid(lab, visitor):
    post_masks(lab)
    worker = visitor()
    address = worker.start()
    (lab.folder / "photo.png").unlink()
    reply = worker.get(f"{address}/items/0/shown")
    assert reply.status_code == 424 and "photo.png" not in reply.text
    assert worker.submit(address, {"cannot": "The item does not load"}).status_code == 200


def test_tasks_show_what_they_need_and_blocked_workers_see_none(lab, visitor):
    post_masks(lab, requires={"hits_approved": 5})
    worker = visitor()
    task = worker.task()
    assert "Needs HITs approved: at least 5 (yours is 0)" in worker.get("/").text
    assert worker.start(task) is None
    lab.run("workers", "set", worker.id, "--hits-approved", 5)
    assert "/accept" in worker.get("/").text
    lab.run("workers", "block", worker.id, "--yes")
    assert "Nothing to do" in worker.get("/").text and worker.get(task).status_code == 404


def test_a_test_is_marked_once_and_ticking_every_box_is_refused(lab, visitor):
    question = {"text": "Is a shadow part of a car?", "choices": ["Yes", "No"], "answer": "No"}
    lab.configure(quals={"basics": {"description": "The rules.", "questions": [question]}})
    post_masks(lab, requires={"quals": {"basics": 100}})
    worker = visitor()
    apply = re.search('action="(/quals/[^"]+)"', worker.get("/").text)[1]
    test = worker.fill(apply).headers["location"]
    assert "Is a shadow" in worker.get(f"{test}/frame").text
    assert worker.call(f"{test}/submit", fields=[["q1", "c1"], ["q1", "c2"]]).status_code == 422
    assert worker.call(f"{test}/submit", fields=[["q1", "c1"]]).status_code == 200
    assert worker.call(f"{test}/submit", fields=[["q1", "c2"]]).status_code == 409
    assert "Your score: 0" in worker.get("/").text and worker.start() is None


def test_external_submit_saves_only_for_the_assignments_own_worker(lab, visitor):
    post_page(lab, "<input name=a>")
    worker, other = visitor(), visitor("annotator-2")
    form = {"assignmentId": worker.start().rpartition("/")[2], "a": ["x", "é"]}
    assert httpx.post(f"{lab.address}mturk/externalSubmit", data=form).status_code == 401
    assert other.post("/mturk/externalSubmit", data=form).status_code == 404
    preview = form | {"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE"}
    assert worker.post("/mturk/externalSubmit", data=preview).status_code == 400
    assert stored_answers(lab) == []
    assert worker.post("/mturk/externalSubmit", data=form, files={"b": (None, "y")}).status_code == 303
    assert stored_answers(lab) == [{"a": "x|é", "b": "y"}]


def test_messages_count_as_unread_until_opened(lab, visitor):
    worker = visitor()
    with lab.turn() as turn:
        send_message(turn, [worker.id], "Hello", "<script>")
    assert 'class="count">1<' in worker.get("/").text
    assert "&lt;script&gt;" in worker.get("/messages").text
    assert 'class="count"' not in worker.get("/").text

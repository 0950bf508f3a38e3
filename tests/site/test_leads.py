"""Disputes, "can't be done", and a lead's queue."""

import json
import re

import pytest

from crowdops.formats.masks import decode_rle
from tests.support.site import post_masks

CANNOT = {"cannot": "too dark"}


def queued(lead, queue):
    return re.findall(rf'href="(/lead/items/\d+)\?queue={queue}"', lead.get("/lead").text)


@pytest.fixture
def rejected(lab, visitor):
    post_masks(lab)
    worker = visitor()
    worker.do_all()
    (name,) = lab.market_statuses()
    lab.run("review", "reject", name, "--reason", "It is <b>off</b>.", "--yes")
    return worker, name


def test_a_dispute_is_held_until_a_lead_reverses_the_rejection(each_database, lab, visitor, rejected):
    (worker, name), lead = rejected, visitor("lead-1", "--lead")
    assert "It is &lt;b&gt;off" in worker.get("/history").text
    assert lead.fill(f"/history/{name}/dispute", text="Not mine").status_code == 400
    assert lead.fill(f"/lead/work/{name}", verdict="approve").status_code == 400, "it is not held yet"
    worker.fill(f"/history/{name}/dispute", text="It was right.")
    assert "A person will look" in worker.get("/history").text
    assert "It was right." in lead.get("/lead").text
    assert worker.fill(f"/lead/work/{name}", verdict="approve").status_code == 403
    assert lead.fill(f"/lead/work/{name}", verdict="approve").status_code == 303
    assert lab.json("cost")["rewards"] == "0.15"
    assert "Nothing to review" in lead.get("/lead").text


def test_an_upheld_rejection_is_explained_and_cannot_be_disputed_for_ever(lab, visitor, rejected):
    (worker, name), lead = rejected, visitor("lead-1", "--lead")
    worker.fill(f"/history/{name}/dispute", text="It was right.")
    assert lead.fill(f"/lead/work/{name}", verdict="reject", reason=" ").status_code == 400
    lead.fill(f"/lead/work/{name}", verdict="reject", reason="The wheels are missing.")
    assert "The wheels are missing." in worker.get("/messages").text
    assert worker.fill(f"/history/{name}/dispute", text="Again").status_code == 400


def test_a_lead_cannot_decide_their_own_work(lab, visitor, rejected):
    name, lead = rejected[1], visitor("annotator-1", "--lead")
    lead.fill(f"/history/{name}/dispute", text="It was right.")
    assert lead.fill(f"/lead/work/{name}", verdict="approve").status_code == 400
    assert lab.counts("rejected") == (1,)


@pytest.mark.parametrize(("items", "others_can", "paid"), [(3, False, 6), (2, True, 4), (3, True, 3)])
def test_cannot_be_done_is_paid_unless_often_said_of_what_others_complete(
    lab, visitor, items, others_can, paid
):
    post_masks(lab, items, assignments=2)
    visitor().do_all(CANNOT)
    visitor("annotator-2").do_all(*[CANNOT] * (not others_can))
    lab.run("review", "--yes")
    assert lab.counts("approved", "rejected") == (paid, 0)
    lead = visitor("lead-1", "--lead")
    assert lead.get("/lead").text.count("on items that others complete") == 2 * items - paid
    assert len(queued(lead, "flagged")) == items


def test_sending_out_again_buys_one_answer_from_someone_new(each_database, lab, visitor):
    post_masks(lab)
    first, second, lead = visitor(), visitor("annotator-2"), visitor("lead-1", "--lead")
    task = first.task()
    first.do_all(CANNOT)
    (item,) = queued(lead, "flagged")
    for _ in range(2):
        assert lead.call(f"{item}/again", queue="flagged").json() == {"next": "/lead?notice=empty"}
    assert queued(lead, "flagged") == []
    assert lab.sql("SELECT sum(slots) FROM exchange_hits") == [(2,)]
    assert first.start(task) is None and second.start(task)


def test_sending_out_again_never_passes_the_budget(lab, visitor):
    lab.configure(budget="0.15")
    post_masks(lab)
    visitor().do_all(CANNOT)
    assert visitor("lead-1", "--lead").call("/lead/items/1/again").json() == {"next": "/lead?notice=stuck"}
    assert lab.sql("SELECT sum(slots) FROM exchange_hits") == [(1,)]


def test_a_lead_accepts_corrects_with_the_checks_off_or_closes_an_item(each_database, lab, visitor):
    lab.configure(site={"sample": 1, "uncertain_below": 0})
    post_masks(lab, 3, assignments=2)
    for name in ("annotator-1", "annotator-2"):
        visitor(name).do_all()
    lab.run("tick")
    lead = visitor("lead-1", "--lead")
    assert len(queued(lead, "sample")) == 3 and queued(lead, "uncertain") == []
    assert "/lead/items/2" in lead.get("/lead?item=ITEM-1").text.partition("Any item")[2]
    assert (
        lead.get("/lead/items/1").status_code == 200 and lead.get(f"/lead/items/{10**20}").status_code == 404
    )
    assert lead.call("/lead/items/1/accept", queue="sample").json()["next"].endswith("?queue=sample")
    outside_the_box = {"polygons": [[[0, 0], [10, 0], [10, 10], [0, 10]]]}
    lead.call("/lead/items/2/correct", answer=outside_the_box).raise_for_status()
    lead.call("/lead/items/3/correct", answer=CANNOT).raise_for_status()
    lab.run("tick")
    labels = [
        label for (label,) in lab.sql("SELECT label FROM labels WHERE source = 'lead' ORDER BY item_id")
    ]
    areas = [label and decode_rle(json.loads(label)["masks"][0]["rle"]).area for label in labels]
    assert areas == [pytest.approx(4800, abs=50), 100, None]
    assert queued(lead, "sample") == [] and lead.call("/lead/items/1/again").status_code == 400

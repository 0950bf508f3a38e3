"""Poses in a campaign: `tick` and `consensus --batch` buy answers until an item is settled, and no longer."""

import csv
import json

import numpy as np
import pytest

from crowdops.campaign.labels import record_lead_label
from crowdops.campaign.session import Campaign
from crowdops.demo.pose_crowd import PoseCrowd

UPRIGHT = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]


def pose(x=0.0, z=0.6):
    return {"center": [x, 0, z], "size": [0.08, 0.1, 0.08], "rotation": UPRIGHT}


def fields(answer):
    return {key: json.dumps(answer[key]) for key in ("center", "size", "rotation")}


@pytest.fixture
def lab(make_lab):
    lab = make_lab()
    lab.configure(task={"labels": "pose", "assignments": 2, "annotations": None})
    lab.join(*(f"W{number}" for number in range(12)))
    return lab


def post_cups(lab, count=1):
    items = lab.write("cups.csv", "item,category\n" + "".join(f"cup-{n},cup\n" for n in range(count)))
    lab.run("post", items, "--task", "objects", "--yes")


def answer(lab, worker, given):
    assert lab.work(worker, saves=False, fields=given if "cannot" in given else fields(given))


def labels(lab):
    lab.run("export", "--labels", "--out", lab.folder / "labels.jsonl")
    return [json.loads(line) for line in (lab.folder / "labels.jsonl").read_text().splitlines()]


def test_two_answers_that_agree_make_a_label_and_nothing_more_is_bought(lab):
    post_cups(lab)
    answer(lab, "W1", pose(0.001))
    answer(lab, "W2", pose(-0.001))
    assert "Labelled 1 item(s)" in lab.run("tick").out
    (label,) = labels(lab)
    assert (label["item"], label["status"], label["source"], label["rule"]) == (
        "cup-0",
        "agreed",
        "crowd",
        "fusion",
    )
    assert label["center"] == pytest.approx([0, 0, 0.6], abs=1e-3)
    assert sorted(label["used"]) == sorted(lab.market_statuses())
    assert lab.accept("W3") is None
    assert lab.run("tick").out == ""


def test_disagreement_buys_one_answer_at_a_time_and_everyone_is_paid(lab):
    post_cups(lab)
    answer(lab, "W1", pose())
    answer(lab, "W2", pose(0.4, 1.5))
    assert "1 item(s) need one more answer" in lab.run("tick").out
    assert lab.run("tick").out == ""
    assert lab.counts("open_slots") == (1,)
    assert "center" not in labels(lab)[0]
    assert lab.accept("W1") is None
    for worker in ("W3", "W4", "W5"):
        lab.work(worker, saves=False, fields=fields(pose(0.001)))
        lab.run("tick")
    (label,) = labels(lab)
    assert label["status"] == "agreed"
    assert len(label["set_aside"]) == 1
    assert lab.counts("rejected", "open_slots") == (0, 0)


def test_an_item_that_nobody_agrees_on_stops_at_the_cap(lab):
    lab.configure(consensus={"max_answers": 4})
    post_cups(lab)
    for number in range(8):
        lab.work(f"W{number}", saves=False, fields=fields(pose(number * 0.5, 0.5 * 2**number)))
        lab.run("tick")
    assert labels(lab)[0]["status"] == "unresolved"
    assert lab.counts("approved", "open_slots") == (4, 0)


def test_an_item_with_nobody_left_to_ask_is_unresolved(make_lab):
    lab = make_lab()
    lab.configure(task={"labels": "pose", "assignments": 2, "annotations": None})
    post_cups(lab)
    answer(lab, "W1", pose())
    answer(lab, "W2", pose(0.4, 1.5))
    assert "Gave up on 1 item(s)" in lab.run("tick").out
    assert labels(lab)[0]["status"] == "unresolved"


def test_two_workers_who_say_it_cannot_be_done_end_the_buying(lab):
    post_cups(lab)
    answer(lab, "W1", {"cannot": "There is no cup."})
    answer(lab, "W2", {"cannot": "Too dark."})
    lab.run("tick")
    assert (labels(lab)[0]["status"], labels(lab)[0]["cannot"]) == ("unresolved", 2)
    assert lab.counts("approved", "open_slots") == (2, 0)


def test_consensus_on_a_batch_asks_before_buying_and_names_a_broken_answer(lab):
    post_cups(lab)
    answer(lab, "W1", pose())
    answer(lab, "W2", pose() | {"size": [0, 0, 0]})
    lab.run("review", "--yes")
    assert lab.counts("approved") == (2,)
    out, before = lab.folder / "out.jsonl", lab.dump()
    assert "for $0.15 at most" in lab.run("consensus", "--batch", "cups", "--out", out, "--dry-run").err
    assert (lab.dump(), out.exists()) == (before, False)
    refused = lab.attempt("consensus", "--batch", "cups", "--out", out)
    assert (refused.code, lab.dump()) == (2, before)
    assert "Set aside assignment" in refused.err
    for _ in range(2):
        assert lab.json("consensus", "--batch", "cups", "--out", out, "--yes")["needs_more"] == 1
    assert lab.counts("open_slots") == (1,)
    assert json.loads(out.read_text())["status"] == "needs_more"


def test_the_budget_limits_further_answers_and_raises_the_alarm(lab):
    lab.configure(budget="0.30")
    post_cups(lab)
    answer(lab, "W1", pose())
    answer(lab, "W2", pose(0.4, 1.5))
    outcome = lab.attempt("tick")
    assert outcome.code == 1
    assert "budget is reached" in outcome.out + outcome.err
    assert lab.counts("approved", "open_slots") == (2, 0)


def test_a_batch_of_other_answers_is_refused(lab):
    post_cups(lab)
    lab.work("W1", saves=False, fields={"colour": "red"})
    lab.run("review", "--yes")
    outcome = lab.attempt("consensus", "--batch", "cups", "--yes")
    assert outcome.code == 2
    assert "No answer in the batch 'cups' is a pose" in outcome.err


def test_a_leads_label_is_final_and_scores_the_answers(lab):
    post_cups(lab)
    answer(lab, "W1", pose())
    answer(lab, "W2", pose(0.4, 1.5))
    lab.run("tick")
    with Campaign(lab.folder) as campaign:
        record_lead_label(campaign, 1, "LEAD", pose(0.002))
    answer(lab, "W3", pose(0.4, 1.5))
    lab.run("tick")
    lab.run("consensus", "--batch", "cups", "--yes")
    (label,) = labels(lab)
    assert (label["source"], label["center"]) == ("lead", [0.002, 0, 0.6])
    assert lab.sql("SELECT gold_score FROM annotations ORDER BY assignment_id")[:2] == [
        (pytest.approx(0.99, abs=0.01),),
        (0,),
    ]
    assert lab.counts("open_slots") == (0,)
    first = next(row for row in lab.json("evaluate", "--batch", "cups")["scores"] if row["method"] == "first")
    assert first["labelled"] == 1


def test_gold_poses_are_checked_at_posting_and_scored_with_symmetry(lab):
    lab.configure(task={"gold": "gold.jsonl", "gold_share": 1, "assignments": 1})
    lab.write("gold.jsonl", json.dumps({"item": "known", "category": "cup", "answer": {"center": [0, 0]}}))
    outcome = lab.attempt("post", lab.items(1), "--task", "objects", "--yes")
    assert outcome.code == 2
    assert "gold.jsonl, line 1: in its `answer`, center must be three numbers" in outcome.err
    lab.write("gold.jsonl", json.dumps({"item": "known", "category": "cup", "answer": pose()}))
    post_cups(lab)
    spun = pose() | {"rotation": [[-1, 0, 0], [0, 1, 0], [0, 0, -1]]}
    lab.work("W1", 2, saves=False, fields=fields(spun))
    lab.run("tick")
    assert lab.sql("SELECT gold_score FROM annotations WHERE gold_score IS NOT NULL") == [(1,)]
    assert [label["item"] for label in labels(lab)] == ["cup-0"]


def test_a_simulated_campaign_labels_nearly_all_items_better_than_one_answer_would(lab):
    crowd = PoseCrowd(40, workers=12, seed=5)
    numbers = {item: number for number, item in enumerate(crowd.truth.item)}
    rows = "".join(f"{row['item']},{row['category']}\n" for row in crowd.truth.rows())
    lab.run("post", lab.write("things.csv", "item,category\n" + rows), "--task", "objects", "--yes")
    while lab.counts("open_slots")[0]:
        for turn in crowd.random.permutation(48) % 12:
            if job := lab.accept(f"W{turn}"):
                given = crowd.answer(np.array([numbers[job.items[0]]]), np.array([turn])).rows()[0]
                lab.submit(job, fields(given))
        lab.run("tick")
    lab.run("export", "--labels", "--out", lab.folder / "labels.csv")
    with (lab.folder / "labels.csv").open(newline="") as stream:
        assert sum(row["status"] == "agreed" for row in csv.DictReader(stream)) >= 37
    assert 80 < lab.counts("approved")[0] < 180
    truth = lab.write("truth.jsonl", "\n".join(map(json.dumps, crowd.truth.rows())))
    scores = lab.json("evaluate", "--batch", "things", "--truth", truth)["scores"]
    errors = {row["method"]: row["rotation_degrees"] for row in scores if row["category"] == "(all)"}
    assert errors["fusion"] < errors["first"]

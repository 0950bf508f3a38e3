import numpy as np
import pandas as pd

from crowdops.config.workers import AllowlistSettings
from crowdops.report.evidence import suggestions
from crowdops.report.workers import Crowd, worker_table
from tests.report.helpers import imported, record

HONEST = [run for number in range(4) for run in record(f"AHONEST{number}", 12)]


def suggested(lab):
    return {
        action: [case["worker"] for case in cases]
        for action, cases in lab.json("workers", "suggest").items()
        if cases
    }


def test_list_gives_each_record_and_sorts_it(lab):
    imported(lab, *record("ABUSY", 3, 1, seconds=60), *record("AQUICK", 2, seconds=10))
    lab.join("ANEW")
    lab.run("workers", "block", "ABUSY", "--yes")
    names = ("worker", "assignments", "approval_rate", "median_seconds", "hourly", "earned", "standing")
    assert [tuple(row[name] for name in names) for row in lab.json("workers", "list")["workers"]] == [
        ("ABUSY", 4, 0.75, 60, "6.75", "0.45", "blocked"),
        ("AQUICK", 2, 1, 10, "54.00", "0.30", "ordinary"),
        ("ANEW", 0, None, None, None, "0.00", "ordinary"),
    ]
    lines = lab.run("workers", "list", "--sort", "pace", "--reverse").out.splitlines()
    assert [line.split()[0] for line in lines] == ["worker", "AQUICK", "ABUSY", "ANEW"]
    assert len(lab.json("workers", "list", "--batch", "mturk-42")["workers"]) == 2


def test_show_finds_a_worker_however_typed_and_gives_reasons_as_text(lab):
    imported(lab, *record("AONE", 2, 1, RequesterFeedback="No box \x1b[31mdrawn"))
    lab.join("ANEW")
    shown = lab.json("workers", "show", " aone ", "--latest", "2")
    assert [row["status"] for row in shown["latest"]] == ["rejected", "approved"]
    assert [(row["batch"], row["assignments"]) for row in shown["batches"]] == [("mturk-42", 3)]
    assert r"No box \x1b[31mdrawn" in lab.run("workers", "show", "AONE").out
    assert "ANEW" in lab.run("workers", "show", "simulated anew").out
    assert lab.attempt("workers", "show", "ANOBODY").code == 2


def test_many_rejections_suggest_a_block_and_a_handful_do_not(lab):
    imported(lab, *HONEST, *record("ACHEAT", 2, 18), *record("AFEW", 0, 5), *record("AUNLUCKY", 9, 3))
    assert suggested(lab) == {"block": ["ACHEAT"]}
    assert "18 of 20 decided assignments were rejected" in lab.run("workers", "suggest").out
    assert lab.json("workers", "show", "ACHEAT")["suggestion"] == lab.json("report")["suggestions"][0]
    lab.run("workers", "block", "ACHEAT", "--yes")
    assert suggested(lab) == {}


def test_a_bad_record_short_of_proof_is_worth_a_look(lab):
    crowd = [run for number in range(20) for run in record(f"AHONEST{number}", 10)]
    imported(lab, *crowd, *record("ADOUBT", 4, 6))
    assert suggested(lab) == {"look": ["ADOUBT"]}


def test_a_batch_that_failed_everyone_counts_against_nobody(lab):
    broken = [
        run for n in range(3) for run in record(f"AVICTIM{n}", 2, 28, RequesterAnnotation="BatchId:43;")
    ]
    imported(lab, *HONEST, *broken, *record("AALONE", 0, 30, RequesterAnnotation="BatchId:44;"))
    assert suggested(lab) == {}


def test_speed_and_disagreement_are_only_reasons_to_look(lab):
    imported(lab, *HONEST, *record("AFAST", 12, seconds=3))
    lab.sql("UPDATE workers SET reliability = CASE WHEN id = 'AHONEST0' THEN 0.2 ELSE 0.8 END")
    assert suggested(lab) == {"look": ["AFAST", "AHONEST0"]}


def test_the_allowlist_is_suggested_on_reviewed_work_while_it_has_room(lab):
    imported(
        lab,
        *HONEST,
        *record("ABEST", 90),
        *record("AGOOD", 80, 2),
        (100, {"worker": "AUNSEEN", "status": "Submitted"}),
    )
    assert suggested(lab) == {"allowlist": ["ABEST", "AGOOD"]}
    lab.configure(allowlist={"size": 1})
    assert suggested(lab) == {"allowlist": ["ABEST"]}
    lab.run("workers", "allowlist", "--pin", "ABEST", "--yes")
    assert suggested(lab) == {}


def test_gold_scores_give_quality_and_evidence(lab):
    imported(lab, *HONEST, *record("AGUESS", 12), *record("AMISS", 2))
    lab.sql(
        "UPDATE annotations SET gold_score = CASE WHEN assignment_id IN "
        "(SELECT id FROM assignments WHERE worker_id IN ('AGUESS', 'AMISS')) THEN 0 ELSE 1 END"
    )
    assert suggested(lab) == {"block": ["AGUESS"]}
    shown = lab.json("workers", "show", "AGUESS")
    assert (shown["quality"], shown["gold_tried"]) == (0, 12)


def test_a_large_crowd_of_equals_throws_up_no_suspects_but_cheats_are_found():
    random = np.random.default_rng(0)
    ids = pd.Index([f"W{number}" for number in range(5000)])
    who = np.repeat(np.arange(len(ids)), 30)
    approved = random.random(len(who)) < np.where(who < 10, 0.1, 0.85)
    work = pd.DataFrame(
        {"worker": pd.Categorical.from_codes(who, ids), "approved": approved, "rejected": ~approved}
        | {"batch": 1, "presumed": False, "returned": False, "reward": 15, "bonus": 0, "submitted_at": 0}
        | {"seconds": random.lognormal(4, 1, len(who))}
    )
    people = pd.DataFrame({"name": None, "pin": None, "allowlisted": False, "block": None}, ids)
    gold = pd.DataFrame(columns=["worker", "task", "tried", "score"]).astype({"tried": int, "score": float})
    crowd = Crowd(work, gold, people.assign(reliability=np.nan, quality=np.nan), {})
    cases = suggestions(crowd, worker_table(crowd), AllowlistSettings())
    assert {(case["worker"], case["action"]) for case in cases} == {(worker, "block") for worker in ids[:10]}

"""`review` on the ledger and on a results file."""

import csv

import pytest

from crowdops.clock import DAY, HOUR
from tests.support.results import result_row, write_results


@pytest.fixture
def cheat(lab, clock):
    """The one assignment of three that has no annotation, with its grace period over."""
    lab.post(3)
    lab.work("AHONEST", 2)
    (job,) = lab.work("ACHEAT", saves=False)
    clock.advance(2 * HOUR)
    return job


@pytest.mark.usefixtures("each_database")
def test_review_pays_rejects_with_a_reason_and_reopens_the_slot(lab, cheat):
    result = lab.json("review", "--yes")
    assert (result["approved"], result["rejected"]) == (2, 1)
    (feedback,) = lab.sql("SELECT feedback FROM exchange_assignments WHERE status = 'Rejected'")[0]
    assert cheat.items[0] in feedback
    assert lab.accept("ACHEAT") is None
    assert lab.work("AOTHER")[0].items == cheat.items
    lab.run("review", "--yes")
    assert lab.counts("approved", "total", "committed") == (3, "0.45", "0.00")


def test_nothing_is_sent_by_a_dry_run_or_without_a_yes(lab, cheat):
    assert "Reject 1" in lab.run("review", "--dry-run").err
    assert lab.attempt("review").code == 2
    assert set(lab.market_statuses().values()) == {"Submitted"}


def test_ids_match_whatever_their_case_and_spacing(lab, cheat):
    lab.save(f" {cheat.items[0].upper()} ", "a cheat")
    assert lab.json("review", "--yes")["approved"] == 3


def test_an_annotation_that_turns_up_late_reverses_the_rejection(lab, cheat, clock):
    lab.run("review", "--yes")
    clock.advance(DAY)
    lab.save(cheat.items[0], "ACHEAT")
    lab.run("tick")
    assert lab.market_statuses()[cheat.assignment] == "Approved"


def test_a_rules_hold_is_judged_afresh_but_a_persons_sticks(lab, clock):
    lab.post(2)
    first, second = lab.work("AONE", 2, saves=False)
    clock.advance(2 * HOUR)
    assert lab.json("review", "--yes")["held"] == 2
    lab.run("review", "hold", second.assignment)
    for job in (first, second):
        lab.save(job.items[0], "AONE")
    lab.run("review", "--yes")
    assert [row["assignment"] for row in lab.json("review", "held")["held_work"]] == [second.assignment]
    lab.run("review", "approve", second.assignment.lower(), "--yes")
    assert lab.counts("approved", "held") == (2, 0)


def test_without_a_store_the_answer_is_the_annotation_unless_it_is_empty(lab, clock):
    lab.configure(task={"annotations": None})
    lab.post(3)
    jobs = [
        lab.work(f"AW{n}", saves=False, fields={"label": text})[0]
        for n, text in enumerate(("cat", "[]", " "))
    ]
    clock.advance(2 * HOUR)
    lab.run("review", "--yes")
    assert [lab.market_statuses()[job.assignment] for job in jobs] == ["Approved", "Approved", "Rejected"]


def test_work_already_done_is_paid_even_when_the_budget_is_cut(lab, cheat):
    lab.configure(budget="0.10")
    assert "does not cover reopening" in lab.run("review", "--yes").err
    assert lab.counts("approved", "open_slots") == (2, 0)


def test_a_results_file_gets_mturks_upload_columns(lab, cli):
    rows = [
        result_row(0, "AONE", "Approved"),
        result_row(1, "ATWO", "Submitted", **{"Answer.label": "=cmd()"}),
        result_row(2, "ACHEAT", "Submitted"),
        result_row(3, "AALONE", "Submitted", at=DAY),
    ]
    lab.save("item-0", "AONE")
    lab.save("item-1", "ATWO")
    out = lab.folder / "upload.csv"
    results = write_results(lab.folder / "results.csv", rows)
    result = cli(
        "review", "--csv", results, "--annotations", lab.folder / "saved.jsonl", "--out", out, "--json"
    ).json
    assert [row["worker"] for row in result["held_work"]] == ["AALONE"]
    with out.open(newline="") as stream:
        written = list(csv.DictReader(stream))
    assert [(row["Approve"], bool(row["Reject"])) for row in written] == [
        ("", False),
        ("x", False),
        ("", True),
        ("", False),
    ]
    assert written[1]["Answer.label"] == "'=cmd()"

"""Admission and pay: the allowlist, blocks, qualifications, bonuses and payouts."""

import pytest

from crowdops.campaign.standing import choose_allowlist
from crowdops.config.workers import AllowlistSettings
from tests.support.results import result_row, write_results


@pytest.fixture(params=["lab", "remote"])
def either(request):
    """A campaign on its own exchange, and one that reaches another through boto3."""
    return request.getfixturevalue(request.param)


def test_the_default_allowlist_needs_over_500_decided_and_over_80_percent():
    counts = {"AT500": (500, 0), "AT80": (480, 120), "IN": (401, 100), "BEST": (501, 0)}
    assert choose_allowlist(AllowlistSettings(), counts, {}, {}) == ["BEST", "IN"]


def test_a_full_allowlist_keeps_pins_then_the_best_rates_then_quality():
    counts = {"A": (600, 0), "B": (600, 0), "C": (900, 1), "OUT": (900, 0)}
    pins = {"NEW": "in", "OUT": "out"}
    assert choose_allowlist(AllowlistSettings(size=2), counts, {"A": 0.6, "B": 0.9}, pins) == ["NEW", "B"]


def test_an_allowlisted_task_admits_only_the_list_which_imported_history_feeds(either):
    either.configure(task={"allowlist": True, "assignments": 5}, allowlist={"decided_over": 2})
    outcome = either.attempt("post", either.items(2), "--task", "objects", "--yes")
    assert (outcome.code, "which is empty" in outcome.err) == (2, True)
    either.run("import", write_results(either.folder / "old.csv", [result_row(n, "AGOOD") for n in range(3)]))
    assert either.json("workers", "allowlist")["joining"] == ["AGOOD"]
    either.post(2)
    assert (either.accept("ANEW"), bool(either.work("AGOOD"))) == (None, True)
    change = either.json("workers", "allowlist", "--pin", "ANEW", "--pin-out", "AGOOD", "--yes")
    assert (change["joining"], change["leaving"]) == (["ANEW"], ["AGOOD"])
    assert (either.accept("AGOOD"), bool(either.work("ANEW"))) == (None, True)


def test_a_block_reaches_live_hits_and_is_soft_unless_asked(either):
    either.post(2)
    either.run("workers", "block", "ASPAM", "--yes")
    assert (either.accept("ASPAM"), either.exchange.sql("SELECT worker_id FROM exchange_blocks")) == (
        None,
        [],
    )
    either.run("workers", "block", "ASPAM", "--hard", "--yes")
    assert either.exchange.sql("SELECT worker_id FROM exchange_blocks") == [("ASPAM",)]
    either.run("workers", "unblock", "ASPAM", "--yes")
    assert either.accept("ASPAM")


def test_a_task_can_require_a_score_in_a_qualification(either):
    either.run("quals", "create", "trained", "--description", "Has had the training")
    either.configure(task={"requires": {"quals": {"trained": 80}}})
    either.post(3)
    either.run("quals", "grant", "trained", "AHIGH", "AGONE", "--yes")
    either.run("quals", "grant", "trained", "ALOW", "--score", 79, "--yes")
    either.run("quals", "revoke", "trained", "AGONE", "--yes")
    assert [worker for worker in ("ALOW", "AGONE", "AHIGH") if either.accept(worker)] == ["AHIGH"]
    listed = {row["name"]: row["holders"] for row in either.json("quals", "list")["quals"]}
    assert listed["trained"] == {"AHIGH": 100, "ALOW": 79}


def test_the_papers_strict_setting_keeps_newcomers_out(lab):
    lab.configure(task={"requires": {"approval_rate": 95, "hits_approved": 500}})
    lab.post(1)
    assert lab.accept("AONE") is None
    lab.run("workers", "set", "AONE", "--hits-approved", 500)
    assert lab.accept("AONE")


def test_the_same_bonus_is_paid_once_even_after_more_work(either):
    either.post(2)
    bonus = ("workers", "bonus", "AONE", "0.50", "--reason", "Careful", "--yes")
    for _ in range(2):
        either.work("AONE")
        either.run(*bonus)
    assert either.counts("bonuses") == ("0.50",)
    either.run(*bonus, "--again")
    assert either.exchange.sql("SELECT amount FROM exchange_bonuses") == [(50,), (50,)]


def test_a_bonus_file_is_paid_whole_or_not_at_all(lab):
    lab.post(2)
    lab.work("AONE")
    lab.work("ATWO")
    pay = ("workers", "bonus", "--reason", "Thanks", "--yes", "--file")
    outcome = lab.attempt(*pay, lab.write("bad.csv", "worker,amount\nAONE,1\nANOBODY,1\n"))
    assert (outcome.code, "line 3" in outcome.err, lab.counts("bonuses")) == (2, True, ("0.00",))
    assert lab.attempt(*pay, lab.write("big.csv", "worker,amount\nAONE,1\nATWO,500\n")).code == 1
    lab.run(*pay, lab.write("good.csv", "\ufeffWorker ID;Bonus Amount\r\naone;1,50\r\nATWO;$2\r\n"))
    assert lab.counts("bonuses") == ("3.50",)


def test_a_top_up_pays_at_the_median_pace_and_only_once(lab, clock):
    lab.post(3)
    for worker, seconds in (("AQUICK", 60), ("AUSUAL", 120), ("AIDLE", 3000)):
        job = lab.accept(worker)
        clock.advance(seconds)
        lab.submit(job)
        lab.save(job.items[0], worker)
    lab.run("review", "--yes")
    for _ in range(2):
        lab.run("workers", "top-up", "--task", "objects", "--wage", "15", "--yes")
    assert lab.sql("SELECT amount FROM exchange_bonuses") == [(35,)] * 3


def test_unpaid_annotators_need_no_budget(lab):
    lab.configure(budget=None, task={"reward": "0"})
    lab.post(2)
    lab.work("AONE", 2)
    lab.run("tick")
    assert (lab.counts("approved", "total"), lab.json("payouts")) == ((2, "0.00"), {"owed": []})


@pytest.mark.usefixtures("each_database")
def test_a_payout_is_recorded_once_and_later_work_is_owed_afresh(lab):
    lab.post(3)
    lab.work("AONE", 2)
    lab.run("review", "--yes")
    payroll = lab.folder / "payroll.csv"
    assert lab.json("payouts", "--out", payroll)["owed"][0]["amount"] == "0.30"
    lab.work("AONE")
    lab.run("review", "--yes")
    for _ in range(2):
        assert [row["amount"] for row in lab.json("payouts", "--record", payroll, "--yes")["owed"]] == [
            "0.15"
        ]

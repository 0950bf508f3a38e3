"""Failures that users of other crowdsourcing tools reported. Each runs through boto3 and the real server."""

import time

import pytest

from crowdops.clock import DAY, HOUR
from tests.support.results import result_row, write_results

CREATE = "CreateHITWithHITType"
EVERY_LATER_CALL = range(1, 10**6)


def one_at_a_time(lab):
    lab.configure(marketplace=lab.config["marketplace"] | {"concurrency": 1})


def try_post(lab, count):
    return lab.attempt("post", lab.items(count), "--task", "objects", "--yes")


def one_cheat_among_honest_work(lab, clock):
    lab.post(3)
    lab.work("AHONEST", 2)
    (job,) = lab.work("ACHEAT", saves=False)
    clock.advance(2 * HOUR)
    return job


def test_scenario_01_a_post_that_dies_midway_orphans_no_hit(remote):
    one_at_a_time(remote)
    remote.faults.on(CREATE, range(6, 11), "no_funds")
    failed = try_post(remote, 10)
    assert (failed.code, "Insufficient funds" in failed.err) == (1, True)
    assert remote.counts("hits") == (5,) == (remote.market_hits(),)
    remote.faults.clear()
    remote.run("expire", "items", "--yes")
    assert remote.accept("AONE") is None
    assert remote.counts("hits", "committed") == (5, "0.00")
    remote.post(10)
    assert remote.counts("hits", "items") == (10, 10)
    assert len(remote.work("AONE", 10)) == 5


@pytest.mark.parametrize("loss", ["lose_reply", "cut_reply"])
def test_scenario_02_a_lost_reply_does_not_post_twice(remote, loss):
    remote.faults.on(CREATE, [6], loss)
    remote.post(10)
    assert remote.counts("hits") == (10,) == (remote.market_hits(),)


def test_scenario_02_nor_does_a_rerun_after_the_tokens_are_forgotten(remote, clock):
    one_at_a_time(remote)
    remote.faults.rule = lambda operation, nth: (operation == CREATE and nth >= 6 and "lose_reply") or None
    assert try_post(remote, 10).code == 1
    remote.faults.clear()
    clock.advance(25 * HOUR)
    remote.post(10)
    assert remote.counts("hits", "outbox") == (10, {})
    assert remote.market_hits() == 10


def test_scenario_02_nor_do_two_runs_at_once(remote, spawn):
    items = remote.items(40)
    runs = [spawn(remote, "post", items, "--task", "objects", "--yes") for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert remote.counts("hits") == (40,) == (remote.market_hits(),)


def test_scenario_03_a_submission_imported_twice_is_booked_once(lab):
    path = write_results(lab.folder / "batch.csv", [result_row(0)])
    lab.run("import", path, path)
    lab.run("import", path)
    assert lab.counts("assignments", "total") == (1, "0.18")


def test_scenario_03_a_kill_between_a_bonus_and_its_commit_pays_once(remote, clock, spawn):
    remote.post(1)
    remote.work("AONE")
    command = ("workers", "bonus", "AONE", "1.00", "--reason", "Thanks", "--yes")
    remote.faults.on("SendBonus", [1], lambda: run.kill())
    run = spawn(remote, *command)
    assert run.wait() == -9
    clock.advance(25 * HOUR)
    remote.run(*command)
    assert remote.exchange.sql("SELECT amount FROM exchange_bonuses") == [(100,)]
    assert remote.counts("bonuses", "outbox") == ("1.00", {})


def test_scenario_04_after_a_kill_at_half_way_only_the_rest_is_posted(remote, clock, spawn):
    one_at_a_time(remote)
    remote.faults.on(CREATE, [10], lambda: run.kill())
    run = spawn(remote, "post", remote.items(20), "--task", "objects", "--yes")
    assert (run.wait(), remote.market_hits()) == (-9, 10)
    remote.faults.clear()
    clock.advance(25 * HOUR)
    remote.post(20)
    assert remote.faults.calls[CREATE] == 10
    assert remote.counts("hits") == (20,) == (remote.market_hits(),)


@pytest.mark.parametrize("trouble", ["late", "empty", "unreachable"])
def test_scenario_05_a_failing_annotation_store_rejects_nobody(remote, clock, trouble):
    remote.post(6)
    jobs = [job for worker in ("AONE", "ATWO", "ATHREE") for job in remote.work(worker, 2, saves=False)]
    if trouble == "unreachable":
        (remote.folder / "saved.jsonl").unlink()
    clock.advance(HOUR // 2 if trouble == "late" else 2 * HOUR)
    remote.run("review", "--yes")
    assert remote.counts("submitted", "held") == (6, 0 if trouble == "late" else 6)
    for job in jobs:
        remote.save(job.items[0], job.worker)
    remote.run("review", "--yes")
    assert remote.counts("approved", "held") == (6, 0)


def test_scenario_06_one_who_saves_and_returns_is_not_credited_for_anothers_submission(remote, clock):
    remote.post(1)
    remote.save(remote.accept("ARETURNS").items[0], "ARETURNS", label="first")
    clock.advance(HOUR + 1)
    (job,) = remote.work("ASUBMITS", saves=False)
    remote.save("item-0", "ASUBMITS", label="second")
    remote.run("review", "--yes")
    assert remote.sql("SELECT worker_id, amount FROM entries") == [("ASUBMITS", 15)]
    assert "second" in remote.sql("SELECT saved FROM annotations")[0][0]
    assert remote.market_statuses()[job.assignment] == "Approved"


def test_scenario_07_paging_drops_no_hit_and_no_assignment(remote):
    remote.post(101)
    remote.work("ABUSY", 101)
    remote.configure(task={"assignments": 101})
    remote.run("post", remote.write("survey.csv", "item\nsurvey\n"), "--task", "objects", "--yes")
    for number in range(101):
        remote.work(f"AW{number}")
    remote.run("review", "--yes")
    assert remote.counts("hits", "approved", "workers") == (102, 202, 102)


def test_scenario_08_auto_approval_that_beats_the_review_is_booked_as_paid_and_unusable(remote, clock):
    job = one_cheat_among_honest_work(remote, clock)
    clock.advance(8 * DAY)
    remote.run("review", "--yes")
    assert remote.counts("approved", "rejected", "usable", "rewards") == (3, 0, 2, "0.45")
    assert remote.sql("SELECT count(*) FROM annotations") == [(3,)]
    assert remote.work("AOTHER")[0].items == job.items


def test_scenario_08_even_when_it_comes_between_judging_and_sending(remote, clock):
    from crowdops.campaign.reviewing import review
    from crowdops.campaign.session import Campaign

    one_cheat_among_honest_work(remote, clock)
    with Campaign(remote.folder) as campaign:
        result = review(campaign, confirm=lambda plan: clock.advance(8 * DAY) or True)
    assert (result.delivery.done["overtaken"], result.delivery.faults) == (1, {})
    assert remote.counts("approved", "rejected", "rewards") == (3, 0, "0.45")


@pytest.mark.parametrize(
    ("days", "deleted", "reversed_"), [(29, False, True), (31, False, False), (8, True, False)]
)
def test_scenario_09_a_rejection_can_be_reversed_for_thirty_days_while_its_hit_exists(
    remote, clock, days, deleted, reversed_
):
    job = one_cheat_among_honest_work(remote, clock)
    remote.run("review", "--yes")
    clock.advance(days * DAY)
    if deleted:
        remote.exchange.mturk.delete_hit(HITId=job.hit)
    outcome = remote.attempt("review", "approve", job.assignment, "--yes")
    assert outcome.code == (0 if reversed_ else 1)
    assert remote.counts("rejected", "rewards") == ((0, "0.45") if reversed_ else (1, "0.30"))
    assert remote.market_statuses()[job.assignment] == ("Approved" if reversed_ else "Rejected")


def test_scenario_10_a_rejection_needs_a_reason(remote, clock):
    job = one_cheat_among_honest_work(remote, clock)
    assert remote.attempt("review", "reject", job.assignment, "--reason", "  ", "--yes").code == 2
    with pytest.raises(remote.exchange.mturk.exceptions.RequestError, match="must not be blank"):
        remote.exchange.mturk.reject_assignment(AssignmentId=job.assignment, RequesterFeedback="")
    remote.run("review", "--yes")
    told = remote.exchange.mturk.get_assignment(AssignmentId=job.assignment)["Assignment"][
        "RequesterFeedback"
    ]
    assert "no saved annotation" in told
    assert job.items[0] in told


@pytest.mark.parametrize(
    ("reward", "assignments", "fees"), [("1.00", 9, "1.80"), ("1.00", 10, "4.00"), ("0.01", 1, "0.01")]
)
def test_scenario_11_fees_follow_mturks_schedule(remote, reward, assignments, fees):
    remote.configure(task={"reward": reward, "assignments": assignments})
    assert remote.json("post", remote.items(1), "--task", "objects", "--dry-run")["fees"] == fees


def test_scenario_12_the_tenth_assignment_goes_on_a_new_hit(remote):
    remote.configure(task={"assignments": 3})
    remote.post(1)
    for number in range(11):
        assert remote.work(f"AW{number}")
        remote.sql(
            "UPDATE items SET wanted = :n WHERE wanted < :n", n=number + 2
        )  # as lasting disagreement does
        remote.run("tick")
    assert remote.exchange.sql("SELECT slots FROM exchange_hits ORDER BY id") == [(9,), (3,)]


def test_scenario_13_one_workers_two_answers_count_once(remote):
    remote.configure(task={"assignments": 9})
    remote.post(1)
    for number in range(9):
        remote.work(f"AW{number}")
    remote.sql("UPDATE items SET wanted = 10")
    remote.run("tick")
    assert remote.accept("AW0") is None
    remote.exchange.sql("DELETE FROM exchange_topics")  # as on a marketplace that knows nothing of items
    assert remote.work("AW0")
    remote.run("tick")
    status = remote.json("status")
    assert (status["approved"], status["open_slots"], status["item_states"]["answered"]) == (10, 1, 0)


def test_scenario_14_throttling_does_not_end_the_run(remote):
    remote.faults.rule = lambda operation, nth: "throttle" if remote.faults.calls.total() % 3 == 0 else None
    remote.post(120)
    remote.work("AONE", 120)
    remote.run("review", "--yes")
    assert remote.counts("hits", "approved") == (120, 120)


def test_scenario_14_a_permanent_error_is_not_retried(remote):
    remote.faults.on(CREATE, EVERY_LATER_CALL, "refuse")
    failed = try_post(remote, 4)
    assert (failed.code, remote.faults.calls[CREATE]) == (1, 4)
    assert "Not on this account" in failed.err
    assert remote.counts("items", "committed") == (0, "0.00")


def test_scenario_15_a_ledger_refuses_another_marketplace(remote, make_lab, serve):
    remote.post(1)
    other = serve(make_lab("other"))
    for marketplace in ({"kind": "mturk", "endpoint": other.address}, {"kind": "local"}):
        remote.configure(marketplace=marketplace)
        for command in (["post", remote.items(2), "--task", "objects", "--yes"], ["tick"], ["quals", "list"]):
            refused = remote.attempt(*command)
            assert (refused.code, "belongs to" in refused.err) == (2, True)
    assert not other.faults.calls


def test_scenario_16_one_straggler_does_not_block_the_results(remote):
    remote.post(100)
    remote.work("AONE", 99)
    remote.run("review", "--yes")
    assert remote.json("export", "--out", remote.folder / "answers.jsonl")["answers"] == 99


@pytest.mark.parametrize("zone", ["XXX-13", "XXX+11"])
def test_scenario_17_work_accepted_before_expiry_is_collected_and_paid(
    remote, clock, monkeypatch, request, zone
):
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    remote.post(2)
    job = remote.accept("AONE")
    remote.run("expire", "items", "--yes")
    assert remote.accept("ATWO") is None
    remote.run("tick")
    clock.advance(600)
    remote.submit(job)
    remote.save(job.items[0], "AONE")
    remote.run("tick")
    assert remote.counts("approved", "total", "committed") == (1, "0.18", "0.00")
    assert remote.accept("ATWO") is None


def test_scenario_18_a_worker_who_could_not_submit_can_be_compensated(remote):
    for _ in range(2):
        remote.run("workers", "compensate", "AUNLUCKY", "2.00", "--reason", "Our tool crashed", "--yes")
    assert remote.accept("AOTHER") is None
    assert len(remote.work("AUNLUCKY", 5, fields={"claimed": "yes"})) == 1
    remote.run("tick")
    assert remote.sql("SELECT worker_id, amount FROM entries") == [("AUNLUCKY", 200)]


def test_scenario_19_small_inputs_break_no_call(remote):
    remote.write("page.html", '<p>${text}</p><input name="a">')
    remote.configure(task={"kind": "html", "template": "page.html", "annotations": None})
    bad = remote.write("bad.csv", "item,text\na,fine\nb,bell \a\n")
    assert "line 3" in remote.attempt("post", bad, "--task", "objects", "--yes").err
    assert not remote.faults.calls
    remote.run(
        "post", remote.write("good.csv", "item,text\na,fine\nb,AT&T 😀 ]]>\n"), "--task", "objects", "--yes"
    )
    assert all(hit["Question"].isascii() for hit in remote.exchange.mturk.list_hits()["HITs"])
    jobs = remote.work("AONE", 2, fields={"a": "😀 & <b>"})  # in either order: HITs are posted concurrently
    assert sum("<p>AT&amp;T 😀 ]]&gt;</p>" in job.page for job in jobs) == 1
    assert remote.attempt("workers", "bonus", "AONE", 0.1 + 0.2, "--reason", "Thanks", "--yes").code == 2
    assert remote.sql("SELECT count(*) FROM outbox WHERE action = 'bonus'") == [(0,)]

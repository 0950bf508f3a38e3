"""A seeded walk through a campaign's states, with faults at calls and commits, and then with real kills."""

import random
import resource
import signal
import subprocess
from collections import Counter

import pytest

from crowdops.clock import HOUR
from tests.support.crashes import FAULTS, CommitFaults, survive
from tests.support.results import result_row, write_results

WORKERS = ("AONE", "ATWO", "ATHREE", "AFOUR")
ITEMS = 6


def assert_books_agree(lab, bonuses):
    """One HIT an item, one decision an assignment and one payment a bonus, and the ledger knows each."""
    market = lab.exchange
    assert (
        Counter(topic for (topic,) in market.sql("SELECT topic FROM exchange_topics")).most_common(1)[0][1]
        == 1
    )
    assert lab.counts("hits", "outbox") == (ITEMS, {})
    assert market.market_hits() == ITEMS
    statuses = {name: status.lower() for name, status in lab.market_statuses().items()}
    assert dict(lab.sql("SELECT market_id, status FROM assignments")) == statuses
    decided = lab.sql("SELECT assignment_id FROM decisions WHERE verdict IN ('approved', 'rejected')")
    assert len(decided) == len(set(decided)) == sum(status != "submitted" for status in statuses.values())
    paid = market.sql("SELECT reason, amount FROM exchange_bonuses")
    assert (
        sorted(paid)
        == sorted(bonuses)
        == sorted(lab.sql("SELECT reason, amount FROM entries WHERE kind = 'bonus'"))
    )
    approved = list(statuses.values()).count("approved")
    assert lab.sql("SELECT coalesce(sum(amount), 0) FROM entries WHERE kind = 'reward'") == [(15 * approved,)]
    # No slot was bought beyond two for each item and one for each rejection.
    rejected = list(statuses.values()).count("rejected")
    assert market.sql("SELECT sum(slots) FROM exchange_hits") == [(2 * ITEMS + rejected,)]
    assert lab.json("reconcile")["repaired"] == {}


@pytest.mark.parametrize("seed", range(6))
def test_random_faults_never_double_or_lose_anything(remote, clock, monkeypatch, seed):
    remote.configure(task={"assignments": 2, "auto_approve": "30d", "lifetime": "90d"})
    dice, commits = random.Random(seed), CommitFaults(monkeypatch, remote)
    post = ("post", remote.items(ITEMS), "--task", "objects", "--yes")
    honest, bonuses = [], {}

    def under_faults(*command):
        rate, salt = dice.choice((0, 0.2, 0.5, 1)), dice.random()

        def rule(operation, nth):
            own = random.Random(f"{salt} {operation} {nth}")
            return own.choice(FAULTS) if own.random() < rate else None

        remote.faults.rule = rule
        commits.countdown, commits.how = dice.randint(0, 12), dice.choice(("before", "after", "full"))
        survive(remote, *command)
        commits.countdown = 0
        remote.faults.clear()

    for step in range(30):
        action = dice.choice(("post", "post", "work", "work", "work", "review", "tick", "bonus", "wait"))
        if action == "work":
            saves = dice.random() < 0.75
            jobs = remote.work(dice.choice(WORKERS), dice.randint(1, 2), saves)
            honest += jobs * saves
        elif action == "wait":
            clock.advance(dice.choice((2, 25)) * HOUR)
        elif action == "bonus" and honest:
            bonus = (
                "workers",
                "bonus",
                dice.choice(honest).worker,
                "0.40",
                "--reason",
                f"Step {step}",
                "--yes",
            )
            under_faults(*bonuses.setdefault((f"Step {step}", 40), bonus))
            under_faults(*dice.choice(list(bonuses.values())))
        else:
            under_faults(*{"post": post, "review": ("review", "--yes")}.get(action, ("tick",)))
    clock.advance(25 * HOUR)
    remote.run(*post)
    honest += remote.work("ALAST")
    for command in (*bonuses.values(), ("review", "--yes"), ("tick",)):
        remote.run(*command)
    assert commits.struck
    assert_books_agree(remote, list(bonuses))
    assert {remote.market_statuses()[job.assignment] for job in honest} == {"Approved"}


@pytest.mark.parametrize("how", ["before", "after"])
def test_a_crash_at_each_commit_in_turn_is_recovered(remote, clock, monkeypatch, how):
    """Each command is run again and again, dying one commit later each time, until it gets through."""
    remote.configure(task={"assignments": 2, "auto_approve": "30d", "lifetime": "90d"})
    commits = CommitFaults(monkeypatch, remote)

    def until_done(*command):
        for nth in range(1, 40):
            commits.countdown, commits.how = nth, how
            code = survive(remote, *command)
            commits.countdown = 0
            if code is not None:
                return code
            clock.advance(25 * HOUR)
        return None

    assert until_done("post", remote.items(ITEMS), "--task", "objects", "--yes") == 0
    remote.work("AONE", ITEMS)
    remote.work("ACHEAT", saves=False)
    clock.advance(2 * HOUR)
    assert until_done("review", "--yes") == 0
    assert until_done("workers", "bonus", "AONE", "0.40", "--reason", "Thanks", "--yes") == 0
    assert commits.struck >= 8
    assert remote.counts("approved", "rejected") == (ITEMS, 1)
    assert_books_agree(remote, [("Thanks", 40)])


@pytest.mark.parametrize(
    "operation", ["ApproveAssignment", "RejectAssignment", "CreateAdditionalAssignmentsForHIT"]
)
def test_a_review_killed_between_a_call_and_its_commit_is_finished_once(remote, clock, spawn, operation):
    clock.advance(-2 * HOUR)  # the killed process runs on the real clock
    remote.configure(task={"assignments": 2})
    remote.post(ITEMS)
    remote.work("AONE", ITEMS)
    remote.work("ACHEAT", saves=False)
    clock.advance(2 * HOUR)
    remote.faults.on(operation, [1], lambda: run.kill())
    run = spawn(remote, "review", "--yes")
    assert run.wait() == -9
    remote.faults.clear()
    clock.advance(25 * HOUR)
    remote.run("tick")
    assert remote.counts("approved", "rejected") == (ITEMS, 1)
    assert_books_agree(remote, [])


def test_reconcile_repairs_what_was_done_behind_the_ledgers_back(remote):
    remote.post(1)
    (job,) = remote.work("AONE")
    remote.run("review", "reject", job.assignment, "--reason", "Blank.", "--yes")
    mturk = remote.exchange.mturk
    mturk.approve_assignment(AssignmentId=job.assignment, OverrideRejection=True)
    mturk.send_bonus(WorkerId="AONE", AssignmentId=job.assignment, BonusAmount="1.00", Reason="Sorry")
    assert remote.json("reconcile")["repaired"] == {"decisions": 1, "bonuses": 1}
    assert remote.counts("approved", "rewards", "bonuses") == (1, "0.15", "1.00")


def test_finished_hits_cost_no_further_calls(remote):
    remote.post(3)
    remote.work("AONE", 3)
    remote.run("tick")
    remote.faults.clear()
    assert remote.run("tick").out == ""
    assert remote.faults.calls == {}


def test_a_message_whose_fate_is_unknown_waits_for_a_person(remote):
    remote.post(1)
    remote.work("AONE")
    remote.faults.on("NotifyWorkers", [1], "lose_reply")
    assert (
        remote.attempt("workers", "notify", "AONE", "--subject", "Hi", "--message", "Hello", "--yes").code
        == 1
    )
    assert remote.attempt("tick").code == 1
    (call,) = remote.json("outbox")["calls"]
    assert remote.json("outbox", "--drop", call["id"]) == {"calls": []}
    assert remote.exchange.sql("SELECT count(*) FROM exchange_messages") == [(1,)]


def test_ctrl_c_in_the_middle_of_a_post_leaves_no_traceback_and_doubles_nothing(remote, spawn):
    remote.configure(marketplace=remote.config["marketplace"] | {"concurrency": 1})
    remote.faults.on("CreateHITWithHITType", [3], lambda: run.send_signal(signal.SIGINT))
    run = spawn(remote, "post", remote.items(30), "--task", "objects", "--yes", stderr=subprocess.PIPE)
    assert (b"Traceback" in run.stderr.read(), run.wait()) == (False, 130)
    remote.faults.clear()
    remote.post(30)
    assert remote.counts("hits") == (30,) == (remote.market_hits(),)


def test_a_disk_that_fills_loses_nothing_committed(lab, spawn):
    lab.post(2)
    before = lab.json("status")
    results = write_results(lab.folder / "large.csv", [result_row(number) for number in range(3000)])

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, 2**19))

    run = spawn(lab, "import", results, stderr=subprocess.PIPE, preexec_fn=leave_little_room)
    assert (run.stderr.read().startswith(b"error: The ledger"), run.wait()) == (True, 1)
    assert lab.json("status") == before
    assert lab.json("import", results)["files"][0]["new"] == 3000

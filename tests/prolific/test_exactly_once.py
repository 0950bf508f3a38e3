"""Lost replies, crashes and kills: one study, no place too many, and no payment twice."""

import random

import pytest

from crowdops.clock import DAY, HOUR
from tests.prolific.books import assert_books_agree, places
from tests.prolific.world import participant
from tests.support.crashes import FAULTS, CommitFaults, survive

pytestmark = pytest.mark.prolific


def bonus(person, reason):
    return ("workers", "bonus", person, "0.40", "--reason", reason, "--yes")


@pytest.mark.parametrize("fault", ["lose_request", "lose_reply"])
@pytest.mark.parametrize("operation", ["create_study", "change_study", "create_group", "move_study"])
def test_a_lost_call_while_posting_still_makes_one_study(lab, world, operation, fault):
    world.faults.on(operation, [1], fault)
    lab.post(4)
    assert places(world) == ("ACTIVE", 2, 2) and len(world.groups) == 2


def test_a_lost_reply_to_more_places_buys_them_once(lab, world):
    lab.post(2)
    world.faults.on("change_study", [2], "lose_reply")
    lab.post(6)
    assert places(world) == ("ACTIVE", 3, 3) and world.faults.calls["change_study"] <= 1


def test_a_lost_reply_to_a_request_to_return_asks_once(lab, world, crowd, clock):
    lab.post(2)
    ghost = crowd.start(1).complete("NOCODE")
    clock.advance(2 * HOUR)
    world.faults.on("request_return", [1], "lose_reply")
    lab.run("tick"), lab.run("tick")
    assert len(ghost.submission.return_requests) == 1


@pytest.mark.parametrize("operation", ["create_study", "move_study", "move_submission", "pay_bonus"])
def test_a_kill_between_a_call_and_its_commit_is_finished_once(lab, world, crowd, spawn, operation):
    def run(*command, kills_at):
        if operation in kills_at:
            world.faults.on(operation, [1], lambda: process.kill())
            process = spawn(lab, *command)
            assert process.wait() == -9
            world.faults.clear()
        lab.run(*command)

    run("post", lab.items(4), "--task", "objects", "--yes", kills_at=("create_study", "move_study"))
    sitting = crowd.work(1)
    run("review", "--yes", kills_at=["move_submission"])
    run(*bonus(participant(1), "Thanks"), kills_at=["pay_bonus"])
    assert places(world) == ("ACTIVE", 2, 1) and len(sitting.submission.bonuses) == 1
    assert_books_agree(lab, world)


def settle(lab, clock):
    """As a person would: wait, write off paid empty work, and send again the bonuses that do not show."""
    clock.advance(2 * HOUR)
    lab.attempt("tick")
    if empty := [row["assignment"] for row in lab.json("review", "held")["held_work"]]:
        lab.run("review", "reject", *empty, "--reason", "It is empty.", "--yes")
        lab.attempt("tick")
    for call in lab.json("outbox")["calls"]:
        assert (call["action"], call["state"]) == ("bonus", "held")
        lab.run("outbox", "--retry", call["id"], "--yes")


@pytest.mark.parametrize("how", ["before", "after"])
def test_a_crash_at_each_commit_in_turn_is_recovered(lab, world, crowd, clock, monkeypatch, how):
    commits = CommitFaults(monkeypatch, lab)

    def until_done(*command):
        for nth in range(1, 60):
            commits.countdown, commits.how = nth, how
            code = survive(lab, *command)
            commits.countdown = 0
            if code is not None:
                return

    until_done("post", lab.items(4), "--task", "objects", "--yes")
    assert places(world) == ("ACTIVE", 2, 2)
    honest, idler = crowd.work(1), crowd.arrive(2).complete("NOCODE")
    for wait in (2 * HOUR, 7 * DAY):
        clock.advance(wait)
        until_done("review", "--yes")
    until_done(*bonus(participant(1), "Thanks"))
    settle(lab, clock)
    assert commits.struck > 30 and len(honest.submission.bonuses) == 1
    assert (idler.submission.status, len(idler.submission.return_requests)) == ("REJECTED", 1)
    assert lab.counts("open_slots") == (1,) and crowd.arrive(3).has_work
    assert_books_agree(lab, world)


@pytest.mark.parametrize("seed", range(3))
def test_random_faults_and_conduct_never_double_or_lose_anything(lab, world, crowd, clock, monkeypatch, seed):
    lab.configure(task={"assignments": 2})
    monkeypatch.setattr("crowdops.campaign.tick._refresh_report", lambda *_: None)
    world.bonus_delay = 60
    dice, commits = random.Random(seed), CommitFaults(monkeypatch, lab)
    post = ("post", lab.items(8), "--task", "objects", "--yes")
    honest, idle, bonuses = [], [], []

    def under_faults(*command):
        rate, salt = dice.choice((0, 0.1, 0.3, 0.6)), dice.random()

        def rule(operation, nth):
            own = random.Random(f"{salt} {operation} {nth}")
            return own.choice(FAULTS) if own.random() < rate else None

        world.faults.rule = rule
        commits.countdown, commits.how = dice.randint(0, 30), dice.choice(("before", "after", "full"))
        survive(lab, *command)
        commits.countdown = 0
        world.faults.clear()

    def take_part(sitting):
        conduct = dice.choice(("works", "works", "works", "forgets the code", "returns", "leaves", "idles"))
        if conduct == "idles":
            idle.append((sitting.arrive() if dice.random() < 0.5 else sitting).complete("NOCODE"))
        elif not sitting.arrive().has_work or conduct == "returns":
            sitting.give_back()
        elif conduct != "leaves":
            honest.append(sitting.hand_in().complete() if conduct == "works" else sitting.hand_in())

    for step in range(40):
        action = dice.choice(("post", "post", "work", "work", "work", "review", "tick", "bonus", "wait"))
        if action == "work" and (sitting := crowd.start(dice.randrange(5))):
            take_part(sitting)
        elif action == "wait":
            clock.advance(dice.choice((2 * HOUR, 4 * DAY)))
            if idle and dice.random() < 0.4:
                idle.pop().give_back()
        elif action == "bonus" and honest:
            bonuses.append(bonus(dice.choice(honest).submission.participant, f"Step {step}"))
            under_faults(*bonuses[-1])
            under_faults(*dice.choice(bonuses))
        else:
            under_faults(*{"post": post, "review": ("review", "--yes")}.get(action, ("tick",)))
    lab.attempt(*post)
    for newcomer in range(100, 104):
        clock.advance(22 * DAY)
        settle(lab, clock)
        while sitting := crowd.start(newcomer):
            honest.append(sitting.arrive().hand_in().complete())
    for command in (*bonuses, ("tick",)):
        lab.attempt(*command)
    clock.advance(HOUR)
    assert commits.struck
    assert_books_agree(lab, world)
    assert {sitting.submission.status for sitting in honest} == {"APPROVED"}
    assert len(honest) == 8 and lab.json("status")["item_states"]["answered"] == 8
    assert sum(len(s.bonuses) for s in world.submissions.values()) == len(bonuses)
    assert len(world.studies) == 1 and crowd.start(200) is None

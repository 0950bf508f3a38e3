"""Bonuses, fees, tax, the currency and the token."""

import logging
from fractions import Fraction

import pytest

from crowdops.clock import HOUR, MINUTE
from tests.prolific.api import error
from tests.prolific.books import assert_books_agree
from tests.prolific.world import participant

pytestmark = pytest.mark.prolific
BONUS = ("workers", "bonus", participant(1), "0.30", "--reason", "Careful work", "--yes")


@pytest.fixture
def paid(lab, crowd):
    """Gives the bonuses that Prolific has been told to pay on one approved sitting."""
    lab.post(2)
    submission = crowd.work(1).submission
    lab.run("review", "--yes")
    return lambda: [amount for _, amount in submission.bonuses]


def test_a_bonus_goes_in_whole_units_once_with_its_reason(lab, world, paid):
    lab.run(*BONUS)
    assert "Already paid" in lab.run(*BONUS).out
    assert paid() == [30] and [m["body"] for m in world.messages] == [
        "We have sent you a bonus: Careful work"
    ]
    assert_books_agree(lab, world)


def test_a_bonus_whose_reply_was_lost_is_found_and_not_paid_again(lab, world, clock, paid):
    world.bonus_delay = 5 * MINUTE
    world.faults.on("pay_bonus", [1], "lose_reply")
    assert "does not show it as paid yet" in lab.attempt(*BONUS).err
    lab.attempt(*BONUS), lab.attempt("tick")
    assert paid() == [30] and lab.counts("bonuses", "committed") == ("0.00", "0.42")
    clock.advance(10 * MINUTE)
    lab.run("tick")
    assert paid() == [30]
    assert_books_agree(lab, world)


def test_a_bonus_that_never_shows_is_held_for_a_person(lab, world, clock, paid):
    lab.run(*BONUS)  # an equal, earlier one must not be taken for it
    world.faults.on("pay_bonus", [1], "lose_request")
    lab.attempt(*BONUS, "--again")
    clock.advance(2 * HOUR)
    assert "crowdops outbox" in lab.attempt("tick").err
    (call,) = lab.json("outbox")["calls"]
    assert call["state"] == "held" and paid() == [30]
    lab.run("outbox", "--retry", call["id"], "--yes")
    assert paid() == [30, 30]
    assert_books_agree(lab, world)


def test_retrying_a_held_bonus_that_has_shown_since_pays_nothing(lab, world, clock, paid):
    world.bonus_delay = 3 * HOUR
    world.faults.on("pay_bonus", [1], "cut_reply")
    lab.attempt(*BONUS)
    clock.advance(2 * HOUR)
    lab.attempt("tick")
    clock.advance(2 * HOUR)
    lab.run("outbox", "--retry", lab.json("outbox")["calls"][0]["id"], "--yes")
    assert paid() == [30]
    assert_books_agree(lab, world)


@pytest.mark.parametrize(
    ("operation", "fault"),
    [("set_up_bonus", "lose_reply"), ("pay_bonus", "throttle"), ("pay_bonus", "no_funds")],
)
def test_a_bonus_that_certainly_was_not_paid_goes_again_by_itself(lab, world, paid, operation, fault):
    world.faults.on(operation, [1], fault)
    lab.attempt(*BONUS)
    lab.run("tick")
    assert paid() == [30]


def test_reconcile_books_a_bonus_paid_on_prolifics_own_site(lab, world, paid):
    next(iter(world.submissions.values())).bonuses.append((0, 55))
    assert lab.json("reconcile")["repaired"]["bonuses"] == 1
    assert lab.json("reconcile")["repaired"] == {}
    assert_books_agree(lab, world)


def test_compensation_is_a_study_for_one_person(lab, world, crowd):
    lab.run("workers", "compensate", participant(7), "1.50", "--reason", "Our site was down.", "--yes")
    assert crowd.start(1) is None
    crowd.arrive(7).press("submit", fields=[["claimed", "yes"]]).complete()
    lab.run("tick")
    assert lab.counts("rewards") == ("1.50",)
    assert_books_agree(lab, world)


def test_fees_and_tax_are_prolifics_own_to_the_penny_and_shown_in_its_currency(lab, world, crowd):
    lab.configure(task={"reward": "0.61"})
    lab.post(6)
    world.fee = Fraction(3, 7)  # not what was quoted
    for number in range(3):
        crowd.work(number)
        lab.run("review", "--yes")
        assert_books_agree(lab, world)
    cost = lab.json("cost")
    assert [cost[name] for name in ("currency", "rewards", "fees", "tax")] == ["GBP", "1.83", "0.94", "0.16"]
    assert "The fees include 0.16 GBP of tax" in lab.run("cost").out
    lab.run("report")
    page = (lab.folder / "reports" / "campaign.html").read_text(encoding="utf-8")
    assert "£2.77" in page and "$2" not in page and "$0" not in page
    lab.run("tick")
    world.faults.clear()
    assert lab.run("tick").out == "" and not world.faults.calls


def test_the_token_reaches_no_file_log_or_error(lab, world, crowd, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    said = [lab.post(4)]
    crowd.work(1)
    monkeypatch.setitem(world.faults.refusals, "echo", error(f"Bad header: Token {world.token}"))
    world.faults.on("move_submission", [1], "echo")
    said += [lab.attempt("tick"), lab.attempt("review", "held"), lab.attempt("report"), lab.attempt("status")]
    assert "Token [token]" in said[1].err
    for token, complaint in (
        (f"{world.token}x", "does not accept the token"),
        (f"{world.token}\nx", "Set the environment variable PROLIFIC_TOKEN"),
        ("", "Set the environment variable PROLIFIC_TOKEN"),
    ):
        monkeypatch.setenv("PROLIFIC_TOKEN", token)
        said.append(lab.attempt("review", "--yes"))
        assert said[-1].code == 1 and complaint in said[-1].err
    files = [path.read_bytes().decode("latin-1") for path in lab.folder.rglob("*") if path.is_file()]
    assert not [text for text in (*files, caplog.text, *map(repr, said)) if world.token in text]

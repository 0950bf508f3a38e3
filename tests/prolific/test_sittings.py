"""Arrivals, and every way in which a sitting can end."""

import json

import pytest

from crowdops.clock import DAY, HOUR, MINUTE
from tests.prolific.books import assert_books_agree, places
from tests.prolific.crowd import Sitting
from tests.prolific.world import new_id, participant

pytestmark = pytest.mark.prolific


def test_a_finished_sitting_is_approved_and_booked_under_prolifics_ids(
    each_database, lab, world, crowd, clock
):
    lab.post(4)
    sitting = crowd.arrive(1)
    clock.advance(5 * MINUTE)
    sitting.hand_in()
    assert lab.json("review", "--yes")["findings"] == []  # Prolific lets nobody approve it yet
    assert lab.counts("open_slots") == (2,)
    sitting.complete()
    assert lab.json("review", "--yes")["sent"] == {"approve": 1}
    assert lab.sql("SELECT market_id, worker_id, work_seconds FROM assignments") == [
        (sitting.id, participant(1), 300)
    ]
    assert "£1.00" in sitting.send("GET", "/history").text
    assert lab.json("payouts") == {"owed": []}
    assert_books_agree(lab, world)


def test_a_link_that_prolific_does_not_confirm_shows_no_work(lab, world, crowd):
    lab.post(4)
    real = crowd.start(1).submission
    link = world.link(real)
    for wrong in (
        link.replace(real.participant, participant(2)),
        link.replace(real.id, new_id()),
        link.replace(real.study, new_id()),
        link.replace(real.id, "{{%SESSION_ID%}}"),
        link.partition("?")[0],
    ):
        reply = crowd.client.get(wrong)
        assert reply.status_code == 404 and "set-cookie" not in reply.headers
    assert lab.market_statuses() == {}


def test_an_arrival_during_an_outage_is_asked_to_try_again(lab, world, crowd):
    lab.post(2)
    world.faults.on("get_submission", range(999), "unavailable")
    sitting = crowd.arrive(1)
    assert sitting.page.status_code == 503 and lab.market_statuses() == {}
    world.faults.clear()
    assert sitting.arrive().has_work


def test_following_the_link_again_gives_the_same_items_and_then_the_code(lab, crowd):
    lab.post(4)
    sitting = crowd.arrive(1)
    again = Sitting(crowd, sitting.submission).arrive()
    assert again.items == sitting.items == ["item-0", "item-1"]
    sitting.hand_in()
    assert 'id="code"' in again.arrive().page.text
    assert crowd.arrive(2).send("GET", f"/prolific/sittings/{sitting.id}").status_code == 404


def test_the_sites_own_members_cannot_take_a_studys_slots(lab, crowd):
    lab.post(2)
    assert lab.accept("AMEMBER") is None


def test_a_returning_participant_gets_new_items_until_they_have_had_them_all(lab, world, crowd):
    lab.configure(task={"assignments": 2})
    lab.post(4)
    assert crowd.work(1).had + crowd.work(1).had == [f"item-{n}" for n in range(4)]
    assert crowd.start(1) is None  # their last code kept them out, with no tick in between
    lab.post(6)
    assert crowd.work(1).had == ["item-4", "item-5"]


def test_an_arrival_who_has_had_every_item_is_asked_to_return_and_costs_nothing(lab, world, crowd):
    lab.configure(task={"assignments": 2})
    lab.post(2)
    crowd.work(1)
    second = crowd.arrive(1, filtered=False)
    assert "Nothing left for you" in second.page.text and 'id="code"' not in second.page.text
    second.give_back()
    crowd.work(2)
    lab.run("tick")
    assert lab.counts("approved", "assignments", "open_slots") == (2, 2, 0)
    assert_books_agree(lab, world)


def test_spare_places_are_paused_and_whoever_was_turned_away_is_never_rejected(lab, world, crowd, clock):
    lab.post(2)
    world.study["total_available_places"] = 3  # raised by hand on Prolific
    crowd.work(1)
    unlucky = crowd.arrive(2)
    assert not unlucky.has_work
    unlucky.complete("NOCODE")
    for wait in (0, 2 * HOUR, 8 * DAY):
        clock.advance(wait)
        lab.attempt("tick")
    assert places(world) == ("PAUSED", 3, 1)
    assert unlucky.submission.status == "AWAITING REVIEW" and unlucky.submission.return_requested
    assert "no fault of theirs" in lab.json("review", "held")["held_work"][0]["reason"]
    unlucky.give_back()
    lab.run("tick")
    assert places(world)[0] == "PAUSED" and lab.counts("open_slots", "held") == (0, 0)


@pytest.mark.parametrize("code", ["NOCODE", "WRONG123"])
def test_finished_work_is_paid_with_no_code_or_a_wrong_one(lab, world, crowd, code):
    lab.post(2)
    sitting = crowd.arrive(1).hand_in().complete(code)
    lab.run("review", "--yes")
    assert sitting.submission.status == "APPROVED"


def test_someone_who_completes_on_prolific_first_can_still_finish_the_work(lab, world, crowd):
    lab.post(2)
    sitting = crowd.arrive(1).complete("NOCODE")
    lab.run("tick")
    sitting.hand_in()
    lab.run("tick")
    assert lab.counts("approved", "usable") == (1, 1)


def test_finished_work_that_timed_out_on_prolific_is_paid_and_not_bought_again(lab, world, crowd, clock):
    lab.post(2)
    sitting = crowd.arrive(1).hand_in()
    clock.advance(2 * HOUR)
    assert "your work is saved" in sitting.arrive().page.text
    lab.run("tick")
    assert sitting.submission.status == "APPROVED" and crowd.start(2) is None
    assert_books_agree(lab, world)


def test_a_slow_participant_can_finish_after_a_time_out_unless_replaced(lab, world, crowd, clock):
    lab.post(4)
    replaced, slow = crowd.arrive(1), crowd.arrive(2)
    clock.advance(2 * HOUR)
    assert crowd.work(3).had == ["item-0", "item-1"]
    assert "gone to someone else" in replaced.arrive().page.text
    assert "not finished" in slow.press("submit", fields=[["label", "late"]]).page.text
    assert slow.go_on().hand_in().had == ["item-2", "item-3"]
    lab.run("tick")
    assert (replaced.submission.status, slow.submission.status) == ("TIMED-OUT", "APPROVED")
    assert_books_agree(lab, world)


@pytest.mark.parametrize("ticks_between", [0, 2])
@pytest.mark.parametrize("how", ["returns", "times out", "withdraws finished work"])
def test_a_place_and_its_slot_reopen_once(lab, world, crowd, clock, how, ticks_between):
    lab.post(4)
    first = crowd.arrive(1)
    if how == "times out":
        clock.advance(2 * HOUR)
    elif how == "returns":
        first.give_back()
    else:
        first.hand_in().complete()
        assert lab.counts("submitted") == (1,)
        first.give_back()
    for _ in range(ticks_between):
        lab.run("tick")
    assert sorted(crowd.work(2).had + crowd.work(3).had) == [f"item-{n}" for n in range(4)]
    lab.run("tick")
    assert places(world) == ("COMPLETED", 2, 0)
    assert lab.counts("approved", "usable", "rejected", "committed") == (2, 2, 0, "0.00")
    assert_books_agree(lab, world)


def test_a_return_from_a_full_study_starts_it_again(lab, world, crowd):
    lab.post(4)
    first, _ = crowd.work(1), crowd.work(2)
    first.give_back()
    assert lab.counts("returned") == (1,) and places(world)[0] == "AWAITING REVIEW"  # showing sends nothing
    lab.run("workers", "notify", participant(2), "--subject", "Hello", "--message", "Thanks", "--yes")
    assert places(world) == ("ACTIVE", 2, 1)
    assert crowd.start(1) is None and crowd.work(3).had == first.had


def test_a_completed_study_that_cannot_be_started_gets_a_place_that_is_never_filled(lab, world, crowd):
    lab.post(2)
    crowd.work(1).give_back()
    lab.run("tick")
    crowd.work(2)
    lab.run("tick")
    assert places(world) == ("PAUSED", 2, 1)
    assert_books_agree(lab, world)


def test_stopping_on_our_site_keeps_the_way_back_to_the_same_items(lab, crowd):
    lab.post(4)
    sitting = crowd.arrive(1).press("return")
    assert "please <b>return</b>" in sitting.page.text
    assert sitting.go_on().items == ["item-0", "item-1"]


@pytest.mark.parametrize("has_links", [True, False])
def test_every_page_of_submissions_is_read(lab, world, crowd, has_links):
    world.page_size, world.has_links = 2, has_links
    lab.post(8)
    for number in range(4):
        crowd.work(number)
    assert lab.json("review", "--yes")["approved"] == 4


def pose(x):
    shape = {"center": [x, 0, 0.6], "size": [0.08, 0.1, 0.08], "rotation": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}
    return {name: json.dumps(value) for name, value in shape.items()}


def disputing(*items):
    return lambda item: pose(0.5 if item in items else 0)


def test_items_that_need_one_more_answer_share_a_sitting(lab, world, crowd):
    lab.configure(task={"labels": "pose", "assignments": 2})
    lab.post(4)
    crowd.work(1, disputing()), crowd.work(2, disputing("item-0"))
    assert "1 item(s) need one more answer" in lab.run("tick").out
    assert places(world) == ("ACTIVE", 4, 2)  # half a sitting waits for what the others bring
    crowd.work(3, disputing()), crowd.work(4, disputing("item-3"))
    lab.run("tick")
    assert places(world) == ("ACTIVE", 5, 1)
    assert [crowd.start(number) for number in (1, 2, 3, 4)] == [None] * 4
    assert crowd.work(5, disputing()).had == ["item-0", "item-3"]


def test_a_last_lone_item_is_bought_at_full_pay_if_the_budget_allows(lab, world, crowd):
    lab.configure(budget="4.19", task={"labels": "pose", "assignments": 2})
    lab.post(2)
    crowd.work(1, disputing()), crowd.work(2, disputing("item-1"))
    assert "budget is reached" in lab.attempt("tick").err
    assert places(world) == ("COMPLETED", 2, 0)
    lab.configure(budget="4.20")
    lab.run("tick")
    assert crowd.work(3, disputing()).had == ["item-1"]
    lab.attempt("tick")
    assert lab.counts("rewards", "total") == ("3.00", "4.20")

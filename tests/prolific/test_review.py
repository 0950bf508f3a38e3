"""Missing and partial work: returns first, rejections last, and Prolific's own decisions."""

import pytest

from crowdops.clock import DAY, HOUR, MINUTE
from tests.prolific.books import assert_books_agree, places
from tests.prolific.world import participant

pytestmark = pytest.mark.prolific
LINKED = {"kind": "link", "url": "https://tool.example.org/", "annotations": "saved.jsonl", "template": None}


@pytest.fixture
def idler(lab, crowd, clock):
    """Someone who completed on Prolific with no work, while another's arrived, and was asked to return."""
    lab.post(4)
    idler = crowd.arrive(1).complete("NOCODE")
    crowd.work(2)
    clock.advance(2 * HOUR)
    assert "1 approved, 0 rejected, 1 asked to return" in lab.run("review", "--yes").out
    return idler


def test_a_sitting_with_no_work_is_asked_once_to_return_and_leaves_no_mark(lab, world, crowd, clock, idler):
    clock.advance(6 * DAY)
    lab.run("tick")
    assert len(idler.submission.return_requests) == 1 and idler.submission.status == "AWAITING REVIEW"
    idler.give_back()
    lab.run("tick")
    assert lab.counts("returned", "rejected", "open_slots") == (1, 0, 1)
    assert crowd.work(3).had == ["item-0", "item-1"]
    assert lab.json("report")["approval_rate"] == 1


def test_unreturned_after_a_week_it_is_rejected_by_prolifics_rules(lab, world, crowd, clock, idler):
    clock.advance(7 * DAY)
    lab.run("tick"), lab.run("tick")
    rejection = idler.submission.rejection
    assert rejection["rejection_category"] == "NO_DATA" and "reached us empty" in rejection["message"]
    assert lab.counts("rejected", "open_slots") == (1, 1)
    assert crowd.start(1) is None and crowd.work(3).had == ["item-0", "item-1"]
    lab.run("tick")
    assert crowd.start(4) is None
    assert_books_agree(lab, world)


def test_a_rejection_past_prolifics_limit_is_held_and_not_tried_again(lab, world, clock, idler):
    world.rejection_limit = 0
    clock.advance(7 * DAY)
    assert "rejection limit" in lab.attempt("tick").err
    world.faults.clear()
    lab.run("tick")
    assert not world.faults.calls["move_submission"]
    assert lab.counts("held", "rejected", "open_slots") == (1, 0, 0)


def test_after_21_days_prolific_has_paid_so_the_ledger_says_so_and_buys_the_items_again(
    lab, world, crowd, clock, idler
):
    clock.advance(21 * DAY)
    lab.run("tick")
    assert lab.counts("approved", "usable", "rejected") == (2, 1, 0)
    assert ("approved automatically",) in lab.sql(
        "SELECT reason FROM decisions WHERE made_by = 'marketplace'"
    )
    assert places(world) == ("ACTIVE", 3, 1) and crowd.work(3).had == ["item-0", "item-1"]
    assert_books_agree(lab, world)


def test_empty_work_that_was_paid_while_held_calls_a_person_so_its_items_go_on(lab, crowd, clock):
    lab.post(2)
    ghost = crowd.start(1).complete("NOCODE")
    clock.advance(22 * DAY)
    assert "1 paid assignment(s) are still held" in lab.attempt("tick").err
    lab.run("review", "reject", ghost.id, "--reason", "It is empty.", "--yes")
    lab.run("tick")
    assert crowd.work(2).had == ["item-0", "item-1"]


def test_the_clock_alone_never_books_a_sitting_as_paid(lab, world, clock, idler):
    idler.give_back()
    clock.advance(40 * DAY)
    world.faults.on("get_study", range(999), "unavailable")
    assert lab.counts("approved", "submitted") == (1, 1)
    world.faults.clear()
    assert lab.counts("approved", "returned") == (1, 1)


def test_a_return_just_before_our_rejection_stands(lab, world, clock, idler):
    clock.advance(7 * DAY)
    world.faults.rule = lambda operation, nth: (
        idler.give_back() and None if operation == "move_submission" else None
    )
    assert lab.json("review", "--yes")["sent"]["overtaken"] == 1
    assert lab.counts("returned", "rejected", "open_slots") == (1, 0, 1)


def test_a_completion_from_someone_who_never_arrived_takes_one_slot_until_returned(lab, world, crowd, clock):
    lab.post(4)
    ghost = crowd.start(1).complete("NOCODE")
    clock.advance(2 * HOUR)
    lab.run("tick")
    assert ghost.submission.return_requested and lab.counts("submitted", "open_slots") == (1, 1)
    clock.advance(8 * DAY)
    lab.run("tick")
    assert "nothing shows that saving worked" in lab.json("review", "held")["held_work"][0]["reason"]
    ghost.give_back()
    lab.run("tick")
    assert places(world) == ("ACTIVE", 2, 2) and lab.counts("open_slots") == (2,)


def test_partial_work_is_held_and_a_person_is_called_before_it_auto_approves(lab, world, crowd, clock):
    lab.post(2)
    partial = crowd.work(1, lambda item: {"label": "cat" * (item == "item-0")})
    clock.advance(2 * HOUR)
    lab.run("tick")
    assert "only 1 of its 2 items" in lab.json("review", "held")["held_work"][0]["reason"]
    clock.advance(20 * DAY)
    assert "will be approved automatically" in lab.attempt("tick").err
    lab.run("review", "return", partial.id, "--reason", "One item is blank.", "--yes")
    assert partial.submission.return_requests == [["One item is blank."]]


def test_a_persons_rejection_has_its_ground_and_a_long_enough_message_and_can_be_undone(lab, world, crowd):
    lab.post(4)
    sitting = crowd.work(1)
    lab.run("review", "reject", sitting.id, "--reason", "Scribbles.", "--ground", "low-effort", "--yes")
    assert sitting.submission.rejection["rejection_category"] == "LOW_EFFORT"
    assert sitting.submission.rejection["message"].startswith("Scribbles.")
    assert lab.counts("open_slots") == (2,)
    sitting.page = sitting.send("GET", "/history")
    sitting.send("POST", f"/history/{sitting.id}/dispute", data={"csrf": sitting.csrf, "text": "I tried."})
    assert lab.counts("held") == (1,)
    lab.run("review", "approve", sitting.id, "--yes")
    assert places(world) == ("ACTIVE", 2, 1) and lab.counts("open_slots", "usable") == (1, 1)
    assert_books_agree(lab, world)


def test_timed_out_and_empty_is_let_go_with_no_rejection(lab, world, crowd, clock):
    lab.post(2)
    sitting = crowd.arrive(1).hand_in(lambda item: {"label": ""})
    clock.advance(2 * HOUR)
    lab.run("tick")
    assert sitting.submission.status == "TIMED-OUT" and lab.counts("returned", "open_slots") == (1, 1)
    assert crowd.arrive(2).has_work


def test_decisions_made_on_prolifics_own_site_are_followed(lab, world, crowd):
    lab.post(6)
    crowd.work(1).submission.status, crowd.work(2).submission.status = "APPROVED", "REJECTED"
    lab.run("tick")
    assert lab.counts("approved", "usable", "rejected", "open_slots") == (1, 1, 1, 2)
    assert_books_agree(lab, world)


def test_an_outside_store_that_may_have_failed_costs_nobody_their_pay(lab, world, crowd, clock):
    lab.configure(task=LINKED)
    lab.post(4)
    sittings = [crowd.work(1), crowd.work(2)]
    clock.advance(9 * DAY)
    lab.run("tick")
    assert lab.counts("held") == (2,) and not any(s.submission.return_requested for s in sittings)


def test_work_returned_at_our_request_is_paid_if_its_annotation_turns_up(lab, world, crowd, clock):
    lab.configure(task=LINKED | {"bundle": 1})
    lab.post(3)
    asked, withdrawn = crowd.work(1), crowd.work(2).give_back()
    for number in (3, 4):
        lab.save(crowd.work(number).had[0], participant(number))
    clock.advance(2 * HOUR)
    lab.run("tick")
    assert asked.submission.return_requested
    asked.give_back()
    lab.run("tick")
    lab.save(asked.had[0], participant(1)), lab.save(withdrawn.had[0], participant(2))
    lab.run("tick")
    assert (asked.submission.status, withdrawn.submission.status) == ("APPROVED", "RETURNED")


def test_an_empty_second_sitting_is_not_paid_for_what_the_first_saved(lab, world, crowd, clock):
    lab.configure(task=LINKED | {"bundle": 1, "assignments": 2})
    lab.post(1)
    lab.save(crowd.work(1).had[0], participant(1))
    second = crowd.arrive(1, filtered=False).complete("NOCODE")
    clock.advance(2 * HOUR)
    lab.run("tick")
    assert lab.counts("approved") == (1,) and second.submission.return_requested


def test_a_median_pace_below_the_floor_calls_for_a_top_up(lab, world, crowd, clock):
    lab.post(10)
    sittings = [crowd.arrive(number) for number in range(5)]
    clock.advance(12 * MINUTE)
    for sitting in sittings:
        sitting.hand_in().complete()
    assert "workers top-up --task objects --wage 6.00" in lab.attempt("tick").err
    lab.run("workers", "top-up", "--task", "objects", "--wage", "6.00", "--yes")
    assert [amount for s in sittings for _, amount in s.submission.bonuses] == [20] * 5
    clock.advance(2 * DAY)
    lab.run("tick")
    assert_books_agree(lab, world)

"""When a missing annotation is a rejection, and when it may be our fault."""

import pytest

from crowdops.campaign.rules import Attempt, Evidence, judge
from crowdops.clock import HOUR

MISS = Attempt("suspect", "cup", 0, saved=False)
WORKING = [Attempt("other", "bowl", 10, saved=True)]


def verdict(others, attempts=(MISS,), now=2 * HOUR, strays=(), fault=None):
    everything = [*attempts, *others]
    saved = {(each.item, each.worker) for each in everything if each.saved} | set(strays)
    return judge(attempts, ["cup"], Evidence(lambda: everything, saved, fault), now, HOUR)


def others(saved, missed, at=10):
    return [Attempt(f"w{n}", f"item{n}", at, n < saved) for n in range(saved + missed)]


def test_saved_work_is_approved_at_once_whatever_else_is_wrong():
    assert verdict([], [MISS._replace(saved=True)], now=0, fault="down").action == "approve"


def test_a_miss_waits_out_the_grace_period_and_is_then_rejected_with_a_reason():
    assert verdict(WORKING, now=HOUR - 1).action == "wait"
    action, reason = verdict(WORKING, now=HOUR)
    assert (action, "(cup)" in reason) == ("reject", True)


@pytest.mark.parametrize(
    ("neighbours", "action"),
    [
        (others(2, 2), "reject"),
        (others(2, 3), "hold"),
        (others(1, 0, at=-HOUR), "reject"),
        (others(9, 0, at=HOUR + 1), "hold"),
        ([Attempt("suspect", "bowl", 10, saved=True)], "hold"),
    ],
)
def test_a_rejection_needs_half_of_other_workers_saves_within_the_hour(neighbours, action):
    assert verdict(neighbours).action == action


def test_an_item_that_several_tried_and_none_saved_may_be_broken():
    second = Attempt("second", "cup", 5 * HOUR, saved=False)
    assert "may be broken" in verdict([*WORKING, second]).reason
    assert verdict([*WORKING, second._replace(saved=True)]).action == "reject"


@pytest.mark.parametrize(
    ("saves", "misses", "action"), [(50, 0, "hold"), (49, 0, "reject"), (50, 10, "reject")]
)
def test_a_long_clean_record_earns_a_hold(saves, misses, action):
    record = [Attempt("suspect", f"old{n}", -9 * HOUR, n < saves) for n in range(saves + misses)]
    assert verdict(WORKING + record).action == action


def test_an_annotation_under_an_id_that_nobody_submitted_may_be_a_typo():
    assert "mistyped" in verdict(WORKING, strays=[("cup", "suspcet")]).reason
    assert verdict(WORKING, strays=[("bowl", "suspcet")]).action == "reject"


def test_an_unreadable_store_and_a_half_saved_bundle_are_held():
    assert verdict(WORKING, fault="page 2 failed").action == "hold"
    assert verdict(WORKING, [MISS, Attempt("suspect", "fork", 0, saved=True)]).action == "hold"

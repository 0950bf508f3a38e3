import sys
from functools import partial

import pytest

from crowdops.errors import InputError
from tests.pose.helpers import answer, settle, turn

thesis = partial(settle, rule="thesis")
FAR, FARTHER = (0.3, 0, 0), (0.6, 0, 0)


def test_two_answers_are_not_enough_even_if_they_agree():
    assert thesis(answer("A"), answer("B")).status == "needs_more"


def test_of_the_agreeing_answers_the_best_2d_iou_wins():
    winner = answer("C", (0.005, 0, 0), iou_2d=0.8)
    result = thesis(answer("A", FAR, iou_2d=0.99), answer("B", iou_2d=0.6), winner)
    assert (result.status, result.used, result.set_aside) == ("agreed", ["B", "C"], ["A"])
    assert result.pose["center"] == winner["center"]


@pytest.mark.parametrize("score", [{}, {"iou_2d": 0.7}])
def test_ties_and_missing_2d_iou_go_to_the_earliest(score):
    rows = [answer("A", FAR, **score), answer("B", (0.004, 0, 0), **score), answer("C", **score)]
    assert thesis(*rows).pose["center"] == rows[1]["center"]


def test_answers_after_the_item_was_settled_do_not_count():
    rows = [answer("A", FAR), answer("B", FARTHER), answer("C"), answer("D"), answer("E", FAR, iou_2d=1)]
    assert thesis(*rows).used == ["C", "D"]


def test_spin_is_aligned_before_the_boxes_of_round_objects_are_compared():
    # Aligned, these overlap by 0.54. As given, they overlap by under 0.5.
    rows = [answer("A"), answer("B", (0, 0.03, 0), turn(y=45)), answer("C", FAR)]
    assert thesis(*rows).status == "agreed"
    assert thesis(*[row | {"category": "teapot"} for row in rows]).status == "needs_more"


@pytest.mark.parametrize(("degrees", "status"), [(29, "agreed"), (31, "needs_more")])
def test_thin_objects_must_agree_within_thirty_degrees(degrees, status):
    rows = [answer("A"), answer("B", rotation=turn(x=degrees)), answer("C", FAR)]
    assert thesis(*[row | {"category": "cell phone"} for row in rows]).status == status


def test_an_item_is_given_up_at_the_cap():
    assert thesis(answer("A"), answer("B", FAR), answer("C", FARTHER), max_answers=3).status == "unresolved"


def test_asking_for_pytorch3d_without_it_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="Install it, or leave out --iou"):
        thesis(answer("A"), iou="pytorch3d")

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection
from scipy.spatial.transform import Rotation

from crowdops import box3d_overlap, box_iou
from crowdops.pose.poses import Poses
from tests.pose.helpers import turn

CUBE = ([0, 0, 0], [1, 1, 1], np.eye(3))
patient = settings(max_examples=150)


def triples(low, high):
    return st.tuples(*[st.floats(low, high)] * 3).map(np.array)


# Right angles make the faces that touch and share planes.
angles = st.one_of(st.sampled_from([0.0, 90.0, 180.0, 45.0, 1e-9]), st.floats(-180, 180))
rotations = st.tuples(angles, angles, angles).map(lambda a: Rotation.from_euler("xyz", a, True).as_matrix())
boxes = st.tuples(triples(-0.5, 0.5), triples(0.001, 2), rotations)


def volume_by_qhull(*pair):
    planes = np.array(
        [
            [*(sign * axis), -sign * axis @ center - edge / 2]
            for center, size, rotation in pair
            for axis, edge in zip(rotation.T, size, strict=True)
            for sign in (1, -1)
        ]
    )
    deepest = linprog([0, 0, 0, -1], np.c_[planes[:, :3], np.ones(12)], -planes[:, 3], bounds=(None, None)).x
    return (
        ConvexHull(HalfspaceIntersection(planes, deepest[:3]).intersections).volume if deepest[3] > 0 else 0
    )


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (([0.5, 0, 0], [1, 1, 1], np.eye(3)), 1 / 3),
        (([1, 0, 0], [1, 1, 1], np.eye(3)), 0),
        (([5, 5, 5], [1, 1, 1], np.eye(3)), 0),
        (([0.25, 0.25, 0.25], [0.5, 0.5, 0.5], np.eye(3)), 1 / 8),
        (([0, 0, 0], [4, 4, 4], turn(10, 20, 30)), 1 / 64),
        (([0, 0, 0], [1, 1, 1], turn(y=45)), 0.5**0.5),
        (([0, 0, 0], [1, 1, 1], turn(z=90)), 1),
    ],
)
def test_known_overlaps_are_exact(other, expected):
    assert box_iou(*CUBE, *other) == pytest.approx([expected], abs=1e-14)


def test_random_pairs_match_an_independent_method():
    random = np.random.default_rng(0)
    a, b = (
        (
            random.normal(0, 0.2, (60, 3)),
            random.uniform(0.02, 1.5, (60, 3)),
            Rotation.random(60, seed).as_matrix(),
        )
        for seed in (1, 2)
    )
    shared = np.array([volume_by_qhull([x[i] for x in a], [x[i] for x in b]) for i in range(60)])
    assert 40 < (shared > 0).sum() < 60
    assert ((box_iou(*a, *b) == 0) == (shared == 0)).all()
    assert box_iou(*a, *b) == pytest.approx(shared / (a[1].prod(1) + b[1].prod(1) - shared), abs=1e-10)


@patient
@given(boxes, boxes)
def test_iou_is_symmetric_and_between_zero_and_one(a, b):
    (value,) = box_iou(*a, *b)
    assert 0 <= value <= 1
    assert box_iou(*b, *a)[0] == pytest.approx(value, abs=1e-9)


@patient
@given(boxes, st.floats(0, 1.5), st.integers(0, 2))
def test_a_box_slid_along_its_own_edge_keeps_the_share_that_it_should(box, share, axis):
    center, size, rotation = box
    moved = center + share * size[axis] * rotation[:, axis]
    assert box_iou(*box, moved, size, rotation)[0] == pytest.approx(max(1 - share, 0) / (1 + share), abs=1e-9)


@patient
@given(boxes, boxes, rotations, triples(-100, 100), st.sampled_from([1e-6, 1, 1e6]))
def test_iou_does_not_depend_on_the_frame_or_the_unit(a, b, rotation, offset, unit):
    moved = [((rotation @ c + offset) * unit, s * unit, rotation @ r) for c, s, r in (a, b)]
    assert box_iou(*moved[0], *moved[1]) == pytest.approx(box_iou(*a, *b), abs=1e-9)


def test_corners_give_the_volume_and_iou_of_every_pair():
    corners = np.array(
        [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]
    )
    volumes, ious = box3d_overlap([corners, 2 * corners], [corners, corners + 0.5, corners * (1, 1, -1)])
    assert volumes == pytest.approx(np.array([[1, 1 / 8, 0], [1, 1, 0]]))
    assert ious == pytest.approx(np.array([[1, 1 / 15, 0], [1 / 8, 1 / 8, 0]]))


def test_a_knife_in_metres_and_single_precision_is_accepted():
    knife = Poses(np.array([[0.1, 0.2, 0.9]]), np.array([[0.02, 0.2, 0.002]]), turn(10, 50, 20)[None])
    corners = knife.corners().astype(np.float32)
    assert box3d_overlap(corners, corners)[1] == pytest.approx(1)


def test_no_pairs_give_no_values():
    nothing = np.empty((0, 3)), np.empty((0, 3)), np.empty((0, 3, 3))
    assert box_iou(*nothing, *nothing).shape == (0,)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (([0, np.nan, 0], [1, 1, 1], np.eye(3)), "center has a number that is not finite"),
        (([0, 0, 0], [1, 0, 1], np.eye(3)), "size must be above zero"),
        (([0, 0, 0], [1, np.inf, 1], np.eye(3)), "size has a number that is not finite"),
        (([0, 0, 0], [1, 1, 1], 2 * np.eye(3)), "no rotation matrix"),
        (([0, 0, 0], [1, 1, 1], -np.eye(3)), "mirror image"),
        (([0, 0], [1, 1, 1], np.eye(3)), "center_b must have the shape"),
        ((np.zeros((2, 3)), np.ones((3, 3)), np.eye(3)), "different numbers of boxes"),
    ],
)
def test_a_bad_box_is_refused_with_the_cause(other, cause):
    with pytest.raises(ValueError, match=cause):
        box_iou(*CUBE, *other)


def test_corners_out_of_order_are_refused():
    corners = Poses(np.zeros((1, 3)), np.ones((1, 3)), np.eye(3)[None]).corners()
    with pytest.raises(ValueError, match=r"boxes2\[0\] is no box"):
        box3d_overlap(corners, corners[:, [0, 1, 3, 2, 4, 5, 7, 6]])

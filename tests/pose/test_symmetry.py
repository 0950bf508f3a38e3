import numpy as np
import pytest
import trimesh
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from crowdops.config.categories import CategorySettings, merge_categories
from crowdops.pose.categories import BUILT_IN, ROUND, THICK, THIN, Category, find_category
from crowdops.pose.poses import Poses
from crowdops.pose.shapes import unit_mesh
from crowdops.pose.symmetry import pose_errors, to_matrices, to_quaternions
from tests.pose.helpers import turn

ROTATIONS, OTHERS = (Rotation.random(200, seed).as_matrix() for seed in (0, 1))


def angles(a, b, category):
    a, b = (Poses(np.zeros((len(r), 3)), np.ones((len(r), 3)), r) for r in (a, b))
    return pose_errors(a, b, [category] * len(a))[1]


def test_quaternions_round_trip_even_at_half_turns():
    rotations = np.array([*ROTATIONS, turn(x=180), turn(y=180), turn(z=180)])
    assert to_matrices(to_quaternions(rotations)) == pytest.approx(rotations, abs=1e-14)


def test_without_symmetry_the_angle_is_the_geodesic_one():
    expected = np.degrees(Rotation.from_matrix(ROTATIONS.mT @ OTHERS).magnitude())
    assert angles(ROTATIONS, OTHERS, THICK) == pytest.approx(expected)


def test_for_a_round_object_the_angle_is_that_between_the_axes():
    expected = np.degrees(np.arccos((ROTATIONS[:, :, 1] * OTHERS[:, :, 1]).sum(axis=1)))
    assert angles(ROTATIONS, OTHERS, ROUND) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("category", "change", "expected"),
    [
        (THICK, turn(), 0),
        (ROUND, turn(x=2) @ turn(y=170), 2),
        (ROUND, np.diag([1.0, -1, -1]), 180),
        (Category(symmetry="round", axis="z"), turn(z=77), 0),
        (Category(symmetry="flip"), turn(y=175), 5),
        (Category(symmetry="flip"), turn(x=180), 180),
        (Category(symmetry="flip", axis="all"), turn(x=170), 10),
    ],
)
def test_a_turn_counts_only_as_far_as_it_shows(category, change, expected):
    assert angles(ROTATIONS, ROTATIONS @ change, category) == pytest.approx(expected, abs=1e-9)


def test_categories_are_found_however_they_are_typed_and_unknown_ones_are_thick():
    assert [find_category(name) for name in ("Cell_Phone", " CUP ", "teapot")] == [THIN, ROUND, THICK]


def test_a_setting_changes_only_the_keys_that_it_names():
    merged = merge_categories(
        {"Cup": CategorySettings(min_iou=0.3), "book": CategorySettings(symmetry="flip")}
    )
    assert merged["cup"] == Category(min_iou=0.3, symmetry="round")
    assert merged["book"] == Category(symmetry="flip")


def test_nothing_is_round_about_all_axes():
    with pytest.raises(ValidationError, match="only with"):
        CategorySettings(symmetry="round", axis="all")


@pytest.mark.parametrize("name", [*BUILT_IN, "unknown"])
def test_each_stand_in_mesh_is_a_closed_solid_that_fills_the_unit_cube(name):
    mesh = trimesh.Trimesh(*unit_mesh(name), process=False)
    assert mesh.is_volume
    assert mesh.bounds == pytest.approx(np.array([[-0.5] * 3, [0.5] * 3]))

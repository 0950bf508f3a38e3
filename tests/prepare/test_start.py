import numpy as np
import pytest

from crowdops.pose.camera import project
from crowdops.pose.start import start_pose, upright
from crowdops.pose.viewpoints import side_views

K = np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]])
SIZE = np.array([0.1, 0.1, 0.1])


@pytest.fixture
def scene():
    """A 10 cm square, 1 m away and before a wall at 2 m."""
    depth, mask = np.full((240, 320), 2, np.float32), np.zeros((240, 320), bool)
    mask[105:136, 145:176] = True
    depth[mask] = 1
    return depth, mask


def test_the_start_is_centred_on_the_mask_just_behind_its_surface_despite_a_stray_pixel(scene):
    depth, mask = scene
    mask[0, 0] = True
    center = np.array(start_pose(depth, mask, K, SIZE)["center"])
    assert project(center[None], K)[0] == pytest.approx((160, 120), abs=0.1)
    assert 1 < center[2] < 1.05


def test_glass_starts_where_its_size_fills_the_mask_and_not_on_the_wall_behind(scene):
    depth, mask = scene
    depth[mask] = 2
    assert start_pose(depth, mask, K, SIZE, depth_trusted=False)["center"][2] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("gravity", [(0, 1, 0), (0, 0.6, 0.8), (0, 0, 1), (0, 0, -1), (1, 0, 0)])
def test_upright_is_a_rotation_against_gravity_even_from_straight_above(gravity, scene):
    center, gravity = np.array([0, 0, 1.0]), np.array(gravity, float)
    rotation = upright(center, gravity)
    assert rotation[:, 1] == pytest.approx(-gravity)
    assert rotation.T @ rotation == pytest.approx(np.eye(3))
    assert np.linalg.det(rotation) == pytest.approx(1)
    for view in side_views(*scene, K, center, gravity):
        assert np.linalg.norm(np.cross(np.subtract(view["eye"], view["target"]), view["up"])) > 0.1


@pytest.mark.parametrize("side", [-1, 1])
def test_the_first_view_is_from_the_side_that_nothing_blocks(side, scene):
    depth, mask = scene
    depth[:, 180:] = 0.85
    if side < 0:
        depth, mask = depth[:, ::-1].copy(), mask[:, ::-1].copy()
    clear, blocked = side_views(depth, mask, K, np.array([0, 0, 1.0]))
    assert (clear["yaw"], clear["visible"]) == (-60 * side, 1)
    assert np.sign(clear["eye"][0]) == -side
    assert blocked["visible"] < 0.75

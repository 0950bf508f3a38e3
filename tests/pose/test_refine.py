import numpy as np
import pytest
import trimesh

from crowdops.pose.camera import render
from crowdops.pose.depth_trust import judge_depth
from crowdops.pose.shapes import unit_mesh
from tests.pose.helpers import (
    CENTER,
    CUP,
    K,
    answer,
    box_scene,
    read_rows,
    turn,
    wall,
    write_frame,
    write_rows,
)

ROTATION = turn(25, 35, 10)
DEPTH, MASK = box_scene(CENTER, CUP, ROTATION)
RAY = CENTER / np.linalg.norm(CENTER)
NOISE = np.random.default_rng(0).normal(size=DEPTH.shape)


@pytest.fixture
def refine(cli, tmp_path):
    def run(rows, *options, depth=DEPTH + 0.001 * NOISE, mask=MASK, **entry):
        # Neither the mesh's own size nor its origin may matter.
        trimesh.creation.box((3, 1, 2)).apply_translation((5, 0, 0)).export(tmp_path / "box.obj")
        frame = write_frame(tmp_path, depth, mask, **{"mesh": "box.obj"} | entry)
        manifest, poses = write_rows(tmp_path / "m.jsonl", [frame]), write_rows(tmp_path / "p.jsonl", rows)
        outcome = cli("refine", poses, "--frames", manifest, "--out", tmp_path / "out.jsonl", *options)
        return read_rows(tmp_path / "out.jsonl") if outcome.code == 0 else outcome

    return run


def test_the_renderer_agrees_with_ray_casting():
    vertices, faces = unit_mesh("box")
    depth, face = render((vertices * CUP) @ ROTATION.T + CENTER, faces, K, MASK.shape)
    assert ((face >= 0) == MASK).all()
    assert depth[MASK] == pytest.approx(DEPTH[MASK])


@pytest.mark.parametrize(("offset", "scale"), [(0.05, 1), (-0.05, 1), (0.05, 1.07), (0.5, 1.7), (0, 0.85)])
def test_depth_and_scale_are_recovered_and_the_rest_is_kept(refine, offset, scale):
    start = answer("A", RAY * offset, ROTATION, scale, note="kept")
    (row,) = refine([start])
    assert row["center"] == pytest.approx(CENTER, abs=0.002)
    assert row["size"] == pytest.approx(CUP, rel=0.03)
    assert np.array(row["rotation"]) == pytest.approx(ROTATION, abs=1e-12)
    assert (row["worker"], row["note"], row["refined"]) == ("A", "kept", True)


def test_the_whole_pose_is_fitted_on_request(refine):
    (row,) = refine([answer("A", (0.012, -0.01, 0.04), turn(8, -6) @ ROTATION)], "--whole-pose")
    assert row["center"] == pytest.approx(CENTER, abs=0.002)
    assert np.array(row["rotation"]) == pytest.approx(ROTATION, abs=0.03)


def test_a_hand_in_front_does_not_shrink_the_object(refine):
    hand = np.arange(320) > 205
    (row,) = refine([answer("A", RAY * 0.05, ROTATION)], depth=np.where(hand, 0.55, DEPTH), mask=MASK & ~hand)
    assert row["size"] == pytest.approx(CUP, rel=0.04)


@pytest.mark.parametrize(("category", "within"), [("bottle", 0.003), ("unknown", 0.015)])
def test_without_a_mesh_a_stand_in_serves(refine, category, within):
    vertices, faces = unit_mesh("bottle")
    depth, face = render((vertices * CUP) @ ROTATION.T + CENTER, faces, K, MASK.shape)
    scene = {"depth": np.where(face >= 0, depth, wall()), "mask": face >= 0}
    (row,) = refine([answer("A", CENTER * 0.07, ROTATION, 1.07)], **scene, mesh=None, category=category)
    assert row["center"] == pytest.approx(CENTER, abs=within)


@pytest.mark.parametrize(
    ("inside", "reason"),
    [
        (0 * DEPTH, "only 0% of the mask has depth"),
        (DEPTH * (NOISE > 0.3), "of the mask has depth"),
        (DEPTH + 0.03 * NOISE, "too noisy"),
        (wall(), "that of the surface behind it"),
        (np.where(np.arange(320) > 203, 3, DEPTH), "spread too far"),
    ],
)
def test_where_depth_cannot_be_trusted_nothing_moves(refine, inside, reason):
    start = answer("A", RAY * 0.05, ROTATION.round(3))
    (row,) = refine([start], depth=np.where(MASK, inside, DEPTH))
    assert reason in row.pop("refine_note")
    assert row == start | {"refined": False}


def test_a_phone_lying_on_a_table_is_trusted():
    assert judge_depth(wall() - 0.009 * MASK + 0.001 * NOISE, MASK, K).trusted


@pytest.mark.parametrize(
    ("shift", "reason"), [((-0.3, 0, 0), "does not cover"), ((0, 0, -2), "not in front")]
)
def test_a_pose_that_misses_the_object_is_left_alone(refine, shift, reason):
    (row,) = refine([answer("A", shift)])
    assert reason in row["refine_note"]


def test_items_that_consensus_left_open_pass_through(refine):
    waiting = {"item": "b", "status": "needs_more"}
    assert refine([waiting, answer("A", rotation=ROTATION)])[0] == waiting


def test_a_missing_frame_or_mesh_is_reported_by_line(refine):
    assert "p.jsonl, line 2: item 'b' is not in" in refine([answer("A"), answer("A", item="b")]).err
    assert "m.jsonl, line 1: " in refine([answer("A")], mesh="gone.obj").err


def test_a_thin_object_that_just_misses_its_mask_is_still_fitted(refine):
    size = np.array([0.012, 0.2, 0.01])
    depth, mask = box_scene(CENTER, size, ROTATION)
    beside = np.cross(RAY, ROTATION[:, 1]) * 0.025
    start = answer("A", CENTER * 0.07 + beside, ROTATION) | {"size": (size * 1.07).tolist()}
    (row,) = refine([start], depth=depth, mask=mask)
    assert np.linalg.norm(row["center"]) == pytest.approx(np.linalg.norm(CENTER), abs=0.004)

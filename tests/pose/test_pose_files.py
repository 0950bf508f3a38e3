import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crowdops.errors import BadFileError, InputError
from crowdops.formats.meshes import read_mesh
from crowdops.formats.poses import answer_table, parse_pose, read_answers, read_labels
from crowdops.formats.rgbd import load_frame, parse_entry, read_manifest
from tests.pose.helpers import CENTER, CUP, K, answer, box_scene, turn, write_frame, write_rows

anything = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.lists(inner, min_size=3, max_size=3),
    max_leaves=12,
)
SCENE = box_scene(CENTER, CUP, turn(20, 30))
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"


def test_every_bad_line_is_reported_at_once(tmp_path):
    faults = {
        "center has a number that is not finite": {"center": [0, "nan", 1]},
        "size must be above zero": {"size": [0.1, 0, 0.1]},
        "no rotation matrix": {"rotation": np.ones((3, 3)).tolist()},
        "mirror image": {"rotation": (-np.eye(3)).tolist()},
        "center must be three numbers": {"center": [1, True, 2]},
        "size is missing": {"size": None},
        "worker is missing": {"worker": " "},
        "iou_2d must be from 0 to 1": {"iou_2d": 85},
        "but 'cup' on line 1": {"category": "bowl"},
        "beyond the limits": {"center": [1e200, 0, 0]},
        "not valid JSON": {"center": [0, float("nan"), 1]},
    }
    path = write_rows(
        tmp_path / "a.jsonl", [answer("A"), *(answer("B") | fault for fault in faults.values())]
    )
    with pytest.raises(BadFileError) as caught:
        read_answers(path)
    for line, (cause, problem) in enumerate(zip(faults, caught.value.problems, strict=True), 2):
        assert problem.line == line
        assert cause in problem.cause


def test_a_file_as_typed_reads_like_a_clean_one(tmp_path):
    clean = answer("007", item="12", iou_2d=0.5)
    typed = {
        "Item": 12,
        "WorkerId": " 007",
        "CATEGORY": "Cup ",
        "centre": [str(value) for value in clean["center"]],
        "Size": clean["size"],
        "rotation": [1, 0, 0, 0, 1, 0, 0, 0, 1],
        "IoU 2D": "0.5",
    }
    (tmp_path / "a.jsonl").write_bytes(f"\ufeff{json.dumps(typed)}\r\n\r\n".encode())
    assert read_answers(tmp_path / "a.jsonl").rows() == [clean]


@given(st.tuples(*[st.floats(-180, 180)] * 3))
def test_a_rotation_rounded_to_two_decimals_is_mended(angles):
    mended = np.array(parse_pose(answer("A", rotation=turn(*angles).round(2)))["rotation"])
    assert mended @ mended.T == pytest.approx(np.eye(3), abs=1e-12)
    assert mended == pytest.approx(turn(*angles), abs=0.01)


@given(st.dictionaries(st.sampled_from([*answer("A"), "iou_2d"]), anything, max_size=2))
def test_any_answer_is_either_sound_or_refused(changes):
    with suppress(InputError):
        assert answer_table([answer("A") | changes]).poses.faults() == {}


def test_truth_may_name_an_item_only_once(tmp_path):
    with pytest.raises(BadFileError, match="line 2: item 'a' already has a pose on line 1"):
        read_labels(write_rows(tmp_path / "t.jsonl", [answer("A"), answer("B")]))


def test_a_frame_loads_in_metres_with_unit_gravity(tmp_path):
    frame = load_frame(write_frame(tmp_path, *SCENE, gravity=[0, 9.8, 0]), tmp_path)
    assert np.abs(frame.depth - SCENE[0]).max() < 6e-4
    assert (frame.mask == SCENE[1]).all()
    assert frame.entry.gravity.tolist() == [0, 1, 0]


def test_depth_may_be_a_numpy_file_with_nan_for_holes(tmp_path):
    np.save(tmp_path / "depth.npy", np.where(SCENE[1], np.nan, SCENE[0]))
    frame = load_frame(
        write_frame(tmp_path, *SCENE) | {"depth": "depth.npy", "depth_to_metres": "1"}, tmp_path
    )
    assert ((frame.depth == 0) == SCENE[1]).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"depth_to_metres": 1}, "the unit is wrong"),
        ({"depth_to_metres": 1e-6}, "the unit is wrong"),
        ({"depth": "rgb.png"}, "8-bit or colour picture"),
        ({"depth": "gone.npy"}, "cannot be read"),
        ({"mask": "small.png"}, "is 32x24 pixels, but rgb.png is 320x240"),
        ({"mask": "rgb.png"}, "is empty"),
        ({"K": K.T.tolist()}, "is it transposed"),
        ({"K": (K * [[4], [4], [1]]).tolist()}, "K does not fit"),
        ({"gravity": [0, 0, 0]}, "gravity has no direction"),
    ],
)
def test_a_bad_frame_is_refused_with_the_cause(tmp_path, change, cause):
    Image.new("L", (32, 24), 255).save(tmp_path / "small.png")
    with pytest.raises(InputError, match=cause):
        load_frame(write_frame(tmp_path, *SCENE) | change, tmp_path)


def test_any_manifest_row_is_either_sound_or_refused(tmp_path):
    row = write_frame(tmp_path, *SCENE, gravity=[0, 1, 0], mesh="m.obj")

    @given(st.dictionaries(st.sampled_from(list(row)), anything, max_size=2))
    def check(changes):
        with suppress(InputError):
            entry = parse_entry(row | changes, tmp_path)
            assert entry.item and entry.depth_to_metres > 0 and np.linalg.det(entry.K) > 0

    check()


def test_a_manifest_may_name_an_item_only_once(tmp_path):
    row = write_frame(tmp_path, *SCENE)
    with pytest.raises(BadFileError, match="line 2: item 'a' is already on line 1"):
        read_manifest(write_rows(tmp_path / "m.jsonl", [row, row]))


def test_a_mesh_loses_its_stray_vertices_and_its_quads_become_triangles(tmp_path):
    (tmp_path / "m.OBJ").write_text(f"\ufeff{TRIANGLE}v 1 1 0\nv 9 9 9\nf 1 2 4 3\n", newline="\r\n")
    vertices, faces = read_mesh(tmp_path / "m.OBJ")
    assert (vertices.max(), vertices.shape, faces.shape) == (1, (4, 3), (2, 3))


@pytest.mark.parametrize("text", ["", TRIANGLE, f"{TRIANGLE}f 1 2 7\n", f"v nan 0 0\n{TRIANGLE}f 1 2 3\n"])
def test_a_broken_mesh_is_refused_by_name(tmp_path, text):
    (tmp_path / "m.obj").write_text(text)
    with pytest.raises(BadFileError, match=r"m\.obj: "):
        read_mesh(tmp_path / "m.obj")

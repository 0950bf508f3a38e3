import json

import numpy as np
import pytest
import trimesh
from scipy.ndimage import binary_dilation

from crowdops.campaign.intake import load_kind
from crowdops.campaign.session import Campaign
from crowdops.kinds.tool import AnswerError
from crowdops.kinds.wireframe import MAX_FACES
from crowdops.pose.camera import project, render
from crowdops.pose.icp import Placement
from crowdops.pose.overlap import measure_overlap, silhouette
from crowdops.pose.shapes import unit_mesh
from tests.pose.helpers import K, box_scene, turn, write_frame
from tests.support.site import CARTON, configure, pose_row

KNIFE = {"center": [0, 0, 0.7], "size": [0.006, 0.25, 0.004], "rotation": turn(z=30)}


def scene(pose):
    return box_scene(*map(np.array, pose.values()))


def overlap(pose, depth, mask, scale=1, shift=(0, 0, 0)):
    vertices, faces = unit_mesh("")
    center, size, rotation = map(np.array, pose.values())
    return measure_overlap(
        Placement(center + shift, size * scale, rotation).place(vertices), faces, K, mask, depth
    )


def mostly_hidden(occluder_depth):
    depth, mask = scene(CARTON)
    hidden = mask & (np.arange(240)[:, None] > np.flatnonzero(mask.any(axis=1))[0] + 14)
    return np.where(hidden, occluder_depth, depth), mask & ~hidden


@pytest.mark.parametrize("occluder_depth", [0.4, 0.65, 0], ids=["nearer", "a hand", "no depth"])
def test_the_true_pose_of_a_hidden_object_passes_and_shrinking_never_helps(occluder_depth):
    depth, mask = mostly_hidden(occluder_depth)
    assert mask.sum() < 0.2 * scene(CARTON)[1].sum()
    whole = overlap(CARTON, depth, mask)
    assert whole.covered == 1 and not whole.is_oversized
    covered = [
        overlap(CARTON, depth, mask, scale, (0, -0.03, 0)).covered for scale in (1, 0.8, 0.6, 0.4, 0.2)
    ]
    assert covered == sorted(covered, reverse=True) and covered[-1] == 0


def test_what_something_nearer_hides_does_not_count_against_the_iou():
    assert overlap(CARTON, *mostly_hidden(0.4)).iou > 0.8


def test_a_thin_object_may_be_missed_by_its_own_width_but_not_by_far():
    near = overlap(KNIFE, *scene(KNIFE), shift=(0.008, 0, 0))
    assert near.iou < 0.3 and near.covered > 0.9 and not near.is_oversized
    assert overlap(KNIFE, *scene(KNIFE), shift=(0.04, 0, 0)).covered == 0


@pytest.fixture
def prepared(lab):
    def prepare(row=None, **task):
        configure(lab, "pose", **task)
        with Campaign(lab.folder) as campaign:
            kind = load_kind(campaign, "objects")
        return kind, kind.check_item(row or pose_row(lab.folder), lab.folder, lab.folder)

    return prepare


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": [0.02] * 3}, "covers only"),
        ({"center": [0.3, 0, 0.7]}, "covers only 0%"),
        ({"size": [0.45, 0.5, 0.1]}, "several times as large"),
        ({"size": [0.16, 0.2, 2]}, "behind the camera"),
        ({"rotation": np.diag([1, 1, -1]).tolist()}, "mirror image"),
        ({"step1_seconds": "soon"}, "must be a number"),
    ],
)
def test_a_bad_pose_is_refused_with_its_cause(lab, prepared, change, message):
    kind, data = prepared()
    with pytest.raises(AnswerError, match=message):
        kind.check_answer(data, CARTON | change, lab.folder)


def test_the_server_measures_the_overlap_itself_and_a_lead_is_not_checked(lab, prepared):
    kind, data = prepared()
    aside = CARTON | {"center": [0.3, 0, 0.7], "iou_2d": 1, "category": "other"}
    fields = kind.check_answer(data, aside, lab.folder, checks=False)
    assert list(fields) == ["center", "size", "rotation", "iou_2d"] and fields["iou_2d"] == "0.0"


@pytest.mark.parametrize(("skips", "has_depth", "is_aligned"), [(False, 1, 1), (True, 0, 1), (True, 1, 0)])
def test_step_two_is_skipped_only_by_choice_on_trusted_depth_after_step_one(
    lab, prepared, skips, has_depth, is_aligned
):
    depth, mask = scene(CARTON)
    row = write_frame(lab.folder, np.where(mask, depth * has_depth, depth), mask, start=CARTON)
    kind, data = prepared(row, skip_trusted_depth=skips)
    with pytest.raises(AnswerError) as refusal:
        kind.check_answer(data, CARTON | {"size": [0.16 + 0.005 * is_aligned, 0.2, 0.1]}, lab.folder)
    assert refusal.value.step == "depth"


def test_a_csv_row_gains_a_start_and_views(lab, prepared):
    cells = {name: v if isinstance(v, str) else json.dumps(v) for name, v in pose_row(lab.folder).items()}
    _, data = prepared(cells | {"depth_trusted": "TRUE", "mesh": "", "start": ""})
    assert data["K"] == K.tolist() and data["depth_trusted"] is True and len(data["views"]) == 2
    assert np.allclose(data["start"]["center"], CARTON["center"], atol=0.02)
    assert np.allclose(data["start"]["size"][:2], CARTON["size"][:2], atol=0.01)


def test_a_users_heavy_mesh_is_made_light_and_keeps_its_proportions(lab, prepared):
    trimesh.creation.icosphere(5).apply_scale([10, 40, 20]).export(lab.folder / "carton.stl")
    kind, data = prepared(meshes={"Carton": "carton.stl"})
    mesh = kind.load(data, lab.folder).view["mesh"]
    assert MAX_FACES / 4 < len(mesh["faces"]) <= MAX_FACES
    assert np.allclose(np.linalg.norm(mesh["vertices"], axis=1), 0.5, atol=0.02)
    assert np.allclose(np.divide(data["start"]["size"], data["start"]["size"][0]), [1, 4, 2], rtol=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"K": ""}, "needs `K`"),
        ({"depth_to_metres": 1}, "the unit is wrong"),
        ({"start": {"center": [0, 0, 1]}}, "in `start`, size is missing"),
        ({"start": CARTON | {"center": [0, 0, -1]}}, "in front of the camera"),
        ({"views": [{"eye": [1, 0, 0]}]}, "a view's target is missing"),
        ({"depth_trusted": [1]}, "true or false"),
    ],
)
def test_a_bad_item_is_refused_with_its_cause(lab, prepared, change, message):
    with pytest.raises(ValueError, match=message):
        prepared(pose_row(lab.folder, **change))


@pytest.mark.parametrize(
    "center", [(0, 0, 0.4), (0.2, -0.15, 0.4), (0, 3, 0.4)], ids=["inside", "cut off", "outside"]
)
def test_the_silhouette_is_the_renderers_to_within_a_pixel(center):
    vertices, faces = unit_mesh("bottle")
    placed = Placement(np.array(center), np.array([0.1, 0.25, 0.1]), turn(40, 10, 30)).place(vertices)
    rendered = render(placed, faces, K, (240, 320))[0] > 0
    drawn = silhouette(project(placed, K), faces, (240, 320))
    assert drawn[rendered].all() and not drawn[~binary_dilation(rendered, np.ones((3, 3)))].any()

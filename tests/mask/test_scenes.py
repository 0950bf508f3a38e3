import contextlib
import shutil
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdops.demo.mask_crowd import simulate_outline
from crowdops.errors import BadFileError
from crowdops.formats.kitti import read_boxes, read_calibration
from crowdops.formats.mask_answers import parse_mask_answer
from crowdops.mask import sam
from crowdops.mask.cad import CadModel, choose_model
from crowdops.mask.cars import STYLES, car_family
from crowdops.mask.depth import dense_depth
from crowdops.mask.frame import Subject, make_views
from crowdops.mask.geometry import Box, Calibration
from crowdops.mask.model import unary_maps
from crowdops.mask.patch import fill_polygons
from crowdops.mask.potentials import choose_potentials
from crowdops.mask.potentials.mixtures import colour_gmm, depth_gmm
from crowdops.mask.shapes import Shapes
from crowdops.pipelines.denoise import Options, denoise
from crowdops.pipelines.mask_jobs import plan_jobs
from crowdops.pipelines.mask_options import read_options
from crowdops.pipelines.mask_truth import Truths
from crowdops.pipelines.train import Recipe, fit_shapes

SIZE = (250, 828)
CAMERA = Calibration(np.array([[480.0, 0, 414, 0], [0, 480, 112, 0], [0, 0, 1, 0]]))
BOX = Box("Car", np.array([4.0, 1.5, 1.8]), np.array([1.0, 1.6, 12]), 0.4, (370, 110, 540, 185))
LABEL = "Car 0 0 0 370 110 540 185 1.5 1.8 4 1 1.6 12 0.4"


def mean_iou(result, truth):
    assert not result.failures
    return np.mean([mask.patch.iou(truth[mask.item]) for mask in result.masks])


@pytest.mark.parametrize(
    ("depth", "evidence", "least"),
    [
        (None, "box+lidar+stereo", 0.88),
        ("lidar", "box+lidar", 0.88),
        ("stereo", "box+stereo", 0.85),
        ("none", "box", 0.8),
    ],
)
def test_every_labelled_car_is_segmented(street, street_truth, depth, evidence, least):
    result = denoise(None, street, Options(depth))
    assert [mask.item for mask in result.masks] == list(street_truth)
    assert {(mask.source, mask.evidence) for mask in result.masks} == {("automatic", evidence)}
    assert mean_iou(result, street_truth) > least


@pytest.mark.parametrize("mixture", [colour_gmm, depth_gmm])
def test_a_mixture_of_a_few_returns_says_little(street, mixture):
    frame = plan_jobs(None, street)[0].load("lidar")
    nearest = Subject(next(iter(frame.bodies(Shapes()).values())), None)
    dense, sparse = (make_views(frame, [nearest])[0] for _ in range(2))
    sparse.returns = tuple(each[:: len(each) // 12] for each in dense.returns)
    assert 0 < np.abs(mixture(sparse)).max() < 0.3 < 0.7 < np.abs(mixture(dense)).max()


def test_potentials_are_the_same_to_the_bit_wherever_their_arrays_lie(street):
    """Training grows the last bit into other weights."""
    frame = plan_jobs(None, street)[0].load("hybrid")
    subjects = [Subject(body, None) for body in frame.bodies(Shapes()).values()]
    found, ballast = set(), []
    for turn in range(8):
        views = make_views(frame, subjects)
        found.add(b"".join(unary_maps(view, choose_potentials(frame.evidence)).tobytes() for view in views))
        ballast += [views, np.ones(5000 + 2 * turn)]
    assert len(found) == 1


def test_each_frame_uses_the_best_depth_that_it_has(street):
    (street / "image_3/000001.png").unlink()
    (street / "velodyne/000002.bin").unlink()
    evidence = [mask.evidence for mask in denoise(None, street.parent).masks[::4]]
    assert evidence == ["box+lidar+stereo", "box+lidar", "box+stereo"]


def test_a_scene_cleans_outlines_and_overrules_a_blank_or_misplaced_one(street, street_truth):
    random = np.random.default_rng(0)
    drawn = {item: simulate_outline(patch, "sloppy", random) for item, patch in street_truth.items()}
    before = np.mean(
        [fill_polygons(map(np.array, drawn[item]), SIZE).iou(street_truth[item]) for item in drawn]
    )
    drawn |= {"street/000000/1": [], "street/000001/1": drawn["street/000001/2"]}
    answers = [
        parse_mask_answer({"item": item, "worker": "W", "polygons": each}) for item, each in drawn.items()
    ]
    result = denoise(answers, street, Options("lidar"))
    assert mean_iou(result, street_truth) > before + 0.04
    assert [mask.item for mask in result.masks if mask.source == "automatic"] == [
        "street/000000/1",
        "street/000001/1",
    ]


def test_a_car_outlined_alone_is_cleaned_as_well_as_among_its_neighbours(street, street_truth):
    random = np.random.default_rng(0)
    answers = [
        parse_mask_answer(
            {"item": item, "worker": "W", "polygons": simulate_outline(patch, "sloppy", random)}
        )
        for item, patch in street_truth.items()
    ]
    alone = [denoise([answer], street, Options("lidar")) for answer in answers]
    assert [[mask.item for mask in each.masks] for each in alone] == [[item] for item in street_truth]
    together = mean_iou(denoise(answers, street, Options("lidar")), street_truth)
    assert np.mean([mean_iou(each, street_truth) for each in alone]) > together - 0.01


def test_a_class_without_meshes_gets_its_average_shape(street, street_truth):
    for path in street.glob("label_2/*"):
        path.write_text(path.read_text().replace("Car", "Buggy"))
    planned, options = plan_jobs(None, street), Options()
    shapes = fit_shapes(planned, Truths(street), options, Recipe())
    assert list(shapes.averages) == ["Buggy"]
    frame, true = planned[0].load("none"), street_truth["street/000000/1"]
    average, block = (fill_polygons(frame.bodies(each)[1].silhouette, SIZE) for each in (shapes, Shapes()))
    assert average.iou(true) > block.iou(true) + 0.05


def test_other_classes_are_segmented_by_option_and_boxes_out_of_sight_are_empty(street):
    with (street / "label_2/000000.txt").open("a") as labels:
        labels.write("DontCare -1 -1 -10 1 1 9 9 -1 -1 -1 -1000 -1000 -1000 -10\n")
        labels.write(LABEL.replace("Car", "Tram").replace(" 12 ", " -12 ") + "\n")
    path = street / "label_2/000001.txt"
    path.write_text(path.read_text().replace("Car", "Misc", 1))
    masks = denoise(None, street, Options("lidar", classes=("tram", "misc"))).masks
    assert [(mask.item, mask.patch.area > 0) for mask in masks] == [
        ("street/000000/6", False),
        ("street/000001/1", True),
    ]


def test_the_model_nearest_in_size_is_chosen():
    for index, style in enumerate(STYLES.values()):
        assert choose_model(car_family(), replace(BOX, size=np.array(style.metres)), CAMERA, SIZE) == index


def car_mesh():
    car = car_family()[1]
    return trimesh.util.concatenate(
        [trimesh.convex.convex_hull(car.vertices[part] * car.metres) for part in car.parts]
    )


def test_a_mesh_has_the_silhouette_of_the_parts_that_it_was_made_from():
    mesh = car_mesh()
    models = (CadModel.of_mesh(np.array(mesh.vertices), np.array(mesh.faces)), car_family()[1])
    one, other = (fill_polygons(model.silhouette(BOX, CAMERA, SIZE), SIZE) for model in models)
    assert one.iou(other) > 0.96


def test_the_users_meshes_replace_the_built_in_shapes(street, street_truth, tmp_path):
    car_mesh().export(tmp_path / "car.obj")
    result = denoise(None, street, read_options("lidar", cad=tmp_path))
    assert mean_iou(result, street_truth) > 0.87
    assert result.masks != denoise(None, street, Options("lidar")).masks
    car_mesh().apply_scale(1000).export(tmp_path / "millimetres.obj")
    with pytest.raises(BadFileError, match=r"millimetres\.obj: .*use metres"):
        read_options(cad=tmp_path)


def test_the_laplacian_mrf_keeps_a_step_that_the_gaussian_one_blurs():
    true = np.where(np.arange(20) < 10, 5.0, 20.0) * np.ones((9, 1))
    measured = true * (np.arange(9)[:, None] % 4 == 0)
    gaussian, laplacian = (
        np.abs(dense_depth(measured, np.ones(331), power) - true).mean() for power in (2, 1)
    )
    assert laplacian < gaussian / 2


def test_sam_is_shown_each_object_and_its_answer_lands_in_the_right_place(crowd, monkeypatch):
    class PicksTheColourAtThePoint:
        def logits(self, mosaic, prompts):
            small = mosaic[2::4, 2::4].astype(np.float32)
            for prompt in prompts:
                (x, y), (left, top, right, bottom) = np.array(prompt.point, int) // 4, prompt.box
                assert left < prompt.point[0] < right and top < prompt.point[1] < bottom
                assert prompt.mask[y, x] > 0 > prompt.mask[int(top) // 4, int(left) // 4 - 2]
                gap = np.linalg.norm(small - small[y - 3 : y + 4, x - 3 : x + 4].mean((0, 1)), axis=2)
                yield [8 - gap / 5] * 2

    monkeypatch.setattr(sam, "load_sam", lambda checkpoint: PicksTheColourAtThePoint())
    answers = [parse_mask_answer(crowd.answer(item, "W", "sloppy")) for item in crowd.items]
    result = denoise(answers, options=Options(sam="stand-in"))
    assert {mask.evidence for mask in result.masks} == {"crowd+sam"}
    assert mean_iou(result, {item: each.truth for item, each in crowd.items.items()}) > 0.95


def test_kitti_text_as_people_save_it_reads_like_the_clean_file(street, tmp_path):
    messy = shutil.copytree(street, tmp_path / "messy" / "street")
    for path in [*messy.glob("label_2/*"), *messy.glob("calib/*")]:
        text = path.read_text().replace("Car", "CAR").replace("R0_rect:", "r_rect").replace(" ", " \t")
        path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", " \r\n").encode() + b"\r\n")
    assert denoise(None, messy, Options("lidar")).masks == denoise(None, street, Options("lidar")).masks


def test_every_bad_label_is_reported_with_its_line(tmp_path):
    lines = [
        LABEL,
        "Car 1 2",
        "",
        LABEL.replace("1.5", "1,5"),
        LABEL.replace("1.8", "0"),
        LABEL.replace("0.4", "nan"),
    ]
    (tmp_path / "labels.txt").write_text("\n".join(lines))
    with pytest.raises(BadFileError) as refusal:
        read_boxes(tmp_path / "labels.txt")
    assert [problem.line for problem in refusal.value.problems] == [2, 4, 5, 6]
    assert "'1,5' is not a number" in str(refusal.value)


@settings(max_examples=50)
@given(
    st.sampled_from(["Car", "P2:"]),
    st.lists(st.floats().map(str) | st.text(max_size=2), min_size=11, max_size=15),
)
def test_any_kitti_line_is_refused_with_a_cause_or_gives_finite_numbers(tmp_path_factory, name, cells):
    path = tmp_path_factory.getbasetemp() / "any-line.txt"
    path.write_text(" ".join([name, *cells]), encoding="utf-8")
    with contextlib.suppress(BadFileError):
        assert all(np.isfinite(box.size).all() for box in read_boxes(path).values())
    with contextlib.suppress(BadFileError):
        assert np.isfinite(read_calibration(path).left).all()

import base64
import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from crowdops.errors import BadFileError, InputError
from crowdops.formats.mask_answers import parse_mask_answer, read_mask_answers
from crowdops.formats.mask_mturk import from_mturk
from crowdops.formats.masks import checked_rle, decode_rle, encode_rle
from crowdops.mask.patch import Patch, Window, fill_polygon
from crowdops.pipelines.denoise import denoise

SQUARE = [[2, 2], [8, 2], [8, 8], [2, 8]]
NAMES = (
    "item image polygons occluders rle png instances label size counts x y vertices color labeledImage "
    "labelMappings pngImageData inputImageProperties height width"
)
WORDS = st.sampled_from(NAMES.split())
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
quick = settings(max_examples=80)


def png_text(picture):
    stream = io.BytesIO()
    picture.save(stream, "PNG")
    return base64.b64encode(stream.getvalue()).decode()


@quick
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_rle_is_the_same_as_pycocotools_and_round_trips(pixels):
    rle = encode_rle(Patch.of(pixels), pixels.shape)
    assert rle["counts"] == coco_mask.encode(np.asfortranarray(pixels, np.uint8))["counts"].decode()
    assert (decode_rle(checked_rle(rle)).on(Window.of_image(pixels.shape)) == pixels).all()


@quick
@given(st.text(st.characters(min_codepoint=40, max_codepoint=120), max_size=12))
def test_any_text_is_refused_as_rle_or_covers_the_image_exactly(counts):
    with contextlib.suppress(InputError):
        window = decode_rle(checked_rle({"size": [3, 4], "counts": counts})).window
        assert window.within(Window(0, 0, 4, 3)) == window


@quick
@given(st.dictionaries(WORDS, ANY_JSON))
def test_any_answer_is_refused_with_a_cause_or_can_be_drawn(row):
    with contextlib.suppress(InputError):
        assert parse_mask_answer(row | {"item": "a"}).patch((9, 9)).area <= 81


@quick
@given(ANY_JSON, ANY_JSON, st.sampled_from(["polygons", "labeledImage"]))
def test_any_mturk_answer_is_refused_with_a_cause_or_can_be_drawn(drawn, properties, kind):
    with contextlib.suppress(InputError):
        answer = from_mturk("a", "w", {"result": {kind: drawn, "inputImageProperties": properties}}, {})
        assert answer.patch((9, 9)).area <= 81


def test_scenario_20_masks_do_not_go_wrong_quietly(cli, saved, tmp_path):
    true = np.zeros((12, 20), np.uint8)
    true[6:, 14:] = 1  # 36 pixels in the last corner of a picture that is not square
    Image.fromarray(true * 200).save(tmp_path / "photo.png")
    Image.fromarray(true).save(tmp_path / "ones.png")
    Image.fromarray(true * 255).save(tmp_path / "white.png")
    drawings = [
        {"png": "ones.png"},
        {"png": "white.png"},
        {"rle": encode_rle(Patch.of(true), true.shape)},
        {"polygons": [[[14, 6], [25, 6], [25, 15], [14, 15]]]},
    ]
    rows = [
        {"item": "a", "worker": number, "image": "photo.png", **each} for number, each in enumerate(drawings)
    ]

    assert cli("denoise", saved(rows), "--out", tmp_path / "out").code == 0
    coco = COCO(tmp_path / "out" / "masks.json")
    assert (coco.annToMask(coco.anns[1]) == true).all()
    assert (coco.anns[1]["area"], coco.anns[1]["bbox"]) == (36, [14, 6, 6, 6])

    overlong = rows[0] | {"png": None, "rle": {"size": [12, 20], "counts": [200, 41]}}
    refusal = cli("denoise", saved([overlong]), "--out", tmp_path / "other")
    assert refusal.code == 2
    assert "line 1: the runs of rle do not add up to its 12 x 20 pixels" in refusal.err


def test_a_polygon_covers_the_pixels_that_it_does_in_pycocotools():
    turn = np.linspace(0, 2 * np.pi, 23)[:-1]
    vertices = np.stack([70 + 60 * np.cos(turn), 30 + 40 * np.sin(turn)], axis=1)
    theirs = coco_mask.decode(coco_mask.frPyObjects([vertices.ravel().tolist()], 60, 120))[..., 0]
    assert fill_polygon(vertices, (60, 120)).iou(Patch.of(theirs)) > 0.995


def test_a_loop_drawn_twice_is_filled():
    assert fill_polygon(np.array(SQUARE * 2, float), (10, 10)).area == 36


def test_occluders_are_cut_out_of_the_outline():
    answer = parse_mask_answer(
        {"item": "a", "polygons": [SQUARE], "occluders": [[[0, 0], [5, 0], [5, 9], [0, 9]]]}
    )
    assert answer.patch((10, 10)).window == Window(5, 2, 8, 8)


def test_an_answer_from_a_worker_cannot_name_a_file(tmp_path):
    Image.new("L", (4, 4), 255).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match="base64"):
        parse_mask_answer({"item": "a", "png": str(tmp_path / "mask.png")})


def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path):
    path = tmp_path / "answers.jsonl"
    row = '{"Item": "007 ", "Worker ID": 5, "Polygons": [["2", "2", 8, 2, 8, 8, 2, 8]], "rle": null}'
    path.write_bytes(b"\xef\xbb\xbf\r\n" + row.encode() + b"\r\n\r\n")
    (answer,) = read_mask_answers(path)
    assert (answer.item, answer.worker, answer.patch((10, 10)).area) == ("007", "5", 36)


def test_every_bad_line_is_reported_with_its_cause(saved):
    good = {"item": "a", "worker": "w", "polygons": [SQUARE]}
    faults = {
        "worker is missing": {"worker": None},
        "has no polygons, rle or png": {"polygons": None},
        "each a list of [x, y] points": {"polygons": SQUARE},
        "beyond 100,000 pixels": {"polygons": [[[0, 0], [1e9, 0], [5, 5]]]},
        "limit of 100,000 points": {"polygons": [SQUARE * 25_001]},
        "gone.png: cannot be read": {"polygons": None, "png": "gone.png"},
    }
    with pytest.raises(BadFileError) as refusal:
        read_mask_answers(saved([good, *(good | each for each in faults.values())]))
    assert [problem.line for problem in refusal.value.problems] == [2, 3, 4, 5, 6, 7]
    assert all(cause in each.cause for cause, each in zip(faults, refusal.value.problems, strict=True))


def polygon_widget(*shapes):
    polygons = [
        {"label": label, "vertices": [{"x": x + shift, "y": y} for x, y in SQUARE]} for label, shift in shapes
    ]
    return {"annotatedResult": {"polygons": polygons, "inputImageProperties": {"height": "10", "width": 40}}}


def test_mturk_polygons_are_fused_for_each_class_and_instance():
    drawn = [
        [("hand", 0), ("hand", 10), ("cup", 20)],
        [("Cup", 20), ("hand", 10), ("hand", 0), ("hand", 30)],
        [("hand", 10), ("hand", 0)],
    ]
    answers = [from_mturk("a", f"W{number}", polygon_widget(*each), {}) for number, each in enumerate(drawn)]
    found = sorted((mask.label, mask.patch.window.left, mask.patch.area) for mask in denoise(answers).masks)
    assert found == [("cup", 22, 36), ("hand", 2, 36), ("hand", 12, 36)]


@pytest.mark.parametrize(
    "key",
    [
        {
            "labelMappings": {
                "bone": {"color": "#2ca02c"},
                "wire": {"color": "#1f77b4"},
                "other": {"color": ""},
            }
        },
        {"instances": [{"label": "bone", "color": "#2CA02C"}, {"label": "wire", "color": "#1f77b4"}]},
    ],
)
def test_mturk_paintings_are_matched_by_colour(key):
    picture = Image.fromarray(np.repeat([[0, 1, 1, 2]], 3, axis=0).astype(np.uint8))
    picture.putpalette([0x2C, 0xA0, 0x2C, 0x2C, 0xA0, 0x2C, 0x1F, 0x77, 0xB4])
    picture.info["transparency"] = 0
    widget = {"labeledImage": {"pngImageData": png_text(picture)}, **key}
    answer = from_mturk("a", "w", {"taskAnswers": [{"anyName": widget}]}, {})
    assert [(each.label, each.patch.area) for each in answer.outlines((3, 4))] == [("bone", 6), ("wire", 3)]


def test_a_folder_stands_in_for_a_dead_url_by_file_name(tmp_path):
    inputs = {"video_url": "https://example.org/a.webm", "url": "https://example.org/x/my%20photo.jpg?size=2"}
    assert from_mturk("a", "w", polygon_widget(), inputs, tmp_path).image == tmp_path / "my photo.jpg"


def test_other_mturk_answers_are_no_masks():
    assert from_mturk("a", "w", {"sentiment": {"label": "Positive"}}, {}) is None

import json

import numpy as np
import pytest

from crowdops.formats.masks import encode_rle
from crowdops.mask.patch import fill_polygons
from tests.prepare.helpers import by_source, edit_json, reasons, rows

SIZE = (250, 828)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "prepared" / "items.jsonl"


@pytest.fixture
def prepare(cli, out):
    return lambda source, *options: cli("prepare", source, "--out", out, "--json", *options)


@pytest.fixture
def coco(street):
    """The first frame's three cars."""
    patches = list(street.truth.values())[:3]
    document = {
        "images": [{"id": 0, "file_name": "image_2/000000.png", "height": 250, "width": 828}],
        "categories": [{"id": 3, "name": "car"}],
        "annotations": [
            {"image_id": 0, "category_id": 3, "segmentation": encode_rle(patch, SIZE)} for patch in patches
        ],
    }
    (street.folder / "coco.json").write_text(json.dumps(document))
    return street.folder / "coco.json"


def start_iou(item, patch):
    return fill_polygons(map(np.array, item["start"]), SIZE).iou(patch)


def test_kitti_objects_are_named_as_denoise_names_them(prepare, street, out):
    labels = street.folder / "label_2/000001.txt"
    labels.write_text("DontCare -1 -1 -10 5 5 9 9 -1 -1 -1 -1000 -1000 -1000 -10\n" + labels.read_text())
    assert prepare(street.folder).json["kind"] == "mask"
    items = by_source(out)
    assert list(items) == [f"street/00000{frame}/{line + frame}" for frame in (0, 1) for line in (1, 2, 3)]
    first = items["street/000000/1"]
    assert (first["object"], first["scenes"], first["category"]) == (
        first["source"],
        str(street.folder),
        "Car",
    )
    assert first["box"] == [float(n) for n in (labels.parent / "000000.txt").read_text().split()[4:8]]
    assert len(list((out.parent / "files").iterdir())) == 2


@pytest.mark.parametrize("part", ["velodyne/000001.bin", "calib/000001.txt", "image_3/000001.png"])
def test_a_frame_whose_3d_evidence_is_damaged_is_not_paid_for(part, prepare, street, out):
    prepare(street.folder)
    (street.folder / part).write_bytes((street.folder / part).read_bytes()[:41])
    result = prepare(street.folder).json
    assert (result["items"], result["unchanged"], result["failed"]) == (3, 3, 3)
    assert part in reasons(out)["street/000001/1"]


def test_classes_that_match_nothing_are_answered_with_those_there_are(prepare, street):
    refused = prepare(street.folder, "--classes", "cars")
    assert (refused.code, "It has: car" in refused.err) == (2, True)


def test_workers_can_start_from_the_automatic_masks(prepare, cli, street, out, tmp_path):
    cli("denoise", "--scenes", street.folder, "--depth", "lidar", "--jobs", 1, "--out", tmp_path / "auto")
    prepare(street.folder, "--start-from", tmp_path / "auto")
    assert np.mean([start_iou(item, street.truth[name]) for name, item in by_source(out).items()]) > 0.7


def test_coco_masks_give_boxes_and_only_on_request_outlines(prepare, coco, street, out):
    prepare(coco)
    patches = list(street.truth.values())[:3]
    assert [item["box"] for item in rows(out)] == [list(patch.window) for patch in patches]
    assert not any({"start", "segmentation"} & item.keys() for item in rows(out))
    assert rows(out)[0]["source_image"] == "image_2/000000.png"
    prepare(coco, "--start")
    assert start_iou(rows(out)[0], patches[0]) > 0.95


def test_a_bare_list_of_results_finds_photos_by_number_and_drops_weak_and_crowd_boxes(prepare, coco, out):
    box = {"image_id": 1, "category_id": 3.0, "bbox": ["10", 20, 30, 40]}
    results, names = coco.with_name("results.json"), coco.with_name("names.json")
    results.write_text(json.dumps([box | {"score": 0.9}, box | {"score": 0.1}, box | {"iscrowd": 1}]))
    names.write_text('{"categories": [{"id": 3, "name": "car"}]}')
    assert "--dataset" in prepare(results).err
    assert "could belong to" in prepare(results, "--dataset", names).err
    assert prepare(results, "--dataset", names, "--images", coco.parent / "image_2").json["left_out"] == 1
    (item,) = rows(out)
    assert (item["box"], item["category"]) == ([10, 20, 40, 60], "car")
    assert (out.parent / item["image"]).read_bytes() == (coco.parent / "image_2/000001.png").read_bytes()


@pytest.mark.parametrize(
    ("bbox", "cause"), [([0.1, 0.2, 0.3, 0.4], "too small"), ([700, 150, 800, 240], "outside the photo")]
)
def test_a_box_in_another_convention_fails(bbox, cause, prepare, coco, out):
    edit_json(coco, lambda document: document["annotations"][0].update(bbox=bbox))
    assert prepare(coco).json["items"] == 2
    assert cause in next(iter(reasons(out).values()))


def test_boxes_found_in_a_resized_photo_fail(prepare, coco):
    edit_json(coco, lambda document: document["images"][0].update(width=414, height=125))
    refused = prepare(coco)
    assert (refused.code, "its boxes are for 414x125" in refused.err) == (2, True)


def test_every_bad_annotation_is_reported_at_once(prepare, coco):
    bad = [{"image_id": 9}, {"image_id": 0, "category_id": 4}, {"image_id": 0, "category_id": 3, "bbox": [1]}]
    edit_json(coco, lambda document: document["annotations"].extend(bad))
    refused = prepare(coco)
    assert refused.code == 2
    for fault in ("4 has the image_id 9", "5 has the category_id 4", "6 needs a bbox"):
        assert f"annotation {fault}" in refused.err

import io
import json

import numpy as np
import pytest
from PIL import Image

from crowdops.campaign.intake import load_kind
from crowdops.campaign.session import Campaign
from crowdops.formats.mask_answers import parse_regions
from crowdops.formats.masks import encode_rle
from crowdops.kinds.tool import AnswerError
from crowdops.mask.patch import Patch
from tests.support.site import OUTLINE, SQUARE, configure, mask_row, post_rows


@pytest.fixture
def kind(lab):
    configure(lab, "mask")
    with Campaign(lab.folder) as campaign:
        return load_kind(campaign, "objects")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": ""}, "needs `image`"),
        ({"image": "gone.png"}, "gone.png: cannot be read"),
        ({"image": "cut.png"}, "cut.png: cannot be read"),
        ({"image": "https://example.org/a.png"}, "must be a path or an s3:// address"),
        ({"box": [100, 50, 30, 30]}, "is it [x, y, width, height]"),
        ({"box": [200, 0, 250, 50]}, "outside the photo"),
        ({"box": [0.1, 0.1, 0.5, 0.5]}, "in pixels"),
        ({"box": "1 2 3 4"}, "`box` must be JSON"),
        ({"start": [[1, 2]]}, "`start` must be a list of polygons"),
    ],
)
def test_a_bad_item_is_named_and_nothing_is_posted(lab, kind, change, message):
    rows = [mask_row(lab.folder), mask_row(lab.folder, "bad", **change)]
    (lab.folder / "cut.png").write_bytes((lab.folder / "photo.png").read_bytes()[:-150])
    outcome = lab.attempt(
        "post", lab.write("a.jsonl", "\n".join(map(json.dumps, rows))), "--task", "objects", "-y"
    )
    assert outcome.code == 2 and "line 2" in outcome.err and message in outcome.err
    assert lab.market_hits() == 0


def test_paths_are_kept_relative_to_the_campaign_and_csv_cells_are_read_as_json(lab, kind, tmp_path):
    (inner := lab.folder / "lists").mkdir()
    mask_row(lab.folder), mask_row(tmp_path)
    rows = "Item;Image;Box;note\na;..\\photo.png;[1, 2, 30, 40];x\nb;../../photo.png;;\n"
    (inner / "items.csv").write_text(rows)
    lab.run("post", inner / "items.csv", "--task", "objects", "--yes")
    assert [json.loads(data) for (data,) in lab.sql("SELECT data FROM items ORDER BY id")] == [
        {"item": "a", "image": "photo.png", "box": [1, 2, 30, 40], "note": "x"},
        {"item": "b", "image": str(tmp_path / "photo.png"), "note": ""},
    ]


def test_a_turned_photo_is_sent_upright_without_its_exif(lab, kind):
    exif = Image.Exif()
    exif.update({274: 6, 315: "photographer-1"})
    Image.new("RGB", (40, 20)).save(lab.folder / "turned.jpg", exif=exif)
    shown = kind.load({"image": "turned.jpg"}, lab.folder)
    content = shown.files["photo"].content
    assert Image.open(io.BytesIO(content)).size == (shown.view["width"], shown.view["height"]) == (20, 40)
    assert b"photographer" not in content


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"polygons": [[[0, 0], [9, 9]]]}, "at least three points"),
        ({"polygons": [[[0, 0], [9, 0], [9, 9]]]}, "not in the marked box"),
        (OUTLINE | {"occluders": [SQUARE]}, "hide the whole outline"),
        ({"polygons": [[[0, 0], [9, None], [9, 9]]]}, "coordinate that is missing"),
        ({"polygons": [SQUARE * 1300]}, "limit of 5,000 points"),
        ({"cannot": " {} "}, "Say why"),
        ({"cannot": 1}, "Say why"),
    ],
)
def test_a_bad_answer_is_refused_with_its_cause(lab, kind, answer, message):
    with pytest.raises(AnswerError, match=message):
        kind.check_answer(mask_row(lab.folder), answer, lab.folder)


def test_a_label_with_a_hole_and_an_island_in_it_survives_being_traced_for_a_lead(kind):
    distance = np.hypot(*(np.mgrid[:120, :160] - np.array([60, 100])[:, None, None]))
    patch = Patch.of(((distance > 30) & (distance < 65)) | (distance < 18))
    answer = kind.as_answer({"masks": [{"rle": encode_rle(patch, (120, 160))}]})
    assert parse_regions(answer)[0].patch((120, 160)).iou(patch) > 0.97
    assert sum(map(len, answer["polygons"])) < 200


def test_worked_examples_are_checked_before_posting(lab):
    configure(lab, "mask", examples=[{"image": "example.png", "caption": "Like this"}])
    with pytest.raises(AssertionError, match=r"example\.png: cannot be read"):
        post_rows(lab, [mask_row(lab.folder)])

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from crowdops.demo.mask_crowd import MaskCrowd
from crowdops.errors import InputError
from crowdops.formats.mask_answers import parse_mask_answer
from crowdops.formats.masks import encode_rle
from crowdops.mask.patch import Patch
from crowdops.pipelines.denoise import UNCERTAIN_BELOW, denoise

ITEM, NEIGHBOUR = "pebble-001", "pebble-002"


def cleaned(rows, **options):
    result = denoise([parse_mask_answer(row) for row in rows], **options)
    assert not result.failures
    return result


def iou(crowd, mask):
    return mask.patch.iou(crowd.items[mask.item].truth)


def blank(crowd, worker):
    return crowd.answer(ITEM, worker, "careful") | {"polygons": []}


def wrong(crowd, worker):
    return crowd.answer(NEIGHBOUR, worker, "careful") | {"item": ITEM}


def test_one_sloppy_outline_comes_out_better_than_it_went_in(crowd):
    rows = [crowd.answer(item, "W", "sloppy") for item in crowd.items]
    before = [
        parse_mask_answer(row).patch(each.size).iou(each.truth)
        for row, each in zip(rows, crowd.items.values(), strict=True)
    ]
    masks = cleaned(rows).masks
    assert np.mean([iou(crowd, mask) for mask in masks]) > np.mean(before) + 0.03
    assert {(mask.source, mask.outlines, mask.evidence) for mask in masks} == {("people", 1, "crowd")}


@pytest.mark.parametrize("bad", [blank, wrong])
def test_a_bad_answer_is_outvoted_and_lowers_the_confidence(crowd, bad):
    honest = [crowd.answer(ITEM, worker, "sloppy") for worker in "AB"]
    (mask,) = cleaned([bad(crowd, "C"), *honest]).masks
    assert iou(crowd, mask) > 0.92
    assert mask.confidence < cleaned(honest).masks[0].confidence


def test_one_outline_beats_one_blank_but_is_worth_another(crowd):
    result = cleaned([blank(crowd, "A"), crowd.answer(ITEM, "B", "careful")])
    assert iou(crowd, result.masks[0]) > 0.95
    assert result.uncertain_items() == [ITEM]


def test_two_outlines_of_different_objects_are_worth_another(crowd):
    assert cleaned([wrong(crowd, "A"), crowd.answer(ITEM, "B", "careful")]).uncertain_items() == [ITEM]


def test_nothing_here_can_win(crowd):
    (mask,) = cleaned([blank(crowd, "A"), blank(crowd, "B"), crowd.answer(ITEM, "C", "careful")]).masks
    assert mask.patch.area == 0


def test_one_blank_is_doubted_and_two_are_believed(crowd):
    alone, both = (cleaned([blank(crowd, worker) for worker in workers]).masks[0] for workers in ("A", "AB"))
    assert alone.confidence < UNCERTAIN_BELOW <= both.confidence


def test_an_outline_of_the_next_item_loses_a_tie(crowd):
    theirs = [crowd.answer(NEIGHBOUR, worker, "careful") for worker in "CD"]
    assert iou(crowd, cleaned([wrong(crowd, "A"), crowd.answer(ITEM, "B", "sloppy"), *theirs]).masks[0]) > 0.9


def test_a_worker_who_answers_three_times_has_one_voice(crowd):
    rows = [wrong(crowd, "A") for _ in range(3)] + [crowd.answer(ITEM, worker, "sloppy") for worker in "BC"]
    assert iou(crowd, cleaned(rows).masks[0]) > 0.9


def test_reliability_is_learnt_across_items(tmp_path):
    crowd = MaskCrowd(tmp_path, photos=5)
    reliability = cleaned(crowd.answers(4)).reliability
    careful, sloppy, cheating = (
        np.mean([reliability[worker] for worker, own in crowd.styles.items() if own == style])
        for style in ("careful", "sloppy", "cheating")
    )
    assert careful > sloppy + 0.02 > cheating + 0.3


def test_a_good_worker_outweighs_two_known_cheats(crowd):
    rows = [wrong(crowd, "A"), blank(crowd, "B"), blank(crowd, "C"), crowd.answer(ITEM, "D", "careful")]
    known = {"A": 0.3, "B": 0.3, "C": 0.3, "D": 0.95}
    assert iou(crowd, cleaned(rows, known_reliability=known).masks[0]) > 0.95


def test_a_good_workers_fine_detail_survives_in_a_large_photo(tmp_path):
    true = np.zeros((900, 1400), bool)
    true[300:700, 200:1200] = true[60:300, 220:1180:40] = True  # bristles one pixel wide
    Image.fromarray(true.astype(np.uint8) * 150 + 40).save(tmp_path / "comb.png")
    row = {
        "item": "comb",
        "worker": "A",
        "image": str(tmp_path / "comb.png"),
        "rle": encode_rle(Patch.of(true), true.shape),
    }
    assert cleaned([row], known_reliability={"A": 0.96}).masks[0].patch.iou(Patch.of(true)) > 0.995


def test_the_order_of_the_answers_does_not_matter(crowd):
    rows = crowd.answers(3)
    forward, backward = ({mask.item: mask.rle for mask in cleaned(each).masks} for each in (rows, rows[::-1]))
    assert forward == backward


def test_an_answer_drawn_on_a_picture_of_another_size_is_refused(crowd):
    answer = replace(parse_mask_answer(crowd.answer(ITEM, "A", "careful")), size=(510, 200))
    (failure,) = denoise([answer]).failures.values()
    assert "drawn on a picture of 200 x 510 pixels, but the photo has 510 x 200" in failure.cause


def test_an_item_without_a_photo_is_refused_before_any_work(crowd):
    with pytest.raises(InputError, match=f"No photo is known for item {ITEM}"):
        cleaned([crowd.answer(ITEM, "A", "careful") | {"image": None}])


@pytest.mark.parametrize(
    "polygon",
    [
        [[5, 5], [6, 5], [6, 6], [5, 6]],
        [[-9, -9], [900, -9], [900, 900], [-9, 900]],
        [[0, 7], [510, 7], [510, 8], [0, 8]],
    ],
    ids=["one pixel", "the whole photo", "a line"],
)
def test_an_extreme_outline_is_kept(crowd, polygon):
    row = crowd.answer(ITEM, "A", "careful") | {"polygons": [polygon]}
    (mask,) = cleaned([row]).masks
    assert mask.patch.iou(parse_mask_answer(row).patch(crowd.items[ITEM].size)) > 0.5


def test_two_items_that_were_given_the_same_outline_are_both_worth_another(crowd):
    theirs = crowd.answer(NEIGHBOUR, "B", "careful")
    assert not cleaned([crowd.answer(ITEM, "A", "careful"), theirs]).uncertain_items()
    assert sorted(cleaned([wrong(crowd, "A"), theirs]).uncertain_items()) == [ITEM, NEIGHBOUR]


def test_no_more_is_bought_for_a_tiny_object_once_two_workers_agree(crowd):
    rows = [
        crowd.answer(ITEM, worker, "careful") | {"polygons": [[[x, 5], [x + 9, 5], [x + 9, 14], [x, 14]]]}
        for worker, x in (("A", 5), ("B", 6))
    ]
    assert cleaned(rows[:1]).uncertain_items() == [ITEM]
    (mask,) = cleaned(rows).masks
    assert mask.confidence < UNCERTAIN_BELOW
    assert not mask.uncertain

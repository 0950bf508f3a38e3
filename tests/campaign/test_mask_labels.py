"""Masks in a campaign: cleaned by `tick`, bought again only where uncertain, merged with automatic ones."""

import json

import pytest
from pycocotools.coco import COCO

from crowdops.campaign.labels import record_lead_label
from crowdops.campaign.session import Campaign
from crowdops.demo.mask_crowd import MaskCrowd
from crowdops.formats.coco import ItemMask, read_coco, write_coco
from crowdops.formats.masks import encode_rle
from tests.support.results import result_row, write_results


@pytest.fixture
def lab(make_lab):
    lab = make_lab()
    lab.configure(task={"labels": "mask", "annotations": None})
    lab.join("W1", "W2", "W3", "W4", "W5")
    lab.crowd = MaskCrowd(lab.folder / "photos", photos=2, objects=2)
    rows = "".join(f"{name},photos/{each.image.name}\n" for name, each in lab.crowd.items.items())
    lab.write("pebbles.csv", "item,image\n" + rows)
    return lab


def post(lab, *options):
    return lab.json("post", lab.folder / "pebbles.csv", "--task", "objects", "--yes", *options)


def outline_all(lab, worker, blank=()):
    """Returns the items done."""
    done = []
    while job := lab.accept(worker):
        (item,) = job.items
        polygons = [] if item in blank else lab.crowd.answer(item, worker, "careful")["polygons"]
        lab.submit(job, {"polygons": json.dumps(polygons)})
        done.append(item)
    return done


def exported(lab):
    lab.run("export", "--labels", "--out", lab.folder / "masks.json")
    return {mask.item: mask for mask in read_coco(lab.folder / "masks.json")}


def test_tick_buys_another_outline_only_for_the_uncertain_item(lab):
    post(lab)
    outline_all(lab, "W1", blank={"pebble-002"})
    lab.run("tick")
    assert outline_all(lab, "W2") == ["pebble-002"]
    for worker in ("W3", "W4", "W5"):
        lab.run("tick")
        outline_all(lab, worker)
    masks = exported(lab)
    assert all(masks[name].patch.iou(each.truth) > 0.9 for name, each in lab.crowd.items.items())
    assert lab.sql("SELECT DISTINCT status FROM labels") == [("agreed",)]
    assert lab.counts("rejected") == (0,)
    assert len(COCO(lab.folder / "masks.json").getAnnIds()) == 4


def test_a_missing_photo_raises_an_alarm_and_is_labelled_once_it_is_back(lab):
    post(lab)
    outline_all(lab, "W1")
    photo = lab.folder / "photos" / "photo-002.jpg"
    moved = photo.rename(photo.with_suffix(".gone"))
    outcome = lab.attempt("tick")
    assert outcome.code == 1
    assert "photo-002.jpg" in outcome.out + outcome.err
    assert len(exported(lab)) == 2
    moved.rename(photo)
    lab.run("tick")
    assert len(exported(lab)) == 4


def test_only_uncertain_items_go_to_people_and_the_export_says_which_is_which(lab):
    automatic = [
        ItemMask(name, "", "pebble", encode_rle(each.truth, each.size), confidence, "automatic")
        for (name, each), confidence in zip(lab.crowd.items.items(), (0.97, 0.4, 0.95), strict=False)
    ]
    write_coco(lab.folder / "auto" / "masks.json", automatic)
    plan = post(lab, "--only-uncertain", "--masks", lab.folder / "auto")
    assert (plan["hits"], plan["automatic"], plan["total"]) == (2, 2, "0.30")
    assert post(lab, "--only-uncertain", "--masks", lab.folder / "auto")["already_posted"] == 4
    assert sorted(outline_all(lab, "W1")) == ["pebble-002", "pebble-004"]
    lab.run("tick")
    sources = [mask.source for _, mask in sorted(exported(lab).items())]
    assert sources == ["automatic", "people", "automatic", "people"]


def test_only_uncertain_without_automatic_masks_posts_nothing(lab):
    outcome = lab.attempt(
        "post", lab.folder / "pebbles.csv", "--task", "objects", "--only-uncertain", "--yes"
    )
    assert (outcome.code, lab.market_hits()) == (2, 0)
    assert "--masks" in outcome.err


def test_leads_labels_are_the_truth_for_evaluate_and_train(lab):
    post(lab)
    outline_all(lab, "W1")
    lab.run("review", "--yes")
    assert lab.json("denoise", "--batch", "pebbles", "--out", lab.folder / "clean", "--jobs", 1)["masks"] == 4
    assert "no lead's label or gold" in lab.attempt("evaluate", "--batch", "pebbles").err
    with Campaign(lab.folder) as campaign:
        for key, row in enumerate(lab.crowd.truth_rows(), 1):
            record_lead_label(campaign, key, "LEAD", {"rle": row["rle"]})
    assert 0.9 < lab.json("evaluate", "--batch", "pebbles")["mean_iou"] < 1
    assert (
        lab.json("train", "--batch", "pebbles", "--out", lab.folder / "own.json", "--jobs", 1)["objects"] == 4
    )
    assert {mask.evidence for mask in exported(lab).values()} == {"lead"}


def test_an_imported_crowd_polygon_batch_is_cleaned_with_local_photos(lab):
    each = lab.crowd.items["pebble-001"]

    def row(number):
        (points,) = lab.crowd.answer(each.item, "", "sloppy")["polygons"]
        widget = {
            "polygons": [{"label": "pebble", "vertices": [{"x": x, "y": y} for x, y in points]}],
            "inputImageProperties": {"height": each.size[0], "width": each.size[1]},
        }
        columns = {
            "Input.item": each.item,
            "Input.image_url": f"https://gone.example.org/{each.image.name}",
            "Answer.taskAnswers": json.dumps([{"annotatedResult": widget}]),
        }
        return result_row(number, f"AWORKER{number}", **columns)

    lab.run("import", write_results(lab.folder / "old.csv", [row(number) for number in range(3)]))
    lab.run("denoise", "--batch", "mturk-42", "--images", each.image.parent, "--out", lab.folder / "clean")
    mask = exported(lab)[each.item]
    assert (mask.label, mask.outlines, mask.evidence) == ("pebble", 3, "crowd")
    assert mask.patch.iou(each.truth) > 0.9
    assert lab.run("tick").out == ""
    assert lab.market_hits() == 0

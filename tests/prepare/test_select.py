import json
import shutil

import numpy as np
import pytest

from crowdops.formats.jsonl import write_jsonl
from crowdops.pipelines import select as selecting
from crowdops.pipelines.select_choices import chosen_rows
from crowdops.pipelines.select_motion import Flow, Region, motions
from tests.prepare.helpers import edit_json, rows

EVERY = ("--min-change", 0, "--sample", 0)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "selection"


@pytest.fixture
def detections(sequence):
    return sequence.folder / "detections.json"


@pytest.fixture
def select(cli, sequence, detections, out):
    def run(*options, frames=sequence.folder / "frames.jsonl"):
        return cli(
            "select", frames, "--detections", detections, "--out", out, "--jobs", 1, "--json", *options
        )

    return run


def picks(out):
    """The category chosen in each frame, by its number."""
    return {int(row["image"][-10:-4]): row["category"] for row in rows(out / "selected.jsonl")}


def frames_of(sequence, doing):
    return {number for number, frame in enumerate(sequence.truth) if frame["doing"] == doing}


def keep_frames(sequence, numbers):
    listed = rows(sequence.folder / "frames.jsonl")
    write_jsonl(sequence.folder / "frames.jsonl", [listed[number] for number in numbers])


@pytest.mark.parametrize("hand", ["mask", "box"])
def test_the_carried_thing_is_chosen_and_nothing_while_the_hand_is_empty(
    hand, select, sequence, detections, out
):
    def only_boxes(document):
        for each in document["annotations"]:
            if each["category_id"] == 0:
                del each["segmentation"]

    if hand == "box":
        edit_json(detections, only_boxes)
    select(*EVERY)
    assert set(picks(out).values()) == {sequence.truth[0]["category"]}
    assert frames_of(sequence, "carry") <= picks(out).keys()
    assert not frames_of(sequence, "reach") & picks(out).keys()


def test_a_still_hand_under_a_moving_camera_goes_to_a_person_once(select, sequence, out):
    keep_frames(sequence, sorted(frames_of(sequence, "hold")))
    result = select().json
    assert (result["selected"], result["undecided"], result["skipped"]) == (0, 1, {selecting.REPEAT: 5})
    (question,) = rows(out / "choose.jsonl")
    assert sequence.truth[0]["category"] in [each["category"] for each in question["candidates"]]


def test_thinning_keeps_a_few_frames_and_a_sample_of_those_goes_to_a_person(select, out):
    result = select("--sample", 0.25).json
    assert 2 <= result["selected"] + result["sampled"] <= 8
    assert (
        result["sampled"] == sum(bool(question["automatic"]) for question in rows(out / "choose.jsonl")) > 0
    )
    assert sum(len(rows(out / f"{name}.jsonl")) for name in ("selected", "choose", "skipped")) == 20


@pytest.mark.parametrize(("score", "undecided"), [(0.85, 3), (0.6, 0)])
def test_a_second_label_for_one_mask_needs_a_person_only_if_it_is_close(
    score, undecided, select, sequence, detections
):
    def doubled(document):
        document["categories"].append({"id": 99, "name": "vase"})
        things = [each for each in document["annotations"] if each["category_id"]]
        document["annotations"] += [each | {"category_id": 99, "score": score} for each in things]

    edit_json(detections, doubled)
    keep_frames(sequence, range(12, 15))
    result = select(*EVERY).json
    assert (result["undecided"], result["selected"]) == (undecided, 3 - undecided)


def test_a_folder_of_photos_with_a_bare_list_of_results_gives_the_same_picks(
    select, sequence, detections, out
):
    for photo in sorted((sequence.folder / "rgb").iterdir()):
        photo.unlink() if not 8 <= int(photo.stem) < 13 else photo.rename(
            photo.with_stem(str(int(photo.stem)))
        )
    document = json.loads(detections.read_text())
    detections.write_text(json.dumps(document["annotations"]))
    names = detections.with_name("names.json")
    names.write_text(json.dumps({"categories": document["categories"]}))
    result = select(*EVERY, "--dataset", names, frames=sequence.folder / "rgb").json
    assert len(result["unmatched"]) == 15
    chosen = [(row["item"].partition("@")[0], row["category"]) for row in rows(out / "selected.jsonl")]
    assert chosen == [(str(number), sequence.truth[0]["category"]) for number in range(8, 13)]


def test_short_runs_in_two_processes_give_the_same_files(select, sequence, out, monkeypatch):
    keep_frames(sequence, range(6, 14))
    select(*EVERY)
    whole = [rows(path) for path in sorted(out.glob("*.jsonl"))]
    shutil.rmtree(out)
    monkeypatch.setattr(selecting, "FRAMES_A_RUN", 3)
    select(*EVERY, "--jobs", 2)
    assert [rows(path) for path in sorted(out.glob("*.jsonl"))] == whole


def test_a_damaged_frame_fails_alone(select, sequence, out):
    keep_frames(sequence, range(11, 16))
    (sequence.folder / "rgb/000013.png").write_bytes(b"damaged")
    assert list(select(*EVERY).json["failures"]) == ["rgb/000013"]
    assert list(picks(out)) == [11, 12, 14, 15]


def test_detections_without_hands_are_answered_with_the_categories_there_are(select, sequence, detections):
    edit_json(detections, lambda document: document["categories"][0].update(name="Glove"))
    keep_frames(sequence, (12, 13))
    refused = select()
    assert (refused.code, "--hand" in refused.err, "glove" in refused.err) == (2, True, True)
    assert select(*EVERY, "--hand", "glove").json["selected"] == 2


def test_a_thing_that_swings_with_the_wrist_follows_and_unrelated_frames_decide_nothing():
    y, x = np.indices((200, 200), np.float32)
    hand, held, still = np.hypot(x - 100, y - 100) < 25, (abs(y - 100) < 6) & (x > 130), y < 20
    forward = np.dstack([100 - y, x - 100]) * 0.1 * (np.hypot(x - 100, y - 100) < 28)[..., None]
    backward = np.zeros_like(forward)
    forward[held] = np.dstack([100 - y, x - 100])[held] * 0.1
    moving = forward.any(axis=2)
    to_x, to_y = np.rint(np.dstack([x, y]) + forward)[moving].astype(int).clip(0, 199).T
    backward[to_y, to_x] = -forward[moving]
    regions = [Region(pixels, False) for pixels in (hand, held, still)]
    assert motions(Flow(forward, backward, hand | held), regions[0], regions[1:]) == ["follows", "stays"]
    assert motions(Flow(forward, forward, hand | held), regions[0], regions[1:]) is None


@pytest.mark.parametrize(
    ("votes", "category", "counted"),
    [
        ([("2", "mug")], "mug", "chosen"),
        ([("2", "mug"), ("1", "cup"), ("2", "jar")], "fork", "chosen"),
        ([("none", None), ("none", None), ("1", "cup")], None, "rejected"),
        ([("1", "cup"), ("2", "fork")], None, "waiting"),
        ([], None, "waiting"),
    ],
)
def test_people_decide_by_majority_and_a_tie_waits(votes, category, counted, out):
    candidates = [{"category": "cup", "box": [0, 0, 5, 5]}, {"category": "fork", "box": [5, 5, 9, 9]}]
    question = {"item": "q", "source": "f", "image": "f.png", "candidates": candidates, "automatic": [0]}
    write_jsonl(out / "choose.jsonl", [question | {"frame": {}}])
    answers = [{"choice": choice, "category": label} for choice, label in votes]
    chosen, tally = chosen_rows(out, lambda items: {"q": answers})
    assert [(row["item"], row["category"]) for row in chosen] == [("f@5,5,9,9", category)] * bool(category)
    assert (getattr(tally, counted), tally.sampled, tally.confirmed) == (1, counted != "waiting", 0)

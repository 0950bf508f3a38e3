import json

import pytest

from crowdops.campaign.session import Campaign
from crowdops.ledger.labels import Label, save_labels
from tests.report.helpers import imported, page_of, pose_campaign

UPRIGHT = {"size": [0.1, 0.2, 0.1], "rotation": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}


def store(lab, *labels):
    with Campaign(lab.folder) as campaign, campaign.database.write() as connection:
        save_labels(connection, labels, 0)


@pytest.mark.usefixtures("each_database")
def test_a_pose_batch_has_yield_errors_time_saved_and_drawings(lab, clock):
    pose_campaign(lab, clock, items=16, gold=4, workers=6, rounds=2)
    figures, page = page_of(lab)
    poses = figures["labels"]["pose"]
    assert (poses["items"], poses["per_label"]) == (16, lab.json("cost")["per_label"])
    assert poses["agreed"] == sum(row["agreed"] for row in poses["categories"]) > 8
    # A gold item's stored label is its truth, so an error above zero shows that it was fused blind.
    assert poses["compared"] == 4
    assert 0.1 < poses["translation_cm"] < 20
    assert poses["step2"]["saved_seconds"] == 20 * (figures["progress"]["usable"] // 2)
    assert 'class="drawing"' in page
    assert "Position error" in page


def test_a_leads_correction_is_the_truth_for_the_crowds_label(lab):
    quarter_turn = {"rotation": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]]}
    first = UPRIGHT | {"center": [0.1, 0, 1]}
    imported(lab, (1, {"Input.category": "cup"} | {f"Answer.{k}": json.dumps(v) for k, v in first.items()}))
    crowds = UPRIGHT | quarter_turn | {"category": "cup", "center": [0.03, 0, 1]}
    leads = UPRIGHT | {"category": "cup", "center": [0, 0, 1]}
    store(lab, Label(1, "pose", "agreed", "lead", leads, 1, {"replaced": crowds}, 1))
    poses = page_of(lab)[0]["labels"]["pose"]
    assert (poses["translation_cm"], poses["first_translation_cm"]) == (3, 10)
    assert poses["rotation_degrees"] == pytest.approx(0, abs=0.01)  # a cup is round
    assert poses["step2"] is None


def test_masks_are_counted_by_source(lab):
    imported(lab, (5, {}))
    made = [
        ("agreed", "crowd", 0.9, 2),
        ("agreed", "automatic", 0.95, 0),
        ("agreed", "lead", 1, 2),
        ("unresolved", "crowd", 0.4, 5),
        ("needs_more", "crowd", None, 0),
    ]
    store(
        lab,
        *(
            Label(n, "mask", s, by, {"masks": []}, sure, {}, answers)
            for n, (s, by, sure, answers) in enumerate(made, 1)
        ),
    )
    figures, page = page_of(lab)
    masks = figures["labels"]["mask"]
    assert masks["sources"] == {"crowd": 1, "automatic": 1, "lead": 1}
    assert [masks[name] for name in ("yield", "answers_per_label", "per_label", "median_confidence")] == [
        0.75,
        3,
        "0.300",
        0.9,
    ]
    assert 'id="masks"' in page
    assert 'id="poses"' not in page

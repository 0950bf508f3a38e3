import importlib.util
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from crowdops.formats.mask_weights import shipped_model
from crowdops.mask import learn, mix
from crowdops.mask.model import sam_evidence
from crowdops.pipelines import mask_folder, train
from crowdops.pipelines.mask_jobs import DEPTH_SOURCES


@pytest.fixture
def segment(cli, street, tmp_path):
    def run(*more):
        return cli(
            "denoise",
            "--scenes",
            street,
            "--depth",
            "lidar",
            "--jobs",
            1,
            "--out",
            tmp_path / "out",
            "--json",
            *more,
        )

    return run


@pytest.fixture
def brief_training(monkeypatch):
    monkeypatch.setattr(mix, "STEPS", 300)
    monkeypatch.setattr(learn, "SAMPLES", 20_000)
    monkeypatch.setattr(learn, "MAX_CUTS", 4)
    monkeypatch.setattr(train, "MAX_EXAMPLES", 12)


def test_denoise_writes_coco_pngs_and_a_gallery_with_the_least_certain_first(segment, tmp_path):
    assert segment("--png").json["masks"] == 12
    coco = COCO(tmp_path / "out/masks.json")
    assert [image["file_name"] for image in coco.imgs.values()] == [
        f"street/image_2/00000{n}.png" for n in range(3)
    ]
    for number, annotation in coco.anns.items():
        png = tmp_path / "out/masks" / f"{annotation['item'].replace('/', '_')}.{number}.png"
        assert (np.asarray(Image.open(png)) == 255 * coco.annToMask(annotation)).all()
    page = (tmp_path / "out/gallery.html").read_text()
    shown = sorted(coco.anns.values(), key=lambda each: page.index(f"<h2>{each['item']}</h2>"))
    assert [each["confidence"] for each in shown] == sorted(each["confidence"] for each in shown)


def test_an_items_name_stays_text_in_the_gallery_and_in_file_names(cli, crowd, saved, tmp_path):
    row = crowd.answer("pebble-001", "A", "careful") | {"item": "../<script>x</script>"}
    assert cli("denoise", saved([row]), "--png", "--out", tmp_path / "out").code == 0
    assert "<script>" not in (tmp_path / "out/gallery.html").read_text()
    assert [path.name for path in (tmp_path / "out/masks").glob("*.png")] == ["_script_x_script_.1.png"]


def test_a_second_run_leaves_no_stale_pngs_and_keeps_other_files(segment, street, tmp_path):
    segment("--png")
    (tmp_path / "out/masks/mine.1.png").touch()
    (street / "label_2/000000.txt").write_text("")
    segment("--png")
    names = [path.name for path in (tmp_path / "out/masks").glob("*.png")]
    assert len(names) == 8 + 1
    assert "mine.1.png" in names


def test_one_bad_frame_is_reported_and_only_it_is_done_once_mended(segment, street, tmp_path):
    scan = street / "velodyne/000001.bin"
    whole = scan.read_bytes()
    scan.write_bytes(whole[:1001])
    first = segment()
    assert first.code == 2
    assert "000001.bin: has 1001 bytes" in first.err
    assert len(COCO(tmp_path / "out/masks.json").anns) == 8
    scan.write_bytes(whole)
    assert segment().json.items() >= {"masks": 12, "resumed": 2}.items()


def test_a_stopped_run_resumes_to_the_same_result(segment, tmp_path, monkeypatch):
    segment("--out", tmp_path / "unbroken")
    real = mask_folder.segment_job

    def stop_at_the_last(options, cards, job):
        if job.name.endswith("2"):
            raise KeyboardInterrupt
        return real(options, cards, job)

    with monkeypatch.context() as patched:
        patched.setattr(mask_folder, "segment_job", stop_at_the_last)
        assert segment().code != 0
    next((tmp_path / "out/.parts").iterdir()).write_text('[[{"item": ')
    assert segment().json["resumed"] == 1
    assert (tmp_path / "out/masks.json").read_bytes() == (tmp_path / "unbroken/masks.json").read_bytes()


def test_changed_files_options_and_answers_are_done_anew(segment, street, saved):
    segment()
    (street / "label_2/000000.txt").write_text("")
    assert segment().json.items() >= {"masks": 8, "resumed": 2}.items()
    assert segment("--depth", "none").json["resumed"] == 0
    for corner in (150, 151):
        row = {
            "item": "street/000001/1",
            "worker": "W",
            "polygons": [[[200, corner], [330, 130], [300, 200]]],
        }
        assert segment(saved([row])).json["resumed"] == 0


def test_parallel_frames_give_the_same_file(segment, tmp_path):
    segment()
    segment("--jobs", 2, "--out", tmp_path / "parallel")
    assert (tmp_path / "out/masks.json").read_bytes() == (tmp_path / "parallel/masks.json").read_bytes()


def test_evaluate_scores_by_size_and_occlusion_and_counts_what_is_missing(cli, segment, street, tmp_path):
    (street / "velodyne/000002.bin").write_bytes(b"")
    segment()
    found = cli("evaluate", tmp_path / "out", "--truth", street, "--json").json
    assert (found["objects"], found["without_mask"]) == (8, 4)
    assert found["mean_iou"] > 0.85
    for groups in (found["by_size"], found["by_occlusion"]):
        assert sum(each["objects"] * each["mean_iou"] for each in groups) / 8 == pytest.approx(
            found["mean_iou"], abs=1e-3
        )


def test_evaluate_gives_the_exact_iou_and_skips_ignored_pixels(cli, street, saved):
    labels = np.zeros((250, 828), np.uint8)
    labels[:10, :20], labels[10:20, :10] = 1, 255
    Image.fromarray(labels).save(street / "instance_2/000000.png")
    row = {"item": "street/000000/1", "polygons": [[[0, 0], [10, 0], [10, 25], [0, 25]]]}
    assert cli("evaluate", saved([row]), "--truth", street, "--json").json["mean_iou"] == 100 / 250


@pytest.mark.usefixtures("brief_training")
@pytest.mark.parametrize("recipe", [(), ("--paper",)])
def test_trained_weights_are_used_and_segment_well(cli, segment, street, tmp_path, recipe):
    weights = tmp_path / "weights.json"
    made = cli(
        "train", "--scenes", street, "--depth", "lidar", "--jobs", 1, "--out", weights, "--json", *recipe
    ).json
    assert (made["objects"], made["evidence"], "star" in made["potentials"]) == (
        12,
        "box+lidar",
        bool(recipe),
    )
    segment()
    assert segment("--weights", weights).json["resumed"] == 0
    assert cli("evaluate", tmp_path / "out", "--truth", street, "--json").json["mean_iou"] > 0.88
    assert "has weights for box+lidar" in segment("--weights", weights, "--depth", "none").err


@pytest.mark.usefixtures("brief_training")
def test_leaving_out_the_only_telling_potential_costs_most(cli, street):
    fewer = [
        word for name in ("colour_gmm", "depth_gmm", "seeds", "contrast") for word in ("--without", name)
    ]
    options = ("--ablate", "--paper", "--depth", "lidar", *fewer, "--jobs", 1, "--json")
    found = cli("evaluate", street, "--truth", street, *options).json["left_out"]
    assert list(found) == ["nothing", "ising", "shape", "star"]
    assert found["shape"] + 0.3 < found["star"]


def test_weights_ship_for_every_mix_of_evidence():
    mixes = [sources | {"box"} | crowd for sources in DEPTH_SOURCES.values() for crowd in (set(), {"crowd"})]
    for evidence in [frozenset({"crowd"}), *mixes]:
        assert shipped_model(evidence).evidence == evidence
        assert "sam" in shipped_model(sam_evidence(evidence)).potentials


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"format": "crowdops mask weights", "version": 2}, "from a newer crowdops"),
        ([1], "is not a weights file"),
    ],
)
def test_weights_that_cannot_be_used_are_refused(segment, tmp_path, document, cause):
    (tmp_path / "weights.json").write_text(json.dumps(document))
    refusal = segment("--weights", tmp_path / "weights.json")
    assert refusal.code == 2
    assert cause in refusal.err


@pytest.mark.skipif(importlib.util.find_spec("torch") is not None, reason="the sam extra is installed")
def test_sam_without_its_extra_says_what_to_install(segment):
    refusal = segment("--sam")
    assert refusal.code == 2
    assert "crowdops[sam]" in refusal.err

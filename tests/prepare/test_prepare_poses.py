import csv
import json
import re
import shutil

import numpy as np
import pytest
import trimesh

from crowdops.config.tasks import TaskSettings
from crowdops.formats.jsonl import write_jsonl
from crowdops.formats.table import cell_text
from crowdops.kinds.pose import PoseKind
from crowdops.kinds.tool import AnswerError
from crowdops.ledger.records import Task
from crowdops.pipelines import prepare as preparing
from crowdops.pose.shapes import TYPICAL_SIZES
from tests.prepare.helpers import WORDING, by_source, edit_picture, edit_rows, reasons, rows

CUP = "000000-cup"


@pytest.fixture
def manifest(table):
    return table.folder / "frames.jsonl"


@pytest.fixture
def out(lab):
    lab.configure(tasks={"poses": WORDING | {"kind": "pose"}})
    return lab.folder / "items.jsonl"


@pytest.fixture
def prepare(lab, manifest, out):
    return lambda *options, source=manifest: lab.attempt("prepare", source, "--out", out, "--json", *options)


def change_cup(manifest, **columns):
    edit_rows(manifest, lambda row: row | columns if row["item"] == CUP else row)


def test_each_item_starts_upright_on_its_object_at_its_categorys_size(prepare, table, out):
    assert prepare().json["items"] == 6
    items = by_source(out)
    for true in table.truth:
        item, is_glass = items[true["item"]], true["category"] == "bottle"
        assert np.linalg.norm(np.subtract(item["start"]["center"], true["center"])) < (
            0.15 if is_glass else 0.04
        )
        assert np.array(item["start"]["rotation"])[:, 1] == pytest.approx(
            -np.array(item["gravity"]), abs=1e-6
        )
        assert item["start"]["size"] == list(TYPICAL_SIZES[true["category"]])
        assert [abs(view["yaw"]) >= 30 for view in item["views"]] == [True, True]
        assert not (is_glass and item["depth_trusted"])
    assert items[CUP]["depth_trusted"]


def test_items_outlive_their_source_and_a_move_of_the_campaign(prepare, table, lab, cli, tmp_path):
    prepare()
    shutil.rmtree(table.folder)
    moved = lab.folder.rename(tmp_path / "moved")
    assert (
        cli("-C", moved, "post", moved / "items.jsonl", "--task", "poses", "--yes", "--json").json["items"]
        == 6
    )


def test_passcodes_survive_all_but_the_ledger_and_differ_between_campaigns(
    prepare, lab, make_lab, manifest, out
):
    prepare()
    passcodes = [item["item"] for item in rows(out)]
    assert all(re.fullmatch("[a-z2-7]{20}", each) for each in passcodes)
    for made in (".prepared", "files"):
        shutil.rmtree(lab.folder / made)
    change_cup(manifest, category="mug")
    prepare()
    assert [item["item"] for item in rows(out)] == passcodes
    make_lab("other").run("prepare", manifest, "--out", out)
    assert len({item["item"] for item in rows(out)} | set(passcodes)) == 12


def test_the_same_name_with_another_photo_is_another_item(prepare, table, out):
    prepare()
    before = by_source(out)
    edit_picture(table.folder / "rgb/000000.png", lambda pixels: 255 - pixels)
    again = prepare()
    assert (again.json["renamed"], "take them for new" in again.err) == (3, True)
    assert by_source(out)[CUP]["item"] != before[CUP]["item"]


def test_a_folder_keeps_its_passcodes_when_it_becomes_a_campaign(cli, manifest, tmp_path):
    out = tmp_path / "later" / "poses.jsonl"
    cli("prepare", manifest, "--out", out)
    before = out.read_text()
    cli("init", out.parent)
    assert cli("-C", out.parent, "prepare", manifest, "--out", out, "--json").json["unchanged"] == 6
    assert out.read_text() == before


def test_an_items_file_prepared_again_keeps_its_passcodes(prepare, out, tmp_path):
    prepare()
    first = shutil.copy(out, out.with_name("first.jsonl"))
    prepare("--storage", tmp_path / "elsewhere", source=first)
    assert [(item["item"], item["source"]) for item in rows(out)] == [
        (i["item"], i["source"]) for i in rows(first)
    ]
    assert rows(out)[0]["image"].startswith(str(tmp_path / "elsewhere"))


def test_a_rerun_redoes_only_what_changed(prepare, table, manifest, out):
    prepare()
    first = out.read_text()
    assert (prepare().json["unchanged"], out.read_text()) == (6, first)
    edit_picture(table.folder / f"masks/{CUP}.png", lambda pixels: np.roll(pixels, 1, axis=1))
    assert prepare().json["unchanged"] == 5
    change_cup(manifest, size=[0.1, 0.1, 0.1])
    assert (prepare().json["unchanged"], by_source(out)[CUP]["start"]["size"]) == (5, [0.1] * 3)
    stored = out.parent / by_source(out)[CUP]["depth"]
    stored.write_bytes(b"damaged")
    assert prepare().json["unchanged"] == 3
    assert stored.read_bytes() == (table.folder / "depth/000000.png").read_bytes()


def test_a_stopped_run_goes_on_where_it_was(manifest, out, monkeypatch):
    def stop(done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(preparing, "ROWS_A_TASK", 4)
    with pytest.raises(KeyboardInterrupt):
        preparing.prepare(manifest, out, progress=stop)
    assert not out.exists()
    with (out.parent / ".prepared/items.jsonl.journal").open("a") as journal:
        journal.write('{"name": "cut sh')
    assert preparing.prepare(manifest, out).unchanged == 4
    assert preparing.prepare(manifest, out).unchanged == 6


def spoilt(change):
    def spoil(folder, column, name):
        shutil.copy(folder / name, folder / "spoilt.png")
        edit_picture(folder / "spoilt.png", change)
        return {column: "spoilt.png"}

    return spoil


def cut_short(folder):
    (folder / "cut.png").write_bytes((folder / "rgb/000000.png").read_bytes()[:5000])
    return {"image": "cut.png"}


MASK, DEPTH = ("mask", f"masks/{CUP}.png"), ("depth", "depth/000000.png")
FAULTS = {
    "so the unit is wrong": lambda folder: {"depth_to_metres": 1},
    "m across, where about 0.16 m is expected": lambda folder: {"depth_to_metres": 0.01},
    "would be 0.07": lambda folder: {"depth_to_metres": 0.0001},
    "is 160x240 pixels, but 000000.png is 320x240": lambda f: spoilt(lambda p: p[:, ::2].copy())(f, *DEPTH),
    "has no depth anywhere": lambda folder: spoilt(np.zeros_like)(folder, *DEPTH),
    "is empty": lambda folder: spoilt(np.zeros_like)(folder, *MASK),
    "marks the whole picture": lambda folder: spoilt(np.ones_like)(folder, *MASK),
    "8-bit or colour": lambda folder: {"depth": "rgb/000000.png"},
    "cut.png: cannot be read": cut_short,
    "gone.obj: cannot be read": lambda folder: {"mesh": "gone.obj"},
    "is it transposed": lambda folder: {"K": [[304, 0, 0], [0, 304, 0], [160, 120, 1]]},
    "category is missing": lambda folder: {"category": ""},
    "size must be three": lambda folder: {"size": [0.1, 0, 0.1]},
    "in start, center is missing": lambda folder: {"start": "upright"},
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_item_goes_to_the_failures_with_its_reason_and_the_rest_go_on(cause, prepare, manifest, out):
    change_cup(manifest, **FAULTS[cause](manifest.parent))
    assert prepare().json["failed"] == 1
    assert cause in reasons(out)[CUP]
    assert len(by_source(out).keys() - {CUP}) == len(rows(out)) == 5


def test_a_unit_that_is_wrong_throughout_fails_the_glass_too_and_leaves_the_items_file(
    prepare, manifest, out
):
    prepare()
    good = out.read_text()
    edit_rows(manifest, lambda row: row | {"depth_to_metres": 0.01})
    assert (prepare().code, out.read_text(), len(reasons(out))) == (2, good, 6)
    assert "most other objects" in reasons(out)["000001-bottle"]


def test_mended_failures_can_be_prepared_from_their_own_file(prepare, lab, manifest, out):
    change_cup(manifest, depth_to_metres=1)
    with manifest.open("a") as lines:
        lines.write(f'{{"item": "cut\n{json.dumps(rows(manifest)[1])}\n')
    prepare()
    assert "line 7: is not valid JSON" in reasons(out)[None]
    assert "same name" in reasons(out)["000000-spoon"]
    failures, mended = out.with_suffix(".failures.jsonl"), lab.folder / "mended.jsonl"
    write_jsonl(failures, [rows(failures)[0] | {"depth_to_metres": 0.001}])
    lab.run("prepare", failures, "--out", mended)
    assert "reason" not in by_source(mended)[CUP]


def test_a_spreadsheets_csv_gives_the_same_items(prepare, manifest, out):
    prepare()
    expected, given = rows(out), rows(manifest)
    with manifest.with_suffix(".csv").open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(name.replace("_", " ").title() for name in given[0])
        writer.writerows([cell_text(cell).replace("/", "\\") for cell in row.values()] for row in given)
    prepare(source=manifest.with_suffix(".csv"))
    assert rows(out) == expected


def test_a_bop_folder_gives_each_visible_object_with_its_model_upright(
    prepare, table, manifest, out, tmp_path
):
    scene, models = tmp_path / "bop/test/000004", tmp_path / "bop/models"
    for part in ("rgb", "depth"):
        shutil.copytree(table.folder / part, scene / part)
    for folder in (scene / "mask_visib", models):
        folder.mkdir()
    given = rows(manifest)
    for number, row in enumerate(given):
        shutil.copy(table.folder / row["mask"], scene / f"mask_visib/{number // 3:06}_{number % 3:06}.png")
    trimesh.creation.box((80, 80, 150)).export(models / "obj_000007.ply")
    camera = {"cam_K": np.ravel(given[0]["K"]).tolist(), "depth_scale": 1.0}
    documents = {
        scene / "scene_camera.json": {"0": camera, "1": camera},
        scene / "scene_gt.json": {"0": [{"obj_id": 7}] * 3, "1": [{"obj_id": 7}] * 4},
        models / "models_info.json": {"7": {"size_x": 80, "size_y": 80, "size_z": 150}},
    }
    for path, document in documents.items():
        path.write_text(json.dumps(document))
    assert prepare(source=tmp_path / "bop").json["items"] == 6
    assert list(reasons(out)) == ["test/000004/000001/3"]
    item = by_source(out)["test/000004/000000/2"]
    assert (item["category"], item["depth_to_metres"], item["mesh"][-4:]) == ("obj 000007", 0.001, ".ply")
    assert item["start"]["size"] == [0.08, 0.08, 0.15]
    assert np.array(item["start"]["rotation"])[:, 2] == pytest.approx((0, -1, 0))
    assert prepare(source=scene).json["unchanged"] == 6


def test_an_unknown_category_starts_at_the_size_that_its_mask_shows(prepare, table, manifest, out):
    change_cup(manifest, category="Flower pot")
    prepare()
    true = next(pose for pose in table.truth if pose["item"] == CUP)
    assert by_source(out)[CUP]["start"]["size"] == pytest.approx(true["size"], rel=0.5)


def test_processes_and_a_dask_cluster_give_the_same_items(prepare, lab, out, cluster, monkeypatch):
    monkeypatch.setattr(preparing, "ROWS_A_TASK", 2)
    made = []
    for options in ((), ("--jobs", 2), ("--scheduler", cluster[0])):
        assert prepare(*options).json["unchanged"] == 0
        made.append(out.read_text())
        shutil.rmtree(lab.folder / "files")
    assert made == made[:1] * 3


@pytest.mark.parametrize("name", ["frames.jsonl", "items.csv"])
def test_an_out_that_is_the_source_or_no_jsonl_is_refused(name, cli, manifest):
    before = manifest.read_text()
    assert cli("prepare", manifest, "--out", manifest.with_name(name)).code == 2
    assert manifest.read_text() == before


def test_only_an_item_whose_depth_is_trusted_may_skip_the_depth_step(prepare, lab, table, out):
    prepare()
    settings = TaskSettings(**WORDING, kind="pose", skip_trusted_depth=True)
    kind, truth = PoseKind(Task("poses", settings, None)), {pose["item"]: pose for pose in table.truth}

    def submit_unmoved(name):
        item, true = by_source(out)[name], truth[name]
        along = item["start"]["center"][2] / true["center"][2]
        drawn = true | {key: np.multiply(true[key], along).tolist() for key in ("center", "size")}
        return kind.check_answer(item, drawn, lab.folder)

    assert json.loads(submit_unmoved(CUP)["center"]) == pytest.approx(truth[CUP]["center"], abs=0.003)
    with pytest.raises(AnswerError, match="Slide the model"):
        submit_unmoved("000001-bottle")

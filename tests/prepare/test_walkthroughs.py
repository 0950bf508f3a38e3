"""The job pages, run as they are written. Simulated annotators do all open work before each review."""

import json
import re
import shlex
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from crowdops.campaign.session import Campaign
from crowdops.formats.coco import read_coco
from crowdops.kinds.mask import traced
from crowdops.web.server import create_app
from tests.prepare.helpers import by_source, rows
from tests.support.server import serving
from tests.support.site import Visitor

DOCS = Path(__file__).parents[2] / "docs"


def finish_all(annotator, answer):
    """`answer(view)` is given what the tool would show. Returns how many jobs were done."""
    done = 0
    while "/accept" in annotator.get("/").text and (address := annotator.start()):
        job = json.loads(re.search("data-job='(.*?)'", annotator.get(address).text)[1])
        views = [json.loads(annotator.shown(address, place)["view"]) for place in range(job["items"])]
        reply = annotator.submit(address, *map(answer, views), more=False)
        assert reply.is_success, reply.text
        done += 1
    return done


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """`answer(view, truth)` is an annotator's work; `truth` is what the page's own Python generated."""
    monkeypatch.chdir(tmp_path)

    def run(page, answer):
        names, invited, annotators, said = {}, [], [], []

        def work():
            return sum(finish_all(each, lambda view: answer(view, names["truth"])) for each in annotators)

        def command(program, *words):
            if program == "cd":
                return monkeypatch.chdir(*words)
            if words == ("serve",):
                address = stack.enter_context(serving(create_app(stack.enter_context(Campaign()))))
                lab = SimpleNamespace(address=address, json=lambda *words: cli(*words, "--json").json)
                annotators.extend(Visitor(lab, name) for name in invited)
                return [stack.callback(each.close) for each in annotators]
            did_work = words[0] in ("review", "tick") and work()
            outcome = cli(*words)
            assert outcome.code == 0, f"{words}: {outcome.out}{outcome.err}"
            invited.extend(words[2:] if words[:2] == ("workers", "invite") else ())
            said.append(outcome.out)
            return command(program, *words) if did_work and words == ("tick",) else None

        with ExitStack() as stack:
            for language, block in re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
                if language == "toml":
                    Path("crowdops.toml").write_text(f"{Path('crowdops.toml').read_text()}\n{block}")
                elif language == "python":
                    exec(block, names)
                elif language == "sh":
                    for line in block.splitlines():
                        command(*shlex.split(line))
        return names["truth"], "".join(said)

    return run


def test_from_rgbd_frames_to_exported_poses(follow, cli):
    random = np.random.default_rng(0)

    def true_pose(item, truth):
        return next(frame for frame in truth if item["source_image"].endswith(frame["image"]))

    def answer(view, truth):
        if "candidates" in view:
            labels = [each["category"] for each in view["candidates"]]
            return {"choice": labels.index(truth[0]["category"]) + 1, "category": truth[0]["category"]}
        item = next(each for each in rows(Path("objects.jsonl")) if each["box"] == view["box"])
        true = true_pose(item, truth)
        # Step 1 only: the picture fits, and the depth stays where the start put it.
        along = view["start"]["center"][2] / true["center"][2]
        center = np.multiply(true["center"], along) + np.array([1, 1, 0]) * random.normal(0, 0.001, 3)
        size = np.multiply(true["size"], along * random.normal(1, 0.02, 3))
        return {
            "center": center.tolist(),
            "size": size.tolist(),
            "rotation": true["rotation"],
            "step1_seconds": 9,
        }

    truth, said = follow("collect-poses.md", answer)
    items, poses = by_source(Path("objects.jsonl")), rows(Path("poses.jsonl"))
    assert "agreed with `select` on 1 of the 1" in said
    assert sorted(pose["input"]["source"] for pose in poses) == sorted(items)
    assert len(poses) > 2
    for pose in [*poses, *rows(Path("refined.jsonl"))]:
        true = true_pose(pose["input"], truth)
        assert pose["status"] == "agreed"
        assert np.linalg.norm(np.subtract(pose["center"], true["center"])) < 0.005
        assert abs(pose["input"]["start"]["center"][2] - true["center"][2]) > 0.005
    first, *_, last = (pose["input"]["start"]["size"] for pose in poses)
    assert last == pytest.approx(truth[0]["size"], rel=0.04) != first
    assert cli("status", "--json").json["rejected"] == 0
    cli("report", "--out", "last.html")
    assert f"skipping step 2, in {2 * len(poses)} of" in Path("last.html").read_text()


def test_from_kitti_frames_to_exported_masks(follow):
    def answer(view, truth):
        item = next(each for each in rows(Path("cars.jsonl")) if each["box"] == view["box"])
        return traced(truth[item["source"]])

    truth, _ = follow("label-masks.md", answer)
    masks = {mask.item: mask for mask in read_coco(Path("masks.json"))}
    assert masks.keys() == truth.keys()
    assert {mask.source for mask in masks.values()} == {"automatic", "people"}
    assert np.mean([mask.patch.iou(truth[name]) for name, mask in masks.items()]) > 0.85
    for name, mask in masks.items():
        assert Path(mask.image).samefile(f"street/image_2/{name.split('/')[1]}.png")
    assert Path("clean/gallery.html").exists()

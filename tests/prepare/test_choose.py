import shutil

import pytest

from crowdops.config.tasks import TaskSettings
from crowdops.formats.images import read_mask
from crowdops.formats.jsonl import write_jsonl
from crowdops.kinds.choose import ChooseKind
from crowdops.kinds.mask import traced
from crowdops.kinds.tool import AnswerError
from crowdops.ledger.records import Task
from crowdops.mask.patch import Patch
from tests.prepare.helpers import WORDING, by_source, rows

MARKUP = "<img src=x>&amp;"
KIND = ChooseKind(Task("pick", TaskSettings(**WORDING, kind="choose")))


@pytest.fixture
def selection(lab, table):
    """Three questions on one frame, whose three things are the candidates."""
    listed, candidates = rows(table.folder / "frames.jsonl")[:3], []
    for row in listed:
        patch = Patch.of(read_mask(table.folder / row["mask"]))
        shape = {"box": list(patch.window), "polygons": traced(patch)["polygons"]}
        candidates.append({"category": row["category"], "mask": row["mask"]} | shape)
    candidates[2]["category"] = MARKUP
    frame = {key: listed[0][key] for key in ("depth", "depth_to_metres", "K")}
    question = {"image": listed[0]["image"], "candidates": candidates, "categories": ["Mug"], "frame": frame}
    questions = [question | {"item": f"q{n}", "source": f"f{n}", "automatic": [0]} for n in range(3)]
    write_jsonl(table.folder / "choose.jsonl", questions)
    write_jsonl(table.folder / "selected.jsonl", [])
    lab.configure(tasks={"pick": WORDING | {"kind": "choose", "bundle": 3}})
    return table.folder


@pytest.mark.browser
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_person_picks_relabels_and_rejects_and_prepare_follows(lab, selection, serve):
    from playwright.sync_api import expect, sync_playwright

    out = lab.folder / "items.jsonl"
    lab.run("post", selection / "choose.jsonl", "--task", "pick", "--yes")
    assert "3 frame(s) wait" in lab.attempt("prepare", selection, "--out", out).err
    (invited,) = lab.json("workers", "invite", "annotator-1", "--url", serve(lab).address)["invitations"]
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("pageerror", faults.append)
        page.goto(invited["link"])
        page.get_by_role("button", name="Start").click()
        page.get_by_role("button", name="Got it").click()
        expect(page.get_by_role("button", name=MARKUP)).to_be_visible()

        def go_on(place):
            page.locator("#finish").click()
            expect(page.locator("#place")).to_contain_text(place)
            expect(page.locator("main")).to_have_attribute("aria-busy", "false")

        page.locator("#finish").click()
        expect(page.get_by_role("alert")).to_contain_text("Click the object in the hand")
        page.keyboard.press("0")  # the whole photo, centred and filling 96% of the stage
        stage, (left, top, right, bottom) = page.locator("#stage").bounding_box(), first_box(selection)
        zoom = 0.96 * min(stage["width"] / 320, stage["height"] / 240)
        page.mouse.click(
            stage["x"] + stage["width"] / 2 + ((left + right) / 2 - 160) * zoom,
            stage["y"] + stage["height"] / 2 + ((top + bottom) / 2 - 120) * zoom,
        )
        go_on("Item 2 of 3")
        page.keyboard.press("3")
        page.get_by_label("What is it?").click()
        page.keyboard.type("tool box 2")
        page.reload()
        expect(page.get_by_label("What is it?")).to_have_attribute("placeholder", "tool box 2")
        go_on("Item 3 of 3")
        page.get_by_role("button", name="None of these").click()
        page.locator("#finish").click()
        page.wait_for_url("**/?notice=*")
    assert not faults
    lab.run("review", "--yes")
    choices = lab.json("prepare", selection, "--out", out)["choices"]
    assert choices == {"chosen": 2, "rejected": 1, "waiting": 0, "sampled": 3, "confirmed": 1}
    made = {name.partition("@")[0]: item for name, item in by_source(out).items()}
    assert {name: item["category"] for name, item in made.items()} == {"f0": "cup", "f1": "tool box 2"}
    assert made["f1"]["box"] == rows(selection / "choose.jsonl")[1]["candidates"][2]["box"]


def first_box(selection):
    return rows(selection / "choose.jsonl")[0]["candidates"][0]["box"]


def test_a_worker_cannot_tell_a_sampled_frame_and_a_label_takes_its_known_spelling(selection):
    question = rows(selection / "choose.jsonl")[0]
    assert KIND.load(question, selection).view == KIND.load(question | {"automatic": []}, selection).view
    answer = KIND.check_answer(question, {"choice": 2, "category": " mug "}, selection)
    assert answer == {"choice": "2", "category": "Mug"}


@pytest.mark.parametrize(
    ("choice", "category"),
    [(0, "cup"), (4, "cup"), (True, "cup"), (1, " "), (1, "x" * 61), (1, "=1+1"), (1, [])],
)
def test_an_answer_that_names_no_candidate_or_no_label_is_not_taken(choice, category, selection):
    question = rows(selection / "choose.jsonl")[0]
    with pytest.raises(AnswerError):
        KIND.check_answer(question, {"choice": choice, "category": category}, selection)


@pytest.mark.parametrize("candidates", [[], [{"category": "cup"}], [{"box": [0, 0, 9, 9]}], "cup"])
def test_a_question_without_sound_candidates_is_refused_at_post(candidates, lab, selection):
    write_jsonl(selection / "bad.jsonl", [rows(selection / "choose.jsonl")[0] | {"candidates": candidates}])
    refused = lab.attempt("post", selection / "bad.jsonl", "--task", "pick", "--yes")
    assert (refused.code, "bad.jsonl, line 1" in refused.err) == (2, True)

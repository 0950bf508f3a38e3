"""The mask and pose tools under real mouse input, through to a final label."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from crowdops import box_iou
from crowdops.formats.answers import parse_answer
from crowdops.formats.masks import decode_rle
from tests.support.site import (
    CARTON,
    SQUARE,
    configure,
    mask_row,
    pose_row,
    post_masks,
    post_rows,
    stored_answers,
)

pytestmark = pytest.mark.browser


def ready(page):
    page.wait_for_selector('main[aria-busy="false"]')


def start(page):
    page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="Got it").click()
    ready(page)
    return page


def finish(page):
    page.click("#finish")


def all_done(page):
    expect(page.get_by_role("status")).to_contain_text("nothing more for you")


def drag(page, start, end, button="left"):
    page.mouse.move(*start)
    page.mouse.down(button=button)
    page.mouse.move(*end, steps=3)
    page.mouse.up(button=button)


def middle(page, right=0, down=0):
    stage = page.locator("#stage").bounding_box()
    return np.array([stage["x"] + stage["width"] / 2 + right, stage["y"] + stage["height"] / 2 + down])


def whole_photo(page, width=160, height=120):
    """Shows all of the photo, and gives the place on screen of each of its points."""
    page.get_by_role("button", name="All", exact=True).click()
    stage, centre = page.locator("#stage").bounding_box(), middle(page)
    zoom = 0.96 * min(stage["width"] / width, stage["height"] / height)
    return lambda *point: (centre + zoom * (np.array(point) - (width / 2, height / 2))).tolist()


def outline(page, at, points):
    for point in (*points, points[0]):
        page.mouse.click(*at(*point))


def answers(lab):
    return [parse_answer(fields) for fields in stored_answers(lab)]


def labels(lab):
    return [(source, json.loads(label)) for source, label in lab.sql("SELECT source, label FROM labels")]


def test_from_init_to_a_mask_that_a_lead_corrects(lab, browse):
    for name in ("crowdops.toml", "ledger.db"):
        (lab.folder / name).unlink()
    lab.run("init")
    lab.run("post", "photos.csv", "--task", "outline", "--yes", "--pilot", 1)
    page = start(browse())
    finish(page)
    expect(page.get_by_role("alert")).to_contain_text("Outline the object first")
    car = [(70, 356), (70, 312), (123, 298), (166, 250), (291, 250), (344, 298), (401, 312), (401, 356)]
    at = whole_photo(page, 800, 450)
    for point in car:
        page.mouse.click(*at(*point), delay=40)
    for _ in ("close the shape", "submit"):
        page.keyboard.press("Enter")
    all_done(page)
    lab.run("review", "--yes")
    assert lab.counts("approved") == (1,)
    assert np.allclose(answers(lab)[0]["polygons"], [car], atol=1)
    lab.run("denoise", "--batch", "photos", "--out", lab.folder / "out")
    ((source, label),) = labels(lab)
    before = decode_rle(label["masks"][0]["rle"]).area
    assert source == "crowd" and 24_000 < before < 31_000

    lead = browse("lead-1", "--lead")
    lead.goto(f"{lab.address}lead?item=red-car")
    lead.get_by_role("link", name="red-car").last.click()
    expect(lead.locator("#finish")).to_contain_text("Accept the label")
    lead.keyboard.press("2")
    outline(lead, whole_photo(lead, 800, 450), [(180, 270), (280, 270), (280, 330), (180, 330)])
    expect(lead.locator("#finish")).to_contain_text("Make this the label")
    finish(lead)
    lead.wait_for_url("**/lead")
    ((source, label),) = labels(lab)
    assert source == "lead" and decode_rle(label["masks"][0]["rle"]).area == pytest.approx(
        before - 6000, abs=400
    )


def test_points_are_moved_added_deleted_and_undone_at_any_zoom(lab, browse):
    configure(lab, "mask")
    post_rows(lab, [mask_row(lab.folder, start=[SQUARE])])
    page = start(browse())
    at = whole_photo(page)
    drag(page, at(40, 30), at(50, 20))
    drag(page, at(80, 90), at(80, 100))
    page.mouse.click(*at(120, 30), button="right")
    page.mouse.click(*at(120, 90), button="right")
    page.keyboard.press("Control+z")
    page.mouse.move(*at(100, 60))
    page.mouse.wheel(0, -100)  # about the pointer, by a quarter
    drag(page, at(20, 10), at(30, 10))
    page.keyboard.press("2")
    outline(page, at, [(110, 60), (135, 60), (110, 85)])
    page.keyboard.press("]")
    assert "brightness(1.1" in page.locator("canvas").first.get_attribute("style")
    finish(page)
    all_done(page)
    (answer,) = answers(lab)
    assert np.allclose(answer["polygons"], [[[50, 20], [120, 90], [80, 100], [40, 90]]], atol=0.5)
    assert np.allclose(answer["occluders"], [[[100, 60], [120, 60], [100, 80]]], atol=0.5)


def test_work_survives_a_reload_and_a_dropped_connection_and_the_next_item_follows(lab, browse):
    post_masks(lab, 3, bundle=2)
    page = start(browse())
    outline(page, whole_photo(page), SQUARE)
    finish(page)
    expect(page.locator("#place")).to_contain_text("Item 2 of 2")
    ready(page)
    at = whole_photo(page)
    for point in SQUARE[:3]:
        page.mouse.click(*at(*point))
    page.reload()
    ready(page)
    page.mouse.click(*whole_photo(page)(*SQUARE[3]))
    page.context.set_offline(True)
    finish(page)
    expect(page.get_by_role("alert")).to_contain_text("keep trying")
    assert stored_answers(lab) == []
    page.context.set_offline(False)
    expect(page.locator("#tally")).to_contain_text("1 saved")
    ready(page)
    page.get_by_role("button", name="Can't be done").click()
    page.keyboard.type("No car\n")
    all_done(page)
    bundle, last = answers(lab)
    assert all(np.allclose(bundle[item]["polygons"], [SQUARE], atol=0.5) for item in ("item1", "item2"))
    assert last == {"cannot": "No car"}


def test_two_workers_align_and_slide_a_model_and_their_poses_are_fused(lab, browse):
    # The true pose, but 15% farther, aside, too small and a quarter turn out.
    far = {
        "center": [0.2, 0.0115, 0.805],
        "size": [0.17, 0.2127, 0.1063],
        "rotation": [[0, 1, 0], [1, 0, 0], [0, 0, -1]],
    }
    configure(lab, "pose", assignments=2)
    post_rows(lab, [pose_row(lab.folder, start=far)])
    for name in ("annotator-1", "annotator-2"):
        page = start(browse(name))
        finish(page)
        expect(page.get_by_role("alert")).to_contain_text("covers only")
        stage = page.locator("#stage").bounding_box()
        pixels_a_metre = 0.55 * stage["height"] / (0.2 * 0.805 / 0.65)  # the carton's face fills 55%
        drag(page, middle(page, 0.177 * pixels_a_metre - 60, 40), middle(page, -60, 40), "right")
        drag(page, middle(page, 290, 0), middle(page, 0, -290))
        for _ in range(2):
            page.mouse.wheel(0, -100)
        finish(page)
        expect(page.get_by_role("heading", name="Slide it into the points")).to_be_visible()
        ready(page)
        finish(page)
        expect(page.get_by_role("alert")).to_contain_text("Slide the model")
        ready(page)
        page.mouse.move(*middle(page, -100))
        for _ in range(18):
            page.mouse.wheel(0, 100)
        expect(page.get_by_role("alert")).to_be_hidden()
        finish(page)
        all_done(page)
    lab.run("tick")
    assert lab.counts("approved") == (2,)
    for name, least in {"iou_2d": 0.85, "step1_seconds": 0, "step2_seconds": 0}.items():
        assert min(float(answer[name]) for answer in answers(lab)) > least
    ((_, label),) = labels(lab)
    assert lab.sql("SELECT status FROM labels") == [("agreed",)]
    assert box_iou(*([pose[key]] for pose in (label, CARTON) for key in CARTON))[0] > 0.8


def test_stretching_and_turning_leave_the_depth_to_icp_where_it_is_trusted(lab, browse):
    far = {"center": [0.022, 0.011, 0.77], "size": [0.15, 0.22, 0.11], "rotation": CARTON["rotation"]}
    configure(lab, "pose", skip_trusted_depth=True)
    post_rows(lab, [pose_row(lab.folder, start=far)])
    page = start(browse())
    page.mouse.move(*middle(page))
    page.keyboard.down("x")
    for _ in range(4):
        page.mouse.wheel(0, -100)
    page.keyboard.up("x")
    half_height = 0.55 * page.locator("#stage").bounding_box()["height"] * 0.65 / 0.7 / 2
    for pull in (30, -30):  # the dot above the model, out and back again
        top = -half_height - 14 + min(pull, 0)
        drag(page, middle(page, 0, top), middle(page, 0, top - pull))
        height = page.evaluate('Object.values(localStorage).join().match(/size":\\[.*?,(.*?),/)[1]')
        assert float(height) == pytest.approx(0.22 + 0.0217 * (pull > 0), abs=0.002)
    drag(page, middle(page), middle(page, 0, 12))
    finish(page)
    all_done(page)
    (answer,) = answers(lab)
    assert "step2_seconds" not in answer
    assert np.allclose(answer["center"], CARTON["center"], atol=0.012)
    assert np.allclose(answer["size"], CARTON["size"], atol=0.006)
    assert 0.02 < answer["rotation"][1][2] < 0.1, "dragging down tips its near face down"

"""One whole sitting in Chromium, from Prolific's link to its completion page."""

from urllib.parse import parse_qs, urlsplit

import pytest

from tests.prolific.books import assert_books_agree
from tests.prolific.world import participant
from tests.support.site import SQUARE, post_masks

pytestmark = [pytest.mark.prolific, pytest.mark.browser]


def outline(page):
    page.wait_for_selector('main[aria-busy="false"]')
    page.get_by_role("button", name="All", exact=True).click()
    stage = page.locator("#stage").bounding_box()
    zoom = 0.96 * min(stage["width"] / 160, stage["height"] / 120)
    for x, y in (*SQUARE, SQUARE[0]):
        page.mouse.click(
            stage["x"] + stage["width"] / 2 + zoom * (x - 80),
            stage["y"] + stage["height"] / 2 + zoom * (y - 60),
        )
    page.click("#finish")


def test_a_participant_outlines_two_masks_and_is_paid(lab, world, browser):
    post_masks(lab, 2, template=None)
    submission, faults = world.start(participant(1)), []
    page = browser.new_page(viewport={"width": 1000, "height": 640})
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.goto(world.link(submission))
    page.get_by_role("button", name="Got it").click()
    assert page.inner_text("#pay") == "£1.00 for 2 items"
    outline(page)
    page.get_by_text("Item 2 of 2").wait_for()
    outline(page)
    page.get_by_role("link", name="Complete on Prolific").click()
    page.get_by_text("Simulated Prolific").wait_for()
    (code,) = parse_qs(urlsplit(page.url).query)["cc"]
    page.close()
    assert code in [known["code"] for known in world.study["completion_codes"]] and not faults
    world.complete(submission, code)
    lab.run("review", "--yes")
    assert submission.status == "APPROVED"
    assert lab.sql("SELECT count(*) FROM annotations WHERE present") == [(2,)]
    assert_books_agree(lab, world)

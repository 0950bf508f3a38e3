import shutil

import pytest

from tests.report.helpers import imported, record

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]
MARKUP = "</script><img src=x><b>&amp; 'quoted' \"too\""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, lab):
    """The report on 40 workers. It must ask for nothing and log no error."""
    imported(
        lab, *(run for n in range(40) for run in record(f"AW{n}", 1 + n % 3, seconds=10 * n, Title=MARKUP))
    )
    lab.sql("UPDATE workers SET name = :name WHERE id = 'AW2'", name=MARKUP)
    address = (lab.folder / lab.json("report")["out"]).as_uri()
    page, heard = browser.new_page(), []
    page.on("request", lambda request: heard.append(request.url))
    page.on("console", lambda message: heard.append(message.text))
    page.on("pageerror", lambda error: heard.append(error))
    page.goto(address)
    yield page
    page.close()
    assert heard == [address]


def test_tables_sort_by_value_page_and_search(page):
    table = page.locator(".table", has_text="All workers")
    ids = table.locator("td:first-child")
    table.get_by_role("button", name="Median time").click()
    assert ids.all_inner_texts()[:2] == ["AW39", "AW38"]
    table.get_by_role("button", name="Median time").click()
    assert ids.all_inner_texts()[:2] == ["AW1", "AW2"]
    for _ in range(2):
        table.get_by_role("button", name="Next").click()
    assert ids.last.inner_text() == "AW0"  # who has no time at all
    assert table.get_by_role("button", name="Next").is_disabled()
    table.get_by_role("searchbox").fill("aw17")
    assert ids.all_inner_texts() == ["AW17"]


def test_text_stays_text_and_a_phone_needs_no_sideways_scrolling(page):
    assert page.locator("img").count() == 0
    assert page.get_by_role("cell", name=MARKUP, exact=True).count() == 2
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340

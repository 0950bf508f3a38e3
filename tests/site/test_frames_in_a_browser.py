"""Other people's pages: templates, links, questions made through the API, and tests."""

import json
from xml.sax.saxutils import escape

import pytest
from playwright.sync_api import expect
from starlette.responses import HTMLResponse

from crowdops.exchange.service import perform
from crowdops.formats.mturk_xml import html_question
from tests.support.server import serving
from tests.support.site import mask_row, post_page, stored_answers

pytestmark = pytest.mark.browser

CLASSIC = """<!DOCTYPE html><script src="https://s3.amazonaws.com/mturk-public/externalHIT_v1.js"></script>
<form name="mturk_form" id="mturk_form" method="post" action="https://www.mturk.com/mturk/externalSubmit"
      onsubmit="return this.word.value != 'wrong'">
<input type="hidden" name="assignmentId" id="assignmentId">
<img src="${image}"><p>${text}</p><input name="word">
<input type="checkbox" name="tag" value="a"><input type="checkbox" name="tag" value="b">
<input type="submit" id="submitButton" value="Send"></form><script>turkSetAssignmentID()</script>"""
CROWD_FORM = """<script src="https://assets.crowd.aws/crowd-html-elements.js"></script>
<crowd-form><input name="word" required><input type="radio" name="size" value="big">
<input type="radio" name="size" value="small"><input type="hidden" name="seen"></crowd-form>
<script>document.querySelector("crowd-form").onsubmit = () => {
  document.querySelector("[name=seen]").value = "yes" }
</script>"""
OUTSIDE_PAGE = """<form method="post"><input name="word"><input type="hidden" name="assignmentId">
<button>Send</button>
</form><pre></pre><script>const query = new URLSearchParams(location.search), form = document.forms[0];
document.querySelector("pre").textContent = JSON.stringify(Object.fromEntries(query));
form.assignmentId.value = query.get("assignmentId"); form.target = query.get("target");
form.action = query.get("turkSubmitTo") + "/mturk/externalSubmit"</script>"""


@pytest.fixture
def browse(browse):
    """Whatever a page names, nothing leaves this machine."""

    def open_link(*arguments):
        page = browse(*arguments)
        page.context.route("https://**", lambda route: route.abort())
        return page

    return open_link


def start(page):
    page.get_by_role("button", name="Start").click()
    return page.frame_locator("#frame")


def all_done(page):
    expect(page.get_by_role("status")).to_contain_text("nothing more for you")


def create_hit(lab, question):
    terms = {
        "Title": "Outside",
        "Description": "Made through the API.",
        "Reward": "0.10",
        "Question": question,
    }
    with lab.turn() as turn:
        made = perform(
            turn, "CreateHIT", terms | {"AssignmentDurationInSeconds": 600, "LifetimeInSeconds": 600}
        )
    return made["HIT"]["HITId"]


def test_an_mturk_template_works_unchanged_with_a_local_picture_and_survives_a_reload(lab, browse):
    post_page(lab, CLASSIC, [mask_row(lab.folder, f"item-{n}", text=f"<b>{n}") for n in range(2)])
    page = browse()
    page.get_by_role("link", name="Preview").click()
    expect(page.frame_locator("#frame").locator("#submitButton")).to_be_disabled()
    frame = start(page)
    expect(frame.get_by_role("button", name="Send")).to_be_enabled()
    expect(frame.locator("img")).to_have_js_property("naturalWidth", 160)
    frame.locator("[name=word]").fill("wrong")
    for box in frame.get_by_role("checkbox").all():
        box.click()
    frame.get_by_role("button", name="Send").click()
    page.wait_for_function("() => Object.values(localStorage).join().split('true').length == 3")
    page.reload()
    expect(frame.locator("[name=word]")).to_have_value("wrong")
    frame.locator("[name=word]").fill("naïve 🙂")
    frame.get_by_role("button", name="Send").click()
    expect(frame.get_by_text("<b>1")).to_be_visible()
    assert stored_answers(lab) == [{"word": "naïve 🙂", "tag": "a|b"}]
    lab.run("review", "--yes")
    assert lab.counts("approved") == (1,)


def test_a_crowd_form_submits_its_plain_inputs_as_mturk_did(lab, browse):
    post_page(lab, CROWD_FORM)
    frame = start(page := browse())
    frame.get_by_role("button", name="Submit").click()
    frame.get_by_role("radio").first.click()
    frame.locator("[name=word]").fill("007")
    frame.get_by_role("button", name="Submit").click()
    all_done(page)
    expected = {"word": "007", "size": {"big": True, "small": False}, "seen": "yes"}
    assert json.loads(stored_answers(lab)[0]["taskAnswers"]) == [expected]
    lab.run("review", "--yes")
    assert lab.counts("approved") == (1,)


def test_a_tasks_page_cannot_reach_the_sign_in(lab, browse):
    create_hit(lab, html_question("<p>Plain</p>"))
    start(page := browse()).get_by_text("Plain").wait_for()
    reached = page.frames[1].evaluate(
        """async () => {
          const tries = [() => parent.document.title, () => fetch("/history", {credentials: "include"})];
          const outcomes = await Promise.allSettled(tries.map(async (attempt) => attempt()));
          return [origin, document.cookie, ...outcomes.map((outcome) => outcome.status)];
        }"""
    )
    assert reached == ["null", "", "rejected", "rejected"]


def test_a_link_task_shows_its_passcode_and_is_approved_once_the_tool_has_saved(lab, browse):
    lab.post(1)
    frame = start(page := browse())
    ((worker,),) = lab.sql("SELECT id FROM exchange_workers")
    expect(frame.locator("code")).to_have_text([worker, "item-0"])
    lab.save("item-0", worker)
    frame.get_by_role("button", name="Submit").click()
    all_done(page)
    lab.run("review", "--yes")
    assert lab.counts("approved") == (1,)


@pytest.mark.parametrize("target", ["_self", "_blank"])
def test_an_external_question_gets_mturks_parameters_and_submits_from_its_own_site(lab, browse, target):
    async def outside(scope, receive, send):
        if scope["type"] == "http":
            await HTMLResponse(OUTSIDE_PAGE)(scope, receive, send)

    with serving(outside) as address:
        url = escape(f"{address.replace('127.0.0.1', 'localhost')}?target={target}&b=2#end")
        body = f"<ExternalURL>{url}</ExternalURL><FrameHeight>400</FrameHeight>"
        hit, page = create_hit(lab, f"<ExternalQuestion>{body}</ExternalQuestion>"), browse()
        page.get_by_role("link", name="Preview").click()
        frame, own = page.frame_locator("#frame"), {"target": target, "b": "2", "hitId": hit}
        expect(frame.locator("pre")).to_contain_text("hitId")
        assert json.loads(frame.locator("pre").inner_text()) == own | {
            "assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE"
        }
        expect(start(page).locator("pre")).to_contain_text("workerId")
        ((assignment, worker),) = lab.sql("SELECT name, worker_id FROM exchange_assignments")
        given = {"assignmentId": assignment, "workerId": worker, "turkSubmitTo": lab.address.rstrip("/")}
        assert json.loads(frame.locator("pre").inner_text()) == own | given
        frame.locator("[name=word]").fill("done")
        with page.context.expect_event("request", lambda request: request.url.endswith("notice=finished")):
            frame.get_by_role("button").click()
    assert stored_answers(lab) == [{"word": "done"}]


def test_passing_a_test_opens_a_jinja_bundle_at_phone_width(lab, browse):
    question = {"text": "Is a shadow part of a car?", "choices": ["Yes", "No"], "answer": "No"}
    lab.configure(quals={"basics": {"description": "The rules.", "questions": [question]}})
    template = '<label>{{ item }} <input name="{{ prefix }}word"></label>'
    post_page(lab, template, [{"item": "a"}, {"item": "b"}], bundle=2, requires={"quals": {"basics": 100}})
    page = browse()
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.get_by_role("button", name="Start")).to_have_count(0)
    page.get_by_role("button", name="Take the test").click()
    frame = page.frame_locator("#frame")
    frame.get_by_label("No").click()
    frame.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("Your score: 100")).to_be_visible()
    for name in "ab":
        (start(page) if name == "a" else frame).get_by_label(name).fill(name.upper())
    frame.get_by_role("button", name="Submit").click()
    all_done(page)
    lab.run("review", "--yes")
    assert lab.sql("SELECT submitted FROM annotations ORDER BY item_id") == [
        ('{"word":"A"}',),
        ('{"word":"B"}',),
    ]


def test_an_empty_answer_needs_a_second_thought_but_ticking_no_box_is_an_answer(lab, browse):
    rows = [{"item": kind, "type": kind} for kind in ("text", "checkbox")]
    post_page(lab, '<input type="${type}" name="a">', rows)
    frame, asked = start(page := browse()), []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    with page.expect_event("dialog"):
        frame.get_by_role("button", name="Submit").click()
    page.get_by_role("button", name="Skip").click()
    frame.get_by_role("checkbox").wait_for()
    page.get_by_label("Stop after this").check()
    frame.get_by_role("button", name="Submit").click()
    page.wait_for_url("**notice=saved")
    lab.run("review", "--yes")
    assert (len(asked), stored_answers(lab), lab.counts("approved")) == (1, [{"a": "[]"}], (1,))

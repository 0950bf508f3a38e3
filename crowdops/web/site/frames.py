"""Other people's pages, shown in a frame that cannot reach the worker's sign-in.

A page hands its answer to the site's page around it, which submits it as the worker.
"""

import re
from collections.abc import Iterable
from urllib.parse import urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from crowdops.errors import CrowdopsError
from crowdops.formats.pages import render_page
from crowdops.formats.question_form import FormQuestion, read_form
from crowdops.kinds.html import with_media
from crowdops.kinds.link import LinkKind
from crowdops.web.site.guard import NOT_FOUND, POLICY
from crowdops.web.site.jobs import Job
from crowdops.web.site.limits import MAX_FIELDS
from crowdops.web.site.static import static_root
from crowdops.web.site.tools import unloadable
from crowdops.web.site.visit import Visit

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
SANDBOX = "allow-scripts allow-forms allow-modals allow-popups allow-popups-to-escape-sandbox allow-downloads"
FRAMED_POLICY = f"sandbox {SANDBOX}; frame-ancestors 'self'"
AMAZONS_SCRIPTS = re.compile(
    r"<script\b[^<>]*(?:crowd-html-elements|externalHIT_v1)\.js[^<>]*>\s*</script\s*>", re.IGNORECASE
)
DOCTYPE = re.compile(r"(?:\s*<!--.*?-->)*+\s*<!doctype[^>]*>|", re.IGNORECASE | re.DOTALL)


def frame_address(visit: Visit, job: Job, here: str, assignment: str) -> dict[str, object]:
    """The frame's `src`, with MTurk's query parameters, its `sandbox` and its `height`."""
    asked = {"assignmentId": assignment, "hitId": job.hit}
    if assignment != PREVIEW:
        asked |= {"workerId": visit.worker, "turkSubmitTo": visit.origin}
    is_external = job.question.kind == "ExternalQuestion"
    address = urlsplit(job.question.body if is_external else f"{here}/frame")
    query = "&".join(filter(None, [address.query, urlencode(asked)]))
    # Another site keeps its own origin, for its own cookies. Our signed-in pages refuse to be framed.
    sandbox = SANDBOX + " allow-same-origin" * is_external
    return {
        "src": address._replace(query=query).geturl(),
        "sandbox": sandbox,
        "height": job.question.frame_height,
    }


def with_frame(page: Response) -> Response:
    sources = "'self' https: http://localhost:* http://127.0.0.1:*"
    page.headers["content-security-policy"] = f"{POLICY}; frame-src {sources}"
    return page


async def framed_page(visit: Visit, job: Job) -> Response:
    if job.tool or job.question.kind == "ExternalQuestion":
        raise HTTPException(404, NOT_FOUND)
    if job.question.kind == "QuestionForm":
        return framed_form(job.question.body)
    contents = [item.data for item in job.items]
    try:
        if isinstance(job.kind, LinkKind):
            return _sandboxed(await run_in_threadpool(job.kind.signed_page, contents))
        return _sandboxed(
            await run_in_threadpool(with_media, job.question.body, contents, visit.site.campaign.folder)
        )
    except CrowdopsError as error:
        raise unloadable(error) from error


def framed_form(document: str) -> Response:
    return _sandboxed(render_page("site/question_form.html", parts=read_form(document), static=static_root()))


def _sandboxed(page: str) -> Response:
    """Our script goes first, and stands in for Amazon's."""
    page, script = AMAZONS_SCRIPTS.sub("", page), f'<script src="{static_root()}/inside-frame.js"></script>'
    page = DOCTYPE.sub(lambda doctype: (doctype[0] or "<!DOCTYPE html>") + script, page, count=1)
    return HTMLResponse(page, headers={"content-security-policy": FRAMED_POLICY})


def form_fields(pairs: object, form: str | None = None) -> dict[str, str | list[str]]:
    """As on MTurk, a name's values are joined by `|`. The selections of a QuestionForm stay lists."""
    if not isinstance(pairs, list) or not all(map(_is_pair, pairs)):
        raise HTTPException(400, "The answer must be a list of names and values.")
    if len(pairs) > MAX_FIELDS:
        raise HTTPException(413, f"An answer may hold at most {MAX_FIELDS:,} fields.")
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        if name != "assignmentId":
            values.setdefault(name, []).append(value)
    if form is None:
        return {name: "|".join(given) for name, given in values.items()}
    return dict(_form_answers(values, (part for part in read_form(form) if isinstance(part, FormQuestion))))


def _is_pair(pair: object) -> bool:
    return isinstance(pair, list | tuple) and len(pair) == 2 and all(isinstance(part, str) for part in pair)


def _form_answers(
    values: dict[str, list[str]], questions: Iterable[FormQuestion]
) -> Iterable[tuple[str, str | list[str]]]:
    for number, question in enumerate(questions, 1):
        given = values.get(question.identifier, [])
        answer = (
            [choice for choice in question.choices if choice in given] if question.choices else "".join(given)
        )
        if question.required and not (answer if question.choices else "".join(given).strip()):
            raise HTTPException(422, f"Question {number} needs an answer.")
        if question.choices and len(answer) > question.most_choices:
            raise HTTPException(422, f"Question {number} takes at most {question.most_choices} choice(s).")
        yield question.identifier, answer

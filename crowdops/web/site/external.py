"""MTurk's address for answers. The assignment's id, which cannot be guessed, stands in for the CSRF token."""

from collections.abc import AsyncGenerator

from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.responses import Response

from crowdops.web.site.frames import PREVIEW
from crowdops.web.site.guard import POLICY, SIGN_IN, Page
from crowdops.web.site.limits import MAX_ANSWER_BYTES, MAX_FIELDS
from crowdops.web.site.visit import Visit, redirect
from crowdops.web.site.working import frame_fields, hand_in, own_work


async def _posted_pairs(visit: Visit) -> list[tuple[str, str]]:
    async def body() -> AsyncGenerator[bytes, None]:
        yield visit.body

    headers, in_address = visit.request.headers, visit.request.query_params.multi_items()
    if not headers.get("content-type", "").startswith("multipart/"):
        return in_address + visit.form_pairs()
    parser = MultiPartParser(
        headers, body(), max_files=0, max_fields=MAX_FIELDS, max_part_size=MAX_ANSWER_BYTES
    )
    try:
        return in_address + [(name, str(value)) for name, value in (await parser.parse()).multi_items()]
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, "The form could not be read. It must not hold files.") from error


async def external_submit(visit: Visit) -> Response:
    """A form from another origin brings no cookie, so a page of ours passes it on to where there is one."""
    pairs = await _posted_pairs(visit)
    is_preview = ("assignmentId", PREVIEW) in pairs
    if not is_preview and visit.visitor and visit.request.headers.get("sec-fetch-dest") != "iframe":
        return await submit_as_worker(visit)
    response = visit.page("relay.html", pairs=pairs, is_preview=is_preview)
    response.status_code = 400 if is_preview else 401  # nothing is saved yet
    response.headers["content-security-policy"] = POLICY.removesuffix("; frame-ancestors 'none'")
    response.headers["cross-origin-resource-policy"] = "cross-origin"
    return response


async def submit_as_worker(visit: Visit) -> Response:
    if visit.visitor is None:
        raise HTTPException(401, SIGN_IN)
    pairs = await _posted_pairs(visit)
    if not (name := dict(pairs).get("assignmentId", "")).isalnum():
        raise HTTPException(400, "The form has no assignmentId.")
    assignment, job = await own_work(visit, name)
    if job.tool:
        raise HTTPException(400, "This task is submitted from its own tool.")
    return redirect((await hand_in(visit, assignment, frame_fields(job, pairs), True))["next"])


PAGES = [
    Page("POST", "/mturk/externalSubmit", external_submit, "anyone", MAX_ANSWER_BYTES),
    Page("POST", "/mturk/relayed", submit_as_worker, "anyone", MAX_ANSWER_BYTES),
]

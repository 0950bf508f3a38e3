"""Who can reach what."""

import json

import httpx
import pytest

from crowdops.clock import DAY
from crowdops.exchange import members, work, workers
from crowdops.web.site import limits
from tests.support.site import OUTLINE, configure, invite, mask_row, post_masks, post_page, post_rows


def test_nobody_gets_in_without_a_link_and_a_revoked_one_ends_its_sessions(lab, visitor):
    post_masks(lab)
    worker = visitor()
    for address in ("", "history", "lead", "join/0123"):
        assert httpx.get(lab.address + address).status_code == (404 if "join" in address else 401)
    worker.start()
    lab.run("workers", "revoke", "Annotator-1", "--yes")
    assert worker.get("/").status_code == 401
    assert worker.get(worker.link).status_code == 404
    assert visitor("annotator-2").start(), "the unfinished slot is on offer again"


def test_inviting_a_name_again_is_the_same_person_and_keeps_their_role(lab, visitor):
    lead = visitor("annotator-1", "--lead")
    again = invite(lab, " ANNOTATOR-1")
    assert (again["worker"], again["lead"], again["is_new"]) == (lead.id, True, False)
    assert lead.get("/lead").status_code == 200
    invite(lab, "annotator-1", "--no-lead")
    assert lead.get("/lead").status_code == 403


@pytest.mark.parametrize("arguments", [[" "], ["a\x1bb"], ["x" * 101], ["a", "--url", "example.org"]])
def test_a_bad_invitation_invites_nobody(lab, arguments):
    assert lab.attempt("workers", "invite", "annotator-1", *arguments).code == 2
    assert lab.sql("SELECT * FROM exchange_sign_ins") == []


def test_tokens_are_stored_hashed(lab, visitor):
    worker = visitor()
    dump = "".join(lab.dump())
    assert lab.sql("SELECT count(*) FROM exchange_sign_ins") == [(2,)]
    assert not any(token in dump for token in (worker.link.rpartition("/")[2], *worker.cookies.values()))


def test_behind_tls_the_cookie_is_secure_and_bound_to_the_host(lab, open_site):
    lab.configure(site={"url": "https://tasks.example.org/"})
    open_site()
    assert "https://tasks.example.org/join/" in lab.run("workers", "invite", "annotator-1").out
    cookie = httpx.get(invite(lab, "annotator-1")["link"]).headers["set-cookie"]
    assert cookie.startswith("__Host-") and all(
        part in cookie for part in ("Secure", "HttpOnly", "SameSite=lax")
    )


def test_a_session_ends_on_signing_out_and_after_thirty_days(lab, clock, visitor):
    first, second = visitor(), visitor()
    stolen = dict(first.cookies)
    first.fill("/sign-out")
    assert httpx.get(lab.address, cookies=stolen).status_code == 401
    assert second.get("/").status_code == 200
    clock.advance(31 * DAY)
    assert second.get("/").status_code == 401


def test_another_persons_link_does_not_take_over_a_sign_in_unasked(lab, visitor):
    worker, link = visitor(), invite(lab, "annotator-2")["link"]
    assert "Change worker?" in worker.get(link).text
    assert worker.id in worker.get("/history").text
    worker.fill(link)
    assert worker.id not in worker.get("/history").text


def test_a_post_needs_this_sessions_csrf_token(lab, visitor):
    post_masks(lab)
    worker, other = visitor(), visitor("annotator-2")
    for token in ("", "é", other.csrf):
        assert worker.post(f"{worker.task()}/accept", data={"csrf": token}).status_code == 403
    assert lab.market_statuses() == {}


def test_workers_reach_only_their_own_open_assignments_and_files(lab, visitor):
    post_masks(lab, 2)
    worker, other = visitor(), visitor("annotator-2")
    address = worker.start()
    parts = ["", "/items/0/shown"]
    assert [worker.get(address + part).status_code for part in parts] == [200] * 2
    assert [other.get(address + part).status_code for part in parts] == [404] * 2
    assert other.submit(address).status_code == other.call(f"{address}/return").status_code == 404
    for part in ("/items/1/shown", "/items/0/ledger.db", "/items/0/%00", "/frame", "/examples/0"):
        assert worker.get(address + part).status_code == 404
    assert (
        worker.get("/lead/items/1/shown").status_code
        == worker.call("/lead/items/1/accept").status_code
        == 403
    )
    worker.submit(address)
    assert worker.get(f"{address}/items/0/shown").status_code == 409


def test_gold_looks_like_any_other_item(lab, visitor):
    gold = mask_row(lab.folder, "secret-gold", answer=OUTLINE, note="secret")
    configure(lab, "mask", gold=lab.write("gold.jsonl", json.dumps(gold)).name, gold_share=1, bundle=2)
    post_rows(lab, [mask_row(lab.folder)])
    worker = visitor()
    address = worker.start()
    assert worker.shown(address, 0) == worker.shown(address, 1) != {}
    first, second = (worker.get(f"{address}/items/{position}/shown") for position in (0, 1))
    assert first.headers.keys() == second.headers.keys() and len(first.content) == len(second.content)
    assert "secret" not in worker.get(address).text


def test_a_guest_has_their_assignment_and_nothing_else(lab, visitor):
    post_masks(lab, 2)
    guest = visitor()
    task = guest.task()
    with lab.turn() as turn:
        worker = workers.add_worker(turn, "guest")
        assignment = work.accept(turn, worker, task.rpartition("/")[2]).name
        guest.cookies = dict.fromkeys(guest.cookies, members.open_session(turn, worker))
    guest.csrf = guest.get(f"/work/{assignment}").text.split('name="csrf" content="')[1][:64]
    assert guest.get(task).status_code == guest.fill(f"{task}/accept").status_code == 403
    assert guest.submit(f"/work/{assignment}").json() == {"next": "/history"}


def test_pages_allow_only_our_own_scripts_and_a_tasks_page_is_sandboxed(lab, visitor):
    post_page(lab, "<input name=a>", title="<b>Bold</b>")
    worker = visitor("<i>name</i>")
    address = worker.start()
    for page in (worker.get("/"), worker.get(address)):
        assert "script-src 'self';" in page.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
        assert "<b>Bold" not in page.text and "<i>name" not in page.text
    policy = worker.get(f"{address}/frame").headers["content-security-policy"]
    assert policy.startswith("sandbox ") and "allow-same-origin" not in policy + worker.get(address).text


def test_oversized_and_malformed_bodies_are_refused_and_the_assignment_stays_open(lab, visitor):
    post_masks(lab)
    worker = visitor()
    address, headers = worker.start(), {"x-csrf-token": worker.csrf}
    for body, status in [
        (b"x" * (limits.MAX_ANSWER_BYTES + 1), 413),
        (b"\xff{", 400),
        (b"[]", 400),
        (b"{}", 400),
    ]:
        assert worker.post(f"{address}/submit", content=body, headers=headers).status_code == status
    assert worker.submit(address, "text").status_code == 422
    assert list(lab.market_statuses().values()) == ["Accepted"]


def test_one_visitors_flood_does_not_slow_another(lab, visitor, monkeypatch):
    monkeypatch.setattr(limits, "BURST", 8)
    monkeypatch.setattr(limits, "REQUESTS_A_SECOND", 0.01)
    worker, other = visitor(), visitor("annotator-2")
    statuses = [worker.get("/messages").status_code for _ in range(10)]
    assert (statuses[0], statuses[-1], other.get("/messages").status_code) == (200, 429, 200)

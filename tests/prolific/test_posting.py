"""From items to a published study: the price, the checks, drafts, and stopping."""

import sys

import pytest
import typer

from crowdops.clock import DAY
from tests.prolific.books import assert_books_agree, places
from tests.prolific.world import participant

pytestmark = pytest.mark.prolific


def try_post(lab, *options, count=4):
    return lab.attempt("post", lab.items(count), "--task", "objects", *options)


def on_prolific(lab, **settings):
    lab.configure(marketplace=lab.config["marketplace"] | settings)


def test_post_shows_prolifics_own_figure_and_publishes_one_study(lab, world):
    lab.configure(task={"assignments": 3, "description": "Cats & <dogs>\n\nBe quick."})
    shown = lab.post(4).err
    assert "Fees          £2.40 with any tax" in shown and "Total         £8.40" in shown
    assert places(world) == ("ACTIVE", 6, 6)
    study = world.study
    assert (study["reward"], study["estimated_completion_time"], study["project"]) == (100, 6, world.project)
    assert study["description"] == "<p>Cats &amp; &lt;dogs&gt;</p><p>Be quick.</p>"
    assert lab.counts("currency", "committed", "open_slots") == ("GBP", "8.40", 6)
    assert "Nothing to post" in lab.post(4).out
    assert places(world) == ("ACTIVE", 6, 6)


def test_the_rest_of_a_pilot_adds_places_to_the_same_study(lab, world):
    lab.post(6, "--pilot", 2)
    lab.post(6)
    assert places(world) == ("ACTIVE", 3, 3)


def test_a_dry_run_leaves_no_study_draft_or_group(lab, world):
    before = lab.dump()
    assert "£2.80" in try_post(lab, "--dry-run").err
    assert (world.studies, world.groups, lab.dump()) == ({}, {}, before)


@pytest.mark.parametrize("agrees", [True, False])
def test_the_draft_that_stands_at_the_prompt_is_published_only_on_a_yes(lab, world, monkeypatch, agrees):
    seen = {}
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(typer, "confirm", lambda *_, **__: seen.update(world.study) or agrees)
    assert try_post(lab).code == (0 if agrees else 1)
    assert seen["status"] == "UNPUBLISHED"
    assert {key: s["status"] for key, s in world.studies.items()} == (
        {seen["id"]: "ACTIVE"} if agrees else {}
    )


def test_drafts_that_could_not_be_deleted_do_not_pile_up(lab, world):
    world.faults.on("delete_study", range(999), "unavailable")
    for _ in range(3):
        assert try_post(lab).code == 2
    assert world.study["status"] == "UNPUBLISHED"
    world.faults.clear()
    lab.post(4)
    assert places(world) == ("ACTIVE", 2, 2)


@pytest.mark.parametrize(
    ("currency", "reward", "complaint"),
    [("GBP", "0.59", "£5.90 an hour, below Prolific's floor of £6.00"), ("USD", "0.79", "at least $0.80")],
)
def test_pay_below_the_hourly_floor_is_refused(lab, world, currency, reward, complaint):
    world.currency = currency
    lab.configure(task={"reward": reward})
    outcome = try_post(lab, "--yes")
    assert outcome.code == 2 and complaint in outcome.err
    assert not world.studies
    lab.configure(task={"reward": f"{float(reward) + 0.01:.2f}"})
    lab.post(4)


@pytest.mark.parametrize(
    ("task", "marketplace", "complaint"),
    [
        ({"estimate": None}, {}, "needs `estimate`"),
        ({"requires": {"countries": ["GB"]}}, {}, "knows countries by name"),
        ({}, {"currency": "USD"}, "kept in USD, but the marketplace pays in GBP"),
        ({}, {"project": "0" * 24}, "no such project"),
        ({}, {"project": "my project"}, "24-character id"),
        ({}, {"fees": "none"}, "reports its own"),
        ({}, {"filters": {"aproval_rate": {"lower": 9}}}, "did you mean 'approval_rate'"),
        ({}, {"filters": {"approval_rate": ["95"]}}, "takes { lower"),
        ({}, {"filters": {"current-country-of-residence": ["Irland"]}}, "did you mean 'Ireland'"),
    ],
)
def test_what_prolific_cannot_take_is_refused_before_anything_is_made(
    lab, world, task, marketplace, complaint
):
    lab.configure(task=task)
    on_prolific(lab, **marketplace)
    outcome = try_post(lab, "--yes")
    assert outcome.code == 2 and complaint in outcome.err
    assert not world.studies and not world.groups


def test_a_campaign_on_prolific_needs_the_sites_address(lab):
    lab.configure(site=None)
    assert "crowdops.toml: `site.url` must be the https://" in lab.attempt("status").err


def test_requirements_become_filters(lab, world):
    lab.configure(task={"requires": {"approval_rate": 95}})
    on_prolific(lab, filters={"current-country-of-residence": ["ireland", "United States"]}, sittings=3)
    lab.post(2)
    assert world.study["filters"][:2] == [
        {"filter_id": "approval_rate", "selected_range": {"lower": 95}},
        {"filter_id": "current-country-of-residence", "selected_values": ["2", "1"]},
    ]
    assert world.study["submissions_config"] == {"max_submissions_per_participant": 3}


def test_the_budget_counts_prolifics_fees_and_tax(lab, world):
    lab.configure(budget="2.79")
    assert "needs £2.80, but only £2.79" in try_post(lab, "--yes").err
    assert not world.studies


def test_a_workspace_short_of_funds_is_noticed_before_posting(lab, world):
    world.funds = 279
    assert "holds only £2.79" in try_post(lab, "--yes").err
    assert not world.studies and lab.counts("items") == (0,)


def test_nobody_is_recruited_until_the_site_answers(lab, world, servers):
    app, servers[1].app = servers[1].app, world.api
    outcome = try_post(lab, "--yes")
    assert outcome.code == 1 and "`crowdops serve` does not answer" in outcome.err
    assert not world.studies
    servers[1].app = app
    assert "1 earlier study(ies)" in try_post(lab).err and not world.studies
    lab.post(4)
    assert places(world) == ("ACTIVE", 2, 2)


def test_expiring_a_batch_that_could_not_be_published_removes_its_draft(lab, world):
    world.faults.on("move_study", [1], "no_funds")
    assert "enough funds" in try_post(lab, "--yes").err
    assert world.study["status"] == "UNPUBLISHED"
    world.faults.clear()
    lab.run("expire", "items", "--yes")
    lab.run("tick")
    assert not world.studies and lab.counts("committed", "outbox") == ("0.00", {})


def test_expire_pauses_the_study_pays_work_in_flight_and_can_be_resumed(lab, world, crowd):
    lab.post(6)
    at_work = crowd.arrive(1)
    lab.run("expire", "items", "--yes")
    assert crowd.start(2) is None
    at_work.hand_in().complete()
    lab.run("tick")
    assert places(world) == ("PAUSED", 3, 2)
    assert lab.counts("approved", "committed") == (1, "0.00")
    lab.run("resume", "items", "--yes")
    lab.run("tick")
    assert places(world) == ("ACTIVE", 3, 2)
    assert crowd.work(2).had == ["item-2", "item-3"]


def test_a_return_after_expire_recruits_nobody_though_the_study_was_full(lab, world, crowd):
    lab.post(2)
    at_work = crowd.arrive(1)
    lab.run("expire", "items", "--yes")
    at_work.give_back()
    lab.run("tick")
    assert crowd.start(2) is None and lab.counts("committed") == ("0.00",)


@pytest.mark.parametrize("status", ["PAUSED", "COMPLETED"])
def test_a_study_that_a_person_halted_on_prolific_is_not_restarted(lab, world, status):
    lab.post(4)
    world.study["status"] = status
    outcome = lab.attempt("tick")
    assert outcome.code == 1 and "paused or stopped on Prolific" in outcome.err
    assert places(world) == (status, 2, 2)


def test_a_study_outlasts_the_tasks_lifetime_as_it_does_on_prolific(lab, world, crowd, clock):
    lab.post(2)
    clock.advance(30 * DAY)
    assert crowd.arrive(1).has_work


def test_waves_buy_places_only_as_tick_releases_items(lab, world, crowd):
    lab.configure(task={"wave": 2})
    lab.post(4, "--waves")
    assert not world.studies
    for number in (1, 2):
        lab.run("tick")
        assert places(world) == ("ACTIVE", number, 1)
        crowd.work(number)
    lab.run("tick")
    assert_books_agree(lab, world)


def test_the_allowlist_and_blocks_are_groups_that_steer_a_live_study(lab, world, crowd):
    lab.configure(task={"allowlist": True})
    lab.run("workers", "allowlist", "--pin", participant(1), "--pin", participant(2), "--yes")
    lab.post(4)
    lab.run("workers", "block", participant(1), "--reason", "Careless.", "--hard", "--yes")
    assert crowd.start(1) is None and crowd.start(3) is None
    assert crowd.arrive(2).has_work
    lab.run("workers", "unblock", participant(1), "--yes")
    lab.run("tick")
    assert crowd.arrive(1).has_work

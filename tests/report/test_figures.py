from pathlib import Path

import pytest

from crowdops.clock import DAY, HOUR
from tests.report.helpers import imported, page_of, record


def test_an_empty_campaign_says_how_to_start(lab):
    figures, page = page_of(lab)
    assert Path(figures["out"]) == lab.folder / "reports" / "campaign.html"
    assert "Nothing has been posted" in page
    assert (figures["approval_rate"], figures["cost"]["forecast"], figures["workers"]) == (None, "0.00", [])


@pytest.mark.parametrize(
    "row", [{}, {"status": "Rejected"}, {"seconds": 0}, {"Reward": "$0.00"}, {"seconds": 1}]
)
def test_one_assignment_of_any_sort_makes_a_sound_page(lab, row):
    imported(lab, (1, row))
    _, page = page_of(lab)
    assert "<b>1 assignment</b>" in page
    assert not {"nan", "inf", "None"} & set(
        page.replace('"', " ").replace("%", " ").replace(">", " ").replace("<", " ").split()
    )


def test_pace_wage_and_approval(lab):
    lab.configure(hourly_wage="10.00")
    imported(lab, *record("AQUICK", 3, seconds=30), *record("ASLOW", 1, 1, seconds=90))
    figures, _ = page_of(lab)
    assert figures["approval_rate"] == 0.8
    assert (figures["time_per_hit"]["median"], figures["time_per_hit"]["mean"]) == (30, 54)
    assert figures["hourly_wage"] == {
        "overall": "8.00",  # 60 cents for 270 seconds, the rejected ones included
        "median_assignment": "18.00",
        "median_worker": "10.50",
        "workers": 2,
        "target": "10.00",
        "workers_below_target": 1,
    }
    assert [(row["worker"], row["approval_rate"]) for row in figures["workers"]] == [
        ("AQUICK", 1),
        ("ASLOW", 0.5),
    ]


def test_time_to_finish_and_throughput(lab):
    imported(lab, (5, {"at": 600}), (4, {"at": 2 * HOUR}), (1, {"at": DAY}))
    figures, _ = page_of(lab)
    (batch,) = figures["batches"]
    assert [batch[f"{part}_seconds"] for part in ("half", "ninety_percent", "finish")] == [600, 2 * HOUR, DAY]
    assert (figures["throughput"]["peak"], figures["throughput"]["active_hours"]) == (5, 3)


def test_money_agrees_with_cost_and_a_bonus_raises_the_wage(lab, clock):
    lab.post(3)
    job = lab.accept("AONE")
    clock.advance(60)
    lab.submit(job)
    lab.save(*job.items, "AONE")
    lab.run("review", "--yes")
    lab.run("workers", "bonus", "AONE", "0.10", "--reason", "Thanks", "--yes")
    figures, cost = page_of(lab)[0], lab.json("cost")
    shared = {name: value for name, value in cost.items() if not name.startswith("by_")}
    assert figures["cost"] == shared | {"to_buy": "0.00", "forecast": "0.55", "over_budget": None}
    assert figures["hourly_wage"]["overall"] == "15.00"
    assert figures["workers"][0]["earned"] == "0.25"


def test_the_forecast_counts_waiting_items_and_warns_of_the_budget(lab, clock):
    lab.configure({"wave": 10, "assignments": 1}, budget="4.00")
    lab.post(40, "--waves")
    lab.run("tick")
    clock.advance(HOUR)
    lab.work("AONE", 8)
    lab.run("review", "--yes")
    figures, page = page_of(lab)
    assert [figures["cost"][name] for name in ("committed", "to_buy", "forecast", "over_budget")] == [
        "0.30",
        "4.50",
        "6.00",
        "2.00",
    ]
    assert figures["progress"]["to_come"] == 32
    assert figures["progress"]["expected_finish_at"] == clock.now() + 4 * HOUR
    assert figures["batches"][0]["finish_seconds"] is None
    assert "$2.00 more than the budget" in page
    assert '<polyline class="warn dashed"' in page


def test_a_stalled_batch_has_no_finish_date_and_a_stopped_one_nothing_to_come(lab, clock):
    lab.post(10)
    lab.work("AONE", 6)
    clock.advance(2 * DAY)
    assert page_of(lab)[0]["progress"]["expected_finish_at"] is None
    lab.run("expire", "--batch", "items", "--yes")
    figures, _ = page_of(lab)
    assert (figures["progress"]["to_come"], figures["cost"]["forecast"]) == (0, "0.90")


def test_tick_writes_held_work_and_when_it_auto_approves(lab, clock):
    lab.post(2)
    (job,) = lab.work("AONE", saves=False)
    clock.advance(2 * HOUR)
    lab.run("tick")
    (held,) = lab.json("report", "--out", lab.folder / "other.html")["held"]
    page = (lab.folder / "reports" / "campaign.html").read_text(encoding="utf-8")
    assert job.assignment in page
    assert f"approved automatically from {held['auto_approves']}" in page


def test_a_batch_report_holds_only_that_batch_and_stays_in_the_folder(lab):
    lab.post(2, "--batch", "../up/and away")
    lab.work("AONE", 2)
    imported(lab, *record("ATWO", 3))
    figures, page = page_of(lab, "--batch", "../up/and away")
    assert Path(figures["out"]).parent == lab.folder / "reports"
    assert figures["progress"]["assignments"] == 2
    assert "ATWO" not in page
    assert "There is no batch 'other'" in lab.attempt("report", "--batch", "other").err


@pytest.mark.parametrize("name", ["ledger.db", "crowdops.toml", "."])
def test_a_report_never_replaces_another_kind_of_file(lab, name):
    assert lab.attempt("report", "--out", lab.folder / name).code == 2
    assert lab.counts("assignments") == (0,)


def test_an_anonymous_report_names_nobody(lab):
    lab.post(1)
    (job,) = lab.work("AHELD")
    lab.run("review", "hold", job.assignment, "--reason", "ask AHELD about it")
    imported(lab, *record("AGOOD", 30), *record("ABAD", 0, 20))
    figures, page = page_of(lab, "--anonymous")
    assert Path(figures["out"]).name == "anonymous-campaign.html"
    assert (figures["suggestions"][0]["worker"], figures["held"][0]["worker"]) == ("worker-2", "worker-3")
    assert not [text for text in ("AGOOD", "ABAD", "AHELD", job.assignment) if text in page + str(figures)]

"""`tick`, as cron runs it."""

from crowdops.clock import DAY, HOUR


def test_tick_says_what_it_did_and_is_otherwise_silent(lab):
    assert lab.run("tick").out == ""
    lab.post(2)
    lab.work("AONE", 2)
    assert lab.run("tick").out.splitlines() == ["Collected 2 assignment(s)", "Approved 2 assignment(s)"]
    assert (lab.folder / "reports" / "campaign.html").stat().st_size
    idle = lab.run("tick")
    assert idle.out + idle.err == ""


def test_an_expired_hit_is_extended_unless_a_person_stopped_it(lab, clock):
    lab.post(1)
    lab.run("post", lab.items(1, "stopped.csv", first=1), "--task", "objects", "--yes")
    lab.run("expire", "stopped", "--yes")
    clock.advance(8 * DAY)
    assert lab.run("tick").out == "Reopened 1 HIT(s)\n"
    assert [job.items for job in lab.work("AONE", 2)] == [["item-0"]]
    lab.run("resume", "stopped", "--yes")
    lab.run("tick")
    assert lab.work("AONE")[0].items == ["item-1"]


def test_an_unchanged_alarm_sounds_once_a_day(lab, clock):
    lab.configure(task={"auto_approve": "3d"}, review={"alarm_before": "2d"})
    lab.post(1)
    lab.work("AONE", saves=False)
    codes = []
    for hours in (2, 23, 1, 22, 1):
        clock.advance(hours * HOUR)
        codes.append(lab.attempt("tick").code)
    assert codes == [0, 1, 0, 0, 1]


def test_a_marketplace_that_is_down_calls_for_a_person(remote):
    remote.post(1)
    remote.faults.rule = lambda operation, nth: "unavailable"
    outcome = remote.attempt("tick")
    assert (outcome.code, "not usable" in outcome.err) == (1, True)
    assert remote.attempt("tick").code == 0


def test_waves_release_items_as_earlier_ones_finish(lab):
    lab.configure(task={"wave": 2})
    lab.post(5, "--waves")
    done = []
    for _ in range(4):
        lab.run("tick")
        done.append(len(lab.work("AONE", 9)))
    assert done == [2, 2, 1, 0]


def test_a_tight_budget_goes_to_started_items_first(lab, clock):
    lab.configure(budget="0.60", task={"wave": 2, "assignments": 2})
    lab.post(4, "--waves")
    lab.run("tick")
    lab.work("AONE", 2)
    lab.work("ATWO")
    (wasted,) = lab.work("ACHEAT", saves=False)
    lab.join("ATHREE")
    clock.advance(2 * HOUR)
    lab.run("tick")
    assert [job.items for job in lab.work("ATHREE", 9)] == [wasted.items]
    outcome = lab.attempt("tick")
    assert (outcome.code, "budget is reached" in outcome.err) == (1, True)
    assert lab.counts("total", "remaining") == ("0.60", "0.00")


def test_an_item_with_no_eligible_worker_left_is_given_up_until_someone_joins(lab, clock):
    lab.configure(task={"assignments": 2})
    lab.post(1)
    lab.work("AONE")
    lab.work("ACHEAT", saves=False)
    clock.advance(2 * HOUR)
    assert "no eligible worker is left" in lab.run("tick").out
    lab.join("ANEW")
    lab.run("tick")
    assert lab.work("ANEW")

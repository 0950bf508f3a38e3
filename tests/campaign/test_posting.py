"""`init`, the config and `post`."""

import csv

import pytest


def refused(lab, *arguments, code=2):
    outcome = lab.attempt(*arguments)
    assert (outcome.code, lab.market_hits()) == (code, 0)
    return outcome.err


def test_the_starter_items_post_as_they_are_and_init_replaces_nothing(cli, tmp_path):
    assert cli("init", tmp_path).code == 0
    assert cli("-C", tmp_path, "post", "items.csv", "--task", "example", "--yes", "--json").json["hits"] == 3
    assert "already exists" in cli("init", tmp_path).err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": {"rewrad": "0.15"}}, "`tasks.objects.rewrad` is not a setting; did you mean `reward`?"),
        ({"task": {"reward": "0.155"}}, "`tasks.objects.reward`: '0.155' is not an amount in whole cents"),
        ({"task": {"duration": "soon"}}, "`tasks.objects.duration`: 'soon' is not a duration"),
        ({"task": {"title": None}}, "`tasks.objects.title` is missing"),
        ({"task": {"url": "javascript:alert(1)"}}, "a link task needs `url`"),
        ({"marketplace": {"kind": "mturk"}}, "`endpoint` must be"),
        ({"marketplace": {"budget": "1"}}, "`budget` belongs at the top"),
    ],
)
def test_a_bad_setting_is_named(lab, change, message):
    lab.configure(**change)
    outcome = lab.attempt("status")
    assert outcome.code == 2
    assert message in outcome.err


def test_every_bad_item_is_reported_and_none_is_posted(lab):
    items = lab.write("items.csv", "item,note\na,1\n,2\nA ,3\nb,4,5\n")
    errors = refused(lab, "post", items, "--task", "objects", "--yes").splitlines()
    assert [line.split("items.csv, ")[1][:6] for line in errors] == ["line 3", "line 4", "line 5"]


def test_a_note_under_the_table_is_not_posted_as_an_item(lab):
    lab.configure(task={"url": "https://tool.example.org/${photo}"})
    items = lab.write("items.csv", "item,photo\na,a.jpg\nExported on Monday\n")
    assert "line 3: the task uses `photo`" in refused(lab, "post", items, "--task", "objects", "--yes")


def test_a_json_array_is_explained_once(lab):
    items = lab.write("items.json", '[\n  {"item": "a"},\n  {"item": "b"}\n]\n')
    (error,) = refused(lab, "post", items, "--task", "objects", "--yes").splitlines()
    assert "write one {...} on each line" in error


def test_a_batch_over_the_budget_is_refused_whole(lab):
    lab.configure(budget="1.00", marketplace={"fees": "mturk"})
    assert "$1.08" in refused(lab, "post", lab.items(6), "--task", "objects", "--yes", code=1)
    lab.post(5)
    assert lab.counts("committed", "remaining") == ("0.90", "0.10")


def test_a_dry_run_writes_a_preview_and_leaves_the_ledger_alone(lab):
    before = lab.dump()
    assert "$0.45" in lab.run("post", lab.items(3), "--task", "objects", "--dry-run").err
    assert "item-0" in (lab.folder / "reports" / "preview.html").read_text()
    assert lab.dump() == before
    assert "--yes" in refused(lab, "post", lab.items(3), "--task", "objects")


@pytest.mark.usefixtures("each_database")
def test_a_pilot_then_the_rest_posts_each_item_once(lab):
    for options, hits in ((("--pilot", 2), 2), (("--pilot", 2), 2), ((), 5)):
        lab.post(5, *options)
        assert lab.market_hits() == hits
    lab.run("post", lab.items(6, "renamed.csv"), "--task", "objects", "--batch", "other", "--yes")
    assert lab.market_hits() == 6
    lab.post(5, "--again")
    assert lab.market_hits() == 11


def test_a_task_is_frozen_as_posted(lab, clock):
    lab.post(1)
    lab.configure(task={"reward": "9.00"})
    lab.work("AONE")
    lab.run("review", "--yes")
    assert lab.counts("total") == ("0.15",)


def test_csv_out_writes_an_input_file_and_posts_nothing(lab):
    items = lab.write("items.jsonl", '{"item": "007", "tags": ["a", "b"]}\n')
    lab.run("post", items, "--task", "objects", "--csv-out", lab.folder / "input.csv")
    with (lab.folder / "input.csv").open(newline="") as stream:
        assert list(csv.DictReader(stream)) == [{"item": "007", "tags": '["a","b"]'}]
    assert lab.market_hits() == 0


def test_a_bundle_holds_several_items_for_one_reward(lab):
    lab.configure(task={"bundle": 3})
    lab.post(7)
    assert [len(job.items) for job in lab.work("AONE", 9)] == [3, 3, 1]
    lab.run("review", "--yes")
    assert lab.json("cost")["labels"] == 7
    assert lab.counts("total") == ("0.45",)


def test_gold_is_mixed_in_and_a_miss_lowers_quality_but_is_paid(lab):
    lab.write("gold.csv", "item,answer\nknown,Cat\n")
    lab.configure(task={"annotations": None, "gold": "gold.csv", "assignments": 2})
    lab.post(4)
    for worker, label in (("ARIGHT", " cat"), ("AWRONG", "dog")):
        assert len(lab.work(worker, 9, saves=False, fields={"label": label})) == 5
    lab.run("review", "--yes")
    assert lab.counts("approved", "rejected") == (10, 0)
    quality = {row["worker"]: row["quality"] for row in lab.json("workers", "list")["workers"]}
    assert quality["ARIGHT"] > quality["AWRONG"]


def test_post_warns_of_low_pay_and_of_nobody_qualifying(lab, clock):
    lab.configure(hourly_wage="15.00")
    assert "Nobody here qualifies" in lab.post(5).err
    while job := lab.accept("AONE"):
        clock.advance(120)
        lab.submit(job)
        lab.save(job.items[0], "AONE")
    lab.run("review", "--yes")
    assert "pays $4.50 an hour" in lab.post(6).err

import pytest

from tests.pose.helpers import CENTER, answer, read_rows, turn, write_rows

SPUN = [answer(worker, rotation=turn(z=40 * n), category="plate") for n, worker in enumerate("ABC")]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_consensus_writes_a_pose_only_for_agreed_items(cli, tmp_path):
    path = write_rows(tmp_path / "a.jsonl", [answer("A"), answer("A", item="b"), answer("B"), answer("B")])
    outcome = cli("consensus", path, "--out", "out.jsonl", "--json")
    agreed, waiting = read_rows(tmp_path / "out.jsonl")
    assert (agreed["item"], agreed["status"], agreed["center"]) == ("a", "agreed", CENTER.tolist())
    assert (waiting["status"], "center" in waiting) == ("needs_more", False)
    assert [(worker["worker"], worker["answers"]) for worker in outcome.json["workers"]] == [
        ("A", 2),
        ("B", 1),
    ]
    assert "Passed over 1 answer" in outcome.err


def test_a_campaign_supplies_the_categories_and_the_cap(cli, tmp_path):
    path = write_rows(tmp_path / "a.jsonl", SPUN)
    config = "[consensus]\nmax_answers = 3\n[categories.plate]\nmax_angle = 5\n"
    (tmp_path / "crowdops.toml").write_text(config)
    assert cli("consensus", path, "--out", "out.jsonl", "--json").json["unresolved"] == 1
    (tmp_path / "crowdops.toml").write_text(config + 'symmetry = "round"\naxis = "z"\n')
    assert cli("consensus", path, "--out", "out.jsonl", "--json").json["agreed"] == 1


def test_gold_labels_its_own_items(cli, tmp_path):
    gold = write_rows(tmp_path / "g.jsonl", [answer("expert", (0.01, 0, 0)), answer("expert", item="unseen")])
    cli("consensus", write_rows(tmp_path / "a.jsonl", [answer("A")]), "--gold", gold, "--out", "out.jsonl")
    (row,) = read_rows(tmp_path / "out.jsonl")
    assert (row["source"], row["center"][0]) == ("gold", pytest.approx(0.11))


def test_bad_input_leaves_an_earlier_result_as_it_was(cli, tmp_path):
    (tmp_path / "out.jsonl").write_text("earlier")
    outcome = cli("consensus", write_rows(tmp_path / "a.jsonl", [answer("A", scale=0)]), "--out", "out.jsonl")
    assert (outcome.code, (tmp_path / "out.jsonl").read_text()) == (2, "earlier")
    assert "a.jsonl, line 1: size must be above zero" in outcome.err


def test_the_answers_are_never_overwritten(cli, tmp_path):
    path = write_rows(tmp_path / "a.jsonl", SPUN)
    assert cli("consensus", path, "--out", "a.jsonl").code == 2
    assert read_rows(path) == SPUN


def test_evaluate_compares_the_three_methods_on_the_items_that_all_label(cli, tmp_path):
    rows = [
        answer("A", (0.5, 0, 0)),
        answer("B", (0, 0.01, 0)),
        answer("C", (0, 0.01, 0)),
        answer("A", item="b"),
    ]
    truth = write_rows(
        tmp_path / "t.jsonl", [answer("expert", rotation=turn(y=90), item=item) for item in "ab"]
    )
    scores = cli("evaluate", write_rows(tmp_path / "a.jsonl", rows), "--truth", truth, "--json").json[
        "scores"
    ]
    found = [tuple(score.values())[1:] for score in scores if score["category"] == "cup"]
    assert found == [("first", 2, 2, 1, 50, 0), ("thesis", 2, 1, 1, 1, 0), ("fusion", 2, 1, 1, 1, 0)]


def test_evaluate_scores_a_consensus_result(cli, tmp_path):
    rows = [answer("A"), answer("B"), answer("A", item="b")]
    cli("consensus", write_rows(tmp_path / "a.jsonl", rows), "--out", "out.jsonl")
    truth = write_rows(tmp_path / "t.jsonl", [answer("expert", (0.02, 0, 0), turn(x=10))])
    last = cli("evaluate", "out.jsonl", "--truth", truth).out.splitlines()[-1]
    assert last.split() == ["(all)", "labels", "1", "1", "1", "2.00", "10.00"]

from crowdops.campaign.session import Campaign


def test_the_demo_rejects_only_cheats_and_improves_on_first_answers(cli, tmp_path):
    ending = cli("demo", tmp_path / "demo", "--json").json
    assert "simulated crowd" in (tmp_path / "demo" / "reports" / "campaign.html").read_text()
    with Campaign(tmp_path / "demo") as campaign, campaign.database.read() as connection:
        query = (
            "SELECT name FROM assignments JOIN workers ON workers.id = worker_id WHERE status = 'rejected'"
        )
        assert set(connection.exec_driver_sql(query).scalars()) == {"Simulated, cheating"}
    assert ending["status"]["held"] > 0
    errors = {
        row["method"]: row["rotation_degrees"] for row in ending["pose_scores"] if row["category"] == "(all)"
    }
    assert errors["fusion"] < errors["first"]
    assert min(ending["pebble_iou"], ending["car_iou"]) > 0.8


def test_the_demo_replaces_nothing(cli, tmp_path):
    (tmp_path / "thesis.tex").touch()
    outcome = cli("demo", tmp_path)
    assert (outcome.code, "is not empty" in outcome.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]

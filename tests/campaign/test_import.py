"""`import`, `export` and `cost`."""

import csv
import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from crowdops.campaign.importing import ROWS_AT_ONCE
from tests.support.results import result_row, write_results


def bring_in(lab, rows, name="results.csv"):
    return lab.json("import", write_results(lab.folder / name, rows))["files"][0]


def exported(lab, *options):
    lab.run("export", "--out", lab.folder / "answers.jsonl", *options)
    return [json.loads(line) for line in (lab.folder / "answers.jsonl").read_text().splitlines()]


@pytest.mark.usefixtures("each_database")
def test_imported_work_counts_in_cost_but_not_against_the_budget(lab):
    rows = [result_row(0), result_row(1, MaxAssignments="10"), result_row(2, status="Rejected")]
    bring_in(lab, rows)
    cost = lab.json("cost", "--wage", "18", "--seconds", 100)
    assert [cost[name] for name in ("rewards", "fees", "total", "remaining")] == [
        "0.30",
        "0.09",
        "0.39",
        "500.00",
    ]
    assert (cost["labels"], cost["per_label"], cost["in_house"]["total"]) == (2, "0.195", "1.00")
    assert (lab.run("tick").out, lab.json("status")["marketplace"]) == ("", None)


def test_a_later_download_updates_and_an_earlier_one_does_not_undo(lab):
    submitted, rejected = ([result_row(0, status=status)] for status in ("Submitted", "Rejected"))
    assert bring_in(lab, submitted)["presumed_paid"] == 1
    assert lab.counts("approved", "total") == (1, "0.18")
    assert bring_in(lab, rejected)["updated"] == 1
    assert bring_in(lab, submitted)["unchanged"] == 1
    assert lab.counts("assignments", "rejected", "total") == (1, 1, "0.00")


def test_work_not_yet_due_is_presumed_paid_only_when_its_time_comes(lab, clock):
    due = datetime.fromtimestamp(clock.now() + 60, UTC).isoformat()
    bring_in(lab, [result_row(0, status="Submitted", AutoApprovalTime=due)])
    assert lab.counts("submitted", "total") == (1, "0.00")
    clock.advance(61)
    assert lab.counts("presumed_paid", "total") == (1, "0.18")


def test_a_turkle_export_is_approved_work_without_fees(lab):
    header = "HITId,HITTypeId,Title,AssignmentId,WorkerId,AcceptTime,SubmitTime,"
    header += "Input.word,Answer.sense,Turkle.Username"
    row = "1,2,Senses,1,3,Mon Feb 03 10:00:00 UTC 2020,Mon Feb 03 10:00:30 UTC 2020,bank,river,annotator-1"
    lab.run("import", lab.write("turkle.csv", f"{header}\n{row}\n"))
    assert lab.counts("approved", "total") == (1, "0.00")
    assert (exported(lab)[0]["answer"], exported(lab)[0]["work_seconds"]) == ({"sense": "river"}, 30)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"Reward": "lots"}, "line 3: Reward: 'lots' is not an amount"),
        ({"AssignmentStatus": "Maybe"}, "line 3: AssignmentStatus is 'Maybe'"),
        ({"SubmitTime": "03/04/2020 10:00 UTC"}, "could be day-first or month-first"),
        ({"SubmitTime": "2020-04-03 10:00"}, "has no time zone; name one with --timezone"),
        ({"AssignmentId": "3WORK00000000"}, "is repeated from line 2"),
        ({"AssignmentId": "3.04E+29"}, "was rounded by a spreadsheet"),
    ],
)
def test_a_corrupt_file_is_explained_and_changes_nothing(lab, fault, message):
    sound = write_results(lab.folder / "sound.csv", [result_row(9)])
    before = lab.dump()
    outcome = lab.attempt(
        "import", sound, write_results(lab.folder / "bad.csv", [result_row(0), result_row(1, **fault)])
    )
    assert (outcome.code, lab.dump()) == (2, before)
    assert message in outcome.err


def test_a_download_that_was_cut_short_is_refused(lab):
    path = write_results(lab.folder / "cut.csv", [result_row(0), result_row(1)])
    path.write_bytes(path.read_bytes()[:-40])
    assert "line 3" in lab.attempt("import", path).err
    assert lab.counts("assignments") == (0,)


def test_export_keeps_every_column_and_parses_answers(lab):
    columns = {
        "Input.item": "007",
        "Answer.taskAnswers": '[{"box": {"left": 3}}]',
        "LifetimeApprovalRate": "98%",
    }
    bring_in(lab, [result_row(0, **columns), result_row(1, status="Rejected", **columns)])
    (row,) = exported(lab, "--usable")
    assert (row["item"], row["answer"]) == ("007", {"label": "car", "box": {"left": 3}})
    assert row["source"]["LifetimeApprovalRate"] == "98%"


def test_workers_text_stays_text_in_a_spreadsheet_and_on_a_terminal(lab):
    bring_in(
        lab, [result_row(0, Title="\x1b[2JWiped", **{"Answer.label": '=HYPERLINK("x")', "Answer.n": "-1.5"})]
    )
    lab.run("export", "--out", lab.folder / "answers.csv")
    with (lab.folder / "answers.csv").open(newline="") as stream:
        (row,) = csv.DictReader(stream)
    assert (row["answer.label"], row["answer.n"]) == ('\'=HYPERLINK("x")', "-1.5")
    assert "\\x1b[2JWiped" in lab.run("cost", "--by", "task").out


@pytest.mark.parametrize("name", ["ledger.db", "crowdops.toml"])
def test_no_output_is_written_over_the_ledger_or_the_config(lab, name):
    bring_in(lab, [result_row(0)])
    outcome = lab.attempt("export", "--out", lab.folder / name)
    assert (outcome.code, "not written over" in outcome.err) == (2, True)
    assert lab.counts("assignments") == (1,)


@pytest.mark.usefixtures("each_database")
def test_a_long_file_is_imported_whole_or_not_at_all(lab, spawn):
    """In a process of its own, which has no other thread and so reads ahead."""
    count = 2 * ROWS_AT_ONCE + 250
    path = write_results(lab.folder / "long.csv", [result_row(number) for number in range(count)])
    sound = path.read_bytes()

    def run_import(ending):
        path.write_bytes(sound + ending)
        process = spawn(lab, "import", path, stderr=subprocess.PIPE, text=True)
        errors = process.stderr.read()
        return process.wait(), errors

    code, errors = run_import(b'too,short\n"never closed')
    assert code == 2 and lab.counts("assignments") == (0,)
    assert f"line {count + 2}: has 2 cells" in errors
    assert f"line {count + 3}: a quoted cell" in errors
    assert run_import(b"")[0] == 0
    assert lab.counts("assignments", "total") == (count, f"{count * 18 / 100:.2f}")


def test_a_reader_that_dies_is_an_error_and_not_the_end_of_the_file():
    script = """
import os
from crowdops.formats.ahead import read_ahead
for chunk in read_ahead(([n] if n < 4 else os._exit(1) for n in range(9)), []):
    print(*chunk, end="", flush=True)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.stdout == "0123" and "The process that read the file died" in ended.stderr

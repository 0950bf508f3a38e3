"""The review rules on a results file, giving the file that the requester website took as an upload."""

from collections.abc import Sequence
from pathlib import Path

from crowdops import clock
from crowdops.campaign.rules import Attempt, Evidence, Verdict, judge
from crowdops.config.workers import ReviewSettings
from crowdops.errors import Problem, raise_if_any
from crowdops.formats.answers import is_empty
from crowdops.formats.ids import fold
from crowdops.formats.results import ReadOptions, Result, ResultsFile, open_results
from crowdops.formats.stores import Saved, read_store
from crowdops.formats.table import inert, write_csv

DECISION_COLUMNS = ("Approve", "Reject")


def review_results(
    path: Path, out: Path | None, annotations: str | None, settings: ReviewSettings, options: ReadOptions
) -> list[tuple[Result, Verdict]]:
    """Judge the rows that are still Submitted and unmarked. Decided rows count as evidence only."""
    problems: list[Problem] = []
    with open_results(path, options, problems) as file:
        rows = list(file)
    raise_if_any(problems)
    saved = read_store(annotations, settings.item_field, settings.worker_field) if annotations else None
    attempts = [_attempt(row, saved) for row in rows]
    evidence = Evidence(
        lambda: attempts, saved.rows.keys() if saved else None, saved.fault if saved else None
    )
    now = clock.now()
    judged = [
        (row, judge([attempt], [row.item], evidence, now, settings.grace))
        for row, attempt in zip(rows, attempts, strict=True)
        if row.status == "submitted" and not any(file.cell(row, name) for name in DECISION_COLUMNS)
    ]
    if out is not None:
        _write_upload(out, file, rows, {row.line: verdict for row, verdict in judged})
    return judged


def _attempt(row: Result, saved: Saved | None) -> Attempt:
    worker, item = fold(row.worker), fold(row.item)
    return Attempt(
        worker, item, row.submitted_at, (item, worker) in saved.rows if saved else not is_empty(row.answer)
    )


def _write_upload(out: Path, file: ResultsFile, rows: Sequence[Result], verdicts: dict[int, Verdict]) -> None:
    header = file.header + [name for name in DECISION_COLUMNS if name not in file.columns]
    approve, reject = (file.columns.get(name) or header.index(name) for name in DECISION_COLUMNS)

    def cells_of(row: Result) -> list[str]:
        cells = row.cells + [""] * (len(header) - len(row.cells))
        for index in file.answer_columns.values():  # people open this file to check it before uploading
            cells[index] = inert(cells[index])
        action, reason = verdicts.get(row.line, ("", ""))
        if action == "approve":
            cells[approve] = "x"
        elif action == "reject":
            cells[reject] = reason
        return cells

    write_csv(out, header, map(cells_of, rows))

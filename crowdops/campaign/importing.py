"""Importing results files, and exporting answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from crowdops import clock
from crowdops.campaign.session import Campaign
from crowdops.errors import BadFileError, InputError, Problem
from crowdops.formats.answers import flatten
from crowdops.formats.ids import fold
from crowdops.formats.results import ReadOptions, open_results
from crowdops.formats.table import JSON_LINES_SUFFIXES, Record, write_records
from crowdops.ledger.answers import answer_of, answers_with_sources, headers_by_id
from crowdops.ledger.batches import batch_id
from crowdops.ledger.database import Connection
from crowdops.ledger.facts import keep_in_currency
from crowdops.ledger.imports import Importer
from crowdops.ledger.rows import chunks
from crowdops.money import FEE_SCHEDULES

ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class Imported:
    file: Path
    batches: list[str]
    counts: Counter[str]
    """`new`, `updated`, `unchanged` and `presumed_paid` rows."""


def import_results(
    campaign: Campaign,
    paths: Sequence[Path | str],
    batch: str | None = None,
    fees: str | None = None,
    options: ReadOptions | None = None,
) -> list[Imported]:
    """Import all the files or, if any is faulty, none. `fees` names a schedule to use in place of MTurk's."""
    if fees is not None and fees not in FEE_SCHEDULES:
        raise InputError(f"--fees must be one of: {', '.join(FEE_SCHEDULES)}.")
    faults: list[Problem] = []
    imported = []
    with campaign.locked(), campaign.database.write() as connection:
        for path in map(Path, paths):
            problems: list[Problem] = []
            try:
                imported.append(
                    _import_file(connection, path, batch, fees, options or ReadOptions(), problems)
                )
            except BadFileError as error:
                problems += error.problems
            faults += sorted(problems, key=lambda problem: problem.line or 0)
        if faults:
            raise BadFileError(*faults)
    return imported


def _import_file(
    connection: Connection,
    path: Path,
    batch: str | None,
    fees: str | None,
    options: ReadOptions,
    problems: list[Problem],
) -> Imported:
    with open_results(path, options, problems) as file:
        if not file.is_turkle:
            keep_in_currency(connection, "USD")
        schedule = FEE_SCHEDULES[fees or ("none" if file.is_turkle else "mturk")]
        importer = Importer(connection, file, batch, schedule, clock.now(), problems)
        for chunk in chunks(file, ROWS_AT_ONCE):
            importer.add(chunk)
    return Imported(path, importer.batches, importer.counts)


def export_answers(campaign: Campaign, out: Path, batch: str | None = None, usable_only: bool = False) -> int:
    """One row for each annotation: nested in JSON Lines, or with dotted names in CSV. Returns how many."""
    written = 0
    with campaign.database.read() as connection:
        key = batch_id(connection, batch)

        def records() -> Iterator[Record]:
            nonlocal written
            written = 0
            for record in _answer_records(connection, key):
                if record["usable"] or not usable_only:
                    written += 1
                    yield record

        if out.suffix.lower() in JSON_LINES_SUFFIXES:
            write_records(out, records(), ())
        else:
            header = list(dict.fromkeys(name for record in records() for name in flatten(record)))
            write_records(out, map(flatten, records()), header or ["batch", "item", "worker"])
    return written


def _answer_records(connection: Connection, batch: int | None) -> Iterator[Record]:
    headers = headers_by_id(connection)
    for row in answers_with_sources(connection, batch):
        record = {
            name: getattr(row, name) for name in ("batch", "item", "worker", "assignment", "hit", "status")
        }
        record |= {
            "usable": row.usable and row.present,
            "gold": row.gold is not None,
            "submitted_at": datetime.fromtimestamp(row.submitted_at, UTC).isoformat(),
            "work_seconds": row.work_seconds,
            "input": row.data,
            "answer": answer_of(row),
        }
        if row.cells is not None:
            parts = [
                (name, name.partition("."), cell)
                for name, cell in zip(headers[row.header_id], row.cells, strict=True)
            ]
            record["input"] = {
                rest.strip(): cell for _, (head, dot, rest), cell in parts if dot and fold(head) == "input"
            }
            record["source"] = {
                name: cell
                for name, (head, dot, _), cell in parts
                if name and not (dot and fold(head) in ("input", "answer"))
            }
        yield record

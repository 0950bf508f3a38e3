"""Importing results files."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from crowdops import clock
from crowdops.campaign.session import Campaign
from crowdops.errors import BadFileError, InputError, Problem
from crowdops.formats.ahead import read_ahead
from crowdops.formats.results import ReadOptions, open_results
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
        with closing(read_ahead(chunks(file, ROWS_AT_ONCE), problems)) as parsed:
            for chunk in parsed:
                importer.add(chunk)
    return Imported(path, importer.batches, importer.counts)

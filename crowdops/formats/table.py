"""CSV as people save it, and CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import orjson

from crowdops.errors import BadFileError, Problem
from crowdops.formats.files import open_text, replacing
from crowdops.formats.ids import fold_name
from crowdops.formats.jsonl import read_jsonl, write_jsonl

MAX_CELL_CHARACTERS = 16 * 2**20
LINES_SEARCHED_FOR_HEADER = 20
DELIMITERS = ",;\t"
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")
NUMBER = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?")

Record = dict[str, Any]


@dataclass
class Table:
    header: list[str]
    rows: Iterator[tuple[int, list[str]]]
    """Each row that is not blank, with the line on which it starts."""


@contextmanager
def open_table(path: Path, expected: Collection[str], problems: list[Problem]) -> Iterator[Table]:
    """Open a CSV whose header, if it is under a title, holds one of the `expected` column names."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with open_text(path, newline="") as stream:
        lines = iter(partial(stream.readline, 2 * MAX_CELL_CHARACTERS), "")
        top = list(islice(lines, LINES_SEARCHED_FOR_HEADER))
        skipped, delimiter = _find_header(top, {fold_name(name) for name in expected})
        rows = _numbered_rows(path, chain(top[skipped:], lines), delimiter, skipped)
        line, names = next(rows, (0, []))
        header = [name.strip() for name in names]
        while header and not header[-1]:
            header.pop()
        if not header:
            raise BadFileError(Problem(path, None, "is empty"))
        if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
            raise BadFileError(Problem(path, line, f"the column {repeated[0]!r} appears twice"))
        yield Table(header, _rows_within_header(path, rows, names, len(header), problems))


def _find_header(top: list[str], expected: set[str]) -> tuple[int, str]:
    """How many lines stand above the header, and its delimiter."""
    widest_title = 0
    first: tuple[int, str] | None = None
    for number, line in enumerate(top):
        delimiter = max(DELIMITERS, key=lambda mark: len(_filled_cells(line, mark)))
        cells = _filled_cells(line, delimiter)
        if not cells:
            continue
        if len(cells) == 1:
            delimiter = max(DELIMITERS, key=line.rstrip("\r\n").endswith)
            cells = _filled_cells(line, delimiter)
        # A line as wide as this one is no title: then this is data that happens to hold a column's name.
        if expected & set(map(fold_name, cells)) and widest_title < len(cells):
            return number, delimiter
        first = first or (number, delimiter)
        is_prose = " " in line.strip() and len(cells) <= 2
        widest_title = max(widest_title, 0 if is_prose else len(cells))
    return first or (0, ",")


def _filled_cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:100_000].rstrip("\r\n")], delimiter=delimiter), [])
    return [cell for cell in cells if cell.strip(DELIMITERS + " ")]


def _numbered_rows(
    path: Path, lines: Iterable[str], delimiter: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    start = skipped + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield start, cells
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        too_long = "field limit" in str(error)
        cause = (
            "a cell is over the limit of 16 MiB"
            if too_long
            else "a quoted cell is cut short or has a stray quote"
        )
        raise BadFileError(Problem(path, start, cause)) from error


def _rows_within_header(
    path: Path, rows: Iterator[tuple[int, list[str]]], names: list[str], width: int, problems: list[Problem]
) -> Iterator[tuple[int, list[str]]]:
    for line, cells in rows:
        if cells == names:  # files joined end to end repeat their header
            continue
        if len(cells) > width:
            if any(map(str.strip, cells[width:])):
                cause = f"has {len(cells)} cells but the header has {width}; was a cell split?"
                problems.append(Problem(path, line, cause))
                continue
            del cells[width:]
        yield line, cells


def read_records(
    path: Path, expected: Collection[str], problems: list[Problem]
) -> Iterator[tuple[int, Record]]:
    """Rows of a CSV or JSON Lines file. Fields among `expected` get that spelling, however typed."""
    spelling = {fold_name(name): name for name in expected}

    def respell(line: int | None, names: Iterable[str]) -> list[str]:
        given = list(names)
        spelt = [name if name in expected else spelling.get(fold_name(name), name) for name in given]
        for name in expected:
            if spelt.count(name) > 1:
                if name not in given:
                    raise BadFileError(Problem(path, line, f"more than one field could be `{name}`"))
                spelt = [old if new == name else new for old, new in zip(given, spelt, strict=True)]
        return spelt

    if path.suffix.lower() in JSON_LINES_SUFFIXES:
        for line, row in read_jsonl(path, problems):
            exact = all(name in row for name in expected)
            yield line, row if exact else dict(zip(respell(line, row), row.values(), strict=True))
        return
    with open_table(path, expected, problems) as table:
        header = respell(None, table.header)
        for line, cells in table.rows:
            # A short row, such as a note under the table, lacks its last columns; they are not blank.
            yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def cell_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def inert(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    risky = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and not NUMBER.fullmatch(cell) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write cells exactly, for another program to read."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(chain([header], rows))


def write_records(path: Path, records: Iterable[Record], header: Sequence[str]) -> None:
    """Write JSON Lines, or CSV for a spreadsheet, by the file's suffix."""
    if path.suffix.lower() in JSON_LINES_SUFFIXES:
        write_jsonl(path, records)
    else:
        rows = ([inert(cell_text(record.get(name))) for name in header] for record in records)
        write_csv(path, [inert(name) for name in header], rows)

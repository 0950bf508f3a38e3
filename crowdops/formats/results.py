"""MTurk's batch results files, and Turkle's exports."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from crowdops.clock import DAY
from crowdops.errors import BadFileError, Problem
from crowdops.formats.dates import parse_time
from crowdops.formats.ids import fold, fold_name
from crowdops.formats.items import ID_COLUMNS, MAX_ID_CHARACTERS, derived_id
from crowdops.formats.table import Table, open_table
from crowdops.money import parse_cents

REQUIRED = ("HITId", "AssignmentId", "WorkerId", "SubmitTime")
OPTIONAL = (
    *("AssignmentStatus", "Reward", "MaxAssignments", "AcceptTime", "AutoApprovalTime", "ApprovalTime"),
    *("RejectionTime", "WorkTimeInSeconds", "RequesterFeedback", "HITTypeId", "Title", "Description"),
    *("RequesterAnnotation", "CreationTime", "AutoApprovalDelayInSeconds", "Turkle.Username"),
    *("Approve", "Reject"),
)
STATUSES = ("submitted", "approved", "rejected")
LONGEST_AUTO_APPROVAL = 30 * DAY
WHOLE_NUMBER = re.compile(r"(\d{1,3}(,\d{3}){1,2}|\d{1,9})([.,]0{1,2})?", re.ASCII)
ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+")
MAX_PROBLEMS = 1000


class Result(NamedTuple):
    line: int
    assignment: str
    hit: str
    worker: str
    item: str
    status: str
    reward: int
    slots: int
    accepted_at: int | None
    submitted_at: int
    auto_approve_at: int
    decided_at: int | None
    work_seconds: int | None
    feedback: str
    answer: dict[str, str]
    cells: list[str]


@dataclass(frozen=True)
class ReadOptions:
    item_column: str | None = None
    zone: tzinfo | None = None


def split_column(name: str) -> tuple[str, str]:
    """`Input.image` is `input` and `image`. A name with no dot has no prefix."""
    head, dot, rest = name.partition(".")
    return (fold(head), rest.strip()) if dot else ("", name)


class ResultsFile:
    """Iterating gives the sound rows; the others are added to `problems`."""

    def __init__(self, path: Path, table: Table, options: ReadOptions, problems: list[Problem]) -> None:
        self.path, self.header = path, table.header
        self._rows, self._zone, self._problems = table.rows, options.zone, problems
        folded = [fold_name(name) for name in table.header]
        self.columns = {n: folded.index(fold_name(n)) for n in REQUIRED + OPTIONAL if fold_name(n) in folded}
        self.is_turkle = "Turkle.Username" in self.columns
        needed = REQUIRED if self.is_turkle else (*REQUIRED, "AssignmentStatus", "Reward")
        if missing := [name for name in needed if name not in self.columns]:
            raise BadFileError(Problem(path, None, f"is not a results file: it has no {', '.join(missing)}"))
        self.input_columns = self._prefixed("input")
        self.answer_columns = self._prefixed("answer")
        self._item_column = self._find_item_column(options.item_column)
        # A column that the file lacks reads the blank cell that every row gets at its end.
        self._pick = itemgetter(*(self.columns.get(name, -1) for name in (*REQUIRED, *OPTIONAL[:9])))
        self._least_cells = 1 + max(
            *(index for name, index in self.columns.items() if name not in ("Approve", "Reject")),
            *self.input_columns.values(),
            *list(self.answer_columns.values())[:1],
        )

    def cell(self, result: Result, name: str) -> str:
        return result.cells[self.columns[name]].strip() if name in self.columns else ""

    def inputs(self, cells: Sequence[str]) -> dict[str, str]:
        return {name: cells[index] for name, index in self.input_columns.items()}

    def time(self, result: Result, name: str) -> int | None:
        """A time that decides nothing, so one that cannot be read is only left out."""
        try:
            return parse_time(self.cell(result, name), self._zone)
        except ValueError:
            return None

    def __iter__(self) -> Iterator[Result]:
        first_line: dict[str, int] = {}
        for line, cells in self._rows:
            try:
                result = self._parse(line, cells)
                if (earlier := first_line.setdefault(result.assignment, line)) != line:
                    raise ValueError(
                        f"AssignmentId {result.assignment} is repeated from line {earlier}; "
                        "each row needs its own, so remove or correct one"
                    )
            except ValueError as error:
                self._problems.append(Problem(self.path, line, str(error)))
                if len(self._problems) >= MAX_PROBLEMS:
                    return
            else:
                yield result

    def _parse(self, line: int, cells: list[str]) -> Result:
        if len(cells) < self._least_cells:
            raise ValueError(
                f"has {len(cells)} cells but the header has {len(self.header)}; it was cut short"
            )
        cells += [""] * (len(self.header) + 1 - len(cells))
        (
            hit,
            assignment,
            worker,
            submit,
            status,
            reward,
            slots,
            accept,
            auto,
            approval,
            rejection,
            seconds,
            feedback,
        ) = self._pick(cells)
        status = "approved" if self.is_turkle and not status else status.strip().lower()
        if status not in STATUSES:
            raise ValueError(self._explain_status(cells))
        submitted_at = self._time("SubmitTime", submit)
        if submitted_at is None:
            raise ValueError("SubmitTime is blank")
        accepted_at = self._time("AcceptTime", accept)
        work_seconds = _whole_number("WorkTimeInSeconds", seconds)
        if work_seconds is None and accepted_at is not None:
            work_seconds = max(0, submitted_at - accepted_at)
        hit = _id("HITId", hit)
        result = Result(
            line,
            _id("AssignmentId", assignment),
            hit,
            _id("WorkerId", worker),
            self._item(cells, hit),
            status,
            0 if self.is_turkle and not reward else _reward(reward),
            _whole_number("MaxAssignments", slots) or 1,
            accepted_at,
            submitted_at,
            self._time("AutoApprovalTime", auto) or submitted_at + self._auto_approval_delay(cells),
            self._time("RejectionTime", rejection)
            if status == "rejected"
            else self._time("ApprovalTime", approval),
            work_seconds,
            feedback,
            {name: cells[index] for name, index in self.answer_columns.items()},
            cells,
        )
        cells.pop()
        return result

    def _time(self, column: str, text: str) -> int | None:
        try:
            return parse_time(text, self._zone)
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from error

    def _auto_approval_delay(self, cells: list[str]) -> int:
        name = "AutoApprovalDelayInSeconds"
        delay = _whole_number(name, cells[self.columns.get(name, -1)])
        return LONGEST_AUTO_APPROVAL if delay is None else delay

    def _item(self, cells: list[str], hit: str) -> str:
        if self._item_column is not None:
            name = cells[self._item_column].strip()
            if not name and len(self.input_columns) > 1:
                raise ValueError(f"{self.header[self._item_column]}, which names the item, is blank")
            if len(name) <= MAX_ID_CHARACTERS:
                return name or hit
        return derived_id(self.inputs(cells)) if self.input_columns else hit

    def _explain_status(self, cells: list[str]) -> str:
        place = self.columns["AssignmentStatus"]
        cause = f"AssignmentStatus is {cells[place][:40]!r}, not Submitted, Approved or Rejected"
        found = next((index for index, cell in enumerate(cells) if fold(cell) in STATUSES), None)
        if found is None:
            return cause
        cause += f"; the columns are shifted ({cells[found]!r} stands under {self.header[found]})"
        if any(cell.startswith("OriginalHitTemplateId:") for cell in cells):
            cause += ", because RequesterAnnotation was split at its semicolon. Download the file again"
        return cause

    def _prefixed(self, prefix: str) -> dict[str, int]:
        return {rest: i for i, (head, rest) in enumerate(map(split_column, self.header)) if head == prefix}

    def _find_item_column(self, chosen: str | None) -> int | None:
        inputs = {fold_name(name): index for name, index in self.input_columns.items()}
        if chosen is None:
            only = next(iter(inputs.values())) if len(inputs) == 1 else None
            return next((inputs[name] for name in ID_COLUMNS if name in inputs), only)
        index = ({fold_name(name): i for i, name in enumerate(self.header)} | inputs).get(fold_name(chosen))
        if index is None:
            known = ", ".join(f"Input.{name}" for name in self.input_columns) or "none"
            raise BadFileError(Problem(self.path, None, f"has no column {chosen!r}; its inputs are: {known}"))
        return index


@contextmanager
def open_results(path: Path, options: ReadOptions, problems: list[Problem]) -> Iterator[ResultsFile]:
    with open_table(path, REQUIRED, problems) as table:
        yield ResultsFile(path, table, options, problems)


def _id(column: str, text: str) -> str:
    text = text.strip().upper()
    if not text.isalnum():
        if not text:
            raise ValueError(f"{column} is blank")
        if ROUNDED_ID.fullmatch(text):
            raise ValueError(f"{column} {text} was rounded by a spreadsheet; use the original download")
    if len(text) > MAX_ID_CHARACTERS:
        raise ValueError(f"{column} is longer than {MAX_ID_CHARACTERS} characters")
    return text


@lru_cache(maxsize=1024)
def _reward(text: str) -> int:
    if "£" in text or "€" in text:
        raise ValueError(f"Reward {text!r} is not in dollars, as MTurk's always were")
    try:
        return parse_cents(text)
    except ValueError as error:
        raise ValueError(f"Reward: {error}") from error


@lru_cache(maxsize=2**14)
def _whole_number(column: str, text: str) -> int | None:
    if not text.strip():
        return None
    if not (match := WHOLE_NUMBER.fullmatch(text.strip())):
        raise ValueError(f"{column} is {text[:40]!r}, not a whole number")
    return int(match[1].replace(",", ""))

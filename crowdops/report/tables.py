"""The report's tables. The page holds the first rows as HTML, and all of them as data to sort and search."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from crowdops.report.wording import NOTHING, amount, count, day, duration, figure, share

Record = Mapping[str, Any]
PAGE_SIZE = 15
ACTIONS = {"block": "Block", "look": "Look", "allowlist": "Allowlist"}


class Column(NamedTuple):
    title: str
    key: str
    show: Callable[[Any], str] | None = None
    """How a number is written. Without it, the column is text."""
    style: str = ""
    optional: bool = False
    """Left out when no row has anything in it."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[Column]
    rows: list[list[Any]]
    """A cell is text, or a number's text and value."""
    page_size: int = PAGE_SIZE


def table(name: str, records: Sequence[Record], *columns: Column) -> Table | None:
    kept = [c for c in columns if not c.optional or any(record[c.key] for record in records)]
    cells = [_cells(column, (record[column.key] for record in records)) for column in kept]
    return Table(name, kept, [list(row) for row in zip(*cells, strict=True)]) if records else None


def _cells(column: Column, values: Iterable[Any]) -> list[Any]:
    if (show := column.show) is None:
        return [value or "" for value in values]
    return [NOTHING if value is None else [show(value), _short(float(value))] for value in values]


def _short(number: float) -> float:
    return int(number) if number.is_integer() else round(number, 5)


def batches(rows: Sequence[Record]) -> Table | None:
    return table(
        "batches",
        rows,
        Column("Batch", "batch", style="id"),
        Column("Task", "task", style="words"),
        Column("Posted", "started_at", day),
        Column("Items", "items", count),
        Column("Answers", "assignments", count),
        Column("To come", "to_come", count, optional=True),
        Column("Approval", "approval_rate", share),
        Column("Median time", "median_seconds", duration),
        Column("Half in", "half_seconds", duration),
        Column("90% in", "ninety_percent_seconds", duration),
        Column("All in", "finish_seconds", duration),
    )


def costs(rows: Sequence[Record], currency: str) -> Table | None:
    money = partial(amount, currency=currency)
    return table(
        "batches",
        [
            row | {key: row[key] if float(row[key]) else None for key in ("bonuses", "committed")}
            for row in map(dict, rows)
        ],
        Column("Batch", "batch", style="id"),
        Column("Rewards", "rewards", money),
        Column("Bonuses", "bonuses", money, optional=True),
        Column("Fees", "fees", money),
        Column("Spent", "total", money),
        Column("Committed", "committed", money, optional=True),
        Column("Labels", "labels", count),
        Column("Per label", "per_label", money),
        Column("Hourly wage", "hourly", money, optional=True),
    )


def workers(rows: Sequence[Record], currency: str) -> Table | None:
    money = partial(amount, currency=currency)
    return table(
        "workers",
        [{**row, "standing": row["standing"] != "ordinary" and row["standing"]} for row in rows],
        Column("Worker", "worker", style="id"),
        Column("Name", "name", style="id", optional=True),
        Column("Assignments", "assignments", count),
        Column("Rejected", "rejected", count),
        Column("Approval", "approval_rate", share),
        Column("Median time", "median_seconds", duration),
        Column("Hourly wage", "hourly", money, optional=True),
        Column("Earned", "earned", money),
        Column("Quality", "quality", partial(figure, places=2), optional=True),
        Column("Last seen", "last_at", day),
        Column("Standing", "standing", optional=True),
    )


def suggestions(cases: Sequence[Record]) -> Table | None:
    return table(
        "workers",
        [
            {**case, "action": ACTIONS[case["action"]], "evidence": " ".join(case["evidence"])}
            for case in cases
        ],
        Column("Worker", "worker", style="id"),
        Column("Name", "name", style="id", optional=True),
        Column("Suggestion", "action"),
        Column("Evidence", "evidence", style="prose"),
    )


def held(rows: Sequence[Record]) -> Table | None:
    return table(
        "assignments",
        rows,
        Column("Assignment", "assignment", style="id", optional=True),
        Column("Worker", "worker", style="id"),
        Column("Batch", "batch", style="id"),
        Column("Status", "status"),
        Column("Why", "reason", style="prose"),
        Column("Auto-approves", "auto_approves", style="id"),
    )


def pose_categories(rows: Sequence[Record]) -> Table | None:
    return table(
        "categories",
        rows,
        Column("Category", "category", style="id"),
        Column("Items", "items", count),
        Column("Agreed", "agreed", count),
        Column("Yield", "yield", share),
        Column("Answers per label", "answers_per_label", figure),
        Column("With truth", "compared", count, optional=True),
        Column("Position error, cm", "translation_cm", figure, optional=True),
        Column("Rotation error, \N{DEGREE SIGN}", "rotation_degrees", figure, optional=True),
    )

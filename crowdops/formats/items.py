"""Items files: one row an item, in CSV or JSON Lines."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from crowdops.errors import Problem
from crowdops.formats.ids import fold, fold_name, id_text
from crowdops.formats.table import cell_text, read_records

ID_COLUMNS = ("item", "passcode")
MAX_ID_CHARACTERS = 255


@dataclass(frozen=True)
class Item:
    name: str
    data: dict[str, Any]
    line: int = 0
    gold: Any = None


def derived_id(row: Mapping[str, Any]) -> str:
    """An id for a row that has none. Column order, spacing around cells and file type do not change it."""
    cells = sorted((fold_name(name), cell_text(value).strip()) for name, value in row.items())
    return hashlib.sha256(orjson.dumps([cell for cell in cells if cell[1]])).hexdigest()[:16]


def read_items(path: Path, columns: Collection[str], problems: list[Problem]) -> list[Item]:
    """The file's items. `columns` are the others that the task reads."""
    items = []
    first_line: dict[str, int] = {}
    column = None
    for line, row in read_records(path, [*ID_COLUMNS, *columns], problems):
        row = {name: value.strip() if isinstance(value, str) else value for name, value in row.items()}
        column = next((each for each in ID_COLUMNS if each in row), column)  # once used, always needed
        name = id_text(row.get(column)) if column else derived_id(row)
        if not name or len(name) > MAX_ID_CHARACTERS or "\0" in name:
            problems.append(
                Problem(path, line, f"`{column}` must be text of 1 to {MAX_ID_CHARACTERS} characters")
            )
        elif (earlier := first_line.setdefault(fold(name), line)) != line:
            repeated = f"the id {name!r} (ignoring case and spacing)" if column else "this row"
            problems.append(Problem(path, line, f"{repeated} is already on line {earlier}"))
        else:
            items.append(Item(name, row | {"item": name}, line))
    if not items and not problems:
        problems.append(Problem(path, None, "holds no items"))
    return items

"""Lists of frames or objects, in JSON Lines or CSV, as `select` and `prepare` read them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from crowdops.errors import InputError, Problem
from crowdops.formats.storage import locate
from crowdops.formats.table import Record, read_records

FILE_COLUMNS = ("image", "depth", "mask", "mesh")
JSON_COLUMNS = ("K", "gravity", "size", "box", "start")
COLUMNS = ("item", "category", "depth_to_metres", "up", *FILE_COLUMNS, *JSON_COLUMNS)


def read_rows(path: Path, problems: list[Problem], more: Sequence[str] = ()) -> Iterator[tuple[int, Record]]:
    """Rows without their empty cells, with lists read from JSON and paths made absolute."""
    folder = path.parent.resolve()
    for line, cells in read_records(path, [*COLUMNS, *more], problems):
        row = {name: cell.strip() if isinstance(cell, str) else cell for name, cell in cells.items()}
        row = {name: cell for name, cell in row.items() if cell not in (None, "")}
        for name in JSON_COLUMNS:
            if isinstance(row.get(name), str):
                with suppress(orjson.JSONDecodeError):  # the column's own check says what it should hold
                    row[name] = orjson.loads(row[name])
        try:
            yield line, with_absolute_paths(row, folder)
        except InputError as error:
            problems.append(Problem(path, line, str(error)))


def with_absolute_paths(row: Record, folder: Path) -> Record:
    located = {}
    for name in (name for name in (*FILE_COLUMNS, "scenes") if name in row):
        if not isinstance(row[name], str) or "\0" in row[name]:
            raise InputError(f"{name} must be the path of a file, or an s3:// address")
        located[name] = str(locate(row[name], folder))
    return row | located

"""Where an outside tool saves annotations: a file, a folder, S3 or DynamoDB."""

import mimetypes
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import orjson

from crowdops.errors import BadFileError, CrowdopsError, Problem
from crowdops.formats.files import read_text
from crowdops.formats.ids import fold, fold_name, id_text
from crowdops.formats.table import JSON_LINES_SUFFIXES, Record, read_records

SUFFIXES = (*JSON_LINES_SUFFIXES, ".csv", ".tsv")
# These may well hold annotations, so one that is passed over makes the read partial.
UNREADABLE_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz", ".parquet", ".xlsx")
OTHER_SUFFIXES = (".npy", ".npz", ".ply", ".log", ".webp")
OTHER_NAMES = {"item": ("passcode", "item_id"), "worker": ("worker_id",)}


@dataclass
class Saved:
    rows: dict[tuple[str, str], Record] = field(default_factory=dict)
    """By folded item and worker. A later save replaces an earlier one."""
    fault: str | None = None
    """Set if any of the store could not be read, so that a missing annotation proves nothing."""


def locate(source: str, folder: Path) -> str:
    return source if "://" in source else str((folder / source).resolve())


def read_store(source: str, item_field: str = "item", worker_field: str = "worker") -> Saved:
    saved, problems = Saved(), list[Problem]()
    names = [(name, *OTHER_NAMES.get(name, ())) for name in (item_field, worker_field)]
    try:
        for place, line, row in _read(source, [name for choices in names for name in choices], problems):
            item, worker = (_first_id(row, choices) for choices in names)
            if item and worker:
                saved.rows[fold(item), fold(worker)] = row
            else:
                problems.append(Problem(place, line, f"has no `{worker_field if item else item_field}`"))
    except CrowdopsError as error:
        return Saved(fault=str(error))
    saved.fault = str(problems[0]) if problems else None
    return saved


def _first_id(row: Record, names: tuple[str, ...]) -> str:
    if names[0] in row:
        return id_text(row[names[0]])
    folded = {fold_name(name): value for name, value in row.items()}
    return next((id_text(folded[key]) for key in map(fold_name, names) if key in folded), "")


def _read(
    source: str, expected: list[str], problems: list[Problem]
) -> Iterator[tuple[str, int | None, Record]]:
    if source.startswith("dynamodb://"):
        from crowdops.formats.dynamodb import scan_table

        yield from ((source, None, row) for row in scan_table(source))
    elif source.startswith("s3://"):
        from crowdops.formats.aws import download_all

        with tempfile.TemporaryDirectory() as folder:
            for name, path in download_all(source, _object_suffix, Path(folder)):
                yield from _read_one_of_many(name, path, expected, problems)
    elif Path(source).is_dir():
        for path in _files_under(Path(source)):
            yield from _read_one_of_many(str(path), path, expected, problems)
    else:
        yield from ((source, line, row) for line, row in _read_file(Path(source), expected, problems))


def _object_suffix(key: str) -> str | None:
    """Keys are often made of ids, dots and all. One is JSON unless its ending says that it is not."""
    name = PurePosixPath(key)
    if name.suffix.lower() in SUFFIXES + UNREADABLE_SUFFIXES:
        return name.suffix.lower()
    is_other = name.name.startswith((".", "_")) or name.suffix.lower() in (
        *mimetypes.types_map,
        *OTHER_SUFFIXES,
    )
    return None if is_other else ".json"


def _files_under(folder: Path) -> Iterator[Path]:
    """Unlike a glob, this fails on a folder that it cannot list."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise CrowdopsError(f"{folder} cannot be listed: {error.strerror}") from error
    for entry in entries:
        if entry.is_dir():
            yield from _files_under(entry)
        elif entry.suffix.lower() in SUFFIXES + UNREADABLE_SUFFIXES:
            yield entry


def _read_one_of_many(
    name: str, path: Path, expected: list[str], problems: list[Problem]
) -> Iterator[tuple[str, int | None, Record]]:
    found: list[Problem] = []
    try:
        yield from ((name, line, row) for line, row in _read_file(path, expected, found))
    except CrowdopsError as error:
        found.append(Problem(name, None, str(error).removeprefix(str(path)).lstrip(":, ")))
    problems += [Problem(name, problem.line, problem.cause) for problem in found]


def _read_file(
    path: Path, expected: list[str], problems: list[Problem]
) -> Iterator[tuple[int | None, Record]]:
    """A .json file may be one object or a list of them; otherwise it is read as JSON Lines."""
    document: Any = None
    if path.suffix.lower() in UNREADABLE_SUFFIXES:
        raise BadFileError(Problem(path, None, "is not JSON or CSV; unpack it, or move it elsewhere"))
    if path.suffix.lower() == ".json":
        if not (text := read_text(path)).strip():
            raise BadFileError(Problem(path, None, "is empty, so a save may have failed"))
        try:
            document = orjson.loads(text)
        except orjson.JSONDecodeError:
            document = None
    rows = document if isinstance(document, list) else [document]
    if all(isinstance(row, dict) for row in rows):
        yield from ((None, row) for row in rows)
    else:
        yield from read_records(path, expected, problems)

"""JSON Lines in and out."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from crowdops.errors import BadFileError, Problem
from crowdops.formats.files import open_text, read_text, replacing

MAX_LINE_CHARACTERS = 32 * 2**20


def read_jsonl(path: Path, problems: list[Problem]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object with its line number. Lines that hold none are added to `problems`."""
    with open_text(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise BadFileError(Problem(path, number, "is longer than the limit of 32 MiB a line"))
            if line.isspace():
                continue
            if number == 1 and line.strip() in ("[", "{"):
                cause = "starts JSON that is spread over several lines; write one {...} on each line"
                raise BadFileError(Problem(path, number, cause))
            try:
                row = orjson.loads(line)
            except orjson.JSONDecodeError as error:
                near = line[max(0, error.pos - 15) : error.pos + 15].strip()
                problems.append(Problem(path, number, f"is not valid JSON near {near!r}: {error.msg}"))
                continue
            if isinstance(row, dict):
                yield number, row
            else:
                problems.append(Problem(path, number, "is not a JSON object; write one {...} on each line"))


def read_json(path: Path) -> Any:
    """A file that is one JSON document."""
    try:
        return orjson.loads(read_text(path))
    except orjson.JSONDecodeError as error:
        raise BadFileError(Problem(path, error.lineno, f"is not valid JSON: {error.msg}")) from error


def write_jsonl(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as draft, draft.open("wb") as stream:
        for row in rows:
            stream.write(orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE))

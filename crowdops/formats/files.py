"""Opening users' files, and replacing files without ever leaving half of one."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from crowdops.errors import BadFileError, Problem

CONFIG_NAME = "crowdops.toml"
MAX_FILE_BYTES = 8 * 2**30


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """Open UTF-8 text, with or without a BOM. Faults in opening or decoding name the file."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadFileError(Problem(path, None, "is larger than the limit of 8 GiB; split it"))
        stream = path.open(encoding="utf-8-sig", newline=newline)
    except OSError as error:
        raise BadFileError(Problem(path, None, f"cannot be read: {error.strerror}")) from error
    try:
        with stream:
            yield stream
    except UnicodeDecodeError as error:
        raise BadFileError(Problem(path, None, "is not UTF-8 text; save it as UTF-8")) from error


def read_text(path: Path) -> str:
    with open_text(path) as stream:
        return stream.read()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path that takes the place of `path` only if the block succeeds."""
    if path.exists() and not path.is_file():  # a device or pipe, such as /dev/stdout
        yield path
        return
    if path.is_file() and (path.name == CONFIG_NAME or _is_a_database(path)):
        raise BadFileError(Problem(path, None, "is a campaign's config or ledger, so it is not written over"))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_a_database(path: Path) -> bool:
    """Told by its name or its log. Opening and closing a live SQLite file would drop this process's locks."""
    return path.suffix in (".db", ".sqlite", ".sqlite3", ".db-wal") or Path(f"{path}-wal").exists()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")

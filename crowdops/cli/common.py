"""Options, output and confirmation shared by the commands."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from crowdops.errors import CrowdopsError, InputError

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and change nothing.")]
Batch = Annotated[str | None, typer.Option("--batch", metavar="NAME", help="Only this batch.")]

CONTROL_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def campaign_folder(context: typer.Context) -> Path:
    folder: Path = context.obj
    return folder


def plain(text: object) -> str:
    """Workers' text must not steer the terminal."""
    return CONTROL_CODES.sub(lambda code: repr(code[0])[1:-1], str(text))


def say(text: str) -> None:
    """A result, on stdout."""
    print(plain(text))


def note(text: str) -> None:
    """Progress or a warning, on stderr."""
    print(plain(text), file=sys.stderr)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def table_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, with numbers to the right. No id is ever cut short, so each can be pasted."""
    cells = [[" ".join(plain("" if cell is None else cell).split()) for cell in row] for row in rows]
    columns = list(zip(header, *cells, strict=True))
    widths = [max(map(len, column)) for column in columns]
    numeric = [all(re.fullmatch(r"[-$£€\d,.% ]*( s| min| h| days)?", c) for c in col[1:]) for col in columns]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        for row in [header, *cells]
    )


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError("There is no terminal to ask on, so nothing was done. Add --yes to go ahead.")
    if not typer.confirm(question, err=True):
        raise CrowdopsError("Nothing was done.")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback taking (done, total). The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

"""Options, output and confirmation shared by the commands."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crowdops.errors import CrowdopsError, InputError

if TYPE_CHECKING:
    from crowdops.campaign.session import Campaign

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


def gate(describe: Callable[[Any], str | None], yes: bool, dry_run: bool) -> Callable[[Any], bool]:
    """Show an operation's plan and ask. `describe` gives None for a plan that affects nobody."""

    def confirmed(plan: Any) -> bool:
        if (summary := describe(plan)) is not None:
            note(summary)
        if dry_run:
            note("Dry run: nothing was done.")
        elif summary is not None:
            confirm("Go ahead?", yes)
        return not dry_run

    return confirmed


@contextmanager
def opened(context: typer.Context, fresh: bool = False) -> Iterator["Campaign"]:
    """The campaign. With `fresh`, new work is collected first, as far as that is possible just now."""
    from crowdops.campaign.collect import refresh
    from crowdops.campaign.session import Campaign

    with (
        progress_bar("Marketplace") as progress,
        Campaign(campaign_folder(context), progress, note) as campaign,
    ):
        if fresh:
            refresh(campaign)
        yield campaign


def cents_option(text: str, name: str) -> int:
    from crowdops.money import parse_cents

    try:
        return parse_cents(text)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from error


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback taking (done, total). The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(label)

    def update(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if done < total:
            bar.start()
        else:  # off the screen between steps, where a question may be asked
            bar.stop()

    try:
        yield update
    finally:
        bar.stop()

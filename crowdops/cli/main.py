"""The `crowdops` command."""

import gc
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from crowdops.cli import (
    accounts,
    batches,
    demo,
    files,
    keys,
    masks,
    pay,
    poses,
    prepare,
    quals,
    report,
    review,
    serve,
    standing,
    upkeep,
)
from crowdops.cli.common import note
from crowdops.errors import CrowdopsError

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
for module in (batches, demo, prepare, files, accounts, report, poses, masks, serve, upkeep):
    app.add_typer(module.commands)
workers = typer.Typer(help="Workers: records, admission, pay and messages.", no_args_is_help=True)
for commands in (report.worker_commands, serve.worker_commands, standing.commands, pay.commands):
    workers.add_typer(commands)
app.add_typer(review.commands, name="review")
app.add_typer(workers, name="workers")
app.add_typer(quals.commands, name="quals")
app.add_typer(keys.commands, name="keys")


@app.callback()
def choose_campaign(
    context: typer.Context,
    campaign: Annotated[
        Path, typer.Option("-C", "--campaign", metavar="DIR", help="The campaign's folder.")
    ] = Path(),
) -> None:
    """Run a crowd labelling campaign: post, review, pay, report, clean masks and fuse poses."""
    context.obj = campaign


def run(arguments: list[str]) -> int:
    """Run one command and return its exit code."""
    try:
        typer.main.get_command(app).main(arguments, prog_name="crowdops")
    except SystemExit as stop:
        return int(stop.code or 0)
    except CrowdopsError as error:
        note(f"error: {error}")
        return error.exit_code
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    return 0


def main() -> None:
    gc.set_threshold(100_000)  # by default, a tenth of a large import goes on looking for cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # cron's locale may be ASCII
    sys.exit(run(sys.argv[1:]))

"""Results in, answers out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import Batch, Json, opened, say, say_json
from crowdops.errors import BadFileError, InputError

if TYPE_CHECKING:
    from crowdops.formats.results import ReadOptions

commands = typer.Typer()
ItemColumn = Annotated[
    str | None, typer.Option(metavar="NAME", help="The results column that names the item.")
]
Timezone = Annotated[
    str | None, typer.Option(metavar="ZONE", help="For times in a results file that name no zone.")
]


def read_options(item_column: str | None, timezone: str | None) -> "ReadOptions":
    from zoneinfo import ZoneInfo

    from crowdops.formats.results import ReadOptions

    try:
        return ReadOptions(item_column, ZoneInfo(timezone) if timezone else None)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"--timezone: {timezone!r} is not a zone such as America/Los_Angeles or UTC."
        ) from error


@commands.command("import")
def import_(
    context: typer.Context,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="MTurk batch results or Turkle exports.")
    ],
    batch: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, from each row's BatchId.")
    ] = None,
    fees: Annotated[
        str | None, typer.Option(metavar="SCHEDULE", help="`mturk` or `none`; by default the file's own.")
    ] = None,
    item_column: ItemColumn = None,
    timezone: Timezone = None,
    as_json: Json = False,
) -> None:
    """Bring results files into the ledger.

    Importing a file again, or a later download of it, is safe. If any file is faulty, none is imported.

    Example: crowdops import Batch_3846847_batch_results.csv
    """
    from crowdops.campaign.importing import import_results

    with opened(context) as campaign:
        try:
            imported = import_results(campaign, files, batch, fees, read_options(item_column, timezone))
        except BadFileError as error:
            raise InputError(f"{error}\nNothing was imported.") from error
    names = ("new", "presumed_paid", "updated", "unchanged")
    if as_json:
        files_read = [
            {"file": one.file, "batches": one.batches} | {n: one.counts[n] for n in names} for one in imported
        ]
        return say_json({"files": files_read})
    for one in imported:
        counts = ", ".join(
            f"{one.counts[name]:,} {name.replace('_', ' ')}" for name in names if one.counts[name]
        )
        say(f"{one.file}: {counts or 'no rows'}" + f"; in {', '.join(one.batches)}" * bool(one.batches))
    return None


@commands.command()
def export(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv or .jsonl; for COCO, in .json.")],
    batch: Batch = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="Write each item's pose or mask, not the answers.")
    ] = False,
    usable: Annotated[
        bool, typer.Option("--usable", help="Leave out rejected, empty and unjudged answers.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write parsed answers, or labels and where each came from, finished or not.

    \b
    Examples:
      crowdops export --batch objects-1 --out answers.csv
      crowdops export --labels --out poses.jsonl
      crowdops export --labels --batch cars --out masks.json
    """
    from crowdops.campaign.exporting import export_answers, export_labels

    with opened(context, fresh=True) as campaign:
        count = (
            export_labels(campaign, out, batch) if labels else export_answers(campaign, out, batch, usable)
        )
    noun = "label" if labels else "answer"
    say_json({f"{noun}s": count, "out": out}) if as_json else say(f"Wrote {count:,} {noun}(s) to {out}")

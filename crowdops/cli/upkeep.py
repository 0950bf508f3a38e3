"""Running from cron, and looking after the ledger."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from crowdops.cli.common import Json, Yes, confirm, note, opened, say, say_json, table_text
from crowdops.cli.outcomes import finish

commands = typer.Typer()
ledger_commands = typer.Typer(help="Move the ledger.", no_args_is_help=True)
commands.add_typer(ledger_commands, name="ledger")


@commands.command()
def tick(context: typer.Context, as_json: Json = False) -> None:
    """Turn the loop once, for cron.

    It never asks, prints only what it did, and exits with 1 when a person is needed.
    """
    from crowdops.campaign import tick as loop

    with opened(context) as campaign:
        result = loop.tick(campaign)
    if as_json:
        say_json(vars(result))
    else:
        for line in result.done:
            say(line)
    for alarm in result.alarms:
        note(f"attention: {alarm}")
    raise typer.Exit(1 if result.alarms else 0)


@commands.command()
def reconcile(
    context: typer.Context,
    moved: Annotated[
        bool, typer.Option("--moved", help="The same marketplace has a new `endpoint`.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Compare every HIT with the marketplace, and repair the ledger. Nothing is sent."""
    from crowdops.campaign import collect

    with opened(context) as campaign:
        result = collect.reconcile(campaign, moved)
    if not as_json:
        repairs = ", ".join(f"{count:,} {name}" for name, count in result.repaired.items())
        say(
            f"Compared {result.hits_compared:,} HIT(s). "
            + (f"Added to the ledger: {repairs}." if repairs else "They agree.")
        )
    finish(result.delivery, as_json, {"compared": result.hits_compared, "repaired": dict(result.repaired)})


@commands.command()
def outbox(
    context: typer.Context,
    retry: Annotated[list[int] | None, typer.Option(metavar="ID", help="Send a held call again.")] = None,
    drop: Annotated[list[int] | None, typer.Option(metavar="ID", help="Give up a held call.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """List calls that are not settled. Queued ones go with the next tick; held ones wait for you."""
    from crowdops.campaign.sending import settle_held_calls, unsettled_calls

    with opened(context) as campaign:
        if drop:
            settle_held_calls(campaign, drop, send_again=False).raise_if_incomplete()
        if retry:
            confirm("If a call did take effect, this repeats it. Send it again?", yes)
            settle_held_calls(campaign, retry, send_again=True).raise_if_incomplete()
        calls = unsettled_calls(campaign)
    if as_json:
        say_json({"calls": calls})
    else:
        say(
            table_text(list(calls[0]), (list(call.values()) for call in calls))
            if calls
            else "Every call is settled."
        )


@commands.command()
def backup(
    context: typer.Context, out: Annotated[Path | None, typer.Argument(metavar="FILE")] = None
) -> None:
    """Copy the ledger, even while it is in use, to one SQLite file (by default in backups/)."""
    from crowdops import clock
    from crowdops.ledger.schema import back_up

    with opened(context) as campaign:
        target = out or campaign.folder / "backups" / f"ledger-{clock.now()}.db"
        back_up(campaign.database, target)
    say(str(target))


@ledger_commands.command()
def copy(
    context: typer.Context, url: Annotated[str, typer.Argument(metavar="URL", help="An empty database.")]
) -> None:
    """Copy the whole campaign to another database. Stop `serve` first.

    Example: crowdops ledger copy postgresql+psycopg://crowdops@localhost/campaign
    """
    from crowdops.ledger.database import Database, resolve_url
    from crowdops.ledger.schema import copy_database

    with (
        opened(context) as campaign,
        campaign.locked(),
        closing(Database(resolve_url(url, campaign.folder))) as target,
    ):
        say(f"Copied {copy_database(campaign.database, target):,} rows to {target}.")
    say("Now set `ledger` in crowdops.toml to that URL, and stop using the old one.")

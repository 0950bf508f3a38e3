"""Qualifications."""

from typing import Annotated

import typer

from crowdops.cli.common import DryRun, Json, Yes, gate, opened, say, say_json, table_text
from crowdops.cli.standing import Workers

commands = typer.Typer(help="Qualifications and their tests.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME", help="The qualification.")]


@commands.command()
def create(
    context: typer.Context,
    name: Name,
    description: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Unless [quals.NAME] has one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a qualification, or update its test from [quals.NAME] in crowdops.toml."""
    from crowdops.campaign.quals import create_qualification

    with opened(context) as campaign:
        made = create_qualification(campaign, name, description)
    say_json({"name": name, "id": made}) if as_json else say(f"{name} is {made}")


@commands.command("list")
def list_(context: typer.Context, as_json: Json = False) -> None:
    """List qualifications. The JSON has each holder's score."""
    from crowdops.campaign.quals import list_qualifications

    with opened(context) as campaign:
        rows = list_qualifications(campaign)
    cells = (
        [row["name"], row["id"] or "not made yet", "yes" * row["has_test"], len(row["holders"])]
        for row in rows
    )
    say_json({"quals": rows}) if as_json else say(table_text(["name", "id", "test", "holders"], cells))


def _set(
    context: typer.Context, name: str, typed: list[str], score: int | None, yes: bool, dry_run: bool
) -> None:
    from crowdops.campaign.quals import check_name, set_scores
    from crowdops.campaign.standing import find_workers

    with opened(context) as campaign:
        check_name(campaign, name)
        workers = find_workers(campaign, typed, strangers=True)
        change = f"Revoke {name} from" if score is None else f"Grant {name} with a score of {score} to"
        if gate(lambda _: f"{change}: {', '.join(workers)}", yes, dry_run)(workers):
            set_scores(campaign, name, dict.fromkeys(workers, score))
            say(f"Updated {len(workers)} worker(s).")


@commands.command()
def grant(
    context: typer.Context,
    name: Name,
    workers: Workers,
    score: Annotated[
        int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="Compared with a task's least score.")
    ] = 100,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Give workers a qualification, without notifying them."""
    _set(context, name, workers, score, yes, dry_run)


@commands.command()
def revoke(
    context: typer.Context, name: Name, workers: Workers, yes: Yes = False, dry_run: DryRun = False
) -> None:
    """Take a qualification away."""
    _set(context, name, workers, None, yes, dry_run)

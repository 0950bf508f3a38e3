"""`workers` commands that decide who is admitted."""

from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import DryRun, Json, Yes, gate, opened, say, say_json

if TYPE_CHECKING:
    from crowdops.campaign.allowlist import AllowlistChange

commands = typer.Typer()
Workers = Annotated[list[str], typer.Argument(metavar="WORKER...", help="Ids or names.")]


@commands.command()
def allowlist(
    context: typer.Context,
    pin: Annotated[list[str] | None, typer.Option(metavar="WORKER", help="Always on it.")] = None,
    pin_out: Annotated[list[str] | None, typer.Option(metavar="WORKER", help="Never on it.")] = None,
    unpin: Annotated[list[str] | None, typer.Option(metavar="WORKER", help="Follow the rule again.")] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Recompute the allowlist and sync it, showing who joins and leaves.

    It asks first only if a posted task uses the list.
    """
    from crowdops.campaign.allowlist import sync_allowlist

    def moves(change: "AllowlistChange") -> str:
        return "\n".join(
            [*(f"joins   {w}" for w in change.joining), *(f"leaves  {w}" for w in change.leaving)]
        )

    pins = dict.fromkeys(unpin or ()) | dict.fromkeys(pin or (), "in") | dict.fromkeys(pin_out or (), "out")
    ask = gate(lambda change: (change.in_use and moves(change)) or None, yes, dry_run)
    with opened(context, fresh=True) as campaign:
        change = sync_allowlist(campaign, pins, recheck=True, confirm=ask)
    if as_json:
        say_json(vars(change))
    else:
        staying = [f"stays   {worker}" for worker in change.workers if worker not in change.joining]
        say("\n".join(filter(None, [*staying, moves(change), f"{len(change.workers)} on the allowlist."])))


@commands.command()
def block(
    context: typer.Context,
    workers: Workers,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="For the ledger; the worker does not see it.")
    ] = "blocked by the requester",
    hard: Annotated[
        bool, typer.Option("--hard", help="Also use the platform's block, which can harm their account.")
    ] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Hide this campaign's tasks from workers. Work already submitted is reviewed as usual."""
    from crowdops.campaign import standing

    how = "Block on the whole platform" if hard else "Hide this campaign's tasks from"
    with opened(context) as campaign:
        blocked = standing.block(
            campaign, workers, reason, hard, gate(lambda ids: f"{how}: {', '.join(ids)}", yes, dry_run)
        )
    say(f"Blocked {len(blocked)} worker(s).")


@commands.command()
def unblock(context: typer.Context, workers: Workers, yes: Yes = False, dry_run: DryRun = False) -> None:
    """Lift both kinds of block."""
    from crowdops.campaign import standing

    with opened(context) as campaign:
        lifted = standing.unblock(
            campaign, workers, gate(lambda ids: f"Unblock: {', '.join(ids)}", yes, dry_run)
        )
    say(f"Unblocked {len(lifted)} worker(s).")


@commands.command("set")
def set_(
    context: typer.Context,
    workers: Workers,
    approval_rate: Annotated[
        int | None, typer.Option(min=0, max=100, metavar="PERCENT", help="Share approved.")
    ] = None,
    hits_approved: Annotated[
        int | None, typer.Option(min=0, max=10**9, metavar="N", help="Number approved.")
    ] = None,
    locale: Annotated[str | None, typer.Option(metavar="PLACE", help="Such as GB or US-CA.")] = None,
    adult: Annotated[bool, typer.Option("--adult", help="May see adult content.")] = False,
    masters: Annotated[bool, typer.Option("--masters", help="Counts as a Master.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="First forget what was set before.")] = False,
) -> None:
    """Set workers' system qualifications on our own exchange, in place of their record here.

    Example: crowdops workers set A1B2C3 --approval-rate 98 --hits-approved 1000 --locale US
    """
    from crowdops.campaign.standing import SystemQualifications, set_system_qualifications

    values = SystemQualifications(approval_rate, hits_approved, locale, adult, masters)
    with opened(context) as campaign:
        say(f"Updated {len(set_system_qualifications(campaign, workers, values, reset))} worker(s).")

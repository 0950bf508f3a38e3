"""Where the campaign stands, what it cost, and what is owed."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from crowdops.cli.common import (
    Batch,
    DryRun,
    Json,
    Yes,
    cents_option,
    gate,
    note,
    opened,
    say,
    say_json,
    table_text,
)

commands = typer.Typer()
AMOUNTS = ("rewards", "fees", "bonuses", "total", "committed")


def _table(rows: list[dict[str, Any]], columns: tuple[str, ...]) -> str:
    return table_text(
        [name.replace("_", " ") for name in columns], ([row.get(name) for name in columns] for row in rows)
    )


def _budget_line(figures: dict[str, Any]) -> str:
    return "Budget {budget} {currency}, {remaining} remaining (imports do not count).".format(**figures)


@commands.command()
def status(context: typer.Context, batch: Batch = None, as_json: Json = False) -> None:
    """Show each batch's progress and money, after collecting new work."""
    from crowdops.campaign import accounts

    with opened(context, fresh=True) as campaign:
        figures = accounts.status(campaign, batch)
    if as_json:
        return say_json(figures)
    columns = (
        "batch",
        "items",
        "hits",
        "open_slots",
        "submitted",
        "held",
        "approved",
        "rejected",
        "total",
        "committed",
    )
    say(_table([*figures["batches"], figures | {"batch": "all"}], columns))
    say(f"\n{figures['workers']:,} worker(s). {_budget_line(figures)}")
    states = figures["item_states"]
    if any(states[state] for state in ("waiting", "stopped", "given_up")):
        say(
            "Items: "
            + ", ".join(f"{n:,} {state.replace('_', ' ')}" for state, n in states.items() if n)
            + "."
        )
    if unsettled := sum(figures["outbox"].values()):
        say(f"{unsettled:,} call(s) are not settled; see `crowdops outbox`.")
    return None


@commands.command()
def cost(
    context: typer.Context,
    batch: Batch = None,
    by: Annotated[Literal["batch", "task", "worker"], typer.Option(help="The table's rows.")] = "batch",
    wage: Annotated[
        str, typer.Option(metavar="AMOUNT", help="An in-house annotator's hourly wage.")
    ] = "15.00",
    seconds: Annotated[
        float, typer.Option(min=0, max=1e6, metavar="N", help="Their time for one label.")
    ] = 46,
    as_json: Json = False,
) -> None:
    """Show what approved work cost, and what the same labels would cost in house.

    Example: crowdops cost --by worker --wage 18.50 --seconds 60
    """
    from crowdops.campaign import accounts

    with opened(context, fresh=True) as campaign:
        figures = accounts.cost(campaign, batch, accounts.InHouse(cents_option(wage, "--wage"), seconds))
    if as_json:
        return say_json(figures)
    columns = (by, *AMOUNTS, *(("labels", "per_label") if by != "worker" else ()))
    say(_table([*figures[f"by_{by}"], figures | {by: "all"}], columns))
    say(f"\n{_budget_line(figures)}")
    if figures["tax"] != "0.00":
        say("The fees include {tax} {currency} of tax.".format(**figures))
    if figures["labels"]:
        own = figures["in_house"]
        say(
            f"{figures['labels']:,} usable label(s) at {figures['per_label']} each. In house, at "
            f"{own['wage']} an hour and {seconds:g} s a label: {own['total']} ({own['per_label']} each)."
        )
    return None


@commands.command()
def payouts(
    context: typer.Context,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the list as a CSV for payroll.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Record that such a list was paid.")
    ] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """List what each worker on our exchange is owed, or record what was paid.

    Example: crowdops payouts --out march.csv; then, once paid: crowdops payouts --record march.csv
    """
    from crowdops.campaign.payouts import COLUMNS, Payout, list_payouts, record_payouts

    with opened(context) as campaign:

        def describe(new: list[Payout]) -> str | None:
            total = campaign.money(sum(payout.amount for payout in new))
            return f"Record {total} as paid to {len(new)} worker(s)." if new else None

        if record:
            note(f"Recorded {len(record_payouts(campaign, record, gate(describe, yes, dry_run)))} payout(s).")
        owed = list_payouts(campaign, None if dry_run else out)
    say_json({"owed": owed}) if as_json else say(_table(owed, COLUMNS) if owed else "Nothing is owed.")

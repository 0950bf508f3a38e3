"""`workers` commands that pay or write to people."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import DryRun, Json, Yes, cents_option, gate, opened, table_text
from crowdops.cli.outcomes import finish
from crowdops.cli.standing import Workers
from crowdops.errors import InputError

if TYPE_CHECKING:
    from crowdops.campaign.bonuses import BonusPlan
    from crowdops.campaign.sending import Delivery
    from crowdops.campaign.session import Campaign

commands = typer.Typer()
Again = Annotated[bool, typer.Option("--again", help="Pay even if the same has been paid before.")]
ROWS_SHOWN = 20


def _ask_about_bonuses(campaign: "Campaign", yes: bool, dry_run: bool) -> Callable[["BonusPlan"], bool]:
    from crowdops.campaign.budget import require_budget

    def describe(plan: "BonusPlan") -> str | None:
        require_budget(plan.budget_left, plan.total, campaign.currency)
        rows = (
            [c.payload["worker"], campaign.money(c.payload["amount"]), c.payload["reason"]]
            for c in plan.calls[:ROWS_SHOWN]
        )
        fees = campaign.money(plan.total - plan.amount)
        total = f"Pay {len(plan.calls):,} bonus(es): {campaign.money(plan.amount)}, and {fees} in fees."
        lines = [table_text(["worker", "amount", "reason"], rows), total] * bool(plan.calls)
        return (
            "\n".join(lines + [f"Send {plan.unsent:,} left from an earlier run."] * bool(plan.unsent)) or None
        )

    return gate(describe, yes, dry_run)


def _finish_bonuses(plan: "BonusPlan", delivery: "Delivery", as_json: bool, idle: str) -> None:
    from crowdops.money import decimal_text

    details = {
        "bonuses": len(plan.calls),
        "already_paid": plan.already_paid,
        "total": decimal_text(plan.total),
    }
    finish(delivery, as_json, details, None if plan.calls else idle)


@commands.command()
def bonus(
    context: typer.Context,
    worker: Annotated[str | None, typer.Argument(metavar="WORKER", help="An id or a name.")] = None,
    amount: Annotated[str | None, typer.Argument(metavar="AMOUNT", help="Such as 0.50.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="The worker reads this.")] = None,
    assignment: Annotated[str, typer.Option(metavar="ID", help="By default, the worker's newest.")] = "",
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="Rows of worker, amount, reason, assignment."),
    ] = None,
    again: Again = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Pay one bonus, or a file of them. The same bonus is paid once.

    Example: crowdops workers bonus A1B2C3 0.50 --reason "Careful outlines"
    """
    from crowdops.campaign.bonuses import Wanted, pay_bonuses, read_bonuses

    if file and not worker:
        wanted = read_bonuses(file, reason)
    elif worker and amount and not file:
        wanted = [Wanted(worker, cents_option(amount, "AMOUNT"), reason or "", assignment)]
    else:
        raise typer.BadParameter("Give a WORKER and an AMOUNT, or --file.")
    with opened(context) as campaign:
        plan, delivery = pay_bonuses(campaign, wanted, again, _ask_about_bonuses(campaign, yes, dry_run))
    _finish_bonuses(plan, delivery, as_json, "Already paid. Use --again to pay it a second time.")


@commands.command("top-up")
def top_up(
    context: typer.Context,
    task: Annotated[str, typer.Option(metavar="NAME", help="The task whose pay to raise.")],
    wage: Annotated[str | None, typer.Option(metavar="AMOUNT", help="By default, `hourly_wage`.")] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Bring approved work up to an hourly wage, at the task's median pace. Earlier top-ups count.

    Example: crowdops workers top-up --task objects --wage 15.00
    """
    from crowdops.campaign import bonuses

    with opened(context) as campaign:
        hourly = cents_option(wage, "--wage") if wage else campaign.config.hourly_wage
        if hourly is None:
            raise InputError("Give --wage, or set `hourly_wage` in crowdops.toml.")
        plan, delivery = bonuses.top_up(campaign, task, hourly, _ask_about_bonuses(campaign, yes, dry_run))
    _finish_bonuses(plan, delivery, as_json, "Everyone has been paid that wage already.")


@commands.command()
def compensate(
    context: typer.Context,
    worker: Annotated[str, typer.Argument(metavar="WORKER", help="An id or a name.")],
    amount: Annotated[str, typer.Argument(metavar="AMOUNT", help="Such as 1.50.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The worker reads this.")],
    again: Again = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Post a one-person HIT that pays someone whom our fault kept from submitting."""
    from crowdops.campaign import outreach

    cents = cents_option(amount, "AMOUNT")
    with opened(context) as campaign:
        ask = gate(
            lambda found: f"Post a HIT that pays {campaign.money(cents)} to {found} alone.", yes, dry_run
        )
        delivery = outreach.compensate(campaign, worker, cents, reason, again, ask)
    finish(delivery, as_json, idle=None if dry_run else "Already posted. Use --again to post another.")


@commands.command()
def notify(
    context: typer.Context,
    workers: Workers,
    subject: Annotated[str, typer.Option(metavar="TEXT", help="Up to 200 characters.")],
    message: Annotated[str, typer.Option(metavar="TEXT", help="Up to 4,096 characters.")],
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Send workers a message."""
    from crowdops.campaign import outreach

    ask = gate(lambda found: f"Send {subject!r} to {len(found)} worker(s).", yes, dry_run)
    with opened(context) as campaign:
        finish(outreach.notify(campaign, workers, subject, message, ask), as_json)

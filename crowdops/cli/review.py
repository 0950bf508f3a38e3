"""Reviewing work, and settling what is held."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from crowdops.cli.common import (
    Batch,
    DryRun,
    Json,
    Yes,
    campaign_folder,
    gate,
    note,
    opened,
    say,
    say_json,
    table_text,
)
from crowdops.cli.files import ItemColumn, Timezone, read_options
from crowdops.cli.outcomes import finish

if TYPE_CHECKING:
    from crowdops.campaign.judging import ReviewPlan
    from crowdops.campaign.session import Campaign
    from crowdops.formats.results import ReadOptions

commands = typer.Typer()
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Assignment ids.")]
Ground = Literal["no-data", "low-effort", "failed-checks", "too-fast", "other"]
ROWS_SHOWN = 20
TALLIES = {
    "approved": ("approve", "reverse"),
    "rejected": ("reject",),
    "asked_to_return": ("ask_return",),
    "held": ("hold",),
    "waiting": ("wait",),
}


@commands.callback(invoke_without_command=True)
def review(
    context: typer.Context,
    batch: Batch = None,
    annotations: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="A file, folder, s3:// or dynamodb:// address.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Review a results file, not the ledger.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="With --csv: the file to write.")] = None,
    item_column: ItemColumn = None,
    timezone: Timezone = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Collect work, and approve, reject or hold it.

    Work with a saved annotation is approved. Work without one is rejected only when saving was
    demonstrably working, and is otherwise held for you.

    Example: crowdops review --batch objects-1
    """
    if context.invoked_subcommand:
        return
    from crowdops.formats.stores import locate

    source = locate(annotations, Path()) if annotations else None
    if csv or out:
        if not csv or not (out or dry_run):
            raise typer.BadParameter("--csv and --out go together.")
        _review_file(
            context, csv, None if dry_run else out, source, read_options(item_column, timezone), as_json
        )
        return
    from crowdops.campaign import holds, reviewing

    with opened(context) as campaign:
        result = reviewing.review(
            campaign, batch, source, gate(lambda plan: _summary(campaign, plan), yes, dry_run)
        )
        held = holds.list_held(campaign, batch)
    counts = {word: len(result.plan.having(*actions)) for word, actions in TALLIES.items()}
    findings = [
        {"assignment": f.work.market_id, "worker": f.work.worker_id, "action": f.action, "reason": f.reason}
        for f in result.plan.findings
    ]
    if not as_json:
        say(_tally(counts) + " (if sent)" * dry_run)
        if held:
            say(
                _held_table(held[:ROWS_SHOWN])
                + f"\n... `crowdops review held` lists all {len(held):,}" * (len(held) > ROWS_SHOWN)
            )
        if result.restocked.unaffordable:
            note(f"The budget does not cover reopening {result.restocked.unaffordable} item(s).")
    finish(result.delivery, as_json, counts | {"findings": findings, "held_work": held})


def _tally(counts: dict[str, int]) -> str:
    shown = {word: count for word, count in counts.items() if count or word != "asked_to_return"}
    return ", ".join(f"{count:,} {word.replace('_', ' ')}" for word, count in shown.items())


def _summary(campaign: "Campaign", plan: "ReviewPlan") -> str | None:
    for fault in plan.store_faults:
        note(f"warning: nobody will be rejected, since the annotations cannot all be read: {fault}")
    paid, rejected = plan.having("approve", "reverse"), plan.having("reject")
    lines = [
        f"Approve {len(paid):,} for {campaign.money(sum(f.work.reward + f.work.fee for f in paid))}"
        * bool(paid),
        f"  of which {len(plan.having('reverse'))} reverse a rejection, as the annotation arrived late"
        * bool(plan.having("reverse")),
        f"Reject {len(rejected):,}, and reopen their slots" * bool(rejected),
        *(
            f"  {f.work.market_id}  worker {f.work.worker_id}  item {f.work.item}"
            for f in rejected[:ROWS_SHOWN]
        ),
        f"Ask for {len(plan.having('ask_return')):,} with no work to be returned"
        * bool(plan.having("ask_return")),
        f"Reopen slots for {len(plan.having('unusable')):,} paid but unusable"
        * bool(plan.having("unusable")),
        f"Reopen {plan.reopenings:,} slot(s) for earlier unusable work" * bool(plan.reopenings),
        f"Send {plan.unsent:,} call(s) left from an earlier run" * bool(plan.unsent),
    ]
    return "\n".join(filter(None, lines)) or None


def _review_file(
    context: typer.Context,
    path: Path,
    out: Path | None,
    source: str | None,
    options: "ReadOptions",
    as_json: bool,
) -> None:
    from crowdops.campaign.results_review import review_results
    from crowdops.config.campaign import Config, find_config

    settings = (find_config(campaign_folder(context)) or Config()).review
    judged = review_results(path, out, source, settings, options)
    actions = Counter[str](verdict.action for _, verdict in judged)
    counts = {word: actions[names[0]] for word, names in TALLIES.items() if word != "asked_to_return"}
    held = [
        {"assignment": row.assignment, "worker": row.worker, "line": row.line, "reason": verdict.reason}
        for row, verdict in judged
        if verdict.action == "hold"
    ]
    if as_json:
        return say_json(counts | {"held_work": held, "out": out})
    say(_tally(counts) + f"; wrote {out}" * bool(out))
    return say("Held, and left unmarked:\n" + _held_table(held)) if held else None


def _held_table(held: list[dict[str, object]]) -> str:
    columns = [name for name in held[0] if name != "held_by"]
    return table_text(
        [name.replace("_", " ") for name in columns], ([row[name] for name in columns] for row in held)
    )


@commands.command()
def held(context: typer.Context, batch: Batch = None, as_json: Json = False) -> None:
    """List held work, why it is held, and when it auto-approves."""
    from crowdops.campaign.holds import list_held

    with opened(context, fresh=True) as campaign:
        rows = list_held(campaign, batch)
    say_json({"held_work": rows}) if as_json else say(_held_table(rows) if rows else "Nothing is held.")


def _decide(
    context: typer.Context,
    ids: list[str],
    verdict: Literal["approve", "reject", "ask_return"],
    reason: str,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    ground: Ground = "other",
) -> None:
    from crowdops.campaign.holds import decide

    effects = {
        "approve": {
            "submitted": "pay",
            "rejected": "reverse the rejection and pay",
            "returned": "pay, though it was returned",
            "approved": "already paid",
        },
        "reject": {
            "submitted": "reject",
            "rejected": "uphold the rejection",
            "approved": "already paid; mark unusable",
            "returned": "already returned",
        },
        "ask_return": {"submitted": "ask the worker to return it, unpaid"},
    }[verdict]
    with opened(context) as campaign:
        ask = gate(
            lambda work: table_text(
                ["assignment", "worker", "reward", "effect"],
                (
                    [row.market_id, row.worker_id, campaign.money(row.reward), effects[row.status]]
                    for row in work
                ),
            ),
            yes,
            dry_run,
        )
        delivery = decide(campaign, ids, verdict, reason, ask, ground)
    finish(delivery, as_json, idle=None if dry_run else "Recorded; no payment changed.")


@commands.command()
def approve(
    context: typer.Context,
    ids: Ids,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the ledger.")] = "",
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Approve assignments. For a rejected one, this reverses the rejection."""
    _decide(context, ids, "approve", reason, yes, dry_run, as_json)


@commands.command()
def reject(
    context: typer.Context,
    ids: Ids,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The worker reads this.")],
    ground: Annotated[Ground, typer.Option(help="Prolific records this with the rejection.")] = "other",
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Reject assignments, or uphold a disputed rejection. The next review or tick reopens their slots."""
    _decide(context, ids, "reject", reason, yes, dry_run, as_json, ground)


@commands.command("return")
def ask_return(
    context: typer.Context,
    ids: Ids,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The worker reads this.")],
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """On Prolific, ask for work to be returned: unpaid, but with no mark on the worker's record."""
    _decide(context, ids, "ask_return", reason, yes, dry_run, as_json)


@commands.command()
def hold(
    context: typer.Context,
    ids: Ids,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the ledger.")] = "held by a person",
) -> None:
    """Keep assignments from the rules until you decide them. They still auto-approve in time."""
    from crowdops.campaign.holds import hold_for_person

    with opened(context) as campaign:
        hold_for_person(campaign, ids, reason)
    say(f"Held {len(ids)} assignment(s).")

"""Starting a campaign, and putting batches on and off offer."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import DryRun, Json, Yes, gate, note, opened, say, say_json
from crowdops.cli.outcomes import finish

if TYPE_CHECKING:
    from crowdops.campaign.post_plan import PostPlan
    from crowdops.campaign.session import Campaign

commands = typer.Typer()
NamedBatch = Annotated[str | None, typer.Option("--batch", metavar="NAME", help="The batch, as an option.")]
BatchArgument = Annotated[str | None, typer.Argument(metavar="BATCH", help="The batch.")]


@commands.command()
def init(
    context: typer.Context, folder: Annotated[Path | None, typer.Argument(metavar="DIR")] = None
) -> None:
    """Start a campaign, with an example task and items.

    Example: crowdops init my-campaign
    """
    from crowdops.campaign.session import init_campaign

    folder = context.obj / (folder or Path())
    for path in init_campaign(folder):
        say(f"Wrote {path}")
    say("To outline a first mask, run these and open the link that `invite` prints:")
    for step in ("workers invite annotator-1", "post photos.csv --task outline", "serve"):
        say(f"  crowdops -C {shlex.quote(str(folder))} {step}")


@commands.command()
def post(
    context: typer.Context,
    items: Annotated[Path, typer.Argument(metavar="ITEMS", help="A CSV or JSON Lines file.")],
    task: Annotated[str, typer.Option(metavar="NAME", help="A task in crowdops.toml.")],
    batch: Annotated[str | None, typer.Option(metavar="NAME", help="By default, the file's name.")] = None,
    pilot: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the first N items.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Post items that this task has already had.")
    ] = False,
    waves: Annotated[
        bool, typer.Option("--waves", help="Let `tick` release items as the budget allows.")
    ] = False,
    only_uncertain: Annotated[
        bool, typer.Option("--only-uncertain", help="Keep each automatic mask that is sure; post the rest.")
    ] = False,
    masks: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="What `denoise` wrote. By default, made from the items' scenes."),
    ] = None,
    csv_out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an input file for Turkle instead of posting.")
    ] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Check items, show the cost, and post them.

    An item is posted once for each task, so running the command again sends only what is left.

    Example: crowdops post items.csv --task objects --pilot 20
    """
    from crowdops.campaign import posting

    with opened(context) as campaign:
        if not items.exists() and (campaign.folder / items).exists():
            items = campaign.folder / items
        if csv_out:
            count = posting.write_input_file(campaign, items, task, pilot, None if dry_run else csv_out)
            done = f"{count} item(s) are sound." if dry_run else f"Wrote {count} item(s) to {csv_out}."
            return say_json({"items": count}) if as_json else say(f"{done} Nothing was posted.")

        def describe(plan: "PostPlan") -> str | None:
            for warning in plan.warnings:
                note(f"warning: {warning}")
            if dry_run and plan.bundles:
                note(f"Preview of the first HIT: {posting.write_preview(campaign, plan)}")
            if not plan.affordable:
                note(_summary(campaign, plan))
                posting.check_affordable(campaign, plan)
            has_work = plan.bundles or plan.unsent or plan.unrecruited or plan.settled
            return _summary(campaign, plan) if has_work else None

        ask = gate(describe, yes, dry_run)
        plan, delivery = posting.post(
            campaign,
            items,
            task,
            batch=batch,
            pilot=pilot,
            again=again,
            waves=waves,
            only_uncertain=only_uncertain,
            masks=masks,
            confirm=ask,
        )
    idle = f"Nothing to post: {plan.already_posted} item(s) were posted before. Use --again to repeat them."
    if plan.settled:
        idle = "" if dry_run else f"Kept {len(plan.settled)} automatic mask(s); none is uncertain."
    if plan.bundles:
        idle = "" if dry_run else f"{len(plan.items)} item(s) wait in {plan.batch} for `crowdops tick`."
    return finish(delivery, as_json, plan.figures(), idle)


def _summary(campaign: "Campaign", plan: "PostPlan") -> str:
    settings, money = plan.kind.task.settings, campaign.money
    gold = sum(item.gold is not None for item in plan.items)
    facts = {
        "Batch": f"{plan.batch} (task {plan.kind.task.name}, on {campaign.market.identity})",
        "Items": f"{len(plan.items):,}" + f", {gold} of them gold" * bool(gold),
        "Posted before": plan.already_posted and f"{plan.already_posted:,} (skipped)",
        "Automatic": plan.settled and f"{len(plan.settled):,} (sure enough to go to nobody)",
        "Kept back": plan.kept_back and f"{plan.kept_back:,} (post again to send them)",
        "Left unsent": plan.unsent and f"{plan.unsent:,} HIT(s) from an earlier run, to be sent now",
        "Left to do": plan.unrecruited
        and f"{plan.unrecruited} earlier study(ies), to be published or updated",
        "HITs": f"{len(plan.bundles):,} x {settings.assignments} assignment(s) at {money(settings.reward)}",
        "Rewards": money(plan.rewards),
        "Fees": money(plan.fees) + " with any tax, as the marketplace quotes them" * bool(plan.quote),
        "Total": money(plan.total) + ", released in waves" * plan.waves,
        "Forecast": plan.forecast > plan.total and f"{money(plan.forecast)} with further answers",
        "Budget left": f"{money(plan.budget_left)} now, {money(plan.budget_left - plan.total)} after this",
    }
    return "\n".join(f"{label:<14}{text}" for label, text in facts.items() if text)


def _one_batch(argument: str | None, option: str | None) -> str:
    if (argument is None) == (option is None):
        raise typer.BadParameter("Name one batch. `crowdops status` lists them.")
    return str(argument or option)


@commands.command()
def expire(
    context: typer.Context,
    name: BatchArgument = None,
    batch: NamedBatch = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Stop a batch. Work already accepted is still collected and paid.

    Example: crowdops expire objects-1
    """
    from crowdops.campaign import stopping

    chosen = _one_batch(name, batch)
    ask = gate(
        lambda counts: f"Stop {chosen}, taking up to {counts['open_slots']:,} open slot(s) off offer.",
        yes,
        dry_run,
    )
    with opened(context) as campaign:
        delivery = stopping.expire(campaign, chosen, ask)
    finish(delivery, as_json, idle=None if dry_run else f"Stopped {chosen}; none of its HITs was on offer.")


@commands.command()
def resume(
    context: typer.Context,
    name: BatchArgument = None,
    batch: NamedBatch = None,
    yes: Yes = False,
    dry_run: DryRun = False,
) -> None:
    """Let `tick` offer a stopped batch's unfinished items again."""
    from crowdops.campaign import stopping

    chosen = _one_batch(name, batch)
    if gate(
        lambda _: f"The next `tick` will buy what {chosen} still lacks, within the budget.", yes, dry_run
    )(None):
        with opened(context) as campaign:
            say(f"Resumed {stopping.resume(campaign, chosen)} item(s).")

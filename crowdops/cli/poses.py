"""Commands for poses."""

from dataclasses import asdict, astuple
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import (
    DryRun,
    Json,
    Yes,
    campaign_folder,
    gate,
    note,
    opened,
    progress_bar,
    say,
    say_json,
    table_text,
)
from crowdops.cli.outcomes import finish
from crowdops.errors import InputError

if TYPE_CHECKING:
    from crowdops.config.categories import ConsensusSettings
    from crowdops.pipelines.pose_evaluation import Score
    from crowdops.pose.categories import Category

commands = typer.Typer()

OUT = typer.Option("--out", metavar="FILE", help="Where to write the result, as JSON Lines.")
TOTALS = "{items} items, {answers} answers: {agreed} agreed, {needs_more} need more, {unresolved} unresolved."


class Rule(StrEnum):
    fusion = "fusion"
    thesis = "thesis"


class Iou(StrEnum):
    exact = "exact"
    pytorch3d = "pytorch3d"


@commands.command()
def consensus(
    context: typer.Context,
    answers: Annotated[
        Path | None, typer.Argument(metavar="ANSWERS", help="Pose answers, oldest first.")
    ] = None,
    batch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Fuse this batch, and buy the answers that it lacks.")
    ] = None,
    out: Annotated[Path | None, OUT] = None,
    rule: Annotated[
        Rule | None, typer.Option(case_sensitive=False, help="[default: the campaign's, or fusion]")
    ] = None,
    gold: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Known poses of some items, to judge workers by.")
    ] = None,
    max_answers: Annotated[
        int | None,
        typer.Option(
            min=2, metavar="N", help="Give an item up at N answers. [default: the campaign's, or 9]"
        ),
    ] = None,
    iou: Annotated[
        Iou, typer.Option(case_sensitive=False, help="The box IoU for --rule thesis.")
    ] = Iou.exact,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Turn several workers' poses into one label an item, and say which items need another answer.

    \b
    Examples:
      crowdops consensus answers.jsonl --out labels.jsonl
      crowdops consensus answers.jsonl --gold expert.jsonl --out labels.jsonl --json
      crowdops consensus answers.jsonl --rule thesis --out labels.jsonl
      crowdops consensus --batch kitchen --out labels.jsonl
    """
    if batch is not None:
        if answers or gold or max_answers:
            raise InputError("With --batch, the answers, the gold and the cap are the campaign's own.")
        _consensus_on_batch(context, batch, out, rule, iou, (yes, dry_run), as_json)
        return
    if not (answers and out):
        raise InputError("Give a file of pose answers and --out FILE, or --batch NAME.")
    from crowdops.formats.poses import read_answers, read_labels
    from crowdops.pipelines.consensus import run_consensus

    _keep_inputs(out, answers, gold)
    categories, settings = _pose_settings(context)
    chosen = rule.value if rule else settings.rule
    result = run_consensus(
        read_answers(answers),
        rule=chosen,
        gold=read_labels(gold) if gold else None,
        max_answers=max_answers or settings.max_answers,
        categories=categories,
        iou=iou.value,
    )
    if not dry_run:
        result.write(out)
    if result.repeats:
        note(f"Passed over {result.repeats} answer(s) from workers who had already answered that item.")
    if gold and all(item.source != "gold" for item in result.items):
        note(f"No item of {gold} has an answer, so the gold was not used.")
    if iou != Iou.exact and chosen != "thesis":
        note("--iou had no effect: only --rule thesis uses box IoU.")
    totals = result.summary()
    if as_json:
        say_json(totals | {"workers": [asdict(worker) for worker in result.workers]})
        return
    say(TOTALS.format(**totals))


def _consensus_on_batch(
    context: typer.Context,
    batch: str,
    out: Path | None,
    rule: Rule | None,
    iou: Iou,
    consent: tuple[bool, bool],
    as_json: bool,
) -> None:
    from crowdops.campaign import batch_poses

    yes, dry_run = consent
    if out:
        _keep_inputs(out)
    with opened(context) as campaign:

        def describe(plan: batch_poses.BatchConsensus) -> str | None:
            for assignment, cause in plan.unreadable.items():
                note(f"Set aside assignment {assignment}: {cause}")
            if out and not dry_run:
                plan.write(out)
            if not as_json:
                say(TOTALS.format(**plan.summary()))
            purchase = (
                f"Buy one more answer for {plan.to_ask:,} item(s), for {campaign.money(plan.cost)} at most."
            )
            return purchase if plan.to_ask else None

        ask = gate(describe, yes, dry_run)
        result = batch_poses.consensus(campaign, batch, rule.value if rule else None, iou.value, ask)
    if result.unaffordable:
        note(f"The budget does not cover another answer for {result.unaffordable:,} item(s).")
    finish(result.delivery, as_json, result.summary())


@commands.command()
def refine(
    poses: Annotated[Path, typer.Argument(metavar="POSES", help="Pose answers, or a consensus result.")],
    frames: Annotated[Path, typer.Option(metavar="MANIFEST", help="The RGB-D manifest.")],
    out: Annotated[Path, OUT],
    whole_pose: Annotated[
        bool, typer.Option("--whole-pose", help="Also fit rotation, and position across the viewing ray.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fit each pose's depth and scale to the masked point cloud, where the depth can be trusted.

    \b
    Examples:
      crowdops refine labels.jsonl --frames frames.jsonl --out refined.jsonl
    """
    from statistics import median

    from crowdops.pipelines.refine import refine_file

    _keep_inputs(out, poses, frames)
    with progress_bar("Fitting") as progress:
        results = refine_file(poses, frames, out, whole_pose, progress)
    moves = [100 * result.moved for result in results if result.pose]
    typical = round(median(moves), 2) if moves else None
    alone = len(results) - len(moves)
    if as_json:
        say_json(
            {"poses": len(results), "refined": len(moves), "left_alone": alone, "median_move_cm": typical}
        )
        return
    say(
        f"Refined {len(moves)} of {len(results)} poses"
        + (f", by a median of {typical} cm." if moves else ".")
    )
    if alone:
        say(f"Left {alone} alone; `refine_note` in {out} says why.")


def evaluate_poses(context: typer.Context, answers: Path, truth: Path, as_json: bool) -> None:
    """Score a file of labels, or the first answer and both rules on a file of answers."""
    from crowdops.pipelines.pose_evaluation import evaluate_file

    categories, settings = _pose_settings(context)
    show_scores(evaluate_file(answers, truth, categories, settings.max_answers), as_json)


def show_scores(scores: "list[Score]", as_json: bool) -> None:
    if as_json:
        say_json({"scores": [asdict(score) for score in scores]})
        return
    header = ("category", "method", "items", "labelled", "compared", "cm", "degrees")
    rows = [
        [f"{cell:.2f}" if isinstance(cell, float) else cell for cell in astuple(score)] for score in scores
    ]
    say(table_text(header, rows))


def _pose_settings(context: typer.Context) -> "tuple[dict[str, Category], ConsensusSettings]":
    from crowdops.config.campaign import find_config
    from crowdops.config.categories import ConsensusSettings, merge_categories

    config = find_config(campaign_folder(context))
    if config is None:
        return merge_categories({}), ConsensusSettings()
    return merge_categories(config.categories), config.consensus


def _keep_inputs(out: Path, *inputs: Path | None) -> None:
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file.")
    if out.is_file() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"--out {out} would overwrite an input. Name another file.")

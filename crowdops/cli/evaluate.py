"""The `evaluate` command, for masks and poses."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import Json, note, opened, progress_bar, say_json, table_text
from crowdops.cli.mask_options import Added, Cad, Classes, Depth, Dropped, Images, Jobs, Paper, Sam, SamModel
from crowdops.cli.mask_source import FromBatch
from crowdops.errors import InputError

if TYPE_CHECKING:
    from crowdops.pipelines.mask_evaluation import Evaluation


def evaluate(
    context: typer.Context,
    result: Annotated[
        Path | None,
        typer.Argument(
            metavar="RESULT", help="What `denoise` or `consensus` wrote, or the answers themselves."
        ),
    ] = None,
    batch: FromBatch = None,
    truth: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="True poses or masks (JSON Lines, COCO), or scenes with instance_2/."
        ),
    ] = None,
    ablate: Annotated[
        bool,
        typer.Option(
            "--ablate",
            help="Train and score without each potential in turn. RESULT is then answers or scenes.",
        ),
    ] = False,
    images: Images = None,
    depth: Depth = None,
    classes: Classes = "Car",
    sam: Sam = False,
    sam_model: SamModel = None,
    cad: Cad = None,
    paper: Paper = False,
    added: Added = None,
    dropped: Dropped = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Score masks or poses against the truth.

    The options from --images to --jobs are as for `train`, and go with --ablate.

    \b
    Examples:
      crowdops evaluate clean/masks.json --truth truth.jsonl
      crowdops evaluate cars --truth kitti
      crowdops evaluate kitti --truth kitti --ablate --depth lidar
      crowdops evaluate poses.jsonl --truth true-poses.jsonl
      crowdops evaluate --batch kitchen    # leads' labels and gold are the truth
    """
    if batch is not None and not (result or ablate):
        _score_batch(context, batch, truth, images, as_json)
        return
    if batch is not None or not (result and truth):
        raise InputError("Give RESULT and --truth PATH, or --batch NAME without RESULT and --ablate.")
    if not ablate:
        if images or depth or sam or sam_model or cad or paper or added or dropped:
            raise InputError("Options that choose evidence or potentials need --ablate.")
        if _holds_poses(truth):
            from crowdops.cli.poses import evaluate_poses

            evaluate_poses(context, result, truth, as_json)
        else:
            from crowdops.pipelines.mask_evaluation import evaluate_masks

            _show_masks(evaluate_masks(result, truth), result, as_json)
        return
    from crowdops.pipelines.parallel import limit_threads

    limit_threads()
    from crowdops.formats.mask_answers import read_mask_answers
    from crowdops.pipelines import mask_validation
    from crowdops.pipelines.mask_options import read_options
    from crowdops.pipelines.train import Recipe

    options = read_options(depth, classes, sam, sam_model, cad)
    answers = None if result.is_dir() else read_mask_answers(result, images)
    scenes = next(filter(Path.is_dir, (result, truth)), None)
    recipe = Recipe(paper, tuple(added or ()), tuple(dropped or ()))
    with progress_bar("Models of this fold") as progress:
        scores = mask_validation.ablate(truth, answers, scenes, options, recipe, jobs, progress)
    if as_json:
        say_json({"left_out": scores})
    else:
        rows = [(name, f"{iou:.3f}", f"{iou - scores['nothing']:.3f}") for name, iou in scores.items()]
        print(table_text(("Left out", "Held-out mean IoU", "Change"), rows))


def _holds_poses(truth: Path) -> bool:
    from crowdops.formats.ids import fold_name
    from crowdops.formats.jsonl import read_jsonl

    if truth.is_dir() or truth.suffix.lower() == ".json":
        return False
    first = next((row for _, row in read_jsonl(truth, [])), {})
    return bool({"center", "rotation", "status"} & set(map(fold_name, first)))


def _score_batch(
    context: typer.Context, batch: str, truth: Path | None, images: Path | None, as_json: bool
) -> None:
    from crowdops.campaign.fusing import label_kind_of

    with opened(context) as campaign:
        if _holds_poses(truth) if truth else label_kind_of(campaign, batch) == "pose":
            from crowdops.campaign.batch_poses import evaluate_batch
            from crowdops.cli.poses import show_scores

            show_scores(evaluate_batch(campaign, batch, truth), as_json)
        else:
            from crowdops.campaign.batch_masks import open_mask_batch

            _show_masks(open_mask_batch(campaign, batch, images).evaluate(truth), batch, as_json)


def _show_masks(found: "Evaluation", result: Path | str, as_json: bool) -> None:
    if as_json:
        say_json(asdict(found))
        return
    rows = [
        (group.name, group.objects, f"{group.mean_iou:.3f}") for group in found.by_size + found.by_occlusion
    ]
    print(
        table_text(("Objects", "Count", "Mean IoU"), [("all", found.objects, f"{found.mean_iou:.3f}"), *rows])
    )
    if found.without_mask:
        note(f"Not in the mean: {found.without_mask} true objects that have no mask in {result}.")
    if found.without_truth:
        note(f"Not in the mean: {found.without_truth} masks whose truth is missing or under 100 pixels.")

"""Commands for masks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import Json, note, progress_bar, say, say_json
from crowdops.cli.evaluate import evaluate
from crowdops.cli.mask_options import (
    Added,
    Answers,
    Cad,
    Classes,
    Depth,
    Dropped,
    Images,
    Jobs,
    Paper,
    Sam,
    SamModel,
    Scenes,
    Scheduler,
    Weights,
)
from crowdops.cli.mask_source import FromBatch, mask_batch
from crowdops.errors import CrowdopsError, InputError

if TYPE_CHECKING:
    from crowdops.pipelines.mask_folder import Summary

commands = typer.Typer()


@commands.command()
def denoise(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets masks.json (COCO) and gallery.html.")],
    answers: Answers = None,
    batch: FromBatch = None,
    scenes: Scenes = None,
    images: Images = None,
    depth: Depth = None,
    classes: Classes = "Car",
    sam: Sam = False,
    sam_model: SamModel = None,
    cad: Cad = None,
    weights: Weights = None,
    png: Annotated[bool, typer.Option("--png", help="Also write each mask to DIR/masks/.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Clean workers' masks, or make masks from 3D boxes.

    Run it again after a stop or a fault, and it does only what is missing.

    \b
    Examples:
      crowdops denoise answers.jsonl --out clean
      crowdops denoise --scenes kitti/training --out cars
      crowdops denoise answers.jsonl --scenes kitti --depth lidar --sam --out clean
      crowdops denoise --batch mturk-3846847 --images photos --out clean
    """
    if not (answers or scenes or batch):
        raise InputError("Give a file of mask answers or --batch NAME, --scenes DIR, or both.")
    from crowdops.pipelines.parallel import limit_threads

    limit_threads()
    from crowdops.formats.mask_answers import read_mask_answers
    from crowdops.pipelines.mask_folder import denoise_to_folder
    from crowdops.pipelines.mask_options import read_options

    options = read_options(depth, classes, sam, sam_model, cad, weights)
    given = read_mask_answers(answers, images) if answers else None
    with mask_batch(context, batch, answers, images, scenes) as source, progress_bar("Photos") as progress:
        summary = denoise_to_folder(
            out,
            source.answers if source else given,
            source.scenes if source else scenes,
            source.with_own_weights(options) if source else options,
            png=png,
            known_reliability=source.fused.reliability if source else None,
            jobs=jobs or (1 if options.sam else None),
            scheduler=scheduler,
            progress=progress,
        )
        if source and summary.photos:
            source.record(out / "masks.json")
    show_summary(summary, out, as_json)


def show_summary(summary: "Summary", out: Path, as_json: bool) -> None:
    """Print what was made. Raises if any photo failed, since the others are already written."""
    failures = {name: failure.cause for name, failure in summary.failures.items()}
    if summary.resumed:
        note(f"{summary.resumed} of the photos were already done.")
    if summary.other_depth:
        note(f"{summary.other_depth} of the frames lack the depth asked for, and used what they have.")
    if as_json:
        say_json(vars(summary) | {"failures": failures})
    elif summary.photos:
        say(f"Masks: {summary.masks} ({summary.uncertain} uncertain). Photos: {summary.photos}.")
        say(f"Wrote {out / 'masks.json'} and {out / 'gallery.html'}")
    if failures:
        for name, cause in failures.items():
            note(cause if Path(name).name in cause else f"{name}: {cause}")
        bad_input = all(failure.bad_input for failure in summary.failures.values())
        raise (InputError if bad_input else CrowdopsError)(
            f"{len(failures)} of {len(failures) + summary.photos} photos got no masks. "
            "Mend them and run the command again; the others are kept."
        )


@commands.command()
def train(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The weights, for `denoise --weights`.")],
    answers: Answers = None,
    batch: FromBatch = None,
    truth: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="True masks: JSON Lines or COCO. By default, the scenes' instance_2/."
        ),
    ] = None,
    scenes: Scenes = None,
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
    """Fit weights to your own true masks. About 20 objects are enough.

    \b
    Examples:
      crowdops train --scenes kitti --depth lidar --out lidar.json
      crowdops train answers.jsonl --truth truth.jsonl --out crowd.json
      crowdops train --batch cars --out cars.json    # leads' labels and gold are the truth
    """
    if not batch and not ((truth or scenes) and (answers or scenes)):
        raise InputError(
            "Give mask answers and --truth, --batch NAME, or --scenes DIR with instance_2/ in it."
        )
    from crowdops.pipelines.parallel import limit_threads

    limit_threads()
    from crowdops.formats.mask_answers import read_mask_answers
    from crowdops.formats.mask_weights import write_weights
    from crowdops.mask.model import evidence_name
    from crowdops.pipelines.mask_options import read_options
    from crowdops.pipelines.train import Recipe, train

    options = read_options(depth, classes, sam, sam_model, cad)
    given = read_mask_answers(answers, images) if answers else None
    recipe = Recipe(paper, tuple(added or ()), tuple(dropped or ()))
    with mask_batch(context, batch, answers, images, scenes) as source:
        if source:
            with source.truth(truth) as known:
                models, objects = train(known, source.answers, source.scenes, options, recipe, jobs=jobs)
        else:
            models, objects = train(truth or scenes or Path(), given, scenes, options, recipe, jobs=jobs)
    write_weights(out, models, f"crowdops train, on {objects} objects")
    evidence = evidence_name(frozenset().union(*(model.evidence for model in models)))
    potentials = sorted({name for model in models for name in model.potentials})
    if as_json:
        say_json({"objects": objects, "evidence": evidence, "potentials": potentials})
    else:
        say(f"Fitted {evidence} on {objects} objects, with {', '.join(potentials)}.")
        say(f"Wrote {out}")


commands.command()(evaluate)

"""Commands for masks."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import Json, note, progress_bar, say, say_json
from crowdops.errors import CrowdopsError, InputError

if TYPE_CHECKING:
    from crowdops.pipelines.mask_folder import Summary

commands = typer.Typer()


class DepthChoice(StrEnum):
    lidar = "lidar"
    stereo = "stereo"
    hybrid = "hybrid"
    none = "none"


Answers = Annotated[Path | None, typer.Argument(metavar="[ANSWERS]", help="Mask answers, as JSON Lines.")]
Scenes = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A scene in the KITTI object layout, or a folder of them.")
]
Images = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Photos to use, by file name, for URLs and missing paths.")
]
Depth = Annotated[
    DepthChoice | None, typer.Option(help="The depth to use. By default, the best that each frame has.")
]
Classes = Annotated[str, typer.Option(metavar="A,B", help="The classes to segment from boxes alone, or all.")]
Sam = Annotated[bool, typer.Option("--sam", help="Add SAM 2 as one more potential. Needs the sam extra.")]
SamModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="A SAM 2 checkpoint or folder. Implies --sam.")
]
Cad = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Your own vehicle meshes, instead of the built-in shapes.")
]
Weights = Annotated[Path | None, typer.Option(metavar="FILE", help="Weights from `crowdops train`.")]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, max=1024, metavar="N", help="Processes. By default one a core, or one with --sam."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster. Needs the dask extra.")
]


@commands.command()
def denoise(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets masks.json (COCO) and gallery.html.")],
    answers: Answers = None,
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
    """
    if not answers and not scenes:
        raise InputError("Give a file of mask answers, --scenes DIR, or both.")
    from crowdops.pipelines.parallel import limit_threads

    limit_threads()
    from crowdops.formats.mask_answers import read_mask_answers
    from crowdops.pipelines.mask_folder import denoise_to_folder
    from crowdops.pipelines.mask_options import read_options

    options = read_options(depth, classes, sam, sam_model, cad, weights)
    given = read_mask_answers(answers, images) if answers else None
    with progress_bar("Photos") as progress:
        summary = denoise_to_folder(
            out,
            given,
            scenes,
            options,
            png=png,
            jobs=jobs or (1 if options.sam else None),
            scheduler=scheduler,
            progress=progress,
        )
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

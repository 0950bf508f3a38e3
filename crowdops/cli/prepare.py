"""Commands that come before `post`."""

from contextlib import ExitStack
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdops.cli.common import Json, campaign_folder, note, opened, progress_bar, say, say_json
from crowdops.cli.mask_options import Scheduler
from crowdops.errors import InputError

if TYPE_CHECKING:
    from crowdops.pipelines.prepare import Prepared

commands = typer.Typer()

FAILURES_SHOWN = 5
Jobs = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Processes. [default: one a core]")
]
Dataset = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For a bare list of results: the COCO file that it refers to."),
]
MinScore = Annotated[float, typer.Option(min=0, metavar="X", help="Leave out detections that score less.")]


class Kind(StrEnum):
    pose = "pose"
    mask = "mask"


@commands.command()
def select(
    frames: Annotated[
        Path, typer.Argument(metavar="FRAMES", help="A list of frames, a folder of photos, or a BOP folder.")
    ],
    detections: Annotated[Path, typer.Option(metavar="FILE", help="A detector's COCO output, with hands.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the selection.")],
    dataset: Dataset = None,
    hand: Annotated[
        str, typer.Option(metavar="A,B", help="The hands' categories. [default: hand, left hand, right hand]")
    ] = "",
    classes: Annotated[
        str, typer.Option(metavar="A,B", help="The categories worth labelling. [default: all but person]")
    ] = "",
    min_score: MinScore = 0.5,
    min_change: Annotated[
        float, typer.Option(min=0, max=1, metavar="X", help="How much a kept frame must differ; 0 keeps all.")
    ] = 0.3,
    sample: Annotated[
        float, typer.Option(min=0, max=1, metavar="X", help="The share of decided frames that people check.")
    ] = 0.1,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Pick the object that moves with the hand in each frame, and leave the doubtful frames to a person.

    \b
    Examples:
      crowdops select frames.jsonl --detections detections.json --out selection
      crowdops select photos/ --detections results.json --dataset coco.json --out selection
    """
    from crowdops.pipelines.parallel import limit_threads

    limit_threads()
    from crowdops.pipelines import select as selecting
    from crowdops.pipelines.select_judge import SelectOptions

    options = SelectOptions(
        classes=_names(classes), min_score=min_score, min_change=min_change, sample=sample
    )
    options = replace(options, hands=_names(hand) or options.hands)
    with progress_bar("Selecting") as progress:
        result = selecting.select(
            frames,
            detections,
            out,
            options,
            dataset=dataset,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    if result.unmatched:
        note(
            f"{len(result.unmatched):,} picture(s), such as {result.unmatched[0]}, are not among the frames."
        )
    _note_failures(list(result.failures.items()), out / selecting.SKIPPED)
    if as_json:
        say_json(asdict(result))
        return
    asked = result.undecided + result.sampled
    say(f"{result.frames:,} frames: {result.selected:,} selected, {asked:,} for a person.")
    for reason, count in result.skipped.items():
        say(f"  {count:,} skipped: {reason}")
    if asked:
        say(
            f"Post {out / selecting.QUESTIONS} under a `choose` task: it has {result.undecided:,} undecided "
            f"frame(s), and {result.sampled:,} as a check."
        )


@commands.command()
def prepare(
    context: typer.Context,
    source: Annotated[
        Path,
        typer.Argument(metavar="SOURCE", help="A manifest, a COCO file, or a BOP, KITTI or `select` folder."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The items file to write, ending in .jsonl.")],
    kind: Annotated[
        Kind | None, typer.Option(case_sensitive=False, help="[default: pose if the source has depth]")
    ] = None,
    classes: Annotated[str, typer.Option(metavar="A,B", help="Only these categories.")] = "",
    images: Annotated[Path | None, typer.Option(metavar="DIR", help="The photos of a COCO file.")] = None,
    dataset: Dataset = None,
    min_score: MinScore = 0.5,
    start: Annotated[
        bool, typer.Option("--start", help="Workers begin with the source's own masks.")
    ] = False,
    start_from: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Workers begin with the masks that `denoise` wrote.")
    ] = None,
    storage: Annotated[
        str | None,
        typer.Option(metavar="PLACE", help="A folder or s3://BUCKET/PREFIX. [default: the campaign's]"),
    ] = None,
    index: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Also write the items to dynamodb://TABLE.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Make pose or mask items: check each, store its files, give it a passcode and test-load it.

    Items that fail go to a file beside --out, with the reason. Running it again redoes only what changed.

    \b
    Examples:
      crowdops prepare frames.jsonl --out items.jsonl
      crowdops prepare kitti/training --classes car,van --out cars.jsonl
      crowdops prepare boxes.json --images photos/ --storage s3://lab/cars --out cars.jsonl
    """
    from crowdops.pipelines.parallel import limit_threads

    limit_threads()
    from crowdops.campaign.preparing import home_of
    from crowdops.config.campaign import CONFIG_NAME
    from crowdops.formats.storage import locate
    from crowdops.pipelines import prepare as preparing
    from crowdops.pipelines.prepare_sources import SourceOptions

    folder = campaign_folder(context)
    with ExitStack() as stack:
        in_campaign = folder != Path() or (folder / CONFIG_NAME).exists()
        result = preparing.prepare(
            source,
            out,
            SourceOptions(images, dataset, _names(classes), min_score),
            kind=kind.value if kind else None,
            start=start,
            start_from=start_from,
            store=locate(storage, Path()) if storage else None,
            index=index,
            home=home_of(stack.enter_context(opened(context))) if in_campaign else None,
            jobs=jobs,
            scheduler=scheduler,
            progress=stack.enter_context(progress_bar("Preparing")),
        )
    _note_failures(
        [(row.get("item"), row["reason"]) for row in result.failures], preparing.failures_path(out)
    )
    if not result.items:
        raise InputError(f"No item could be prepared, so {out} was not written.")
    _report(result, out, as_json)


def _report(result: "Prepared", out: Path, as_json: bool) -> None:
    if result.renamed:
        note(f"warning: {result.renamed:,} item(s) have another photo now, so `post` will take them for new.")
    trusted = sum(bool(item.get("depth_trusted")) for item in result.items)
    if as_json:
        counts = {"items": len(result.items), "failed": len(result.failures), "depth_trusted": trusted}
        rest = {
            name: getattr(result, name) for name in ("kind", "unchanged", "renamed", "left_out", "indexed")
        }
        say_json(counts | rest | {"choices": result.choices and asdict(result.choices), "out": out})
        return
    extras = {"unchanged": result.unchanged, "failed": len(result.failures), "left out": result.left_out}
    more = ", ".join(f"{count:,} {word}" for word, count in extras.items() if count)
    say(f"Wrote {len(result.items):,} {result.kind} item(s) to {out}" + f" ({more})" * bool(more))
    if result.kind == "pose":
        distance = sorted(item["start"]["center"][2] for item in result.items)[len(result.items) // 2]
        say(f"The typical object is {distance:.2f} m away. Depth is trusted on {trusted:,}.")
    if (people := result.choices) and people.chosen + people.rejected:
        say(f"People chose in {people.chosen:,} frame(s) and rejected {people.rejected:,}.")
    if people and people.sampled:
        say(f"They agreed with `select` on {people.confirmed:,} of the {people.sampled:,} that they checked.")
    if people and people.waiting:
        say(f"{people.waiting:,} frame(s) still wait for a reviewed answer, or for one that breaks a tie.")
    if result.indexed is not None:
        say(f"Wrote {result.indexed:,} row(s) of the index.")


def _note_failures(failures: list[tuple[str | None, str]], listed_in: Path) -> None:
    for name, reason in failures[:FAILURES_SHOWN]:
        note(f"failed: {name}: {reason}" if name else f"failed: {reason}")
    if failures:
        note(f"{listed_in} has all {len(failures):,} failure(s).")


def _names(text: str) -> frozenset[str] | None:
    from crowdops.pose.categories import category_name

    return frozenset(filter(None, map(category_name, text.split(",")))) - {"all"} or None

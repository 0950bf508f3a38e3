"""Whatever `prepare` is given, as rows of a manifest whose paths are absolute."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from crowdops.errors import BadFileError, InputError, Problem
from crowdops.formats import bop, kitti
from crowdops.formats.detections import Picture, read_detections
from crowdops.formats.ids import fold, id_text
from crowdops.formats.manifests import read_rows
from crowdops.formats.table import Record
from crowdops.pipelines.select import SELECTED, box_name
from crowdops.pipelines.select_choices import Choices, FindAnswers, chosen_rows
from crowdops.pipelines.select_frames import find_photos, match_photos
from crowdops.pose.categories import category_name

MADE_BY_PREPARE = ("source", "start", "views", "depth_trusted", "reason")


@dataclass(frozen=True)
class SourceOptions:
    images: Path | None = None
    """The photos of a COCO file. By default they are looked for beside it."""
    dataset: Path | None = None
    classes: frozenset[str] | None = None
    min_score: float = 0.5


@dataclass
class Source:
    rows: list[Record] = field(default_factory=list)
    """`item` is each one's own name, which no other has."""
    failures: list[Record] = field(default_factory=list)
    left_out: int = 0
    """For their class or their score."""
    choices: Choices | None = None


def read_source(path: Path, options: SourceOptions, find_answers: FindAnswers) -> Source:
    source, problems = Source(), list[Problem]()
    if path.suffix.lower() == ".json":
        rows = _coco_rows(path, options, source)
    elif not path.is_dir():
        rows = _manifest_rows(path, problems)
    elif (path / SELECTED).exists():
        chosen, source.choices = chosen_rows(path, find_answers)
        rows = iter([*_manifest_rows(path / SELECTED, problems), *chosen])
    elif scenes := bop.find_scenes(path):
        rows = (row for scene in scenes for row in bop.scene_objects(scene))
    elif (path / "label_2").is_dir() or any(path.glob("*/label_2")):
        rows = _kitti_rows(path, source)
    else:
        cause = "is not a folder that `select` wrote, nor in the BOP layout, nor in KITTI's"
        raise BadFileError(Problem(path, None, f"{cause}. For other photos, name a COCO file or a manifest"))
    names, categories = set(), set()
    for row in rows:
        categories.add(category := category_name(id_text(row.get("category"))))
        if options.classes and category not in options.classes:
            source.left_out += 1
        elif fold(row["item"]) in names:
            source.failures.append(row | {"reason": "an earlier row has the same name"})
        else:
            names.add(fold(row["item"]))
            source.rows.append(row)
    source.failures += [{"reason": str(problem)} for problem in problems]
    if not source.rows and not source.failures:
        raise InputError(f"{path} has nothing to prepare{_why_empty(source, categories)}.")
    return source


def _why_empty(source: Source, categories: set[str]) -> str:
    if source.choices and source.choices.waiting:
        return f": {source.choices.waiting} frame(s) wait for a reviewed answer in a `choose` task"
    if categories:
        return f" in those classes. It has: {', '.join(sorted(categories)[:40])}"
    return " with that --min-score" if source.left_out else ""


def _manifest_rows(path: Path, problems: list[Problem]) -> Iterator[Record]:
    for line, row in read_rows(path, problems):
        if "source_image" in row and "source" in row:  # an items file, prepared again
            row = {name: row[name] for name in row if name not in MADE_BY_PREPARE} | {"item": row["source"]}
        elif "source" in row:
            row["own_source"] = row.pop("source")
        row.pop("reason", None)
        if name := id_text(row.get("item")):
            yield row | {"item": name}
        else:
            problems.append(Problem(path, line, "needs `item`, a name of your own for the object"))


def _kitti_rows(folder: Path, source: Source) -> Iterator[Record]:
    for frame in kitti.find_frames(folder):
        try:
            boxes = kitti.read_boxes(frame.labels)
        except InputError as error:
            source.failures.append({"item": frame.name, "reason": str(error)})
            continue
        shared = {"image": str(frame.left), "scenes": str(folder.resolve())}
        for line, box in boxes.items():
            name = f"{frame.name}/{line}"
            yield {"item": name, "object": name, "category": box.label, "box": list(box.rectangle)} | shared


def _coco_rows(path: Path, options: SourceOptions, source: Source) -> Iterator[Record]:
    folder = (options.images or path.parent).resolve()
    pictures = [each for each in read_detections(path, options.dataset) if each.detections]
    photos = _photos_of(pictures, folder)
    if pictures and not photos:
        raise InputError(f"No photo of {path}, such as {pictures[0].name!r}, is in {folder}. Give --images.")
    for picture in pictures:
        shared: Record = {
            "image": str(photos.get(picture.name, folder / picture.name)),
            "source_image": picture.name,
        }
        if picture.size:
            shared["boxes_for"] = {"height": picture.size[0], "width": picture.size[1]}
        for each in picture.detections:
            if each.score < options.min_score:
                source.left_out += 1
                continue
            row = {"item": box_name(picture.name, each.box), "category": each.category, "box": list(each.box)}
            yield row | shared | ({"segmentation": each.segmentation} if each.segmentation else {})


def _photos_of(pictures: list[Picture], folder: Path) -> dict[str, Path]:
    found = {each.name: folder / each.name for each in pictures if (folder / each.name).is_file()}
    if lost := [each for each in pictures if each.name not in found]:
        others = sorted(set(find_photos(folder)) - set(found.values()))
        found |= {each.name: others[place] for place, each in match_photos(lost, others).items()}
    return found

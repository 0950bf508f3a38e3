"""Scoring masks against the truth, and finding what each potential is worth."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crowdops.errors import InputError
from crowdops.formats.coco import ItemMask, read_coco
from crowdops.formats.images import photo_size
from crowdops.formats.kitti import OCCLUSION
from crowdops.formats.mask_answers import MaskAnswer, read_mask_answers
from crowdops.mask.patch import Patch, Size, union
from crowdops.pipelines.mask_jobs import split_item
from crowdops.pipelines.mask_truth import Truths

OCCLUSIONS = list(OCCLUSION.values())
# COCO's bounds, on the true area in pixels.
SIZES = (("small", 32**2), ("medium", 96**2), ("large", np.inf))


class Scored(NamedTuple):
    item: str
    iou: float
    size: str
    occlusion: str


@dataclass(frozen=True)
class Group:
    name: str
    objects: int
    mean_iou: float


@dataclass(frozen=True)
class Evaluation:
    objects: int
    mean_iou: float
    by_size: list[Group]
    by_occlusion: list[Group]
    without_truth: int
    without_mask: int  # true objects that the result lacks; they are not in the mean
    items: dict[str, float]


def evaluate_masks(result: Path, truth: Path) -> Evaluation:
    """`result` is a folder that `denoise` wrote, a COCO file, or mask answers, scored one by one."""
    truths = Truths(truth)
    if result.is_dir() or result.suffix.lower() == ".json":
        masks = list(read_coco(result / "masks.json" if result.is_dir() else result))
        return evaluate(patches_of(masks), truths, {mask.label.casefold() for mask in masks})
    return evaluate(_drawn(read_mask_answers(result, need_worker=False), truths), truths)


def patches_of(masks: Iterable[ItemMask]) -> Iterator[tuple[str, Patch, Size]]:
    """An item with several objects is scored on their union."""
    by_item = defaultdict(list)
    for mask in masks:
        by_item[mask.item].append(mask)
    for item, own in by_item.items():
        height, width = own[0].rle["size"]
        yield item, union(mask.patch for mask in own), (height, width)


def _drawn(answers: Sequence[MaskAnswer], truths: Truths) -> Iterator[tuple[str, Patch, Size]]:
    for answer in sorted(answers, key=lambda each: each.item):
        frame = truths.frames.get((split_item(answer.item) or ("",))[0])
        photo = frame.instances if frame else answer.image
        if not (size := answer.size or (photo_size(photo) if photo else None)):
            if truths.frames:
                continue
            raise InputError(f"The size of the photo of item {answer.item} is unknown. Give it an image.")
        yield answer.item, answer.patch(size), size


def evaluate(
    found: Iterable[tuple[str, Patch, Size]], truths: Truths, labels: Iterable[str] = ("car",)
) -> Evaluation:
    scores, without_truth = [], 0
    for item, patch, size in found:
        if truth := truths.get(item, size):
            band = next(name for name, bound in SIZES if truth.patch.area < bound)
            scores.append(Scored(item, truth.score(patch), band, truths.occlusion(item)))
        else:
            without_truth += 1
    if not scores:
        raise InputError("No item of the result has a true mask. Check that both name their items alike.")
    by_item = _groups(scores, lambda each: each.item)
    classes = set(labels)
    return Evaluation(
        len(scores),
        round(float(np.mean([each.iou for each in scores])), 4),
        _groups(scores, lambda each: each.size)[::-1],
        sorted(_groups(scores, lambda each: each.occlusion), key=lambda group: OCCLUSIONS.index(group.name)),
        without_truth,
        len(set(truths.items(lambda label: label.casefold() in classes)) - {group.name for group in by_item}),
        {group.name: group.mean_iou for group in by_item},
    )


def _groups(scores: Iterable[Scored], key: Callable[[Scored], str]) -> list[Group]:
    ious = defaultdict(list)
    for each in scores:
        ious[key(each)].append(each.iou)
    return [
        Group(name, len(own), round(float(np.mean(own)), 4)) for name, own in sorted(ious.items()) if name
    ]

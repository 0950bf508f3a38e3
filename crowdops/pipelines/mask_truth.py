"""True masks, from scenes' `instance_2` pictures, from JSON Lines of masks, or from COCO."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from crowdops.errors import InputError
from crowdops.formats.coco import read_coco
from crowdops.formats.images import read_labels
from crowdops.formats.kitti import FrameFiles, find_frames, read_boxes
from crowdops.formats.mask_answers import MaskAnswer, Region, read_mask_answers
from crowdops.mask.learn import Truth
from crowdops.mask.patch import Array, Patch, Size, union
from crowdops.pipelines.mask_jobs import split_item

IGNORED = 255
LEAST_PIXELS = 100


class Truths:
    """Looks up an item's truth. Objects in scenes count only if at least 100 of their pixels show."""

    def __init__(self, source: Path) -> None:
        self.frames: dict[str, FrameFiles] = {}
        self.drawn: dict[str, list[MaskAnswer]] = defaultdict(list)
        self._last: tuple[str, Array, Patch] | None = None
        if source.is_dir():
            self.frames = {each.name: each for each in find_frames(source) if each.instances.exists()}
            if not self.frames:
                raise InputError(f"{source} holds no true masks; they belong in instance_2/ beside label_2/.")
        elif source.suffix.lower() == ".json":
            for mask in read_coco(source):
                size = (mask.rle["size"][0], mask.rle["size"][1])
                self.drawn[mask.item].append(
                    MaskAnswer(mask.item, "truth", None, (Region(rle=mask.rle),), size)
                )
        else:
            for answer in read_mask_answers(source, need_worker=False):
                self.drawn[answer.item].append(answer)

    def get(self, item: str, size: Size) -> Truth | None:
        if item in self.drawn:
            return Truth(union(answer.patch(size) for answer in self.drawn[item]))
        if not (parts := split_item(item)) or parts[0] not in self.frames or parts[1] == IGNORED:
            return None
        labels, ignored = self._labels(parts[0])
        if labels.shape != size:
            raise InputError(
                f"{self.frames[parts[0]].instances} differs in size from the mask of item {item}."
            )
        patch = Patch.of(labels == parts[1])
        return Truth(patch, ignored) if patch.area >= LEAST_PIXELS else None

    def occlusion(self, item: str) -> str:
        """What the item's label says; empty if it has none."""
        if (parts := split_item(item)) and parts[0] in self.frames:
            box = read_boxes(self.frames[parts[0]].labels).get(parts[1])
            return box.occlusion if box else ""
        return ""

    def items(self, wanted: Callable[[str], bool]) -> list[str]:
        """Every item with a truth; in scenes, those whose class is wanted."""
        items = list(self.drawn)
        for name, frame in self.frames.items():
            areas = np.bincount(self._labels(name)[0].ravel())
            lines = (line for line, box in read_boxes(frame.labels).items() if wanted(box.label))
            items += [f"{name}/{line}" for line in lines if line < len(areas) and areas[line] >= LEAST_PIXELS]
        return items

    def _labels(self, frame: str) -> tuple[Array, Patch]:
        if not self._last or self._last[0] != frame:
            labels = read_labels(self.frames[frame].instances)
            self._last = frame, labels, Patch.of(labels == IGNORED)
        return self._last[1:]

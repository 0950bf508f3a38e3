"""Masks from the ledger's answers."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from crowdops.campaign.labellers import Fields, Fused, Labeller
from crowdops.campaign.session import Campaign
from crowdops.errors import InputError
from crowdops.formats import storage
from crowdops.formats.answers import CANNOT
from crowdops.formats.coco import ItemMask
from crowdops.formats.ids import id_text
from crowdops.formats.images import photo_size
from crowdops.formats.mask_answers import MaskAnswer, find_photo, parse_regions
from crowdops.formats.mask_mturk import from_mturk
from crowdops.formats.masks import decode_rle, encode_rle
from crowdops.ledger.answers import answer_of
from crowdops.ledger.labels import Case, Label
from crowdops.ledger.rows import Row
from crowdops.mask.patch import union
from crowdops.pipelines.denoise import denoise
from crowdops.pipelines.mask_jobs import learn_workers, plan_jobs
from crowdops.pipelines.mask_options import Options, read_options
from crowdops.pipelines.parallel import Workers

GOLD_TO_JUDGE_BY = 3
PHOTOS_WORTH_PROCESSES = 40
Sound = dict[int, list[tuple[Row, MaskAnswer]]]
"""By item id, the answers that could be read."""


class MaskLabeller(Labeller):
    kind = "mask"

    def __init__(self, campaign: Campaign, images: Path | None = None) -> None:
        """`images` stands in for photos whose address is dead."""
        super().__init__(campaign)
        self.images = images

    def as_label(self, answer: Fields, data: Fields) -> dict[str, Any]:
        drawn = self._read(answer, data, "", "")
        size = drawn.size or (photo_size(drawn.image) if drawn.image else None)
        if size is None:
            raise InputError("the item needs an `image`, the path of its photo")
        category = id_text(data.get("category"))
        return {
            "masks": [
                {"category": outline.label or category, "rle": encode_rle(outline.patch, size)}
                for outline in drawn.outlines(size)
            ]
        }

    def score(self, truth: Fields, answer: Fields) -> float:
        """The IoU of all that was drawn."""
        height, width = truth["masks"][0]["rle"]["size"]
        drawn = self._read(answer, {}, "", "").patch((height, width))
        return round(drawn.iou(union(decode_rle(mask["rle"]) for mask in truth["masks"])), 4)

    def fuse(self, cases: Sequence[Case]) -> Fused:
        fused = Fused()
        sound = self.read_answers(cases, fused)
        fused.reliability = self.judge_workers(cases, sound)
        due = [case for case in cases if case.is_stale and case.answers and case.item.id in sound]
        for batch, scenes in {(case.item.batch_id, self.scenes_of(case.item.data)) for case in due}:
            part = [c for c in cases if (c.item.batch_id, self.scenes_of(c.item.data)) == (batch, scenes)]
            photos = {
                answer.image for case in part if case.is_stale for _, answer in sound.get(case.item.id, ())
            }
            # The other objects in a photo are evidence too, so they are cleaned again with the new ones.
            given = [
                answer for case in part for _, answer in sound.get(case.item.id, ()) if answer.image in photos
            ]
            try:
                result = denoise(
                    given,
                    scenes,
                    self.options(),
                    known_reliability=fused.reliability,
                    jobs=None if len(photos) >= PHOTOS_WORTH_PROCESSES else 1,
                )
            except InputError as error:
                fused.faults[str(scenes or part[0].item.name)] = str(error)
                continue
            fused.faults |= {name: failure.cause for name, failure in result.failures.items()}
            fused.labels += self.labels_from([case for case in part if case.is_stale], sound, result.masks)
        return fused

    def options(self) -> Options:
        weights = self.campaign.config.consensus.mask_weights
        return read_options(weights=self.campaign.folder / weights if weights else None)

    def scenes_of(self, data: Fields) -> Path | None:
        return self.campaign.folder / data["scenes"] if data.get("scenes") and data.get("object") else None

    def read_answers(self, cases: Sequence[Case], fused: Fused) -> Sound:
        """An item whose photo cannot be had is left out, and noted among the faults."""
        sound: Sound = {}
        for case in cases:
            data, found = case.item.data, []
            try:
                photo = self._photo(data)
            except InputError as error:
                fused.faults[case.item.name] = str(error)
                continue
            for row in case.answers:
                try:
                    if CANNOT not in (answer := answer_of(row)):
                        found.append((row, self._read(answer, data, mask_name(case.item), row.worker, photo)))
                except InputError as error:
                    fused.unreadable[row.assignment] = str(error)
            sound[case.item.id] = found
        return sound

    def judge_workers(self, cases: Sequence[Case], sound: Sound) -> dict[str, float]:
        """By gold where a worker has done enough of it, and otherwise by agreement with others."""
        scores = defaultdict(list)
        for row in (row for case in cases for row in case.answers if row.gold_score is not None):
            scores[row.worker].append(row.gold_score)
        known = {
            worker: round(fmean(own), 3) for worker, own in scores.items() if len(own) >= GOLD_TO_JUDGE_BY
        }
        shared = [
            replace(answer, item=str(item))
            for item, given in sound.items()
            for _, answer in given
            if len(given) > 1 and (answer.image or answer.size)
        ]
        return learn_workers(plan_jobs(shared, None), known, Workers())

    def labels_from(self, cases: Sequence[Case], sound: Sound, masks: Iterable[ItemMask]) -> list[Label]:
        by_name = defaultdict(list)
        for mask in masks:
            by_name[mask.item].append(mask)
        made = []
        for case in (case for case in cases if case.answers and case.item.id in sound):
            used = [row for row, _ in sound[case.item.id]]
            if not used:
                made.append(self.crowd_label(case, None, None, False, [], rule="mrf"))
            elif own := by_name.get(mask_name(case.item)):
                label, confidence = label_of(own, case.item.data)
                # A lone blank answer is as likely to be idleness as an empty picture.
                is_backed = len(used) > 1 or any(mask.patch.area for mask in own)
                is_sure = is_backed and not any(mask.uncertain for mask in own)
                made.append(
                    self.crowd_label(
                        case, label, confidence, is_sure, used, rule="mrf", evidence=own[0].evidence
                    )
                )
        return made

    def _read(
        self, answer: Fields, data: Fields, item: str, worker: str, photo: Path | None = None
    ) -> MaskAnswer:
        photo = photo or self._photo(data)
        if imported := from_mturk(item, worker, answer, data, None if photo else self.images):
            return replace(imported, image=photo or imported.image)
        regions = parse_regions(answer)
        sizes = ((region.rle["size"][0], region.rle["size"][1]) for region in regions if region.rle)
        return MaskAnswer(item, worker, photo, regions, next(sizes, None))

    def _photo(self, data: Fields) -> Path | None:
        image = id_text(data.get("image"))
        if not image.lower().startswith("s3://"):
            return find_photo(image, self.campaign.folder, self.images)
        digest = hashlib.sha256(image.encode()).hexdigest()[:16]
        copy = self.campaign.folder / ".cache" / digest / storage.file_name(image)
        if not copy.exists():
            storage.write_bytes(copy, storage.read_bytes(storage.locate(image, self.campaign.folder)))
        return copy


def mask_name(item: Row) -> str:
    """An object in a scene goes by its SCENE/FRAME/LINE."""
    return str(item.data["object"] if item.data.get("scenes") and item.data.get("object") else item.name)


def label_of(masks: Sequence[ItemMask], data: Fields) -> tuple[dict[str, Any], float]:
    """One item's masks as a label, and the confidence of the least certain."""
    category = id_text(data.get("category"))
    label = {"masks": [{"category": mask.label or category, "rle": mask.rle} for mask in masks]}
    return label, min(mask.confidence for mask in masks)

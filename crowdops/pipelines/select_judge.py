"""Judging a run of frames: in each, what the hand holds, or why that cannot be told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

import cv2
import numpy as np

from crowdops.errors import InputError
from crowdops.formats.detections import Detection, check_size
from crowdops.formats.images import read_photo
from crowdops.kinds.choose import MOST_CANDIDATES
from crowdops.mask.patch import Array, Patch, Size, Window
from crowdops.pipelines.select_frames import Shot
from crowdops.pipelines.select_motion import WORKING_SIDE, Flow, Motion, Region, motions, optical_flow
from crowdops.pose.categories import category_name

# The frames to compare with, in turn, until the hand is seen to move.
OFFSETS = (1, -1, 4, -4)
REACH = 16
SAME_OBJECT_IOU = 0.7
RIVAL_SCORE = 0.8
LOOK_SIDE = 12
# In grey levels: how much its outline counts against its shading.
SHAPE_CONTRAST = 25


@dataclass(frozen=True)
class SelectOptions:
    hands: frozenset[str] = frozenset({"hand", "hands", "left hand", "right hand"})
    classes: frozenset[str] | None = None
    """None for all but `person`, who always moves with the hand."""
    min_score: float = 0.5
    min_change: float = 0.3
    sample: float = 0.1

    def wants(self, category: str) -> bool:
        return category not in self.hands and (
            category in self.classes if self.classes else category != "person"
        )


@dataclass
class Candidate:
    detection: Detection
    patch: Patch
    look: Array
    """A tiny picture of it, as a unit vector."""
    rival: str = ""
    """Another category that the detector thought nearly as likely."""


@dataclass
class Verdict:
    action: Literal["select", "ask", "skip", "fail"]
    reason: str = ""
    size: Size = (0, 0)
    candidates: list[Candidate] = field(default_factory=list)
    """The things within reach of a hand."""
    chosen: list[int] = field(default_factory=list)


def judge_run(options: SelectOptions, run: tuple[Sequence[Shot], range]) -> list[Verdict]:
    """A verdict for each shot in the range. The others are their neighbours."""
    shots, wanted = run

    @lru_cache(maxsize=4 * max(OFFSETS))
    def grey(place: int) -> tuple[Array, Size]:
        photo = read_photo(shots[place].image)
        return _scaled(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)), (len(photo), photo.shape[1])

    @lru_cache(maxsize=8 * max(OFFSETS))
    def flow(first: int, second: int) -> Array:
        return optical_flow(grey(first)[0], grey(second)[0])

    def flow_from(place: int, offset: int, foreground: Array) -> Flow | None:
        other = place + offset
        try:
            if not 0 <= other < len(shots) or grey(other)[1] != grey(place)[1] or min(foreground.shape) < 32:
                return None
        except InputError:  # that frame's own verdict reports it
            return None
        return Flow(flow(place, other), flow(other, place), foreground)

    def judge(place: int) -> Verdict:
        picture = shots[place].picture
        found = [each for each in picture.detections if each.score >= options.min_score] if picture else []
        hands = [each for each in found if category_name(each.category) in options.hands]
        if not (picture and hands):
            return Verdict("skip", "no hand was detected")
        things = [each for each in found if options.wants(category_name(each.category))]
        try:
            check_size(grey(place)[1], picture.size)
            return _judge(*grey(place), hands, things, lambda offset, mask: flow_from(place, offset, mask))
        except InputError as error:
            return Verdict("fail", str(error))

    return list(map(judge, wanted))


def _judge(
    grey: Array,
    size: Size,
    hands: Sequence[Detection],
    things: Sequence[Detection],
    flow_by: Callable[[int, Array], Flow | None],
) -> Verdict:
    def region(detection: Detection, patch: Patch) -> Region:
        pixels = _scaled(patch.on(Window.of_image(size)).view(np.uint8) * np.uint8(255)) > 127
        return Region(pixels, not detection.segmentation)

    grips = [region(hand, hand.patch(size)) for hand in hands]
    reaches = [
        cv2.dilate(grip.pixels.view(np.uint8), np.ones((2 * REACH + 1,) * 2, np.uint8)) for grip in grips
    ]
    within = np.any(reaches, axis=0)
    pairs = [(each, region(each.detection, each.patch)) for each in _distinct(things, grey, size)]
    pairs = [pair for pair in pairs if within[pair[1].pixels].any()][:MOST_CANDIDATES]
    if not pairs:
        return Verdict("skip", "nothing is near a hand")
    candidates, regions = [each for each, _ in pairs], [each for _, each in pairs]
    foreground = np.any([within, *(each.pixels for each in regions)], axis=0)
    chosen, doubts = set(), []
    for grip, reach in zip(grips, reaches, strict=True):
        if not (near := [n for n, each in enumerate(regions) if reach[each.pixels].any()]):
            continue
        found = _first_motions(grip, [regions[n] for n in near], lambda offset: flow_by(offset, foreground))
        held = [n for n, motion in zip(near, found or (), strict=False) if motion == "follows"]
        if found is None:
            doubts.append("the hand is still, or could not be followed")
        elif len(held) > 1:
            doubts.append("several things move with the hand")
        elif held and candidates[held[0]].rival:
            doubts.append("the detector gave it two labels")
        elif held:
            chosen.add(held[0])
        elif "unclear" in found:
            doubts.append("it is unclear what moves with the hand")
    if chosen:
        return Verdict("select", "", size, candidates, sorted(chosen))
    return (
        Verdict("ask", doubts[0], size, candidates)
        if doubts
        else Verdict("skip", "nothing moves with the hand")
    )


def _first_motions(
    hand: Region, things: Sequence[Region], flow_by: Callable[[int], Flow | None]
) -> list[Motion] | None:
    """A far frame can show that a thing is held. It cannot show that it is not: the grip may be new."""
    for offset in OFFSETS:
        found = motions(flow, hand, things) if (flow := flow_by(offset)) else None
        if found and (abs(offset) == 1 or "follows" in found):
            return found
    return None


def _distinct(things: Sequence[Detection], grey: Array, size: Size) -> list[Candidate]:
    """Detectors often report one object twice. The surest report stands for it."""
    kept: list[Candidate] = []
    for detection in sorted(things, key=lambda each: -each.score):
        patch = detection.patch(size)
        same = next((each for each in kept if each.patch.iou(patch) > SAME_OBJECT_IOU), None)
        if same is None and patch.area:
            kept.append(Candidate(detection, patch, _look(grey, patch, len(grey) / size[0])))
        elif same and detection.category != same.detection.category:
            same.rival = same.rival or detection.category * (
                detection.score >= RIVAL_SCORE * same.detection.score
            )
    return kept


def _look(grey: Array, patch: Patch, scale: float) -> Array:
    """Its shape and its shading. What lies behind it plays no part."""
    left, top, right, bottom = (int(edge * scale) for edge in patch.window)
    crop = grey[min(top, len(grey) - 1) : bottom + 1, min(left, grey.shape[1] - 1) : right + 1]
    shading, shape = (
        cv2.resize(each.astype(np.float32), (LOOK_SIDE, LOOK_SIDE), interpolation=cv2.INTER_AREA).ravel()
        for each in (crop, patch.pixels)
    )
    look = shape * (shading - np.average(shading, weights=shape + 1e-6) + SHAPE_CONTRAST)
    unit: Array = look / max(float(np.linalg.norm(look)), 1e-6)
    return unit


def _scaled(picture: Array) -> Array:
    scale = WORKING_SIDE / max(picture.shape)
    return (
        cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) if scale < 1 else picture
    )

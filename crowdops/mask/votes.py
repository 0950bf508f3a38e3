"""Deciding which outlines of one object to believe, and how much."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdops.mask.grid import Grid, blur, magnitude, signed_distance, slopes
from crowdops.mask.outlines import Outline
from crowdops.mask.patch import NOTHING, Array, Patch, Window
from crowdops.mask.reliability import USUAL_RELIABILITY, agreement

SAME_OBJECT_IOU = 0.3
COPY_IOU = 0.7
AGREED_IOU, AGREED_CERTAINTY = 0.65, 0.9
BLANK_VOICE = 0.9  # one worker who sees the object beats one who does not
BOX_VOICE = 1.5
STRAY_VOICE = 0.3
LOG_ODDS_A_VOICE = 3.0  # about one real outline in twenty is of the wrong object
EDGE_CELLS = 6_000


@dataclass(frozen=True, eq=False)
class Votes:
    """The outlines that show the winning object. There are none if "nothing here" or the 3D box won."""

    outlines: Sequence[Outline]
    weights: Array  # they sum to 1
    certainty: float  # the chance that the right object won
    agreement: float  # their mean IoU with each other; 0 if there is only one
    reliability: float  # of the most reliable of them
    nothing_there: bool = False

    @property
    def confidence(self) -> float:
        """The IoU expected of the vote alone."""
        if len(self.outlines) > 1:
            return self.certainty * (1 + 2 * self.agreement) / 3
        return self.certainty * self.reliability

    @property
    def agreed(self) -> bool:
        """Several workers drew much the same, and few drew anything else. One more would change little."""
        workers = {outline.worker for outline in self.outlines}
        return len(workers) > 1 and self.agreement >= AGREED_IOU and self.certainty >= AGREED_CERTAINTY

    @cached_property
    def window(self) -> Window:
        return Window.spanning(outline.patch.window for outline in self.outlines)

    @cached_property
    def majority(self) -> Patch:
        """The weighted vote at full resolution. An even split is settled halfway between the outlines."""
        if len(self.outlines) < 2:
            return self.outlines[0].patch if self.outlines else NOTHING
        window = self.window.grown(1)
        reach = 0.03 * window.area**0.5
        lean = sum(
            float(weight) * signed_distance(outline.patch.on(window)).clip(-reach, reach)
            for outline, weight in zip(self.outlines, self.weights, strict=True)
        )
        return Patch.of(np.asarray(lean) > 0, window.left, window.top)


def weigh(
    outlines: Sequence[Outline],
    reliability: Mapping[str, float],
    photo: Array | None = None,
    others: Sequence[Sequence[Outline]] = (),
    expected: Patch | None = None,
) -> Votes:
    """`others` are the outlines of the photo's other items; `expected` is the shape in its 3D box."""
    workers = [outline.worker for outline in outlines]
    trust = np.array([reliability.get(worker, USUAL_RELIABILITY) for worker in workers])
    voices = ((1 - USUAL_RELIABILITY) / (1 - trust).clip(0.03)).clip(0.2, 1.6)
    voices /= [workers.count(worker) for worker in workers]
    blank = np.array([not outline.patch.area for outline in outlines])
    ious = agreement(outlines).ious
    alike = (ious >= SAME_OBJECT_IOU) & ~blank
    care = _care(outlines, photo) / (1 - trust).clip(0.03) ** 0.5
    strays = np.array([_strays(each, outlines, others) for each in outlines])
    backing = ~blank * (alike @ np.where(strays, STRAY_VOICE * voices, voices))
    if expected:
        in_place = np.array([_touches(outline.patch, expected) for outline in outlines])
        backing = np.where(in_place, backing + BOX_VOICE, np.where(backing > BOX_VOICE, backing, 0))
    contenders = ~blank & (backing >= 0.99 * backing.max()) & (backing > 0)
    anchor = int(np.argmax(contenders * (ious @ (voices * care))))
    if BLANK_VOICE * voices[blank].sum() > max(backing[anchor], BOX_VOICE if expected else 0):
        # A blank is the laziest answer, so one alone is only a hint.
        doubt = 0.5 * float(np.prod((2 * (1 - trust[blank])).clip(0, 1)))
        return Votes((), np.zeros(0), float(voices[blank].sum() / voices.sum()), 0.0, 1 - 1.5 * doubt, True)
    if not contenders.any():
        return Votes((), np.zeros(0), 0.0, 0.0, 0.0)
    kept = np.flatnonzero(alike[anchor])
    # If another item was given this same outline, one of the two is likely a mistake.
    shared = max((_copies(outlines[anchor], item) for item in others), default=0)
    against = max(BLANK_VOICE * voices[blank].sum(), backing[~alike[anchor]].max(initial=0), shared)
    among = ious[np.ix_(kept, kept)]
    weights = (voices * care)[kept]
    weights *= (among @ weights / weights.sum()) ** 4
    pairs = np.outer(weights, weights) * ~np.eye(len(kept), dtype=bool)
    return Votes(
        [outlines[index] for index in kept.tolist()],
        (weights / weights.sum()).astype(np.float32),
        _certainty(float(backing[anchor]), float(against)),
        float((pairs * among).sum() / pairs.sum()) if len(kept) > 1 else 0.0,
        float(trust[kept].max()),
    )


def _certainty(backing: float, against: float) -> float:
    """Workers make the same mistakes, so each further voice adds less."""
    lead = (backing - 0.75 * against) / max(1, backing + against) ** 0.3
    return 1 / (1 + math.exp(-LOG_ODDS_A_VOICE * lead))


def _copies(outline: Outline, outlines: Sequence[Outline]) -> float:
    return sum(outline.patch.iou(each.patch) > COPY_IOU for each in outlines) / len(outlines)


def _touches(patch: Patch, expected: Patch) -> bool:
    return patch.overlap(expected) > SAME_OBJECT_IOU * patch.area or patch.iou(expected) > SAME_OBJECT_IOU / 2


def _strays(outline: Outline, own: Sequence[Outline], others: Sequence[Sequence[Outline]]) -> bool:
    """Whether this is rather an outline of another item in the same photo."""
    here = _copies(outline, own)
    return here <= 0.5 and any(_copies(outline, item) > here for item in others)


def _care(outlines: Sequence[Outline], photo: Array | None) -> Array:
    """Careful outlines have more vertices, and follow the photo's edges."""
    if len(outlines) < 2:
        return np.ones(len(outlines))
    vertices = np.array([sum(map(len, outline.polygons)) for outline in outlines], float)
    usual = np.median(vertices[vertices > 0]) if vertices.any() else 1
    care: Array = (np.where(vertices > 0, vertices, usual) / usual).clip(1 / 3, 2) ** 0.7
    if photo is not None and any(outline.patch.area for outline in outlines):
        fits = _edge_fits(outlines, photo)
        care *= (fits / fits.max()) ** 1.5
    return care


def _edge_fits(outlines: Sequence[Outline], photo: Array) -> Array:
    """The mean change of colour across each outline."""
    drawn = Window.spanning(outline.patch.window for outline in outlines if outline.patch.area)
    grid = Grid.over(drawn.grown(4).within(Window.of_image(photo.shape)), 4 * EDGE_CELLS)
    along_x, along_y = slopes(
        blur(grid.resample(photo[grid.window.slices]).astype(np.float32), 0.7 * max(1, grid.zoom))
    )
    fits = []
    for outline in outlines:
        normal_x, normal_y = slopes(grid.coverage(outline.patch))
        length = magnitude(normal_x, normal_y)
        rim = length > 0.05
        across = along_x[rim] * normal_x[rim, None] + along_y[rim] * normal_y[rim, None]
        change = np.linalg.norm(across, axis=1) / length[rim]
        fits.append((np.sqrt(change) @ length[rim]) / (length[rim].sum() + 1e-6))
    return np.array(fits).clip(1e-3)

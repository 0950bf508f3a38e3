"""What a consensus rule is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdops.pose.categories import Category
from crowdops.pose.poses import Bools, Floats, Ints, Poses
from crowdops.pose.symmetry import Symmetries, to_quaternions


@dataclass(frozen=True)
class Answers:
    """Answers sorted by item and then by age, at most one from each worker for an item.

    Items and workers are numbered from 0. `kind` gives each item's place in `categories`. A gold pose stands
    first among its item's answers, marked in `is_gold`, and all gold shares one worker number.
    """

    item: Ints
    worker: Ints
    poses: Poses
    iou_2d: Floats
    is_gold: Bools
    kind: Ints
    categories: list[Category]

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.item)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def rank(self) -> Ints:
        """Each answer's place among its item's, from 0."""
        return np.arange(len(self.item)) - self.starts[self.item]

    @cached_property
    def quaternions(self) -> Floats:
        return to_quaternions(self.poses.rotation)

    @cached_property
    def symmetries(self) -> Symmetries:
        """Of each item."""
        return Symmetries.of(self.categories)[self.kind]

    @cached_property
    def thresholds(self) -> tuple[Floats, Floats]:
        """Each item's `min_iou` and `max_angle`."""
        table = np.array([(category.min_iou, category.max_angle) for category in self.categories])
        return table[self.kind, 0], table[self.kind, 1]

    def total(self, values: Floats | Bools) -> Floats:
        """Each item's sum, along the last axis."""
        return sums(self.item, values, len(self.counts))

    def best(self, scores: Floats) -> Ints:
        """Each item's answer with the highest score; the earliest, in a tie."""
        rows = np.flatnonzero(scores == np.maximum.reduceat(scores, self.starts)[self.item])
        return rows[np.searchsorted(rows, self.starts)]

    def median(self, values: Floats) -> Floats:
        """Each item's lower median."""
        ordered: Floats = values[np.lexsort((values, self.item))]
        return ordered.take(self.starts + (self.counts - 1) // 2)


@dataclass(frozen=True)
class Verdicts:
    agreed: Bools
    """For each item, as are `poses` and `confidence`. An item that is not agreed still has a best guess."""
    poses: Poses
    confidence: Floats
    used: Bools
    """For each answer, as is `flipped`."""
    flipped: Bools
    reliability: Floats
    """For each worker, as is `noise`."""
    noise: Floats | None = None


def sums(groups: Ints, values: Floats | Bools, count: int) -> Floats:
    """The sum of `values` in each of `count` groups, along the last axis."""
    if values.ndim == 1:
        return np.bincount(groups, values, count).astype(np.float64, copy=False)
    return np.array([sums(groups, row, count) for row in values])


def runs(lengths: Ints) -> tuple[Ints, Ints]:
    """For runs of these lengths laid end to end: each element's run, and its place in that run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]

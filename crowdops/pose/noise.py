"""How far off each answer is likely to be, learnt from how answers differ. No truth is needed.

Each answer has five traits. Three are the log variances of its error: along the viewing ray, across it (both
as a share of the object's distance) and in rotation. Two are log odds: that it is careless, and that it is
flipped. A trait is a sum of effects of the category, the worker, the item and the answer's 2D IoU, and each
effect has a Gaussian prior. So a new worker starts as a typical one, and a tiny file leans on `TYPICAL`.
"""

from dataclasses import dataclass, field

import numpy as np

from crowdops.pose.answers import Answers, sums
from crowdops.pose.poses import Floats, Ints

ALONG, ACROSS, TURN, CARELESS, FLIPPED = range(5)
VARIANCES, ODDS, EVERY_TRAIT = slice(0, 3), slice(3, 5), slice(0, 5)
# Where learning starts: 4% of the distance along the ray, 1% across, 11 degrees; 5% careless, 8% flipped.
TYPICAL = np.array([*np.log([0.04**2, 0.01**2, 0.2**2]), -3.0, -2.4])[:, None]
# Errors follow Student's t with this many degrees of freedom.
TAIL = 5.0
MAX_STEP = 1.5


@dataclass
class Effect:
    """One number for each group and trait; or, if `shared`, one for each group that moves all its traits."""

    groups: Ints
    traits: slice
    spread: float
    """The prior's standard deviation."""
    shared: bool = False
    covariate: Floats | None = None
    values: Floats = field(init=False)

    def __post_init__(self) -> None:
        rows = 1 if self.shared else self.traits.stop - self.traits.start
        self.values = np.zeros((rows, self.groups.max() + 1))

    def step(self, slope: Floats, curvature: Floats) -> Floats:
        """Take a Newton step, and return how far it moves each answer's traits."""
        if self.shared:
            slope, curvature = slope.sum(axis=0, keepdims=True), curvature.sum(axis=0, keepdims=True)
        if self.covariate is not None:
            slope, curvature = slope * self.covariate, curvature * self.covariate**2
        count, pull = self.values.shape[1], self.spread**-2
        step = (sums(self.groups, slope, count) - pull * self.values) / (
            sums(self.groups, curvature, count) + pull
        )
        step = step.clip(-MAX_STEP, MAX_STEP)
        self.values += step
        moves = step.take(self.groups, axis=1)
        return moves if self.covariate is None else moves * self.covariate


class Noise:
    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self.traits = np.repeat(TYPICAL, len(answers.item), axis=1)
        self.flip_shares = np.full((4, len(answers.categories)), 1 / 3)
        """How each category's flips divide among the axes."""
        everyone, kind = np.zeros_like(answers.item), answers.kind[answers.item]
        self.crowd = Effect(everyone, EVERY_TRAIT, 1.0)
        self.category = Effect(kind, EVERY_TRAIT, 0.7)
        self.item = Effect(answers.item, VARIANCES, 0.7, shared=True)
        self.skill = Effect(answers.worker, VARIANCES, 0.8, shared=True)
        self.habits = Effect(answers.worker, ODDS, 1.2)
        knack = Effect(answers.worker, VARIANCES, 0.4)
        self.iou_lead = _standard_iou(answers, answers.item)
        """How far each answer's 2D IoU is above those of the item's other answers."""
        overlaps = [
            Effect(everyone, EVERY_TRAIT, 0.3, covariate=scores)
            for scores in (self.iou_lead, _standard_iou(answers, kind))
            if scores.any()
        ]
        self.effects = [self.crowd, self.category, *overlaps, self.skill, knack, self.habits, self.item]

    @property
    def variances(self) -> Floats:
        """(3, answers)"""
        variances: Floats = np.exp(self.traits[VARIANCES])
        return variances

    @property
    def rates(self) -> Floats:
        """(2, answers): the chances, before seeing the pose, that it is careless and flipped."""
        return np.where(self.answers.is_gold, 1e-6, _chance(self.traits[ODDS]))

    def typical_variances(self, with_item: bool) -> Floats:
        """(3, items): those of a typical worker's answer."""
        logs = (TYPICAL + self.crowd.values + self.category.values)[VARIANCES].take(self.answers.kind, axis=1)
        variances: Floats = np.exp(logs + self.item.values if with_item else logs)
        return variances

    def learn(self, slope: Floats, curvature: Floats) -> None:
        """One round of Fisher scoring, given the log likelihood's derivatives by each answer's traits."""
        slope = slope.copy()
        for effect in self.effects:
            moves = effect.step(slope[effect.traits], curvature[effect.traits])
            self.traits[effect.traits] += moves
            slope[effect.traits] -= curvature[effect.traits] * moves

    def workers(self) -> tuple[Floats, Floats]:
        """Each worker's reliability, and the size of their errors where a typical worker's is 1.

        Reliability is the chance of an answer that is not careless, not flipped, and within twice the
        usual error of a typical worker.
        """
        careless, flipped = _chance((TYPICAL + self.crowd.values)[ODDS] + self.habits.values)
        relative = np.exp(self.skill.values[0] / 2)
        return (1 - careless) * (1 - flipped) * chance_within(relative / 2), relative


def chance_within(errors: Floats) -> Floats:
    """That an error of this usual size is under 1, by the tail of Student's t in two dimensions."""
    chance: Floats = 1 - (1 + 2 / (TAIL * np.maximum(errors, 1e-9) ** 2)) ** (-TAIL / 2)
    return chance


def _chance(log_odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-log_odds.clip(-9, 4)))
    return chance


def _standard_iou(answers: Answers, groups: Ints) -> Floats:
    """2D IoU against its group's mean, in standard units; 0 where it is missing."""
    known, values = ~np.isnan(answers.iou_2d), np.nan_to_num(answers.iou_2d)
    means = sums(groups, values, 0) / np.maximum(sums(groups, known, 0), 1)
    offsets = (values - means[groups]) * known
    spread = np.sqrt((offsets**2).sum() / max(known.sum(), 1))
    scores: Floats = (offsets / max(spread, 0.03)).clip(-3, 3)
    return scores

"""The default consensus rule: a weighted, robust mean, and a test of whether another answer is worth it."""

from dataclasses import dataclass

import numpy as np

from crowdops.pose.answers import Answers, Verdicts
from crowdops.pose.comparison import FLOORS, Comparison, Viewpoints, fits, freedoms, vote_on_flips
from crowdops.pose.noise import ACROSS, ALONG, TAIL, TURN, Noise, chance_within
from crowdops.pose.poses import Bools, Floats, Poses, lengths
from crowdops.pose.symmetry import FLIPS, between, multiply, to_matrices

ROUNDS = 6
MIN_CONFIDENCE = 0.5
# The answers near the result must be this share of all, and this many times those that are flipped.
MIN_SUPPORT, MIN_MAJORITY = 0.4, 1.5
# One more answer is bought while it is expected to cut the error by this share of the category's tolerance,
# times the answers that the item already has. The rising price keeps hopeless items from draining the budget.
PRICE = 0.017
# The expected cut, in the same units, for each unit of chance that the result is in the wrong mode.
DOUBT = 0.45
# An answer counts e^TILT times more for each standard unit of 2D IoU. Comparing answers cannot learn this
# part: the photo is the only witness to an error that all workers share.
TILT = 0.35
# An answer whose Student's weight is under this differs from the result by about five standard deviations.
WILD = 0.2


@dataclass(frozen=True)
class Mean:
    center: Floats
    quaternion: Floats
    variances: Floats
    """(3, items): of the mean, in the units of `Noise`."""
    doubt: Floats
    """The chance that the truth is in another mode: flipped, or with the answers that were set aside."""
    careful: Floats
    flipped: Bools
    offsets: Floats
    """(3, answers): from the mean, in the units of `Noise`. Only the offset along the ray has a sign."""


def fuse(answers: Answers, max_answers: int) -> Verdicts:
    """Confidence is the chance that unlimited answers would move the pose by less than the tolerance."""
    comparison = Comparison(answers)
    noise, anchors = comparison.learn()
    mean = _robust_mean(answers, noise, anchors, comparison.views)
    size, size_variance = _mean_size(answers, noise, mean, comparison.views)
    poses = Poses(mean.center, size, to_matrices(mean.quaternion))

    min_iou, max_angle = answers.thresholds
    # A cube that is moved by this share of its edge has an IoU of min_iou with where it was.
    leeway = (1 - min_iou) / (1 + min_iou)
    tolerances = np.array([leeway * lengths(size) / comparison.views.distance, np.radians(max_angle)])

    def errors(variances: Floats) -> Floats:
        """(2, items): root mean square translation and rotation, in tolerances."""
        squares = variances * freedoms(answers.symmetries)
        shares: Floats = np.sqrt([squares[ALONG] + squares[ACROSS], squares[TURN]]) / tolerances
        return shares

    now = errors(mean.variances)
    after = errors(1 / (1 / mean.variances + 1 / noise.typical_variances(with_item=True)))
    gain = (now - after).sum(axis=0) + DOUBT * mean.doubt
    size_error = np.sqrt(size_variance) / -np.log(np.maximum(min_iou, 1e-9))
    confidence = (1 - mean.doubt) * chance_within(np.vstack([now, size_error])).prod(axis=0)
    used = mean.careful > 0.5
    flipped = mean.flipped & used
    support = answers.total(used & _near(answers, mean, size, comparison.views))
    supported = (support >= np.maximum(2, MIN_SUPPORT * answers.counts)) & (
        support >= MIN_MAJORITY * answers.total(flipped)
    )
    finished = (gain < PRICE * answers.counts) | (answers.counts >= max_answers)
    agreed = supported & finished & (confidence >= MIN_CONFIDENCE)
    return Verdicts(agreed, poses, confidence * supported, used, flipped, *noise.workers())


def _near(answers: Answers, mean: Mean, size: Floats, views: Viewpoints) -> Bools:
    """Which answers are plainly of the same object, the same way up.

    These limits are loose, but they are not learnt: a crowd that is all noise must not seem to agree.
    """
    item, diagonal = answers.item, lengths(size) / views.distance
    angle = np.radians(
        np.where(answers.symmetries.spin > 0, 60, 75)
    )  # an axis alone lines up by luck more often
    limits = np.array([np.maximum(diagonal, 0.25), 0.6 * diagonal, 2 * np.sin(angle / 2)])
    scale = np.log(answers.poses.size / size[item]).mean(axis=1)
    within: Bools = np.logical_and.reduce(np.abs(mean.offsets) < limits.take(item, axis=1))
    within &= ~mean.flipped & (np.abs(scale) < np.log(1.5))
    return within


def _robust_mean(answers: Answers, noise: Noise, anchors: Floats, views: Viewpoints) -> Mean:
    """Iteratively reweighted, from each item's best anchor. Flipped answers count, turned back."""
    item, symmetries = answers.item, answers.symmetries[answers.item]
    start = answers.best(anchors)
    center, quaternion = answers.poses.center[start], answers.quaternions[:, start]
    own, freedom = noise.variances, freedoms(symmetries)
    typical = noise.typical_variances(with_item=False).take(item, axis=1)
    careless_rate, flip_rate = noise.rates
    variances = own[:, start]
    flip_chance = np.full(len(item), 0.5)
    # An answer this far to the side is of something else, however well it is turned.
    beside = ((lengths(answers.poses.size[start]) / views.distance) ** 2)[item]
    tilt = np.exp(TILT * noise.iou_lead)
    for _ in range(ROUNDS):
        along, across = views.split(answers.poses.center - center[item], item)
        turn = between(quaternion.take(item, axis=1), answers.quaternions)
        flip = symmetries.closeness(turn).argmax(axis=0)
        rest = symmetries.remainder(turn, flip)
        squares = np.array([along**2, (across**2).sum(axis=0), 4 * (rest[1:] ** 2).sum(axis=0)]) + FLOORS
        fit = fits(squares, own + variances.take(item, axis=1), typical, freedom, flip_chance)
        careful = 1 - careless_rate / ((1 - careless_rate) * fit.odds + careless_rate)
        careful[(squares[ACROSS] > beside) & (fit.weights[ACROSS] < 0.5)] *= 1e-3
        votes = vote_on_flips(answers, noise, flip, careful * fit.oriented)
        way_up = votes.argmax(axis=0)
        flipped = np.take_along_axis(symmetries.looks, (flip ^ way_up[item])[None], axis=0)[0] > 0
        flip_chance = np.where(flipped, flip_rate / 2, 1 - flip_rate)
        weights = careful * fit.weights / own
        weights[ALONG] *= fit.placed
        weights[TURN] *= fit.oriented
        weights += 1e-12
        variances = 1 / answers.total(weights)
        weights[ACROSS:] *= tilt
        shift = answers.total(weights[ALONG] * along) / answers.total(weights[ALONG])
        sideways = answers.total(weights[ACROSS] * across) / answers.total(weights[ACROSS])
        center = center + (shift[:, None] * views.ray + sideways.T) * views.distance[:, None]
        step = answers.total(weights[TURN] * rest)
        quaternion = multiply(multiply(quaternion, step / lengths(step.T)), 1.0 * (way_up == FLIPS))
    follows = careful * fit.placed * fit.oriented * (fit.weights.min(axis=0) > WILD)
    rivals = answers.total(anchors * (follows < 0.5))
    doubt = 1 - votes.max(axis=0) * (1 - rivals.clip(0, 1))
    return Mean(
        center,
        quaternion,
        variances,
        doubt,
        careful,
        flipped,
        np.vstack([along - shift[item], np.sqrt(squares[ACROSS:])]),
    )


def _mean_size(answers: Answers, noise: Noise, mean: Mean, views: Viewpoints) -> tuple[Floats, Floats]:
    """Each item's size, and the variance of the logarithm of its volume.

    Someone who puts the object too far away makes it as much too large. How strongly this crowd does so is
    measured, and each size is brought to the agreed depth before it is averaged.
    """
    item, logs = answers.item, np.log(answers.poses.size.T)
    rebase = views.distance / np.maximum(lengths(mean.center), views.distance / 2)
    farther = np.log1p((mean.offsets[ALONG] * rebase[item]).clip(-0.9, 9))
    trust = (mean.careful + 1e-9) / noise.variances[ALONG]
    trust /= answers.total(trust)[item]

    def offsets(values: Floats, shares: Floats) -> Floats:
        return values - answers.total(shares * values).take(item, axis=-1)

    depth, scale = offsets(farther, trust), offsets(logs.mean(axis=0), trust)
    reach = trust / (depth**2 + noise.variances[ALONG])
    coupling = np.clip((reach * depth * scale).sum() / ((reach * depth**2).sum() + 1e-9), 0, 1)
    logs = logs - coupling * farther
    shares = trust
    for _ in range(ROUNDS):
        squares = (offsets(logs, shares) ** 2).sum(axis=0)
        usual = np.median(squares[answers.counts[item] > 1]) if answers.counts.max() > 1 else 0
        shares = trust / (TAIL * min(usual, 0.1) + squares + 1e-8)
        shares /= answers.total(shares)[item]
    volumes = offsets(logs.sum(axis=0), shares)
    spread = answers.total(np.sqrt(shares * trust) * volumes**2)
    return np.exp(answers.total(shares * logs)).T.copy(), spread / np.maximum(
        answers.total(mean.careful) - 1, 1
    )

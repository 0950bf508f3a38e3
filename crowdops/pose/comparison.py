"""Judging answers by comparing them in pairs: who is careless, who is flipped, and how noisy the rest are."""

from dataclasses import dataclass

import numpy as np

from crowdops.pose.answers import Answers, runs, sums
from crowdops.pose.noise import ALONG, CARELESS, FLIPPED, TAIL, TURN, VARIANCES, Noise
from crowdops.pose.poses import Floats, Ints, Poses, dots, lengths
from crowdops.pose.symmetry import FLIPS, Symmetries, between

# Only an item's first answers are tried as its anchor, so the work stays linear in the answers.
MAX_ANCHORS = 10
# A careless answer's position has this many times a typical one's variance. Its rotation is anything.
CARELESS_SPREAD = 40.0
# The chance that an otherwise careful answer has a rotation that means nothing; and the same for its depth.
LOST = 0.02
# Squared differences below these are rounding. They keep a crowd of identical answers from dividing by zero.
FLOORS = np.array([[1e-4**2], [1e-4**2], [1e-3**2]])
ROUNDS = 12


@dataclass(frozen=True)
class Viewpoints:
    """For each item, the unit ray from the camera and the distance along it."""

    ray: Floats
    distance: Floats

    @classmethod
    def of(cls, poses: Poses) -> "Viewpoints":
        distance = lengths(poses.center)
        ray = np.where(distance[:, None] > 0, poses.center / np.maximum(distance, 1e-300)[:, None], (0, 0, 1))
        return cls(ray, np.maximum(distance, lengths(poses.size)))

    def split(self, offsets: Floats, item: Ints) -> tuple[Floats, Floats]:
        """Offsets (N, 3) as shares of the distance: along the ray (N,), and across it (3, N)."""
        ray, relative = self.ray[item], offsets / self.distance[item, None]
        along = dots(relative, ray)
        return along, np.ascontiguousarray((relative - along[:, None] * ray).T)


@dataclass(frozen=True)
class Fits:
    """How well differences fit the noise expected of them."""

    odds: Floats
    """The likelihood if the answer is careful, over that if it is careless."""
    careless_density: Floats
    """The logarithm of the latter."""
    placed: Floats
    """The chance that a careful answer's depth is not lost."""
    oriented: Floats
    """The same for its rotation."""
    weights: Floats
    """(3, N): Student's weights, near 1 for a usual difference and near 0 for a wild one."""


def freedoms(symmetries: Symmetries) -> Floats:
    """(3, N): the dimensions of the error along the ray, across it, and in rotation."""
    ones = np.ones(len(symmetries.spin))
    return np.array([ones, 2 * ones, 3.0 - (symmetries.spin > 0)])


def fits(squares: Floats, variances: Floats, typical: Floats, freedom: Floats, flip_chance: Floats) -> Fits:
    """`squares` are squared differences, and `flip_chance` the prior of the flip that was undone."""

    def log_density(spread: Floats, rows: slice) -> tuple[Floats, Floats]:
        stretch = 1 + squares[rows] / (TAIL * spread)
        # Single precision is plenty, and its logarithm is several times as fast.
        width, tail = np.log(spread, dtype=np.float32), np.log(stretch, dtype=np.float32)
        logs = freedom[rows] * (width + tail) + TAIL * tail
        return -0.5 * logs, stretch

    careful, stretch = log_density(variances, VARIANCES)
    careless = log_density(CARELESS_SPREAD * typical[:TURN], slice(0, TURN))[0]
    depth_odds, across_odds = np.exp((careful[:TURN] - careless).clip(-40, 40))
    # Against a uniform rotation: the volume of all rotations (8 pi^2) or axes (4 pi), times t's constant.
    turn_odds = np.where(freedom[TURN] > 2, 5.4, 2.0) * flip_chance * np.exp(careful[TURN])
    return Fits(
        odds=(depth_odds + LOST) * across_odds * (turn_odds + LOST),
        careless_density=careless.sum(axis=0),
        placed=depth_odds / (depth_odds + LOST),
        oriented=turn_odds / (turn_odds + LOST),
        weights=(1 + freedom / TAIL) / stretch,
    )


def vote_on_flips(answers: Answers, noise: Noise, flip: Ints, trust: Floats) -> Floats:
    """(4, items): the chance of each flip being the true way up, given each answer's `flip` from one base."""
    symmetries = answers.symmetries
    looks = np.take_along_axis(symmetries.looks.take(answers.item, axis=1), flip ^ FLIPS, axis=0)
    rate = noise.rates[1]
    chances = np.where(looks == 0, 1 - rate, rate * noise.flip_shares[looks, answers.kind[answers.item]])
    scores = answers.total(np.log(trust * chances + (1 - trust) / 4))
    votes: Floats = np.exp(scores - scores.max(axis=0)) * (symmetries.looks == FLIPS)
    votes /= votes.sum(axis=0)
    return votes


class Comparison:
    """Every answer against each of its item's anchors. An anchor is an answer supposed to be careful."""

    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self.later, place = runs(np.minimum(answers.rank, MAX_ANCHORS))
        self.item = answers.item[self.later]
        self.earlier = answers.starts[self.item] + place
        poses, symmetries = answers.poses, answers.symmetries[self.item]
        distances = lengths(poses.center)
        self.views = Viewpoints.of(
            poses[answers.best(-np.abs(distances - answers.median(distances)[answers.item]))]
        )
        along, across = self.views.split(poses.center[self.later] - poses.center[self.earlier], self.item)
        ends = (answers.quaternions.take(rows, axis=1) for rows in (self.earlier, self.later))
        closeness = symmetries.closeness(between(*ends))
        self.flip = np.take_along_axis(symmetries.looks, closeness.argmax(axis=0)[None], axis=0)[0]
        self.squares = np.array([along**2, (across**2).sum(axis=0), 4 - 4 * closeness.max(axis=0)]) + FLOORS
        self.freedom = freedoms(symmetries)

    def learn(self) -> tuple[Noise, Floats]:
        """The crowd's noise, and each answer's chance of being the right anchor for its item."""
        noise = Noise(self.answers)
        for _ in range(ROUNDS):
            variances = noise.variances
            ends = variances.take(self.earlier, axis=1), variances.take(self.later, axis=1)
            pairs = self._fits(noise, ends[0] + ends[1])
            anchors, careful, both_careful = self._weigh_anchors(noise, pairs)
            slope, curvature = np.zeros((2, *noise.traits.shape))
            slope[VARIANCES], curvature[VARIANCES] = self._variance_scores(ends, pairs, both_careful)
            flipped, telling = self._flips(noise, pairs, anchors, careful)
            judged = (self.answers.counts > 1)[self.answers.item] & ~self.answers.is_gold
            evidence = {CARELESS: (1 - careful, judged), FLIPPED: (flipped, judged * telling)}
            for (trait, (seen, weight)), rate in zip(evidence.items(), noise.rates, strict=True):
                slope[trait], curvature[trait] = (
                    weight * (seen - rate),
                    weight * np.maximum(rate * (1 - rate), 0.03),
                )
            noise.learn(slope, curvature)
        return noise, anchors

    def _to_answers(self, of_earlier: Floats, of_later: Floats) -> Floats:
        count = len(self.answers.item)
        return sums(self.earlier, of_earlier, count) + sums(self.later, of_later, count)

    def _fits(self, noise: Noise, variances: Floats) -> Fits:
        rate = noise.rates[1]
        first, second = rate[self.earlier], rate[self.later]
        one_flipped = first + second - 2 * first * second
        shares = noise.flip_shares[self.flip, self.answers.kind[self.item]]
        flip_chance = np.where(self.flip == 0, 1 - one_flipped, one_flipped * shares)
        typical = noise.typical_variances(with_item=False).take(self.item, axis=1)
        return fits(self.squares, variances, typical, self.freedom, flip_chance)

    def _weigh_anchors(self, noise: Noise, pairs: Fits) -> tuple[Floats, Floats, Floats]:
        """The chances that an answer is the anchor, that it is careful, and that both of a pair are."""
        answers, rate = self.answers, noise.rates[0]
        # For each end of a pair, supposing that the other end is the anchor.
        careless = rate[self.earlier], rate[self.later]
        likely = [(1 - chance) * pairs.odds + chance for chance in careless]
        follows = [1 - chance / total for chance, total in zip(careless, likely, strict=True)]
        logs = [np.log(total) + pairs.careless_density for total in likely]
        # Each member of a cluster would make the same case, so they share it.
        members = 1 + self._to_answers(follows[1], follows[0])
        scores = self._to_answers(logs[1], logs[0]) + np.log((1 - rate) / members)
        scores[answers.rank >= MAX_ANCHORS] = -np.inf
        anchors = np.exp(scores - np.maximum.reduceat(scores, answers.starts)[answers.item])
        anchors /= answers.total(anchors)[answers.item]
        careful = anchors + self._to_answers(
            anchors[self.later] * follows[0], anchors[self.earlier] * follows[1]
        )
        both = np.minimum(careful[self.earlier] * follows[1], careful[self.later] * follows[0])
        return anchors, careful.clip(0, 1), both

    def _variance_scores(
        self, ends: tuple[Floats, Floats], pairs: Fits, careful: Floats
    ) -> tuple[Floats, Floats]:
        # n answers make n(n-1)/2 pairs, but hold only n-1 independent differences.
        counts = self.answers.counts[self.item]
        weight = careful * np.maximum(2 / counts, 1 / MAX_ANCHORS) / (ends[0] + ends[1]) / 2
        weight[ALONG] *= pairs.placed
        weight[TURN] *= pairs.oriented
        slope = weight * (pairs.weights * self.squares / (ends[0] + ends[1]) - self.freedom)
        curvature = weight * self.freedom * TAIL / (TAIL + self.freedom + 2)
        return self._to_answers(slope * ends[0], slope * ends[1]), self._to_answers(
            curvature * ends[0], curvature * ends[1]
        )

    def _flips(self, noise: Noise, pairs: Fits, anchors: Floats, careful: Floats) -> tuple[Floats, Floats]:
        """Each answer's chance of being flipped, and of its rotation telling. Updates the flips' shares."""
        answers = self.answers
        anchor = answers.best(anchors)[self.item]
        rows = np.flatnonzero((self.earlier == anchor) | (self.later == anchor))
        others = self.earlier[rows] + self.later[rows] - anchor[rows]
        flip, telling = np.zeros_like(answers.item), careful * (1 - LOST)
        flip[others], telling[others] = self.flip[rows], careful[others] * pairs.oriented[rows]
        votes = vote_on_flips(answers, noise, flip, telling).take(answers.item, axis=1)
        chances = np.take_along_axis(votes, flip ^ FLIPS, axis=0)  # of the answer having made each flip
        looks = answers.symmetries.looks.take(answers.item, axis=1)
        kinds = len(answers.categories)
        tally = np.bincount(
            (looks * kinds + answers.kind[answers.item]).ravel(), (chances * telling).ravel(), 4 * kinds
        )
        tally = tally.reshape(4, kinds) + 1
        noise.flip_shares = tally / tally[1:].sum(axis=0)
        return (chances * (looks > 0)).sum(axis=0), telling

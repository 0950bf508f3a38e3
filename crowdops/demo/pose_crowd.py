"""A simulated crowd that annotates poses, calibrated to the one in the IDEO thesis.

There, a first answer was 5.7 cm and 39 degrees from an expert's, and the thesis's rule settled three quarters
of the items at 5.9 answers an item. Workers here differ in skill and in how much they do. Some are often
careless, all sometimes flip an object, and each item misleads everyone in the same way.
"""

import numpy as np
from numpy.random import Generator

from crowdops.formats.poses import PoseTable
from crowdops.pipelines.consensus import Consensus, run_consensus
from crowdops.pose.categories import RuleName, find_category
from crowdops.pose.poses import Floats, Ints, Poses, lengths
from crowdops.pose.shapes import TYPICAL_SIZES
from crowdops.pose.symmetry import FLIPS, degrees, multiply, to_matrices, to_quaternions

CATEGORY_SHARES = {
    "bottle": 0.2,
    "bowl": 0.16,
    "cup": 0.2,
    "knife": 0.1,
    "spoon": 0.1,
    "fork": 0.08,
    "phone": 0.16,
}
# Standard deviations for a typical worker: depth and size as shares, position across the ray in metres,
# and rotation in radians about each axis.
DEPTH, ACROSS, SIZE, TURN = 0.04, 0.016, 0.06, 0.18
# The same, for the error that all workers share on an item.
SHARED_DEPTH, SHARED_ACROSS, SHARED_TURN = 0.048, 0.008, 0.32
CARELESS_FACTOR = 4.0


class PoseCrowd:
    """Workers `W0000`, `W0001`... and true poses for items `pose-00000`, `pose-00001`..."""

    def __init__(self, items: int, workers: int = 70, seed: int = 0) -> None:
        self.random = random = np.random.default_rng(seed)
        self.workers = [f"W{number:04}" for number in range(workers)]
        self.skill = random.lognormal(0, 0.35, workers)
        self.careless_rate = np.where(np.arange(workers) % 8 == 5, random.uniform(0.3, 0.7, workers), 0.02)
        self.flip_rate = random.beta(2, 34, workers)
        self.activity = random.lognormal(0, 0.8, workers)

        names = random.choice(list(CATEGORY_SHARES), items, p=list(CATEGORY_SHARES.values())).tolist()
        direction = np.column_stack([random.uniform(-0.35, 0.35, (items, 2)), np.ones(items)])
        center = direction * random.uniform(0.4, 0.9, (items, 1))
        size = np.array([TYPICAL_SIZES[name] for name in names]) * random.lognormal(0, 0.15, (items, 1))
        poses = Poses(center, size, to_matrices(random.normal(size=(4, items))))
        ids = [f"pose-{number:05}" for number in range(items)]
        self.truth = PoseTable(ids, [""] * items, names, poses, np.full(items, np.nan))
        self.is_round = np.array([find_category(name).symmetry == "round" for name in names])
        self.difficulty = random.lognormal(0, 0.45, items)
        self.seeming = _disturbed(random, poses, np.ones(items), SHARED_DEPTH, SHARED_ACROSS, SHARED_TURN)[0]

    def answer(self, items: Ints, workers: Ints) -> PoseTable:
        """A fresh answer for each pair of an item's number and a worker's."""
        random, count = self.random, len(items)
        careless = random.random(count) < self.careless_rate[workers]
        scale = self.skill[workers] * self.difficulty[items] * np.where(careless, CARELESS_FACTOR, 1)
        poses, visible_error = _disturbed(random, self.seeming[items], scale, DEPTH, ACROSS, TURN)
        flip = random.integers(1, 4, count) * (random.random(count) < self.flip_rate[workers])
        spin = random.uniform(-np.pi, np.pi, count) * self.is_round[items]
        quaternions = multiply(to_quaternions(poses.rotation), 1.0 * (flip == FLIPS))
        quaternions = multiply(quaternions, _quaternions(np.outer(spin, (0, 1, 0))))
        size = poses.size * random.lognormal(0, SIZE, (count, 3))
        size[:, 2] = np.where(self.is_round[items], size[:, 0], size[:, 2])
        return PoseTable(
            item=[self.truth.item[item] for item in items],
            worker=[self.workers[worker] for worker in workers],
            category=[self.truth.category[item] for item in items],
            poses=Poses(poses.center, size, to_matrices(quaternions)),
            iou_2d=(0.85 * np.exp(-visible_error) + random.normal(0, 0.08, count)).clip(0.3, 1).round(3),
        )

    def pool(self, per_item: int) -> PoseTable:
        """So many answers for each item in turn, each from a different worker. Busy workers come up more."""
        items = len(self.truth)
        queue = self.random.exponential(size=(items, len(self.workers))) / self.activity
        return self.answer(np.repeat(np.arange(items), per_item), queue.argsort(axis=1)[:, :per_item].ravel())


def collect(pool: PoseTable, rule: RuleName) -> Consensus:
    """Run a campaign on a pool with equally many answers for each item in turn.

    It starts from two answers an item, and draws one more for each item that needs one, until none does.
    """
    items = len(set(pool.item))
    per_item, drawn = len(pool) // items, np.full(items, 2)
    while True:
        rows = np.flatnonzero(np.arange(per_item) < drawn[:, None]).tolist()
        result = run_consensus(pool.take(rows), rule=rule, max_answers=per_item)
        wanted = np.array([item.status == "needs_more" for item in result.items])
        if not wanted.any():
            return result
        drawn += wanted


def _disturbed(
    random: Generator, poses: Poses, scale: Floats, depth: float, across: float, turn: float
) -> tuple[Poses, Floats]:
    """Poses with errors added, and how much of each error would show in the photo."""
    ray = poses.center / lengths(poses.center)[:, None]
    sideways = np.cross(ray, random.normal(0, across, ray.shape)) * scale[:, None]
    # Depth and scale err together, which leaves the outline where it was.
    farther = np.exp(random.normal(0, depth, len(ray)) * scale)[:, None]
    tilt = _quaternions(random.normal(0, turn, ray.shape) * scale[:, None])
    rotation = to_matrices(multiply(tilt, to_quaternions(poses.rotation)))
    visible = 2 * lengths(sideways) / lengths(poses.size) + degrees(tilt) / 150
    return Poses((poses.center + sideways) * farther, poses.size * farther, rotation), visible


def _quaternions(rotation_vectors: Floats) -> Floats:
    half = lengths(rotation_vectors) / 2
    return np.vstack([np.cos(half), rotation_vectors.T * np.sinc(half / np.pi) / 2])

"""A second simulated crowd, built to differ from the demo's wherever it can, and sharing no code with it.

Errors are Laplace and in metres, and do not grow with distance. Scale follows depth only in part. There are
hundreds of workers, most of whom do little, each with a bias in depth. Spammers hand in the initial pose, or
any pose. A quarter of the objects are half hidden, and much harder. Flips depend on the item, and go about
one axis. `iou_2d` is mostly noise, and sometimes missing.
"""

import numpy as np
from scipy.spatial.transform import Rotation

SIZES = {
    "bottle": (0.08, 0.25, 0.08),
    "bowl": (0.18, 0.08, 0.18),
    "cup": (0.09, 0.11, 0.09),
    "knife": (0.03, 0.24, 0.015),
    "spoon": (0.04, 0.17, 0.025),
    "fork": (0.03, 0.18, 0.025),
    "cell phone": (0.075, 0.15, 0.012),
}
ROUND = ("bottle", "bowl", "cup")


WORKERS = 400
# Laplace scales, in metres and radians.
DEPTH, ACROSS, TURN, SHARED_SHIFT, SHARED_TURN = 0.014, 0.012, 0.09, 0.0105, 0.135
FLIPS = 0.09
HIDDEN_SHARE, HIDDEN_FACTOR = 0.25, 2.5


def other_crowd(items: int, per_item: int, seed: int) -> tuple[list[dict], list[dict]]:
    """True poses, and `per_item` answers for each item in turn."""
    random = np.random.default_rng(seed)
    activity = 1 / np.arange(5, WORKERS + 5)
    skill = random.choice([0.6, 1.0, 1.8], (WORKERS, 2), p=[0.3, 0.45, 0.25])  # position, rotation
    lean = random.normal(0, DEPTH / 3, WORKERS)
    spammer = np.arange(WORKERS) % 13 == 5
    truth, answers = [], []
    for number in range(items):
        name = random.choice(list(SIZES)).item()
        center = np.array([*random.normal(0, 0.15, 2), random.uniform(0.35, 1.2)])
        size = np.multiply(SIZES[name], random.uniform(0.8, 1.25))
        rotation = Rotation.random(rng=random)
        item = {"item": f"item{number}", "category": name}
        truth.append(item | _pose(center, size, rotation.as_matrix()))

        who = random.choice(WORKERS, per_item, replace=False, p=activity / activity.sum())
        scale = skill[who] * (HIDDEN_FACTOR if random.random() < HIDDEN_SHARE else 1)
        distance = np.linalg.norm(center)
        deeper = (random.laplace(0, DEPTH, per_item) * scale[:, 0] + lean[who]) / distance
        centers = center * (1 + deeper[:, None]).clip(0.2) + random.laplace(0, SHARED_SHIFT, 3)
        centers += random.laplace(0, ACROSS, (per_item, 3)) * scale[:, :1]
        sizes = size * np.exp(0.7 * deeper[:, None] + random.laplace(0, 0.05, (per_item, 3)))
        wobble = random.laplace(0, TURN, (per_item, 3)) * scale[:, 1:] * (1, 1.4, 0.7)
        flipped = random.random(per_item) < random.beta(0.8, 0.8 / FLIPS - 0.8)
        spin = random.uniform(0, 2 * np.pi, per_item) * (name in ROUND)
        turned = Rotation.from_rotvec(random.laplace(0, SHARED_TURN, 3)) * rotation
        turned *= Rotation.from_rotvec(wobble) * Rotation.from_rotvec(np.outer(flipped, (0, 0, np.pi)))
        matrices = (turned * Rotation.from_rotvec(np.outer(spin, (0, 1, 0)))).as_matrix()
        for turn, worker in enumerate(who):
            pose = _pose(centers[turn], sizes[turn], matrices[turn])
            if spammer[worker] and random.random() < 0.7:
                if worker % 3:
                    anywhere = center + random.uniform(-0.15, 0.15, 3)
                    pose = _pose(
                        anywhere, size * random.uniform(0.5, 2), Rotation.random(rng=random).as_matrix()
                    )
                else:
                    pose = _pose(center / distance, SIZES[name], np.eye(3))
            if random.random() < 0.9:
                pose["iou_2d"] = float(
                    np.clip(random.normal(0.7 - 0.1 * np.abs(wobble[turn]).sum(), 0.12), 0, 1)
                )
            answers.append(item | {"worker": f"worker{worker}"} | pose)
    return truth, answers


def _pose(*arrays: object) -> dict:
    return dict(zip(("center", "size", "rotation"), (np.round(a, 6).tolist() for a in arrays), strict=True))

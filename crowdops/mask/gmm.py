"""Gaussian mixtures, fitted by expectation-maximisation."""

import numpy as np

from crowdops.mask.patch import Array

MAX_SAMPLES = 600
ROUNDS = 6


def log_density(samples: Array, points: Array, components: int, least_spread: float) -> Array:
    """Fit a mixture to `samples`, and give its log density at `points`. Both are N x dimensions."""
    samples = samples[:: len(samples) // MAX_SAMPLES + 1].astype(float)
    components = max(1, min(components, len(samples) // 5))
    ranks = samples[:, 0].argsort().argsort()
    shares = np.eye(components)[:, ranks * components // len(samples)]
    for turn in range(1, ROUNDS + 1):
        sizes = shares.sum(axis=1) + 1e-9
        means = shares @ samples / sizes[:, None]
        offsets = samples - means[:, None]
        covariances = (shares[..., None] * offsets).transpose(0, 2, 1) @ offsets / sizes[:, None, None]
        roots = np.linalg.cholesky(np.linalg.inv(covariances + least_spread**2 * np.eye(samples.shape[1])))
        scales = np.log(sizes / len(samples)) + np.log(np.linalg.det(roots / np.sqrt(2 * np.pi)))
        whitened = (points - means[:, None] if turn == ROUNDS else offsets) @ roots
        logs = scales[:, None] - 0.5 * np.einsum("knd,knd->kn", whitened, whitened)
        peak = logs.max(axis=0)
        shares = np.exp(logs - peak)
        total = shares.sum(axis=0)
        shares /= total
    return np.asarray(peak + np.log(total))

"""Whether a depth camera really saw an object. Glass and metal leave holes, noise, or whatever is behind."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdops.pose.poses import Bools, Floats

MIN_POINTS = 30
MIN_COVERAGE = 0.6
# As a share of the depth: how far a pixel typically lies from the mean of its two neighbours.
MAX_ROUGHNESS = 0.01
# Nothing is this many times deeper than its mask is wide, unless the mask has caught the background.
MAX_ELONGATION = 3.0
# Metres. Thinner than a phone, so one that lies on a table still stands out from it.
FLUSH = 0.004
MARGIN = 8


@dataclass(frozen=True)
class DepthTrust:
    trusted: bool
    coverage: float
    """The share of the mask that has a depth."""
    reason: str = ""
    """Why not, where it is not trusted."""


def judge_depth(depth: NDArray[np.floating], mask: Bools, intrinsics: Floats) -> DepthTrust:
    """Needs no pose. `depth` is in metres, 0 where nothing was measured."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    window = np.s_[
        max(top - MARGIN, 0) : top + height + MARGIN, max(left - MARGIN, 0) : left + width + MARGIN
    ]
    z, mask = depth[window].astype(np.float64), mask[window]
    seen = mask & (z > 0)
    coverage = round(float(seen.sum() / max(mask.sum(), 1)), 3)

    def distrust(reason: str) -> DepthTrust:
        return DepthTrust(False, coverage, reason)

    if coverage < MIN_COVERAGE:
        return distrust(f"only {coverage:.0%} of the mask has depth")
    if seen.sum() < MIN_POINTS:
        return distrust(f"only {seen.sum()} pixels of the mask have depth")
    near, middle, far = np.quantile(z[seen], (0.1, 0.5, 0.8))
    if _roughness(z, seen) > MAX_ROUGHNESS * middle:
        return distrust("the depth in the mask is too noisy")
    if far - near > MAX_ELONGATION * near * np.hypot(width, height) / intrinsics[0, 0] + 0.03:
        return distrust("the depth in the mask is spread too far to be one object")
    if _is_flush(z, mask):
        return distrust("the depth in the mask is that of the surface behind it")
    return DepthTrust(True, coverage)


def _roughness(z: Floats, seen: Bools) -> float:
    bends = [
        np.abs(values[1:-1] - (values[:-2] + values[2:]) / 2)[known[:-2] & known[1:-1] & known[2:]]
        for values, known in ((z, seen), (z.T, seen.T))
    ]
    every = np.concatenate(bends)
    return float(np.median(every)) if len(every) else np.inf


def _is_flush(z: Floats, mask: Bools) -> bool:
    """Whether the plane that surrounds the mask carries on through it."""
    distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3)
    ring, inside = (distance > 2) & (distance <= MARGIN) & (z > 0), mask & (z > 0)
    if ring.sum() < MIN_POINTS:
        return False
    around, within = (np.column_stack([*np.nonzero(part), np.ones(part.sum())]) for part in (ring, inside))
    weights = np.ones(len(around))
    for _ in range(5):  # On a plane, one over the depth is linear in the pixel's position.
        plane = np.linalg.lstsq(around * weights[:, None], weights / z[ring], rcond=None)[0]
        weights = 1 / np.hypot(FLUSH, (around @ plane * z[ring] - 1) * z[ring])
    gaps = [np.abs(at @ plane * z[part] - 1) * z[part] for at, part in ((around, ring), (within, inside))]
    # On a plane, the sensor's own noise shows in the ring. Past three times FLUSH the ring is no plane.
    allowed = np.clip(2.5 * np.median(gaps[0]), FLUSH, 3 * FLUSH)
    return bool(all(np.quantile(gap, 0.7) < allowed for gap in gaps))

"""The pose that a worker starts from: upright, centred on the mask, at a given size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdops.pose.camera import back_project
from crowdops.pose.poses import Bools, Floats, Poses

CAMERA_DOWN = np.array([0.0, 1.0, 0.0])
# The share of the mask that is left out at each side, so that stray pixels do not move its middle.
STRAYS = 0.005


def start_pose(
    depth: NDArray[np.floating],
    mask: Bools,
    intrinsics: Floats,
    size: Floats,
    gravity: Floats | None = None,
    depth_trusted: bool = True,
) -> dict[str, Any]:
    """`center`, `size` and `rotation` as plain lists. `depth` is in metres, 0 where nothing was measured."""
    center = object_center(depth, mask, intrinsics, size, depth_trusted)
    return Poses(center[None], np.asarray(size, np.float64)[None], upright(center, gravity)[None]).dicts()[0]


def object_center(
    depth: NDArray[np.floating], mask: Bools, intrinsics: Floats, size: Floats, depth_trusted: bool = True
) -> Floats:
    """On the ray through the mask's middle: just behind its surface, or where `size` would fill it."""
    low, high = mask_bounds(mask)
    span = (high - low) / intrinsics.diagonal()[:2]
    measured = depth[mask]
    measured = measured[measured > 0]
    if depth_trusted and len(measured):
        surface = float(np.median(measured))
        distance = surface + 0.4 * min(np.min(size), span.min() * surface)
    else:
        distance = np.hypot(*np.sort(size)[1:]) / np.hypot(*span)
        if len(measured):  # What shows through glass lies behind it.
            distance = min(distance, float(np.quantile(measured, 0.9)))
    center: Floats = back_project((low + high)[None] / 2, np.array([distance]), intrinsics)[0]
    return center


def mask_bounds(mask: Bools) -> Floats:
    """[[left, top], [right, bottom]], with pixel centres at whole numbers."""
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    bounds: Floats = np.quantile([columns, rows], (STRAYS, 1 - STRAYS), axis=1) + np.array([[-0.5], [0.5]])
    return bounds


def upright(center: Floats, gravity: Floats | None = None) -> Floats:
    """The rotation whose y points against gravity (or up the picture), and whose z faces the camera."""
    up = -(CAMERA_DOWN if gravity is None else gravity / np.linalg.norm(gravity))
    # From straight above or below, no side faces the camera, so the bottom of the picture stands in.
    right = next(
        side for toward in (-center, CAMERA_DOWN) if np.linalg.norm(side := np.cross(up, toward)) > 1e-6
    )
    right = right / np.linalg.norm(right)
    return np.column_stack([right, up, np.cross(right, up)])

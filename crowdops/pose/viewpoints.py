"""Side viewpoints for judging depth: far from the camera's own, yet showing most of the object.

As in the thesis, candidates lie on a quarter sphere around the object, with yaw within 60 degrees of
the camera's and pitch from the camera's to level. Visibility is traced through the depth image.
"""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from crowdops.pose.camera import back_project, project
from crowdops.pose.poses import Bools, Floats, lengths
from crowdops.pose.start import upright

YAWS = (-60, -45, -30, 30, 45, 60)
PITCH_SHARES = (1, 2 / 3, 1 / 3, 0)
MOST = 0.75
SAMPLES = 40
STEPS = 40
# From straight above, yaw changes nothing and "up" has no side.
STEEPEST = np.radians(80)


class View(TypedDict):
    """A camera at `eye` that looks at `target`. All vectors are in the photo's camera frame, in metres."""

    eye: list[float]
    target: list[float]
    up: list[float]
    yaw: float
    """Degrees about `up` from the photo's camera; positive is to its right."""
    pitch: float
    """Degrees above level."""
    visible: float
    """The share of the object that nothing else hides."""


def side_views(
    depth: NDArray[np.floating],
    mask: Bools,
    intrinsics: Floats,
    center: Floats,
    gravity: Floats | None = None,
) -> list[View]:
    """The best view from each side of the object at `center`, the better one first."""
    center = np.asarray(center, np.float64)
    axes, distance = upright(center, gravity), float(np.linalg.norm(center))
    to_camera = -center / distance
    own_pitch = np.arcsin(np.clip(to_camera @ axes[:, 1], -np.sin(STEEPEST), np.sin(STEEPEST)))
    yaw, pitch = (
        grid.ravel() for grid in np.meshgrid(np.radians(YAWS), np.multiply(PITCH_SHARES, own_pitch))
    )
    local = np.column_stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
    directions = local @ axes.T
    eyes = center + distance * directions
    visible = _visible_shares(_object_points(depth, mask, intrinsics, center), eyes, depth, mask, intrinsics)
    # A slip in depth shows in proportion to the sine of the angle from the camera's ray.
    worth = lengths(np.cross(directions, to_camera)) * visible + (visible >= MOST)
    best = [int(np.argmax(np.where(side, worth, -1))) for side in (yaw > 0, yaw < 0)]
    return [
        View(
            eye=eyes[choice].round(5).tolist(),
            target=center.round(5).tolist(),
            up=axes[:, 1].round(5).tolist(),
            yaw=round(float(np.degrees(yaw[choice])), 1),
            pitch=round(float(np.degrees(pitch[choice])), 1),
            visible=round(float(visible[choice]), 2),
        )
        for choice in sorted(best, key=lambda choice: -round(float(worth[choice]), 6))
    ]


def _object_points(depth: NDArray[np.floating], mask: Bools, intrinsics: Floats, center: Floats) -> Floats:
    """Spread over the mask. A depth that is missing, or too far off to be the object's, is the centre's."""
    pixels = np.flatnonzero(mask)
    golden = (np.arange(SAMPLES) * 0.618034) % 1
    rows, columns = np.divmod(pixels[(golden * len(pixels)).astype(np.intp)], mask.shape[1])
    reach = np.hypot(np.ptp(rows), np.ptp(columns)) / intrinsics[0, 0] * center[2]
    measured = depth[rows, columns].astype(np.float64)
    own = (measured > 0) & (np.abs(measured - center[2]) <= reach / 2)
    return back_project(np.column_stack([columns, rows]), np.where(own, measured, center[2]), intrinsics)


def _visible_shares(
    points: Floats, eyes: Floats, depth: NDArray[np.floating], mask: Bools, intrinsics: Floats
) -> Floats:
    """A point is hidden if its line of sight runs just behind a measured surface outside the mask."""
    sights = eyes[:, None] - points
    shares = (np.arange(1, STEPS + 1) / STEPS) ** 1.5  # finer near the object, where most occluders are
    steps = (points[:, None] + sights[:, :, None] * shares[:, None]).reshape(-1, 3)
    columns, rows = np.rint(project(steps, intrinsics)).astype(np.intp).T
    height, width = mask.shape
    in_picture = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    pixels = np.where(in_picture, rows * width + columns, 0)
    surface = np.where(in_picture & ~mask.ravel()[pixels], depth.ravel()[pixels], 0)
    behind = (steps[:, 2] - surface).reshape(len(eyes), len(points), STEPS)
    thickness = 1.5 * lengths(sights)[..., None] * np.gradient(shares) + 0.01
    hidden = (surface > 0).reshape(behind.shape) & (behind > 0.005) & (behind < thickness)
    visible: Floats = 1 - hidden.any(axis=2).mean(axis=1)
    return visible

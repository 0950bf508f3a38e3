"""Boxes, cameras and LIDAR returns, in KITTI's rectified frame: x right, y down, z forward, in metres."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from crowdops.mask.patch import Array, Size, Window

NEAREST_METRES = 0.1
UNIT_CORNERS = np.array(list(product((-0.5, 0.5), (-1.0, 0.0), (-0.5, 0.5))))


@dataclass(frozen=True, eq=False)
class Box:
    """In a box's own frame, +x is forward, +y is down and the origin is the centre of its floor."""

    label: str
    size: Array  # length, height, width
    foot: Array
    yaw: float
    rectangle: tuple[float, float, float, float]  # the 2D box: left, top, right, bottom
    occlusion: str = ""

    @cached_property
    def rotation(self) -> Array:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])

    @cached_property
    def distance(self) -> float:
        return math.hypot(self.foot[0], self.foot[2])

    @property
    def viewpoint(self) -> float:
        """The turn of the box as the camera sees it, from 0 to 2 pi."""
        return (self.yaw - math.atan2(self.foot[0], self.foot[2])) % math.tau

    def place(self, unit_points: Array) -> Array:
        """From the unit box to the camera's frame."""
        placed: Array = (unit_points * self.size) @ self.rotation.T + self.foot
        return placed

    def own(self, points: Array) -> Array:
        """From the camera's frame to the box's, still in metres."""
        local: Array = (points - self.foot) @ self.rotation
        return local


class Returns(NamedTuple):
    """Measured 3D points, and where each lies in the photo."""

    points: Array
    pixels: Array

    def within(self, window: Window) -> "Returns":
        """The returns must be sorted by x in the photo."""
        start, stop = np.searchsorted(self.pixels[:, 0], (window.left, window.right))
        y = self.pixels[start:stop, 1]
        kept = start + np.flatnonzero((y >= window.top) & (y < window.bottom))
        return Returns(self.points[kept], self.pixels[kept])


@dataclass(frozen=True, eq=False)
class Calibration:
    left: Array  # 3 x 4 projections, which put the centres of pixels at whole numbers
    right: Array | None = None
    scanner: Array | None = None  # 3 x 4, from the LIDAR's frame

    @cached_property
    def unproject(self) -> Array:
        """Takes (x, y, 1) of the photo to the ray that gains one metre of depth."""
        return np.linalg.solve(self.left[:, :3], np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]))

    @cached_property
    def eye(self) -> Array:
        return -np.linalg.solve(self.left[:, :3], self.left[:, 3])

    @property
    def disparity_at_one_metre(self) -> float:
        assert self.right is not None
        return float(self.left[0, 3] - self.right[0, 3])

    def project(self, points: Array) -> Array:
        """Points beside or behind the camera are moved just in front of it, and land far off the photo."""
        ahead = np.maximum(points, (-np.inf, -np.inf, self.eye[2] + NEAREST_METRES))
        seen = ahead @ self.left[:, :3].T + self.left[:, 3]
        pixels: Array = seen[:, :2] / seen[:, 2:] + 0.5
        return pixels

    def returns_in_view(self, scan: Array, size: Size) -> Returns:
        assert self.scanner is not None
        to_photo = (self.left @ np.vstack([self.scanner, (0, 0, 0, 1)])).astype(np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            x, y, depth = to_photo[:, :3] @ scan[:, :3].T + to_photo[:, 3:]
            seen = (depth > NEAREST_METRES) & (x >= 0) & (x < size[1] * depth) & (y >= 0)
        kept = np.flatnonzero(seen)
        kept = kept[np.argsort(x[kept] / depth[kept])]
        pixels = np.stack([x[kept], y[kept]], axis=1) / depth[kept, None] + 0.5
        points = scan.take(kept, axis=0)[:, :3] @ self.scanner[:, :3].T + self.scanner[:, 3]
        return Returns(points, np.asfortranarray(pixels))

"""The grid of cells on which one object is labelled, and operations on its maps.

Every object gets about as many cells, so one set of weights and one time budget serve all sizes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from crowdops.mask.patch import Array, Patch, Size, Window

MAX_ZOOM = 2.0
SUBPIXEL_BITS = 4
FAR = 1000.0
# Lifts the shadows, where most of a dark car is.
GAMMA = (255 * (np.arange(256) / 255) ** 0.65).astype(np.uint8)


@dataclass(frozen=True)
class Grid:
    window: Window
    shape: Size

    @classmethod
    def over(cls, window: Window, cells: int) -> "Grid":
        zoom = min(MAX_ZOOM, (cells / window.area) ** 0.5)
        height, width = window.size
        return cls(window, (max(4, round(height * zoom)), max(4, round(width * zoom))))

    @cached_property
    def zoom(self) -> float:
        """Cells to a pixel, along one side."""
        return float((self.shape[0] * self.shape[1] / self.window.area) ** 0.5)

    @cached_property
    def zooms(self) -> Array:
        return np.array([self.shape[1] / self.window.size[1], self.shape[0] / self.window.size[0]])

    def resample(self, crop: Array) -> Array:
        """From the window's pixels to cells."""
        while crop.shape[0] >= 2 * self.shape[0] and crop.shape[1] >= 2 * self.shape[1]:
            crop = cv2.resize(crop, (crop.shape[1] // 2, crop.shape[0] // 2))  # far faster than INTER_AREA
        return cv2.resize(crop, self.shape[::-1])

    def coverage(self, patch: Patch) -> Array:
        return self.resample(patch.on(self.window).astype(np.float32))

    def restore(self, field: Array) -> Patch:
        """The pixels where a map is positive."""
        method = cv2.INTER_AREA if self.zoom > 1 else cv2.INTER_LINEAR
        pixels = cv2.resize(field, self.window.size[::-1], interpolation=method) > 0
        return Patch.of(pixels, self.window.left, self.window.top)

    def locate(self, points: Array) -> Array:
        """From image coordinates to the grid's, in which the centres of cells are whole numbers."""
        located: Array = (points - self.window[:2]) * self.zooms - 0.5
        return located

    def centres(self) -> tuple[Array, Array]:
        """The image's x for each column, and its y for each row."""
        x = (np.arange(self.shape[1], dtype=np.float32) + 0.5) / float(self.zooms[0]) + self.window.left
        y = (np.arange(self.shape[0], dtype=np.float32) + 0.5) / float(self.zooms[1]) + self.window.top
        return x, y[:, None]

    def fill(self, polygons: Iterable[Array]) -> Array:
        canvas = np.zeros(self.shape, np.uint8)
        for polygon in polygons:
            corners = (self.locate(polygon) * 2**SUBPIXEL_BITS).astype(np.int32)
            cv2.fillPoly(canvas, [corners], 1, shift=SUBPIXEL_BITS)
        return canvas

    def borrow(self, other: "Grid", values: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
        """A map of another grid, on this one."""
        step = other.zooms / self.zooms
        x, y = other.locate(0.5 / self.zooms + self.window[:2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        matrix = np.array([[step[0], 0, x], [0, step[1], y]])
        return cv2.warpAffine(values, matrix, self.shape[::-1], flags=flags, borderMode=border)


def signed_distance(mask: Array) -> Array:
    """Distance to the contour, positive inside. The border of the array is no contour."""
    inside = mask.view(np.uint8)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3)
    gap = cv2.distanceTransform(1 - inside, cv2.DIST_L2, 3)
    distance: Array = np.minimum(depth, FAR) - np.minimum(gap, FAR) + 0.5 - inside.astype(np.float32)
    return distance


def blur(values: Array, sigma: float) -> Array:
    width = 2 * int(2 * sigma + 0.7) + 1
    return cv2.GaussianBlur(values, (width, width), sigma, borderType=cv2.BORDER_REPLICATE)


def slopes(values: Array) -> tuple[Array, Array]:
    """Change per cell along x and along y."""
    return (
        cv2.Sobel(values, cv2.CV_32F, 1, 0, scale=1 / 8, borderType=cv2.BORDER_REPLICATE),
        cv2.Sobel(values, cv2.CV_32F, 0, 1, scale=1 / 8, borderType=cv2.BORDER_REPLICATE),
    )


def magnitude(x: Array, y: Array) -> Array:
    """OpenCV's rounds by where the arrays lie in memory, so that no two trainings would be the same."""
    length: Array = np.sqrt(x * x + y * y)
    return length


def sigmoid(logits: Array) -> Array:
    chances: Array = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return chances

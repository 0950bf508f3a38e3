"""A mask held as the small rectangle that contains it.

Coordinates are COCO's: pixel (row, column) covers x from column to column + 1, and likewise y.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Size = tuple[int, int]  # height, width


class Window(NamedTuple):
    """A rectangle of whole pixels. The right and bottom are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: Array) -> "Window":
        low, high = points.min(axis=0), points.max(axis=0)
        return cls(int(low[0] // 1), int(low[1] // 1), int(high[0] // 1) + 1, int(high[1] // 1) + 1)

    @classmethod
    def of_image(cls, size: Sequence[int]) -> "Window":
        return cls(0, 0, size[1], size[0])

    @classmethod
    def spanning(cls, windows: Iterable["Window"]) -> "Window":
        lefts, tops, rights, bottoms = zip(*windows, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def size(self) -> Size:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> "Window":
        return Window(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def within(self, other: "Window") -> "Window":
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Window(
            left, top, max(left, min(self.right, other.right)), max(top, min(self.bottom, other.bottom))
        )

    def slices_in(self, outer: "Window") -> tuple[slice, slice]:
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )


@dataclass(frozen=True, eq=False)
class Patch:
    window: Window
    pixels: NDArray[np.bool_]

    @classmethod
    def of(cls, pixels: Array, left: int = 0, top: int = 0) -> "Patch":
        """Trim a mask of any type. Whatever is not zero is the object."""
        pixels = np.ascontiguousarray(pixels, dtype=bool)
        x, y, width, height = cv2.boundingRect(pixels.view(np.uint8)) if pixels.size else (0, 0, 0, 0)
        window = Window(left + x, top + y, left + x + width, top + y + height)
        return cls(window, pixels[y : y + height, x : x + width].copy())

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    def on(self, window: Window) -> NDArray[np.bool_]:
        canvas = np.zeros(window.size, bool)
        shared = self.window.within(window)
        if shared.area:
            canvas[shared.slices_in(window)] = self.pixels[shared.slices_in(self.window)]
        return canvas

    def without(self, other: "Patch") -> "Patch":
        return Patch.of(self.pixels & ~other.on(self.window), self.window.left, self.window.top)

    def overlap(self, other: "Patch") -> int:
        shared = self.window.within(other.window)
        if not shared.area:
            return 0
        mine, theirs = shared.slices_in(self.window), shared.slices_in(other.window)
        return int(np.count_nonzero(self.pixels[mine] & other.pixels[theirs]))

    def iou(self, other: "Patch") -> float:
        """Two empty masks agree fully."""
        overlap = self.overlap(other)
        either = self.area + other.area - overlap
        return overlap / either if either else 1.0


NOTHING = Patch.of(np.zeros((0, 0), bool))


def union(patches: Iterable[Patch]) -> Patch:
    drawn = [patch for patch in patches if patch.area]
    if len(drawn) < 2:
        return drawn[0] if drawn else NOTHING
    window = Window.spanning(patch.window for patch in drawn)
    pixels = np.zeros(window.size, bool)
    for patch in drawn:
        pixels[patch.window.slices_in(window)] |= patch.pixels
    return Patch(window, pixels)


def fill_polygon(vertices: Array, size: Size) -> Patch:
    """The pixels whose centres lie inside. A loop that crosses itself is filled, as a browser fills it."""
    window = Window.around(vertices).within(Window.of_image(size))
    if not window.area:
        return NOTHING
    height, width = window.size
    start = vertices - (window.left + 0.5, window.top + 0.5)
    end = np.roll(start, -1, axis=0)
    from_row, to_row = (np.ceil(ends[:, 1]).clip(0, height).astype(int) for ends in (start, end))
    crossed = np.abs(to_row - from_row)
    edge = np.repeat(np.arange(len(start)), crossed)
    rows = np.arange(len(edge)) - (crossed.cumsum() - crossed - np.minimum(from_row, to_row))[edge]
    origin, step = start[edge], (end - start)[edge]
    columns = np.ceil(origin[:, 0] + (rows - origin[:, 1]) * step[:, 0] / step[:, 1]).clip(0, width)
    winding = np.zeros((height, width + 1), np.int16)
    np.add.at(winding, (rows, columns.astype(int)), np.sign(step[:, 1]).astype(np.int16))
    return Patch.of(winding.cumsum(axis=1, dtype=np.int16)[:, :-1], window.left, window.top)


def fill_polygons(polygons: Iterable[Array], size: Size) -> Patch:
    return union(fill_polygon(vertices, size) for vertices in polygons)

"""CAD models: aligning each to a box, choosing the best, and rendering its silhouette."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crowdops.mask.geometry import UNIT_CORNERS, Box, Calibration
from crowdops.mask.patch import Array, Size, Window

# Of the 3D corner error (metres), the 2D box error (share of its size) and the error in dimensions (metres).
SELECTION_WEIGHTS = np.array([1.0, 1.0, 0.5])
RENDER_PIXELS = 300


@dataclass(frozen=True, eq=False)
class CadModel:
    """A mesh or a union of convex parts, scaled into the unit box."""

    metres: Array
    vertices: Array
    faces: Array | None = None
    parts: Sequence[slice] = ()

    @classmethod
    def of_convex_parts(cls, metres: Array, parts: Sequence[Array]) -> "CadModel":
        ends = np.cumsum([len(part) for part in parts])
        slices = [slice(end - len(part), end) for part, end in zip(parts, ends, strict=True)]
        return cls(metres, np.vstack(parts), parts=slices)

    @classmethod
    def of_mesh(cls, vertices: Array, faces: Array) -> "CadModel":
        """The mesh is in metres, with +x forward and +y down. Mirrors are not counted in its width."""
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        below_mirrors = vertices[vertices[:, 1] >= (low[1] + high[1]) / 2, 2]
        if np.ptp(below_mirrors) > 0.7 * (high[2] - low[2]):
            low[2], high[2] = below_mirrors.min(), below_mirrors.max()
        metres = np.maximum(high - low, 1e-3)
        return cls(metres, (vertices - (low + high) / 2) / metres - (0, 0.5, 0), faces)

    def silhouette(self, box: Box, calibration: Calibration, size: Size) -> list[Array]:
        """Polygons in the photo, with the model stretched to fill the box."""
        pixels = calibration.project(box.place(self.vertices)).astype(np.float32)
        if self.faces is None:
            return [cv2.convexHull(pixels[part])[:, 0] for part in self.parts]
        window = Window.around(pixels).within(Window.of_image(size).grown(max(size) // 10))
        if not window.area:
            return []
        zoom = RENDER_PIXELS / max(window.size)
        canvas = np.zeros([int(side * zoom) + 2 for side in window.size], np.uint8)
        corners = ((pixels - window[:2]) * zoom).astype(np.int32)
        # The outer contour of the wireframe is the silhouette, with the windows closed.
        cv2.polylines(canvas, corners[self.faces], True, 1)  # type: ignore[call-overload]
        contours, _ = cv2.findContours(canvas, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [(contour[:, 0] + 0.5) / zoom + window[:2] for contour in contours]


def choose_model(models: Sequence[CadModel], box: Box, calibration: Calibration, size: Size) -> int:
    """The index of the model with the least weighted sum of the paper's three errors."""
    metres = np.array([model.metres for model in models])
    # Both are upright boxes with known fronts, so Procrustes takes the box's own rotation and centre.
    aligned = metres * (metres @ box.size / np.square(metres).sum(axis=1))[:, None]
    corner_error = np.linalg.norm(aligned - box.size, axis=1) / 2
    corners = (UNIT_CORNERS + np.array([0, 0.5, 0])) * (aligned / box.size)[:, None] - (0, 0.5, 0)
    pixels = calibration.project(box.place(corners.reshape(-1, 3))).reshape(-1, 8, 2).clip(0, size[::-1])
    left, top, right, bottom = box.rectangle
    offsets = np.hstack([pixels.min(axis=1), pixels.max(axis=1)]) - box.rectangle
    rectangle_error = np.abs(offsets).sum(axis=1) / max(1, right - left + bottom - top)
    size_error = np.abs(metres - box.size).sum(axis=1)
    return int(np.argmin(SELECTION_WEIGHTS @ np.array([corner_error, rectangle_error, size_error])))

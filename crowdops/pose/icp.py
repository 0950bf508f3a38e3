"""Fitting a posed mesh to a masked depth image.

Point-to-plane ICP (Chen and Medioni, 1992), pairing points that fall on the same pixel. Depth alone cannot
size an object with flat faces, so the mesh's outline is also drawn to the mask's, except where something
nearer hides it.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdops.pose.camera import back_project, project, render
from crowdops.pose.depth_trust import MIN_POINTS
from crowdops.pose.poses import UNIT_CORNERS, Bools, Floats, Ints, Poses, dots, lengths
from crowdops.pose.shapes import Mesh, unit_mesh

# The mesh is drawn at most this many pixels across, which bounds the work whatever the image's size.
DRAWN_PIXELS = 64
MAX_DRAWINGS, STEPS = 8, 3
# The fit has settled once a drawing's steps move no corner by more than this share of the diagonal.
SETTLED = 0.015
MIN_OVERLAP = 0.3
# How hard each step is held back, against the weight of all the points. It stills what they leave free.
DAMPING = 1e-3
# A fit is thrown away if it changes the object's size in the photo by more than this factor,
MAX_RESIZE = 1.6
# or if its typical gap to the points is over this share of the object's diagonal.
MAX_GAP = 0.12
# With a gap under this share, an object that has no mesh is taken to be the box that stands in for it.
BOXLIKE_GAP = 0.02


class NoFitError(Exception):
    """The pose and the points cannot be brought together."""


@dataclass(frozen=True)
class Placement:
    center: Floats
    size: Floats
    rotation: Floats

    def place(self, unit_points: Floats) -> Floats:
        points: Floats = (unit_points * self.size) @ self.rotation.T + self.center
        return points

    def slid(self, factor: float | Floats) -> "Placement":
        """Moved along the ray with the scale coupled, which leaves its picture as it is."""
        return Placement(self.center * factor, self.size * factor, self.rotation)

    @property
    def apparent_size(self) -> float:
        return float(lengths(self.size) / lengths(self.center))


@dataclass(frozen=True)
class Drawing:
    """What shows of the mesh: points in its unit cube, and their normals in the object's frame."""

    points: Floats
    normals: Floats
    outline: Floats
    inset: float
    """How far inside the true outline its points lie, on average, in the image's pixels."""


class Scene:
    """One object's depth and mask, ready for any number of poses to be fitted to them."""

    def __init__(self, depth: NDArray[np.floating], mask: Bools, intrinsics: Floats) -> None:
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        margin = max(width, height)
        rows = slice(max(top - margin, 0), top + height + margin)
        columns = slice(max(left - margin, 0), left + width + margin)
        self.depth, self.mask = depth[rows, columns].astype(np.float64), mask[rows, columns]
        self.intrinsics = np.array([[1, 0, -columns.start], [0, 1, -rows.start], [0, 0, 1]]) @ intrinsics
        inside, outside = (
            cv2.distanceTransform(part.astype(np.uint8), cv2.DIST_L2, 5).clip(0, 4 * margin)
            for part in (self.mask, ~self.mask)
        )
        self.beyond = cv2.GaussianBlur(np.where(self.mask, 0.5 - inside, outside - 0.5), (3, 3), 0)
        """Each pixel's signed distance from the mask's edge."""
        self.outward = [cv2.Sobel(self.beyond, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)]

    def fit(self, pose: Poses, mesh: Mesh | None, whole_pose: bool = False) -> Poses:
        """One pose with its depth and scale fitted, or with `whole_pose` all of it.

        `mesh` fills the unit cube; None is for an object of unknown shape.
        The whole pose is fitted either way, since an error in the rest would leak into depth and scale.
        """
        start = Placement(pose.center[0], pose.size[0], pose.rotation[0])
        shape = mesh or unit_mesh("")
        drawing = self._draw(start, shape)
        onto = self._onto_mask(start, drawing)
        points, measured, _ = self._pair(onto, drawing)
        ratios = measured[:, 2] / points[:, 2]
        try:
            fitted = self._settle(
                onto.slid(np.median(ratios)), drawing, shape, MAX_GAP if mesh else BOXLIKE_GAP
            )
        except NoFitError:
            if mesh:
                raise
            # All that is known of the shape is that it lies in its box, and touches it.
            fitted = onto.slid(np.quantile(ratios, 0.05))
        if not whole_pose:
            on_ray = start.slid(lengths(fitted.center) / lengths(start.center))
            fitted = replace(on_ray, size=fitted.size)
        return Poses(fitted.center[None], fitted.size[None], fitted.rotation[None])

    def _onto_mask(self, start: Placement, drawing: Drawing) -> Placement:
        """A thin object can be nearly right and still miss its mask. It is moved over, if it is near."""
        points = start.place(drawing.points)
        _, rows, columns = self._pixels(points)
        if self.mask[rows, columns].sum() >= MIN_OVERLAP * min(len(points), self.mask.sum()):
            return start
        middle = points.mean(axis=0)
        pixel = np.argwhere(self.mask).mean(axis=0)[None, ::-1]
        shift = back_project(pixel, middle[2:], self.intrinsics)[0] - middle
        return (
            replace(start, center=start.center + shift) if lengths(shift) < lengths(start.size) / 4 else start
        )

    def _settle(self, start: Placement, drawing: Drawing, mesh: Mesh, max_gap: float) -> Placement:
        now = start
        for _ in range(MAX_DRAWINGS):
            corners = now.place(UNIT_CORNERS)
            for _ in range(STEPS):
                now = self._step(now, drawing)
            if lengths(now.place(UNIT_CORNERS) - corners).max() < SETTLED * lengths(now.size):
                break
            drawing = self._draw(now, mesh)
        points, measured, normals = self._pair(now, drawing)
        resized = abs(np.log(now.apparent_size / start.apparent_size)) > np.log(MAX_RESIZE)
        if resized or np.median(np.abs(dots(points - measured, normals))) > max_gap * lengths(now.size):
            raise NoFitError("the model does not fit the points")
        return now

    def _draw(self, placement: Placement, mesh: Mesh) -> Drawing:
        unit_vertices, faces = mesh
        vertices = placement.place(unit_vertices)
        if vertices[:, 2].min() <= 0:
            raise NoFitError("the pose is not in front of the camera")
        pixels = project(vertices, self.intrinsics)
        low, extent = pixels.min(axis=0), np.ptp(pixels, axis=0)
        zoom = min(DRAWN_PIXELS / max(extent.max(), 1), 2)
        canvas = np.array([[zoom, 0, 1.5 - zoom * low[0]], [0, zoom, 1.5 - zoom * low[1]], [0, 0, 1]])
        width, height = (extent * zoom + 4).astype(int)
        depth, face = render(vertices, faces, canvas @ self.intrinsics, (height, width))
        drawn = face >= 0
        points = back_project(np.argwhere(drawn)[:, ::-1], depth[drawn], canvas @ self.intrinsics)
        points = (points - placement.center) @ placement.rotation / placement.size
        a, b, c = (unit_vertices * placement.size)[faces[face[drawn]].T]
        normals = np.cross(b - a, c - a)
        normals /= np.maximum(lengths(normals), 1e-300)[:, None]
        core = cv2.erode(drawn.astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        return Drawing(points, normals, points[core[drawn] == 0], 0.45 / zoom)

    def _pixels(self, points: Floats) -> tuple[Bools, Ints, Ints]:
        """Which points fall in the image, and the rows and columns of those."""
        pixels = np.rint(project(points, self.intrinsics))
        height, width = self.mask.shape
        within = (pixels[:, 0] >= 0) & (pixels[:, 0] < width) & (pixels[:, 1] >= 0) & (pixels[:, 1] < height)
        columns, rows = pixels[within].astype(np.intp).T
        return within, rows, columns

    def _pair(self, placement: Placement, drawing: Drawing) -> tuple[Floats, Floats, Floats]:
        """The mesh's points that fall on measured pixels of the mask, those measurements, and the normals."""
        points = placement.place(drawing.points)
        within, rows, columns = self._pixels(points)
        depth = self.depth[rows, columns] * self.mask[rows, columns]
        chosen = np.flatnonzero(within)[depth > 0]
        if len(chosen) < max(MIN_POINTS, 0.05 * len(points)):
            raise NoFitError("the pose does not cover the mask")
        measured = points[chosen] * (depth[depth > 0] / points[chosen, 2])[:, None]
        return points[chosen], measured, drawing.normals[chosen] @ placement.rotation.T

    def _outline(self, placement: Placement, drawing: Drawing) -> tuple[Floats, Floats, Floats]:
        """The outline's unhidden points, how many metres each is outside the mask, and which way."""
        points = placement.place(drawing.outline)
        within, rows, columns = self._pixels(points)
        points, depth = points[within], self.depth[rows, columns]
        beyond = self.beyond[rows, columns] + drawing.inset
        hidden = (beyond > 1) & (depth > 0) & (depth < points[:, 2] - 0.1 * lengths(placement.size))
        x, y = (slope[rows, columns] for slope in self.outward)
        normals = np.column_stack([x, y, -(x * points[:, 0] + y * points[:, 1]) / points[:, 2]])
        gaps = beyond * points[:, 2] / self.intrinsics[0, 0]
        return points[~hidden], gaps[~hidden], normals[~hidden]

    def _step(self, now: Placement, drawing: Drawing) -> Placement:
        """A robust Gauss-Newton step in scale, position and rotation, all in metres at the rim."""
        radius = float(lengths(now.size)) / 2
        points, measured, normals = self._pair(now, drawing)
        surface = points, dots(points - measured, normals), normals
        matrix, vector = DAMPING * np.eye(7), np.zeros(7)
        for points, gaps, normals in (surface, self._outline(now, drawing)):
            if len(gaps) < MIN_POINTS:
                continue
            arms = (points - now.center) / radius
            slopes = np.column_stack([dots(arms, normals), normals, np.cross(arms, normals)])
            spread = max(2.5 * np.median(np.abs(gaps)), 0.03 * radius)
            weights = 1 / (1 + (gaps / spread) ** 2) ** 2 / len(gaps)
            matrix += slopes.T @ (slopes * weights[:, None])
            vector -= slopes.T @ (gaps * weights)
        step = np.linalg.solve(matrix, vector)
        step /= max(1.0, float(np.linalg.norm(step)) / (0.3 * radius))
        turn = cv2.Rodrigues(step[4:] / radius)[0]
        return Placement(now.center + step[1:4], now.size * np.exp(step[0] / radius), turn @ now.rotation)

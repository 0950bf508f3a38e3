"""Everything known about one object, on its grid. Potentials read from here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from crowdops.mask.cut import link_ends
from crowdops.mask.geometry import Box, Calibration, Returns
from crowdops.mask.grid import GAMMA, Grid, blur, sigmoid, signed_distance, slopes
from crowdops.mask.patch import Array, Window
from crowdops.mask.stereo import Pair
from crowdops.mask.votes import Votes

COLOUR_BINS = (16, 8, 8)


@dataclass(frozen=True, eq=False)
class Body:
    """An object's 3D box, its shape's silhouette, and the silhouettes of what stands in front."""

    box: Box
    calibration: Calibration
    silhouette: Sequence[Array]
    window: Window  # around the part of the silhouette that is in the photo
    nearer: Sequence["Body"] = ()


@dataclass(eq=False)
class View:
    grid: Grid
    photo: Array  # RGB, on the grid
    votes: Votes | None = None
    body: Body | None = None
    lidar: Returns | None = None
    pair: Pair | None = None
    sam: Sequence[Array] = ()  # its logits, for each way of prompting it
    prior: Array | None = None  # the belief when SAM was asked
    neighbours: list["View"] = field(default_factory=list)
    settled: dict[str, Sequence[Array]] = field(default_factory=dict)  # maps that no pass changes

    @cached_property
    def belief(self) -> Array:
        """The chance that each cell is the object. Each pass of the model replaces it."""
        return self.first_belief

    @property
    def first_belief(self) -> Array:
        return sigmoid(self.first_guess * (40 / self.span)) if self.prior is None else self.prior

    @cached_property
    def first_guess(self) -> Array:
        """A signed distance, in cells."""
        if self.votes:
            return self.crowd_distance
        return np.minimum(self.shape_distance, -self.occluder_distance)

    @cached_property
    def span(self) -> float:
        """The object's size in cells, against which distances are measured."""
        area = self.votes.majority.area * self.grid.zoom**2 if self.votes else self.silhouette.sum()
        return max(8.0, float(area) ** 0.5)

    @cached_property
    def colours(self) -> Array:
        """Brightness and two colour differences, in about the range -1 to 1."""
        mixed = cv2.cvtColor(cv2.LUT(self.photo, GAMMA), cv2.COLOR_RGB2YCrCb)
        matrix = np.array([[1, 0, 0, -128], [0, 2, 0, -256], [0, 0, 2, -256]], np.float32) / 128
        return cv2.transform(mixed.astype(np.float32), matrix)

    @cached_property
    def channels(self) -> Array:
        return np.ascontiguousarray(self.colours.transpose(2, 0, 1))

    @cached_property
    def colour_bins(self) -> Array:
        """Each cell's place in a histogram that spans the colours of this grid."""
        bins = np.zeros(self.channels[0].size, np.intp)
        for channel, count in zip(self.channels, COLOUR_BINS, strict=True):
            mean, spread = (each.item() for each in cv2.meanStdDev(channel))
            scaled = (channel.ravel() - mean) * (count / (4.5 * spread + 0.1)) + count / 2
            bins = bins * count + scaled.clip(0, count - 1).astype(np.intp)
        return bins

    @cached_property
    def edge_tensor(self) -> tuple[Array, Array, Array]:
        """The sums over colours of dx dx, dx dy and dy dy, which give the change in any direction."""
        along_x, along_y = slopes(self.colours)
        total = np.ones((1, 3), np.float32)
        pairs = ((along_x, along_x), (along_x, along_y), (along_y, along_y))
        xx, xy, yy = (cv2.transform(one * other, total) for one, other in pairs)
        return xx, xy, yy

    @cached_property
    def likeness(self) -> Array:
        """For each link, exp(-|Ii - Ij|^2 / beta), where beta is twice the mean of |Ii - Ij|^2."""
        first, second = link_ends(self.colours)
        squared = np.square(first - second) @ np.ones(3, np.float32)
        alike: Array = np.exp(-squared / (2 * squared.mean() + 1e-9))
        return alike

    @cached_property
    def silhouette(self) -> Array:
        assert self.body
        return self.grid.fill(self.body.silhouette)

    @cached_property
    def shape_distance(self) -> Array:
        return blur(signed_distance(self.silhouette), 0.7)

    @cached_property
    def occluder_distance(self) -> Array:
        assert self.body
        return signed_distance(self.grid.fill(part for body in self.body.nearer for part in body.silhouette))

    @cached_property
    def outline_distances(self) -> Array:
        """Outlines x rows x columns. Measured on the photo's pixels, so finer than a cell."""
        assert self.votes
        grid = self.grid
        return np.stack(
            [
                grid.resample(signed_distance(outline.patch.on(grid.window))) * grid.zoom
                for outline in self.votes.outlines
            ]
        )

    @cached_property
    def crowd_distance(self) -> Array:
        assert self.votes
        if len(self.votes.outlines) == 1:
            return np.asarray(self.outline_distances[0])
        return self.grid.resample(signed_distance(self.votes.majority.on(self.grid.window))) * self.grid.zoom

    @cached_property
    def rays(self) -> tuple[Array, Array, Array]:
        """For each cell, the depths at which its ray enters and leaves the box, and the entry's height.

        A ray that misses leaves before it enters. The height runs from 0 at the floor to 1 at the top.
        """
        assert self.body
        box, calibration = self.body.box, self.body.calibration
        x, y = self.grid.centres()
        eye = box.own(calibration.eye).tolist()
        turned = (box.rotation.T @ calibration.unproject).tolist()
        length, height, width = box.size.tolist()
        sides = ((-length / 2, length / 2), (-height, 0.0), (-width / 2, width / 2))
        steps = [a * x + (b * y + c) for a, b, c in turned]
        enter, leave = np.full(self.grid.shape, 0.1, np.float32), np.full(self.grid.shape, 1e4, np.float32)
        for step, start, (low, high) in zip(steps, eye, sides, strict=True):
            per_metre = 1 / np.where(np.abs(step) < 1e-6, 1e-6, step)
            one, other = (low - start) * per_metre, (high - start) * per_metre
            enter, leave = (
                np.maximum(enter, np.minimum(one, other)),
                np.minimum(leave, np.maximum(one, other)),
            )
        reach = box.distance + length / 2
        enter, leave = np.minimum(enter, reach), leave.clip(0.1, reach + width)
        return enter, leave, -(eye[1] + steps[1] * enter) / height

    @cached_property
    def disparity(self) -> Array | None:
        """In pixels; 0 where stereo found no match."""
        return self.pair.disparity(self.grid) if self.pair else None

    @cached_property
    def returns(self) -> tuple[Array, Array]:
        """The 3D points that fall on the grid, from LIDAR or else from stereo, and each one's cell."""
        assert self.body
        if self.lidar:
            x, y = (self.grid.locate(self.lidar.pixels) + 0.5).astype(int).T
            rows, columns = self.grid.shape
            return self.lidar.points, y.clip(0, rows - 1) * columns + x.clip(0, columns - 1)
        assert self.disparity is not None
        calibration = self.body.calibration
        cells = np.flatnonzero(self.disparity > 0)
        x, y = (np.broadcast_to(centres, self.grid.shape).ravel()[cells] for centres in self.grid.centres())
        depth = calibration.disparity_at_one_metre / self.disparity.ravel()[cells]
        rays = np.stack([x, y, np.ones_like(x)], axis=1) @ calibration.unproject.T
        return calibration.eye + rays * depth[:, None], cells

    def constant(self, value: float) -> Array:
        return np.full(self.grid.shape, value, np.float32)

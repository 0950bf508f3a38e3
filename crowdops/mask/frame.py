"""One photo with whatever else was measured, and the views of the objects in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crowdops.mask.geometry import NEAREST_METRES, UNIT_CORNERS, Box, Calibration, Returns
from crowdops.mask.grid import Grid
from crowdops.mask.patch import Array, Patch, Size, Window, fill_polygons
from crowdops.mask.shapes import Shapes
from crowdops.mask.stereo import Pair
from crowdops.mask.view import Body, View
from crowdops.mask.votes import Votes

BOX_CELLS = 5_000
CROWD_CELLS = 14_000
BOX_MARGIN = 0.1
CROWD_MARGIN = 0.12


@dataclass(frozen=True, eq=False)
class Frame:
    photo: Array
    calibration: Calibration | None = None
    boxes: Mapping[int, Box] = field(default_factory=dict)
    lidar: Returns | None = None
    right: Array | None = None

    @property
    def size(self) -> Size:
        return self.photo.shape[0], self.photo.shape[1]

    @property
    def evidence(self) -> frozenset[str]:
        sources = {"box": self.calibration, "lidar": self.lidar, "stereo": self.right}
        return frozenset(name for name, source in sources.items() if source is not None)

    def bodies(self, shapes: Shapes) -> dict[int, Body]:
        return find_bodies(self.boxes, self.calibration, self.size, shapes) if self.calibration else {}


def find_bodies(
    boxes: Mapping[int, Box], calibration: Calibration, size: Size, shapes: Shapes
) -> dict[int, Body]:
    """The boxes that show in the photo."""
    bodies: dict[int, Body] = {}
    for line, box in sorted(boxes.items(), key=lambda entry: entry[1].distance):
        ahead = box.place(UNIT_CORNERS)[:, 2].max() > 2 * NEAREST_METRES
        if ahead and (silhouette := shapes.silhouette(box, calibration, size)):
            window = Window.around(np.vstack(silhouette)).within(Window.of_image(size))
            if window.area:
                around = _with_margin(window, BOX_MARGIN, size)
                nearer = [other for other in bodies.values() if other.window.within(around).area]
                bodies[line] = Body(box, calibration, silhouette, window, nearer)
    return bodies


class Subject(NamedTuple):
    """An object to segment, known by its box, by workers' outlines, or by both."""

    body: Body | None
    votes: Votes | None


def expected_patch(body: Body, size: Size) -> Patch:
    return fill_polygons(body.silhouette, size)


def make_views(frame: Frame, subjects: Sequence[Subject]) -> list[View]:
    views = [_view(frame, subject) for subject in subjects]
    for view in views:
        view.neighbours = [
            other for other in views if other is not view and other.grid.window.within(view.grid.window).area
        ]
    return views


def _with_margin(window: Window, share: float, size: Size) -> Window:
    return window.grown(3 + round(share * window.area**0.5)).within(Window.of_image(size))


def _view(frame: Frame, subject: Subject) -> View:
    body, votes = subject
    windows = [each.window for each in (body, votes) if each]
    window = _with_margin(Window.spanning(windows), BOX_MARGIN if body else CROWD_MARGIN, frame.size)
    grid = Grid.over(window, CROWD_CELLS if votes else BOX_CELLS)
    view = View(grid, grid.resample(frame.photo[window.slices]), votes, body)
    if body and frame.lidar:
        view.lidar = frame.lidar.within(window)
    if body and frame.right is not None:
        nearest = max(2.0, 0.5 * body.box.place(UNIT_CORNERS)[:, 2].min())
        largest = max(48, body.calibration.disparity_at_one_metre / nearest)
        view.pair = Pair.around(window, frame.photo, frame.right, largest)
    return view

"""Evidence from single 3D points."""

import cv2
import numpy as np

from crowdops.mask.grid import blur, signed_distance
from crowdops.mask.patch import Array, Window
from crowdops.mask.potentials.registry import potential
from crowdops.mask.view import View

BAND_PIXELS = 2
SLACK_METRES = 0.25
GROUND_METRES = 0.08


def _cells_map(view: View, cells: Array) -> Array:
    marked = np.zeros(view.grid.shape, bool)
    marked.ravel()[cells] = True
    return marked


def _hull(view: View, cells: Array) -> Array:
    hull = np.zeros(view.grid.shape, np.uint8)
    if len(cells):
        rows, columns = np.divmod(cells, view.grid.shape[1])
        cv2.fillConvexPoly(hull, cv2.convexHull(np.stack([columns, rows], axis=1).astype(np.int32)), 1)
    return hull


def find_seeds(view: View) -> tuple[Array, Array]:
    """The paper's F and B. Without depth they are the cells well inside and outside the first guess."""
    if not view.body or (view.lidar is None and view.disparity is None):
        return view.first_guess > 1, view.first_guess < -1
    box, (points, cells) = view.body.box, view.returns
    x, y = view.grid.centres()
    frame = Window.around(np.reshape(box.rectangle, (2, 2)))
    in_frame, in_band = (
        (x > each.left) & (x < each.right) & (y > each.top) & (y < each.bottom)
        for each in (frame, frame.grown(max(BAND_PIXELS, round(1 / view.grid.zoom))))
    )
    framed = in_frame.ravel()[cells]
    inside = framed & (np.abs(box.own(points) / box.size + (0, 0.5, 0)) <= 0.5).all(axis=1)
    outside = framed & ~inside
    if inside.any():  # rays through the windows hit what is behind, and say nothing about the cell
        outside &= ~(_hull(view, cells[inside]).ravel()[cells] > 0) | (
            points[:, 2] <= points[inside, 2].mean()
        )
    foreground = _cells_map(view, cells[inside])
    return foreground, (_cells_map(view, cells[outside]) | (in_band & ~in_frame)) & ~foreground


@potential("depth", paper=True, default=False)
def seeds(view: View) -> list[Array]:
    """Cells whose point is inside the 3D box, and cells whose point is not."""
    return [each.astype(np.float32) for each in find_seeds(view)]


@potential("depth")
def returns(view: View) -> list[Array]:
    """How many nearby returns are in the box, in front of it, behind it or on the ground."""
    assert view.body
    box, (points, cells) = view.body.box, view.returns
    along, down, across = box.own(points).T
    length, height, width = box.size
    over = (np.abs(along) < length / 2 + SLACK_METRES) & (np.abs(across) < width / 2 + SLACK_METRES)
    ground = down > -GROUND_METRES
    inside = over & ~ground & (down > -height - SLACK_METRES)
    ahead = points[:, 2] < view.rays[0].ravel()[cells]
    kinds = np.where(inside, 0, np.where(ground, 3, np.where(ahead, 1, 2)))
    counts = np.zeros((*view.grid.shape, 4), np.float32)
    counts.reshape(-1, 4)[cells, kinds] = 1
    # The scanner's rings are about five pixels apart.
    near = blur(counts, max(0.8, 1.5 * view.grid.zoom))
    maps = []
    for spread in (near, blur(near, max(1.5, 3 * view.grid.zoom))):
        planes = np.ascontiguousarray(spread.transpose(2, 0, 1))
        maps.extend(planes / (planes.sum(axis=0) + 0.01 / max(view.grid.zoom, 0.3) ** 2))
    hull = signed_distance(_hull(view, cells[inside]))
    enough = min(1.0, np.count_nonzero(inside) / 30)
    return [*maps, np.tanh(hull / max(2, 4 * view.grid.zoom)) * enough]


@potential("depth")
def extent(view: View) -> list[Array]:
    """Height above the ground as measured, and above the highest return, since boxes fit loosely."""
    assert view.body
    box = view.body.box
    along, down, across = box.own(view.returns[0]).T
    length, height, width = box.size
    beyond = np.maximum(np.abs(along) - length / 2, np.abs(across) - width / 2)
    ground = np.sort(down[(beyond < 2) & (np.abs(down) < 0.35)])
    body = down[(beyond < SLACK_METRES) & (down < -0.2) & (down > -height - SLACK_METRES)]
    floor = -ground[int(0.7 * len(ground))] / height if len(ground) > 5 else 0
    top = -body.min() / height if len(body) > 10 else 0.9
    return [np.tanh(8 * (view.rays[2] - float(level))) for level in (floor + 0.1, top)]

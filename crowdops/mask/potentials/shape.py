"""Evidence from 3D boxes: the object's own shape, and the shapes of what stands in front of it."""

import cv2
import numpy as np

from crowdops.mask.grid import blur, slopes
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.view import View

SNAP_REACH = 0.08  # of the object's size
USUAL_PIXELS = 60


@potential("box", paper=True)
def shape(view: View) -> list[Array]:
    """The signed distance to the silhouette of the CAD model, or of the class's average shape."""
    distance = view.shape_distance / view.span
    return [np.tanh(distance / 0.04), np.tanh(distance / 0.2)]


@potential("box")
def occluders(view: View) -> list[Array]:
    """The silhouettes of nearer labelled objects."""
    distance = view.occluder_distance / view.span
    return [0.5 + 0.5 * np.tanh(distance / 0.04), 0.5 + 0.5 * np.tanh(distance / 0.2)]


@potential("box", beside_sam=True)
def height(view: View) -> list[Array]:
    """How high on the box a cell is. The evidence means different things at the wheels and the roof."""
    return [np.tanh(4 * (view.rays[2] - 0.15)), np.tanh(4 * (view.rays[2] - 0.75))]


@potential("box", beside_sam=True)
def scale(view: View) -> list[Array]:
    """The object's size in pixels. The smaller it is, the less its edges tell."""
    return [view.constant(np.tanh(np.log(view.span / view.grid.zoom / USUAL_PIXELS)))]


@potential("box", follows_belief=True)
def snap(view: View) -> list[Array]:
    """The silhouette, moved to where it best fits the belief and the photo's edges."""
    distance = view.shape_distance
    reach = max(2, round(SNAP_REACH * view.span))
    rim = np.flatnonzero((np.abs(distance) < 0.6) & (view.occluder_distance < -1))
    if len(rim) < 8:
        return [np.tanh(distance / (0.04 * view.span)), view.constant(0)]
    rim = rim[:: len(rim) // 100 + 1]
    normal_x, normal_y = (each.ravel()[rim] for each in slopes(distance))
    rows, columns = np.divmod(rim, view.grid.shape[1])
    stride = view.grid.shape[1] + 2 * reach
    shifts = np.arange(2 * reach + 1)
    places = (rows * stride + columns) + (shifts[:, None] * stride + shifts).reshape(-1, 1)

    def at(values: Array) -> Array:
        padded = cv2.copyMakeBorder(values, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
        return np.asarray(padded.take(places))

    xx, xy, yy = view.edge_tensor
    across = at(xx) * normal_x**2 + at(xy) * (2 * normal_x * normal_y) + at(yy) * normal_y**2
    edge = np.sqrt(np.sqrt(np.abs(across))).mean(axis=1)
    along_x, along_y = slopes(blur(view.belief, 1.0))
    held = (at(along_x) @ normal_x + at(along_y) @ normal_y) / len(rim)
    moves = np.stack(np.meshgrid(shifts - reach, shifts - reach), axis=-1).reshape(-1, 2)
    score = 20 * edge / (edge.mean() + 1e-6) + 20 * held - 2 * np.square(moves / reach).sum(axis=1)
    chances = np.exp(score - score.max())
    x, y = chances @ moves / chances.sum()
    matrix = np.array([[1, 0, x], [0, 1, y]])
    moved = cv2.warpAffine(distance, matrix, distance.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return [np.tanh(moved / (0.04 * view.span)), np.tanh(moved / (0.12 * view.span))]

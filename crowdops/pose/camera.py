"""The pinhole camera (x right, y down, z forward), and meshes drawn through it."""

import numpy as np

from crowdops.pose.answers import runs
from crowdops.pose.poses import Floats, Ints

NEAR_PLANE = 1e-3


def project(points: Floats, intrinsics: Floats) -> Floats:
    """(N, 2) pixel positions as (column, row), with pixel centres at whole numbers."""
    scaled = points @ intrinsics.T
    return scaled[:, :2] / np.maximum(scaled[:, 2:], NEAR_PLANE)


def back_project(pixels: Floats | Ints, depth: Floats, intrinsics: Floats) -> Floats:
    """(N, 3) points, for pixels given as (column, row) and their depths along z."""
    rays: Floats = np.column_stack([pixels, np.ones(len(pixels))]).astype(np.float64, copy=False)
    rays = rays @ np.linalg.inv(intrinsics).T.astype(np.float64)
    return rays * depth[:, None]


def render(vertices: Floats, faces: Ints, intrinsics: Floats, shape: tuple[int, int]) -> tuple[Floats, Ints]:
    """Each pixel's depth (0 where the mesh is not) and nearest face (-1), from camera-frame vertices."""
    height, width = shape
    visible = np.flatnonzero((vertices[faces, 2] > NEAR_PLANE).all(axis=1))
    x, y = project(vertices, intrinsics).T[:, faces[visible].T]
    left, right = np.ceil(x.min(axis=0)).clip(0, width), np.floor(x.max(axis=0)).clip(-1, width - 1)
    top, bottom = np.ceil(y.min(axis=0)).clip(0, height), np.floor(y.max(axis=0)).clip(-1, height - 1)
    across, down = (right - left + 1).astype(np.intp), (bottom - top + 1).astype(np.intp)
    # Every pixel of every triangle's bounding box is tried at once.
    face, place = runs(across * down)
    row, column = np.divmod(place, across[face])
    row, column = row + top[face].astype(np.intp), column + left[face].astype(np.intp)
    dx, dy = x[:, face] - column, y[:, face] - row
    areas = dx[[1, 2, 0]] * dy[[2, 0, 1]] - dx[[2, 0, 1]] * dy[[1, 2, 0]]
    total = areas.sum(axis=0)
    inside = (areas * total >= 0).all(axis=0) & (total != 0)
    face, pixel = visible[face[inside]], (row * width + column)[inside]
    nearness = (areas[:, inside] / vertices[faces[face], 2].T).sum(axis=0) / total[inside]
    nearest, nearest_face = np.zeros(height * width), np.full(height * width, -1)
    np.maximum.at(nearest, pixel, nearness)
    wins = nearness == nearest[pixel]
    nearest_face[pixel[wins]] = face[wins]
    depth = np.divide(1, nearest, out=nearest, where=nearest > 0)
    return depth.reshape(shape), nearest_face.reshape(shape)

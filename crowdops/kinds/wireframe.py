"""Meshes light enough for a browser to draw without a GPU."""

from functools import lru_cache

import numpy as np

from crowdops.formats.rgbd import Frame, FrameEntry
from crowdops.formats.storage import Location, local_file, version
from crowdops.pose.poses import Floats
from crowdops.pose.shapes import TYPICAL_SIZES, Mesh, typical_size, unit_mesh, unit_vertices
from crowdops.pose.start import mask_bounds

MAX_FACES = 2500
CELLS_ACROSS = (48, 32, 24, 18, 14, 10, 6)


def wireframe(entry: FrameEntry) -> Mesh:
    """The item's own mesh or its category's, filling the unit cube."""
    return _from_file(entry.mesh, version(entry.mesh))[0] if entry.mesh else _built_in(entry.category)


def start_size(frame: Frame, depth_trusted: bool) -> Floats:
    """The category's typical size, or else the object's in the picture, in the mesh's own proportions."""
    entry = frame.entry
    size = typical_size(entry.category)
    if depth_trusted and entry.category not in TYPICAL_SIZES and (seen := frame.depth[frame.mask]).any():
        across = np.ptp(mask_bounds(frame.mask), axis=0) / entry.K.diagonal()[:2] * np.median(seen[seen > 0])
        size = np.append(across, across.min()).clip(0.01)
    edges = _from_file(entry.mesh, version(entry.mesh))[1] if entry.mesh else size
    scaled: Floats = edges * np.linalg.norm(size) / np.linalg.norm(edges)
    return scaled


_built_in = lru_cache(maxsize=64)(unit_mesh)


@lru_cache(maxsize=256)
def _from_file(location: Location, _version: str | None) -> tuple[Mesh, Floats]:
    """With the edges of its bounding box."""
    from crowdops.formats.meshes import read_mesh  # trimesh is slow to import

    with local_file(location) as path:
        vertices, faces = read_mesh(path)
    whole, edges = (unit_vertices(vertices), faces), np.ptp(vertices, axis=0)
    for cells in (10**6, *CELLS_ACROSS):  # the first only joins the corners that STL repeats
        vertices, faces = _clustered(whole, cells)
        if len(faces) <= MAX_FACES:
            break
    return (unit_vertices(vertices), faces), edges.clip(max(edges.max() / 1000, 1e-9))


def _clustered(mesh: Mesh, cells: int) -> Mesh:
    """Vertices in one cell of a grid become one (Rossignac and Borrel, 1993)."""
    vertices, faces = mesh
    cell = np.ravel_multi_index(np.rint((vertices.T + 0.5) * cells).astype(np.int64), (cells + 1,) * 3)
    _, group, counts = np.unique(cell, return_inverse=True, return_counts=True)
    merged = np.column_stack([np.bincount(group, axis) for axis in vertices.T]) / counts[:, None]
    faces = group[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    _, firsts = np.unique(np.sort(faces, axis=1), axis=0, return_index=True)
    return merged, faces[np.sort(firsts)].astype(np.int64)

"""Triangle meshes."""

from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray

from crowdops.errors import BadFileError, Problem

MESH_SUFFIXES = (".obj", ".ply", ".stl", ".off", ".glb")
MAX_MESH_BYTES = 256 * 2**20


def read_mesh(path: Path) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Vertices (V, 3) and triangles (F, 3). All parts become one mesh; materials are not read."""

    def refusal(cause: str) -> BadFileError:
        return BadFileError(Problem(path, None, cause))

    suffix = path.suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise refusal(f"is not a mesh file; use one of {', '.join(MESH_SUFFIXES)}")
    try:
        if path.stat().st_size > MAX_MESH_BYTES:
            raise refusal("is larger than the limit of 256 MiB for a mesh; simplify it")
        content = path.read_bytes()
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}") from error
    try:
        # From memory, so that the file cannot make trimesh open other files that it names.
        stream = trimesh.util.wrap_as_stream(content.removeprefix(b"\xef\xbb\xbf"))
        mesh = trimesh.load_mesh(stream, file_type=suffix[1:], process=False, skip_materials=True)
        vertices, faces = np.array(mesh.vertices, np.float64), np.array(mesh.faces, np.int64)
    except Exception as error:  # trimesh's loaders raise whatever their parsing runs into
        raise refusal(f"is not a valid {suffix[1:].upper()} mesh: {error}") from error
    if len(faces) == 0:
        raise refusal("holds no faces")
    if vertices.shape[1:] != (3,) or not np.isfinite(vertices).all():
        raise refusal("has a vertex that is not three finite numbers")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise refusal("has a face that names a missing vertex")
    used, renumbered = np.unique(faces, return_inverse=True)
    return vertices[used], renumbered.reshape(faces.shape).astype(np.int64)

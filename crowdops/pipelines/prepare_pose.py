"""A pose item's own columns: its frame checked, its starting pose and its side viewpoints."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from crowdops.errors import InputError
from crowdops.formats.poses import POSE_KEYS, numbers, parse_pose
from crowdops.formats.rgbd import Frame, load_frame
from crowdops.formats.storage import Location, local_file, version
from crowdops.formats.table import Record
from crowdops.pose.depth_trust import judge_depth
from crowdops.pose.poses import Floats
from crowdops.pose.shapes import TYPICAL_SIZES, typical_size
from crowdops.pose.start import mask_bounds, start_pose
from crowdops.pose.viewpoints import side_views

MIN_MASK_PIXELS = 16
# A unit is wrong by ten times at least. No object is this many times the size expected of it.
MAX_OVERSIZE = 4.5
# Metres. Depth cameras measure nothing nearer.
NEAREST_OBJECT = 0.12
# From a model's own frame to one with y up.
UP_AXES = {"y": np.eye(3), "z": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])}


class UnitError(InputError):
    """The depth makes the object an impossible size."""


def pose_columns(row: Record, agreed_size: list[float] | None) -> tuple[Record, bool]:
    """The columns, and whether the object's size bore the depth's unit out."""
    frame = load_frame(row, Path())
    entry, seen = frame.entry, (frame.depth, frame.mask, frame.entry.K)
    if (area := np.count_nonzero(frame.mask)) < MIN_MASK_PIXELS:
        raise InputError(f"{entry.mask} marks only {area} pixel(s), too few to align a model with")
    if area == frame.mask.size:
        raise InputError(f"{entry.mask} marks the whole picture; the background must be black")
    if not frame.depth.any():
        raise InputError(f"{entry.depth} has no depth anywhere")
    if (up := str(row.get("up", "y")).lower()) not in UP_AXES:
        raise InputError("up must be y or z: the axis of the mesh that points up")
    trusted = judge_depth(*seen).trusted
    distance = float(np.median(frame.depth[frame.mask & (frame.depth > 0)])) if trusted else None
    expected = _expected_size(row, agreed_size, frame)
    across = np.ptp(mask_bounds(frame.mask), axis=0) / entry.K.diagonal()[:2]
    unit_holds = distance is not None and _check_unit(frame, distance, across, expected)
    size = expected if expected is not None else _size_from_picture(frame, across, distance)
    if "start" in row:
        start = _given_start(row["start"])
    else:
        start = start_pose(*seen, size, entry.gravity, trusted)
        start["rotation"] = start["rotation"] @ UP_AXES[up]
    columns = {
        "category": entry.category,
        "depth_to_metres": entry.depth_to_metres,
        "K": entry.K.tolist(),
        **({} if entry.gravity is None else {"gravity": entry.gravity.round(8).tolist()}),
        "start": {key: np.round(start[key], 8).tolist() for key in POSE_KEYS},
        "views": side_views(*seen, np.array(start["center"]), entry.gravity),
        "depth_trusted": trusted,
    }
    return columns, unit_holds


def _given_start(start: object) -> Record:
    try:
        return parse_pose(start if isinstance(start, dict) else {})
    except InputError as error:
        raise InputError(f"in start, {error}") from error


def _expected_size(row: Record, agreed_size: list[float] | None, frame: Frame) -> Floats | None:
    if "size" in row:
        size = numbers(row["size"], "size", (3,))
        if size.min() <= 0:
            raise InputError("size must be three full edges in metres, each above zero")
        return size
    if agreed_size:
        return np.array(agreed_size)
    if frame.entry.category not in TYPICAL_SIZES:
        return None
    return _in_mesh_proportions(frame, typical_size(frame.entry.category))


def _size_from_picture(frame: Frame, across: Floats, distance: float | None) -> Floats:
    width, height = (across * distance).clip(0.01) if distance else typical_size(frame.entry.category)[:2]
    return _in_mesh_proportions(frame, np.array([width, height, min(width, height)]))


def _in_mesh_proportions(frame: Frame, size: Floats) -> Floats:
    """A mesh may be in any unit, so only its shape is used."""
    if frame.entry.mesh is None:
        return size
    edges = _mesh_edges(frame.entry.mesh, version(frame.entry.mesh))
    scaled: Floats = edges * np.linalg.norm(size) / np.linalg.norm(edges)
    return scaled


def _check_unit(frame: Frame, distance: float, across: Floats, expected: Floats | None) -> bool:
    """Whether the object's size bears the unit out."""
    entry, width = frame.entry, float(np.hypot(*across)) * distance
    if expected is not None:
        diagonal = float(np.linalg.norm(expected))
    elif entry.mesh:  # In any usual unit, a mesh measures its object's size in metres or far more.
        diagonal = float(np.linalg.norm(_mesh_edges(entry.mesh, version(entry.mesh))))
    else:
        return False
    is_small = width < diagonal / MAX_OVERSIZE  # so is one that is mostly hidden
    is_wrong = width > MAX_OVERSIZE * diagonal or (is_small and distance < NEAREST_OBJECT)
    if is_wrong:
        raise UnitError(
            f"with depth_to_metres = {entry.depth_to_metres:g}, the {entry.category} would be "
            f"{distance:.2g} m away and {width:.2g} m across, where about {diagonal:.2g} m is expected. "
            "Either that unit or the mask is wrong, or the row needs its own `size`, in metres"
        )
    return not is_small


@lru_cache(maxsize=256)
def _mesh_edges(location: Location, _version: str | None) -> Floats:
    from crowdops.formats.meshes import read_mesh  # trimesh is slow to import

    with local_file(location) as path:
        edges: Floats = np.ptp(read_mesh(path)[0], axis=0)
    return edges.clip(max(edges.max() / 1000, 1e-9))

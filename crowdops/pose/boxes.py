"""Exact intersection over union of oriented boxes."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crowdops.pose.clipping import SCRATCH_SIZE, overlap_pairs
from crowdops.pose.poses import ROTATION_TOLERANCE, UNIT_CORNERS, Floats, Poses, lengths


def box_iou(
    center_a: ArrayLike,
    size_a: ArrayLike,
    rotation_a: ArrayLike,
    center_b: ArrayLike,
    size_b: ArrayLike,
    rotation_b: ArrayLike,
) -> Floats:
    """The IoU of N pairs of boxes, as N values.

    Centres and sizes (full edges) are (N, 3); rotations are (N, 3, 3), object to world. Any argument may
    hold a single box's value, which then serves every pair. A bad number raises ValueError.

    >>> box_iou([0, 0, 0], [2, 2, 2], np.eye(3), [1, 0, 0], [2, 2, 2], np.eye(3))
    array([0.33333333])
    """
    given = (center_a, size_a, rotation_a, center_b, size_b, rotation_b)
    names = ("center_a", "size_a", "rotation_a", "center_b", "size_b", "rotation_b")
    arrays = [_rows(value, name) for value, name in zip(given, names, strict=True)]
    counts = {len(array) for array in arrays}
    if len(counts - {1}) > 1:
        raise ValueError(f"the arguments hold different numbers of boxes: {[len(array) for array in arrays]}")
    count = max(counts - {1}, default=1)
    arrays = [array if len(array) == count else array.repeat(count, axis=0) for array in arrays]
    a, b = Poses(*arrays[:3]), Poses(*arrays[3:])
    return _overlap(a, b, False, ROTATION_TOLERANCE)[1]


def box3d_overlap(boxes1: Any, boxes2: Any, eps: float = 1e-4) -> tuple[Any, Any]:
    """The shared volume and the IoU, each (N, M), of every pair from (N, 8, 3) and (M, 8, 3) corners.

    A drop-in for `pytorch3d.ops.box3d_overlap`: tensors in give tensors out, and the corners go in the order
    000, 100, 110, 010, 001, 101, 111, 011. Corners may be `eps`, plus rounding, away from a true box.
    """
    a, b = _from_corners(boxes1, "boxes1", eps), _from_corners(boxes2, "boxes2", eps)
    volumes, ious = (flat.reshape(len(a), len(b)) for flat in _overlap(a, b, True, np.inf))
    if _is_tensor(boxes1):
        floats = boxes1 if boxes1.is_floating_point() else boxes1.float()
        return floats.new_tensor(volumes), floats.new_tensor(ious)
    return volumes, ious


def _is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _rows(value: Any, name: str, shape: tuple[int, ...] | None = None) -> Floats:
    """A writable C array, the one type that the kernel is compiled for."""
    shape = shape or ((3, 3) if name.startswith("rotation") else (3,))
    array = np.require(
        value.detach().cpu().numpy() if _is_tensor(value) else value, np.float64, ["C", "W", "E"]
    )
    if shape not in (array.shape, array.shape[1:]) and array.shape != (0,):
        raise ValueError(f"{name} must have the shape (N, {', '.join(map(str, shape))}), not {array.shape}")
    return array.reshape(-1, *shape)


def _from_corners(value: Any, name: str, eps: float) -> Poses:
    corners = _rows(value, name, (8, 3))
    with np.errstate(all="ignore"):
        local = corners - corners[:, :1]  # first, so that a box far from the origin keeps its digits
        middle = local.mean(axis=1, keepdims=True)
        edges = 0.5 * UNIT_CORNERS.T @ local
        size = lengths(edges)
        misfit = np.abs(local - middle - UNIT_CORNERS @ edges).max(axis=(1, 2))
        single_precision = 1e-7 * np.abs(corners).max(axis=(1, 2))
        handedness = np.linalg.det(edges / size[..., None])
    for cause, passed in {
        "has a number that is not finite": np.isfinite(corners).all(axis=(1, 2)),
        "is no box, or its corners are out of order": misfit <= eps + single_precision + 1e-3 * lengths(size),
        "has no volume": np.abs(handedness) > 1e-9,
    }.items():
        if not passed.all():
            raise ValueError(f"{name}[{np.argmin(passed)}] {cause}")
    rotation = edges.mT / size[:, None] * np.sign(handedness)[:, None, None]
    return Poses(corners[:, 0] + middle[:, 0], size, np.ascontiguousarray(rotation))


def _overlap(a: Poses, b: Poses, every_pair: bool, tolerance: float) -> tuple[Floats, Floats]:
    count = len(a) * len(b) if every_pair else len(a)
    volumes, ious = np.empty(count), np.empty(count)
    overlap_pairs(a.arrays, b.arrays, every_pair, tolerance, np.empty(SCRATCH_SIZE), volumes, ious)
    if np.isnan(ious).any():
        for side, poses in (("a", a), ("b", b)):
            for row, cause in poses.faults().items():
                raise ValueError(f"box {side} of pair {row}: {cause}")
        raise ValueError(f"pair {np.argmax(np.isnan(ious))} has numbers too large or small to work with")
    return volumes, ious

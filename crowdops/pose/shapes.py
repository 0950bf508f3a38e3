"""Simple stand-in meshes for the built-in categories. y is the long axis, and points up."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from crowdops.pose.categories import category_name
from crowdops.pose.poses import Floats

Mesh = tuple[Floats, NDArray[np.int64]]
Section = tuple[float, float, float, float, float]

TYPICAL_SIZES: Mapping[str, tuple[float, float, float]] = {
    "bottle": (0.07, 0.22, 0.07),
    "bowl": (0.16, 0.07, 0.16),
    "cup": (0.085, 0.10, 0.085),
    "knife": (0.025, 0.22, 0.012),
    "spoon": (0.04, 0.18, 0.02),
    "fork": (0.027, 0.19, 0.02),
    "phone": (0.072, 0.15, 0.01),
}
UNKNOWN_SIZE = (0.1, 0.1, 0.1)

# Round things, as (y, radius) from the bottom: up the outside, then down any inside.
PROFILES = {
    "bottle": [(0, 0.9), (0.03, 1), (0.3, 1), (0.6, 1), (0.7, 0.8), (0.8, 0.4), (1, 0.4)],
    "bowl": [(0, 0.45), (0.2, 0.7), (0.55, 0.9), (1, 1), (1, 0.96), (0.55, 0.86), (0.24, 0.67), (0.08, 0.43)],
    "cup": [(0, 0.75), (0.5, 0.875), (1, 1), (1, 0.94), (0.5, 0.815), (0.06, 0.7)],
}
# Flat things, as cross-sections from the handle's end: (y, left, right, back, front).
HANDLE = [(0, -0.3, 0.3, 0.7, 0.9), (0.3, -0.25, 0.25, 0.7, 0.9), (0.62, -0.12, 0.12, 0.8, 1)]
SECTIONS: Mapping[str, Sequence[Section]] = {
    "knife": [
        (0, -1, 0.4, -1, 1),
        (0.45, -1, 0.4, -1, 1),
        (0.47, -1, 1, -0.15, 0.15),
        (0.8, -1, 0.9, -0.15, 0.15),
        (0.93, -1, 0.2, -0.1, 0.1),
        (1, -1, -0.9, -0.05, 0.05),
    ],
    "spoon": [
        *HANDLE,
        (0.7, -0.65, 0.65, 0.2, 0.7),
        (0.82, -1, 1, 0, 0.6),
        (0.94, -0.7, 0.7, 0.2, 0.6),
        (1, -0.2, 0.2, 0.5, 0.6),
    ],
    "fork": [*HANDLE, (0.7, -0.9, 0.9, 0.2, 0.4), (0.78, -1, 1, 0, 0.2)],
    "phone": [(0, -0.85, 0.85, -1, 1), (0.04, -1, 1, -1, 1), (0.96, -1, 1, -1, 1), (1, -0.85, 0.85, -1, 1)],
}
BOX = [(0, -1, 1, -1, 1), (1, -1, 1, -1, 1)]
SIDES = 16


def typical_size(category: str) -> Floats:
    """Full edges in metres, for a start until some labels are agreed."""
    return np.array(TYPICAL_SIZES.get(category_name(category), UNKNOWN_SIZE))


def unit_vertices(vertices: Floats) -> Floats:
    """Stretched to fill the cube [-0.5, 0.5]^3. Times `size`, rotated, plus `center` is then the pose."""
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    unit: Floats = (vertices - (low + high) / 2) / np.where(high > low, high - low, 1)
    return unit


def unit_mesh(category: str) -> Mesh:
    """Vertices that fill the cube [-0.5, 0.5]^3, and outward triangles. An unknown category is a box."""
    name = category_name(category)
    parts = [_turned(PROFILES[name]) if name in PROFILES else _lofted(SECTIONS.get(name, BOX))]
    if name == "fork":
        for left in (-1, -0.44, 0.12, 0.68):
            parts.append(_lofted([(0.78, left, left + 0.32, 0, 0.2), (1, left + 0.1, left + 0.2, 0.5, 0.6)]))
    offsets = np.cumsum([0, *(len(vertices) for vertices, _ in parts[:-1])])
    faces = [faces + offset for (_, faces), offset in zip(parts, offsets, strict=True)]
    return unit_vertices(np.concatenate([vertices for vertices, _ in parts])), np.concatenate(faces)


def _turned(profile: Sequence[tuple[float, float]]) -> Mesh:
    turns = np.arange(SIDES) * 2 * np.pi / SIDES
    return _skinned(np.array([[(r * np.cos(t), y, r * np.sin(t)) for t in turns] for y, r in profile]))


def _lofted(sections: Sequence[Section]) -> Mesh:
    rings = [[(x0, y, z0), (x1, y, z0), (x1, y, z1), (x0, y, z1)] for y, x0, x1, z0, z1 in sections]
    return _skinned(np.array(rings, np.float64))


def _skinned(rings: Floats) -> Mesh:
    """A closed surface over a stack of rings."""
    index = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    beside = np.roll(index, -1, axis=1)
    bottom, top = index[0], index[-1]
    triangles = [
        (index[:-1], index[1:], beside[1:]),
        (index[:-1], beside[1:], beside[:-1]),
        (np.full_like(bottom[2:], bottom[0]), bottom[1:-1], bottom[2:]),
        (np.full_like(top[2:], top[0]), top[2:], top[1:-1]),
    ]
    return rings.reshape(-1, 3), np.concatenate([np.stack(part, -1).reshape(-1, 3) for part in triangles])

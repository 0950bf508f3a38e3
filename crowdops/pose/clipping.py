"""The compiled core of box IoU.

Box B is mapped into the frame where box A is the cube [-1, 1]^3. The field (clamp(x), 0, 0), cut off outside
|y|, |z| <= 1, has divergence 1 inside that cube and 0 elsewhere, so its flux through B's six faces is the
shared volume. The flux is continuous in B's corners: faces that touch or share a plane are no special case,
and there is no tolerance anywhere.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit, uint64

from crowdops.pose.poses import Floats

Vector = tuple[float, float, float]
Boxes = tuple[Floats, Floats, Floats]
Function = TypeVar("Function", bound=Callable[..., object])

# A cut adds one corner to a convex polygon, or a few where rounding dents it: at worst half as many again.
SCRATCH_SIZE = 3 * (4 + 6 + 9 + 13 + 19 + 2)
# Unsigned indices spare the compiled code a test for negative ones. CORNER is the numbers in one corner.
unsigned = cast(Callable[[int], int], uint64)
ONE, TWO, CORNER = unsigned(1), unsigned(2), unsigned(3)

# Nothing here allocates, so reference counting can go. Leaving out wrappers shortens compiling.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def helper(function: Function) -> Function:
    return cast(Function, njit(**OPTIONS, **INLINED)(function))


def kernel(function: Function) -> Function:
    return cast(Function, njit(**OPTIONS, cache=True, nogil=True, fastmath={"contract"})(function))


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def rolled(v: Vector) -> Vector:
    return v[1], v[2], v[0]


@helper
def scaled(v: Vector, times: float) -> Vector:
    return times * v[0], times * v[1], times * v[2]


@helper
def moved(point: Vector, step: Vector, times: float) -> Vector:
    return point[0] + times * step[0], point[1] + times * step[1], point[2] + times * step[2]


@helper
def half_edges(boxes: Boxes, box: int, tolerance: float) -> tuple[Vector, Vector, Vector, bool]:
    """The three half edges, and whether the box is sound. Checking here costs a tenth of what NumPy would."""
    _, size, rotation = boxes
    x = rotation[box, 0, 0], rotation[box, 1, 0], rotation[box, 2, 0]
    y = rotation[box, 0, 1], rotation[box, 1, 1], rotation[box, 2, 1]
    z = rotation[box, 0, 2], rotation[box, 1, 2], rotation[box, 2, 2]
    sound = (size[box, 0] > 0.0) & (size[box, 1] > 0.0) & (size[box, 2] > 0.0) & (dot(x, cross(y, z)) > 0.0)
    for slip in (dot(x, x) - 1.0, dot(y, y) - 1.0, dot(z, z) - 1.0, dot(x, y), dot(y, z), dot(z, x)):
        sound &= abs(slip) <= tolerance
    return scaled(x, 0.5 * size[box, 0]), scaled(y, 0.5 * size[box, 1]), scaled(z, 0.5 * size[box, 2]), sound


@helper
def in_frame(rows: tuple[Vector, Vector, Vector], scale: float, v: Vector) -> Vector:
    return scale * dot(rows[0], v), scale * dot(rows[1], v), scale * dot(rows[2], v)


@helper
def put(scratch: Floats, at: int, point: Vector) -> None:
    scratch[at], scratch[at + ONE], scratch[at + TWO] = point


@helper
def get(scratch: Floats, at: int) -> Vector:
    return scratch[at], scratch[at + ONE], scratch[at + TWO]


@helper
def cut(scratch: Floats, start: int, end: int, axis: int, sign: float) -> int:
    """Write the part of a polygon where sign * coordinate <= 1 just after it, and return where that ends.

    Every candidate corner is written, and kept by moving on: a branch here could not be predicted.
    """
    kept, at = end, start
    last = get(scratch, end - CORNER)
    last_height = sign * scratch[end - CORNER + axis] - 1.0
    while at < end:
        point = get(scratch, at)
        height = sign * scratch[at + axis] - 1.0
        put(scratch, kept, moved(last, moved(point, last, -1.0), last_height / (last_height - height)))
        kept += CORNER * unsigned((height > 0.0) != (last_height > 0.0))
        put(scratch, kept, point)
        kept += CORNER * unsigned(height <= 0.0)
        last, last_height = point, height
        at += CORNER
    return kept


@helper
def ordered(a: float, b: float) -> tuple[float, float]:
    return (a if a < b else b), (a if a > b else b)


@helper
def excess(low: float, middle: float, high: float) -> float:
    """Three times the mean of max(x, 0) over a triangle with these values of x at its corners."""
    mostly_above = middle > 0.0
    tip = -low if mostly_above else high
    rise = tip + abs(middle)
    tip = tip if tip > 0.0 else 0.0
    whole = low + middle + high if mostly_above else 0.0
    return whole + tip * tip * tip / ((high - low) * rise + 1e-300)


@helper
def polygon_flux(scratch: Floats, start: int, end: int) -> float:
    """Six times the integral of clamp(x) over a polygon's signed shadow on the y-z plane."""
    first, last = get(scratch, start), get(scratch, start + CORNER)
    total = 0.0
    at = start + CORNER + CORNER
    while at < end:
        point = get(scratch, at)
        area = (last[1] - first[1]) * (point[2] - first[2]) - (last[2] - first[2]) * (point[1] - first[1])
        low, high = ordered(first[0], last[0])
        low, middle = ordered(low, point[0])
        middle, high = ordered(middle, high)
        beyond = excess(low - 1.0, middle - 1.0, high - 1.0) - excess(-high - 1.0, -middle - 1.0, -low - 1.0)
        total += area * (low + middle + high - beyond)
        last = point
        at += CORNER
    return total


@helper
def face_flux(scratch: Floats, middle: Vector, u: Vector, v: Vector) -> float:
    """Six times the flux through the parallelogram middle +- u +- v."""
    reach_y, reach_z = abs(u[1]) + abs(v[1]), abs(u[2]) + abs(v[2])
    if (abs(middle[1]) - reach_y >= 1.0) | (abs(middle[2]) - reach_z >= 1.0):
        return 0.0
    near, far = moved(middle, v, -1.0), moved(middle, v, 1.0)
    start, end = unsigned(0), unsigned(4 * CORNER)
    put(scratch, start, moved(near, u, -1.0))
    put(scratch, CORNER, moved(near, u, 1.0))
    put(scratch, TWO * CORNER, moved(far, u, 1.0))
    put(scratch, end - CORNER, moved(far, u, -1.0))
    for axis, sign, extent in (
        (ONE, 1.0, reach_y + middle[1]),
        (ONE, -1.0, reach_y - middle[1]),
        (TWO, 1.0, reach_z + middle[2]),
        (TWO, -1.0, reach_z - middle[2]),
    ):
        if extent > 1.0:
            start, end = end, cut(scratch, start, end, axis, sign)
            if start == end:
                return 0.0
    return polygon_flux(scratch, start, end)


@helper
def apart(middle: Vector, u: Vector, v: Vector, w: Vector) -> bool:
    """Whether one of the fifteen separating axes lies between the cube and the box middle +- u +- v +- w."""
    for _ in range(3):
        found = abs(middle[0]) >= 1.0 + abs(u[0]) + abs(v[0]) + abs(w[0])
        normal = cross(u, v)
        found |= abs(dot(normal, middle)) > abs(normal[0]) + abs(normal[1]) + abs(normal[2]) + abs(
            dot(normal, w)
        )
        for _ in range(3):  # across the cube's x and each edge of the box
            reach = abs(u[1]) + abs(u[2]) + abs(cross(u, v)[0]) + abs(cross(u, w)[0])
            found |= abs(cross(u, middle)[0]) > reach
            u, v, w = v, w, u
        if found:
            return True
        middle, u, v, w = rolled(middle), rolled(v), rolled(w), rolled(u)
    return False


@kernel
def overlap_pairs(
    a: Boxes, b: Boxes, every_pair: bool, tolerance: float, scratch: Floats, volumes: Floats, ious: Floats
) -> None:
    """Fill `volumes` and `ious` for boxes given as (center, size, rotation): row by row, or every pair.

    The IoU is NaN where a box has a bad number, or a rotation that is off by more than `tolerance`.
    """
    center_a, center_b = a[0], b[0]
    for pair in range(len(ious)):
        i = unsigned(pair // len(center_b) if every_pair else pair)
        j = unsigned(pair % len(center_b) if every_pair else pair)
        x, y, z, sound_a = half_edges(a, i, tolerance)
        u, v, w, sound_b = half_edges(b, j, tolerance)
        rows = cross(y, z), cross(z, x), cross(x, y)
        eighth = dot(x, rows[0])  # of A's volume
        scale = 1.0 / eighth
        offset = (
            center_b[j, 0] - center_a[i, 0],
            center_b[j, 1] - center_a[i, 1],
            center_b[j, 2] - center_a[i, 2],
        )
        middle = in_frame(rows, scale, offset)
        u, v, w = in_frame(rows, scale, u), in_frame(rows, scale, v), in_frame(rows, scale, w)
        volume_b = 8.0 * abs(dot(u, cross(v, w)))
        shared = 0.0
        if not apart(middle, u, v, w):
            for _ in range(3):
                for side in (1.0, -1.0):
                    shared += side * face_flux(scratch, moved(middle, w, side), u, v)
                u, v, w = v, w, u
        shared = abs(shared) / 6.0
        smaller = volume_b if volume_b < 8.0 else 8.0
        shared = shared if shared < smaller else smaller
        volumes[pair] = shared * eighth
        sound = sound_a & sound_b & (abs(middle[0]) + abs(middle[1]) + abs(middle[2]) + volume_b < np.inf)
        ious[pair] = shared / (8.0 + volume_b - shared) if sound else np.nan

"""9-DoF poses, which are also oriented boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

# On the entries of R'R - I. Rounding a rotation to two decimals stays under 0.018.
ROTATION_TOLERANCE = 0.02
# In pytorch3d's order.
UNIT_CORNERS = (
    np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]) - 0.5
)


@dataclass(frozen=True)
class Poses:
    """N poses: `center` (N, 3), `size` (N, 3) as full edges, and `rotation` (N, 3, 3), object to camera."""

    center: Floats
    size: Floats
    rotation: Floats

    @classmethod
    def from_numbers(cls, numbers: Any) -> Self:
        """From fifteen numbers a pose: center, size, then the rotation's rows."""
        table = np.asarray(numbers, np.float64).reshape(-1, 15)
        return cls(table[:, :3].copy(), table[:, 3:6].copy(), table[:, 6:].reshape(-1, 3, 3).copy())

    @classmethod
    def join(cls, parts: Sequence["Poses"]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*(part.arrays for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.center)

    def __getitem__(self, rows: Ints | Bools | slice | list[int]) -> "Poses":
        return Poses(self.center[rows], self.size[rows], self.rotation[rows])

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats]:
        return self.center, self.size, self.rotation

    def dicts(self) -> list[dict[str, Any]]:
        """Each pose as plain lists, under the names that files use."""
        rows = zip(self.center.tolist(), self.size.tolist(), self.rotation.tolist(), strict=True)
        return [{"center": center, "size": size, "rotation": rotation} for center, size, rotation in rows]

    def corners(self) -> Floats:
        """(N, 8, 3)"""
        offsets: Floats = (UNIT_CORNERS * self.size[:, None]) @ self.rotation.mT
        return self.center[:, None] + offsets

    def faults(self) -> dict[int, str]:
        """What is wrong with each row that is no pose."""
        with np.errstate(all="ignore"):
            slip = np.abs(self.rotation.mT.copy() @ self.rotation - np.eye(3)).reshape(-1, 9)
            x, y, z = self.rotation.transpose(2, 0, 1)
            checks = {
                "center has a number that is not finite": np.isfinite(self.center),
                "size has a number that is not finite": np.isfinite(self.size),
                "size must be above zero on all three axes": self.size > 0,
                "rotation has a number that is not finite": np.isfinite(self.rotation).reshape(-1, 9),
                "rotation is no rotation matrix: its rows must have length 1 and meet at right angles": (
                    slip <= ROTATION_TOLERANCE
                ),
                "rotation is a mirror image: its determinant is -1": dots(np.cross(x, y), z)[:, None] > 0,
            }
        found: dict[int, str] = {}
        for cause, passed in checks.items():
            for row in np.nonzero(~passed)[0].tolist():
                found.setdefault(row, cause)
        return dict(sorted(found.items()))

    def unrounded(self) -> "Poses":
        """With each rounded rotation replaced by the nearest true one (Newton-Schulz iteration)."""
        rotation = self.rotation
        for _ in range(4):
            slip = rotation.mT.copy() @ rotation - np.eye(3)
            if np.abs(slip).max(initial=0) < 1e-13:
                break
            rotation = rotation - 0.5 * rotation @ slip
        return Poses(self.center, self.size, rotation)


def dots(a: Floats, b: Floats) -> Floats:
    """Row by row."""
    products: Floats = np.einsum("...i,...i->...", a, b)
    return products


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(dots(vectors, vectors))

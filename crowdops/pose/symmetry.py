"""Rotations compared as an object's symmetry allows.

Quaternions are (4, N) arrays in the order w, x, y, z. A *flip* is a number: 0 for none, and 1, 2 or 3 for a
half turn about the object's own x, y or z. Flip k is the unit quaternion with a 1 at k, and two flips in a
row make the flip that is their XOR.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from crowdops.pose.categories import Category
from crowdops.pose.poses import Floats, Ints, Poses, lengths

FLIPS = np.arange(4)[:, None]
AXIS_FLIPS = {"x": 1, "y": 2, "z": 3, "all": 0}


@dataclass(frozen=True)
class Symmetries:
    """For each of N rotations, the flip about its round axis (0 if it has none), and what each flip shows as.

    `looks[k]` is the lowest flip that cannot be told from flip k, so 0 where flip k changes nothing.
    """

    spin: Ints
    looks: Ints

    @classmethod
    def of(cls, categories: Sequence[Category]) -> Self:
        twin = np.array([AXIS_FLIPS[c.axis] * (c.symmetry != "none") for c in categories], np.intp)
        is_round = np.array([c.symmetry == "round" for c in categories], bool)
        all_alike = np.array([c.axis == "all" and c.symmetry == "flip" for c in categories], bool)
        return cls(twin * is_round, np.minimum(FLIPS, FLIPS ^ twin) * ~all_alike)

    def __getitem__(self, rows: Ints) -> "Symmetries":
        return Symmetries(self.spin[rows], self.looks.take(rows, axis=1))

    def closeness(self, turn: Floats) -> Floats:
        """(4, N): the squared cosine of half the angle between a turn and each flip, spin aside."""
        squares = turn * turn
        return squares + np.take_along_axis(squares, FLIPS ^ self.spin, axis=0) * (self.spin > 0)

    def remainder(self, turn: Floats, flip: Ints) -> Floats:
        """What is left of a turn once `flip` and any spin are undone. Its w is not negative."""
        undone = np.where((flip == FLIPS) | (flip ^ self.spin == FLIPS), turn, 0.0)
        norm = lengths(undone.T)
        # An exact half turn away from the flip: every spin is as near as any other.
        undone = np.where(norm > 0, undone / np.maximum(norm, 1e-300), flip == FLIPS)
        return multiply(turn, inverse(undone))

    def shortest(self, turn: Floats) -> Floats:
        """The smallest turn that looks the same."""
        return self.remainder(turn, np.where(self.looks == 0, self.closeness(turn), -1).argmax(axis=0))


def multiply(a: Floats, b: Floats) -> Floats:
    return np.array(
        [
            a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
            a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
            a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
            a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
        ]
    )


def inverse(q: Floats) -> Floats:
    return np.concatenate([q[:1], -q[1:]])


def between(a: Floats, b: Floats) -> Floats:
    """The turn, in a's own frame, that takes a to b."""
    return multiply(inverse(a), b)


def degrees(turn: Floats) -> Floats:
    """By arctangent: an arccosine loses half its digits near zero, and fails just past it."""
    angles: Floats = np.degrees(2 * np.arctan2(lengths(turn[1:].T), np.abs(turn[0])))
    return angles


# SciPy has these two, but importing it would take a tenth of the time that consensus is allowed.
def to_quaternions(rotation: Floats) -> Floats:
    (a, b, c), (d, e, f), (g, h, i) = rotation.transpose(1, 2, 0)
    outer = np.array(  # four times q q'
        [
            [1 + a + e + i, h - f, c - g, d - b],
            [h - f, 1 + a - e - i, b + d, c + g],
            [c - g, b + d, 1 - a + e - i, f + h],
            [d - b, c + g, f + h, 1 - a - e + i],
        ]
    )
    largest: Floats = np.take_along_axis(outer, outer.diagonal().argmax(axis=1)[None, None], axis=0)[0]
    return largest / lengths(largest.T)


def to_matrices(q: Floats) -> Floats:
    w, x, y, z = q / lengths(q.T)
    halves = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return np.ascontiguousarray(2 * np.array(halves).transpose(2, 0, 1))


def align(reference: Poses, poses: Poses, symmetries: Symmetries) -> tuple[Poses, Floats]:
    """Each pose spun or flipped, without changing its looks, to lie nearest its reference; and that angle."""
    base = to_quaternions(reference.rotation)
    turn = symmetries.shortest(between(base, to_quaternions(poses.rotation)))
    return Poses(poses.center, poses.size, to_matrices(multiply(base, turn))), degrees(turn)


def pose_errors(poses: Poses, truth: Poses, categories: Sequence[Category]) -> tuple[Floats, Floats]:
    """Row by row, the distance between centres in metres, and the angle in degrees that symmetry leaves."""
    return lengths(poses.center - truth.center), align(truth, poses, Symmetries.of(categories))[1]

"""A family of car shapes, generated from a few proportions. Each is a union of convex parts."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from crowdops.mask.cad import CadModel
from crowdops.mask.patch import Array


class Style(NamedTuple):
    """Places along the car run from -0.5 at the tail to 0.5 at the nose; heights from 0 to 1."""

    metres: tuple[float, float, float]  # length, height, width
    cabin: tuple[float, float]  # where the glass meets the body, behind and in front
    roof: tuple[float, float]
    waist: float


STYLES = {
    "city": Style((3.5, 1.50, 1.62), (-0.48, 0.30), (-0.38, 0.08), 0.62),
    "hatchback": Style((4.1, 1.47, 1.75), (-0.48, 0.27), (-0.36, 0.05), 0.62),
    "saloon": Style((4.7, 1.43, 1.80), (-0.40, 0.24), (-0.24, 0.05), 0.65),
    "estate": Style((4.6, 1.50, 1.78), (-0.49, 0.24), (-0.39, 0.04), 0.62),
    "suv": Style((4.5, 1.72, 1.85), (-0.49, 0.26), (-0.42, 0.08), 0.62),
    "van": Style((5.0, 2.05, 1.92), (-0.50, 0.38), (-0.48, 0.22), 0.55),
}

# Shared by all styles, as shares of the box. Training fits them to how the boxes at hand are drawn.
PROPORTIONS = {
    "length": 0.5,
    "width": 0.5,
    "top": 1.0,
    "floor": 0.14,
    "tyre": 0.0,
    "waist": 0.0,
    "nose_width": 0.36,
    "nose_height": 0.48,
    "tail_width": 0.40,
    "bumper": 0.22,
    "shoulder": 0.47,
    "roof_width": 0.34,
    "roof_drop": 0.05,
    "roof_back": 0.0,
    "roof_front": 0.0,
    "axle": 0.30,
    "track": 0.48,
}


def _mirrored(*points: tuple[float, float, float]) -> Array:
    """From (along, height, half the width) to both sides, in the box's frame."""
    return np.array([(along, -up, side * half) for along, up, half in points for side in (-1, 1)])


def _parts(style: Style, p: Mapping[str, float]) -> list[Array]:
    end, waist, eaves = p["length"], style.waist + p["waist"], p["top"] - p["roof_drop"]
    back, front = style.roof[0] + p["roof_back"], style.roof[1] + p["roof_front"]
    body = _mirrored(
        *((end, up, p["nose_width"]) for up in (p["bumper"], p["nose_height"])),
        *((-end, up, p["tail_width"]) for up in (p["bumper"], waist - 0.05)),
        *((along, up, p["width"]) for along in (0.12 - end, end - 0.14) for up in (p["floor"], waist - 0.12)),
        *((along, waist, p["shoulder"]) for along in (0.07 - end, style.cabin[1])),
    )
    cabin = _mirrored(
        (style.cabin[0] * 2 * end, waist - 0.02, p["tail_width"]),
        *((along, waist - 0.02, p["shoulder"]) for along in (style.cabin[0] + 0.1, style.cabin[1])),
        *((along, eaves, p["roof_width"]) for along in (back, front)),
        *((along, p["top"], p["roof_width"] - 0.1) for along in (back + 0.08, front - 0.06)),
    )
    rim = [(-0.075, 0.2), (-0.04, 0.03), (0.04, 0.03), (0.075, 0.2), (0, 0.0), (0, 0.4)]
    wheels = [
        np.array(
            [
                (axle + x, -up - p["tyre"], side * half)
                for x, up in rim
                for half in (p["track"], p["track"] - 0.13)
            ]
        )
        for axle in (-p["axle"], p["axle"])
        for side in (-1, 1)
    ]
    return [body, cabin, *wheels]


def car_family(proportions: Mapping[str, float] = PROPORTIONS) -> list[CadModel]:
    return [
        CadModel.of_convex_parts(np.array(style.metres), _parts(style, proportions))
        for style in STYLES.values()
    ]

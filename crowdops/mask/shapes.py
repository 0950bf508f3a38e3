"""The shape expected in a 3D box: a CAD model for vehicles, and an average shape for other classes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crowdops.mask.cad import CadModel, choose_model
from crowdops.mask.cars import PROPORTIONS, car_family
from crowdops.mask.geometry import UNIT_CORNERS, Box, Calibration
from crowdops.mask.patch import Array, Size

VEHICLES = ("Car", "Van")
PEOPLE = ("Pedestrian", "Person", "Person_sitting", "Cyclist")
VIEWPOINTS = 8


def _column() -> CadModel:
    turn = np.linspace(0, math.tau, 8, endpoint=False)
    rings = ((0.0, 0.25), (-0.5, 0.33), (-0.8, 0.3), (-1.0, 0.1))
    points = [(radius * math.cos(a), y, radius * math.sin(a)) for y, radius in rings for a in turn]
    return CadModel.of_convex_parts(np.ones(3), [np.array(points)])


COLUMN, BLOCK = _column(), CadModel.of_convex_parts(np.ones(3), [UNIT_CORNERS])


def viewpoint_bin(box: Box) -> int:
    return round(box.viewpoint / math.tau * VIEWPOINTS) % VIEWPOINTS


def projected_bounds(box: Box, calibration: Calibration) -> tuple[Array, Array]:
    corners = calibration.project(box.place(UNIT_CORNERS))
    return corners.min(axis=0), corners.max(axis=0)


@dataclass(frozen=True, eq=False)
class Shapes:
    proportions: Mapping[str, float] = field(default_factory=PROPORTIONS.copy)
    # For a class and each viewpoint, a polygon in the unit square that the projected box spans.
    averages: Mapping[str, Sequence[Array]] = field(default_factory=dict)
    meshes: Sequence[CadModel] = ()

    @cached_property
    def vehicles(self) -> Sequence[CadModel]:
        return self.meshes or car_family(self.proportions)

    def silhouette(self, box: Box, calibration: Calibration, size: Size) -> list[Array]:
        if box.label in self.averages:
            low, high = projected_bounds(box, calibration)
            return [low + self.averages[box.label][viewpoint_bin(box)] * (high - low)]
        if box.label in VEHICLES:
            model = self.vehicles[choose_model(self.vehicles, box, calibration, size)]
        else:
            model = COLUMN if box.label in PEOPLE else BLOCK
        return model.silhouette(box, calibration, size)

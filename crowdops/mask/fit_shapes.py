"""Fitting the expected shapes to true masks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from crowdops.mask.cad import choose_model
from crowdops.mask.cars import PROPORTIONS, car_family
from crowdops.mask.grid import Grid, blur
from crowdops.mask.learn import Truth
from crowdops.mask.patch import Array, Size, Window
from crowdops.mask.shapes import VIEWPOINTS, projected_bounds, viewpoint_bin
from crowdops.mask.view import Body

MAX_CARS = 80
STEPS = (0.04, 0.02, 0.02, 0.01)
STIFFNESS = 12.0  # the IoU, summed over cars, that a squared change of a proportion must gain
AVERAGE_CELLS = 48
OBJECTS_FOR_AN_AVERAGE = 10


class Known(NamedTuple):
    body: Body
    truth: Truth
    size: Size


def fit_car(cars: Sequence[Known], cells: int) -> dict[str, float]:
    """Coordinate descent on the proportions, for the best IoU of silhouette and truth."""
    family = car_family()
    cases = []
    for body, truth, size in cars[:: len(cars) // MAX_CARS + 1]:
        grid = Grid.over(
            body.window.grown(3 + max(body.window.size) // 8).within(Window.of_image(size)), cells
        )
        true = grid.coverage(truth.patch) > 0.5
        hidden = grid.fill(part for other in body.nearer for part in other.silhouette) > 0
        shown = true | ~(hidden | (grid.coverage(truth.ignored) > 0.5))
        cases.append((body, size, choose_model(family, body.box, body.calibration, size), grid, true, shown))

    def merit(proportions: Mapping[str, float]) -> float:
        models = car_family(proportions)
        total = -STIFFNESS * sum((proportions[name] - usual) ** 2 for name, usual in PROPORTIONS.items())
        for body, size, style, grid, true, shown in cases:
            drawn = grid.fill(models[style].silhouette(body.box, body.calibration, size)).view(bool) & shown
            total += int(np.count_nonzero(drawn & true)) / (int(np.count_nonzero(drawn | true)) + 1)
        return total

    best, most = dict(PROPORTIONS), merit(PROPORTIONS)
    for step in STEPS:
        for name in PROPORTIONS:
            for change in (step, -step):
                if (found := merit(trial := best | {name: best[name] + change})) > most:
                    best, most = trial, found
                    break
    return best


def fit_averages(objects: Sequence[Known]) -> dict[str, list[Array]]:
    """For each class with enough objects, its average outline from each viewpoint."""
    by_label = defaultdict(list)
    for body, truth, size in objects:
        low, high = projected_bounds(body.box, body.calibration)
        if (low > 0).all() and (high < size[::-1]).all():
            grid = Grid(Window.around(np.array([low, high])), (AVERAGE_CELLS, AVERAGE_CELLS))
            by_label[body.box.label].append((viewpoint_bin(body.box), grid.coverage(truth.patch)))
    return {
        label: [_average_outline(seen, viewpoint) for viewpoint in range(VIEWPOINTS)]
        for label, seen in by_label.items()
        if len(seen) >= OBJECTS_FOR_AN_AVERAGE
    }


def _average_outline(seen: Sequence[tuple[int, Array]], viewpoint: int) -> Array:
    """Other viewpoints count a little, which fills in for one that was never seen."""
    weights = [1.0 if own == viewpoint else 0.01 for own, _ in seen]
    mean = blur(np.average([mask for _, mask in seen], axis=0, weights=weights), 1.0)
    contours, _ = cv2.findContours(
        (mean >= 0.5 * mean.max()).view("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    outline: Array = cv2.approxPolyDP(max(contours, key=cv2.contourArea), 0.7, True)[:, 0]
    return (outline + 0.5) / AVERAGE_CELLS

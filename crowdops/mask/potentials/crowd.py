"""Evidence from workers' outlines."""

import math

import cv2
import numpy as np

from crowdops.mask.grid import blur
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.reliability import USUAL_RELIABILITY
from crowdops.mask.view import View


@potential("crowd", paper=True, beside_sam=True)
def crowd(view: View) -> list[Array]:
    """The signed distance to the workers' outline, near it and farther off."""
    distance = view.crowd_distance
    return [np.tanh(distance / (2 * max(0.5, view.grid.zoom))), np.tanh(distance / (0.1 * view.span))]


@potential("crowd")
def dissent(view: View) -> list[Array]:
    """Where the workers differ: their weighted vote, and how much of it is missing for a sure answer."""
    assert view.votes
    inside = np.tanh(view.outline_distances / max(1, view.grid.zoom))
    vote = np.tensordot(view.votes.weights, inside, 1)
    spread = np.tensordot(view.votes.weights, np.abs(view.outline_distances - view.crowd_distance), 1)
    return [vote, np.tanh(spread / (0.05 * view.span))]


@potential("crowd")
def smoothed(view: View) -> list[Array]:
    """The outline without the shake of the hand."""
    distance = view.crowd_distance.clip(-0.3 * view.span, 0.3 * view.span)
    evened = (distance, blur(distance, 0.04 * view.span), blur(distance, 0.12 * view.span))
    return [np.tanh(each / (0.04 * view.span)) for each in evened]


@potential("crowd", beside_sam=True)
def trust(view: View) -> list[Array]:
    """The outline again, scaled by the number of workers, their record and their care."""
    assert view.votes
    votes = view.votes
    alone = float(np.square(votes.weights).sum())
    record = math.log((1 - USUAL_RELIABILITY) / min(0.3, max(0.05, 1 - votes.reliability)))
    vertices = votes.weights @ [sum(map(len, outline.polygons)) or 20 for outline in votes.outlines]
    side = np.tanh(view.crowd_distance / max(1, view.grid.zoom))
    return [side * alone, side * record, side * min(1.5, math.log(vertices / 16))]


@potential("crowd")
def corners(view: View) -> list[Array]:
    """Outlines are truest at their vertices, and cut across curves between them."""
    assert view.votes
    near = np.zeros(view.grid.shape, np.float32)
    for outline, weight in zip(view.votes.outlines, view.votes.weights, strict=True):
        clear = np.ones(view.grid.shape, np.uint8)
        for polygon in outline.polygons:
            x, y = np.rint(view.grid.locate(polygon)).astype(int).T
            clear[y.clip(0, clear.shape[0] - 1), x.clip(0, clear.shape[1] - 1)] = 0
        gap = (
            np.minimum(cv2.distanceTransform(clear, cv2.DIST_L2, 3), 1e3)
            if outline.polygons
            else 0.05 * view.span
        )
        near += weight * np.exp(-gap / (0.1 * view.span))
    reach = 0.06 * view.span
    distance = view.crowd_distance.clip(-4 * reach, 4 * reach)
    return [near, np.tanh((distance - blur(distance, reach)) / (0.3 * reach))]

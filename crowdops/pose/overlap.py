"""How well a posed mesh fits a mask, measured so that thin and hidden objects are treated fairly.

IoU charges an honest pose for every part that the mask lacks, so workers shrink the model to pass.
Here its two halves stand apart. `covered` can only fall as the model shrinks. `is_oversized` takes
evidence: background that the depth shows behind the model, or a size that no occlusion explains.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdops.pose.answers import runs
from crowdops.pose.camera import project
from crowdops.pose.poses import Bools, Floats, Ints

# A miss by this share of the mask's diagonal, or by MIN_SLACK pixels, is no miss. It matters to thin objects.
SLACK, MIN_SLACK = 0.03, 2
# In areas of the mask with its slack: the most background, and the most of anything, that may be covered.
MAX_BACKGROUND, MAX_SPILL = 2.0, 15.0
# Metres by which a surface must be nearer or farther than the object to count as either.
DEPTH_MARGIN = 0.015
MASK_PIXELS_ACROSS = 160


@dataclass(frozen=True)
class Overlap:
    covered: float
    """The share of the mask that the model covers."""
    is_oversized: bool
    iou: float
    """Of the mask and the model's silhouette, leaving out what something nearer hides."""


def measure_overlap(
    vertices: Floats, faces: Ints, intrinsics: Floats, mask: Bools, depth: NDArray[np.floating]
) -> Overlap:
    """`vertices` are in the camera's frame and in front of it. Only their picture matters."""
    _, _, width, height = cv2.boundingRect(mask.view(np.uint8))
    diagonal = float(np.hypot(width, height))
    step = max(1, int(min(diagonal / MASK_PIXELS_ACROSS, np.sqrt(np.count_nonzero(mask)) / 20)))
    if not mask[::step, ::step].any():
        step = 1
    mask, depth = mask[::step, ::step], depth[::step, ::step]
    model = silhouette(project(vertices, intrinsics) / step, faces, (mask.shape[0], mask.shape[1]))
    slack = max(MIN_SLACK, SLACK * diagonal) / step
    left, top, width, height = cv2.boundingRect((mask | model).view(np.uint8))
    edge = int(slack) + 1
    window = np.s_[max(top - edge, 0) : top + height + edge, max(left - edge, 0) : left + width + edge]
    mask, model, depth, fills_photo = mask[window], model[window], depth[window], model.all()
    near_mask, near_model = _within(mask, slack), _within(model, slack)
    nearer = farther = np.zeros_like(mask)
    if len(measured := depth[mask & (depth > 0)]):
        front, middle = np.quantile(measured, (0.1, 0.5))
        nearer = (depth > 0) & (depth < middle - DEPTH_MARGIN) & (depth < front)
        farther = depth > middle + DEPTH_MARGIN
    spill, area = model & ~near_mask, near_mask.sum()
    return Overlap(
        covered=float((mask & near_model).sum() / mask.sum()),
        is_oversized=bool((spill & farther).sum() > MAX_BACKGROUND * area or spill.sum() > MAX_SPILL * area)
        or bool(fills_photo and not near_mask.all()),
        iou=float((mask & model).sum() / (mask | (model & ~nearer)).sum()),
    )


def silhouette(pixels: Floats, faces: Ints, shape: tuple[int, int]) -> Bools:
    """Each row is filled between every triangle's two edges, all at once. Slivers keep one pixel's width."""
    height, width = shape
    corners = pixels[faces]
    low, middle, high = np.take_along_axis(corners, corners[:, :, 1:].argsort(axis=1), 1).transpose(1, 2, 0)
    first, last = np.rint(low[1]).clip(0, height), np.rint(high[1]).clip(-1, height - 1)
    face, place = runs((last - first + 1).astype(np.intp))
    low, middle, high, rows = low[:, face], middle[:, face], high[:, face], first[face] + place

    def crossing(start: Floats, end: Floats) -> Floats:
        share = ((rows - start[1]) / (end[1] - start[1] + 1e-9)).clip(0, 1)
        return np.asarray(np.rint(start[0] + share * (end[0] - start[0])))

    long, short = (
        crossing(low, high),
        np.where(rows < middle[1], crossing(low, middle), crossing(middle, high)),
    )
    begins, ends = np.minimum(long, short).clip(0, width), (np.maximum(long, short) + 1).clip(0, width)
    top, bottom = (int(rows.min()), int(rows.max()) + 1) if len(rows) else (0, 0)
    opened, closed = (
        np.bincount(((rows - top) * (width + 1) + at).astype(np.intp), minlength=(bottom - top) * (width + 1))
        for at in (begins, ends)
    )
    model = np.zeros(shape, bool)
    model[top:bottom] = (opened - closed).cumsum().reshape(-1, width + 1)[:, :-1] > 0
    return model


def _within(region: Bools, distance: float) -> Bools:
    return np.asarray(cv2.distanceTransform((~region).astype(np.uint8), cv2.DIST_L2, 3) <= distance)

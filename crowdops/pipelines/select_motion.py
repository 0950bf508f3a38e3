"""Which masks move with a hand, by optical flow, once the camera's own motion is taken out."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from crowdops.mask.patch import Array

Motion = Literal["follows", "stays", "unclear"]

# Frames are scaled down to this many pixels across. The lengths below are in those pixels.
WORKING_SIDE = 640
MIN_SPEED = 1.5
# Flow bleeds this far over an edge.
BLEED = 5
MIN_PIXELS = 12
MIN_TRACKED = 0.3
MOST_SAMPLES = 600


class Region(NamedTuple):
    pixels: Array
    """A whole frame of booleans, at the working size."""
    is_box: bool


class Flow:
    """From one grey frame to another. Only pixels that the flow back returns to their place are believed."""

    def __init__(self, forward: Array, backward: Array, foreground: Array) -> None:
        self.forward, self.backward = forward, backward
        grid = np.zeros_like(foreground)
        grid[8::16, 8::16] = True
        places, moves, _ = self._tracked(grid & ~foreground)
        self.camera: Array | None = None
        if len(places) >= MIN_PIXELS:
            self.camera = cv2.findHomography(places, places + moves, cv2.RANSAC, 1.0)[0]

    def own_motion(self, pixels: Array) -> tuple[Array, Array] | None:
        """Places and their moves against the background; None if too few could be followed."""
        places, moves, share = self._tracked(pixels)
        if self.camera is None or len(places) < MIN_PIXELS or share < MIN_TRACKED:
            return None
        return places, places + moves - cv2.perspectiveTransform(places[None], self.camera)[0]

    def _tracked(self, pixels: Array) -> tuple[Array, Array, float]:
        chosen = np.flatnonzero(pixels)
        rows, columns = np.divmod(chosen[:: len(chosen) // MOST_SAMPLES + 1], pixels.shape[1])
        places, moves = np.column_stack([columns, rows]).astype(np.float32), self.forward[rows, columns]
        x, y = np.rint(places + moves).astype(int).clip(0, np.subtract(pixels.shape[::-1], 1)).T
        returns = _speeds(moves + self.backward[y, x]) < 0.5 + 0.1 * _speeds(moves)
        return places[returns], moves[returns], float(returns.sum() / max(len(returns), 1))


def optical_flow(first: Array, second: Array) -> Array:
    tracker = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    tracker.setFinestScale(1)  # cutlery is only a few pixels wide
    tracker.setVariationalRefinementIterations(0)  # it smooths over the edges that matter here
    flow: Array = tracker.calc(first, second, None)  # type: ignore[call-overload]
    return flow


def motions(flow: Flow, hand: Region, things: Sequence[Region]) -> list[Motion] | None:
    """How each thing moves; None if the hand is still, or could not be followed."""
    masks = [thing.pixels for thing in things if not thing.is_box]
    tracked = flow.own_motion(hand.pixels & ~np.any(masks, axis=0) if masks else hand.pixels)
    if tracked is None:
        return None
    places, moves = _liveliest(*tracked) if hand.is_box else tracked
    if np.median(_speeds(moves)) < MIN_SPEED:
        return None
    turn = cv2.estimateAffinePartial2D(places, places + moves, ransacReprojThreshold=1.0)[0]
    touched = cv2.dilate(hand.pixels.view(np.uint8), np.ones((2 * BLEED + 1,) * 2, np.uint8)).view(bool)
    found: list[Motion] = []
    for thing in things:
        clear = thing.pixels & ~touched
        if hand.is_box and not thing.is_box and clear.sum() < thing.pixels.sum() / 2:
            clear = thing.pixels  # a hand's box often takes in all that it holds
        tracked = flow.own_motion(clear)
        found.append(
            _motion(*tracked, np.median(moves, axis=0), turn, thing.is_box) if tracked else "unclear"
        )
    return found


def _motion(places: Array, moves: Array, shift: Array, turn: Array | None, is_box: bool) -> Motion:
    """A held thing shifts as the hand does or, if the wrist turns, swings with it."""
    guesses = [np.broadcast_to(shift, moves.shape)]
    if turn is not None:
        guesses.append(places @ turn[:, :2].T + turn[:, 2] - places)
    follows = max(
        np.mean((_speeds(moves - guess) < 0.5 * _speeds(guess)) & (_speeds(guess) > MIN_SPEED / 2))
        for guess in guesses
    )
    if follows >= (0.35 if is_box else 0.5):
        return "follows"
    still = _speeds(moves) < 0.35 * max(float(np.hypot(*shift)), MIN_SPEED)
    return "stays" if still.mean() >= (0.95 if is_box else 0.8) else "unclear"


def _liveliest(places: Array, moves: Array) -> tuple[Array, Array]:
    """Much of a box is background."""
    lively = _speeds(moves) >= np.quantile(_speeds(moves), 0.85) / 2
    return places[lively], moves[lively]


def _speeds(moves: Array) -> Array:
    speeds: Array = np.hypot(moves[:, 0], moves[:, 1])
    return speeds

"""Evidence from stereo, measured in disparity, where its error is the same at every distance."""

import numpy as np

from crowdops.mask.grid import blur
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.view import View

BODY_METRES = 2.0  # how far into its box the visible surface may lie


@potential("stereo")
def disparity(view: View) -> list[Array]:
    """How far in front of the box, or behind it, each cell's match lies."""
    assert view.body and view.disparity is not None
    enter, leave, _ = view.rays
    unit = view.body.calibration.disparity_at_one_metre
    found = (view.disparity > 0).astype(np.float32)
    front, back = unit / enter, unit / np.maximum(leave, enter)
    noise = 0.5 + 0.02 * front
    ahead = found * np.tanh(np.maximum(view.disparity - front, 0) / (2 * noise))
    behind = found * np.tanh(np.maximum(back - view.disparity, 0) / (2 * noise))
    deep = found * np.tanh((front - view.disparity) / (front - back + 3 * noise))
    sigma = max(1.5, 2 * view.grid.zoom)
    return [ahead, behind, deep, 1 - found, blur(ahead, sigma), blur(behind, sigma), blur(1 - found, sigma)]


@potential("stereo")
def parallax(view: View) -> list[Array]:
    """Whether the photos match better at the car's depth than behind it, or in front of it.

    The matcher's smoothing widens near objects; this looks only at each cell's own surroundings.
    """
    assert view.body and view.pair
    unit, enter = view.body.calibration.disparity_at_one_metre, view.rays[0]
    front, back = unit / enter, unit / (enter + BODY_METRES)
    own, behind, ahead = (
        view.pair.least_mismatch(view.grid, [low + (high - low) * step / steps for step in range(steps + 1)])
        for low, high, steps in (
            (back - 0.3, front + 0.5, 4),
            (0.2 * (back - 1.5), back - 1.5, 9),
            (front + 1.5, 1.9 * (front + 1.5), 9),
        )
    )
    return [np.tanh(5 * (behind - own)), np.tanh(5 * (ahead - own))]

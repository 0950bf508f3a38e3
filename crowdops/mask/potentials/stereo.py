"""Evidence from stereo, measured in disparity, where its error is the same at every distance."""

import numpy as np

from crowdops.mask.grid import blur
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.view import View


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

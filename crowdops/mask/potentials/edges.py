"""Evidence from the photo's edges near the believed contour."""

import numpy as np

from crowdops.mask.grid import blur, magnitude, slopes
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.view import View


@potential(follows_belief=True)
def edges(view: View) -> list[Array]:
    """Whether the nearest edge that runs along the contour lies outward of a cell, or inward."""
    normal_x, normal_y = slopes(blur(view.belief, 2.0))
    length = magnitude(normal_x, normal_y) + 1e-3
    normal_x, normal_y = normal_x / length, normal_y / length
    xx, xy, yy = view.edge_tensor
    strength = np.sqrt(np.abs(xx * normal_x**2 + 2 * xy * normal_x * normal_y + yy * normal_y**2))
    maps = []
    for sigma in (1.0, 2.5):
        spread = blur(strength, sigma)
        along_x, along_y = slopes(spread)
        maps.append(-2 * sigma * (along_x * normal_x + along_y * normal_y) / (spread + 0.03))
    return [*maps, np.tanh(8 * spread)]


@potential()
def texture(view: View) -> list[Array]:
    """Whether the edges around a cell run one way, as on a car or a pole, or every way, as in a bush."""
    xx, xy, yy = (blur(each, 2.0) for each in view.edge_tensor)
    total = xx + yy + 1e-4
    return [magnitude(xx - yy, 2 * xy) / total, (xx - yy) / total]

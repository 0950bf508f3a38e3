"""The paper's Gaussian mixtures over colour and over dense depth, fitted to the seeds."""

import numpy as np

from crowdops.mask.depth import dense_depth
from crowdops.mask.gmm import log_density
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.potentials.seeds import find_seeds
from crowdops.mask.view import View

LARGEST_LOG_ODDS = 6
FARTHEST_METRES = 100
HALF_TRUSTED_SEEDS = 30


def _log_odds(view: View, values: Array, components: int, least_spread: float) -> Array:
    foreground, background = find_seeds(view)
    if not foreground.any() or not background.any():
        return view.constant(0)
    points = values.reshape(foreground.size, -1)
    own, other = (
        log_density(points[each.ravel()], points, components, least_spread)
        for each in (foreground, background)
    )
    odds: Array = (
        np.asarray((own - other) / LARGEST_LOG_ODDS, np.float32).clip(-1, 1).reshape(view.grid.shape)
    )
    # A far or dark car returns a few points, whose mixture would call all the rest of it background.
    seeds = int(min(foreground.sum(), background.sum()))
    return odds * (seeds / (seeds + HALF_TRUSTED_SEEDS))


def _from_lidar(view: View, power: int) -> Array:
    points, cells = view.returns
    nearest = view.constant(np.inf)
    np.minimum.at(nearest.ravel(), cells, points[:, 2])
    return dense_depth(np.nan_to_num(nearest, posinf=0), view.likeness, power)


@potential(paper=True, default=False)
def colour_gmm(view: View) -> list[Array]:
    """The log odds of each cell's colour."""
    return [_log_odds(view, view.colours, 5, 0.02)]


@potential("depth", paper=True, default=False)
def depth_gmm(view: View) -> list[Array]:
    """The log odds of each cell's dense depth: from stereo if there is any, or else by the Laplacian MRF."""
    assert view.body
    if view.disparity is None:
        return [_log_odds(view, _from_lidar(view, power=1), 3, 0.2)]
    unit = view.body.calibration.disparity_at_one_metre
    depth = unit / np.maximum(view.disparity, unit / FARTHEST_METRES)
    return [_log_odds(view, depth, 3, 0.2) * (view.disparity > 0)]


@potential("lidar", default=False)
def gaussian_depth_gmm(view: View) -> list[Array]:
    """As depth_gmm, by the Gaussian MRF, which is faster and blurs edges."""
    return [_log_odds(view, _from_lidar(view, power=2), 3, 0.2)]

"""Dense depth from sparse returns, by the paper's Gaussian and Laplacian MRFs.

Both minimise the sum of |d - measured|^p over measured cells and of w |di - dj|^p over links.
"""

import numpy as np

from crowdops.mask.cut import link_cells
from crowdops.mask.patch import Array

SMOOTHNESS = 0.3
LAPLACIAN_ROUNDS = 5
SOFTENING_METRES = 0.05


def dense_depth(measured: Array, likeness: Array, power: int) -> Array:
    """`measured` is 0 where nothing returned. p = 2 is one linear solve; p = 1 reweights and repeats it."""
    from scipy.sparse import coo_array, diags_array  # slow to import, and no default needs it
    from scipy.sparse.linalg import spsolve

    values = measured.ravel().astype(float)
    if not values.any():
        return np.zeros_like(measured)
    first, second = link_cells((measured.shape[0], measured.shape[1]))
    data, links = (values > 0).astype(float), SMOOTHNESS * (likeness + 1e-3)
    data_weights, link_weights = data, links
    for _ in range(1 if power == 2 else LAPLACIAN_ROUNDS):
        between = coo_array((link_weights, (first, second)), shape=(len(values),) * 2)
        between = between + between.T
        system = (diags_array(data_weights + between.sum(axis=0)) - between).tocsc()
        depth = spsolve(system, data_weights * values, permc_spec="MMD_AT_PLUS_A")
        data_weights = data / (np.abs(depth - values) + SOFTENING_METRES)
        link_weights = links / (np.abs(depth[first] - depth[second]) + SOFTENING_METRES)
    return np.asarray(depth, np.float32).reshape(measured.shape)

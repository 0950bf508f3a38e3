"""Evidence from SAM."""

import numpy as np

from crowdops.mask.grid import signed_distance
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.view import View


@potential("sam", paper=True)
def sam(view: View) -> list[Array]:
    """SAM's logits, and its mask again, scaled by how well that agrees with the other evidence."""
    assert view.sam is not None
    mask, guess = view.sam > 0, view.first_guess > 0
    agreement = float(np.count_nonzero(mask & guess)) / max(1, int(np.count_nonzero(mask | guess)))
    side = np.tanh(view.sam / 2)
    return [
        side,
        np.tanh(view.sam / 8),
        np.tanh(signed_distance(mask) / (0.05 * view.span)),
        side * 3 * (agreement - 0.8),
    ]

"""Evidence from SAM. It is prompted with the usual model's belief, so few other potentials need join it."""

import numpy as np

from crowdops.mask.grid import sigmoid, signed_distance
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.view import View


@potential("sam", paper=True)
def sam(view: View) -> list[Array]:
    """SAM's logits, for each way in which it was prompted."""
    maps = []
    for logits in view.sam:
        distance = signed_distance(logits > 0) / (0.05 * view.span)
        maps += [np.tanh(logits / 2), np.tanh(logits / 8), np.tanh(distance)]
    return maps


@potential("sam", "box")
def rivals(view: View) -> list[Array]:
    """What SAM gave to the objects around."""
    taken = view.constant(0)
    for other in view.neighbours:
        claim = sigmoid(other.sam[-1] / 2) if other.sam else other.belief
        taken = np.maximum(taken, view.grid.borrow(other.grid, claim))
    return [taken]

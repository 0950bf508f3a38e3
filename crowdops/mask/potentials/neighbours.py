"""Evidence from the other objects in the photo, which compete for the same cells."""

import numpy as np

from crowdops.mask.grid import sigmoid
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.view import View


@potential("box", follows_belief=True)
def neighbours(view: View) -> list[Array]:
    """What the last pass believed of nearer objects, and of farther ones."""
    assert view.body
    taken = [view.constant(0), view.constant(0)]
    for other in view.neighbours:
        if other.body:
            side = taken[other.body.box.distance >= view.body.box.distance]
            np.maximum(side, view.grid.borrow(other.grid, other.belief), out=side)
    return taken


@potential("box", "crowd")
def claims(view: View) -> list[Array]:
    """The outlines of other objects. For one that nobody outlined, its shape stands in."""
    taken = view.constant(0)
    for other in view.neighbours:
        claim = sigmoid(other.first_guess / (0.02 * other.span))
        taken = np.maximum(taken, view.grid.borrow(other.grid, claim))
    return [taken]

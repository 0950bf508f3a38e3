"""Pairwise potentials: what a boundary costs."""

import numpy as np

from crowdops.mask.cut import link_cells, link_count
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.potentials.seeds import find_seeds
from crowdops.mask.view import View


@potential(pairwise=True, paper=True)
def ising(view: View) -> list[Array]:
    """The same cost for every boundary."""
    return [np.broadcast_to(np.float32(1), (2, link_count(view.grid.shape)))]


@potential(pairwise=True, paper=True)
def contrast(view: View) -> list[Array]:
    """A boundary costs less where the colour changes."""
    return [np.broadcast_to(view.likeness, (2, len(view.likeness)))]


@potential(pairwise=True, paper=True, default=False)
def star(view: View) -> list[Array]:
    """A cost where a cell is the object and its neighbour towards the seeds' centre is not."""
    rows, columns = np.indices(view.grid.shape)
    seeds = find_seeds(view)[0]
    seeds = seeds if seeds.any() else np.ones_like(seeds)
    # One star was best in the paper, and k-means with one centre is the mean.
    down, across = round(rows[seeds].mean()) - rows, round(columns[seeds].mean()) - columns
    step = np.where(np.abs(across) >= np.abs(down), np.sign(across), np.sign(down) * rows.shape[1])
    inward = np.arange(rows.size) + step.ravel()
    first, second = link_cells(view.grid.shape)
    return [np.stack([inward[first] == second, inward[second] == first]).astype(np.float32)]

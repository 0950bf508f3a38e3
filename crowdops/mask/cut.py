"""Exact inference: the labelling of least energy, by one minimum cut."""

import maxflow
import numpy as np

from crowdops.mask.patch import Array, Size


def link_ends(values: Array) -> tuple[Array, Array]:
    """A map's values at the two ends of every link between 4-neighbours: across first, then down."""
    rest = values.shape[2:]
    return (
        np.concatenate([values[:, :-1].reshape(-1, *rest), values[:-1].reshape(-1, *rest)]),
        np.concatenate([values[:, 1:].reshape(-1, *rest), values[1:].reshape(-1, *rest)]),
    )


def link_cells(shape: Size) -> tuple[Array, Array]:
    return link_ends(np.arange(shape[0] * shape[1]).reshape(shape))


def link_count(shape: Size) -> int:
    return 2 * shape[0] * shape[1] - shape[0] - shape[1]


def broken_links(labels: Array) -> Array:
    """2 x links: where only the first end is the object, and where only the second is."""
    first, second = link_ends(labels)
    return np.stack([first & ~second, second & ~first])


def best_labels(gain: Array, costs: Array) -> Array:
    """Minimise `(costs * broken_links(labels)).sum() - gain[labels].sum()`. No cost may be negative."""
    first, second = link_cells((gain.shape[0], gain.shape[1]))
    flat = gain.ravel()
    labels = flat > 0
    # A cell whose gain outweighs its four links keeps its sign in the optimum, so it needs no node.
    free = np.abs(flat) <= 4 * costs.max(initial=0)
    count = int(np.count_nonzero(free))
    if not count:
        return labels.reshape(gain.shape)
    touched = np.flatnonzero(free[first] | free[second])
    first, second, (forward, backward) = first[touched], second[touched], costs[:, touched]
    first_free, second_free = free[first], free[second]
    node = free.cumsum() - 1
    pull = flat[free].astype(np.float64)
    for cell, other, beside_fixed, joining, leaving in (
        (first, second, ~second_free, backward, forward),
        (second, first, ~first_free, forward, backward),
    ):
        settled = np.where(labels[other], joining, -leaving)
        pull += np.bincount(node[cell[beside_fixed]], settled[beside_fixed], count)
    both = first_free & second_free
    graph = maxflow.GraphFloat(count, len(touched))
    nodes = graph.add_nodes(count)
    if both.any():
        graph.add_edges(node[first[both]], node[second[both]], backward[both], forward[both])
    graph.add_grid_tedges(nodes, np.maximum(-pull, 0), np.maximum(pull, 0))
    graph.maxflow()
    labels[free] = graph.get_grid_segments(nodes)
    return labels.reshape(gain.shape)

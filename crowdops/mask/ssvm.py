"""A structural SVM with Hamming loss, by one-slack cutting planes (Joachims, Finley and Yu, 2009)."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from crowdops.mask.cut import best_labels, broken_links
from crowdops.mask.model import Terms
from crowdops.mask.patch import Array

REGULARISATION = 1e-4
TOLERANCE = 0.002
MAX_PLANES = 150
SHARDS = 8

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Case(NamedTuple):
    terms: Terms
    truth: Array
    counted: Array  # false where the truth is unknown

    def scores(self, labels: Array) -> Array:
        """Minus the energy of a labelling is `weights @ scores`."""
        unary = self.terms.unary.reshape(len(self.terms.unary), -1) @ labels.ravel().astype(np.float32)
        broken = broken_links(labels)
        return np.array([*unary, labels.sum(), *(-term[broken].sum() for term in self.terms.pairwise)])


def most_violated(weights: Array, cases: Sequence[Case]) -> Array:
    """The sum over cases of (loss, scores of the worst labelling minus those of the truth)."""
    plane = np.zeros(len(weights) + 1)
    for case in cases:
        gain = case.terms.gain(weights) + case.counted * np.where(case.truth, np.float32(-1), np.float32(1))
        labels = np.where(case.counted, best_labels(gain, case.terms.costs(weights)), case.truth)
        # Errors count against the object's area, as they do in IoU.
        area = np.count_nonzero(case.truth) + 0.05 * case.truth.size
        plane += (
            np.array(
                [np.count_nonzero(labels != case.truth), *(case.scores(labels) - case.scores(case.truth))]
            )
            / area
        )
    return plane


def fit_weights(cases: Sequence[Case], mapper: Mapper = map) -> Array:
    """`mapper` runs the loss-augmented cuts. Pairwise weights stay at or above 0, so every cut is exact."""
    free, pairwise = len(cases[0].terms.unary) + 1, len(cases[0].terms.pairwise)
    shards = [cases[start::SHARDS] for start in range(min(SHARDS, len(cases)))]
    weights = best = np.zeros(free + pairwise, np.float32)
    planes: list[Array] = []
    least = np.inf
    while len(planes) < MAX_PLANES:
        planes.append(np.sum(list(mapper(partial(most_violated, weights), shards)), axis=0) / len(cases))
        objective = REGULARISATION / 2 * weights @ weights + planes[-1][0] + planes[-1][1:] @ weights
        if objective < least:
            best, least = weights, objective
        lowest, bound = _lowest_point(np.array(planes), best, free)
        if least - bound < TOLERANCE * least:
            break
        # A plane taken near the best point so far tightens the bound sooner than one at the far minimum.
        weights = (0.7 * best + 0.3 * lowest).astype(np.float32)
    return best


def _lowest_point(planes: Array, start: Array, free: int) -> tuple[Array, float]:
    """Minimise the regulariser plus the slack, which is at least every plane."""
    above = np.hstack([-planes[:, 1:], np.ones((len(planes), 1))])
    found = minimize(
        lambda x: (REGULARISATION / 2 * x[:-1] @ x[:-1] + x[-1], np.append(REGULARISATION * x[:-1], 1)),
        np.append(start, max(0, (planes[:, 0] + planes[:, 1:] @ start).max())),
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * free + [(0, None)] * (len(start) - free + 1),
        constraints={"type": "ineq", "fun": lambda x: above @ x - planes[:, 0], "jac": lambda x: above},
        options={"ftol": 1e-10, "maxiter": 300},
    )
    return np.append(found.x[:free], found.x[free:-1].clip(0)), float(found.fun)

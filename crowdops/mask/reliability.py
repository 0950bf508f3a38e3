"""Each worker's reliability, learnt from how they agree with others across items.

A reliability is the IoU that the worker's next outline is expected to have with the truth. Two
outlines differ by both of their errors, and each worker takes a share of that difference in
proportion to the errors that they make elsewhere.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crowdops.mask.outlines import Outline
from crowdops.mask.patch import Array

USUAL_RELIABILITY = 0.85
PRIOR_OUTLINES = 1.5
ROUNDS = 8


class Agreement(NamedTuple):
    """The workers who answered on one object, and the IoU of each pair of their outlines."""

    workers: Sequence[str]
    ious: Array


def agreement(outlines: Sequence[Outline]) -> Agreement:
    ious = np.ones((len(outlines), len(outlines)), np.float32)
    for first, one in enumerate(outlines):
        for second, other in enumerate(outlines[:first]):
            ious[first, second] = ious[second, first] = one.patch.iou(other.patch)
    return Agreement([outline.worker for outline in outlines], ious)


def learn_reliability(agreements: Iterable[Agreement], known: Mapping[str, float]) -> dict[str, float]:
    """Workers in `known` keep their value. Those who never met another worker are left out."""
    numbers: dict[str, int] = {}
    authors: list[int] = []
    pairs, gaps = [np.zeros((2, 0), int)], [np.zeros(0)]
    for workers, ious in agreements:
        if len(set(workers)) > 1:
            own = np.array([numbers.setdefault(worker, len(numbers)) for worker in workers])
            between = own[:, None] != own
            pairs.append(np.array(np.nonzero(between)) + len(authors))
            gaps.append(1 - ious[between])
            authors.extend(own)
    if not authors:
        return dict(known)
    author, (mine, theirs), gap = np.array(authors), np.hstack(pairs), np.concatenate(gaps)
    given = np.array([1 - known.get(worker, np.nan) for worker in numbers])
    error = np.full(len(numbers), 1 - USUAL_RELIABILITY)
    on_object = np.ones(len(author))
    for _ in range(ROUNDS):
        error = np.where(np.isnan(given), error, given).clip(0.01, 1)
        # An outline's error is judged both by its author's record and by how it fared on this object.
        variance = error[author] * np.maximum(on_object, 0.01)
        share = gap * np.sqrt(variance[mine] / (variance[mine] + variance[theirs]))
        witness = 1 / variance[theirs]
        on_object = np.bincount(mine, share * witness) / np.bincount(mine, witness)
        prior = PRIOR_OUTLINES * (1 - USUAL_RELIABILITY)
        error = (np.bincount(author, on_object) + prior) / (np.bincount(author) + PRIOR_OUTLINES)
    return {worker: round(1 - float(error[number]), 3) for worker, number in numbers.items()} | dict(known)

"""The model, and inference with it.

The energy is linear in `weights`. Its unary terms are the potentials' maps or, where there are mixes,
the last mix's output. Each mix is one pass: potentials that follow the belief are computed anew for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crowdops.mask.cut import best_labels, link_count
from crowdops.mask.grid import blur, sigmoid
from crowdops.mask.mix import Mix
from crowdops.mask.patch import Array, Patch, union
from crowdops.mask.potentials import POTENTIALS
from crowdops.mask.shapes import Shapes
from crowdops.mask.view import View

EVIDENCE = ("box", "lidar", "stereo", "crowd", "sam")
LEAST_KEPT = 0.5


@dataclass(frozen=True, eq=False)
class Model:
    evidence: frozenset[str]
    potentials: tuple[str, ...]
    mixes: tuple[Mix, ...]
    weights: Array  # of the unary terms, of a constant, then of the pairwise terms
    confidence: Array  # of `signs_of_quality`
    shapes: Shapes = field(default_factory=Shapes)


def evidence_name(evidence: frozenset[str]) -> str:
    return "+".join(name for name in EVIDENCE if name in evidence)


def sam_evidence(evidence: frozenset[str]) -> frozenset[str]:
    """SAM's model reads depth only through the belief that it starts from, so one serves every kind."""
    return evidence - {"lidar", "stereo"} | {"sam"}


class Terms(NamedTuple):
    unary: Array  # terms x rows x columns
    pairwise: Sequence[Array]

    def gain(self, weights: Array) -> Array:
        count = len(self.unary)
        gain: Array = weights[:count] @ self.unary.reshape(count, -1) + weights[count]
        return gain.reshape(self.unary.shape[1:])

    def costs(self, weights: Array) -> Array:
        costs = np.zeros((2, link_count(self.unary.shape[1:])), np.float32)
        for weight, term in zip(weights[len(self.unary) + 1 :], self.pairwise, strict=True):
            costs += weight * term
        return costs


class Segmented(NamedTuple):
    patch: Patch
    confidence: float  # the IoU that the mask is expected to have with the truth


def unary_maps(view: View, potentials: Sequence[str]) -> Array:
    maps: list[Array] = []
    for potential in map(POTENTIALS.__getitem__, potentials):
        if potential.pairwise:
            continue
        if potential.follows_belief:
            maps.extend(potential.compute(view))
        else:
            if potential.name not in view.settled:
                view.settled[potential.name] = potential.compute(view)
            maps.extend(view.settled[potential.name])
    return np.array(maps or [view.constant(0)], np.float32)


def terms_of(view: View, unary: Array, potentials: Sequence[str]) -> Terms:
    pairwise = [POTENTIALS[name] for name in potentials if POTENTIALS[name].pairwise]
    return Terms(unary, [term for potential in pairwise for term in potential.compute(view)])


def infer(views: Sequence[View], models: Sequence[Model]) -> list[Terms]:
    """The terms of each view's energy, under its own model."""
    unaries: list[Array] = [np.zeros(0)] * len(views)
    for turn in range(max((max(1, len(model.mixes)) for model in models), default=0)):
        active = [index for index, model in enumerate(models) if turn < max(1, len(model.mixes))]
        for index in active:
            maps, mixes = unary_maps(views[index], models[index].potentials), models[index].mixes
            unaries[index] = mixed(maps, mixes[turn]) if mixes else maps
        # Beliefs change only once every view has read its neighbours'.
        for index in active:
            if models[index].mixes:
                views[index].belief = sigmoid(unaries[index][0])
    return [
        terms_of(view, unary, model.potentials)
        for view, unary, model in zip(views, unaries, models, strict=True)
    ]


def mixed(maps: Array, mix: Mix) -> Array:
    return mix(maps.reshape(len(maps), -1)).reshape(1, *maps.shape[1:])


def segment(views: Sequence[View], models: Sequence[Model]) -> list[Segmented]:
    """Label the objects of one photo."""
    results = []
    for view, model, terms in zip(views, models, infer(views, models), strict=True):
        labels = best_labels(gain := terms.gain(model.weights), terms.costs(model.weights))
        confidence = float(np.clip(signs_of_quality(view, labels) @ model.confidence, 0, 1))
        confidence *= view.votes.certainty if view.votes else 1
        patch = to_pixels(view, labels, gain)
        results.append(Segmented(patch, confidence))
    return results


def to_pixels(view: View, labels: Array, gain: Array) -> Patch:
    """The cut's contour, placed between cells by how strongly each side leans."""
    side = np.where(labels, np.float32(1), np.float32(-1))
    patch = view.grid.restore(side * (side * gain).clip(0.05, 2))
    if not view.votes:
        return patch
    drawn = view.votes.majority
    if view.grid.zoom < 1:  # where the cut leaves the outline alone, detail finer than a cell is kept
        moved = view.grid.restore(blur((labels != (view.crowd_distance > 0)).astype(np.float32), 0.6) - 0.05)
        patch = union([drawn.without(moved), patch.without(patch.without(moved))])
    # Colour alone is no ground for redrawing an object: it is then too thin or too faint for the grid.
    return patch if view.body or patch.iou(drawn) > LEAST_KEPT else drawn


def signs_of_quality(view: View, labels: Array) -> Array:
    """What the confidence is a weighted sum of."""
    held = float(view.belief[labels].sum())
    expected = held / (np.count_nonzero(labels) + float(view.belief.sum()) - held + 1)
    guess = view.first_belief > 0.5
    kept = np.count_nonzero(labels & guess) / (np.count_nonzero(labels | guess) + 1)
    smallness = 10 * view.grid.zoom / (np.count_nonzero(labels) ** 0.5 + 10 * view.grid.zoom)
    outlines = len(view.votes.outlines) if view.votes else 0
    discord = 1 - view.votes.agreement if view.votes and outlines > 1 else 0
    return np.array([1, expected, kept, smallness, outlines == 1, discord])

"""Fitting a model to objects whose true masks are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crowdops.mask.cut import best_labels
from crowdops.mask.grid import blur, sigmoid
from crowdops.mask.mix import Mix, fit_mix
from crowdops.mask.model import (
    Model,
    infer,
    mixed,
    segment,
    signs_of_quality,
    terms_of,
    to_pixels,
    unary_maps,
)
from crowdops.mask.patch import NOTHING, Array, Patch
from crowdops.mask.shapes import Shapes
from crowdops.mask.ssvm import Case, Mapper, fit_weights
from crowdops.mask.view import View

PASSES = 3
SAMPLES = 200_000
MAX_CUTS = 120
CALIBRATION_PARTS = 3
USUAL_CONFIDENCE = np.array([0.0, 1, 0, 0, 0, 0])


@dataclass(frozen=True, eq=False)
class Truth:
    patch: Patch
    ignored: Patch = NOTHING

    def score(self, patch: Patch) -> float:
        return patch.without(self.ignored).iou(self.patch) if self.ignored.area else patch.iou(self.patch)


@dataclass(frozen=True, eq=False)
class Example:
    item: str
    view: View
    truth: Truth

    @cached_property
    def coverage(self) -> Array:
        return self.view.grid.coverage(self.truth.patch)

    @cached_property
    def counted(self) -> Array:
        return self.view.grid.coverage(self.truth.ignored) < 0.5


def learn(
    examples: Sequence[Example],
    evidence: frozenset[str],
    potentials: tuple[str, ...],
    shapes: Shapes,
    passes: int = PASSES,
    mapper: Mapper = map,
) -> Model:
    """With no passes, the energy is linear in the potentials themselves, as in the paper."""
    mixes, unaries = _fit_mixes(examples, potentials, passes)
    chosen = [examples[index] for index in np.random.default_rng(0).permutation(len(examples))[:MAX_CUTS]]
    cases = [
        Case(terms_of(each.view, unaries[each.view], potentials), each.coverage > 0.5, each.counted)
        for each in chosen
    ]
    return Model(evidence, potentials, mixes, fit_weights(cases, mapper), USUAL_CONFIDENCE, shapes)


def _fit_mixes(
    examples: Sequence[Example], potentials: Sequence[str], passes: int
) -> tuple[tuple[Mix, ...], dict[View, Array]]:
    """One mix for each pass, and the unary terms that each view ends with."""
    random = np.random.default_rng(0)
    views = _fresh_views(examples)
    objects = len({example.item for example in examples})
    mixes = []
    unaries = {view: unary_maps(view, potentials) for view in views}
    for turn in range(passes):
        maps = {view: unary_maps(view, potentials) for view in views} if turn else unaries
        samples = [_sample(each, maps[each.view], SAMPLES // len(examples), random) for each in examples]
        inputs, truths = zip(*samples, strict=True)
        mixes.append(fit_mix(np.concatenate(inputs), np.concatenate(truths), objects, random))
        unaries = {view: mixed(maps.pop(view), mixes[-1]) for view in views}
        for view in views:
            view.belief = sigmoid(unaries[view][0])
    return tuple(mixes), unaries


def calibrate(examples: Sequence[Example], model: Model) -> Model:
    """Fit the confidence. A mix flatters the objects that it learnt from, so it is refitted without them."""
    items = sorted({example.item for example in examples})  # keeps a scene's frames together
    parts = {item: index * CALIBRATION_PARTS // len(items) for index, item in enumerate(items)}
    signs, scores = [], []
    for part in range(min(CALIBRATION_PARTS, len(items))):
        taught = [each for each in examples if parts[each.item] != part] or examples
        tested = [each for each in examples if parts[each.item] == part]
        stranger = replace(model, mixes=_fit_mixes(taught, model.potentials, len(model.mixes))[0])
        views = _fresh_views(tested)
        terms = dict(zip(views, infer(views, [stranger] * len(views)), strict=True))
        for each in tested:
            gain = terms[each.view].gain(model.weights)
            labels = best_labels(gain, terms[each.view].costs(model.weights))
            signs.append(signs_of_quality(each.view, labels))
            scores.append(each.truth.score(to_pixels(each.view, labels, gain)))
    design = np.array(signs)
    # With few examples, stay near the belief's own estimate.
    stiffness = 0.05 * np.eye(len(USUAL_CONFIDENCE))
    change = np.linalg.solve(design.T @ design + stiffness, design.T @ (scores - design @ USUAL_CONFIDENCE))
    return replace(model, confidence=USUAL_CONFIDENCE + change)


def score_examples(examples: Sequence[Example], model: Model) -> list[float]:
    views = _fresh_views(examples)
    results = dict(zip(views, segment(views, [model] * len(views)), strict=True))
    return [example.truth.score(results[example.view].patch) for example in examples]


def _fresh_views(examples: Sequence[Example]) -> list[View]:
    """The examples' views and their neighbours', as they were before any pass."""
    views = list(dict.fromkeys(view for each in examples for view in (each.view, *each.view.neighbours)))
    for view in views:
        view.belief = view.first_belief
    return views


def _sample(example: Example, maps: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Cells in proportion to their effect on IoU, with the obvious ones thinned out."""
    belief = example.view.belief
    chances = (example.counted * np.where(blur(belief * (1 - belief), 3.0) > 0.01, 1, 0.3)).ravel()
    count = round(count * min(2.0, chances.sum() / (2 * float(example.coverage.sum()) + 1)))
    cells = random.choice(len(chances), count, p=chances / chances.sum())
    return maps.reshape(len(maps), -1).T[cells], example.coverage.ravel()[cells]

from itertools import product

import numpy as np
import pytest

from crowdops.mask.cut import best_labels, broken_links, link_count
from crowdops.mask.model import Terms
from crowdops.mask.ssvm import Case, fit_weights


def energy(labels, gain, costs):
    return (costs * broken_links(labels)).sum() - gain[labels].sum()


@pytest.mark.parametrize("shape", [(1, 6), (5, 1), (2, 4), (3, 3)])
@pytest.mark.parametrize("smoothness", [0, 0.1, 0.4, 2])
def test_the_cut_finds_the_labelling_that_brute_force_finds(shape, smoothness):
    random = np.random.default_rng(0)
    every = [np.reshape(bits, shape) for bits in product((False, True), repeat=shape[0] * shape[1])]
    for _ in range(4):
        gain = random.normal(0, 1, shape)
        costs = smoothness * random.random((2, link_count(shape)))  # one way differs from the other
        least = min(energy(labels, gain, costs) for labels in every)
        assert energy(best_labels(gain, costs), gain, costs) == pytest.approx(least)


def noisy_cases(random, count, truth):
    ising = np.ones((2, link_count(truth.shape)), np.float32)
    for _ in range(count):
        signal, noise = random.normal(0, 1, (2, *truth.shape))
        unary = np.array([2.0 * truth - 1 + signal, noise], np.float32)
        yield Case(Terms(unary, [ising]), truth, np.ones_like(truth))


def test_the_svm_learns_to_trust_the_telling_potential_and_to_smooth():
    random = np.random.default_rng(0)
    truth = np.pad(np.ones((8, 8), bool), 4)
    telling, useless, _, smoothing = weights = fit_weights(list(noisy_cases(random, 12, truth)))
    assert telling > 5 * abs(useless)
    assert smoothing > 0
    fresh = [case.terms for case in noisy_cases(random, 5, truth)]
    assert np.mean([best_labels(each.gain(weights), each.costs(weights)) == truth for each in fresh]) > 0.95


def test_the_svm_keeps_the_energy_submodular_when_the_truth_asks_for_more_boundaries():
    chessboard = np.indices((8, 8)).sum(axis=0) % 2 == 0
    assert fit_weights(list(noisy_cases(np.random.default_rng(0), 6, chessboard)))[-1] == pytest.approx(
        0, abs=1e-6
    )

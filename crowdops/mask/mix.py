"""The mix: a tiny perceptron that turns a cell's unary potentials into the log odds of the object."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crowdops.mask.grid import sigmoid
from crowdops.mask.patch import Array

HIDDEN = (40,)
STEPS = 2_500
BATCH = 512
RATE = 0.01
USUAL_OBJECTS = 200
DECAY = 0.12
JITTER = 0.05


@dataclass(frozen=True, eq=False)
class Mix:
    layers: tuple[Array, ...]  # each is outputs x (inputs + 1), with the bias last

    def __call__(self, maps: Array) -> Array:
        """From potentials x cells to one number a cell."""
        return self._activations(maps)[-1][0]  # type: ignore[no-any-return]

    def _activations(self, maps: Array) -> list[Array]:
        levels = [maps]
        for layer in self.layers:
            level = layer[:, :-1] @ levels[-1]
            level += layer[:, -1:]
            levels.append(level if layer is self.layers[-1] else np.maximum(level, 0, out=level))
        return levels


def fit_mix(maps: Array, truth: Array, objects: int, random: np.random.Generator) -> Mix:
    """Logistic loss, by AdamW, on samples x potentials.

    The fewer `objects` the samples come from, the more the weights decay and the inputs are jittered.
    """
    decay, jitter = (value * (USUAL_OBJECTS / max(objects, 20)) ** 0.5 for value in (DECAY, JITTER))
    sizes = (maps.shape[1], *HIDDEN, 1)
    mix = Mix(
        tuple(
            random.normal(0, inputs**-0.5, (outputs, inputs + 1)).astype(np.float32)
            for inputs, outputs in pairwise(sizes)
        )
    )
    means, squares = ([np.zeros_like(layer) for layer in mix.layers] for _ in range(2))
    noise = random.normal(0, jitter, (16 * BATCH, maps.shape[1])).astype(np.float32)
    for step in range(1, STEPS + 1):
        chosen, start = random.integers(len(maps), size=BATCH), random.integers(15 * BATCH)
        levels = mix._activations((maps.take(chosen, axis=0) + noise[start : start + BATCH]).T)
        slope = (sigmoid(levels[-1]) - truth[chosen]) / BATCH
        rate = RATE * min(step / 50, 1 - step / (STEPS + 1))
        for index in reversed(range(len(mix.layers))):
            layer, below = mix.layers[index], levels[index]
            gradient = np.hstack([slope @ below.T, slope.sum(axis=1, keepdims=True)])
            if index:
                slope = (layer[:, :-1].T @ slope) * (below > 0)
            means[index] += 0.1 * (gradient - means[index])
            squares[index] += max(0.01, 1 / step) * (gradient * gradient - squares[index])
            layer -= rate * (means[index] / (np.sqrt(squares[index]) + 1e-8) + decay * layer)
    return mix

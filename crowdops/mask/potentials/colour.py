"""Evidence from the photo's colours, refitted to the belief in each pass."""

import cv2
import numpy as np

from crowdops.mask.grid import blur, slopes
from crowdops.mask.patch import Array
from crowdops.mask.potentials.registry import potential
from crowdops.mask.view import COLOUR_BINS, View


def _softening(bins: int) -> Array:
    steps = np.arange(bins)
    spread: Array = np.exp(-np.square(steps - steps[:, None]) / 0.8).astype(np.float32)
    return spread


SOFTEN_BRIGHTNESS, SOFTEN_HUE = (
    _softening(COLOUR_BINS[0]),
    np.kron(_softening(COLOUR_BINS[1]), _softening(COLOUR_BINS[2])),
)


@potential(follows_belief=True)
def colour(view: View) -> list[Array]:
    """The log odds of each cell's colour, from histograms of the object and of what is around it."""
    belief = view.belief.ravel()
    bins = view.colour_bins
    own, other = (
        SOFTEN_BRIGHTNESS
        @ np.bincount(bins, weights, np.prod(COLOUR_BINS)).reshape(COLOUR_BINS[0], -1)
        @ SOFTEN_HUE
        for weights in (np.square(belief), np.square(1 - belief))
    )
    odds = np.log((own / (own.sum() + 1e-6) + 1e-4) / (other / (other.sum() + 1e-6) + 1e-4))
    mapped = (odds.astype(np.float32).ravel()[bins] / 3).reshape(view.grid.shape)
    return [mapped, blur(mapped, 1.5)]


@potential(follows_belief=True)
def local_colour(view: View) -> list[Array]:
    """Whether a cell looks more like the object nearby, or like the background nearby."""
    width = 2 * round(0.1 * view.span) + 1
    gaps = []
    for weights in (view.belief**3 + 1e-4, (1 - view.belief) ** 3 + 1e-4):
        total = cv2.blur(weights, (width, width))
        gaps.append(
            sum(np.square(each - cv2.blur(each * weights, (width, width)) / total) for each in view.channels)
        )
    return [np.asarray((gaps[1] - gaps[0]) / (gaps[1] + gaps[0] + 0.02))]


@potential("box")
def shade(view: View) -> list[Array]:
    """Brightness and its change downwards, which tell a car from its shadow and from the lit road."""
    brightness = view.channels[0]
    soft = blur(brightness, 1.0)
    wide, spread = blur(soft, 2.5), float(soft.std()) + 0.05
    rises = [np.tanh(slopes(each)[1] * (gain / spread)) for each, gain in ((soft, 3), (wide, 6))]
    return [brightness, 2 * (brightness - wide), *rises]

"""The ordered-probit link: from a latent normal to the chance of each level."""

import numpy as np

from starcast.arrays import Floats
from starcast.kernels.compiling import kernel
from starcast.kernels.normal import below


def level_chances(means: Floats, deviations: Floats, cuts: Floats) -> Floats:
    """One row per pair. `cuts` includes the outermost bounds."""
    chances = np.empty((len(means), len(cuts) - 1))
    _level_chances(means.astype(float), deviations.astype(float), cuts, chances)
    return chances


@kernel
def _level_chances(means: Floats, deviations: Floats, cuts: Floats, chances: Floats) -> None:
    last = len(cuts) - 2
    for pair in range(len(means)):
        under, sharpness = 0.0, 1 / deviations[pair]
        for level in range(last):
            share, _ = below((cuts[level + 1] - means[pair]) * sharpness)
            chances[pair, level], under = share - under, share
        chances[pair, last] = 1 - under

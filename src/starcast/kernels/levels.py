"""The ordered-probit link: from a latent normal to the chance of each level."""

import numpy as np

from starcast.arrays import Floats
from starcast.kernels.compiling import kernel
from starcast.kernels.normal import below

_DOUBT = 1e-4  # Shared among the levels: real tails are heavier than a normal's.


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
            share = (1 - _DOUBT) * share + _DOUBT * (level + 1) / (last + 1)
            chances[pair, level], under = share - under, share
        chances[pair, last] = 1 - under

"""Inputs in standard units, for a linear model."""

import numpy as np

from starcast.arrays import Floats
from starcast.kernels.compiling import kernel

MISSING = np.float32(-1e30)  # Below any real input, so a tree needs no rule for it.
_FARTHEST = np.float32(4)


def standardized(inputs: Floats, centers: Floats, sharpness: Floats) -> Floats:
    """Deviations from each column's center, cut off far out. A missing input is at the center."""
    found = np.empty_like(inputs)
    _standardize(inputs, centers, sharpness, found)
    return found


@kernel
def _standardize(inputs: Floats, centers: Floats, sharpness: Floats, found: Floats) -> None:
    for row in range(len(inputs)):
        for column in range(len(centers)):
            value = inputs[row, column]
            away = (value - centers[column]) * sharpness[column]
            away = min(max(away, -_FARTHEST), _FARTHEST)
            found[row, column] = away if value > MISSING else np.float32(0)

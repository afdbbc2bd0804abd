"""How sure a prediction is: the chance of each level, and a 90% interval."""

import numpy as np

from starcast.arrays import Floats
from starcast.data.scale import Scale

COVERAGE = 0.9
_NORMAL_REACH = 1.6449  # Deviations either side of the mean that hold 90% of a normal.


def level_columns(chances: Floats, scale: Scale) -> dict[str, Floats]:
    """`p_<star>` for each level, then the narrowest run of levels that holds 90% of the chance."""
    count = len(scale.levels)
    below = np.zeros((count + 1, len(chances)))
    np.cumsum(chances.T, axis=0, out=below[1:])
    first, last = np.zeros(len(chances), int), np.full(len(chances), count - 1)
    for width in range(count - 1, 0, -1):
        held = below[width:] - below[:-width]
        enough = held.max(axis=0, initial=0) >= COVERAGE
        first[enough] = held.argmax(axis=0)[enough]
        last[enough] = first[enough] + width - 1
    columns = {f"p_{level:g}": chances[:, at] for at, level in enumerate(scale.levels)}
    return columns | {"low": scale.levels[first], "high": scale.levels[last]}


def interval_columns(predictions: Floats, deviations: Floats, scale: Scale) -> dict[str, Floats]:
    reach = _NORMAL_REACH * deviations
    return {"low": scale.clip(predictions - reach), "high": scale.clip(predictions + reach)}

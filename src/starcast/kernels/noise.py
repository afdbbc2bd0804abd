"""Each entity's noise precision: a gamma draw around its class's."""

from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import kernel
from starcast.kernels.normal import mixed, normal

MOST_PRECISE = 1e4


class Noise(NamedTuple):
    precisions: Floats  # Per entity, as is the next.
    rescaling: Floats  # The factor by which the precision changed, or 0 with no ratings.
    sums: Floats  # Per class: the expected precisions' excess over its own, the share set by data.


def redrawn_noise(
    first: int, starts: Ints, squares: Floats, old: Floats, classes: Ints, typical: Floats,
    steadiness: float, seed: int,
) -> Noise:  # fmt: skip
    """`squares` were weighted by the `old` precisions. A class's `typical` one is worth
    `steadiness` ratings."""
    noise = Noise(np.empty_like(old), np.empty_like(old), np.zeros((2, len(typical))))
    _redraw(first, starts, squares, old, classes, typical, steadiness, seed, *noise)
    return noise


@kernel
def _redraw(
    first: int, starts: Ints, squares: Floats, old: Floats, classes: Ints, typical: Floats,
    steadiness: float, seed: int, new: Floats, rescaling: Floats, sums: Floats,
) -> None:  # fmt: skip
    key = mixed(np.uint64(seed), 2**32)  # Beyond the keys that the row kernel gives entities.
    for entity in range(len(old)):
        count, kind = starts[entity + 1] - starts[entity], classes[entity]
        worth = steadiness + count
        expected = worth / (steadiness / typical[kind] + squares[entity] / old[entity])
        # The Wilson-Hilferty cube: at these shapes a gamma draw, for the price of a normal one.
        spread = 2 / (9 * worth)
        root = max(1 - spread + normal(key, first + entity) * np.sqrt(spread), 0.2)
        new[entity] = min(expected * root * root * root, MOST_PRECISE)
        rescaling[entity] = new[entity] / old[entity] if count else 0.0
        sums[0, kind] += expected / typical[kind] - 1
        sums[1, kind] += count / worth

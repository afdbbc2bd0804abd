"""A counting sort of ratings by user or by item."""

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import helper, kernel


def group_rows(
    size: int, own: Ints, other: Ints, rating: Floats, time: Floats
) -> tuple[Ints, Ints, Floats, Floats]:
    """Each entity's first row, then the three columns in a stable order by `own`."""
    starts = np.zeros(size + 2, np.int64)
    # Scattering a column is the costly part, and undated ratings need none for the time.
    dated = not np.isnan(time).all()
    grouped = np.empty_like(other), np.empty_like(rating), np.empty_like(time) if dated else time
    _scatter(own, other, rating, time, dated, starts, *grouped)
    return starts[:-1], *grouped


@helper
def _count(own: Ints, starts: Ints) -> None:
    """Leave entity e's first row in `starts[e + 1]`, which the scatter then moves to its last."""
    for row in range(len(own)):
        starts[own[row] + 2] += 1
    for entity in range(2, len(starts)):
        starts[entity] += starts[entity - 1]


@kernel
def _scatter(
    own: Ints,
    other: Ints,
    rating: Floats,
    time: Floats,
    dated: bool,
    starts: Ints,
    new_other: Ints,
    new_rating: Floats,
    new_time: Floats,
) -> None:
    _count(own, starts)
    for row in range(len(own)):
        place = starts[own[row] + 1]
        starts[own[row] + 1] = place + 1
        new_other[place] = other[row]
        new_rating[place] = rating[row]
        if dated:
            new_time[place] = time[row]

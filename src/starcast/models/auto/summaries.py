"""Each user's and item's ratings and numbers as one row, for the correction to read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.data import roles
from starcast.data.pairs import Attributes
from starcast.data.scale import Scale
from starcast.data.shards import Shard
from starcast.models.bayes.features import activity

SHRINKAGE = 3.0
_HALF_LIVES = (0.1, 0.025)  # As shares of the time that the ratings span.
_OF_RATINGS = 12
MEAN, LOWEST_SHARE, COUNT, ACTIVITY = 0, 5, _OF_RATINGS, _OF_RATINGS + 1  # Columns read elsewhere.
_MOST_NUMBERS = 48  # `bayes` takes them all, but the correction's cost goes with their square.


class Frame(NamedTuple):
    """What ratings and times are measured from."""

    center: float
    end: float
    span: float


def of_ratings(shard: Shard, partners: Floats, scale: Scale, frame: Frame) -> Floats:
    """A row per entity. `partners` holds the other side's mean residuals and activity classes."""
    table = np.full((shard.size, _OF_RATINGS), np.nan, np.float32)
    rated = np.flatnonzero(shard.counts)
    starts, counts = shard.starts[rated], shard.counts[rated]
    level, classes = (column[shard.other] for column in partners)
    residual = shard.rating - np.float32(frame.center) - level
    age = np.maximum(frame.end - shard.time, 0).astype(np.float32)
    recent, latest = (np.fmax(np.exp2(age / np.float32(-frame.span * h)), 0) for h in _HALF_LIVES)

    def total(values: Floats) -> Floats:
        return np.add.reduceat(values, starts, dtype=np.float32)

    residuals = total(residual)
    mean = residuals / (counts + SHRINKAGE)

    def departure(weights: Floats) -> Floats:
        """How far the weighted ratings lie from the entity's usual ones."""
        weight = total(weights)
        return (total(weights * residual) - weight * mean) / (weight + SHRINKAGE)

    squares = total(residual**2) - residuals**2 / counts
    columns = [
        mean,
        departure(recent),
        departure(latest),
        departure(np.exp2(-classes / 2)),  # As novices see it.
        np.where(counts > 1, squares / np.maximum(counts - 1, 1), np.nan),
        total(shard.rating < scale.low + 0.15 * scale.width) / (counts + 1),
        total(shard.rating > scale.high - 0.05 * scale.width) / (counts + 1),
        total(level) / counts,
        total(classes) / counts,
        total(recent) / counts,
        np.arcsinh(np.fmax.reduceat(age, starts)),
        np.arcsinh(np.fmin.reduceat(age, starts)),
    ]
    table[rated] = np.column_stack(columns)
    return table


def rows(
    attributes: Attributes, counts: Ints, ratings: Floats | None, more: Sequence[Floats] = ()
) -> Floats:
    """The summary of the `ratings`, which newcomers lack, then the counts and the numbers."""
    if ratings is None:
        ratings = np.full((attributes.size, _OF_RATINGS), np.nan, np.float32)
    reviews = activity(attributes, counts)
    numbers = [counts, reviews]
    for name, values in attributes.numbers.items():
        is_votes = name.startswith(roles.VOTES_PREFIX)
        if is_votes or name == roles.CHECKINS:
            numbers.append(values / reviews)
        if not is_votes and name != roles.PUBLISHED_MEAN:
            numbers.append(values)
    # Long tails are drawn in for the linear part. To trees it is all the same.
    tamed = np.arcsinh(np.array(numbers[:_MOST_NUMBERS], float).T).astype(np.float32)
    return np.column_stack([ratings, tamed, *(column.astype(np.float32) for column in more)])


def with_ratings(row: Floats, ratings: Floats, count: int) -> Floats:
    """One entity's row, with another summary of its ratings."""
    counts = np.arcsinh(count), max(np.arcsinh(count), row[ACTIVITY])
    return np.concatenate([ratings, counts, row[ACTIVITY + 1 :]], dtype=np.float32)

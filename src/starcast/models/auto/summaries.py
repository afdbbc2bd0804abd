"""Each user's and item's ratings and numbers as one row, for the correction to read."""

from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.data import roles
from starcast.data.pairs import Attributes
from starcast.data.scale import Scale
from starcast.data.shards import Shard

SHRINKAGE = 3.0
_HALF_LIVES = (0.1, 0.025)  # As shares of the time that the ratings span.
_OF_RATINGS = 12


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
    level, activity = (column[shard.other] for column in partners)
    residual = shard.rating - np.float32(frame.center) - level
    age = (frame.end - shard.time).astype(np.float32)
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
        departure(np.exp2(-activity / 2)),  # As novices see it.
        np.where(counts > 1, squares / np.maximum(counts - 1, 1), np.nan),
        total(shard.rating < scale.low + 0.15 * scale.width) / (counts + 1),
        total(shard.rating > scale.high - 0.05 * scale.width) / (counts + 1),
        total(level) / counts,
        total(activity) / counts,
        total(recent) / counts,
        np.fmax.reduceat(age, starts),
        np.fmin.reduceat(age, starts),
    ]
    table[rated] = np.column_stack(columns)
    return table


def rows(attributes: Attributes, counts: Ints, ratings: Floats | None = None) -> Floats:
    """The summary of the `ratings`, which newcomers lack, then the count and the numbers."""
    if ratings is None:
        ratings = np.full((attributes.size, _OF_RATINGS), np.nan, np.float32)
    reviews = np.fmax(attributes.number(roles.PUBLISHED_COUNT), np.maximum(counts, 1))
    columns = [counts]
    for name, values in attributes.numbers.items():
        is_votes = name.startswith(roles.VOTES_PREFIX)
        if is_votes or name == roles.CHECKINS:
            columns.append(values / reviews)
        if not is_votes and name != roles.PUBLISHED_MEAN:
            columns.append(values)
    return np.hstack([ratings, np.clip(np.column_stack(columns), -1e29, 1e29)], dtype=np.float32)


def with_ratings(row: Floats, ratings: Floats, count: int) -> Floats:
    """One entity's row, with another summary of its ratings."""
    return np.concatenate([ratings, [count], row[_OF_RATINGS + 1 :]], dtype=np.float32)

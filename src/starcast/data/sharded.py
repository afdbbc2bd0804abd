"""Training ratings that may be too many for one machine.

Whoever holds a `Sharded` holds one row per user and per item. The ratings themselves are reached
only by mapping an engine over `by_user` or `by_item`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.data.pairs import Attributes, Pairs
from starcast.data.scale import Scale
from starcast.data.shards import Shard
from starcast.engines import Engine

SIDES = ("users", "items")
_DENSE_FROM = 16


@dataclass(frozen=True, eq=False)
class ShardedSide:
    attributes: Attributes
    counts: Ints
    shards: list[Any]  # Each a `Shard`, or an engine's handle to one.

    @property
    def size(self) -> int:
        return self.attributes.size


@dataclass(frozen=True, eq=False)
class Sharded:
    users: ShardedSide
    items: ShardedSide
    scale: Scale

    @classmethod
    def of(cls, train: Pairs) -> "Sharded":
        return cls(
            ShardedSide(train.users.attributes, train.users.counts, train.by_user.cut()),
            ShardedSide(train.items.attributes, train.items.counts, train.by_item.cut()),
            train.scale,
        )

    def __len__(self) -> int:
        return int(self.users.counts.sum())

    @property
    def density(self) -> float:
        """Ratings per user or item that has any."""
        return len(self) / sum(np.count_nonzero(side.counts) for side in (self.users, self.items))

    @property
    def is_dense(self) -> bool:
        """Whether there are enough ratings for each to tell many factors apart."""
        return bool(self.density >= _DENSE_FROM)

    def mean(self, engine: Engine) -> float:
        return sum(engine.map(_total, self.users.shards)) / len(self)

    def time_quantiles(self, engine: Engine) -> Floats:
        """1,001 quantiles of the time, first to last; none unless most ratings are dated.

        The first and the last pass over a few stray dates, such as 1970 and 2099.
        """
        stride = 1 + len(self) // 100_000
        parts = engine.map(_sample_times, self.users.shards, stride)
        sample = np.concatenate([times for times, _ in parts])
        ends = np.concatenate([ends for _, ends in parts])
        if 2 * len(sample) * stride <= len(self) or ends.min() == ends.max():
            return np.empty(0)
        quantiles = np.sort(sample)[np.linspace(0, len(sample) - 1, 1001).astype(int)]
        quantiles[[0, -1]] = ends.min(), ends.max()
        early, middle, late = quantiles[[20, 750, 980]]
        usual = (quantiles >= early - 2 * (late - early)) & (quantiles <= late + (late - middle))
        return np.clip(quantiles, *quantiles[usual][[0, -1]]) if early < late else quantiles


def moments(shard: Shard) -> Floats:
    """Per entity: the count, the total and the total of squares of its ratings."""
    rating = shard.rating.astype(float)
    return np.column_stack([shard.counts, shard.sums(rating), shard.sums(rating**2)])


def _total(shard: Shard) -> float:
    return float(shard.rating.sum(dtype=float))


def _sample_times(shard: Shard, stride: int) -> tuple[Floats, Floats]:
    dated = shard.time[~np.isnan(shard.time)]
    return dated[::stride], np.array([dated.min(), dated.max()] if len(dated) else [])

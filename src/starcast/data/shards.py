"""Ratings grouped by user or by item, and cut into pieces that workers take one at a time."""

from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from starcast.arrays import Bools, Floats, Ints, as_plain

# Solving for an entity costs about as much as reading this many of its ratings.
_ENTITY_COST = 8
# On a cluster each user shard sends rows to each item shard, so messages go with the square.
_MOST_PIECES = 256


@dataclass(frozen=True, eq=False)
class Shard:
    """The ratings of consecutive entities: `first + e` has rows `starts[e]:starts[e + 1]`."""

    first: int
    starts: Ints  # int64
    other: Ints  # int32: the item of a user's rating, or the user of an item's.
    rating: Floats  # float32
    time: Floats  # float64

    @classmethod
    def of(
        cls, own: Ints, other: Ints, rating: Floats, time: Floats, size: int, first: int = 0
    ) -> "Shard":
        """Group rows by `own`, which lies in `first:first + size`. Ties keep their order."""
        from starcast.kernels.grouping import group_rows

        columns = (own - first, np.int32), (other, np.int32), (rating, np.float32), (time, float)
        return cls(first, *group_rows(size, *starmap(as_plain, columns)))

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def entities(self) -> slice:
        return slice(self.first, self.first + self.size)

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    @property
    def own(self) -> Ints:
        """Per row, its entity."""
        return np.repeat(np.arange(self.first, self.first + self.size, dtype=np.int32), self.counts)

    def rows_of(self, entity: int) -> slice:
        return slice(*self.starts[entity - self.first : entity - self.first + 2])

    def sums(self, values: Floats) -> Floats:
        """Per entity, the total of `values` over its rows."""
        return np.diff(np.append(0, np.cumsum(values, dtype=float))[self.starts])

    def transposed(self, size: int) -> "Shard":
        """The same ratings, grouped by the other side, which has `size` entities."""
        return Shard.of(self.other, self.own, self.rating, self.time, size)

    def where(self, keep: Bools) -> "Shard":
        rows = np.flatnonzero(keep)
        starts = np.searchsorted(rows, self.starts)
        return Shard(self.first, starts, self.other[rows], self.rating[rows], self.time[rows])

    def cut(self) -> list["Shard"]:
        """Pieces of about equal work. They are views: nothing is copied."""
        return [self._piece(start, stop) for start, stop in pairwise(boundaries(self.counts))]

    def _piece(self, start: int, stop: int) -> "Shard":
        rows = slice(self.starts[start], self.starts[stop])
        starts = self.starts[start : stop + 1] - rows.start
        return Shard(
            self.first + start, starts, self.other[rows], self.rating[rows], self.time[rows]
        )

    @classmethod
    def joined(cls, pieces: list["Shard"]) -> "Shard":
        counts = np.concatenate([[0], *(piece.counts for piece in pieces)])
        columns = zip(*((p.other, p.rating, p.time) for p in pieces), strict=True)
        return cls(pieces[0].first, np.cumsum(counts), *map(np.concatenate, columns))


def boundaries(counts: Ints) -> list[int]:
    """Where to cut entities with these rating counts. The worker count plays no part."""
    work = np.append(0, np.cumsum(counts + _ENTITY_COST))
    pieces = max(1, min(2 * int(work[-1] // 100_000 + (work[-1] > 20_000)), 16))
    pieces = min(pieces + 2 * int(work[-1] // 4_000_000), _MOST_PIECES)
    cuts = np.searchsorted(work, np.linspace(0, work[-1], pieces + 1))
    return np.unique(cuts).tolist()

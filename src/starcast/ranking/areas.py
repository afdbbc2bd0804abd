"""Small areas of the map, and how strongly a person's usual places pull toward each."""

from dataclasses import dataclass

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.shards import Shard

REACHES = (3.0, 40.0)  # Kilometres at which a place's pull halves: the neighbourhood, the town.
_ITEMS_PER_AREA = 25
_FEWEST_AREAS, _MOST_AREAS = 63, 1023
_SMALLEST_RADIUS = 0.3  # Kilometres.
_ANYWHERE = 0.3  # Everyone is taken to have made this many visits all over the map.


def divide(points: Floats, counts: Ints) -> State:
    """Areas that are small where visits are many. Items with no coordinates share the last one.

    Each new area forms around the item that the areas so far serve worst.
    """
    located = np.flatnonzero(~np.isnan(points[:, 0]))
    axes, weight = points[located].T.astype(np.float32, order="C"), counts[located] + 1.0
    nearest, squares = np.zeros(len(located), np.int32), np.full(len(located), 1e9, np.float32)
    wanted = np.clip(len(located) // _ITEMS_PER_AREA, _FEWEST_AREAS, _MOST_AREAS)
    urgency, areas = np.sqrt(weight, dtype=np.float32), 0
    while areas < wanted and squares.max(initial=0) > _SMALLEST_RADIUS**2:
        offsets = axes - axes[:, [np.argmax(urgency * squares)]]
        distance = np.einsum("ij,ij->j", offsets, offsets)
        nearest[distance < squares] = areas
        np.minimum(squares, distance, out=squares)
        areas += 1
    totals = [np.bincount(nearest, weight * axis, areas) for axis in axes]
    area = np.full(len(points), areas, np.int32)
    area[located] = nearest
    return {
        "centres": np.column_stack(totals) / np.bincount(nearest, weight, areas)[:, None],
        "of_items": area,
    }


@dataclass(frozen=True, eq=False)
class Areas:
    of_items: Ints
    # Per reach: how much likelier than anyone a visitor of the row's area is to go to the column's.
    odds: list[Floats]
    bustle: Floats  # Per reach and area: the log of the share of all visits that are near it.

    @classmethod
    def of(cls, division: State, points: Floats, counts: Ints) -> "Areas":
        """Items past those that were divided join the nearest area."""
        from starcast.kernels.lanes import table

        centres, known = division["centres"], division["of_items"]
        of_items = np.append(known, _nearest(points[len(known) :], centres))
        size = len(centres) + 1
        share = np.bincount(of_items, counts, size)[:-1] + 1.0
        share = share / share.sum()
        squares = np.square(centres[:, None] - centres).sum(axis=2)
        odds, bustle = [], table(len(REACHES), size)
        for row, reach in enumerate(REACHES):
            closeness = 1 / (1 + squares / reach**2)
            near = closeness @ share
            odds.append(table(size, size) + 1)  # No coordinates, no pull either way.
            odds[-1][: size - 1, : size - 1] = closeness / near[:, None]
            bustle[row, : size - 1] = np.log(near) - share @ np.log(near)
        return cls(of_items, odds, bustle)

    def __len__(self) -> int:
        return len(self.odds[0])

    def pulls(self, own: Shard, weights: Floats) -> list[Floats]:
        """Per reach, person and area: the log odds of going there, up to a person's constant."""
        from starcast.kernels.products import sparse_product

        visited = self.of_items[own.other]
        pulls = [sparse_product(own.starts, visited, odds, weights) for odds in self.odds]
        for pull in pulls:
            pull += _ANYWHERE
            np.log(pull, out=pull)
        return pulls


def _nearest(points: Floats, centres: Floats) -> Ints:
    area = np.full(len(points), len(centres), np.int32)
    located = np.flatnonzero(~np.isnan(points[:, 0]) & (len(centres) > 0))
    for first in range(0, len(located), 1000):
        rows = located[first : first + 1000]
        area[rows] = np.square(points[rows, None] - centres).sum(axis=2).argmin(axis=1)
    return area

"""K-means on points with missing coordinates, as users are: each has rated only a few items."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from starcast.arrays import Floats, Ints
from starcast.errors import import_extra

_MOST_STEPS = 20
_SETTLED = 1e-3  # The share of the total distance that a step must save for another to follow.
_AFFINITY_SAMPLE = 300


@dataclass(frozen=True, eq=False)
class Points:
    """A point a row. Only the stored entries are known, and a stored zero is a value."""

    values: csr_array

    @classmethod
    def of(cls, starts: Ints, columns: Ints, values: Floats, width: int) -> "Points":
        return cls(csr_array((values.astype(float), columns, starts), (len(starts) - 1, width)))

    def __len__(self) -> int:
        return self.values.shape[0]

    @cached_property
    def known(self) -> csr_array:
        values = self.values
        return csr_array((np.ones(values.nnz), values.indices, values.indptr), values.shape)

    @cached_property
    def squares(self) -> Floats:
        return self.values.power(2).sum(axis=1)

    @cached_property
    def usual(self) -> Floats:
        """Each coordinate's mean."""
        return self.values.sum(axis=0) / np.maximum(self.known.sum(axis=0), 1)

    def distances(self, centres: Floats) -> Floats:
        """Squared, over each point's known coordinates. `centres` has a centre a column."""
        return self.known @ centres**2 - self.values @ (2 * centres) + self.squares[:, None]

    def centres_at(self, rows: Ints) -> Floats:
        """Centres on these points, with the usual values where they have none."""
        known, values = self.known[rows].toarray().T, self.values[rows].toarray().T
        return np.where(known > 0, values, self.usual[:, None])

    def centres_of(self, clusters: Ints, count: int) -> Floats:
        """Each cluster's mean, with the usual value where no member has one."""
        values = self.values
        cells = values.indices * np.int64(count) + np.repeat(clusters, np.diff(values.indptr))
        totals, counts = (
            np.bincount(cells, weights, values.shape[1] * count).reshape(-1, count)
            for weights in (values.data, None)
        )
        return np.where(counts > 0, totals / np.maximum(counts, 1), self.usual[:, None])


def settle(points: Points, centres: Floats, rng: np.random.Generator) -> tuple[float, Floats]:
    """Move centres to their members' mean until they rest. Gives the total distance too."""
    count, total = centres.shape[1], np.inf
    for _ in range(_MOST_STEPS):
        distances = points.distances(centres)
        clusters = distances.argmin(axis=1)
        before, total = total, distances[np.arange(len(points)), clusters].sum()
        empty = np.flatnonzero(np.bincount(clusters, minlength=count) == 0)
        if total >= (1 - _SETTLED) * before and not len(empty):
            break
        centres = points.centres_of(clusters, count)
        if len(empty):
            centres[:, empty] = points.centres_at(rng.integers(len(points), size=len(empty)))
    return total, centres


def k_means(points: Points, count: int, starts: int, rng: np.random.Generator) -> Floats:
    """The tightest centres that some random starts lead to."""
    picks = (rng.choice(len(points), min(count, len(points)), replace=False) for _ in range(starts))
    settled = [settle(points, points.centres_at(rows), rng) for rows in picks]
    return min(settled, key=lambda found: found[0])[1]


def by_affinity(points: Points, rng: np.random.Generator) -> Floats:
    """K-means from the centres that affinity propagation picks in a sample, however many."""
    propagate = import_extra("sklearn.cluster", "sklearn").affinity_propagation
    rows = np.sort(rng.choice(len(points), min(_AFFINITY_SAMPLE, len(points)), replace=False))
    sample = points.values[rows]
    sample.data -= points.usual[sample.indices]  # A gap, filled with the usual value, is now zero.
    products = (sample @ sample.T).toarray()
    likeness = 2 * products - products.diagonal() - products.diagonal()[:, None]
    # Messages between identical points never settle.
    distinct = ~np.tril(likeness > -1e-9, -1).any(axis=1)
    rows, likeness = rows[distinct], likeness[np.ix_(distinct, distinct)]
    exemplars = []
    if len(rows) > 2:
        with warnings.catch_warnings(action="ignore"):  # Unsettled exemplars are still a start.
            exemplars = propagate(likeness, damping=0.9, random_state=rng.integers(2**31))[0]
    starts = rows[exemplars] if len(exemplars) else rng.permutation(rows)[:2]
    return settle(points, points.centres_at(starts), rng)[1]

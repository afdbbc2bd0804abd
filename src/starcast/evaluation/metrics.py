"""Errors, their breakdowns, and how much they owe to the luck of the sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from starcast.arrays import Floats, Ints

DRAWS = 1000
FEWEST_USERS = 10  # Resampling fewer gives intervals that are far too narrow.
_MOST_CLUSTERS = 2000
_COUNT_EDGES = (0, 1, 2, 3, 6, 11, 31, 101, 301, 1001)


@dataclass(frozen=True)
class Groups:
    """Per pair, a position in `labels`, or -1 for none."""

    codes: Ints
    labels: Sequence[str]

    @classmethod
    def of_counts(cls, counts: Floats) -> "Groups":
        """Bins that widen as counts grow. NaN falls in none."""
        ends = [edge - 1 for edge in _COUNT_EDGES[1:]]
        spans = zip(_COUNT_EDGES, ends, strict=False)
        labels = [str(low) if low == high else f"{low}-{high}" for low, high in spans]
        codes = np.searchsorted(_COUNT_EDGES, np.nan_to_num(counts, nan=-1), "right") - 1
        return cls(codes, [*labels, f"{_COUNT_EDGES[-1]}+"])

    @classmethod
    def of_days(cls, days: Floats, most: int = 8) -> "Groups":
        """Periods with about equally many pairs, each labelled by its first day."""
        dated = np.floor(days[~np.isnan(days)])
        if not len(dated):
            return cls(np.full(len(days), -1), [])
        starts = np.unique(np.quantile(dated, np.arange(most) / most, method="lower"))
        codes = np.where(np.isnan(days), -1, np.searchsorted(starts, days, "right") - 1)
        return cls(codes, [str(np.datetime64(int(day), "D")) for day in starts])

    def means(self, values: Floats) -> Floats:
        """The mean of `values` in each group that has pairs."""
        return self._sums(values)[self.sizes > 0] / self.sizes[self.sizes > 0]

    @property
    def sizes(self) -> Ints:
        return self._sums(None)

    def _sums(self, values: Floats | None) -> Floats:
        return np.bincount(self.codes + 1, values, len(self.labels) + 1)[1:]


@dataclass(frozen=True)
class Breakdown:
    """Each model's error in each group that has pairs."""

    labels: list[str]
    pairs: list[int]
    rmse: dict[str, list[float]]
    mae: dict[str, list[float]]

    @classmethod
    def of(cls, groups: Groups, errors: Mapping[str, Floats]) -> "Breakdown":
        sizes = groups.sizes
        return cls(
            [label for label, size in zip(groups.labels, sizes, strict=True) if size],
            sizes[sizes > 0].tolist(),
            {name: np.sqrt(groups.means(error**2)).tolist() for name, error in errors.items()},
            {name: groups.means(np.abs(error)).tolist() for name, error in errors.items()},
        )

    def of_model(self, name: str) -> dict[str, dict[str, float]]:
        groups = zip(self.labels, self.pairs, self.rmse[name], self.mae[name], strict=True)
        return {label: {"pairs": n, "rmse": rmse, "mae": mae} for label, n, rmse, mae in groups}


def calibration(predictions: Floats, answers: Floats, bins: int = 10) -> tuple[Floats, Floats]:
    """The mean prediction and the mean rating in each tenth of the predictions."""
    edges = np.unique(np.quantile(predictions, np.arange(1, bins) / bins))
    groups = Groups(np.searchsorted(edges, predictions), [""] * (len(edges) + 1))
    return groups.means(predictions), groups.means(answers)


def resampled_rmse(errors: Mapping[str, Floats], users: Ints, seed: int) -> dict[str, Floats]:
    """Each model's RMSE in the same resamples of whole users; empty with too few users.

    One user's errors go together, so resampling single ratings would overstate the certainty.
    Very many users are first dealt into clusters, which keeps the spread and bounds the cost.
    """
    distinct, user = np.unique(users, return_inverse=True)
    if len(distinct) < FEWEST_USERS:
        return {}
    random, size = np.random.default_rng(seed), min(len(distinct), _MOST_CLUSTERS)
    cluster = (random.permutation(len(distinct)) % size)[user]
    drawn = random.integers(size, size=(DRAWS, size), dtype=np.int16)
    pairs = np.bincount(cluster)[drawn].sum(axis=1)
    return {
        name: np.sqrt(np.bincount(cluster, error**2)[drawn].sum(axis=1) / pairs)
        for name, error in errors.items()
    }


def interval(draws: Floats) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)

"""Nearest neighbours among users or among items, in memory that grows with the ratings alone."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from starcast.arrays import Bools, Floats, Ints, State, as_plain
from starcast.data.pairs import Attributes, Pairs, Side
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.models.averages import labels_of
from starcast.models.base import MissingColumn, Model, setting
from starcast.models.ensemble import Ensemble, as_member
from starcast.models.means import Means

_PAIRS_A_TASK = 2_000
_MOST_TASKS = 64


@dataclass(frozen=True)
class KNN(Ensemble):
    """A baseline, corrected by the ratings of the most similar items or users."""

    name: ClassVar[str] = "knn"

    among: str = setting("items", "What is compared.", choices=("items", "users"))
    similarity: str = setting(
        "pearson",
        "How alike two of them are.",
        choices=("pearson", "euclidean", "jaccard", "imputed", "equal"),
    )
    neighbours: int = setting(25, "How many take part in a prediction; 0 means all.", least=0)
    shrinkage: float = setting(
        400.0, "Shared ratings at which a Pearson correlation counts half.", least=0
    )
    damping: float = setting(0.05, "The baseline's own weight among the neighbours.", least=0)
    residuals: bool = setting(True, "Average departures from the baseline, not plain ratings.")
    same: str = setting("", "A column: neighbours with the same value in it weigh more.")
    same_weight: float = setting(2.0, "How many times more such neighbours weigh.", least=0)
    weigh_by: str = setting(
        "", "Numeric columns that start so: a neighbour's weight is times 1 plus their total."
    )
    baseline: Model = setting(Means(), "The model that predicts where there are no neighbours.")
    candidates: int = setting(
        5000,
        "The most ratings of one user (among items) or of one item (among users) in which "
        "neighbours are sought; 0 means all.",
        least=0,
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "baseline", as_member(self.baseline, self.name))
        super().__post_init__()

    def parts(self) -> tuple[Model]:
        return (self.baseline,)

    @property
    def uses_attributes(self) -> bool:
        return bool(self.same or self.weigh_by) or super().uses_attributes

    def fit(self, train: Pairs, engine: Engine, seed: int) -> State:
        compared = self._sides(train)[0].attributes
        state: State = {"labels": self._labels(compared), "influence": self._influence(compared)}
        state["baseline"] = self.baseline.fit(train, engine, seed)
        residuals = self._residuals(state["baseline"], train, engine)
        own, cross = train.by_user, train.by_item
        own_values, cross_values = residuals.rating, residuals.transposed(cross.size).rating
        if self.among == "items":
            own, cross, own_values, cross_values = cross, own, cross_values, own_values
        if 0 < self.candidates < cross.counts.max():
            kept = _busiest(cross, own.counts, self.candidates)
            cross, cross_values = cross.where(kept), cross_values[kept]
        state["votes"] = cross_values if self.residuals else cross.rating
        means = own.sums(own.rating) / np.maximum(own.counts, 1)
        centred = own.rating - np.repeat(means, own.counts)
        state["summary"] = np.column_stack([own.counts, means, own.sums(centred**2)])
        if self.similarity == "imputed":  # Gaps are filled with the mean, so these are zero there.
            own_values, cross_values = centred, cross.rating - means[cross.other]
        elif self.similarity != "pearson":
            own_values, cross_values = own.rating, cross.rating
        state["own"] = [own.starts, own.other, own_values.astype(np.float32)]
        state["cross"] = [cross.starts, cross.other, cross_values.astype(np.float32)]
        return state

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        expected = self.baseline.predict(state["baseline"], pairs, engine)
        weight, total = self._polls(state, pairs, engine).T
        if not self.residuals:
            total = total - weight * expected
        return expected + total / np.maximum(weight + self.damping, 1e-300)

    def _sides(self, pairs: Pairs) -> tuple[Side, Side]:
        """The side that is compared, then the other."""
        return (pairs.users, pairs.items) if self.among == "users" else (pairs.items, pairs.users)

    def _labels(self, attributes: Attributes) -> Ints:
        labels = np.full(attributes.size, -1, np.int32)
        if self.same:
            tokens = labels_of(attributes, self.same, self.among)
            labels[tokens.owners] = tokens.ids
        return labels

    def _influence(self, attributes: Attributes) -> Floats:
        names = [n for n in attributes.numbers if self.weigh_by and n.startswith(self.weigh_by)]
        if self.weigh_by and not names:
            raise MissingColumn(
                f"This model needs numeric '{self.weigh_by}...' columns in the table of "
                f"{self.among}. Add them, or choose another model."
            )
        return sum((np.fmax(attributes.numbers[n], 0) for n in names), np.ones(attributes.size))

    def _residuals(self, baseline: State, train: Pairs, engine: Engine) -> Shard:
        """How far each rating lies from the baseline, by user."""
        rated = train.by_user
        users, items = (
            replace(train.users, index=rated.own),
            replace(train.items, index=rated.other),
        )
        asked = Pairs(users, items, train.scale, train.rating[:0], rated.time, rated)
        expected = self.baseline.predict(baseline, asked, engine)
        return replace(rated, rating=(rated.rating - expected).astype(np.float32))

    def _polls(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        """Per pair, its neighbours' total weight and their weighted total."""
        from starcast.kernels.neighbours import SIMILARITIES, poll_neighbours

        compared, other = self._sides(pairs)
        rows, labels = np.flatnonzero(~other.is_new), state["labels"]
        if self.similarity == "equal":  # The only kind that serves a newcomer too.
            labels = np.append(labels, self._labels(compared.newcomers))
        else:
            rows = rows[~compared.is_new[rows]]
        rows = rows[np.argsort(compared.index[rows], kind="stable")]
        targets, others = (side.index[rows].astype(np.int32) for side in (compared, other))
        own, cross = (_rows(*state[key]) for key in ("own", "cross"))
        votes, summary, influence = (as_plain(state[k]) for k in ("votes", "summary", "influence"))
        kind, polled = SIMILARITIES.index(self.similarity), np.zeros((len(rows), 2))

        def poll(run: slice) -> None:
            sums = np.zeros((compared.size, 4), np.float32)
            best = np.empty((min(self.neighbours, compared.size), 2))
            poll_neighbours(
                targets[run], others[run], own, cross, votes, summary, influence, as_plain(labels),
                float(self.same_weight), kind, float(self.shrinkage), sums, best, polled[run],
            )  # fmt: skip

        engine.map(poll, _runs(targets))
        polls = np.zeros((len(pairs), 2))
        polls[rows] = polled
        return polls


def _busiest(ratings: Shard, activity: Ints, most: int) -> Bools:
    """Per row, whether its far end is among the `most` active ones in its entity's rows.

    Without a limit, an item that everyone has rated makes the work quadratic in the users. The
    most active are kept because they share the most ratings with anyone.
    """
    entities, kept = ratings.own, np.empty(len(ratings.other), bool)
    order = np.lexsort((-activity[ratings.other], entities))
    kept[order] = np.arange(len(order)) - ratings.starts[entities] < most
    return kept


def _rows(starts: Ints, other: Ints, values: Floats) -> tuple[Ints, Ints, Floats]:
    return as_plain(starts), as_plain(other), as_plain(values)


def _runs(targets: Ints) -> list[slice]:
    """Runs of sorted pairs that part only between targets, so no row is worked out twice."""
    size = max(_PAIRS_A_TASK, len(targets) // _MOST_TASKS)
    cuts = np.unique(np.append(np.searchsorted(targets, targets[::size]), len(targets)))
    return [slice(start, stop) for start, stop in pairwise(cuts)]

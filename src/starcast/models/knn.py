"""Nearest neighbours among users or among items, in memory that grows with the ratings alone."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.pairs import Attributes, Pairs, Side
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.models.averages import given_ratings, labels_of
from starcast.models.base import MissingColumn, Model, setting
from starcast.models.means import Means

_PAIRS_A_TASK = 2_000
_MOST_TASKS = 64


@dataclass(frozen=True)
class KNN(Model):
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

    @property
    def uses_attributes(self) -> bool:
        return bool(self.same or self.weigh_by) or self.baseline.uses_attributes

    @property
    def uses_first_names(self) -> bool:
        return self.baseline.uses_first_names

    def fit(self, train: Pairs, engine: Engine, seed: int) -> State:
        compared = self._sides(train)[0].attributes
        state: State = {"labels": self._labels(compared), "influence": self._influence(compared)}
        state["baseline"] = self.baseline.fit(train, engine, seed)
        by_user = train.by_user
        residual = self._residuals(state, train, by_user, by_user, engine)
        by_item = replace(by_user, rating=residual).transposed(train.items.size)
        state["users"] = self._table(by_user, residual, self.among == "users")
        state["items"] = self._table(train.by_item, by_item.rating, self.among == "items")
        self._centre(state["users"], state["items"])
        return state

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        expected = self.baseline.predict(state["baseline"], pairs, engine)
        state = self._with_newcomers(state, pairs, engine)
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

    def _residuals(
        self, state: State, like: Pairs, rated: Shard, history: Shard | None, engine: Engine
    ) -> Floats:
        """How far some users' ratings lie from the baseline."""
        users, items = replace(like.users, index=rated.own), replace(like.items, index=rated.other)
        asked = Pairs(users, items, like.scale, like.rating[:0], rated.time, history, like.given)
        expected = self.baseline.predict(state["baseline"], asked, engine)
        return (rated.rating - expected).astype(np.float32)

    def _table(self, rated: Shard, residual: Floats, is_compared: bool) -> State:
        """What the kernel reads of one side's ratings."""
        values = residual if self.similarity == "pearson" else rated.rating
        table = {"starts": rated.starts, "other": rated.other, "values": values}
        if not is_compared:
            return table | {"votes": residual if self.residuals else rated.rating}
        means = rated.sums(rated.rating) / np.maximum(rated.counts, 1)
        squares = rated.sums((rated.rating - np.repeat(means, rated.counts)) ** 2)
        return table | {"summary": np.column_stack([rated.counts, means, squares])}

    def _centre(self, *tables: State, means: Floats | None = None) -> None:
        """Imputation fills gaps with the owner's mean: centred on it, they need no storing."""
        if self.similarity != "imputed":
            return
        if means is None:
            means = next(table["summary"][:, 1] for table in tables if "summary" in table)
        for table in tables:
            if "summary" in table:
                centres = np.repeat(table["summary"][:, 1], np.diff(table["starts"]))
            else:
                centres = means[table["other"]]
            table["values"] = (table["values"] - centres).astype(np.float32)

    def _with_newcomers(self, state: State, pairs: Pairs, engine: Engine) -> State:
        """The state with rows for new users who bring ratings. They are nobody's neighbours."""
        given = given_ratings(pairs)
        if given is None:
            return state
        residual = self._residuals(state, pairs, given, pairs.history, engine)
        more, users = self._table(given, residual, self.among == "users"), state["users"]
        self._centre(more, means=state[self.among]["summary"][:, 1])
        more["starts"] = more["starts"][1:] + users["starts"][-1]
        state = state | {"users": {key: np.concatenate([users[key], more[key]]) for key in users}}
        if self.among == "users":
            state["labels"] = np.append(state["labels"], self._labels(pairs.users.newcomers))
        return state

    def _polls(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        """Per pair, its neighbours' total weight and their weighted total."""
        from starcast.kernels.neighbours import SIMILARITIES, poll_neighbours

        own, cross = state[self.among], state["items" if self.among == "users" else "users"]
        own_rows, cross_rows = (
            tuple(_plain(table[key]) for key in ("starts", "other", "values"))
            for table in (own, cross)
        )
        size, (targets, others) = len(own["summary"]), (side.index for side in self._sides(pairs))
        rows = np.flatnonzero(others < len(cross["starts"]) - 1)
        if self.similarity != "equal":  # Only equal weights need no ratings of the target.
            rows = rows[targets[rows] < size]
        rows = rows[np.argsort(targets[rows], kind="stable")]
        targets, others = targets[rows].astype(np.int32), others[rows].astype(np.int32)
        labels = state["labels"]
        if len(rows) and targets[-1] >= len(labels):
            labels = np.append(labels, self._labels(self._sides(pairs)[0].newcomers))
        shared = [_plain(a) for a in (cross["votes"], own["summary"], state["influence"], labels)]
        kind, polled = SIMILARITIES.index(self.similarity), np.zeros((len(rows), 2))

        def poll(run: slice) -> None:
            scratch = np.zeros((size, 4), np.float32), np.empty((min(self.neighbours, size), 2))
            poll_neighbours(
                targets[run], others[run], own_rows, cross_rows, *shared,
                float(self.same_weight), kind, float(self.shrinkage), *scratch, polled[run],
            )  # fmt: skip

        engine.map(poll, _runs(targets))
        polls = np.zeros((len(pairs), 2))
        polls[rows] = polled
        return polls


def _plain(values: Floats) -> Floats:
    """A read-only array, as a model file may give, would compile the kernel a second time."""
    return np.require(values, requirements="CW")


def _runs(targets: Ints) -> list[slice]:
    """Runs of sorted pairs that part only between targets, so no row is worked out twice."""
    size = max(_PAIRS_A_TASK, len(targets) // _MOST_TASKS)
    cuts = np.unique(np.append(np.searchsorted(targets, targets[::size]), len(targets)))
    return [slice(start, stop) for start, stop in pairwise(cuts)]

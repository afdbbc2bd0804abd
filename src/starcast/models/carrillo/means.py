"""The mean predictors of section 4.1, and the moving averages that section 9 proposes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.pairs import Attributes, Pairs, Side
from starcast.data.roles import CATEGORIES, PUBLISHED_COUNT
from starcast.engines import Engine
from starcast.models.averages import (
    entity_means,
    first_known,
    label_totals,
    labels_of,
    mean_over_labels,
    overall_mean,
    pair_means,
    ratio,
    review_counts,
)
from starcast.models.base import MissingColumn, setting
from starcast.models.carrillo.base import Method


@dataclass(frozen=True)
class GlobalMean(Method):
    """The mean of all ratings."""

    name: ClassVar[str] = "carrillo-global-mean"

    @property
    def uses_attributes(self) -> bool:
        return False

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        return {"mean": overall_mean(train)}

    def estimate(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        return np.full(len(pairs), state["mean"])


@dataclass(frozen=True)
class _OfTwoMeans(Method):
    """A formula in the user's and the item's average."""

    half_life: float | None = setting(
        None, "Use moving averages, in which a rating's weight halves in so many days.", least=1
    )

    def combine(self, user: Floats, item: Floats, state: State, pairs: Pairs) -> Floats:
        """NaN stands for an unknown average and, in the result, for the global mean."""
        raise NotImplementedError

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        users, items = (self._means(side, train) for side in (train.users, train.items))
        return {"mean": overall_mean(train), "users": users, "items": items}

    def estimate(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        user = pair_means(state["users"], pairs.users, pairs.scale)
        item = pair_means(state["items"], pairs.items, pairs.scale)
        return first_known(self.combine(user, item, state, pairs), state["mean"])

    def _means(self, side: Side, train: Pairs) -> Floats:
        means = entity_means(side, train)
        if self.half_life is None:
            return means
        if np.isnan(train.time).all():
            raise MissingColumn(
                "This model needs a 'time' column in the ratings for its moving averages. "
                "Add one, or leave 'half_life' unset."
            )
        time = first_known(train.time, np.nanmin(train.time))
        latest = np.full(side.size, -np.inf)
        np.maximum.at(latest, side.index, time)
        weights = 0.5 ** ((time - latest[side.index]) / -self.half_life)
        moving = ratio(side.sums(weights * train.rating), side.sums(weights))
        drift = np.nan_to_num(moving - ratio(side.sums(train.rating), side.counts))
        # Only the ratings at hand have dates: the rest of a published average stays as it is.
        published = np.fmax(side.attributes.number(PUBLISHED_COUNT), np.maximum(side.counts, 1))
        return means + drift * side.counts / published


@dataclass(frozen=True)
class UserMean(_OfTwoMeans):
    """The user's average."""

    name: ClassVar[str] = "carrillo-user-mean"

    def combine(self, user: Floats, item: Floats, state: State, pairs: Pairs) -> Floats:
        return user


@dataclass(frozen=True)
class ItemMean(_OfTwoMeans):
    """The item's average."""

    name: ClassVar[str] = "carrillo-item-mean"

    def combine(self, user: Floats, item: Floats, state: State, pairs: Pairs) -> Floats:
        return item


@dataclass(frozen=True)
class MeanPredictor(_OfTwoMeans):
    """The global mean plus the user's and the item's unshrunken departures from it."""

    name: ClassVar[str] = "carrillo-means"

    first_ratings: bool = setting(
        False, "Give a newcomer the measured departure of first ratings, not zero."
    )

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        state = super().learn(train, engine, seed)
        for name, side in (("new_user", train.users), ("new_item", train.items)):
            state[name] = _mean_first_rating(side, train) if self.first_ratings else state["mean"]
        return state

    def combine(self, user: Floats, item: Floats, state: State, pairs: Pairs) -> Floats:
        user, item = first_known(user, state["new_user"]), first_known(item, state["new_item"])
        return user + item - state["mean"]


@dataclass(frozen=True)
class EqualMeans(_OfTwoMeans):
    """Halfway between the user's and the item's average."""

    name: ClassVar[str] = "carrillo-equal-means"

    def combine(self, user: Floats, item: Floats, state: State, pairs: Pairs) -> Floats:
        return (first_known(user, state["mean"]) + first_known(item, state["mean"])) / 2


@dataclass(frozen=True)
class WeightedMeans(_OfTwoMeans):
    """The user's and the item's average, each weighted by its number of ratings."""

    name: ClassVar[str] = "carrillo-weighted-means"

    def combine(self, user: Floats, item: Floats, state: State, pairs: Pairs) -> Floats:
        means = np.stack([user, item])
        counts = np.maximum([review_counts(pairs.users), review_counts(pairs.items)], 1)
        counts[np.isnan(means)] = 0
        return ratio(np.nansum(means * counts, axis=0), counts.sum(axis=0))


@dataclass(frozen=True)
class WithoutSandbags(Method):
    """The item's average without the ratings that lie far below it."""

    name: ClassVar[str] = "carrillo-sandbag"

    deviations: float = setting(
        3.0, "Standard deviations below the mean from which a rating is left out.", least=0
    )

    @property
    def uses_attributes(self) -> bool:
        return False

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        items = train.items
        below = ratio(items.sums(train.rating), items.counts)[items.index] - train.rating
        spread = np.sqrt(ratio(items.sums(below**2), items.counts))[items.index]
        # The margin keeps rounding from sparing a rating that lies exactly on the line.
        kept = (below <= 1e-6) | (below < self.deviations * spread - 1e-9)
        means = ratio(items.sums(kept * train.rating), items.sums(kept))
        return {"mean": overall_mean(train), "items": means}

    def estimate(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        return first_known(pairs.items.take(state["items"], np.nan), state["mean"])


@dataclass(frozen=True)
class CategoryMeans(Method):
    """The average, over the item's categories, of each one's mean rating."""

    name: ClassVar[str] = "carrillo-category-means"

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        items = train.items
        tokens = labels_of(items.attributes, CATEGORIES)
        totals = label_totals(tokens, items.sums(train.rating))
        categories = ratio(totals, label_totals(tokens, items.counts))
        means = _over_categories(items.attributes, categories)
        return {"mean": overall_mean(train), "categories": categories, "items": means}

    def estimate(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        newcomers = _over_categories(pairs.items.newcomers, state["categories"])
        return first_known(pairs.items.take(state["items"], newcomers), state["mean"])


def _over_categories(items: Attributes, categories: Floats) -> Floats:
    tokens = items.groups[CATEGORIES]
    return mean_over_labels(tokens, categories[tokens.ids])


def _mean_first_rating(side: Side, train: Pairs) -> float:
    """Ratings that tie for first, as all do without times, share the place."""
    time = first_known(train.time, np.inf)
    earliest = np.full(side.size, np.inf)
    np.minimum.at(earliest, side.index, time)
    first = time == earliest[side.index]
    return float(np.nanmean(ratio(side.sums(first * train.rating), side.sums(first))))

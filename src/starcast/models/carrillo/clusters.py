"""The clustering of section 4.4: users within groups of categories, and items for new users."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from starcast.arrays import Bools, Floats, State
from starcast.data.pairs import Pairs
from starcast.data.roles import CATEGORIES
from starcast.engines import Engine
from starcast.errors import InputError, nearest
from starcast.models.averages import (
    first_known,
    label_totals,
    labels_of,
    overall_mean,
    ratio,
)
from starcast.models.base import setting
from starcast.models.blend import validation
from starcast.models.carrillo.base import Method
from starcast.models.carrillo.kmeans import Points, by_affinity, k_means
from starcast.models.carrillo.means import CategoryMeans

_PAPERS_GROUPS = "restaurants;shopping;bars|nightlife;automotive;health & medical|beauty & spas"
_GROUPS = 5
_COUNTS_TRIED = (2, 4, 8)
_SCALE_CUTS = 4


@dataclass(frozen=True)
class _Clustering(Method):
    clusters: int | None = setting(
        None, "How many clusters; by default the best on validation.", least=1, most=256
    )
    starts: int = setting(2, "Random starts, of which the tightest is kept.", least=1)
    centres: str = setting(
        "random",
        "Where centres start. Affinity propagation, on a sample, also sets their number.",
        choices=("random", "affinity"),
    )

    def _centres(self, points: Points, count: int, seed: int) -> Floats:
        rng = np.random.default_rng(seed)
        if self.centres == "affinity":
            return by_affinity(points, rng)
        return k_means(points, count, self.starts, rng)

    @property
    def _searches(self) -> bool:
        return self.clusters is None and self.centres == "random"

    def _best_count(self, predict: Callable[[int], Floats], answers: Floats) -> int:
        """The count whose predictions, where it makes any, come closest."""
        return min(_COUNTS_TRIED, key=lambda count: np.nansum((predict(count) - answers) ** 2))


@dataclass(frozen=True)
class ItemClusters(_Clustering):
    """The mean rating in the item's cluster, of items whose ratings are spread alike."""

    name: ClassVar[str] = "carrillo-item-clusters"

    @property
    def uses_attributes(self) -> bool:
        return False

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        count = self.clusters or _COUNTS_TRIED[0]
        if self._searches and (split := validation(train, seed)):
            count = self._best_count(
                lambda count: split.test.items.take(self._means(split.train, count, seed)),
                split.answers,
            )
        return {"mean": overall_mean(train), "items": self._means(train, count, seed)}

    def estimate(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        return first_known(pairs.items.take(state["items"], np.nan), state["mean"])

    def _means(self, train: Pairs, count: int, seed: int) -> Floats:
        """An item's coordinates are its shares of ratings above four points of the scale."""
        items, scale = train.items, train.scale
        rated = np.flatnonzero(items.counts)
        cuts = scale.low + scale.width * (np.arange(_SCALE_CUTS) + 0.5) / _SCALE_CUTS
        above = np.column_stack([items.sums(train.rating > cut) for cut in cuts])
        shares = (above[rated] / items.counts[rated, None]).ravel()
        places = np.arange(len(shares) + 1)
        points = Points.of(places[::_SCALE_CUTS], places[:-1] % _SCALE_CUTS, shares, _SCALE_CUTS)
        clusters = points.distances(self._centres(points, count, seed)).argmin(axis=1)
        totals = np.bincount(clusters, items.sums(train.rating)[rated])
        means = np.full(items.size, np.nan)
        means[rated] = ratio(totals, np.bincount(clusters, items.counts[rated]))[clusters]
        return means


@dataclass(frozen=True)
class UserClusters(_Clustering):
    """What the user's cluster gave the item, with users clustered within groups of categories."""

    name: ClassVar[str] = "carrillo-clusters"

    groups: str = setting(
        "",
        "Groups of categories, as in 'bars|nightlife;shopping'. By default the paper's five "
        "or, where the data lacks them, its five most frequent categories.",
    )

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        groups = self._groups(train)
        split = validation(train, seed) if self._searches else None

        def cluster(members: Bools) -> State:
            count = self.clusters or _COUNTS_TRIED[0]
            if split is not None:
                count = self._best_count(
                    lambda n: _centre_ratings(self._fit(split.train, members, n, seed), split.test),
                    split.answers,
                )
            return self._fit(train, members, count, seed)

        # Affinity propagation silences a warning, which is not safe on several threads.
        workers = Engine(1) if self.centres == "affinity" else engine
        return {
            "groups": workers.map(cluster, groups),
            "items": self._item_clusters().learn(train, engine, seed),
            "categories": CategoryMeans().learn(train, engine, seed),
        }

    def estimate(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        totals, counts = np.zeros((2, len(pairs)))
        for group in state["groups"]:
            ratings = _centre_ratings(group, pairs)
            totals += np.nan_to_num(ratings)
            counts += ~np.isnan(ratings)
        return first_known(
            ratio(totals, counts),
            pairs.items.take(state["items"]["items"], np.nan),
            CategoryMeans().estimate(state["categories"], pairs, engine),
        )

    def _item_clusters(self) -> ItemClusters:
        return ItemClusters(clusters=self.clusters, starts=self.starts, centres=self.centres)

    def _groups(self, train: Pairs) -> list[Bools]:
        """For each group, which items belong to it."""
        tokens = labels_of(train.items.attributes, CATEGORIES)
        labels = [label.casefold() for label in tokens.labels]
        named = [
            [name.strip() for name in group.split("|")]
            for group in (self.groups or _PAPERS_GROUPS).casefold().split(";")
        ]
        if self.groups and (absent := [n for group in named for n in group if n not in labels]):
            raise InputError(
                f"The setting 'groups' names the category {absent[0]!r}, which no item has."
                + nearest(absent[0], tokens.labels)
            )
        chosen = [np.flatnonzero(np.isin(labels, group)) for group in named]
        if not all(map(len, chosen)):
            sizes = label_totals(tokens, train.items.counts > 0)
            chosen = list(np.argsort(-sizes, kind="stable")[:_GROUPS, None])
        size = train.items.size
        return [np.bincount(tokens.owners, np.isin(tokens.ids, ids), size) > 0 for ids in chosen]

    def _fit(self, train: Pairs, members: Bools, count: int, seed: int) -> State:
        """One group's centres, each item's row in them and each user's cluster; -1 for none."""
        members = members & (train.items.counts > 0)
        rows = np.where(members, np.cumsum(members) - 1, -1).astype(np.int32)
        within = train.by_user.where(members[train.by_user.other])
        present, clusters = within.counts > 0, np.full(within.size, -1, np.int16)
        centres = np.empty((0, 0))
        if present.any():
            starts = np.append(0, within.starts[1:][present])
            points = Points.of(starts, rows[within.other], within.rating, int(members.sum()))
            centres = self._centres(points, count, seed)
            clusters[present] = points.distances(centres).argmin(axis=1)
        return {"rows": rows, "clusters": clusters, "centres": centres}


def _centre_ratings(group: State, pairs: Pairs) -> Floats:
    """Per pair, its user's centre's rating of its item; NaN where either is not in the group."""
    cluster = pairs.users.take(group["clusters"], -1)
    row = pairs.items.take(group["rows"], -1)
    ratings, found = np.full(len(pairs), np.nan), (cluster >= 0) & (row >= 0)
    ratings[found] = group["centres"][row[found], cluster[found]]
    return ratings

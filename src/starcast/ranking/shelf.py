"""The visit model laid out for use.

The log chance that a person's next liked visit is to an item is, up to the person's constant, a
weighted sum of terms. Some belong to the item alone. The others compare it with the person's own
ratings, so nothing is stored per user and a visitor is treated like anyone else.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data import roles
from starcast.data.pairs import Attributes
from starcast.data.scale import Scale
from starcast.data.shards import Shard
from starcast.ranking.areas import Areas
from starcast.ranking.geography import points_of
from starcast.ranking.kinds import labels_of
from starcast.ranking.records import SIGNALS
from starcast.ranking.traits import directions

if TYPE_CHECKING:
    from starcast.kernels.shortlists import Aisles, Labels

# Every term in the order of `Shelf.terms`, with its weight until data says otherwise.
OWN_TERMS = SIGNALS | {"check-ins": 0.0}
TERMS = OWN_TERMS | {
    "near": 0.6,
    "same town": 0.4,
    "busy neighbourhood": -0.2,  # Popularity and nearness both favour the centre.
    "busy town": 0.0,
    "same visitors": 2.0,
    "same visitors as the liked": 2.0,
    "same kind": 4.0,
}

_MEMORY = 0.2  # The half-life, in spans, of a rating's say in a person's taste.
_NEVER_FORGOTTEN = 0.15
_UNSHAKEN = 3  # Ratings that it takes to show half of a taste.


@dataclass(frozen=True, eq=False)
class Shelf:
    visits: State
    scale: Scale
    own_terms: Floats
    usual_stars: Floats
    areas: Areas
    traits: Floats
    labels: "Labels"

    @classmethod
    def of(cls, visits: State, items: Attributes, scale: Scale) -> "Shelf":
        """Items past those that the model was fitted on have just opened."""
        fitted = len(visits["counts"])
        counts = np.pad(visits["counts"], (0, items.size - fitted))
        record = np.arange(items.size)
        record[fitted:] = fitted + 1
        signals, stars = (visits["records"][name][record] for name in ("signals", "stars"))
        checkins = np.log1p(np.fmax(items.number(roles.CHECKINS), 0), dtype=np.float32)
        return cls(
            visits,
            scale,
            np.column_stack([signals, checkins]),
            stars,
            Areas.of(visits["areas"], points_of(items), counts),
            directions(visits["traits"], counts),
            labels_of(items, counts),
        )

    def __len__(self) -> int:
        return len(self.own_terms)

    @cached_property
    def weights(self) -> dict[str, float]:
        return {name: float(self.visits["weights"][name]) for name in TERMS}

    @cached_property
    def appeal(self) -> Floats:
        weights = [self.weights[name] for name in OWN_TERMS]
        return (self.own_terms * weights).sum(axis=1).astype(np.float32)

    @cached_property
    def _order(self) -> Ints:
        return np.lexsort((-self.appeal, self.areas.of_items)).astype(np.int32)

    def aisles(self, candidates: Ints) -> "Aisles":
        from starcast.kernels.shortlists import Aisles

        wanted = np.zeros(len(self), bool)
        wanted[candidates] = True
        items = self._order[wanted[self._order]]
        starts = np.searchsorted(self.areas.of_items[items], np.arange(len(self.areas) + 1))
        return Aisles(starts, items, self.appeal[items])

    def terms(self, own: Shard, items: Ints) -> Floats:
        """For each person's row of `items`, the value of every term."""
        from starcast.kernels.products import pair_products, sparse_product
        from starcast.kernels.shortlists import Histories, label_matches

        recency, share, fondness = self._says(own)
        person = np.broadcast_to(np.arange(own.size)[:, None], items.shape)
        area = self.areas.of_items[items]
        tastes = (sparse_product(own.starts, own.other, self.traits, w) for w in (share, fondness))
        personal = [
            *(pull[person, area] for pull in self.areas.pulls(own, recency)),
            *(bustle[area] * (own.counts > 0)[:, None] for bustle in self.areas.bustle),
            *(
                pair_products(taste, person.ravel(), self.traits, items.ravel()).reshape(items.shape)
                for taste in tastes
            ),
            label_matches(self.labels, Histories(own.starts, own.other, fondness), items),
        ]
        return np.concatenate([self.own_terms.take(items, axis=0), np.stack(personal, 2)], axis=2)

    def shortlist(
        self, own: Shard, aisles: "Aisles", length: int, include_rated: bool
    ) -> tuple[Ints, Ints, Floats]:
        """Each person's `length` likeliest liked visits: the person, the item and its score."""
        from starcast.kernels.products import sparse_product
        from starcast.kernels.shortlists import Histories, best_items

        weights, (recency, share, fondness) = self.weights, self._says(own)
        pull, wider = self.areas.pulls(own, recency)
        pull *= weights["near"]
        wider *= weights["same town"]
        pull += wider
        neighbourhood, town = self.areas.bustle
        bustle = weights["busy neighbourhood"] * neighbourhood + weights["busy town"] * town
        np.add(pull, bustle, out=pull, where=(own.counts > 0)[:, None])
        by_visitors = weights["same visitors"] * share
        by_visitors += weights["same visitors as the liked"] * fondness
        taste = sparse_product(own.starts, own.other, self.traits, by_visitors)
        histories = Histories(own.starts, own.other, weights["same kind"] * fondness)
        items, scores = best_items(
            aisles, self.traits, self.labels, histories, taste, pull, length, include_rated
        )
        found = items >= 0
        return np.nonzero(found)[0], items[found], scores[found]

    def liking_beyond_usual(self, items: Ints, stars: Floats, liking: Floats | None) -> Floats:
        """The log of a person's chance of `liking` each item over the one that its record gives.

        For a model that gives no chances, they are read off its predicted `stars`.
        """
        even, softness = self.visits["records"]["liking"]

        def chance(stars: Floats) -> Floats:
            return 1 / (1 + np.exp(np.minimum((even - stars) / softness, 30)))

        liking = chance(stars) if liking is None else np.maximum(liking, 1e-9)
        return np.log(liking / chance(self.usual_stars[items]))

    def likeness(self, item: int) -> Floats:
        """Per item, up to 1: the mean of the cosines to this one by kind and by visitors."""
        labels, counts = self.labels, self.visits["counts"]
        own, mine = slice(*labels.starts[item : item + 2]), np.zeros_like(labels.usual)
        mine[labels.ids[own]] = labels.values[own]
        owners = np.repeat(np.arange(len(self)), np.diff(labels.starts))
        by_kind = np.bincount(owners, mine[labels.ids] * labels.values, len(self))
        # One or two shared visitors are chance, not likeness.
        trust = np.pad(counts / (counts + _UNSHAKEN), (0, len(self) - len(counts)))
        by_visitors = np.einsum("ij,j->i", self.traits, self.traits[item]) * trust
        shares = float(mine.any()), trust[item]
        return (shares[0] * by_kind + shares[1] * by_visitors) / (sum(shares) or 1)

    def _says(self, own: Shard) -> tuple[Floats, Floats, Floats]:
        """Per rating: its recency, its share of the person's taste, and that share by fondness.

        Any visit shows where a person gets about, but a bad one counts against its kind.
        """
        person, recency = own.own - own.first, np.ones(len(own.other))
        if span := self.visits["records"]["span"]:
            latest = np.full(own.size, -np.inf)
            np.fmax.at(latest, person, own.time)
            age = np.nan_to_num(latest[person] - own.time) / span
            recency = _NEVER_FORGOTTEN + (1 - _NEVER_FORGOTTEN) * np.exp2(-age / _MEMORY)
        height = (own.rating - self.scale.low) / self.scale.width if self.scale.width else 1
        share = recency / (np.bincount(person, recency, own.size)[person] + _UNSHAKEN)
        fondness = share * np.clip(3 * (height - 0.3), -0.75, 1)
        return recency.astype(np.float32), share.astype(np.float32), fondness.astype(np.float32)

"""The visit model laid out for use.

The log chance that a person's next liked visit is to an item is, up to the person's constant, a
weighted sum of terms. Some belong to the item alone. The others compare it with the person's own
ratings, so nothing is stored per user and a visitor is treated like anyone else.
"""

from collections.abc import Mapping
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
from starcast.ranking.says import UNSHAKEN, Says
from starcast.ranking.traits import directions

if TYPE_CHECKING:
    from starcast.kernels.shortlists import Aisles, Labels

# Every term in the order of `Shelf.terms`, with its weight until data says otherwise.
OWN_TERMS = SIGNALS | {"check-ins": 0.0}
_BY_VISITORS = {
    "same visitors": 1.5,
    "same visitors lately": 1.5,
    "same visitors as the liked": 2.0,
    "same broad crowd": 0.0,
}
TERMS = {
    **OWN_TERMS,
    "near": 0.6,
    "same town": 0.4,
    "busy neighbourhood": -0.2,  # Popularity and nearness both favour the centre.
    "busy town": 0.0,
    **_BY_VISITORS,
    "same kind": 4.0,
}

_LEADING = 8  # The axes that part the largest crowds.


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

    @cached_property
    def _leading_traits(self) -> Floats:
        return np.ascontiguousarray(self.traits[:, :_LEADING])

    @cached_property
    def _usual_liking(self) -> Floats:
        return self._log_liking(self.usual_stars)

    def aisles(self, candidates: Ints) -> "Aisles":
        from starcast.kernels.shortlists import Aisles

        wanted = np.zeros(len(self), bool)
        wanted[candidates] = True
        items = self._order[wanted[self._order]]
        starts = np.searchsorted(self.areas.of_items[items], np.arange(len(self.areas) + 1))
        return Aisles(starts, items, self.appeal[items])

    def terms(self, own: Shard, items: Ints) -> Floats:
        """For each person's row of `items`, the value of every term."""
        from starcast.kernels.products import pair_products
        from starcast.kernels.shortlists import Histories, label_matches

        says = self._says(own)
        person = np.broadcast_to(np.arange(own.size)[:, None], items.shape)
        area = self.areas.of_items[items]
        tastes = (self._tastes(own, says, {name: 1.0}) for name in _BY_VISITORS)
        by_visitors = (pair_products(t, person.ravel(), self.traits, items.ravel()) for t in tastes)
        personal = [
            *(pull[person, area] for pull in self.areas.pulls(own, says.recency)),
            *(bustle[area] * (own.counts > 0)[:, None] for bustle in self.areas.bustle),
            *(products.reshape(items.shape) for products in by_visitors),
            label_matches(self.labels, Histories(own.starts, own.other, says.fondness), items),
        ]
        return np.concatenate([self.own_terms.take(items, axis=0), np.stack(personal, 2)], axis=2)

    def shortlist(
        self, own: Shard, aisles: "Aisles", lengths: Ints, include_rated: bool
    ) -> tuple[Ints, Ints, Floats]:
        """Each person's likeliest liked visits, up to their `lengths`: person, item, score."""
        from starcast.kernels.shortlists import Histories, best_items

        weights, says = self.weights, self._says(own)
        pull, wider = self.areas.pulls(own, says.recency)
        pull *= weights["near"]
        wider *= weights["same town"]
        pull += wider
        neighbourhood, town = self.areas.bustle
        bustle = weights["busy neighbourhood"] * neighbourhood + weights["busy town"] * town
        np.add(pull, bustle, out=pull, where=(own.counts > 0)[:, None])
        taste = self._tastes(own, says, weights)
        histories = Histories(own.starts, own.other, weights["same kind"] * says.fondness)
        items, scores = best_items(
            aisles, self.traits, self.labels, histories, taste, pull, lengths, include_rated
        )
        found = items >= 0
        return np.repeat(np.arange(own.size), lengths)[found], items[found], scores[found]

    def liking_beyond_usual(self, items: Ints, stars: Floats) -> Floats:
        """The log chance of liking each item, at these predicted `stars`, over its record's."""
        return self._log_liking(stars) - self._usual_liking[items]

    def _log_liking(self, stars: Floats) -> Floats:
        even, softness = self.visits["records"]["liking"]
        return -np.log(1 + np.exp(np.minimum((even - stars) / softness, 30)))

    def likeness(self, item: int) -> Floats:
        """Per item, up to 1: the mean of the cosines to this one by kind and by visitors."""
        labels, counts = self.labels, self.visits["counts"]
        own, mine = slice(*labels.starts[item : item + 2]), np.zeros_like(labels.usual)
        mine[labels.ids[own]] = labels.values[own]
        owners = np.repeat(np.arange(len(self)), np.diff(labels.starts))
        by_kind = np.bincount(owners, mine[labels.ids] * labels.values, len(self))
        # One or two shared visitors are chance, not likeness.
        trust = np.pad(counts / (counts + UNSHAKEN), (0, len(self) - len(counts)))
        by_visitors = np.einsum("ij,j->i", self.traits, self.traits[item]) * trust
        shares = float(mine.any()), trust[item]
        return (shares[0] * by_kind + shares[1] * by_visitors) / (sum(shares) or 1)

    def _says(self, own: Shard) -> Says:
        return Says.of(own, self.scale, self.visits["records"]["span"])

    def _tastes(self, own: Shard, says: Says, weights: Mapping[str, float]) -> Floats:
        """Per person: a vector whose product with an item's traits sums these weighted terms."""
        from starcast.kernels.products import sparse_product

        ever, lately, liked, broadly = (weights.get(name, 0.0) for name in _BY_VISITORS)
        mixed = ever * says.ever + lately * says.lately + liked * says.fondness
        tastes = sparse_product(own.starts, own.other, self.traits, mixed)
        if broadly:
            leading = sparse_product(own.starts, own.other, self._leading_traits, says.lately)
            tastes[:, :_LEADING] += broadly * leading
        return tastes

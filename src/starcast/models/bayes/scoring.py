"""From the posterior to each pair's latent normal."""

from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.pairs import Attributes, Pairs, Side
from starcast.kernels.products import sparse_product
from starcast.models.bayes import features, timeline


class Entities(NamedTuple):
    vectors: Floats
    noise: Floats  # A rating's noise variance is the user's times the item's.
    effect_doubts: Floats  # The effect's posterior variance.
    taste_doubts: Floats  # What the rest of the vector's adds to a rating's variance.


class Latent(NamedTuple):
    """Per pair: the terms of the mean, and of the variance."""

    user: Floats
    item: Floats
    user_sensitivity: Floats
    item_sensitivity: Floats
    taste: Floats
    drift: Floats
    mood: Floats
    user_noise: Floats
    item_noise: Floats
    user_doubt: Floats
    item_doubt: Floats

    @property
    def mean(self) -> Floats:
        effects = self.user * (1 + self.item_sensitivity) + self.item * (1 + self.user_sensitivity)
        return effects + self.taste + self.drift + self.mood

    @property
    def deviation(self) -> Floats:
        return np.sqrt(self.user_noise * self.item_noise + self.user_doubt + self.item_doubt)


def unrated(side: State, attributes: Attributes, counts: Ints) -> Entities:
    """What the priors say of entities whose ratings, `counts` many, have not been seen."""
    blocks = list(features.blocks(side["plan"], attributes, counts))
    rows = features.matrix(blocks, attributes.size, by_entity=True)
    classes = features.classes(
        attributes, features.presumed_counts(side["plan"], attributes, counts)
    )
    vectors = sparse_product(rows.starts, rows.other, side["weights"], rows.rating)
    for block, fill in zip(blocks, side["fills"], strict=True):
        vectors[~block.holders(attributes.size)] += fill
    return Entities(
        vectors,
        side["class_noise"][classes],
        side["class_variances"][classes],
        side["taste_variances"][classes],
    )


def newcomers(side: State, of: Side) -> Entities:
    if of.newcomers is of.attributes.stranger:
        return Entities(*side["stranger"])
    return unrated(side, of.newcomers, np.zeros(of.newcomers.size, np.int64))


def entities_at(side: State, of: Side, new: Entities) -> Entities:
    """One row per pair."""
    return Entities(*(of.take(side[key], rows) for key, rows in zip(new._fields, new, strict=True)))


def latent(state: State, pairs: Pairs, users: Entities, items: Entities) -> Latent:
    """`users` and `items` have one row per pair."""
    drift = mood = np.zeros(len(pairs), np.float32)
    if (dates := state["timeline"]) and len(dates["drifts"]):
        user_start = pairs.users.take(dates["user_starts"], np.nan)
        item_start = pairs.items.take(dates["item_starts"], np.nan)
        drift = dates["drifts"][timeline.drift_cells(dates, pairs.time, user_start, item_start)]
        if len(dates["moods"]) and not np.isnan(pairs.time).all():
            slots = timeline.mood_slots(dates, pairs.users.index, pairs.time)
            mood = np.where(slots >= 0, dates["moods"][slots], np.float32(0))
    a, b = users.vectors, items.vectors
    return Latent(
        user=a[:, 0],
        item=b[:, 0],
        user_sensitivity=a[:, 1],
        item_sensitivity=b[:, 1],
        taste=np.einsum("pk,pk->p", a[:, 2:], b[:, 2:]),
        drift=drift,
        mood=mood,
        user_noise=users.noise,
        item_noise=items.noise,
        user_doubt=users.effect_doubts + users.taste_doubts,
        item_doubt=items.effect_doubts + items.taste_doubts,
    )

"""Fits the visit model: who is likely to go where next, and like it."""

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.hiding import LATEST_SHARE, Holdout, by_time, hide_shards
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.engines import Engine
from starcast.ranking.areas import divide
from starcast.ranking.geography import points_of
from starcast.ranking.records import read_records
from starcast.ranking.shelf import TERMS, Shelf
from starcast.ranking.traits import learn_traits, refresh_traits
from starcast.ranking.weighing import weigh

_MOST_BROUGHT = 1_000_000  # Ratings that validation may bring to this process.


def fit_visits(train: Sharded, engine: Engine, seed: int) -> State:
    """Describe the items by all ratings, with weights learned by foreseeing the latest of them."""
    quantiles, areas = train.time_quantiles(engine), _areas(train)
    weights = _validated_weights(train, quantiles, areas, engine, seed)
    traits = learn_traits(train, engine, seed)
    return _described(train, quantiles, areas, traits, engine) | {"weights": weights}


def update_visits(visits: State, train: Pairs, engine: Engine) -> State:
    """Take in new ratings, users and items, keeping the weights and the axes of the traits.

    `train` holds the old ratings and the new, with new users and items numbered after the old.
    """
    data = Sharded.of(train)
    traits = refresh_traits(visits["traits"], data, engine)
    areas = visits["areas"] if data.items.size == len(visits["counts"]) else _areas(data)
    return visits | _described(data, data.time_quantiles(engine), areas, traits, engine)


def _areas(data: Sharded) -> State:
    return divide(points_of(data.items.attributes), data.items.counts)


def _described(
    data: Sharded, quantiles: Floats, areas: State, traits: State, engine: Engine
) -> State:
    return {
        "counts": data.items.counts.astype(np.int32),
        "records": read_records(data, quantiles, engine),
        "areas": areas,
        "traits": traits,
    }


def _validated_weights(
    data: Sharded, quantiles: Floats, areas: State, engine: Engine, seed: int
) -> dict[str, float]:
    # The data may be what a split with this seed left, where the same lots would hide nothing.
    holdout = Holdout(pairs=(0, LATEST_SHARE), seed=seed + 2**31)
    if len(quantiles) and (since := quantiles[round(1000 * (1 - LATEST_SHARE))]) > quantiles[0]:
        holdout = by_time(data, engine, since)
    seen, hidden, answers = hide_shards(data, holdout, engine, min(1, _MOST_BROUGHT / len(data)))
    if not len(seen) or not len(hidden):
        return dict(TERMS)
    traits = learn_traits(seen, engine, seed)
    early = _described(seen, seen.time_quantiles(engine), areas, traits, engine)
    return weigh(Shelf.of(early, seen.items.attributes, seen.scale), hidden, answers, seed)

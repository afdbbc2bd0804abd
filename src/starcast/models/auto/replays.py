"""Training rows for the correction: hidden ratings, described as if they were pairs to predict."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starcast.arrays import Bools, Floats, Ints, State
from starcast.data import hiding
from starcast.data.hiding import Holdout
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.engines import Engine
from starcast.models.auto import inputs
from starcast.models.bayes import link
from starcast.models.bayes.chain import Chain
from starcast.models.bayes.model import in_batches
from starcast.models.bayes.scoring import Latent

_CUTS = 5
_WINDOW = 0.11  # The share of the ratings that a replay asks for.
_NEWCOMERS = 0.01  # The share of users, and of items, that a fold hides whole.
_DRAWS = 8  # Per cut. Forty validate hardly better.
_MOST_ROWS = 100_000  # Per replay.


class Replay(NamedTuple):
    inputs: list[Floats]  # In batches: they are large, so they are joined only once.
    misses: Floats  # The rating less what `bayes` predicts.
    users: Ints
    ahead: Bools


def replays(
    data: Sharded, chain: Chain, folds: int, sweeps: int, engine: Engine
) -> Iterator[Replay]:
    """Folds within the period, then cuts in order of date. The chain ends on the latest cut.

    No replay's chain has seen a rating that it hides: a fold starts afresh, and a cut starts from
    the one before it, which saves it the burn-in.
    """
    for fold in range(folds):
        chain.forget()
        whole = (fold * _NEWCOMERS, (fold + 1) * _NEWCOMERS)
        pairs = fold * _WINDOW, (fold + 1) * _WINDOW
        holdout = Holdout(pairs=pairs, users=whole, items=whole, seed=chain.seed + 1)
        yield from _replay(data, holdout, chain, max(sweeps // 3, 6), sweeps, engine)
    if not len(chain.times):
        return
    marks = np.round(1000 * (1 - _WINDOW * np.arange(_CUTS, 0, -1))).astype(int)
    cuts = np.unique(chain.times[marks][chain.times[marks] > chain.times[0]])
    for number, (since, until) in enumerate(zip(cuts, [*cuts[1:], np.inf], strict=False)):
        if number == 0:
            chain.forget()
        holdout = hiding.by_time(data, engine, since, until)
        burn_in = 2 if number else 10
        yield from _replay(data, holdout, chain, burn_in, _DRAWS, engine)


def describe(
    posterior: State, known: State, pairs: Pairs, engine: Engine
) -> tuple[list[Floats], Floats]:
    """The inputs of the pairs, and what `bayes` predicts for them."""
    describer = inputs.Describer.of(known, pairs)

    def rows(batch: Pairs, latent: Latent) -> tuple[Floats, ...]:
        stars = link.expected(posterior["link"], batch.scale, latent.mean, latent.deviation)
        return describer.inputs(batch, latent, stars), stars

    batches, stars = zip(*in_batches(rows, posterior, pairs, engine), strict=True)
    return list(batches), np.concatenate(stars)


def _replay(
    data: Sharded,
    holdout: Holdout,
    chain: Chain,
    burn_in: int,
    draws: int,
    engine: Engine,
) -> Iterator[Replay]:
    train, test, answers = hiding.hide_shards(
        data, holdout, engine, _MOST_ROWS / (_WINDOW * len(data))
    )
    if len(train) and len(test):
        posterior = chain.run(train, "Replaying the past", burn_in, draws)
        known = inputs.prepare(train, posterior, chain.span, engine)
        ahead = np.full(len(test), holdout.since < np.inf)
        # An item listed late brings its first ratings along, and they too count as ahead.
        test = replace(test, time=np.where(ahead, np.nan, test.time))
        rows, stars = describe(posterior, known, test, engine)
        yield Replay(rows, answers - stars, test.users.index, ahead)

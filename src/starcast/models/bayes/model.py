"""The settings of `bayes`, and how it sizes itself to the data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.engines import Engine
from starcast.kernels.lanes import padded
from starcast.models.base import setting
from starcast.models.bayes import folding, link, scoring
from starcast.models.bayes.chain import Chain, Parts
from starcast.models.bayes.parts import parts_of
from starcast.models.bayes.scoring import Latent
from starcast.models.capabilities import Part, PosteriorModel

Result = TypeVar("Result")
_BATCH = 8192  # Pairs scored at a time: their temporaries stay in the cache.


@dataclass(frozen=True)
class Bayes(PosteriorModel):
    """Effects and factors drawn around regressions on attributes, by Gibbs sampling."""

    name: ClassVar[str] = "bayes"

    effort: float = setting(
        1.0, "Trades time for accuracy: scales the sweeps.", least=0.05, most=100
    )
    rank: int | None = setting(
        None, "Factors per user and per item; by default from the density.", least=0, most=252
    )
    who_rated_what: int | None = setting(
        None, "Coordinates of who rated what in the priors; by default likewise.", least=0, most=512
    )
    ordinal: bool = setting(True, "Use an ordered probit where the ratings are discrete.")
    time_effects: bool = setting(True, "Fit drift, and each user's mood on the day.")

    def plan(self, train: Sharded) -> tuple[Parts, int]:
        """The parts to fit, and the number of sweeps."""
        density, is_dense = train.density, train.is_dense
        # The kernel's rows hold four other numbers, and come in whole lanes.
        rank = min(padded(round(density / 2) + 2) - 4, 60) if is_dense else 4
        rank = rank if self.rank is None else self.rank
        seen = (
            min(padded(3 * rank), 128) * is_dense
            if self.who_rated_what is None
            else self.who_rated_what
        )
        parts = Parts(rank, (seen, seen), self.ordinal, self.time_effects)
        return parts, max(4, round(self.effort * (250 if is_dense else 48)))

    def fit_shards(self, train: Sharded, engine: Engine, seed: int) -> State:
        parts, sweeps = self.plan(train)
        burn_in = sweeps // 5
        return Chain(train, parts, engine, seed).run(train, "Sampling", burn_in, sweeps - burn_in)

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        def stars(batch: Pairs, latent: Latent) -> Floats:
            return link.expected(state["link"], batch.scale, latent.mean, latent.deviation)

        return np.concatenate(in_batches(stars, state, pairs, engine))

    def chances(self, state: State, pairs: Pairs, engine: Engine) -> tuple[Floats, Floats]:
        def levels(batch: Pairs, latent: Latent) -> Floats:
            return link.chances(state["link"], batch.scale, latent.mean, latent.deviation)

        chances = np.concatenate(in_batches(levels, state, pairs, engine))
        return link.mean_of(chances, pairs.scale), chances

    def deviations(self, state: State, pairs: Pairs, engine: Engine) -> tuple[Floats, Floats]:
        found = in_batches(lambda _, latent: latent.deviation, state, pairs, engine)
        return self.predict(state, pairs, engine), np.concatenate(found) * state["link"]["spread"]

    def parts(self, state: State, pair: Pairs, engine: Engine) -> list[Part]:
        return in_batches(lambda one, latent: parts_of(state, one, latent), state, pair, engine)[0]

    def update(self, state: State, train: Pairs, fresh: Pairs, engine: Engine) -> State:
        return folding.updated(state, train, fresh, engine)


def in_batches(
    finish: Callable[[Pairs, Latent], Result], state: State, pairs: Pairs, engine: Engine
) -> list[Result]:
    """`finish` on each batch of pairs with its latent terms."""
    new_users = scoring.newcomers(state["users"], pairs.users)
    new_items = scoring.newcomers(state["items"], pairs.items)
    visitor = pairs.given and folding.visitor(state, pairs, pairs.given, new_users)

    def score(rows: slice) -> Result:
        batch = pairs if len(pairs) <= _BATCH else pairs.select(rows)
        users = scoring.entities_at(state["users"], batch.users, new_users)
        if visitor and pairs.given:
            for column, value in zip(users, visitor, strict=True):
                column[batch.users.index == pairs.given.first] = value
        items = scoring.entities_at(state["items"], batch.items, new_items)
        return finish(batch, scoring.latent(state, batch, users, items))

    return engine.map_rows(score, len(pairs), _BATCH)

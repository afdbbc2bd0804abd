"""The settings of `auto`, and how it joins `bayes` and the correction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.pairs import Pairs
from starcast.data.scale import Scale
from starcast.data.sharded import Sharded
from starcast.engines import Engine
from starcast.models.auto import correction, inputs
from starcast.models.auto.replays import replays
from starcast.models.base import setting
from starcast.models.bayes import Bayes, link
from starcast.models.bayes.chain import Chain
from starcast.models.bayes.model import in_batches
from starcast.models.bayes.scoring import Latent
from starcast.models.capabilities import Part

_LEAST_RATINGS = 1000  # With fewer, no validation could show that a correction helps.
_REACH = 0.9  # Of the way to the scale's end: a mean at the very end leaves no chance elsewhere.
_TILT_STEPS = 12
_FOLDED = 400_000  # Small data sets are folded more often, up to this many ratings in all.
_RATE = 0.13


@dataclass(frozen=True)
class Auto(Bayes):
    """`bayes` plus a boosted correction trained on replays of the past. The default."""

    name: ClassVar[str] = "auto"

    correction: bool = setting(True, "Train the correction, and keep it where it validates.")

    def fit_shards(self, data: Sharded, engine: Engine, seed: int) -> State:
        if not self.correction or len(data) < _LEAST_RATINGS:
            return super().fit_shards(data, engine, seed) | {"correction": None}
        parts, sweeps = self.plan(data)
        chain = Chain(data, parts, engine, seed)
        # Dated, sparse data is asked about the future, so folds matter less there.
        needs_folds = data.is_dense or not len(chain.times)
        folds = int(np.clip(round(_FOLDED / len(data)), 1, 5)) if needs_folds else 1
        rows = list(replays(data, chain, folds, max(sweeps // 6, 3), engine))
        rate = np.clip(_RATE / self.effort, _RATE / 4, 2 * _RATE)
        learned = correction.train(rows, float(rate), engine, seed) if rows else None
        posterior = chain.run(data, "Sampling", sweeps // 10, sweeps - sweeps // 10)
        if learned:
            learned["known"] = inputs.prepare(data, posterior, chain.span, engine)
        return posterior | {"correction": learned}

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        return np.concatenate(in_batches(_corrector(state, pairs), state, pairs, engine))

    def chances(self, state: State, pairs: Pairs, engine: Engine) -> tuple[Floats, Floats]:
        corrected = _corrector(state, pairs)

        def levels(batch: Pairs, latent: Latent) -> tuple[Floats, Floats]:
            stars = corrected(batch, latent)
            chances = link.chances(state["link"], batch.scale, latent.mean, latent.deviation)
            return stars, _tilted(chances, stars, batch.scale)

        stars, chances = zip(*in_batches(levels, state, pairs, engine), strict=True)
        return np.concatenate(stars), np.concatenate(chances)

    def parts(self, state: State, pair: Pairs, engine: Engine) -> list[Part]:
        parts = super().parts(state, pair, engine)
        if not state["correction"]:
            return parts
        rest = self.predict(state, pair, engine)[0] - sum(part.value for part in parts)
        return [*parts, Part("A correction, from past misses", float(rest))]

    def update(self, state: State, train: Pairs, fresh: Pairs, engine: Engine) -> State:
        state = super().update(state, train, fresh, engine)
        if old := state["correction"]:
            span = inputs.Frame(*old["known"]["frame"]).span
            known = inputs.prepare(Sharded.of(train), state, span, engine)
            state["correction"] = old | {"known": known}
        return state


def _corrector(state: State, pairs: Pairs) -> Callable[[Pairs, Latent], Floats]:
    """The function that predicts any batch of these pairs."""
    fitted = state["correction"]
    describer = fitted and inputs.Describer.of(fitted["known"], pairs)

    def stars(batch: Pairs, latent: Latent) -> Floats:
        scale = batch.scale
        found = link.expected(state["link"], scale, latent.mean, latent.deviation)
        if not fitted:
            return found
        applies = fitted["helps"][inputs.is_ahead(fitted["known"], batch.time) * 1]
        if not applies.any():
            return found
        step = correction.predict(fitted, describer.inputs(batch, latent, found))
        room = _REACH * (scale.low - found), _REACH * (scale.high - found)
        return found + applies * np.clip(step, *room)

    return stars


def _tilted(chances: Floats, means: Floats, scale: Scale) -> Floats:
    """The nearest distributions, in relative entropy, that have these means: Newton's method."""
    offsets = (scale.levels - means[:, None]) / scale.width
    for _ in range(_TILT_STEPS):
        slope = np.einsum("pl,pl->p", chances, offsets)
        curvature = np.einsum("pl,pl,pl->p", chances, offsets, offsets) - slope**2
        chances = chances * np.exp(-np.clip(slope / curvature, -4, 4)[:, None] * offsets)
        chances /= chances.sum(axis=1, keepdims=True)
    return chances

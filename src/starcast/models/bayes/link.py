"""Between ratings and the latent scale, on which ratings have a variance of about one.

Discrete ratings get an ordered probit. Continuous ones are only shifted and scaled.
"""

from statistics import NormalDist

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.scale import Scale
from starcast.data.sharded import Sharded, moments
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.kernels.levels import level_chances

_FAR = 1e4
_CUT_PRIOR_PRECISION = 20.0
_NARROWEST = 0.002


def plan(data: Sharded, engine: Engine, ordinal: bool) -> State:
    count, total, squares = np.concatenate(engine.map(moments, data.items.shards)).sum(axis=0)
    center = total / count
    spread = max(np.sqrt(max(squares / count - center**2, 0)), 1e-3 * data.scale.width, 1e-9)
    cuts: list[float] = []
    if ordinal and data.scale.is_discrete:
        counts = np.sum(engine.map(_level_counts, data.items.shards, data.scale), axis=0) + 0.5
        cuts = [-_FAR, *map(NormalDist().inv_cdf, np.cumsum(counts)[:-1] / counts.sum()), _FAR]
    return {"center": float(center), "spread": float(spread), "cuts": np.array(cuts, np.float32)}


def targets(link: State, scale: Scale, ratings: Floats) -> Floats:
    """What the row kernel takes in place of ratings."""
    if len(link["cuts"]):
        return scale.codes(ratings).astype(np.float32)
    return ((ratings - link["center"]) / link["spread"]).astype(np.float32)


def stepped_cuts(cuts: Floats, first_cuts: Floats, sums: Floats) -> Floats:
    """One Fisher-scoring step toward the likeliest cut points, held near where they began."""
    gradient, information, shared = sums[:, 1:-1]
    curvature = np.diag(information + _CUT_PRIOR_PRECISION)
    curvature += np.diag(shared[:-1], 1) + np.diag(shared[:-1], -1)
    away = (first_cuts - cuts)[1:-1]
    # Shifting or stretching all the cuts is the same model in other units. Hold the units still.
    units = np.linalg.qr(np.vander(first_cuts[1:-1], 2))[0]
    held = 100 * curvature.max() * units @ units.T
    pull = gradient + _CUT_PRIOR_PRECISION * away + held @ away
    # A level that nobody gave would close up altogether, so its two cuts move as one.
    gaps = np.diff(cuts[1:-1])
    tied = np.diff(np.eye(len(away)), axis=0)[gaps < _NARROWEST]
    step = np.linalg.solve(curvature + held + 1e6 * curvature.max() * tied.T @ tied, pull)
    # No level may lose half its width at once, so the cuts stay in order.
    closing = np.max(-np.diff(step) / np.maximum(gaps, _NARROWEST), initial=0.5)
    moved = np.maximum.accumulate(cuts[1:-1] + step * 0.5 / closing)
    return np.array([cuts[0], *moved, cuts[-1]], np.float32)


def expected(link: State, scale: Scale, means: Floats, deviations: Floats) -> Floats:
    """The mean rating for latent normals."""
    if not len(link["cuts"]):
        return scale.clip(link["center"] + link["spread"] * means.astype(float))
    return mean_of(level_chances(means, deviations, link["cuts"]), scale)


def chances(link: State, scale: Scale, means: Floats, deviations: Floats) -> Floats:
    """The chance of each level of a discrete scale."""
    cuts = link["cuts"]
    if not len(cuts):
        halfway = ((scale.levels[1:] + scale.levels[:-1]) / 2 - link["center"]) / link["spread"]
        cuts = np.array([-_FAR, *halfway, _FAR], np.float32)
    return level_chances(means, deviations, cuts)


def mean_of(chances: Floats, scale: Scale) -> Floats:
    """Not a matrix product, whose rounding depends on the number of rows."""
    return np.einsum("pl,l->p", chances, scale.levels)


def _level_counts(shard: Shard, scale: Scale) -> Floats:
    return np.bincount(scale.codes(shard.rating), minlength=len(scale.levels))

"""One side's priors: the regression on attributes, the variances, and each entity's noise.

An entity's vector is [effect, sensitivity, factors...]. A variance is re-estimated as the sum of
squared posterior means over the number of values that the data determine (MacKay 1992). That has
the fixed point of the conjugate update, which takes hundreds of sweeps to get there when most
values are weakly determined.
"""

import os
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.kernels.lanes import LANES, table
from starcast.kernels.regression import sweep_features
from starcast.models.bayes.features import CLASSES

K = lambda n, d: float(os.environ.get(n, d))
EFFECT_VARIANCE, _SENSITIVITY_VARIANCE, _TASTE_VARIANCE = 0.15, 0.03, 0.1
_NOISE_PRECISION = 1.4
# How many observations each starting value is worth.
_GROUP_PRIOR, _OWN_PRIOR, _NOISE_PRIOR = K("GP", 1.0), 5.0, 20.0


@dataclass(frozen=True)
class Regressors:
    """A side's features, compressed by column."""

    columns: Shard
    groups: Ints  # Per feature.
    classes: Ints  # Per entity, as are the counts of ratings.
    counts: Floats


class Drawn(NamedTuple):
    """What the row kernel found for all of a side's entities."""

    means: Floats
    draws: Floats
    evidence: Floats


def start(entities: int, groups: Ints, size: int, is_user: bool, rng: np.random.Generator) -> State:
    """A side's state before the first sweep."""
    variances = np.ones(table(0, size + 2).shape[1], np.float32)
    variances[:2] = EFFECT_VARIANCE, _SENSITIVITY_VARIANCE
    variances[2:] = np.sqrt(_TASTE_VARIANCE / max(size - 2, 1))
    first = np.tile(variances * np.float32(K("GV", 0.3) / (groups[-1] + 1)), (groups[-1] + 1, 1))
    first[0, :2] = is_user + 1e-6, 1e-6  # The users' base is the overall mean.
    vectors = table(entities, size + 2)
    vectors[:, 2:size] = rng.standard_normal((entities, size - 2), "f") * np.sqrt(variances[-1]) / 2
    return {
        "vectors": vectors,
        "weights": table(len(groups), size + 2),
        "variances": variances,
        "first_variances": variances.copy(),
        "group_variances": first,
        "first_group_variances": first.copy(),
        "effect_variances": np.full(CLASSES, EFFECT_VARIANCE, np.float32),
        "class_precisions": np.full(CLASSES, _NOISE_PRECISION if is_user else 1.0),
        "precisions": np.full(entities, _NOISE_PRECISION if is_user else 1.0, np.float32),
    }


def redraw_noise(
    side: State,
    regressors: Regressors,
    evidence: Floats,
    steadiness: float,
    rng: np.random.Generator,
) -> None:
    """Each entity's precision is a gamma draw around its class's, worth `steadiness` ratings."""
    old, typical = side["precisions"], side["class_precisions"]
    classes, weights = regressors.classes, regressors.counts
    shape = (np.float32(steadiness) + weights) / 2
    rate = ((steadiness / typical).astype(np.float32)[classes] + evidence[:, 2] / old) / 2
    # The Wilson-Hilferty cube: at these shapes a gamma draw, for the price of a normal one.
    spread = 1 / (9 * shape)
    cube = np.maximum(1 - spread + rng.standard_normal(len(old), "f") * np.sqrt(spread), 0.2)
    new = np.minimum(shape / rate * cube * cube * cube, np.float32(1e4))
    # Weighting by what the data determine moves a class as fast as its evidence allows.
    share = weights / (2 * shape)
    side["class_precisions"] = _rescaled_classes(typical, classes, shape / rate, share)
    evidence[:, :2] *= (new / old)[:, None]
    side["precisions"] = new


def level_noise(items: State, regressors: Regressors, users: State) -> None:
    """Only the product of the two sides' precisions counts, so leave its level to the users."""
    level = np.average(items["precisions"], weights=regressors.counts)
    for key in ("precisions", "class_precisions"):
        items[key], users[key] = items[key] / level, users[key] * level


def _rescaled_classes(typical: Floats, classes: Ints, expected: Floats, share: Floats) -> Floats:
    excess = np.bincount(classes, expected, CLASSES) / typical - np.bincount(classes, None, CLASSES)
    determined = np.bincount(classes, share, CLASSES)
    overall = np.exp(np.average(np.log(typical), weights=determined + 1e-9))
    step = (excess + np.log(overall / typical)) / (determined + 1)
    return np.minimum(typical * np.exp(np.clip(step, -0.3, 0.3)), 1e4)


def redraw_priors(
    side: State, regressors: Regressors, drawn: Drawn, size: int, engine: Engine, seed: int
) -> None:
    """Regress the vectors on the features, then redraw the effects and refresh the variances."""
    side["vectors"], side["means"] = drawn.draws, drawn.means
    side["weight_means"] = np.empty_like(side["weights"])
    engine.map(_redraw_lanes, range(0, size, LANES), side, regressors, drawn, seed)


def _redraw_lanes(left: int, side: State, regressors: Regressors, drawn: Drawn, seed: int) -> None:
    """Eight elements of the vector, which are independent of the rest given the draws."""
    lanes, classes = slice(left, left + LANES), regressors.classes
    prior, draws = side["priors"][:, lanes], drawn.draws[:, lanes]
    variances = side["variances"][lanes].copy()
    cells = table(len(draws), 2 * LANES)
    cells[:, :LANES], cells[:, LANES:] = draws - prior, (drawn.evidence[:, :1] > 0) / variances
    _refresh_own_variances(side, lanes, drawn)
    if left == 0:
        # The effect is integrated out: its ratings' mean scatters around the regression with the
        # effect's variance plus their own. Features then mix in a few sweeps.
        precision = drawn.evidence[:, 0]
        cells[:, 0] += drawn.evidence[:, 1] / np.maximum(precision, np.float32(1e-6))
        cells[:, LANES] = precision / (1 + precision * side["effect_variances"][classes])
    before = cells[:, :LANES].copy()
    weights = np.ascontiguousarray(side["weights"][:, lanes])
    means, groups = np.empty_like(weights), np.ascontiguousarray(side["group_variances"][:, lanes])
    sums, columns = table(len(groups), 2 * LANES), regressors.columns
    sweep_features(
        columns.starts, columns.other, columns.rating, regressors.groups, groups, seed + left,
        cells, weights, means, sums,
    )  # fmt: skip
    side["weights"][:, lanes], side["weight_means"][:, lanes] = weights, means
    prior += before - cells[:, :LANES]
    first = side["first_group_variances"][1:, lanes]
    side["group_variances"][1:, lanes] = refreshed(
        groups[1:], sums[1:, :LANES], sums[1:, LANES:], first, _GROUP_PRIOR
    )
    if left == 0:
        _redraw_effects(side, classes, drawn, cells[:, 0], np.random.default_rng(seed))


def _refresh_own_variances(side: State, lanes: slice, drawn: Drawn) -> None:
    rated = (drawn.evidence[:, 0] > 0).astype(np.float32)
    means, variances = drawn.means[:, lanes], side["variances"][lanes]
    squares = rated @ np.square(means - side["priors"][:, lanes])
    undetermined = rated @ np.square(drawn.draws[:, lanes] - means) / variances
    # The count of determined values is itself a draw. Mixing in the conjugate update steadies it.
    steadying = K("ST", 0.1) * undetermined
    determined = np.maximum(rated.sum() - undetermined + steadying, 0)
    first = side["first_variances"][lanes]
    variances[:] = refreshed(variances, squares + steadying * variances, determined, first)


def _redraw_effects(
    side: State, classes: Ints, drawn: Drawn, residuals: Floats, rng: np.random.Generator
) -> None:
    variances, precision = side["effect_variances"][classes], drawn.evidence[:, 0]
    determined = precision * variances / (1 + precision * variances)
    own = determined * residuals
    side["effect_doubts"] = variances * (1 - determined)
    drawn.means[:, 0] = mean = side["priors"][:, 0] + own
    drawn.draws[:, 0] = mean + rng.standard_normal(len(own), "f") * np.sqrt(side["effect_doubts"])
    squares, counts = (np.bincount(classes, values, CLASSES) for values in (own * own, determined))
    overall = (squares.sum() + _OWN_PRIOR * EFFECT_VARIANCE) / (counts.sum() + _OWN_PRIOR)
    side["effect_variances"] = refreshed(
        side["effect_variances"], squares, counts, overall, K("CP", 30)
    ).astype(np.float32)


def refreshed(
    old: Floats, squares: Floats, determined: Floats, first: Floats, worth: float = _OWN_PRIOR
) -> Floats:
    """Halfway, on a log scale, from a variance to its new estimate."""
    estimate = (squares + worth * first) / (determined + worth)
    return np.sqrt(old * np.clip(estimate, old / 4, old * 4))

"""One side's priors: the regression on attributes, the variances, and each entity's noise.

An entity's vector is [effect, sensitivity, factors...]. A variance is re-estimated as the sum of
squared posterior means over the number of values that the data determine (MacKay 1992). That has
the fixed point of the conjugate update, which takes hundreds of sweeps to get there when most
values are weakly determined.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.engines import Engine
from starcast.kernels.lanes import LANES, table
from starcast.kernels.noise import MOST_PRECISE, Noise
from starcast.kernels.regression import Elements, Features, Weights, regress
from starcast.models.bayes.features import CLASSES

_EFFECT_VARIANCE, _SENSITIVITY_VARIANCE, _TASTE_VARIANCE = 0.15, 0.03, 0.1
_NOISE_PRECISION = 1.4
# How many observations each starting value is worth.
_GROUP_PRIOR, _OWN_PRIOR, _CLASS_PRIOR = 1.0, 5.0, 30.0


@dataclass(frozen=True)
class Regressors:
    """What a side's priors depend on."""

    features: Features
    classes: Ints  # Per entity, as are the counts of ratings.
    counts: Floats


class Drawn(NamedTuple):
    """What the kernels found for all of a side's entities."""

    means: Floats
    draws: Floats
    precisions: Floats
    pulls: Floats
    rescaling: Floats


def start(entities: int, groups: Ints, size: int, is_user: bool, rng: np.random.Generator) -> State:
    """A side's state before the first sweep."""
    variances = np.ones(table(0, size + 2).shape[1], np.float32)
    variances[:2] = _EFFECT_VARIANCE, _SENSITIVITY_VARIANCE
    variances[2:] = np.sqrt(_TASTE_VARIANCE / max(size - 2, 1))
    first = np.tile(variances * np.float32(0.3 / (groups[-1] + 1)), (groups[-1] + 1, 1))
    first[0, :2] = is_user + 1e-6, 1e-6  # The users' base is the overall mean.
    vectors = table(entities, size + 2)
    vectors[:, 2:size] = rng.standard_normal((entities, size - 2), "f") * np.sqrt(variances[-1]) / 2
    return {
        "size": size,
        "vectors": vectors,
        "weights": table(len(groups), size + 2),
        "variances": np.tile(variances, (CLASSES, 1)),
        "first_variances": variances,
        "group_variances": first,
        "first_group_variances": first.copy(),
        "class_precisions": np.full(CLASSES, _NOISE_PRECISION if is_user else 1.0),
        "precisions": np.full(entities, _NOISE_PRECISION if is_user else 1.0, np.float32),
    }


def take_noise(side: State, found: list[Noise]) -> None:
    """Take the shards' new precisions, and move each class's toward those of its members."""
    side["precisions"] = np.concatenate([noise.precisions for noise in found])
    typical, (excess, determined) = side["class_precisions"], np.sum([n.sums for n in found], 0)
    overall = np.exp(np.average(np.log(typical), weights=determined + 1e-9))
    # Dividing by what the data determine moves a class as fast as its evidence allows.
    step = np.clip((excess + np.log(overall / typical)) / (determined + 1), -0.3, 0.3)
    side["class_precisions"] = np.minimum(typical * np.exp(step), MOST_PRECISE)


def level_noise(items: State, regressors: Regressors, users: State) -> None:
    """Only the product of the two sides' precisions counts, so leave its level to the users."""
    level = float(np.average(items["precisions"], weights=regressors.counts))
    for key in ("precisions", "class_precisions"):
        items[key], users[key] = items[key] / level, users[key] * level


def redraw_priors(
    side: State, regressors: Regressors, drawn: Drawn, engine: Engine, seed: int
) -> None:
    """Regress the vectors on the features, and refresh the variances."""
    own, groups = side["variances"], side["group_variances"]
    weights = Weights(
        side["weights"], np.zeros_like(side["weights"]), groups, 0 * groups, 0 * groups
    )
    crowding = np.zeros(own.shape[1], np.float32)
    crowding[2:] = (side["size"] - 2) / 2
    elements = Elements(
        drawn.draws, drawn.means, side["priors"], drawn.precisions, drawn.pulls, drawn.rescaling,
        regressors.classes, own, 0 * own, 0 * own, crowding, side["size"],
    )  # fmt: skip
    engine.map(regress, range(0, side["size"], LANES), regressors.features, weights, elements, seed)
    side["vectors"], side["means"], side["doubts"] = drawn.draws, drawn.means, drawn.precisions
    side["weight_means"] = weights.means
    first = side["first_group_variances"][1:]
    groups[1:] = refreshed(
        groups[1:], weights.squares[1:], weights.determined[1:], first, _GROUP_PRIOR
    )
    squares, determined = elements.squares, elements.determined
    overall = squares.sum(axis=0) + _OWN_PRIOR * side["first_variances"]
    overall /= determined.sum(axis=0) + _OWN_PRIOR
    own[:] = refreshed(own, squares, determined, overall, _CLASS_PRIOR)


def refreshed(
    old: Floats,
    squares: Floats,
    determined: Floats,
    first: Floats | float,
    worth: float = _OWN_PRIOR,
) -> Floats:
    """Halfway, on a log scale, from a variance to its new estimate."""
    estimate = (squares + worth * first) / (determined + worth)
    return np.sqrt(old * np.clip(estimate, old / 4, old * 4))

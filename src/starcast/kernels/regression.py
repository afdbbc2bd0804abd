"""One Gibbs sweep over the regression behind the entities' priors, eight elements at a time.

An element v has prior N(m, s), with m a sum of feature weights, and its ratings give it precision
p and pull g. If v stood still while m moved, an entity with few ratings would hold m almost fixed.
So v moves along by h times m's step, with h = 1 / (1 + p s), which is the same as integrating v
out. A step of m then has precision P = h^2 p + (1 - h)^2 / s, and slope h g + (1 - h) (v - m) / s.

All elements step at once, so correlated ones could overshoot together. Any h is valid, and
h = 1 / (1 + p s + sqrt(c p s)) rules that out for c others that move alike.
"""

from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import helper, kernel
from starcast.kernels.lanes import LANES, load, root, spread, store, table
from starcast.kernels.normal import mixed, normal


class Features(NamedTuple):
    """A sparse matrix of entities by features, compressed by column."""

    starts: Ints
    entities: Ints
    values: Floats
    groups: Ints  # Per feature. A group's weights share a variance.


class Weights(NamedTuple):
    """Tables of one width. A `sum` of squared means over a count estimates a variance."""

    draws: Floats  # Per feature, as are the conditional means.
    means: Floats
    variances: Floats  # Per group, as are the sums.
    squares: Floats
    determined: Floats  # How many values the data determine.


class Elements(NamedTuple):
    """Tables of the same width, and the same sums by class of entity."""

    draws: Floats  # Per entity, down to `classes`.
    means: Floats
    priors: Floats
    precisions: Floats  # Left holding the conditional variances.
    pulls: Floats
    rescaling: Floats  # One factor for an entity's precisions and pulls.
    classes: Ints
    variances: Floats  # Per class, as are the sums.
    squares: Floats
    determined: Floats
    crowding: Floats  # One row: c for each element.
    size: int  # The columns beyond it are padding, and stay zero.


def regress(left: int, features: Features, weights: Weights, elements: Elements, seed: int) -> None:
    """Redraw the weights of the lanes from column `left` on, and move the elements, in place."""
    entities = len(elements.classes)
    scratch = table(entities, 2 * LANES), table(entities, 2 * LANES)
    _regress(left, features, weights, elements, seed + left, *scratch)


@helper
def _weigh_entities(left: int, of: Elements, cells: Floats, kept: Floats) -> None:
    """A row of `cells` gets m's best step, then its precision; one of `kept` the step, then h."""
    width, one = of.draws.shape[1], spread(1)
    for entity in range(len(of.classes)):
        at, cell, rescaling = entity * width + left, entity * 2 * LANES, of.rescaling[entity]
        precision = load(of.precisions, at) * spread(rescaling)
        pull = load(of.pulls, at) * spread(rescaling)
        variance = load(of.variances, of.classes[entity] * width + left)
        odds = precision * variance
        along = one / (one + odds + root(odds * load(of.crowding, left)))
        tie = (one - along) / variance
        weight = along * along * precision + (one - along) * tie + spread(1e-12)
        step = (along * pull + tie * (load(of.draws, at) - load(of.priors, at))) / weight
        store(cells, cell, step)
        store(cells, cell + LANES, weight)
        store(kept, cell, step)
        store(kept, cell + LANES, along)


@helper
def _sweep(
    left: int, features: Features, weights: Weights, size: int, seed: int, cells: Floats
) -> None:
    width = weights.draws.shape[1]
    for feature in range(len(features.groups)):
        first, last = np.uint64(features.starts[feature]), np.uint64(features.starts[feature + 1])
        pull = evidence = spread(0)
        for cell in range(first, last):
            at, value = features.entities[cell] * 2 * LANES, spread(features.values[cell])
            weighted = load(cells, at + LANES) * value
            pull += weighted * load(cells, at)
            evidence += weighted * value
        here, group = feature * width + left, features.groups[feature] * width + left
        old = load(weights.draws, here)
        variance = spread(1) / (evidence + spread(1) / load(weights.variances, group))
        mean = (pull + evidence * old) * variance
        store(weights.means, here, mean)
        key = mixed(np.uint64(seed), feature)
        store(weights.draws, here, spread(0))
        for column in range(np.uint64(left), np.uint64(min(left + LANES, size))):
            weights.draws[feature, column] = normal(key, column)
        new = mean + load(weights.draws, here) * root(variance)
        store(weights.draws, here, new)
        store(weights.squares, group, load(weights.squares, group) + mean * mean)
        store(weights.determined, group, load(weights.determined, group) + evidence * variance)
        for cell in range(first, last):
            at = features.entities[cell] * 2 * LANES
            store(cells, at, load(cells, at) - spread(features.values[cell]) * (new - old))


@helper
def _move_entities(left: int, of: Elements, cells: Floats, kept: Floats) -> None:
    width = of.draws.shape[1]
    for entity in range(len(of.classes)):
        at, cell, rescaling = entity * width + left, entity * 2 * LANES, of.rescaling[entity]
        group = of.classes[entity] * width + left
        step = load(kept, cell) - load(cells, cell)
        moved = step * load(kept, cell + LANES)
        precision = load(of.precisions, at) * spread(rescaling)
        pull = load(of.pulls, at) * spread(rescaling) - precision * moved
        prior, draw = load(of.priors, at) + step, load(of.draws, at) + moved
        doubt = spread(1) / (precision + spread(1) / load(of.variances, group))
        own = (precision * (draw - prior) + pull) * doubt
        store(of.priors, at, prior)
        store(of.draws, at, draw)
        store(of.means, at, load(of.means, at) + moved)
        store(of.precisions, at, doubt)
        store(of.squares, group, load(of.squares, group) + own * own)
        store(of.determined, group, load(of.determined, group) + precision * doubt)


@kernel
def _regress(
    left: int, features: Features, weights: Weights, elements: Elements, seed: int,
    cells: Floats, kept: Floats,
) -> None:  # fmt: skip
    _weigh_entities(left, elements, cells, kept)
    _sweep(left, features, weights, elements.size, seed, cells)
    _move_entities(left, elements, cells, kept)

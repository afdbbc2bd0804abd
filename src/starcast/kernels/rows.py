"""The row kernel: each entity's whole vector, given the other side.

For one entity with vector v, prior N(m, 1/L) and ratings j,

    z_j = x_j . v + offset_j + mood_j + drift_j + noise_j,

the posterior is normal with precision A = X'WX + L. With r = z - (its current prediction), the
step to the mean solves A d = X'Wr + L(m - v), and adding noise before the last substitution
makes it a draw. With no noise this is ALS, and on one entity it is fold-in. Where ratings are
levels, z is drawn afresh between the level's cut points, so nothing is kept per rating.
"""

from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import helper, kernel
from starcast.kernels.gram import add_gram, factorize, substitute
from starcast.kernels.lanes import LANES, load, spread, store, table, total
from starcast.kernels.normal import REACH, below, mixed, normal, quantile, uniform

_BLOCK = 96  # Rows gathered at a time, so that they stay in the first-level cache.
NO_FLOATS, NO_INTS = np.empty(0, np.float32), np.empty(0, np.int32)


class Rows(NamedTuple):
    """A shard's ratings. An empty column is a part that the model does without."""

    first: int
    starts: Ints
    other: Ints
    target: Floats  # The rating, or its level's position.
    mood: Ints = NO_INTS  # A position in `moods`, or -1.
    drift: Ints = NO_INTS  # A position in `drifts`.


class Given(NamedTuple):
    """What all entities share in one pass."""

    size: int  # Of an entity's vector.
    design: Floats  # Per other entity: x, then its offset, then 1 / its noise's deviation.
    cuts: Floats = NO_FLOATS  # The bounds of the levels, outermost included.
    drifts: Floats = NO_FLOATS
    moods: Floats = NO_FLOATS
    mood_variance: float = 0.0  # Positive where the entities own the moods, and redraw them.
    seed: int = -1  # Negative: no noise.
    tallies: bool = False  # Whether to fill the sums that the cuts and the drifts are drawn from.


class Own(NamedTuple):
    """Per entity of the shard. The tables are as wide as the design."""

    vectors: Floats
    prior_means: Floats
    prior_precisions: Floats
    sharpness: Floats  # 1 / the noise's deviation.


class Solved(NamedTuple):
    means: Floats
    draws: Floats
    precisions: Floats  # What the ratings say of each element, were the others known.
    pulls: Floats  # The slope of their log likelihood at the draw; only where there is noise.
    squares: Floats  # Per entity, the weighted sum of squared residuals at the draw.
    moods: Floats  # From `first_mood` on. Rows: the draw, the mean, the share set by data.
    first_mood: int
    drift_sums: Floats  # Rows: precision, and precision times residual.
    cut_sums: Floats  # Rows: gradient, information, information shared with the next cut.


def design_table(others: int, size: int) -> Floats:
    """A design of zeros with no offsets and unit noise."""
    design = table(others, size + 2)
    design[:, size + 1] = 1
    return design


def solve(rows: Rows, given: Given, own: Own) -> Solved:
    entities, width = len(rows.starts) - 1, given.design.shape[1]
    owned = rows.mood[rows.mood >= 0] if given.mood_variance else NO_INTS
    first_mood, last_mood = (int(owned.min()), int(owned.max())) if len(owned) else (0, -1)
    solved = Solved(
        np.zeros((entities, width), np.float32),
        np.zeros((entities, width), np.float32),
        np.zeros((entities, width), np.float32),
        np.zeros((entities, width), np.float32),
        np.zeros(entities, np.float32),
        np.zeros((3, last_mood + 1 - first_mood), np.float32),
        first_mood,
        np.zeros((2, len(given.drifts) * given.tallies)),
        np.zeros((3, len(given.cuts) * given.tallies)),
    )
    longest = np.diff(rows.starts).max(initial=0)
    scratch = table(_BLOCK, width), table(width, width), np.empty((2, longest), np.float32)
    _solve(rows, given, own, solved, *scratch, np.zeros(width, np.float32))
    return solved


@helper
def _latent_residual(
    level: np.uint8,
    predicted: float,
    sharpness: float,
    cuts: Floats,
    chance: float,
    cut_sums: Floats,
) -> float:
    """z - predicted, for z between the level's cuts: drawn, or its mean if `chance` < 0."""
    low = min((cuts[level] - predicted) * sharpness, REACH - 1)
    high = max((cuts[level + 1] - predicted) * sharpness, 1 - REACH)
    below_low, density_low = below(low)
    below_high, density_high = below(high)
    mass = max(below_high - below_low, 1e-14)
    if cut_sums.size:
        down, up = density_low / mass * sharpness, density_high / mass * sharpness
        cut_sums[0, level] -= down
        cut_sums[0, level + 1] += up
        cut_sums[1, level] += down * down
        cut_sums[1, level + 1] += up * up
        cut_sums[2, level] -= down * up
    tilt = density_low - density_high
    found = quantile(below_low + chance * mass) if chance >= 0 else tilt / mass
    return min(max(found, low), high) / sharpness


@helper
def _residuals(
    rows: Rows, given: Given, start: int, stop: int, vector: Floats, sharpness: float,
    key: np.uint64, solved: Solved, found: Floats,
) -> None:  # fmt: skip
    """Put each rating's residual and root precision in `found`."""
    width = given.design.shape[1]
    for row in range(np.uint64(start), np.uint64(stop)):
        other, place = np.uint32(rows.other[row]), row - np.uint64(start)
        products = spread(0)
        for left in range(0, width, LANES):
            products += load(given.design, np.int64(other) * width + left) * load(vector, left)
        predicted = total(products)
        if len(rows.drift):
            predicted += given.drifts[np.uint32(rows.drift[row])]
        if len(rows.mood) and rows.mood[row] >= 0:
            predicted += given.moods[np.uint32(rows.mood[row])]
        sharp = sharpness * given.design[other, np.uint64(given.size + 1)]
        residual = rows.target[row] - predicted
        if len(given.cuts):
            chance = uniform(key, row - np.uint64(start)) if given.seed >= 0 else -1.0
            level = np.uint8(rows.target[row])
            residual = _latent_residual(
                level, predicted, sharp, given.cuts, chance, solved.cut_sums
            )
        found[0, place], found[1, place] = residual, sharp
        if solved.drift_sums.size:
            cell, precision = np.uint32(rows.drift[row]), sharp * sharp
            solved.drift_sums[0, cell] += precision
            solved.drift_sums[1, cell] += precision * residual


@helper
def _redraw_moods(mood: Ints, given: Given, key: np.uint64, solved: Solved, found: Floats) -> None:
    """Draw the effect of each of one user's days, and move the residuals to match."""
    moods, offset = solved.moods, solved.first_mood
    first, last = len(given.moods), -1
    for place in range(len(mood)):
        if mood[place] >= 0:
            first, last = min(first, mood[place]), max(last, mood[place])
            precision = found[1, place] ** 2
            moods[1, mood[place] - offset] += precision * found[0, place]
            moods[2, mood[place] - offset] += precision
    for day in range(first, last + 1):
        precision = moods[2, day - offset]
        variance = 1 / (precision + 1 / given.mood_variance)
        mean = (moods[1, day - offset] + precision * given.moods[day]) * variance
        moods[0, day - offset] = mean + np.sqrt(variance) * normal(key, day - first)
        moods[1, day - offset], moods[2, day - offset] = mean, precision * variance
    for place in range(len(mood)):
        if mood[place] >= 0:
            found[0, place] -= moods[0, mood[place] - offset] - given.moods[mood[place]]


@helper
def _gather_gram(other: Ints, given: Given, found: Floats, block: Floats, gram: Floats) -> None:
    """The Gram matrix of the weighted design, with the residuals in the offsets' place."""
    width = gram.shape[1]
    for at in range(0, width * width, LANES):
        store(gram, at, spread(0))
    for start in range(0, len(other), _BLOCK):
        count = min(_BLOCK, len(other) - start)
        for row in range(count):
            place = np.uint64(start + row)
            source, scale = other[place] * width, found[1, place]
            for left in range(0, width, LANES):
                store(block, row * width + left, load(given.design, source + left) * spread(scale))
            block[row, np.uint64(given.size)] = found[0, place] * scale
        add_gram(block, count, gram)


@helper
def _step(
    entity: int, size: int, own: Own, key: np.uint64, noisy: bool, gram: Floats, solved: Solved
) -> None:
    """From the Gram matrix to the entity's new mean and draw, and what its ratings say there."""
    vector, prior = own.vectors[entity], own.prior_means[entity]
    precision, mean, draw = own.prior_precisions[entity], solved.means[entity], solved.draws[entity]
    pull, squares = solved.pulls[entity], float(gram[size, size])
    for k in range(size):
        solved.precisions[entity, k] = gram[k, k]
        gram[k, k] += precision[k]
        gram[k, size] += precision[k] * (prior[k] - vector[k])
    factorize(gram, size, precision)
    for k in range(size):
        mean[k] = draw[k] = gram[k, size]
        if noisy:
            noise = np.float32(normal(key, k))
            draw[k] += noise
            pull[k] -= noise / gram[k, k]
            for later in range(np.uint64(k + 1), np.uint64(size)):
                pull[later] -= noise * gram[k, later]
        squares += draw[k] * (draw[k] - 2 * mean[k])
    substitute(gram, size, mean)
    if noisy:
        substitute(gram, size, draw)
    for k in range(size):
        moved = draw[k] if noisy else mean[k]
        squares += precision[k] * moved * (2 * (prior[k] - vector[k]) - moved)
        mean[k], draw[k] = vector[k] + mean[k], vector[k] + moved
        pull[k] += precision[k] * (draw[k] - prior[k])
    solved.squares[entity] = max(squares, 0.0)


@kernel
def _solve(
    rows: Rows, given: Given, own: Own, solved: Solved, block: Floats, gram: Floats, found: Floats,
    vector: Floats,
) -> None:  # fmt: skip
    vector[given.size] = 1  # Picks up the offset.
    for entity in range(len(rows.starts) - 1):
        start, stop = rows.starts[entity], rows.starts[entity + 1]
        key = mixed(np.uint64(given.seed), rows.first + entity)
        for k in range(given.size):
            vector[k] = own.vectors[entity, k]
        _residuals(
            rows, given, start, stop, vector, own.sharpness[entity], mixed(key, 1), solved, found
        )
        if given.mood_variance > 0:
            _redraw_moods(rows.mood[start:stop], given, mixed(key, 2), solved, found)
        _gather_gram(rows.other[start:stop], given, found, block, gram)
        _step(entity, given.size, own, mixed(key, 3), given.seed >= 0, gram, solved)

"""Published averages, which contain the very ratings being predicted.

A published mean and count are split once into the ratings at hand and the rest, given
"elsewhere". The rest does not change when ratings are hidden, so it is safe to learn from.
`moments` is always the count, total and total of squares of each entity's ratings at hand.
"""

from dataclasses import replace

import numpy as np

from starcast.arrays import Floats
from starcast.data.pairs import Attributes
from starcast.data.roles import CHECKINS, PUBLISHED_COUNT, PUBLISHED_MEAN, VOTES_PREFIX
from starcast.data.scale import Scale

ELSEWHERE_MEAN = "elsewhere_mean"
ELSEWHERE_COUNT = "elsewhere_count"
_FAINT_IMAGE = 0.01
_LEAST_JUDGED, _MOST_JUDGED = 10, 20_000  # Entities by which a column is judged.


def rounding_of(values: Floats) -> float:
    """The most by which these averages can be off, judged by the steps that they come in."""
    values = values[~np.isnan(values)]
    for step in (0.5, 0.1, 0.01, 0.001):
        if np.abs(values / step - np.round(values / step)).max(initial=0) < 1e-3:
            return step / 2
    return 5e-5


def with_elsewhere(attributes: Attributes, moments: Floats, scale: Scale) -> Attributes:
    """Add the mean and count of the published ratings that are not at hand."""
    if not {PUBLISHED_MEAN, PUBLISHED_COUNT} <= attributes.numbers.keys():
        return attributes
    mean, count = attributes.numbers[PUBLISHED_MEAN], attributes.numbers[PUBLISHED_COUNT]
    rest = count - moments[:, 0]
    total = mean * count - moments[:, 1]
    # With nothing at hand there is nothing to leak, and no rounding to magnify.
    slack = np.where(moments[:, 0] > 0, rounding_of(mean[moments[:, 0] > 0]) * count, 0) + 1e-6
    sound = (rest > 0) & (total >= scale.low * rest - slack) & (total <= scale.high * rest + slack)
    sound &= slack < rest * scale.width / 8
    if scale.is_discrete and np.ptp(steps := np.diff(scale.levels)) < 1e-5:
        # A total that is no whole number of stars comes from an average of other ratings than
        # the count says, and subtracting those at hand would leave their mirror image. With a
        # count that is off by one, each of them weighs 1 / (count x rest) in that image.
        whole = scale.low * rest + np.round((total - scale.low * rest) / steps[0]) * steps[0]
        is_whole = np.abs(whole - total) <= slack
        sound &= is_whole | (moments[:, 0] == 0) | (count * rest * _FAINT_IMAGE >= 1)
        total = np.where(is_whole & (slack < steps[0] / 2), whole, total)
    elsewhere = {
        ELSEWHERE_MEAN: np.where(sound, scale.clip(total / np.maximum(rest, 1)), np.nan),
        ELSEWHERE_COUNT: np.where(sound, rest, np.nan),
    }
    return replace(attributes, numbers=attributes.numbers | elsewhere)


def restated(
    attributes: Attributes, before: Floats, moments: Floats, later: Floats | float = 0
) -> Attributes:
    """The attributes as published if the ratings at hand were `moments`, not `before` many.

    `later` counts the missing ratings that lie beyond the pairs to predict.
    """
    numbers, counts = dict(attributes.numbers), moments[:, 0]
    newcomer = (counts == 0) & (before > 0)
    share = counts / np.maximum(before, 1)
    if PUBLISHED_COUNT in numbers:
        # A newcomer arrives with its count, but with nothing that its ratings have shaped.
        old = numbers[PUBLISHED_COUNT]
        arrived = np.where(newcomer, before - later, counts)
        new = np.where(arrived == before, old, np.maximum(old - before, 0) + arrived)
        numbers[PUBLISHED_COUNT] = new
        share = np.where(old > 0, new / np.maximum(old, 1), share)
    if CHECKINS in numbers:
        numbers[CHECKINS] = np.round(numbers[CHECKINS] * (1 - later / np.maximum(before, 1)))
    if ELSEWHERE_MEAN in numbers:
        rest = np.nan_to_num(numbers[ELSEWHERE_COUNT])
        total = np.nan_to_num(numbers[ELSEWHERE_MEAN]) * rest + moments[:, 1]
        stands = (counts == before) | np.isnan(numbers[PUBLISHED_MEAN])
        mean = total / np.maximum(rest + counts, 1)
        numbers[PUBLISHED_MEAN] = np.where(stands, numbers[PUBLISHED_MEAN], mean)
    votes = [name for name in numbers if name.startswith(VOTES_PREFIX)]
    for name in votes:
        numbers[name] = np.where(counts == before, numbers[name], np.round(numbers[name] * share))
    for name in numbers.keys() & {*votes, PUBLISHED_MEAN, ELSEWHERE_MEAN, ELSEWHERE_COUNT}:
        numbers[name] = np.where(newcomer, np.nan, numbers[name])
    return replace(attributes, numbers=numbers)


def averages_in_disguise(attributes: Attributes, moments: Floats) -> list[str]:
    """Numeric columns made from the ratings at hand, with no published count to take them out by.

    A mean of n ratings strays from anything made without them by at least the spread of single
    ratings over n. A column that tells the means more closely than that has seen the ratings, be
    it their mean on any scale, their total or their highest.
    """
    counts, totals, squares = moments.T
    means = totals / np.maximum(counts, 1)
    repeats = counts.sum() - np.count_nonzero(counts)
    # With too few repeats to measure it, take the spread to be small: only a near copy is caught.
    least_spread = 0.1 * means[counts > 0].var()
    spread = (
        (squares - totals * means).sum() / repeats if repeats >= _LEAST_JUDGED else least_spread
    )
    found = []
    for name, values in attributes.numbers.items():
        rated = np.flatnonzero((counts > 0) & ~np.isnan(values))
        rated = rated[:: 1 + len(rated) // _MOST_JUDGED]
        is_published = name == PUBLISHED_MEAN and PUBLISHED_COUNT in attributes.numbers
        if is_published or len(rated) < _LEAST_JUDGED:
            continue
        if np.allclose(means[rated], means[rated[0]], 1e-9, 0):  # There is nothing to tell.
            continue
        least = min(np.mean(spread / counts[rated]), means[rated].var())
        by_chance = min(3 * np.sqrt(2 / len(rated)), 0.75)
        told = (
            _explained(x, means[rated]) for x in (values[rated], (values / counts.clip(1))[rated])
        )
        if means[rated].var() - max(told) < 0.8 * (1 - by_chance) * least:
            found.append(name)
    return found


def _explained(column: Floats, means: Floats) -> float:
    """How much of the variance of `means` a straight line in `column` accounts for."""
    column = column / max(np.abs(column).max(), 1e-300)
    return float(np.mean((column - column.mean()) * means) ** 2 / max(column.var(), 1e-20))

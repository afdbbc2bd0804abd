"""Plain averages by user, by item and by label, which the published methods are made of."""

from dataclasses import replace

import numpy as np

from starcast.arrays import Floats
from starcast.data.pairs import Attributes, Pairs, Side, Tokens
from starcast.data.roles import PUBLISHED_COUNT, PUBLISHED_MEAN
from starcast.data.scale import Scale
from starcast.data.shards import Shard
from starcast.models.base import MissingColumn


def ratio(totals: Floats, counts: Floats) -> Floats:
    """NaN where there is nothing to average."""
    return totals / np.where(counts > 0, counts, np.nan)


def first_known(*choices: Floats | float) -> Floats:
    """Element by element, the first of the choices that is not NaN."""
    known = np.asarray(choices[0], float)
    for choice in choices[1:]:
        known = np.where(np.isnan(known), choice, known)
    return known


def overall_mean(train: Pairs) -> float:
    return float(train.by_user.rating.mean(dtype=float))


def published_means(attributes: Attributes, scale: Scale) -> Floats:
    """Some sites publish a zero for "no average", so one that is off the scale is missing."""
    means = attributes.number(PUBLISHED_MEAN)
    return np.where((means >= scale.low) & (means <= scale.high), means, np.nan)


def entity_means(side: Side, train: Pairs) -> Floats:
    """Per entity, its published average, or else that of its ratings at hand."""
    at_hand = ratio(side.sums(train.rating), side.counts)
    return first_known(published_means(side.attributes, train.scale), at_hand)


def item_means(fitted: Floats, pairs: Pairs) -> Floats:
    """Per pair, its item's average. A newcomer may come with a published one."""
    return pairs.items.take(fitted, published_means(pairs.items.newcomers, pairs.scale))


def user_means(fitted: Floats, pairs: Pairs) -> Floats:
    """Per pair, its user's average. A newcomer may come with a published one, or with ratings."""
    newcomers = published_means(pairs.users.newcomers, pairs.scale)
    if (given := given_ratings(pairs)) is not None:
        newcomers = first_known(newcomers, ratio(given.sums(given.rating), given.counts))
    return pairs.users.take(fitted, newcomers)


def user_counts(pairs: Pairs) -> Floats:
    """Per pair, its user's ratings at hand, those that a newcomer brings included."""
    given = given_ratings(pairs)
    return pairs.users.take(pairs.users.counts, 0 if given is None else given.counts)


def given_ratings(pairs: Pairs) -> Shard | None:
    """New users' own ratings of fitted items: a row each, numbered after the fitted users."""
    if pairs.given is None:
        return None
    given = pairs.given.where(pairs.given.other < pairs.items.size)
    starts = np.pad(given.starts, (0, pairs.users.newcomers.size - given.size), "edge")
    return replace(given, first=pairs.users.size, starts=starts)


def labels_of(attributes: Attributes, column: str, side: str = "items") -> Tokens:
    """A column's labels, which the caller cannot do without."""
    if column not in attributes.groups:
        raise MissingColumn(
            f"This model needs a '{column}' column in the table of {side}. "
            "Add one, or choose another model."
        )
    return attributes.groups[column]


def label_totals(tokens: Tokens, values: Floats) -> Floats:
    """Per label, the total of its entities' values. A NaN adds nothing."""
    return np.bincount(tokens.ids, np.nan_to_num(values)[tokens.owners], len(tokens.labels))


def mean_over_labels(tokens: Tokens, values: Floats) -> Floats:
    """Per entity, the mean of `values`, one for each of `tokens.ids`, that are not NaN."""
    size, known = len(tokens.starts) - 1, ~np.isnan(values)
    owners = tokens.owners[known]
    return ratio(np.bincount(owners, values[known], size), np.bincount(owners, minlength=size))


def review_counts(pairs: Pairs) -> Floats:
    """Two rows, the users' and the items': each pair's published count, or else that at hand."""
    users = first_known(pairs.users.number(PUBLISHED_COUNT), user_counts(pairs))
    items = first_known(pairs.items.number(PUBLISHED_COUNT), pairs.items.take(pairs.items.counts))
    return np.maximum([users, items], 0)

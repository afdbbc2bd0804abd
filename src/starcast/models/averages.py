"""Plain averages by user, by item and by label, which the published methods are made of."""

import numpy as np

from starcast.arrays import Floats
from starcast.data.pairs import Attributes, Pairs, Side, Tokens
from starcast.data.roles import PUBLISHED_COUNT, PUBLISHED_MEAN
from starcast.data.scale import Scale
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


def pair_means(fitted: Floats, side: Side, scale: Scale) -> Floats:
    """Per pair, its entity's average. A newcomer may come with a published one."""
    return side.take(fitted, published_means(side.newcomers, scale))


def review_counts(side: Side) -> Floats:
    """Per pair, its entity's published count, or else that of its ratings at hand."""
    return np.maximum(first_known(side.number(PUBLISHED_COUNT), side.take(side.counts)), 0)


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

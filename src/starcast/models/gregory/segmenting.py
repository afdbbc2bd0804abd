"""The fifteen segments, the inputs of their regressions, and the hand formula."""

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.models.gregory.features import SOURCES, Features

# The least user and item review counts of the first three tiers. The fourth takes the rest.
TIERS = ((20, 20), (13, 8), (8, 5))
SEGMENT_NAMES = (
    *(f"both, tier {tier}" for tier in (1, 2, 3, 4)),
    "both, computed user average",
    *(f"user only, by {source}" for source in SOURCES),
    "user only, computed average",
    *(f"item only, {amount} reviews" for amount in ("many", "some", "few")),
    *(f"neither, by {source}" for source in SOURCES),
)
LAST_TIER, _BOTH_COMPUTED, _USER_ONLY, _USER_COMPUTED, _ITEM_ONLY, _NEITHER = 3, 4, 5, 8, 9, 12
_MIXED = SOURCES.index("mixed categories")


def segments(pairs: Features, tiers: Ints) -> Ints:
    """Per pair, its position in `SEGMENT_NAMES`."""
    met = [(pairs.user_count >= user) & (pairs.item_count >= item) for user, item in tiers]
    both = np.where(pairs.computed, _BOTH_COMPUTED, np.select(met, [0, 1, 2], LAST_TIER))
    user_only = np.where(pairs.computed, _USER_COMPUTED, _USER_ONLY + pairs.source)
    item_only = _ITEM_ONLY + np.select([pairs.item_count >= n for n in tiers[:2, 1]], [0, 1], 2)
    has_user, has_item = ~np.isnan(pairs.user_mean), ~np.isnan(pairs.item_mean)
    cases = [has_user & has_item, has_user, has_item]
    return np.select(cases, [both, user_only, item_only], _NEITHER + pairs.source)


def formula_terms(pairs: Features, caps: tuple[float, float], computed: float) -> Floats:
    """The three terms of A + (B/10)(C-A) + (D/20)(E-F), with neither weight above 1."""
    item_weight = np.minimum(pairs.item_count / caps[0], 1)
    user_weight = np.minimum(pairs.user_count / caps[1], 1) * np.where(pairs.computed, computed, 1)
    item = item_weight * np.nan_to_num(pairs.item_mean - pairs.similar_mean)
    user = user_weight * np.nan_to_num(pairs.user_mean - pairs.mean)
    return np.column_stack([pairs.similar_mean, item, user])


def regressors(pairs: Features, terms: Floats, count_limits: Floats) -> Floats:
    """What a segment's regression reads. An input that its pairs lack is zero."""
    counts = np.minimum(popularity(pairs), count_limits)
    return np.column_stack(
        [
            np.ones(len(terms)),
            pairs.similar_mean - pairs.mean,
            pairs.category_mean - pairs.mean,
            np.nan_to_num(pairs.item_mean - pairs.mean),
            np.nan_to_num(pairs.user_mean - pairs.mean),
            terms[:, 1:],
            np.where(pairs.source == _MIXED, pairs.word_bias, 0),
            pairs.postcode_bias,
            np.log1p(counts) / np.log1p(np.maximum(count_limits, 1)),
        ]
    )


def popularity(pairs: Features) -> Floats:
    return np.column_stack([pairs.item_count, pairs.checkins])

"""What Gregory knew of a pair: histories, averages of similar businesses, and biased words."""

from dataclasses import dataclass, fields

import numpy as np

from starcast.arrays import Bools, Floats, Ints, State
from starcast.data.pairs import Attributes, Pairs, Tokens
from starcast.data.roles import CATEGORIES, CHECKINS, NAME, POSTCODE
from starcast.models.averages import (
    entity_means,
    first_known,
    label_totals,
    mean_over_labels,
    overall_mean,
    pair_means,
    published_means,
    ratio,
    review_counts,
)

SOURCES = ("name", "category set", "mixed categories")
WORD_GROUPS = (f"{NAME} words", f"{NAME} word pairs")
_CATEGORY_SET = f"{CATEGORIES} set"
_GROUPS = (NAME, _CATEGORY_SET, CATEGORIES, POSTCODE, *WORD_GROUPS)
_MORE_MATCHES_THAN = 3
_UNBIASED_ITEMS = 2  # Added to each word and postcode, so that a rare one counts for less.


@dataclass(frozen=True, eq=False)
class Features:
    """A value per pair in each array. An average that does not exist is NaN."""

    mean: Floats
    user_mean: Floats
    user_count: Floats
    computed: Bools  # The user has no profile, so the average is of the ratings at hand.
    item_mean: Floats
    item_count: Floats
    checkins: Floats
    similar_mean: Floats  # Of the same name, else the same categories, else any shared one.
    source: Ints  # Which of those it is: a position in `SOURCES`.
    category_mean: Floats
    word_bias: Floats
    postcode_bias: Floats

    @classmethod
    def joined(cls, parts: list["Features"]) -> "Features":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def learn(train: Pairs) -> State:
    """Averages count each item once, as new items are more like the typical item than like the
    much-reviewed ones."""
    items, means = train.items.attributes, entity_means(train.items, train)
    state: State = {"mean": overall_mean(train), "users": entity_means(train.users, train)}
    state |= {"items": means, "typical": float(np.nanmean(means))}
    # Where nobody has a profile, computed averages are all there is, and are not second best.
    state["profiles"] = bool((published_means(train.users.attributes, train.scale) > -np.inf).any())
    state["labels"] = {
        group: {
            "totals": label_totals(items.groups[group], means - state["typical"]),
            "counts": label_totals(items.groups[group], ~np.isnan(means)),
        }
        for group in _GROUPS
        if group in items.groups
    }
    state["described"] = _describe(state, items, means)
    return state


def features_of(state: State, pairs: Pairs) -> Features:
    users, newcomers = pairs.users, pairs.items.newcomers
    described = _describe(state, newcomers, np.full(newcomers.size, np.nan))
    similar, source, category, words, postcode = pairs.items.take(state["described"], described).T
    profiles = (
        published_means(table, pairs.scale) for table in (users.attributes, users.newcomers)
    )
    unpublished = np.isnan(users.take(*profiles))
    return Features(
        np.full(len(pairs), state["mean"]),
        pair_means(state["users"], users, pairs.scale),
        np.where(unpublished, users.take(users.counts), review_counts(users)),
        unpublished & state["profiles"],
        pair_means(state["items"], pairs.items, pairs.scale),
        review_counts(pairs.items),
        np.fmax(pairs.items.number(CHECKINS), 0),
        similar,
        source.astype(int),
        category,
        words,
        postcode,
    )


def word_biases(train: Pairs) -> list[tuple[str, float, int]]:
    """Each word or pair of words, how far above the typical item it is rated, and in how many
    names. The highest come first and, among equals, those with more ratings."""
    state = learn(train)
    found: list[tuple[float, float, str, float]] = []
    for group in set(WORD_GROUPS) & state["labels"].keys():
        tokens, sums = train.items.attributes.groups[group], state["labels"][group]
        biases = ratio(sums["totals"], sums["counts"]).round(9)
        ratings = label_totals(tokens, train.items.counts)
        found += zip(-biases, -ratings, tokens.labels, sums["counts"], strict=True)
    shared = sorted(entry for entry in found if entry[3] > 1)
    return [(word, -float(bias), int(names)) for bias, _, word, names in shared]


def _describe(state: State, items: Attributes, own: Floats) -> Floats:
    """A row per item, of what the other items say of it. `own` is its own average, if any."""

    def others(group: str, more_than: int = 0, unbiased: int = 0) -> Floats:
        if group not in state["labels"]:
            return np.full(items.size, np.nan)
        tokens = items.groups[group]
        totals, counts = _without_own(state["labels"][group], tokens, own - state["typical"])
        matched = np.where(counts > more_than, counts + unbiased, 0)
        return mean_over_labels(tokens, ratio(totals, matched))

    name, exact = others(NAME, _MORE_MATCHES_THAN), others(_CATEGORY_SET, _MORE_MATCHES_THAN)
    category = state["typical"] + first_known(exact, others(CATEGORIES), 0)
    source = np.select([~np.isnan(name), ~np.isnan(exact)], [0, 1], 2)
    words = sum(np.nan_to_num(others(group, 0, _UNBIASED_ITEMS)) for group in WORD_GROUPS)
    postcode = np.nan_to_num(others(POSTCODE, 0, _UNBIASED_ITEMS))
    similar = first_known(state["typical"] + name, category)
    return np.column_stack([similar, source, category, words, postcode])


def _without_own(sums: State, tokens: Tokens, own: Floats) -> tuple[Floats, Floats]:
    """For each label that an item carries, the total and the count among the other items."""
    mine = own[tokens.owners]
    totals = sums["totals"][tokens.ids] - np.nan_to_num(mine)
    return totals, sums["counts"][tokens.ids] - ~np.isnan(mine)

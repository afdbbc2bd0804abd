"""The categories, chains and name words whose items are rated highest and lowest."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from starcast.arrays import Ints
from starcast.data import roles
from starcast.data.pairs import Attributes, Pairs, Tokens

_SHOWN = 7
_FEWEST_ITEMS = 3
_SHRINKAGE = 3.0
_WORDS = f"{roles.NAME} words"
_GROUPS = {"Categories": roles.CATEGORIES, "Chains": roles.NAME, "Name words": _WORDS}


@dataclass(frozen=True)
class Taste:
    label: str
    effect: float  # Stars above the typical item.
    items: int


def tastes(ratings: Pairs, names: pl.Series) -> dict[str, list[Taste]]:
    """For each kind of label, the most positive ones and then the most negative.

    An item counts at most once however often it is rated, so that one famous place does not
    speak for its whole category.
    """
    items = ratings.items
    weights = items.counts / (items.counts + _SHRINKAGE)
    means = items.sums(ratings.rating) / np.maximum(items.counts, 1)
    above = weights * (means - np.average(means, weights=weights))
    found: dict[str, list[Taste]] = {}
    for title, group in _GROUPS.items():
        if (tokens := items.attributes.groups.get(group)) is None:
            continue
        totals, weight, rated = (
            np.bincount(tokens.ids, values[tokens.owners], len(tokens.labels))
            for values in (above, weights, items.counts > 0)
        )
        variety = _distinct_names(tokens, items.attributes) if group == _WORDS else rated
        enough = np.minimum(rated, variety) >= _FEWEST_ITEMS
        effects = np.where(enough, totals / (weight + _SHRINKAGE), 0)
        order = np.argsort(-effects, kind="stable")
        ends = [*order[effects[order] > 0][:_SHOWN], *order[effects[order] < 0][-_SHOWN:]]
        for label in ends:
            text = tokens.labels[label]
            if group == roles.NAME:  # As its first branch spells it.
                text = names[int(tokens.owners[np.argmax(tokens.ids == label)])] or text
            found.setdefault(title, []).append(
                Taste(text, float(effects[label]), int(rated[label]))
            )
    return found


def _distinct_names(words: Tokens, attributes: Attributes) -> Ints:
    """In how many different names each word occurs: one chain's name is no pattern."""
    together = words.matrix().T @ attributes.groups[roles.NAME].matrix()
    return np.diff(together.tocsr().indptr)

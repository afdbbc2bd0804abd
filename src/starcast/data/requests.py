"""Checks on what is asked of a fitted model: the pairs' columns, and a visitor's own ratings."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from starcast.arrays import Ints
from starcast.data.columns import find_columns
from starcast.data.dataset import as_id
from starcast.data.encoding import Encoder
from starcast.data.pairs import Pairs
from starcast.data.raw import as_raw
from starcast.data.shards import Shard
from starcast.errors import InputError

_LEAST_TO_JUDGE = 20  # Distinct pairs, where ids could be both a user's and an item's.


def check_orientation(ids: pl.DataFrame, pairs: Pairs, encoder: Encoder) -> None:
    """Stop where the user column holds the model's items, and the item column its users."""
    unknown = (pairs.users.index >= pairs.users.size) | (pairs.items.index >= pairs.items.size)
    if not unknown.any() or unknown.mean() < 0.2:
        return
    users, items = encoder.users.ids, encoder.items.ids
    as_given = [np.mean(users.find(ids["user"]) >= 0), np.mean(items.find(ids["item"]) >= 0)]
    swapped = [np.mean(items.find(ids["user"]) >= 0), np.mean(users.find(ids["item"]) >= 0)]
    # Numbered users and items overlap, so there a few newcomers can look swapped by chance.
    is_plain = max(as_given) == 0 and min(swapped) > 0.2
    is_likely = len(ids) >= _LEAST_TO_JUDGE and min(swapped) > max(0.8, min(as_given) + 0.2)
    if is_plain or (is_likely and min(as_given) > 0):
        raise InputError(
            f"The user and item columns look swapped: {swapped[0]:.0%} of the users are items "
            f"that the model knows, and {swapped[1]:.0%} of the items are its users. Swap the "
            "columns or their names, or name them with --user-column and --item-column."
        )


def own_ratings(rated: Any) -> dict[str, float]:
    """One person's stars by item id, from a mapping, (item, stars) pairs or a table."""
    if hasattr(rated, "columns"):
        raw = as_raw(rated, "The 'rated' table")
        found = find_columns(raw.frame.columns, None, raw.name, ("item", "rating"), ())
        rated = zip(raw.frame[found["item"]], raw.frame[found["rating"]], strict=True)
    listed = () if rated is None else rated.items() if hasattr(rated, "items") else rated
    try:
        given = [(as_id(item), stars) for item, stars in listed]
    except (TypeError, ValueError):
        raise InputError(
            "'rated' must map item ids to stars, such as {'b1': 5, 'b2': 1}."
        ) from None
    by_item: dict[str, float] = {}
    for item, stars in given:
        if item in by_item and by_item[item] != stars:
            raise InputError(f"The item {item!r} has two different ratings. Keep one.")
        by_item[item] = stars
    return by_item


def ratings_given(
    rated: Mapping[str, float], items: Ints, pairs: Pairs, users: pl.Series | None
) -> Shard:
    """The ratings of these `items` as a shard of the one user of `pairs`, whose ids are `users`."""
    if users is not None and users.n_unique() > 1:
        raise InputError(
            f"Own ratings belong to one person, but the pairs have {users.n_unique():,} users. "
            "Give pairs of one user, or a table of items alone."
        )
    scale = pairs.scale
    for id_, stars in rated.items():
        if not (isinstance(stars, numbers.Real) and scale.low <= float(stars) <= scale.high):
            raise InputError(
                f"The rating of {id_!r} must be a number from {scale.low:g} to {scale.high:g}, "
                f"not {stars!r}."
            )
    order = np.argsort(items)
    given = np.array(list(rated.values()), np.float32)[order]
    user = int(pairs.users.index[0]) if len(pairs) else pairs.users.size
    return Shard(user, np.array([0, len(items)]), items[order], given, np.full(len(items), np.nan))

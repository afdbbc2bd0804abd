"""What kind of thing each item is, as a sparse vector of unit length."""

from typing import TYPE_CHECKING

import numpy as np

from starcast.arrays import Ints
from starcast.data import roles
from starcast.data.pairs import Attributes, Tokens

if TYPE_CHECKING:
    from starcast.kernels.shortlists import Labels

_MOST_LABELS = 2_000  # The most visited are kept.
_MOST_KINDS = 400  # A column with more values names things rather than sorts them.
_NOT_KINDS = (roles.NAME, roles.OPEN, roles.POSTCODE, "map ")
_DERIVED = (" set", " words", " word pairs")


def labels_of(items: Attributes, counts: Ints) -> "Labels":
    """A rare label says more about an item than a common one, so it gets the larger value."""
    from starcast.kernels.shortlists import Labels

    owners, ids, first = [np.empty(0, np.int32)], [np.empty(0, np.int32)], 0
    for tokens in _groups(items):
        owners.append(tokens.owners)
        ids.append(tokens.ids + first)
        first += len(tokens.labels)
    owner, label = np.concatenate(owners), np.concatenate(ids)
    visits, everything = np.bincount(label, counts[owner], first), counts.sum() + 1
    kept = np.argsort(-visits, kind="stable")[:_MOST_LABELS]
    number = np.full(first, -1, np.int32)
    number[kept] = np.arange(len(kept))

    rows = np.flatnonzero(number[label] >= 0)
    rows = rows[np.argsort(owner[rows], kind="stable")]
    owner, label = owner[rows], label[rows]
    rarity = np.log((everything + 1) / (visits[label] + 1))
    values = np.sqrt(rarity / np.bincount(owner, rarity)[owner])
    usual = np.bincount(number[label], counts[owner] * values, len(kept)) / everything
    starts = np.searchsorted(owner, np.arange(items.size + 1))
    return Labels(starts, number[label], values.astype(np.float32), usual.astype(np.float32))


def _groups(items: Attributes) -> list[Tokens]:
    """The categories or, without them, every column that sorts items into a few kinds."""
    if roles.CATEGORIES in items.groups:
        return [items.groups[roles.CATEGORIES]]
    return [
        tokens
        for name, tokens in sorted(items.groups.items())
        if len(tokens.labels) <= _MOST_KINDS
        and not (name.startswith(_NOT_KINDS) or name.endswith(_DERIVED))
    ]

"""How an item's peers are rated: those with its name, its categories, its place and the like."""

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.data.pairs import Attributes
from starcast.models.auto.summaries import LOWEST_SHARE, MEAN, SHRINKAGE

_MOST_GROUPS = 5


def by_label(
    items: Attributes, widths: dict[str, int], counts: Ints, summary: Floats
) -> dict[str, Floats]:
    """For the widest groups, a row per label: how much it says, then what it says."""
    sureness = counts / (counts + SHRINKAGE)
    lowest = np.nan_to_num(summary[:, LOWEST_SHARE])
    lowest = sureness * (lowest - np.average(lowest, weights=counts))
    values = sureness, np.nan_to_num(summary[:, MEAN]), lowest
    tables = {}
    for name in sorted(widths, key=lambda name: -widths[name])[:_MOST_GROUPS]:
        tokens = items.groups[name]
        peers, *sums = (
            np.bincount(tokens.ids, v[tokens.owners], len(tokens.labels)) for v in values
        )
        # A label says little if few items carry it, and little about any one of them if many do.
        weight = peers / (peers + 2) / np.sqrt(peers + 5)
        tables[name] = np.array([weight, *(weight * total / (peers + 2) for total in sums)], "f")
    return tables


def columns(items: Attributes, tables: dict[str, Floats]) -> list[Floats]:
    """Per item, the weighted means over its labels."""
    found = []
    for name, table in tables.items():
        tokens = items.groups[name]
        weight, *sums = (np.bincount(tokens.owners, row[tokens.ids], items.size) for row in table)
        found += [total / (weight + 0.02) for total in sums]
    return found

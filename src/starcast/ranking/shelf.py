"""Items laid out for a quick search of the likeliest visits."""

from dataclasses import dataclass

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.pairs import Attributes
from starcast.data.scale import Scale
from starcast.data.shards import Shard


@dataclass(frozen=True, eq=False)
class Shelf:
    appeal: Floats

    @classmethod
    def of(cls, visits: State, items: Attributes, scale: Scale) -> "Shelf":
        return cls(np.pad(visits["appeal"], (0, items.size - len(visits["appeal"]))))

    def shortlist(
        self, own: Shard, candidates: Ints, length: int, include_rated: bool
    ) -> tuple[Ints, Ints, Floats]:
        order = candidates[np.argsort(-self.appeal[candidates], kind="stable")]
        lists = []
        for user in range(own.size):
            rated = own.other[own.starts[user] : own.starts[user + 1]]
            head = order[: length + len(rated)]
            lists.append((head if include_rated else head[~np.isin(head, rated)])[:length])
        items = np.concatenate([order[:0], *lists])
        return np.repeat(np.arange(own.size), [len(x) for x in lists]), items, self.appeal[items]

    def likeness(self, item: int) -> Floats:
        return -np.abs(self.appeal - self.appeal[item])

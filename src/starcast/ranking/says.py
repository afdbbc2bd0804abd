"""How much say each of a person's ratings has in where they go next."""

from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats
from starcast.data.scale import Scale
from starcast.data.shards import Shard

UNSHAKEN = 3  # Ratings that it takes to show half of a taste.
_MEMORY = 0.2  # The half-life, in spans, of a rating's say in a person's taste.
_NEVER_FORGOTTEN = 0.15


class Says(NamedTuple):
    """Per rating. Any visit shows where a person gets about, but a bad one counts against its like.

    The last three are shares of the person's taste, so their sum over a person is below 1.
    """

    recency: Floats
    ever: Floats
    lately: Floats
    fondness: Floats  # Negative for a bad rating.

    @classmethod
    def of(cls, own: Shard, scale: Scale, span: float) -> "Says":
        person, recency = own.own - own.first, np.ones(len(own.other))
        if span:
            latest = np.full(own.size, -np.inf)
            np.fmax.at(latest, person, own.time)
            age = np.nan_to_num(latest[person] - own.time) / span
            recency = _NEVER_FORGOTTEN + (1 - _NEVER_FORGOTTEN) * np.exp2(-age / _MEMORY)
        height = (own.rating - scale.low) / scale.width if scale.width else 1
        share = recency / (np.bincount(person, recency, own.size)[person] + UNSHAKEN)
        goodwill = np.clip(3 * height, 0, 1)
        says = (
            recency,
            goodwill / (own.counts[person] + UNSHAKEN),
            goodwill * share,
            np.clip(3 * (height - 0.3), -0.75, 1) * share,
        )
        return cls(*(say.astype(np.float32) for say in says))

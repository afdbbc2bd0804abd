"""The ratings of the people being asked about, numbered from 0."""

import numpy as np

from starcast.arrays import Ints
from starcast.data.pairs import Pairs
from starcast.data.shards import Shard


def ratings_of(history: Shard, users: Ints) -> Shard:
    """A user outside the history has none."""
    first = history.starts[np.minimum(users, history.size)]
    counts = history.starts[np.minimum(users + 1, history.size)] - first
    starts = np.append(0, np.cumsum(counts))
    rows = np.repeat(first - starts[:-1], counts) + np.arange(starts[-1])
    return Shard(0, starts, history.other[rows], history.rating[rows], history.time[rows])


def ratings_behind(people: Pairs) -> Shard:
    """Per pair, its user's ratings. A visitor's given ones replace older ones of the same items."""
    assert people.history is not None
    own, given = ratings_of(people.history, people.users.index), people.given
    if given is None:
        return own
    own = own.where(~np.isin(own.other, given.other))
    both = Shard.joined([own, given])
    return Shard(0, both.starts[[0, -1]], both.other, both.rating, both.time)


def pair_keys(users: Ints, items: Ints) -> Ints:
    return (users.astype(np.int64) << 32) + items

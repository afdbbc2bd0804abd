"""How well a model's lists foresee the hidden ratings that were good."""

import numpy as np

from starcast.arrays import State
from starcast.data.hiding import Split
from starcast.data.sharded import Sharded
from starcast.engines import Engine
from starcast.models.base import Model
from starcast.ranking.catalogue import is_open
from starcast.ranking.choosing import Chooser
from starcast.ranking.histories import pair_keys
from starcast.ranking.shelf import Shelf
from starcast.ranking.visits import fit_visits

_MOST_PEOPLE = 5_000


def list_quality(
    model: Model,
    state: State,
    split: Split,
    engine: Engine,
    seed: int = 0,
    *,
    visits: State | None = None,
    n: int = 10,
) -> dict[str, float] | None:
    """`recall` and `ndcg` at `n`, averaged over a bounded sample of `users`.

    A hit is a hidden rating, in the top 30% of the scale, of an item that has training ratings.
    None where the split has no such rating. Pass `visits`, fitted on `split.train`, to share it
    between models.
    """
    train, test = split.train, split.test
    liked = np.flatnonzero((split.answers >= train.scale.liked_from) & ~test.items.is_new)
    users, first = np.unique(test.users.index[liked], return_index=True)
    if not len(users):
        return None
    sample = np.sort(np.random.default_rng(seed).permutation(len(users))[:_MOST_PEOPLE])
    users, asked = users[sample], liked[first[sample]]
    wanted = np.unique(pair_keys(test.users.index[liked], test.items.index[liked]))
    counts = np.bincount(wanted >> 32)[users]

    visits = visits or fit_visits(Sharded.of(train), engine, seed)
    items = train.items.attributes
    candidates = np.flatnonzero(is_open(items) & (train.items.counts > 0)).astype(np.int32)
    chooser = Chooser(candidates, Shelf.of(visits, items, train.scale), n)
    choice = chooser.choose(test.select(asked), model, state, engine)
    hits = np.isin(pair_keys(users[choice.person], choice.item), wanted)
    discounts = 1 / np.log2(np.arange(n) + 2)
    gains = np.bincount(choice.person, hits * discounts[choice.rank - 1], len(users))
    return {
        "recall": float(np.mean(np.bincount(choice.person, hits, len(users)) / counts)),
        "ndcg": float(np.mean(gains / np.cumsum(discounts)[np.minimum(counts, n) - 1])),
        "users": len(users),
    }

"""The visit model: who is likely to go where."""

import numpy as np

from starcast.arrays import State
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.engines import Engine


def fit_visits(train: Sharded, engine: Engine, seed: int) -> State:
    return {"appeal": np.log1p(train.items.counts).astype(np.float32)}


def update_visits(visits: State, train: Pairs, engine: Engine) -> State:
    return fit_visits(Sharded.of(train), engine, 0)

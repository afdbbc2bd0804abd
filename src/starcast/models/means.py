"""The baseline: rating = mean + user effect + item effect."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded, ShardedSide
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.models.base import ShardedModel, setting


@dataclass(frozen=True)
class Means(ShardedModel):
    """The overall mean plus shrunken user and item effects."""

    name: ClassVar[str] = "means"

    user_shrinkage: float = setting(5.0, "Average ratings added to each user's own.", least=0)
    item_shrinkage: float = setting(5.0, "Average ratings added to each item's own.", least=0)
    sweeps: int = setting(6, "Alternations between the item and the user effects.", least=1)

    @property
    def uses_attributes(self) -> bool:
        return False

    def fit_shards(self, train: Sharded, engine: Engine, seed: int) -> State:
        mean = train.mean(engine)
        state: State = {"mean": mean, "user_effects": np.zeros(train.users.size)}

        def effects(side: ShardedSide, others: Floats, shrinkage: float) -> Floats:
            totals = np.concatenate(engine.map(_residual_totals, side.shards, mean + others))
            return totals / np.maximum(side.counts + shrinkage, 1e-9)

        for _ in engine.steps("Fitting means", self.sweeps, state):
            state["item_effects"] = effects(train.items, state["user_effects"], self.item_shrinkage)
            state["user_effects"] = effects(train.users, state["item_effects"], self.user_shrinkage)
        return state

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        user, item = (
            pairs.users.take(state["user_effects"]),
            pairs.items.take(state["item_effects"]),
        )
        return state["mean"] + user + item


def _residual_totals(shard: Shard, expected: Floats) -> Floats:
    return shard.sums(shard.rating - expected[shard.other])

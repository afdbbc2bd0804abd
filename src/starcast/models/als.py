"""Matrix factorization by alternating least squares."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.kernels.lanes import table
from starcast.kernels.products import pair_products
from starcast.kernels.rows import Given, Own, Rows, design_table, solve
from starcast.models.base import ShardedModel, setting


@dataclass(frozen=True)
class ALS(ShardedModel):
    """Matrix factorization by alternating least squares, on the ratings alone."""

    name: ClassVar[str] = "als"

    rank: int | None = setting(
        None,
        "Factors per user and item; by default 21, or 5 if sparse.",
        least=1,
        most=512,
    )
    penalty: float | None = setting(
        None, "Ridge penalty on the factors; by default from the ratings' spread.", least=1e-6
    )
    weighted: bool = setting(False, "Multiply the penalty by each user's or item's rating count.")
    biases: bool = setting(True, "Fit an effect for each user and item beside the factors.")
    bias_penalty: float = setting(5.0, "Ridge penalty on those effects.", least=1e-6)
    sweeps: int = setting(5, "Alternations between the items and the users.", least=1)

    @property
    def uses_attributes(self) -> bool:
        return False

    def fit_shards(self, train: Sharded, engine: Engine, seed: int) -> State:
        # With the effect and the kernel's two columns, these ranks fill whole lanes.
        rank = self.rank or (21 if train.is_dense else 5)
        mean, size = train.mean(engine), rank + 1
        penalty = self.penalty or _default_penalty(train, mean, self.weighted, engine)
        # Element 0 of a vector is the entity's effect.
        vectors: State = {"users": table(train.users.size, size + 2)}
        start = np.random.default_rng(seed).standard_normal((train.users.size, rank), "f")
        vectors["users"][:, 1:size] = 0.3 * start
        for _ in engine.steps("Fitting als", self.sweeps, vectors):
            for own, other in (("items", "users"), ("users", "items")):
                design = design_table(len(vectors[other]), size)
                design[:, 0], design[:, 1:size] = self.biases, vectors[other][:, 1:size]
                design[:, size] = mean + vectors[other][:, 0]
                shards = getattr(train, own).shards
                vectors[own] = np.concatenate(
                    engine.map(_solve_shard, shards, Given(size, design), self, penalty)
                )
        state: State = {"mean": mean}
        for side, found in vectors.items():
            factors = table(len(found), rank)
            factors[:, :rank] = found[:, 1:size]
            state[side] = {"effects": found[:, 0].copy(), "factors": factors}
        return state

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        users, items = state["users"], state["items"]
        taste = pair_products(
            users["factors"], pairs.users.index, items["factors"], pairs.items.index
        )
        effects = pairs.users.take(users["effects"]) + pairs.items.take(items["effects"])
        return state["mean"] + (effects + taste).astype(float)


def _solve_shard(shard: Shard, given: Given, model: ALS, penalty: float) -> Floats:
    zeros = np.zeros((shard.size, given.design.shape[1]), np.float32)
    penalties = zeros + np.float32(penalty)
    if model.weighted:
        penalties *= np.maximum(shard.counts, 1)[:, None]
    penalties[:, 0] = model.bias_penalty
    own = Own(zeros, zeros, penalties, np.ones(shard.size, np.float32))
    return solve(Rows(shard.first, shard.starts, shard.other, shard.rating), given, own).means


def _default_penalty(train: Sharded, mean: float, weighted: bool, engine: Engine) -> float:
    """A factor survives if its singular value exceeds the penalty, so set that at the noise's."""
    spread = np.sqrt(sum(engine.map(_squares, train.users.shards, mean)) / len(train))
    return max(float(spread), 1e-6) * (0.1 if weighted else 14.0)


def _squares(shard: Shard, mean: float) -> float:
    return float(np.square(shard.rating - np.float32(mean)).sum(dtype=float))

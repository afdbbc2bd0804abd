"""A fitted model with its encoder. The command and the server score only through it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from starcast.arrays import Floats, State
from starcast.data.dataset import PairTable
from starcast.data.encoding import Encoder
from starcast.data.pairs import SEGMENTS, Pairs
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.models.base import Model


@dataclass(eq=False, repr=False)
class Predictor:
    model: Model
    state: State
    encoder: Encoder
    history: Shard  # Who rated what, by user.
    visits: State | None = None  # The visit model, once there is one.
    seed: int = 0
    engine: Engine = field(default_factory=Engine)

    def predict(self, pairs: Any, *, users: Any = None, items: Any = None) -> Any:
        table = pairs if isinstance(pairs, PairTable) else PairTable(pairs, users, items)
        encoded = self.encode(table)
        return table.pairs.select("user", "item").with_columns(
            prediction=self.score(encoded), segment=pl.Series(SEGMENTS).gather(encoded.segments)
        )

    def encode(self, table: PairTable) -> Pairs:
        pairs = self.encoder.pairs(table.pairs, table.users, table.items)
        return replace(pairs, history=self.history)

    def score(self, pairs: Pairs) -> Floats:
        """Predictions on the scale, for pairs that are already encoded."""
        predicted = self.model.predict(self.state, pairs, self.engine)
        return pairs.scale.clip(np.asarray(predicted, float))

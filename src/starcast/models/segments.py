"""A different model for each combination of known and new users and items."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.pairs import Pairs
from starcast.engines import Engine
from starcast.models.base import Model, setting
from starcast.models.ensemble import Ensemble, as_member
from starcast.models.knn import KNN
from starcast.models.means import Means

_FIELDS = ("known", "new_user", "new_item", "both_new")  # In the order of `SEGMENTS`.


@dataclass(frozen=True)
class Segments(Ensemble):
    """Sends each pair to one of four models, by whether its user and its item are known."""

    name: ClassVar[str] = "segments"

    known: Model = setting(KNN(), "The model for a known user and a known item.")
    new_user: Model = setting(Means(), "The model for a new user and a known item.")
    new_item: Model = setting(Means(), "The model for a known user and a new item.")
    both_new: Model = setting(Means(), "The model for a new user and a new item.")

    def __post_init__(self) -> None:
        for field in _FIELDS:
            object.__setattr__(self, field, as_member(getattr(self, field), self.name))
        super().__post_init__()

    def parts(self) -> list[Model]:
        """Each model once, though it may serve several segments."""
        routes = [getattr(self, field) for field in _FIELDS]
        return [model for place, model in enumerate(routes) if model not in routes[:place]]

    def fit(self, train: Pairs, engine: Engine, seed: int) -> State:
        parts = self.parts()
        return {
            "routes": np.array([parts.index(getattr(self, field)) for field in _FIELDS]),
            "parts": [part.fit(train, engine, seed) for part in parts],
        }

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        predicted, routes = np.empty(len(pairs)), state["routes"][pairs.segments]
        for place, (part, fitted) in enumerate(zip(self.parts(), state["parts"], strict=True)):
            if len(rows := np.flatnonzero(routes == place)):
                predicted[rows] = part.predict(fitted, pairs.select(rows), engine)
        return predicted

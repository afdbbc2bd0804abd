"""A weighted average of any models, with weights learned on a validation split."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.hiding import Split, validation_split
from starcast.data.pairs import SEGMENTS, Pairs
from starcast.engines import Engine
from starcast.errors import InputError
from starcast.models.als import ALS
from starcast.models.averages import overall_mean
from starcast.models.base import MissingColumn, Model, setting
from starcast.models.ensemble import Ensemble, as_member
from starcast.models.knn import KNN
from starcast.models.means import Means
from starcast.reporting import notice

# A segment's errors are pooled with this many pairs' worth of everyone's, and everyone's with
# this many pairs' worth of independent errors, which would call for equal weights.
_POOLED_PAIRS = 50
_INDEPENDENT_PAIRS = 2
_FEWEST_TO_VALIDATE = 10


def validation(train: Pairs, seed: int) -> Split | None:
    """The split to choose settings on, unless the ratings are too few to spare any."""
    if len(train) < _FEWEST_TO_VALIDATE:
        return None
    split = validation_split(train, seed)
    return split if len(split.test) else None


def _rehearse(model: Model, split: Split, engine: Engine, seed: int) -> Floats:
    """What a model that is fitted on the rest predicts for the hidden pairs."""
    state = model.fit(split.train, engine, seed)
    predicted = np.asarray(model.predict(state, split.test, engine), float)
    if predicted.shape != split.answers.shape or not np.isfinite(predicted).all():
        raise InputError(
            f"'{model.name}' cannot be blended: it does not give a number for every pair. "
            "Give newcomers a fallback value with `Side.take`."
        )
    return split.test.scale.clip(predicted)


@dataclass(frozen=True)
class Blend(Ensemble):
    """A weighted average of other models, weighted by their errors on a validation split."""

    name: ClassVar[str] = "blend"

    members: tuple[Model, ...] = setting((Means(), ALS(), KNN()), "The models to average.")
    weights: str = setting(
        "least-error",
        "The mix with the least validation error, one over each member's squared error, or equal.",
        choices=("least-error", "inverse-error", "equal"),
    )
    by_segment: bool = setting(True, "Weigh apart for known and new users and items.")
    shift: bool = setting(False, "Shift each member so that it predicts the training mean.")

    def __post_init__(self) -> None:
        listed = self.members if isinstance(self.members, tuple | list) else (self.members,)
        object.__setattr__(self, "members", tuple(as_member(m, self.name) for m in listed))
        if not self.members:
            raise InputError(f"'{self.name}' needs at least one model in 'members'.")
        super().__post_init__()

    def parts(self) -> tuple[Model, ...]:
        return self.members

    def fit(self, train: Pairs, engine: Engine, seed: int) -> State:
        split = validation(train, seed) if self.shift or self.weights != "equal" else None
        places: list[int] = []
        states, rehearsals = [], []
        for place, member in enumerate(self.members):
            try:
                state = member.fit(train, engine, seed)
                if split is not None:
                    rehearsals.append(_rehearse(member, split, engine, seed))
            except MissingColumn as missing:
                if not places and place == len(self.members) - 1:
                    raise
                reason = str(missing).replace("This model", "It", 1)
                notice(f"'{self.name}' goes on without '{member.name}'. {reason}")
            else:
                places.append(place)
                states.append(state)
        weights, shifts = np.full((len(SEGMENTS), len(places)), 1 / len(places)), 0.0
        if split is not None:
            predicted = np.column_stack(rehearsals)
            if self.shift:
                shifts = overall_mean(train) - predicted.mean(axis=0)
            errors = predicted + shifts - split.answers[:, None]
            weights = self._weights(errors, split.test.segments)
        offsets = (weights * shifts).sum(axis=1)
        return {"places": places, "members": states, "weights": weights, "offsets": offsets}

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        segments = pairs.segments
        total = state["offsets"][segments]
        for place, fitted, weights in zip(
            state["places"], state["members"], state["weights"].T, strict=True
        ):
            if len(rows := np.flatnonzero(weights[segments])):
                predicted = self.members[place].predict(fitted, pairs.select(rows), engine)
                total[rows] += weights[segments[rows]] * pairs.scale.clip(predicted)
        return total

    def _weights(self, errors: Floats, segments: Ints) -> Floats:
        """A row of weights for each segment, from each member's error on each pair."""
        overall = errors.T @ errors / len(errors)
        independent = np.eye(len(overall)) * (overall.diagonal().min() + 1e-12)
        rows = []
        for segment in range(len(SEGMENTS)):
            own = errors[segments == segment] if self.by_segment else errors
            products = own.T @ own + _POOLED_PAIRS * overall + _INDEPENDENT_PAIRS * independent
            rows.append(_RULES[self.weights](products))
        return np.array([row / row.sum() for row in rows])


def _least_error(products: Floats) -> Floats:
    """Weights, none negative, that once scaled to sum to 1 minimize w'Pw.

    With P = LL', minimizing |L'w - inv(L)1|^2 over w >= 0 has the same solution up to scale.
    """
    from scipy.optimize import nnls

    lower = np.linalg.cholesky(products / products.diagonal().mean())
    return nnls(lower.T, np.linalg.solve(lower, np.ones(len(lower))))[0]


_RULES = {
    "least-error": _least_error,
    "inverse-error": lambda products: 1 / products.diagonal(),
    "equal": lambda products: np.ones(len(products)),
}

"""What some models can do beyond predicting."""

from dataclasses import dataclass
from typing import NamedTuple

from starcast.arrays import Floats, State
from starcast.data.pairs import Pairs
from starcast.engines import Engine
from starcast.errors import InputError
from starcast.models.base import Model, ShardedModel


class Part(NamedTuple):
    """One term of a prediction, in stars."""

    label: str
    value: float
    ratings: int | None = None  # How many stand behind it.


@dataclass(frozen=True)
class PosteriorModel(ShardedModel):
    """A model with a posterior. It says how sure it is and why, folds in `Pairs.given`, and
    takes new ratings without a refit."""

    @property
    def fits_visits(self) -> bool:
        return True

    def chances(self, state: State, pairs: Pairs, engine: Engine) -> tuple[Floats, Floats]:
        """On a discrete scale: the predictions, and the chance of each level."""
        raise NotImplementedError

    def deviations(self, state: State, pairs: Pairs, engine: Engine) -> tuple[Floats, Floats]:
        """On a continuous scale: the predictions, and the standard deviation around each."""
        raise NotImplementedError

    def parts(self, state: State, pair: Pairs, engine: Engine) -> list[Part]:
        """Terms that add up to one pair's prediction."""
        raise NotImplementedError

    def update(self, state: State, train: Pairs, fresh: Pairs, engine: Engine) -> State:
        """A new state. `train` holds all ratings, `fresh` those among them that are new; added
        users and items are numbered after the old ones."""
        raise NotImplementedError


def able_to(model: Model, do: str) -> PosteriorModel:
    if not isinstance(model, PosteriorModel):
        raise InputError(f"The model '{model.name}' cannot {do}. Fit 'auto' or 'bayes', which can.")
    return model

"""The factorization of section 4.2 and the neighbour methods of sections 4.3 and 5."""

from dataclasses import dataclass, replace
from typing import ClassVar

from starcast.arrays import State
from starcast.data.pairs import Pairs
from starcast.data.roles import GENDER, VOTES_PREFIX
from starcast.engines import Engine
from starcast.models.als import ALS
from starcast.models.base import MissingColumn, setting
from starcast.models.carrillo.base import Preset
from starcast.models.carrillo.means import MeanPredictor
from starcast.models.knn import KNN

_ALL_RATERS = KNN(
    among="users", similarity="euclidean", neighbours=0, damping=0, baseline=MeanPredictor()
)
_BOOSTED = replace(_ALL_RATERS, similarity="imputed", baseline=MeanPredictor(first_ratings=True))


@dataclass(frozen=True)
class SVD(Preset):
    """The global mean plus a product of factors, by ALS with weighted-lambda regularization."""

    name: ClassVar[str] = "carrillo-svd"

    rank: int = setting(8, "Factors per user and per item.", least=1, most=512)
    penalty: float = setting(0.55, "Lambda: the ridge penalty per rating.", least=1e-6)
    sweeps: int = setting(40, "Alternations between the items and the users.", least=1)

    def general(self) -> ALS:
        return ALS(
            rank=self.rank, penalty=self.penalty, weighted=True, biases=False, sweeps=self.sweeps
        )


@dataclass(frozen=True)
class Nearest(Preset):
    """The rating given by the one user who is nearest by Euclidean distance."""

    name: ClassVar[str] = "carrillo-nearest"

    def general(self) -> KNN:
        return replace(_ALL_RATERS, neighbours=1, residuals=False)


@dataclass(frozen=True)
class Neighbours(Preset):
    """The mean predictor plus other users' residuals, weighted by Euclidean closeness."""

    name: ClassVar[str] = "carrillo-neighbours"

    def general(self) -> KNN:
        return _ALL_RATERS


@dataclass(frozen=True)
class Jaccard(Preset):
    """Neighbours weighted by Euclidean closeness times the Jaccard index of what they rated."""

    name: ClassVar[str] = "carrillo-jaccard"

    def general(self) -> KNN:
        return replace(_ALL_RATERS, similarity="jaccard")


@dataclass(frozen=True)
class Boosted(Preset):
    """Neighbours compared after each one's missing ratings are filled with their average."""

    name: ClassVar[str] = "carrillo-boosted"

    def general(self) -> KNN:
        return _BOOSTED


@dataclass(frozen=True)
class SameGender(Preset):
    """Boosted neighbours, of whom those of the user's gender weigh more."""

    name: ClassVar[str] = "carrillo-gender"

    same_weight: float = setting(2.0, "How many times more the same gender weighs.", least=0)

    @property
    def uses_first_names(self) -> bool:
        return True

    def general(self) -> KNN:
        return replace(_BOOSTED, same=GENDER, same_weight=self.same_weight)

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        if GENDER not in train.users.attributes.groups:
            raise MissingColumn(
                f"This model needs a '{GENDER}' column in the table of users, or first names in "
                "a 'name' column and the 'gender' extra (in your clone of starcast, run: "
                'pip install ".[gender]").'
            )
        return super().learn(train, engine, seed)


@dataclass(frozen=True)
class Votes(Preset):
    """The item's ratings, each weighted by the funny, useful and cool votes its author has won."""

    name: ClassVar[str] = "carrillo-votes"

    def general(self) -> KNN:
        return replace(_ALL_RATERS, similarity="equal", residuals=False, weigh_by=VOTES_PREFIX)

"""Any model as a scikit-learn regressor, for `cross_val_score`, `GridSearchCV` and the like."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from starcast.arrays import Floats
from starcast.data import roles
from starcast.data.dataset import Dataset, PairTable, entity_table
from starcast.errors import InputError, import_extra
from starcast.fitting import fit
from starcast.models import as_model
from starcast.models.base import Model
from starcast.settings import configured, flattened

if not TYPE_CHECKING:
    import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

_PREFIX = "model__"


class Estimator(RegressorMixin, BaseEstimator):
    """`X` holds user, item and optionally time columns, and `y` the ratings.

    A model's settings are the parameters `model__rank`, `model__members__als__rank` and so on.
    `users` and `items` are attribute tables. Their published averages and votes are left out:
    those contain the ratings of the test fold, which only `starcast.evaluate` can take back out.
    """

    def __init__(
        self,
        model: Model | str = "auto",
        *,
        users: Any = None,
        items: Any = None,
        columns: Mapping[str, str] | None = None,
        scale: tuple[float, float] | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.model = model
        self.users = users
        self.items = items
        self.columns = columns
        self.scale = scale
        self.seed = seed
        self.threads = threads

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        settings = flattened(as_model(self.model)) if deep else {}
        nested = {_PREFIX + key.replace(".", "__"): value for key, value in settings.items()}
        return super().get_params(deep=False) | nested

    def set_params(self, **params: Any) -> Self:
        super().set_params(**{k: v for k, v in params.items() if not k.startswith(_PREFIX)})
        changes = {
            key.removeprefix(_PREFIX).replace("__", "."): value
            for key, value in params.items()
            if key.startswith(_PREFIX)
        }
        if changes:
            self.model = configured(self.model, changes)
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """Afterwards, `predictor_` is what `starcast.fit` would have returned."""
        pairs, stars = self._pairs(X).pairs, np.ravel(y)
        if len(stars) != len(pairs):
            raise InputError(f"X has {len(pairs):,} rows, but y has {len(stars):,} ratings.")
        users, items = _unleaked(self.users, "user"), _unleaked(self.items, "item")
        ratings = pairs.with_columns(rating=pl.Series(stars.tolist(), strict=False))
        data = Dataset(ratings, users, items, scale=self.scale)
        self.predictor_ = fit(data, self.model, seed=self.seed, threads=self.threads)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.predictor_.predict(self._pairs(X))["prediction"].to_numpy(writable=True)

    def _pairs(self, X: Any) -> PairTable:
        if isinstance(X, np.ndarray | list) and np.ndim(X) == 2:
            if np.shape(X)[1] not in (2, 3):
                raise InputError("An X without column names must be user, item and perhaps time.")
            cells = np.asarray(X, object).T.tolist()
            return PairTable(dict(zip(("user", "item", "time"), cells, strict=False)))
        return PairTable(X, columns=self.columns)


def _unleaked(table: Any, side: str) -> pl.DataFrame | None:
    if table is None:
        return None
    return entity_table(table, side).select(
        pl.exclude(roles.PUBLISHED_MEAN, f"^{roles.VOTES_PREFIX}.*$")
    )

"""From a data set to a fitted `Predictor`."""

from typing import Any

from threadpoolctl import threadpool_limits

from starcast import ranking
from starcast.arrays import State
from starcast.data.dataset import Dataset
from starcast.data.encoding import encode
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.engines import Engine
from starcast.errors import InputError
from starcast.models import as_model
from starcast.models.base import Model
from starcast.predictor import Predictor


def fit(
    data: Any, model: Model | str = "auto", *, seed: int = 0, threads: int | None = None
) -> Predictor:
    """Fit a model, given as a value or by name, on a `Dataset` or on a frame of ratings."""
    model, engine = as_model(model), Engine(threads)
    data = data if isinstance(data, Dataset) else Dataset(data)
    encoder, train = encode(
        data, attributes=model.uses_attributes, first_names=model.uses_first_names
    )
    state, visits = fit_state(model, train, engine, seed), None
    if model.fits_visits:
        with one_blas_thread():
            visits = ranking.fit_visits(Sharded.of(train), engine, seed)
    return Predictor(model, state, encoder, train.by_user, visits, seed, engine=engine)


def fit_state(model: Model, train: Pairs, engine: Engine, seed: int) -> State:
    if not 0 <= seed < 2**31:
        raise InputError(f"The seed must be from 0 to {2**31 - 1}, not {seed}.")
    with one_blas_thread():
        return model.fit(train, engine, seed)


def one_blas_thread() -> threadpool_limits:
    """The engine already fills the cores, and a threaded BLAS sums in an order of its own."""
    return threadpool_limits(1, "blas")

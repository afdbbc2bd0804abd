"""From a data set to a fitted `Predictor`."""

from threadpoolctl import threadpool_limits

from starcast.data.dataset import Dataset
from starcast.data.encoding import encode
from starcast.engines import Engine
from starcast.models import as_model
from starcast.models.base import Model
from starcast.predictor import Predictor


def fit(
    data: Dataset, model: Model | str = "auto", *, seed: int = 0, threads: int | None = None
) -> Predictor:
    model, engine = as_model(model), Engine(threads)
    encoder, train = encode(data, attributes=model.uses_attributes)
    # The engine already fills the cores, and a threaded BLAS sums in an order of its own.
    with threadpool_limits(1, "blas"):
        state = model.fit(train, engine, seed)
    return Predictor(model, state, encoder, train.by_user, seed, engine)

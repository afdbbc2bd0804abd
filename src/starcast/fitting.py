"""From a data set to a fitted `Predictor`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from starcast import ranking
from starcast.arrays import State
from starcast.data.columns import Named
from starcast.data.encoding import Encoder, encode
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.engines import Engine, connect
from starcast.errors import InputError
from starcast.models import as_model
from starcast.models.base import Model, ShardedModel
from starcast.predictor import Predictor
from starcast.readers import as_dataset


def fit(
    data: Any,
    model: Model | str = "auto",
    *,
    seed: int = 0,
    threads: int | None = None,
    ray: str | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
    users: Any = None,
    items: Any = None,
    columns: Named | None = None,
    scale: Sequence[float] | None = None,
    date_order: str | None = None,
) -> Predictor:
    """Fit a model, given as a value or by name, on a `Dataset`, a frame of ratings or a path.

    `ray` is a cluster's address, or "local"; its workers read a path's Parquet files themselves.
    A long fit saves its progress in the folder `checkpoints`, and resumes from what it finds
    there. The remaining options are those of `read`.
    """
    model, engine = as_model(model), Engine(threads)
    _check_seed(seed)
    reading = {"columns": columns, "scale": scale, "date_order": date_order}
    reading |= {"users": users, "items": items}
    if ray is not None:
        return _fit_on_cluster(data, reading, model, seed, engine, ray, checkpoints)
    encoder, train = _encoded(data, reading, model)
    with _keeping(checkpoints, model, seed, encoder, lambda: Sharded.of(train), engine):
        state, visits = fit_state(model, train, engine, seed), None
        if model.fits_visits:
            with one_blas_thread():
                visits = ranking.fit_visits(Sharded.of(train), engine, seed)
    return Predictor(model, state, encoder, train.by_user, visits, seed, engine=engine)


def fit_state(model: Model, train: Pairs, engine: Engine, seed: int) -> State:
    _check_seed(seed)
    with one_blas_thread():
        return model.fit(train, engine, seed)


def _check_seed(seed: int) -> None:
    if not 0 <= seed < 2**31:
        raise InputError(f"The seed must be from 0 to {2**31 - 1}, not {seed}.")


def _encoded(data: Any, reading: dict[str, Any], model: Model) -> tuple[Encoder, Pairs]:
    data = as_dataset(data, **reading)
    return encode(data, attributes=model.uses_attributes, first_names=model.uses_first_names)


def _fit_on_cluster(
    data: Any,
    reading: dict[str, Any],
    model: Model,
    seed: int,
    local: Engine,
    address: str,
    checkpoints: str | os.PathLike[str] | None,
) -> Predictor:
    from starcast.cluster.history import collect
    from starcast.cluster.sharding import read_on_workers, shipped

    if not isinstance(model, ShardedModel):
        raise InputError(
            f"'{model.name}' needs all its ratings on one machine. Fit it without Ray, "
            "or choose means, als, bayes or auto."
        )
    with connect(address, local.threads) as engine, one_blas_thread():
        is_path, history = isinstance(data, str | os.PathLike), None
        if is_path and (found := read_on_workers(data, model, engine, **reading)):
            encoder, train = found
        else:
            encoder, pairs = _encoded(data, reading, model)
            train, history = shipped(Sharded.of(pairs), engine), pairs.by_user
        with _keeping(checkpoints, model, seed, encoder, lambda: train, engine):
            state = model.fit_shards(train, engine, seed)
            visits = ranking.fit_visits(train, engine, seed) if model.fits_visits else None
        history = history or collect(train.users, engine)
    return Predictor(model, state, encoder, history, visits, seed, engine=local)


@contextmanager
def _keeping(
    folder: str | os.PathLike[str] | None,
    model: Model,
    seed: int,
    encoder: Encoder,
    train: Callable[[], Sharded],
    engine: Engine,
) -> Iterator[None]:
    """Have the engine keep checkpoints, if there is a folder for them."""
    if folder is not None:
        from starcast.checkpoints import Checkpoints, identity

        engine.keeper = Checkpoints(folder, lambda: identity(model, seed, encoder, train(), engine))
    try:
        yield
    finally:
        engine.keeper = None


def one_blas_thread() -> threadpool_limits:
    """The engine already fills the cores, and a threaded BLAS sums in an order of its own."""
    return threadpool_limits(1, "blas")

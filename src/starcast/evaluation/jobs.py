"""One model on one fold: the unit of work, here or on a cluster."""

import time
from dataclasses import dataclass

import numpy as np

from starcast import ranking
from starcast.arrays import Floats, State
from starcast.data.hiding import Holdout, Split
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.engines import Engine
from starcast.errors import InputError
from starcast.evaluation.splitting import Given, divide
from starcast.fitting import fit_state, one_blas_thread
from starcast.models.base import MissingColumn, Model


@dataclass(frozen=True, eq=False)
class Job:
    fold: Holdout | Given
    model: Model
    seed: int
    threads: int | None
    visits: State | None  # The fold's visit model, if lists are to be scored.


@dataclass(frozen=True, eq=False)
class Outcome:
    predictions: Floats
    fit_seconds: float
    predict_seconds: float
    lists: dict[str, float] | None


def visit_model(ratings: Pairs, fold: Holdout | Given, engine: Engine, seed: int) -> State:
    """Fitted once for all the models of a fold, since it does not depend on them."""
    with one_blas_thread():
        return ranking.fit_visits(Sharded.of(divide(ratings, fold).train), engine, seed)


def run_job(job: Job, encodings: dict[bool, Pairs]) -> Outcome | MissingColumn:
    """A missing column is returned, not raised, so that the other jobs go on."""
    ratings = encodings[job.model.uses_first_names]
    split, engine = divide(ratings, job.fold), Engine(job.threads)
    started = time.perf_counter()
    try:
        state = fit_state(job.model, split.train, engine, job.seed)
    except MissingColumn as missing:
        return missing
    fitted = time.perf_counter()
    predicted = np.asarray(job.model.predict(state, split.test, engine), float)
    finished = time.perf_counter()
    if predicted.shape != split.answers.shape or not np.isfinite(predicted).all():
        raise InputError(
            f"The model '{job.model.name}' must predict one finite number for each pair, "
            "newcomers' included. `Side.take` gives them a fallback value."
        )
    lists = None
    if job.visits is not None:
        lists = ranking.list_quality(
            job.model, state, _for_lists(split), engine, job.seed, visits=job.visits
        )
    return Outcome(ratings.scale.clip(predicted), fitted - started, finished - fitted, lists)


def _for_lists(split: Split) -> Split:
    """The pairs of users with a history; in a split with none, those of the hidden users."""
    users = split.test.users
    rows = np.flatnonzero(users.index < users.size if users.is_new.all() else ~users.is_new)
    return Split(split.train, split.test.select(rows), split.answers[rows])

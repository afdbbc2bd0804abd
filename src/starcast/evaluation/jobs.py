"""One model on one fold: the unit of work, here or on a cluster."""

import time
from dataclasses import dataclass

import numpy as np

from starcast.arrays import Floats
from starcast.data.hiding import Holdout
from starcast.data.pairs import Pairs
from starcast.engines import Engine
from starcast.errors import InputError
from starcast.evaluation.splitting import Given, divide
from starcast.fitting import fit_state
from starcast.models.base import MissingColumn, Model


@dataclass(frozen=True, eq=False)
class Job:
    fold: Holdout | Given
    model: Model
    seed: int
    threads: int | None


@dataclass(frozen=True, eq=False)
class Outcome:
    predictions: Floats
    fit_seconds: float
    predict_seconds: float


def run_job(job: Job, ratings: Pairs) -> Outcome | MissingColumn:
    """A missing column is returned, not raised, so that the other jobs go on."""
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
    return Outcome(ratings.scale.clip(predicted), fitted - started, finished - fitted)

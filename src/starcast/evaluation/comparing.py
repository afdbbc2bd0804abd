"""From a data set and some models to an `Evaluation`."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from starcast.data.dataset import Dataset
from starcast.data.encoding import encode
from starcast.data.pairs import Pairs
from starcast.errors import InputError
from starcast.evaluation.given import plan_given, read_test
from starcast.evaluation.held_out import HeldOut
from starcast.evaluation.jobs import Job, Outcome, run_job
from starcast.evaluation.result import Evaluation, score
from starcast.evaluation.splitting import check_choice, plan_split
from starcast.evaluation.tastes import tastes
from starcast.models import as_model
from starcast.models.base import MissingColumn, Model
from starcast.models.means import Means
from starcast.reporting import notice

_SHRUNK_AWAY = 1e18
BASELINES = {
    "overall mean": Means(user_shrinkage=_SHRUNK_AWAY, item_shrinkage=_SHRUNK_AWAY, sweeps=1),
    "item mean": Means(user_shrinkage=_SHRUNK_AWAY, sweeps=1),
    "means": Means(),
}

Models = Model | str | Iterable[Model | str] | Mapping[str, Model | str]


def evaluate(
    data: Dataset,
    models: Models = ("means", "auto"),
    *,
    split: str | None = None,
    folds: int | None = None,
    test: Any = None,
    answers: Any = None,
    ranking: bool = True,
    seed: int = 0,
    threads: int | None = None,
    ray: str | None = None,
) -> Evaluation:
    """Compare models, beside simple baselines, on ratings that they have not seen."""
    asked = _labelled(models)
    check_choice(split, folds)
    encoder, ratings = encode(data)
    if test is None:
        plan = plan_split(ratings, split, folds, seed)
    else:
        plan = plan_given(encoder, *read_test(test, answers))
    for note in plan.notes:
        notice(note)
    held_out = HeldOut.of(ratings, plan, seed)
    baselines = {
        name: model
        for name, model in BASELINES.items()
        if name not in asked and model not in asked.values()
    }
    everyone = asked | baselines
    jobs = [Job(fold, model, seed, threads) for model in everyone.values() for fold in plan.folds]
    finished = iter(_run(jobs, ratings, ray))
    by_model = {name: [next(finished) for _ in plan.folds] for name in everyone}
    outcomes, skipped = _sorted_out(by_model, asked)
    scores = score(outcomes, held_out, baselines.keys(), seed)
    return Evaluation(
        plan, held_out, scores, tastes(ratings, encoder.items.names), plan.notes + skipped
    )


def _run(jobs: list[Job], ratings: Pairs, ray: str | None) -> list[Outcome | MissingColumn]:
    # One at a time: each job fills the cores, and its times mean something only if it is alone.
    return [run_job(job, ratings) for job in jobs]


def _labelled(models: Models) -> dict[str, Model]:
    if isinstance(models, Mapping):
        found = {str(label): as_model(model) for label, model in models.items()}
    else:
        listed = (
            models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        )
        found = {}
        for model in map(as_model, listed):
            if model not in found.values():
                label = _label(model)
                found[f"{label} #{len(found) + 1}" if label in found else label] = model
    if not found:
        raise InputError("Name at least one model to evaluate. `starcast models` lists them.")
    return found


def _label(model: Model) -> str:
    """The name, with the plain settings that differ from their defaults."""
    changed = [
        f"{field.name}={value}"
        for field in dataclasses.fields(model)
        if isinstance(value := getattr(model, field.name), int | float | str)
        and value != field.default
    ]
    name = model.name.rpartition(".")[2]
    return f"{name}({', '.join(changed)})" if changed else name


def _sorted_out(
    by_model: dict[str, list[Outcome | MissingColumn]], asked: Iterable[str]
) -> tuple[dict[str, list[Outcome]], list[str]]:
    """The outcomes of the models that ran, and a note on each that could not."""
    missing = {
        name: result
        for name, results in by_model.items()
        for result in results
        if isinstance(result, MissingColumn)
    }
    if all(name in missing for name in asked):
        raise next(iter(missing.values()))
    notes = [f"Left out '{name}': {error}" for name, error in missing.items()]
    for note in notes:
        notice(note)
    outcomes = {
        name: [result for result in results if isinstance(result, Outcome)]
        for name, results in by_model.items()
        if name not in missing
    }
    return outcomes, notes

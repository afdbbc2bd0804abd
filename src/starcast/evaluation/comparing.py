"""From a data set and some models to an `Evaluation`."""

import dataclasses
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from starcast.data.dataset import Dataset
from starcast.data.encoding import Encoder, encode
from starcast.data.pairs import Pairs
from starcast.engines import Engine, connect
from starcast.errors import InputError
from starcast.evaluation.given import LEAK_NOTE, Exam, leaks, without_averages
from starcast.evaluation.held_out import HeldOut
from starcast.evaluation.jobs import Job, Outcome, run_job, visit_model
from starcast.evaluation.result import Evaluation, score
from starcast.evaluation.splitting import Plan, check_choice, plan_split
from starcast.evaluation.tastes import tastes
from starcast.models import as_model
from starcast.models.base import MissingColumn, Model, changes
from starcast.models.means import Means
from starcast.readers import as_dataset
from starcast.reporting import notice, without_repeats

if TYPE_CHECKING:
    from starcast.engines.ray import RayEngine

_SHRUNK_AWAY = 1e18
_UNRATED = "overall mean"  # Its lists show what the visit model does alone.
BASELINES = {
    _UNRATED: Means(user_shrinkage=_SHRUNK_AWAY, item_shrinkage=_SHRUNK_AWAY, sweeps=1),
    "item mean": Means(user_shrinkage=_SHRUNK_AWAY, sweeps=1),
    "means": Means(),
}

Models = Model | str | Iterable[Model | str] | Mapping[str, Model | str]


@dataclasses.dataclass(frozen=True, eq=False)
class _Prepared:
    encoder: Encoder
    ratings: Pairs
    plan: Plan


def evaluate(
    data: Any,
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
    """Compare models, beside simple baselines, on ratings that they have not seen.

    `data` is a `Dataset`, a frame or a path. `models` are names or `Model` values, or a mapping
    from labels to those. The split is by time unless `split`, `folds` or `test` asks for another.
    `answers` holds the ratings of a `test` that has none. `ranking=False` leaves out recall and
    NDCG. With `ray`, each model on each fold is one task of that cluster.
    """
    asked = _labelled(models)
    check_choice(split, folds, seed)
    is_given = test is not None or answers is not None
    if is_given and (split or folds):
        raise InputError("A given test set takes no split and no folds. Ask for one or the other.")
    data = as_dataset(data)
    exam = Exam.read(test, answers, data) if is_given else None
    with nullcontext() if ray is None else connect(ray, threads) as cluster, without_repeats():
        prepared, notes = _prepare(data, asked.values(), exam, split, folds, seed)
        plain = prepared[False]
        held_out = HeldOut.of(plain.ratings, plain.plan, seed)
        baselines = {
            k: m for k, m in BASELINES.items() if k not in asked and m not in asked.values()
        }
        listed = {*asked, _UNRATED} if ranking else set()
        by_model = _run(asked | baselines, listed, prepared, seed, threads, cluster)
    outcomes, skipped = _sorted_out(by_model, asked)
    scores = score(outcomes, held_out, baselines.keys(), seed)
    liked = tastes(plain.ratings, plain.encoder.items.names)
    return Evaluation(plain.plan, held_out, scores, liked, notes + skipped)


def _prepare(
    data: Dataset,
    models: Iterable[Model],
    exam: Exam | None,
    split: str | None,
    folds: int | None,
    seed: int,
) -> tuple[dict[bool, _Prepared], list[str]]:
    """The data and its split, by whether genders are guessed, and the notes on them."""

    def prepare(first_names: bool) -> _Prepared:
        encoder, ratings = encode(data, first_names=first_names)
        plan = exam.plan(encoder, ratings) if exam else plan_split(ratings, split, folds, seed)
        return _Prepared(encoder, ratings, plan)

    plain, notes = prepare(False), []
    if exam and leaks(plain.plan, plain.ratings):
        data, exam = without_averages(data), exam.without_averages()
        plain, notes = prepare(False), [LEAK_NOTE]
    notes += plain.plan.notes
    for note in notes:
        notice(note)
    # Guessed genders reach only the models that ask for them, as in `fit`.
    prepared = {False: plain}
    if any(model.uses_first_names for model in models):
        prepared[True] = prepare(True)
    return prepared, notes


def _run(
    models: dict[str, Model],
    listed: set[str],
    prepared: dict[bool, _Prepared],
    seed: int,
    threads: int | None,
    cluster: "RayEngine | None",
) -> dict[str, list[Outcome | MissingColumn]]:
    """Each model on each fold. Those that are `listed` have their lists scored too."""
    plain, engine = prepared[False], Engine(threads)
    visits = [
        visit_model(plain.ratings, fold, engine, seed) if listed else None
        for fold in plain.plan.folds
    ]
    jobs = [
        Job(fold, model, seed, 1 if cluster else threads, seen if name in listed else None)
        for name, model in models.items()
        for fold, seen in zip(prepared[model.uses_first_names].plan.folds, visits, strict=True)
    ]
    # Here, one at a time: each job fills the cores, and its times mean something only if alone.
    run = cluster.spread if cluster else Engine(1).map
    finished = iter(run(run_job, jobs, {key: one.ratings for key, one in prepared.items()}))
    return {name: [next(finished) for _ in visits] for name in models}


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
        f"{name}={value}"
        for name, value in changes(model).items()
        if isinstance(value, int | float | str | np.number)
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

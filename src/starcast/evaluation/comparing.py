"""From a data set and some models to an `Evaluation`."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from starcast.data.dataset import Dataset
from starcast.data.encoding import Encoder, encode
from starcast.data.pairs import Pairs
from starcast.engines import Engine
from starcast.errors import InputError
from starcast.evaluation.given import LEAK_NOTE, Exam, leaks, without_averages
from starcast.evaluation.held_out import HeldOut
from starcast.evaluation.jobs import Job, Outcome, run_job, visit_model
from starcast.evaluation.result import Evaluation, score
from starcast.evaluation.splitting import Plan, check_choice, plan_split
from starcast.evaluation.tastes import tastes
from starcast.models import as_model
from starcast.models.base import MissingColumn, Model
from starcast.models.means import Means
from starcast.reporting import notice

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

    `models` are names or `Model` values, or a mapping from labels to those. The split is by time
    unless `split`, `folds`, or `test` with its `answers` asks for another. `ranking=False` leaves
    out recall and NDCG.
    """
    asked = _labelled(models)
    check_choice(split, folds, seed)
    exam = None if test is None and answers is None else Exam.read(test, answers)
    if exam and (split or folds):
        raise InputError("A given test set takes no split and no folds. Ask for one or the other.")
    data = data if isinstance(data, Dataset) else Dataset(data)
    engine = Engine(threads)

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
    if any(model.uses_first_names for model in asked.values()):
        prepared[True] = prepare(True)

    held_out = HeldOut.of(plain.ratings, plain.plan, seed)
    baselines = {k: m for k, m in BASELINES.items() if k not in asked and m not in asked.values()}
    visits = [
        visit_model(plain.ratings, fold, engine, seed) if ranking else None
        for fold in plain.plan.folds
    ]
    jobs = [
        Job(fold, model, seed, threads, seen if name in asked or name == _UNRATED else None)
        for name, model in (asked | baselines).items()
        for fold, seen in zip(prepared[model.uses_first_names].plan.folds, visits, strict=True)
    ]
    finished = iter(_run(jobs, {key: one.ratings for key, one in prepared.items()}, ray))
    by_model = {name: [next(finished) for _ in visits] for name in asked | baselines}
    outcomes, skipped = _sorted_out(by_model, asked)
    scores = score(outcomes, held_out, baselines.keys(), seed)
    liked = tastes(plain.ratings, plain.encoder.items.names)
    return Evaluation(plain.plan, held_out, scores, liked, notes + skipped)


def _run(
    jobs: list[Job], ratings: dict[bool, Pairs], ray: str | None
) -> list[Outcome | MissingColumn]:
    # One at a time: each job fills the cores, and its times mean something only if it is alone.
    return Engine(1).map(run_job, jobs, ratings)


def _labelled(models: Models) -> dict[str, Model]:
    if isinstance(models, Mapping):
        found = {str(label): _model(model) for label, model in models.items()}
    else:
        listed = (
            models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        )
        found = {}
        for model in map(_model, listed):
            if model not in found.values():
                label = _label(model)
                found[f"{label} #{len(found) + 1}" if label in found else label] = model
    if not found:
        raise InputError("Name at least one model to evaluate. `starcast models` lists them.")
    return found


def _model(model: Model | str) -> Model:
    if not isinstance(model, Model | str):
        raise InputError(f"{model!r} is not a model. Give a name, or a value such as ALS(rank=8).")
    return as_model(model)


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

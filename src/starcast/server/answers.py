"""From questions to plain answers, all through the `Predictor`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_json

from starcast.errors import InputError
from starcast.models.capabilities import PosteriorModel
from starcast.predictor import Predictor
from starcast.reporting import logger
from starcast.server.schemas import (
    MOST_ATTRIBUTES,
    ExplainQuestion,
    Pair,
    PredictQuestion,
    RecommendQuestion,
)

Answer = dict[str, Any]

FAULTS = (Exception, pl.exceptions.PanicException)  # Polars' panic is no Exception.

_notices: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def _divert(record: logging.LogRecord) -> bool:
    if (kept := _notices.get()) is not None:
        kept.append(record.getMessage())
    return kept is None


logger.addFilter(_divert)


@contextmanager
def kept_notices() -> Iterator[list[str]]:
    """Notices name people and concern the one who asked, so they stay out of the log."""
    kept: list[str] = []
    token = _notices.set(kept)
    try:
        yield kept
    finally:
        _notices.reset(token)


def as_json(answer: Callable[..., Answer], *arguments: Any) -> bytes:
    with kept_notices() as notices:
        found = answer(*arguments)
    found |= {"notices": notices} if notices else {}
    return b"{%b}" % b",".join(to_json(key) + b":" + _json(found[key]) for key in found)


def _json(value: Any) -> bytes:
    """Polars writes a large frame several times sooner, and without holding the GIL."""
    if isinstance(value, pl.DataFrame):
        return value.write_json().encode()
    return to_json(value, inf_nan_mode="null")


def pair_frame(pairs: list[Pair]) -> pl.DataFrame:
    dated = any(pair.get("time") is not None for pair in pairs)
    names = ["user", "item", "time"] if dated else ["user", "item"]
    cells = {name: [pair.get(name) for pair in pairs] for name in names}
    texts = {name: [None if c is None else str(c) for c in cells[name]] for name in names}
    return pl.DataFrame(texts, dict.fromkeys(names, pl.String))


def predict(predictor: Predictor, question: PredictQuestion) -> Answer:
    options = _options(question)
    return {"predictions": predictor.predict(pair_frame(options.pop("pairs")), **options)}


def recommend(predictor: Predictor, question: RecommendQuestion) -> Answer:
    return {"recommendations": predictor.recommend(**_options(question))}


def explain(predictor: Predictor, question: ExplainQuestion) -> Answer:
    return predictor.explain(**_options(question)).to_dict()


def search(predictor: Predictor, text: str, n: int) -> Answer:
    return {"items": predictor.search(text, n)}


def describe(predictor: Predictor) -> Answer:
    encoder = predictor.encoder
    return {
        "model": predictor.model.name,
        "ratings": len(predictor.history.rating),
        "users": int(np.count_nonzero(encoder.users.counts)),
        "items": len(encoder.items.ids),
        "low": float(encoder.scale.low),
        "high": float(encoder.scale.high),
        "levels": encoder.scale.levels.tolist(),
        "categories": predictor.categories(),
        "personal": isinstance(predictor.model, PosteriorModel),
    }


def warm_up(predictor: Predictor) -> None:
    """Ask each kind of question once, which loads the kernels and builds the lookups."""
    encoder, personal = predictor.encoder, describe(predictor)["personal"]
    user, item = (r.ids.values[int(r.counts.argmax())] for r in (encoder.users, encoder.items))
    predictor.predict([(user, item)])
    predictor.search("", 1)
    predictor.recommend(user, probabilities=personal, include_rated=True, include_closed=True)
    if personal:
        rated = {item: encoder.scale.high}
        predictor.recommend(rated=rated, include_rated=True, include_closed=True)
        predictor.explain(user, item, rated=rated)


def _options(question: Any) -> dict[str, Any]:
    """A question's fields are the predictor's arguments."""
    return vars(question) | {"users": _table(question.users), "items": _table(question.items)}


def _table(rows: list[dict[str, Any]] | None) -> list[dict[str, Any]] | None:
    """Every key becomes a column for every row, so a small body could make a huge table."""
    if len({key for row in rows or () for key in _keys(row)}) > MOST_ATTRIBUTES:
        raise InputError(
            f"A table holds at most {MOST_ATTRIBUTES} different attributes. "
            "Send only those that the training tables had."
        )
    return rows or None


def _keys(row: dict[str, Any], within: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for key, value in row.items():
        yield (*within, key)
        if isinstance(value, dict):
            yield from _keys(value, (*within, key))

"""Scores small requests that arrive together as one batch, which costs about as much as one."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import compress, islice

import polars as pl
from pydantic_core import from_json, to_json

from starcast.predictor import Predictor
from starcast.server import answers
from starcast.server.schemas import Pair, PredictQuestion
from starcast.server.watching import WatchedModel

_MOST_PAIRS_TO_SHARE = 16


def can_share(question: PredictQuestion) -> bool:
    """Whether the answer depends on nothing but each pair's two ids."""
    return (
        0 < len(question.pairs) <= _MOST_PAIRS_TO_SHARE
        and not (question.users or question.items or question.rated)
        and all(map(_is_plain, question.pairs))
    )


def _is_plain(pair: Pair) -> bool:
    """An id such as 7.0 is read as 7 only if its whole column looks that way."""
    ids = pair.get("user"), pair["item"]
    return "time" not in pair and not any(id_ is None or str(id_).endswith(".0") for id_ in ids)


class Batcher:
    """No request waits for company: a batch is whatever came while the last one was scored."""

    def __init__(self, model: WatchedModel, probabilities: bool) -> None:
        self._model, self._probabilities = model, probabilities
        # A thread of its own, so that large requests cannot hold the small ones up.
        self._thread = ThreadPoolExecutor(1, "starcast-batches")
        self._waiting: list[tuple[PredictQuestion, asyncio.Future[bytes | None]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, question: PredictQuestion) -> bytes | None:
        """The answer's JSON, or None for a question that must be asked on its own."""
        future: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await future

    async def _work(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            questions = [question for question, _ in batch]
            try:
                found = await asyncio.get_running_loop().run_in_executor(
                    self._thread, together, self._model.predictor, questions, self._probabilities
                )
            except answers.FAULTS:  # Asked alone, each meets it again only if it is its own.
                found = [None] * len(batch)
            for (_, future), answer in zip(batch, found, strict=True):
                if not future.done():
                    future.set_result(answer)


def together(
    predictor: Predictor, questions: list[PredictQuestion], probabilities: bool
) -> list[bytes | None]:
    """One answer for each question; None wherever company could have changed what is said."""
    pairs = answers.pair_frame([pair for question in questions for pair in question.pairs])
    with answers.kept_notices() as notices:
        frame = predictor.predict(pairs, probabilities=probabilities)
    if notices:
        return [None] * len(questions)
    rows = from_json(frame.write_json())  # The very digits of an answer given alone.
    # Swapped ids are refused on their own, but would pass for newcomers in a crowd.
    swapped = _items_among([row["user"] for row in rows if row["segment"] == "both-new"], predictor)
    remaining = iter(rows)
    shares = [list(islice(remaining, len(question.pairs))) for question in questions]
    return [
        None if any(row["user"] in swapped for row in share) else to_json({"predictions": share})
        for share in shares
    ]


def _items_among(ids: list[str], predictor: Predictor) -> set[str]:
    if not ids:
        return set()
    found = predictor.encoder.items.ids.find(pl.Series(ids, dtype=pl.String))
    return set(compress(ids, found >= 0))

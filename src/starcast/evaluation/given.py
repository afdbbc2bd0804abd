"""A test set that comes with its own answers."""

import copy
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from starcast.arrays import Floats
from starcast.data.columns import Borrowed, NoSuchColumn
from starcast.data.dataset import Dataset, PairTable
from starcast.data.encoding import Encoder, Ids
from starcast.data.pairs import Pairs, Side
from starcast.data.published import rounding_of
from starcast.data.roles import PUBLISHED_COUNT, PUBLISHED_MEAN
from starcast.errors import InputError
from starcast.evaluation.splitting import Given, Plan

Tables = TypeVar("Tables", Dataset, PairTable)

_FEWEST_TO_SHOW_A_LEAK = 20
_NEEDS_BOTH = (
    "A test set needs both its pairs and their answers: give --test one table of users, items and "
    "ratings, or add --answers FILE (in Python, test= and answers=)."
)
LEAK_NOTE = (
    "The published averages contain the test set's own ratings, which would give the answers "
    "away. They are left out of this evaluation."
)


@dataclass(frozen=True, eq=False)
class Exam:
    """Pairs and their true ratings, row for row."""

    table: PairTable
    answers: Floats

    @classmethod
    def read(cls, test: Any, answers: Any, like: Dataset) -> "Exam":
        """The test set may use the column names and the date order that `like` was read with."""
        from starcast.readers import read_answers, read_pairs

        if isinstance(test, Dataset):
            if answers is not None:
                raise InputError("The test set has its own ratings. Leave out the answers.")
            table = PairTable(test.ratings, test.users, test.items)
            return cls(table, test.ratings["rating"].to_numpy())
        is_path, named = isinstance(test, str | os.PathLike), Borrowed(like.named)
        is_several = isinstance(test, PairTable) or (is_path and Path(test).expanduser().is_dir())
        if test is None or (answers is None and is_several):
            raise InputError(_NEEDS_BOTH)
        table = test
        if not isinstance(test, PairTable):
            reader = read_pairs if is_path else PairTable
            table = reader(test, columns=named, date_order=like.date_order)
        if isinstance(answers, list | tuple) or np.ndim(answers) == 1:
            answers = pl.DataFrame({"rating": list(answers)}, strict=False)
        try:
            found = read_answers(test if answers is None else answers, named)
        except NoSuchColumn as error:
            raise InputError(f"{error} {_NEEDS_BOTH}") if answers is None else error from None
        _check_rows(table.pairs, found)
        return cls(table, found["rating"].to_numpy())

    def plan(self, encoder: Encoder, ratings: Pairs) -> Plan:
        table = self.table
        pairs = encoder.pairs(table.pairs, table.users, table.items)
        users = Ids.among(table.pairs["user"]).find(table.pairs["user"])
        given = Given(pairs, self.answers, users)
        return Plan("given", "the given test set", [given], _doubts(given, ratings))

    def without_averages(self) -> "Exam":
        return replace(self, table=without_averages(self.table))


def without_averages(tables: Tables) -> Tables:
    tables = copy.copy(tables)
    tables.users = tables.users.drop(PUBLISHED_MEAN, strict=False)
    tables.items = tables.items.drop(PUBLISHED_MEAN, strict=False)
    return tables


def leaks(plan: Plan, ratings: Pairs) -> bool:
    """Whether the published averages were worked out with the test ratings among them."""
    return any(
        _gives_away(side, fold.answers, trained.sums(ratings.rating))
        for fold in plan.folds
        if isinstance(fold, Given)
        for side, trained in ((fold.pairs.users, ratings.users), (fold.pairs.items, ratings.items))
    )


def _gives_away(side: Side, answers: Floats, trained_totals: Floats) -> bool:
    """Where a published count is that of the training and test ratings together, is the published
    mean theirs too, far more often than with another entity's answers?"""
    _, first, entity = np.unique(side.index, return_index=True, return_inverse=True)
    tested = np.bincount(entity)
    counts = side.take(side.counts)[first] + tested
    published = side.number(PUBLISHED_MEAN)[first]
    whole = (side.number(PUBLISHED_COUNT)[first] == counts) & ~np.isnan(published)
    totals, tolerance = side.take(trained_totals)[first], rounding_of(published) + 1e-6

    def misses(test_means: Floats) -> int:
        pooled = (totals[whole] + test_means * tested[whole]) / counts[whole]
        return int(np.sum(np.abs(pooled - published[whole]) > tolerance))

    means = (np.bincount(entity, answers) / tested)[whole]
    return misses(np.roll(means, 1)) > max(4 * misses(means), _FEWEST_TO_SHOW_A_LEAK)


def _check_rows(pairs: pl.DataFrame, answers: pl.DataFrame) -> None:
    remedy = "Give one answer for each pair, in the same order."
    if len(pairs) != len(answers):
        raise InputError(f"There are {len(pairs):,} pairs but {len(answers):,} answers. {remedy}")
    for column in ("user", "item", "review_id"):
        if column in pairs and column in answers:
            asked, answered = pairs[column].cast(pl.String), answers[column].cast(pl.String)
            if len(unlike := asked.ne_missing(answered).arg_true()):
                row = unlike[0]
                raise InputError(
                    f"Answer {row + 1:,} is for the {column} {answered[row]!r}, but pair "
                    f"{row + 1:,} has {asked[row]!r}. {remedy}"
                )


def _doubts(given: Given, ratings: Pairs) -> list[str]:
    """Signs that the test set is not what it is meant to be."""

    def keys(pairs: Pairs) -> np.ndarray:
        return (pairs.users.index.astype(np.int64) << 32) + pairs.items.index

    notes, scale = [], ratings.scale
    if repeated := np.isin(keys(given.pairs), keys(ratings)).sum():
        notes.append(
            f"{repeated:,} of the {len(given.pairs):,} test pairs are also rated in the training "
            "data. Unless they are later ratings, the errors are too low."
        )
    if outside := (scale.clip(given.answers) != given.answers).sum():
        notes.append(
            f"{outside:,} of the answers lie outside the training data's scale, {scale.low:g} to "
            f"{scale.high:g}, where no prediction can reach them."
        )
    return notes

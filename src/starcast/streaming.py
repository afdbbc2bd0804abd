"""Predictions and lists a bounded piece at a time, on this machine or on a Ray cluster."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import polars as pl

from starcast import ranking
from starcast.cluster import pieces
from starcast.cluster.source import opened
from starcast.data.cleaning import clean_pairs
from starcast.data.columns import ROLES, Named
from starcast.data.dataset import PairTable
from starcast.data.raw import RawTable
from starcast.data.times import UnsettledOrderError
from starcast.engines import Engine, connect
from starcast.errors import InputError
from starcast.predictor import Predictor
from starcast.ranking.lists import Plan
from starcast.readers.table import Parts, load

PIECE_ROWS = 500_000
BLOCKS_A_TASK = 8


def predict(
    predictor: Predictor,
    path: str | os.PathLike[str],
    *,
    users: Any = None,
    items: Any = None,
    columns: Named | None = None,
    date_order: str | None = None,
    probabilities: bool = False,
    rated: Mapping[Any, float] | None = None,
    ray: str | None = None,
) -> Iterator[pl.DataFrame]:
    """`predictor.predict(read_pairs(path))` as one or more consecutive frames."""
    with ExitStack() as stack:
        threads = predictor.engine.threads
        cluster = None if ray is None else stack.enter_context(connect(ray, threads))
        source = stack.enter_context(opened(path, "pairs", users, items, columns))
        found, roles = source.found, source.roles(ROLES[bool(rated) : 2])
        table = _Pairs(found.main, roles, columns, date_order, bool(rated), found.notices)
        cut = table.pieces()
        first = table.clean(next(cut), *source.described(roles))
        # Workers read Parquet for themselves. Other formats can only be read in turn.
        is_direct = cluster and source.workers_can_read
        jobs = chain([first], cut if is_direct else map(table.clean, cut))
        request = _Request(first.users, first.items, probabilities, rated)
        del first
        if cluster:
            reader = table if is_direct else None
            frames = cluster.stream(_predict, jobs, _serial(predictor), request, reader)
        else:
            frames = (_predict(job, predictor, request, None) for job in jobs)
        yield from _of_one_user(frames) if rated else frames


def recommend_all(
    predictor: Predictor, n: int = 10, *, ray: str | None = None, **filters: Any
) -> Iterator[pl.DataFrame]:
    """`predictor.recommend_all(n, **filters)`, on a cluster if `ray` names one."""
    if ray is None:
        yield from predictor.recommend_all(n, **filters)
        return
    with connect(ray, predictor.engine.threads) as cluster:
        plan = ranking.plan_lists(predictor, n, **filters)
        blocks = ranking.user_blocks(predictor, plan)
        jobs = [blocks[at : at + BLOCKS_A_TASK] for at in range(0, len(blocks), BLOCKS_A_TASK)]
        yield from cluster.stream(_recommend, jobs, _serial(predictor), plan)


@dataclass(eq=False)
class _Pairs:
    """A table of pairs, cleaned a piece at a time as `read_pairs` cleans it whole."""

    parts: Parts
    roles: dict[str, str]
    columns: Named | None
    date_order: str | None
    user_optional: bool
    notices: list[str]
    said: set[str] = field(default_factory=set)

    def pieces(self) -> Iterator[Parts]:
        for part in self.parts:
            part.keeps_empty_rows = True
        return pieces.in_turn(self.parts, list(self.roles.values()), PIECE_ROWS)

    def clean(self, piece: Parts, *described: RawTable | None) -> PairTable:
        raw = self._load(piece)
        raw.notices = [m for m in (*self.notices, *raw.notices) if m not in self.said]
        try:
            table = PairTable(
                raw,
                *described,
                columns=self.columns,
                date_order=self.date_order,
                user_optional=self.user_optional,
            )
        except UnsettledOrderError:
            if self.date_order or not self._order_shown:
                raise
            return replace(self, date_order=self._order_shown).clean(piece, *described)
        self.said.update(table.notices)
        return table

    def _load(self, piece: Parts) -> RawTable:
        return load(piece, list(self.roles.values()))

    @cached_property
    def _order_shown(self) -> str | None:
        """Whether the day or the month comes first, if any piece can tell."""
        for raw in map(self._load, self.pieces()):
            try:
                shown = clean_pairs(raw, self.roles, None)
            except UnsettledOrderError:
                continue
            for order, other in ("dmy", "mdy"), ("mdy", "dmy"):
                if not shown.equals(clean_pairs(raw, self.roles, other)):
                    return order
        return None


@dataclass(frozen=True, eq=False)
class _Request:
    users: pl.DataFrame
    items: pl.DataFrame
    probabilities: bool
    rated: Mapping[Any, float] | None


def _predict(job: Any, predictor: Predictor, request: _Request, source: _Pairs | None) -> Any:
    table = source.clean(job) if source and not isinstance(job, PairTable) else job
    table.users, table.items = request.users, request.items
    return predictor.predict(table, probabilities=request.probabilities, rated=request.rated)


def _recommend(blocks: list[range], predictor: Predictor, plan: Plan) -> pl.DataFrame:
    return pl.concat([ranking.recommend_block(block, predictor, plan) for block in blocks])


def _serial(predictor: Predictor) -> Predictor:
    """A worker has one core."""
    return replace(predictor, engine=Engine(1))


def _of_one_user(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """`predict` checks each piece, but not that they all have the same user."""
    seen: set[str | None] = set()
    for frame in frames:
        seen.update(frame["user"].head(1))
        if len(seen) > 1:
            raise InputError(
                "Own ratings belong to one person, but the pairs have several users. "
                "Give pairs of one user, or a table of items alone."
            )
        yield frame

"""Training data on a cluster. This process gets one row per user and per item, and no rating."""

import os
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from starcast.cluster import pieces, ratings
from starcast.cluster.source import opened
from starcast.data.dataset import SIDES, Dataset
from starcast.data.encoding import Encoder, Ids, Roster, gendered
from starcast.data.raw import RawTable, counted
from starcast.data.scale import Scale
from starcast.data.sharded import Sharded, ShardedSide, moments
from starcast.data.shards import boundaries
from starcast.errors import InputError
from starcast.models.base import Model
from starcast.reporting import notice

if TYPE_CHECKING:
    from starcast.engines.ray import Handle, RayEngine

PIECE_ROWS = 1_000_000
# Each piece sends a run of rows to each shard. Ray passes runs under 100 kB through this
# process, so there must not be too many.
_MOST_PIECES = 128
_MOST_NOTICES = 10


def shipped(train: Sharded, engine: "RayEngine") -> Sharded:
    """Ratings that this process holds, handed to the cluster."""
    users, items = (replace(s, shards=engine.place(s.shards)) for s in (train.users, train.items))
    return Sharded(users, items, train.scale)


def read_on_workers(
    path: str | os.PathLike[str], model: Model, engine: "RayEngine", users: Any, items: Any,
    **options: Any,
) -> tuple[Encoder, Sharded] | None:  # fmt: skip
    """What `read` and `encode` give for Parquet parts, or None for any other format."""
    with opened(path, "ratings", users, items, options["columns"]) as source:
        if not source.workers_can_read:
            return None
        found, roles = source.found, source.roles((*SIDES, "rating"))
        described = source.described(roles)
    cut = pieces.cut(found.main, PIECE_ROWS, _MOST_PIECES)
    parts = engine.keep(ratings.read, engine.place(cut), options)
    summaries = engine.map(ratings.summary, parts)
    if not any(len(one.distinct) for one in summaries):
        raise InputError(f"{path} has no usable ratings. Check how it was exported.")
    _announce([*found.notices, *(message for one in summaries for message in one.notices)])
    ends = min(one.scale[0] for one in summaries), max(one.scale[1] for one in summaries)
    tallies = [
        engine.reduce(ratings.add_tallies, engine.keep(ratings.tally, parts, side))
        for side in range(2)
    ]
    tables = _clean_tables(described, tallies, roles, ends, options["date_order"])
    if model.uses_first_names:
        tables[0] = gendered(tables[0])
    ids = [Ids.among(t["id"], table.to_series()) for t, table in zip(tallies, tables, strict=True)]
    counts = np.zeros(len(ids[0]), np.int64)
    counts[ids[0].find(tallies[0]["id"])] = tallies[0]["count"].to_numpy()
    by_user = _regrouped(engine, parts, counts, ratings.split_part, ratings.join_parts, *ids)
    del parts, tallies  # The cluster frees what no handle points to.
    shards, sums = _both_sides(by_user, counts, len(ids[1]), engine, str(path))
    distinct = np.concatenate([one.distinct for one in summaries])
    scale = Scale.of(*ends, distinct, int(sums[0][:, 0].sum()))
    user, item = (
        Roster.learn(*side, scale, model.uses_attributes)
        for side in zip(SIDES, ids, tables, sums, strict=True)
    )
    user_side = ShardedSide(user.attributes, user.counts, shards[0])
    item_side = ShardedSide(item.attributes, item.counts, shards[1])
    return Encoder(user, item, scale, model.uses_first_names), Sharded(user_side, item_side, scale)


def _announce(messages: list[str]) -> None:
    distinct = list(dict.fromkeys(messages))
    for message in distinct[:_MOST_NOTICES]:
        notice(message)
    if len(distinct) > _MOST_NOTICES:
        notice(f"The other parts gave {counted(len(distinct) - _MOST_NOTICES, 'more notice')}.")


def _clean_tables(
    described: tuple[RawTable | None, RawTable | None],
    tallies: list[pl.DataFrame],
    roles: dict[str, str],
    scale: tuple[float, float],
    date_order: str | None,
) -> list[pl.DataFrame]:
    """The user and item tables, checked against a stand-in for the ratings that has every id."""
    rows = np.arange(max(map(len, tallies)))
    names = {role: roles[role] for role in (*SIDES, "rating")}
    columns = [*(t["id"].gather(rows % len(t)) for t in tallies), np.full(len(rows), scale[0])]
    stand_in = pl.DataFrame(dict(zip(names.values(), columns, strict=True)))
    data = Dataset(stand_in, *described, columns=names, scale=scale, date_order=date_order)
    return [data.users, data.items]


def _both_sides(
    by_user: list["Handle"], expected: np.ndarray, items: int, engine: "RayEngine", name: str
) -> tuple[list[list["Handle"]], list[np.ndarray]]:
    """The shards and the moments of the users, then of the items."""
    user_sums = np.concatenate(engine.map(moments, by_user))
    counts = user_sums[:, 0].astype(np.int64)
    if repeats := int(expected.sum() - counts.sum()):
        notice(f"{name}: collapsed {counted(repeats, 'duplicate row')} found in different parts.")
        if boundaries(counts) != boundaries(expected):
            by_user = _regrouped(engine, by_user, counts, ratings.split_by_own, ratings.join)
    counts = engine.reduce(ratings.add_counts, engine.keep(ratings.count_others, by_user, items))
    by_item = _regrouped(engine, by_user, counts, ratings.split_by_other, ratings.join)
    return [by_user, by_item], [user_sums, np.concatenate(engine.map(moments, by_item))]


def _regrouped(
    engine: "RayEngine",
    held: list["Handle"],
    counts: np.ndarray,
    split: Any,
    join: Any,
    *shared: Any,
) -> list["Handle"]:
    cuts = boundaries(counts)
    spans = [range(start, stop) for start, stop in pairwise(cuts)]
    return engine.shuffle(split, held, (cuts, *shared), join, spans)

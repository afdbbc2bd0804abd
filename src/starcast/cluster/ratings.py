"""What the workers do to turn pieces of a table into shards.

    piece --read--> Part --by_user--> runs of rows --join--> user shards
    user shard --by_item--> runs of rows --join--> item shards

Every sort is stable and runs are joined in the table's order, so the shards are the very ones
that `Sharded.of` cuts from the whole table.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from starcast.arrays import Floats, Ints
from starcast.data.dataset import SIDES, Dataset
from starcast.data.encoding import Ids, days
from starcast.data.raw import counted
from starcast.data.scale import MOST_LEVELS
from starcast.data.shards import Shard
from starcast.readers import loading
from starcast.readers.table import Parts


class Run(NamedTuple):
    """Ratings on their way to the shard that holds `own`."""

    own: Ints
    other: Ints
    rating: Floats
    time: Floats


class Summary(NamedTuple):
    scale: tuple[float, float]
    distinct: Floats  # Enough of the ratings' values to tell whether they are levels.
    notices: list[str]


@dataclass(frozen=True, eq=False)
class Part:
    """A clean piece, with its users and items numbered among its own."""

    ratings: Run
    ids: list[pl.Series]  # Of the users, then the items.
    summary: Summary


def read(piece: Parts, options: dict[str, Any]) -> Part:
    raw, roles = loading.load_ratings(piece, options["columns"])
    if raw.frame.drop_nulls([roles[role] for role in (*SIDES, "rating")]).is_empty():
        raw.note(f"set aside {counted(len(raw.frame), 'row')} with an empty id or rating.")
        return _nothing(raw.notices)  # Alone it would be refused, but other pieces may have rows.
    data = Dataset(raw, **options)
    table, stars = data.ratings, data.ratings["rating"]
    users, items = (Ids.among(table[side]) for side in SIDES)
    rating = stars.to_numpy().astype(np.float32)
    rows = Run(users.find(table["user"]), items.find(table["item"]), rating, days(table))
    distinct = stars.unique().head(MOST_LEVELS + 1).to_numpy()
    return Part(rows, [users.values, items.values], Summary(data.scale, distinct, data.notices))


def _nothing(notices: list[str]) -> Part:
    rows = Run(*(np.empty(0, kind) for kind in (np.int32, np.int32, np.float32, float)))
    nobody = pl.Series("id", [], pl.String)
    return Part(rows, [nobody, nobody], Summary((np.inf, -np.inf), np.empty(0), notices))


def summary(part: Part) -> Summary:
    return part.summary


def tally(part: Part, side: int) -> pl.DataFrame:
    """The ids of one side, and the number of ratings of each."""
    return pl.DataFrame({"id": part.ids[side], "count": np.bincount(part.ratings[side])})


def add_tallies(*tallies: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(tallies).group_by("id").sum()


def count_others(shard: Shard, size: int) -> Ints:
    return np.bincount(shard.other, minlength=size)


def add_counts(*counts: Ints) -> Ints:
    return np.sum(counts, axis=0)


def split_part(part: Part, cuts: list[int], users: Ids, items: Ids) -> list[Run]:
    rows = part.ratings
    user, item = users.find(part.ids[0])[rows.own], items.find(part.ids[1])[rows.other]
    return _split(Run(user, item, rows.rating, rows.time), cuts)


def split_by_own(shard: Shard, cuts: list[int]) -> list[Run]:
    return _split(Run(shard.own, shard.other, shard.rating, shard.time), cuts)


def split_by_other(shard: Shard, cuts: list[int]) -> list[Run]:
    return _split(Run(shard.other, shard.own, shard.rating, shard.time), cuts)


def _split(rows: Run, cuts: list[int]) -> list[Run]:
    place = np.repeat(np.arange(len(cuts) - 1, dtype=np.int16), np.diff(cuts))[rows.own]
    order = np.argsort(place, kind="stable")
    ends = np.searchsorted(place[order], np.arange(len(cuts)))
    return [Run(*(column[order[a:b]] for column in rows)) for a, b in pairwise(ends)]


def join(entities: range, *runs: Run) -> Shard:
    """Runs that each have `other` ascending, and follow one another in it."""
    return Shard.of(*_end_to_end(runs), len(entities), entities.start)


def join_parts(users: range, *runs: Run) -> Shard:
    """Runs in the table's order. A row that repeats one of another piece is dropped."""
    rows = _end_to_end(runs)
    by_item = Shard.of(rows.other, rows.own, rows.rating, rows.time, rows.other.max(initial=0) + 1)
    shard = join(users, Run(by_item.other, by_item.own, by_item.rating, by_item.time))
    return _without_repeats(shard)


def _end_to_end(runs: tuple[Run, ...]) -> Run:
    return Run(*map(np.concatenate, zip(*runs, strict=True)))


def _without_repeats(shard: Shard) -> Shard:
    own = shard.own
    follows = np.flatnonzero((own[1:] == own[:-1]) & (shard.other[1:] == shard.other[:-1]))
    if not len(follows):
        return shard
    suspects, keep = np.union1d(follows, follows + 1), np.ones(len(own), bool)
    rows = pl.DataFrame([c[suspects] for c in (own, shard.other, shard.rating, shard.time)])
    keep[suspects] = rows.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
    return shard.where(keep)

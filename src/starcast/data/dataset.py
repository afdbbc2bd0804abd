"""Validated tables: the ratings to learn from, and the pairs to predict."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl

from starcast.data.cells import as_id
from starcast.data.cleaning import Scale, checked_scale, clean_pairs, clean_ratings, vote_columns
from starcast.data.columns import Named, find_columns
from starcast.data.entities import clean_entities, means_on_scale
from starcast.data.raw import RawTable, as_raw, counted
from starcast.data.roles import PUBLISHED_MEAN
from starcast.data.times import DATE_ORDERS
from starcast.errors import InputError
from starcast.reporting import notice

__all__ = ["Dataset", "PairTable", "as_id", "entity_table"]

SIDES = ("user", "item")
_NOBODY = {side: pl.DataFrame(schema={side: pl.String}) for side in SIDES}
_NO_RATINGS = pl.DataFrame(schema={"user": pl.String, "item": pl.String, "rating": pl.Float64})


def entity_table(frame: Any, side: str) -> pl.DataFrame:
    """Clean one table of user or item attributes. `side` is "user" or "item"."""
    if frame is None:
        return _NOBODY[side].clone()
    raw = as_raw(frame, f"The {side} table")
    table = clean_entities(raw, side)
    for message in raw.notices:
        notice(message)
    return table


class _Tables:
    """What ratings and pairs share: attribute tables, and an account of how all were read."""

    users: pl.DataFrame
    items: pl.DataFrame

    def __init__(self, columns: Named | None, date_order: str | None) -> None:
        if date_order is not None and date_order not in DATE_ORDERS:
            raise InputError(f"The date order must be 'dmy' or 'mdy', not {date_order!r}.")
        self.named, self.date_order = dict(columns or {}), date_order  # As they were given.
        self.notices: list[str] = []
        self.sources: dict[str, str] = {}  # The file or frame behind each table.
        self.columns: dict[str, str] = {}  # The source's name for user, item, rating and time.

    def table(self, side: str) -> pl.DataFrame:
        return self.users if side == "user" else self.items

    @staticmethod
    def _raw_entities(*tables: Any) -> dict[str, RawTable]:
        given = zip(SIDES, tables, strict=True)
        return {side: as_raw(t, f"The {side} table") for side, t in given if t is not None}

    def _entities(self, raws: dict[str, RawTable]) -> list[pl.DataFrame]:
        return [
            clean_entities(raws[side], side, self.columns.get(side), self.date_order)
            if side in raws
            else _NOBODY[side].clone()
            for side in SIDES
        ]

    def _announce(self, main: dict[str, RawTable], described: dict[str, RawTable]) -> None:
        raws = main | {f"{side}s": raw for side, raw in described.items()}
        self.sources = {kind: raw.name for kind, raw in raws.items()}
        self.notices = [message for raw in raws.values() for message in raw.notices]
        for message in self.notices:
            notice(message)


class Dataset(_Tables):
    """Ratings, with what is known of the users and the items.

    Each table is a pandas, Polars or Arrow frame, a dict of columns or a list of rows. Columns
    are found by their usual names, or by `columns`, such as `{"user": "Customer"}`. `scale` is
    (lowest, highest), and `date_order` is "dmy" or "mdy". `ratings` may be None for an update
    that only describes users or items.
    """

    def __init__(
        self,
        ratings: Any,
        users: Any = None,
        items: Any = None,
        *,
        columns: Named | None = None,
        scale: Sequence[float] | None = None,
        date_order: str | None = None,
    ) -> None:
        super().__init__(columns, date_order)
        ends = checked_scale(scale)
        self.ratings = _NO_RATINGS.clone()
        self.unused_columns: list[str] = []
        raw = None if ratings is None else as_raw(ratings, "The ratings table")
        if raw:
            self._find_columns(raw, columns)
        described = self._raw_entities(users, items)
        # Most steps of cleaning use one core, so the ratings go on beside the other tables.
        with ThreadPoolExecutor(1) as helper:
            if raw:
                cleaning = helper.submit(clean_ratings, raw, self.columns, ends, date_order)
            self.users, self.items = self._entities(described)
            if raw:
                self.ratings, ends = cleaning.result()
        self.scale: Scale = ends or (1.0, 5.0)
        self._means = {
            side: self.table(side).select(side, PUBLISHED_MEAN)
            for side in SIDES
            if PUBLISHED_MEAN in self.table(side)
        }
        if ends:
            self.users, self.items = (means_on_scale(t, ends) for t in (self.users, self.items))
        for side, table in described.items():
            self._note_coverage(side, table)
        self._announce({"ratings": raw} if raw else {}, described)

    def _find_columns(self, raw: RawTable, columns: Named | None) -> None:
        names = raw.frame.columns
        if not names:
            raise InputError(f"{raw.name} is empty, so there are no ratings.")
        self.columns = find_columns(names, columns, raw.name, ("user", "item", "rating"))
        used = {*self.columns.values(), *vote_columns(names)}
        self.unused_columns = [name for name in (*names, *raw.unread) if name not in used]

    def table_on_scale(self, side: str, scale: Scale) -> pl.DataFrame:
        """The table for a model's scale, of which the few ratings of an update show only a part."""
        table = self.table(side)
        if side in self._means and PUBLISHED_MEAN in table:
            table = table.update(self._means[side], side)
        return means_on_scale(table, scale)

    def coverage(self, side: str) -> tuple[int, int]:
        """How many users or items with ratings have a row in their table, and of how many."""
        rated = self.ratings[side].hash().unique()
        return int(rated.is_in(self.table(side)[side].hash().implode()).sum()), len(rated)

    def _note_coverage(self, side: str, raw: RawTable) -> None:
        ids = self.table(side)[side]
        described, rated = self.coverage(side)
        if described == rated or ids.is_empty():
            return
        message = f"describes {described:,} of the {counted(rated, side)} with ratings."
        if described < rated / 2:
            absent = self.ratings[side].filter(~self.ratings[side].is_in(ids.implode()))[0]
            message += f" Do the ids match? The ratings have {absent!r}, this table {ids[0]!r}."
        raw.note(message)

    def __repr__(self) -> str:
        users, items = (counted(self.ratings[side].n_unique(), side) for side in SIDES)
        return (
            f"<Dataset: {counted(self.ratings.height, 'rating')} from {self.scale[0]:g} to "
            f"{self.scale[1]:g} by {users} of {items}, "
            f"{'with' if 'time' in self.ratings else 'without'} times; "
            f"{counted(self.users.width - 1, 'user attribute')}, "
            f"{counted(self.items.width - 1, 'item attribute')}>"
        )


class PairTable(_Tables):
    """Pairs to predict, in their order, with what is known of the newcomers among them.

    Takes what `Dataset` takes, or a list of (user, item) tuples. No row is dropped or moved.
    """

    def __init__(
        self,
        pairs: Any,
        users: Any = None,
        items: Any = None,
        *,
        columns: Named | None = None,
        date_order: str | None = None,
        user_optional: bool = False,
    ) -> None:
        super().__init__(columns, date_order)
        raw = as_raw(pairs, "The pairs table")
        if not raw.frame.width:
            raw.frame = _NO_RATINGS
        required = ("item",) if user_optional else SIDES
        self.columns = find_columns(
            raw.frame.columns, columns, raw.name, required, ("user", "time")
        )
        self.pairs = clean_pairs(raw, self.columns, date_order, user_optional)
        described = self._raw_entities(users, items)
        self.users, self.items = self._entities(described)
        for side, table in described.items():
            self._note_mismatch(side, table)
        self._announce({"pairs": raw}, described)

    def _note_mismatch(self, side: str, raw: RawTable) -> None:
        asked, ids = self.pairs[side].drop_nulls(), self.table(side)[side]
        if len(asked) and len(ids) and not asked.is_in(ids.implode()).any():
            raw.note(
                f"describes none of the pairs' {side}s. Do the ids match? "
                f"The pairs have {asked[0]!r}, this table {ids[0]!r}."
            )

    def __repr__(self) -> str:
        return (
            f"<PairTable: {counted(self.pairs.height, 'pair')}; attributes of "
            f"{counted(self.users.height, 'user')} and {counted(self.items.height, 'item')}>"
        )

"""Validated tables: the ratings to learn from, and the pairs to predict."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from starcast.data.cells import as_id
from starcast.data.cleaning import Scale, checked_scale, clean_pairs, clean_ratings, vote_columns
from starcast.data.columns import Named, find_columns
from starcast.data.entities import clean_entities
from starcast.data.raw import RawTable, as_raw, counted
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

    def __init__(self, date_order: str | None) -> None:
        if date_order is not None and date_order not in DATE_ORDERS:
            raise InputError(f"The date order must be 'dmy' or 'mdy', not {date_order!r}.")
        self._date_order = date_order
        self.notices: list[str] = []
        self.sources: dict[str, str] = {}  # The file or frame behind each table.
        self.columns: dict[str, str] = {}  # The source's name for user, item, rating and time.

    def _report(self, kind: str, raw: RawTable) -> None:
        self.sources[kind] = raw.name
        self.notices += raw.notices

    def _entities(self, table: Any, side: str, scale: Scale | None = None) -> pl.DataFrame:
        if table is None:
            return _NOBODY[side].clone()
        raw = as_raw(table, f"The {side} table")
        cleaned = clean_entities(raw, side, self.columns.get(side), scale, self._date_order)
        self._report(f"{side}s", raw)
        return cleaned

    def _announce(self) -> None:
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
        super().__init__(date_order)
        ends = checked_scale(scale)
        self.ratings = _NO_RATINGS.clone()
        self.unused_columns: list[str] = []
        if ratings is not None:
            ends = self._take_ratings(as_raw(ratings, "The ratings table"), columns, ends)
        self.scale: Scale = ends or (1.0, 5.0)
        self.users = self._entities(users, "user", ends)
        self.items = self._entities(items, "item", ends)
        for side in SIDES:
            self._note_coverage(side)
        self._announce()

    def _take_ratings(self, raw: RawTable, columns: Named | None, scale: Scale | None) -> Scale:
        names = raw.frame.columns
        if not names:
            raise InputError(f"{raw.name} is empty, so there are no ratings.")
        self.columns = find_columns(names, columns, raw.name, ("user", "item", "rating"))
        self.ratings, scale = clean_ratings(raw, self.columns, scale, self._date_order)
        used = {*self.columns.values(), *vote_columns(names)}
        self.unused_columns = [name for name in (*names, *raw.unread) if name not in used]
        self._report("ratings", raw)
        return scale

    def table(self, side: str) -> pl.DataFrame:
        return self.users if side == "user" else self.items

    def undescribed(self, side: str) -> pl.Series:
        """The users or items that have ratings but no row in their table."""
        rated = self.ratings.lazy().select(side).unique(maintain_order=True)
        absent = rated.join(self.table(side).lazy(), side, "anti", maintain_order="left")
        return absent.collect().to_series()

    def _note_coverage(self, side: str) -> None:
        table = self.table(side)
        if table.is_empty() or not len(absent := self.undescribed(side)):
            return
        rated = self.ratings[side].n_unique()
        message = f"{self.sources[f'{side}s']} describes {rated - len(absent):,} of the "
        message += f"{counted(rated, side)} with ratings; the rest have no attributes."
        if len(absent) > rated / 2:
            message += (
                f" Do the ids match? The ratings have {absent[0]!r}, the table {table[0, 0]!r}."
            )
        self.notices.append(message)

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
        super().__init__(date_order)
        raw = as_raw(pairs, "The pairs table")
        if not raw.frame.width:
            raw.frame = _NO_RATINGS
        required = ("item",) if user_optional else SIDES
        self.columns = find_columns(
            raw.frame.columns, columns, raw.name, required, ("user", "time")
        )
        self.pairs = clean_pairs(raw, self.columns, date_order)
        self._report("pairs", raw)
        self.users = self._entities(users, "user")
        self.items = self._entities(items, "item")
        self._announce()

    def __repr__(self) -> str:
        return (
            f"<PairTable: {counted(self.pairs.height, 'pair')}; attributes of "
            f"{counted(self.users.height, 'user')} and {counted(self.items.height, 'item')}>"
        )

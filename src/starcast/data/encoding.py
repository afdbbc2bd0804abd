"""Translates ids and attributes to numbers: once, at the edge."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from starcast.arrays import Floats, Ints
from starcast.data import attributes as columns
from starcast.data import roles
from starcast.data.attributes import Recipe
from starcast.data.dataset import Dataset
from starcast.data.pairs import Attributes, Pairs, Side
from starcast.data.published import averages_in_disguise, restated, with_elsewhere
from starcast.data.scale import MOST_LEVELS, Scale
from starcast.reporting import notice

# Lists of recommendations need these even from a model that uses no attributes.
_CATALOGUE = (roles.CATEGORIES, roles.LATITUDE, roles.LONGITUDE, roles.OPEN)
_FEW = 256  # Ids to find. Each cast to an Enum first reads all of its values.


@dataclass(frozen=True, eq=False)
class Ids:
    """Text ids and their positions."""

    values: pl.Series

    @classmethod
    def among(cls, *found: pl.Series) -> "Ids":
        """Sorted, so that the order of a file's rows changes no result."""
        return cls(pl.concat([ids.unique().rename("id") for ids in found]).unique().sort())

    def joined_by(self, *found: pl.Series) -> "Ids":
        """These ids in their places, then the others among `found`."""
        more = Ids.among(*found).values
        return Ids(pl.concat([self.values.rename("id"), more.filter(self.find(more) < 0)]))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.values)

    @cached_property
    def _places(self) -> dict[str, int]:
        return dict(zip(self.values.to_list(), range(len(self)), strict=True))

    def find(self, ids: pl.Series) -> Ints:
        """The position of each id, or -1."""
        if len(ids) <= _FEW:
            return np.array([self._places.get(id_, -1) for id_ in ids.to_list()], np.int32)
        found = ids.cast(self._enum, strict=False).to_physical().cast(pl.Int32)
        return (found.fill_null(-1) if found.has_nulls() else found).to_numpy(writable=True)


@dataclass(frozen=True, eq=False)
class Roster:
    """The users, or the items, that a model was fitted on."""

    ids: Ids
    counts: Ints
    recipe: Recipe
    attributes: Attributes
    names: pl.Series  # Items' display names, or nulls. Empty for users.

    @classmethod
    def learn(
        cls, side: str, ids: Ids, table: pl.DataFrame, moments: Floats, scale: Scale, used: bool
    ) -> "Roster":
        """`moments` sums each entity's ratings; `used` says whether the model takes attributes."""
        rows = pl.Series(ids.find(table[side]))
        names = pl.Series("name", [], pl.String)
        if side == "item":
            names = display_names(table, rows, len(ids))
        if not used:
            table = table.select(side, *(c for c in _CATALOGUE if side == "item" and c in table))
        recipe, attributes = columns.learn(table, side, rows, len(ids))
        if leaking := [name for name in averages_in_disguise(attributes, moments) if name in table]:
            notice(
                f"Left out the {side} column {', '.join(map(repr, leaking))}: it is made from the "
                "ratings being fitted. Only an average that comes with its count can be corrected."
            )
            recipe, attributes = columns.learn(table.drop(leaking), side, rows, len(ids))
        attributes = with_elsewhere(attributes, moments, scale)
        return cls(ids, moments[:, 0].astype(np.int64), recipe, attributes, names)

    def describe(self, table: pl.DataFrame, scale: Scale) -> Attributes:
        """The attributes of a table's entities, none of which has ratings, then a blank one."""
        size = len(table) + 1
        rows = pl.int_range(len(table), eager=True)
        found = columns.apply(self.recipe, self.attributes, table, rows, size)
        return with_elsewhere(found, np.zeros((size, 3)), scale)

    def grown(self, ids: Ids, table: pl.DataFrame, moments: Floats, scale: Scale) -> "Roster":
        """The roster with more `ids` and ratings. The table's cells replace the older ones."""
        size, rows = len(ids), pl.Series(ids.find(table.to_series()))
        before = np.append(self.counts, np.zeros(size - len(self.ids), np.int64))
        older = columns.with_new_categories(self.recipe, self.attributes, table)
        older = restated(columns.padded(older, size), before, moments)
        newer = with_elsewhere(columns.apply(self.recipe, older, table, rows, size), moments, scale)
        names = self.names
        if len(names):
            names = names.extend_constant(None, size - len(names))
            names = display_names(table, rows, size).fill_null(names)
        counts = moments[:, 0].astype(np.int64)
        merged = columns.with_kin(self.recipe, columns.overlaid(older, newer))
        return Roster(ids, counts, self.recipe, merged, names)

    def same_as(self, other: "Roster") -> bool:
        mine, theirs = self.attributes, other.attributes
        arrays = [(mine.numbers[name], values) for name, values in theirs.numbers.items()]
        for name, tokens in theirs.groups.items():
            arrays += [
                (mine.groups[name].starts, tokens.starts),
                (mine.groups[name].ids, tokens.ids),
            ]
        alike = len(self.ids) == len(other.ids) and self.names.equals(other.names)
        return alike and all(np.array_equal(a, b, equal_nan=True) for a, b in arrays)

    def side(self, ids: pl.Series, table: pl.DataFrame | None, scale: Scale) -> Side:
        """Encode ids to predict for. The table describes only those that have no ratings."""
        index, size = self.ids.find(ids), len(self.ids)
        newcomers = self.attributes.stranger
        if table is not None and table.width > 1 and len(table):
            listed = self.ids.find(table.to_series())
            table = table.filter((listed < 0) | (self.counts[listed] == 0))
            described = Ids(table.to_series()).find(ids)
            index = np.where(described >= 0, size + described, index)
            newcomers = self.describe(table, scale)
        index[index < 0] = size + newcomers.size - 1
        return Side(index, self.attributes, self.counts, newcomers)


@dataclass(frozen=True, eq=False)
class Encoder:
    users: Roster
    items: Roster
    scale: Scale
    first_names: bool = False  # Whether gender is guessed from them.

    def pairs(
        self,
        pairs: pl.DataFrame,
        users: pl.DataFrame | None = None,
        items: pl.DataFrame | None = None,
    ) -> Pairs:
        """Encode pairs to predict, given clean tables."""
        if self.first_names and users is not None:
            users = gendered(users)
        return Pairs(
            self.users.side(pairs["user"], users, self.scale),
            self.items.side(pairs["item"], items, self.scale),
            self.scale,
            np.empty(0, np.float32),
            days(pairs),
        )


def encode(
    data: Dataset, *, attributes: bool = True, first_names: bool = False
) -> tuple[Encoder, Pairs]:
    """Learn the translation from a data set, and apply it to its ratings."""
    rating = data.ratings["rating"].to_numpy()
    distinct = data.ratings["rating"].unique().head(MOST_LEVELS + 1).to_numpy()
    scale = Scale.of(*data.scale, distinct, len(rating))

    def one_side(side: str, table: pl.DataFrame) -> tuple[Roster, Side]:
        ids = Ids.among(data.ratings[side], table[side])
        index = ids.find(data.ratings[side])
        numbered = Side.of(index, Attributes(len(ids)))
        sums = [numbered.counts, numbered.sums(rating), numbered.sums(rating**2)]
        roster = Roster.learn(side, ids, table, np.column_stack(sums), scale, attributes)
        found = roster.attributes
        return roster, replace(numbered, attributes=found, newcomers=found.stranger)

    (users, user_side), (items, item_side) = (
        one_side("user", gendered(data.users) if first_names else data.users),
        one_side("item", data.items),
    )
    train = Pairs(user_side, item_side, scale, rating.astype(np.float32), days(data.ratings))
    return Encoder(users, items, scale, first_names), train


def gendered(users: pl.DataFrame) -> pl.DataFrame:
    from starcast.data.gender import with_gender

    return with_gender(users)


def days(table: pl.DataFrame) -> Floats:
    """A clean table's times as days since 1970, NaN where it has none."""
    if "time" not in table:
        return np.full(len(table), np.nan)
    return table["time"].dt.epoch("us").to_numpy() / 86_400e6


def display_names(table: pl.DataFrame, rows: pl.Series, size: int) -> pl.Series:
    names = pl.repeat(None, size, dtype=pl.String, eager=True).rename("name")
    if table.schema.get(roles.NAME) != pl.String:
        return names
    source = np.full(size, len(table))
    source[rows.to_numpy()] = np.arange(len(table))
    return table[roles.NAME].extend_constant(None, 1).gather(source)

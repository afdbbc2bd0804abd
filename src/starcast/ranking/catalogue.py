"""The items that can be recommended, and the filters that narrow them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from starcast.arrays import Bools, Floats, Ints
from starcast.data import roles
from starcast.data.dataset import as_id, entity_table
from starcast.data.encoding import Encoder, Ids, Roster, display_names
from starcast.data.pairs import Attributes, Side, Tokens
from starcast.errors import InputError, nearest
from starcast.ranking import geography


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The fitted items, followed by any just-opened ones, numbered as `side` numbers them."""

    roster: Roster
    newcomers: Attributes
    new_ids: Ids
    new_names: pl.Series
    categories: Tokens | None

    @classmethod
    def of(cls, encoder: Encoder, opened: pl.DataFrame | None = None) -> "Catalogue":
        """`opened` is a clean table of items. Those that have ratings stay as they were fitted."""
        roster = encoder.items
        categories = roster.attributes.groups.get(roles.CATEGORIES)
        if opened is None:
            none = pl.Series("id", [], pl.String)
            return cls(roster, roster.attributes.stranger, Ids(none), none, categories)
        listed = roster.ids.find(opened["item"])
        described = (roster.counts[listed] == 0) & (opened.width > 1)
        opened = opened.filter((listed < 0) | described).sort("item")
        names = display_names(opened, pl.int_range(len(opened), eager=True), len(opened))
        if opened.schema.get(roles.CATEGORIES) == pl.List:
            categories = _with_opened(categories, len(roster.ids), opened[roles.CATEGORIES])
        newcomers = roster.describe(opened, encoder.scale)
        return cls(roster, newcomers, Ids(opened["item"]), names, categories)

    def __len__(self) -> int:
        return len(self.roster.ids) + len(self.new_ids)

    def side(self, index: Ints) -> Side:
        return Side(index, self.roster.attributes, self.roster.counts, self.newcomers)

    @cached_property
    def attributes(self) -> Attributes:
        fitted, more = self.roster.attributes, self.newcomers
        if not len(self.new_ids):
            return fitted
        return Attributes(
            fitted.size + more.size,
            {name: tokens.followed_by(more.groups[name]) for name, tokens in fitted.groups.items()},
            {name: np.append(values, more.number(name)) for name, values in fitted.numbers.items()},
        )

    @cached_property
    def points(self) -> Floats:
        return geography.points_of(self.attributes)[: len(self)]

    @cached_property
    def _folded_categories(self) -> Any:
        assert self.categories is not None
        return np.array([label.casefold() for label in self.categories.labels])

    @cached_property
    def table(self) -> pl.DataFrame:
        """What a list shows of each item: `item`, `name` and, if there are any, `categories`."""
        table = pl.DataFrame(
            {
                "item": pl.concat([self.roster.ids.values, self.new_ids.values], rechunk=True),
                "name": pl.concat([self.roster.names, self.new_names], rechunk=True),
            }
        )
        if (tokens := self.categories) is None:
            return table
        carried = pl.DataFrame(
            {"row": tokens.owners, "categories": pl.Series(tokens.labels).gather(tokens.ids)}
        )
        joined = carried.group_by("row").agg(pl.col("categories").str.join(", "))
        rows = table.with_columns(row=pl.int_range(len(table), dtype=pl.Int32))
        return rows.join(joined, "row", "left", maintain_order="left").drop("row").rechunk()

    def find(self, ids: Iterable[Any]) -> Ints:
        """The number of each item, all of which must be known."""
        wanted = as_ids(ids, "item")
        index = self.roster.ids.find(wanted)
        if len(self.new_ids):
            opened = self.new_ids.find(wanted)
            index = np.where(opened >= 0, len(self.roster.ids) + opened, index)
        if len(unknown := wanted.filter(index < 0)):
            more = f" (nor {len(unknown) - 1:,} more of those given)" if len(unknown) > 1 else ""
            hint = self._alike(unknown[0]) or " Give ids as the data spells them."
            raise InputError(f"The model has no item {unknown[0]!r}{more}.{hint}")
        return index

    def allowed(
        self,
        category: str | Iterable[str] | None,
        among: Ints | None,
        include_closed: bool,
    ) -> Bools:
        """Per item, whether it passes these filters."""
        passes = is_open(self.attributes)[: len(self)] | include_closed
        if len(self.new_ids):  # An unrated item that is described anew is listed only once.
            listed = self.roster.ids.find(self.new_ids.values)
            passes[listed[listed >= 0]] = False
        if category is not None:
            passes &= self._in_any(_several(category))
        if among is not None:
            passes &= np.bincount(among, minlength=len(self)) > 0
        return passes

    def distances(self, near: str | tuple[float, float]) -> Floats:
        """Kilometres from a point to each item, NaN for an item with no coordinates."""
        distances = geography.kilometres_between(self.points, geography.parse_point(near))
        if np.isnan(distances).all():
            raise InputError(
                "This model's items have no coordinates, so 'near' cannot be used. "
                "Fit on an item table with latitude and longitude columns."
            )
        return distances

    def _in_any(self, names: Iterable[Any]) -> Bools:
        if (tokens := self.categories) is None:
            raise InputError(
                "This model's items have no categories to filter by. Fit on an item table with "
                "a 'categories' column, or list the items to choose among."
            )
        folded = self._folded_categories
        wanted = np.zeros(len(folded), bool)
        for name in map(str, names):
            if not (same := folded == name.strip().casefold()).any():
                common = np.argsort(-np.bincount(tokens.ids), kind="stable")[:5]
                examples = f" The commonest: {', '.join(repr(tokens.labels[c]) for c in common)}."
                hint = nearest(name, tokens.labels) or examples
                raise InputError(f"No item has the category {name!r}.{hint}")
            wanted |= same
        return np.bincount(tokens.owners[wanted[tokens.ids]], minlength=len(self)) > 0

    def _alike(self, text: str) -> str:
        """A sentence on the items that `text` may have meant, by name or else by id."""
        named = self.table.filter(pl.col("name").str.to_lowercase() == text.strip().lower())
        if len(named):
            meant = ", ".join(map(repr, named["item"].head(3)))
            return f" That is a name: give its id instead ({meant})."
        return nearest(text, self.table["item"])


def is_open(items: Attributes) -> Bools:
    """An item counts as open unless it is known to be closed."""
    return items.number(roles.OPEN) != 0


def as_ids(ids: Any, side: str) -> pl.Series:
    """One id, any collection of them, or a table with a column of them, as texts."""
    if hasattr(ids, "columns"):
        return entity_table(ids, side)[side]
    return pl.Series(side, [as_id(one) for one in _several(ids)], pl.String)


def _several(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def _with_opened(fitted: Tokens | None, size: int, opened: pl.Series) -> Tokens:
    """The categories of `size` fitted items, then of opened ones, which may bring new names."""
    fitted = fitted or Tokens(np.zeros(size + 1, np.int64), np.empty(0, np.int32), [])
    places = {label: place for place, label in enumerate(fitted.labels)}
    rows = [
        sorted({places.setdefault(label, len(places)) for label in labels or [] if label})
        for labels in opened.to_list()
    ]
    ids = np.array([place for row in rows for place in row], np.int32)
    more = Tokens(np.cumsum([0, *map(len, rows)]), ids, [])
    return replace(fitted.followed_by(more), labels=list(places))

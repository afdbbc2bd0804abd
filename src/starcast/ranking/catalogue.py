"""The items that can be recommended, and the filters that narrow them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from starcast.arrays import Bools, Floats, Ints
from starcast.data import roles
from starcast.data.dataset import as_id
from starcast.data.encoding import Encoder, Ids, Roster, display_names
from starcast.data.pairs import Attributes, Side, Tokens
from starcast.errors import InputError, nearest
from starcast.ranking import geography

_MOST_COMPARED = 20_000  # Ids that a misspelt one is compared with.


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The fitted items, followed by any just-opened ones, numbered as `side` numbers them."""

    roster: Roster
    newcomers: Attributes
    new_ids: Ids
    new_names: pl.Series

    @classmethod
    def of(cls, encoder: Encoder, opened: pl.DataFrame | None = None) -> "Catalogue":
        """`opened` is a clean table of items. Those that have ratings stay as they were fitted."""
        roster = encoder.items
        if opened is None:
            none = pl.Series("id", [], pl.String)
            return cls(roster, roster.attributes.stranger, Ids(none), none)
        listed = roster.ids.find(opened["item"])
        described = (roster.counts[listed] == 0) & (opened.width > 1)
        opened = opened.filter((listed < 0) | described).sort("item")
        names = display_names(opened, pl.int_range(len(opened), eager=True), len(opened))
        return cls(roster, roster.describe(opened, encoder.scale), Ids(opened["item"]), names)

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
    def categories(self) -> Tokens | None:
        return self.attributes.groups.get(roles.CATEGORIES)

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
        wanted = as_ids(ids)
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
        among: Iterable[Any] | None,
        include_closed: bool,
    ) -> Bools:
        """Per item, whether it passes these filters."""
        passes = is_open(self.attributes)[: len(self)] | include_closed
        if len(self.new_ids):  # An unrated item that is described anew is listed only once.
            listed = self.roster.ids.find(self.new_ids.values)
            passes[listed[listed >= 0]] = False
        if category is not None:
            passes &= self._in_any([category] if isinstance(category, str) else list(category))
        if among is not None:
            passes &= np.bincount(self.find(among), minlength=len(self)) > 0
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

    def _in_any(self, names: list[str]) -> Bools:
        if (tokens := self.categories) is None:
            raise InputError(
                "This model's items have no categories to filter by. Fit on an item table with "
                "a 'categories' column, or list the items to choose among."
            )
        folded = np.array([label.casefold() for label in tokens.labels])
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
        ids = self.table["item"]
        if len(ids) > _MOST_COMPARED:
            ids = ids.filter(ids.str.starts_with(text[:3]) | ids.str.ends_with(text[-3:]))
        return nearest(text, ids.head(_MOST_COMPARED))


def is_open(items: Attributes) -> Bools:
    """An item counts as open unless it is known to be closed."""
    return items.number(roles.OPEN) != 0


def as_ids(ids: Any) -> pl.Series:
    """One id, or any collection of them, as texts."""
    several = isinstance(ids, Iterable) and not isinstance(ids, str)
    return pl.Series("id", [as_id(one) for one in (ids if several else [ids])], pl.String)

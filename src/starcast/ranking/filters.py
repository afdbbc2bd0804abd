"""The filters that lists and similar items share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from starcast.arrays import Floats, Ints
from starcast.errors import InputError
from starcast.ranking.catalogue import Catalogue, is_open
from starcast.ranking.geography import parse_distance
from starcast.reporting import notice

DEFAULT_REACH = "5km"
_KEEP_CLOSED = "To keep closed items, give --include-closed (in Python, include_closed=True)."


@dataclass(frozen=True, eq=False)
class Selection:
    """The items of a catalogue that pass some filters."""

    catalogue: Catalogue
    candidates: Ints
    distances: Floats | None  # Per item of the catalogue, where a point was given.

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        category: str | Iterable[str] | None,
        near: str | tuple[float, float] | None,
        within: float | str | None,
        among: Iterable[Any] | None,
        include_closed: bool,
    ) -> "Selection":
        if near is None and within is not None:
            raise InputError("'within' needs a point to measure from. Give 'near' as well.")
        listed = None if among is None else catalogue.find(among)
        passes, distances, hint = catalogue.allowed(category, listed, include_closed), None, ""
        if listed is not None and not include_closed:
            _tell_of_closed(catalogue, listed)
        if near is not None:
            distances = catalogue.distances(near)
            if (closest := np.fmin.reduce(distances[passes], initial=np.inf)) < np.inf:
                hint = f" The nearest that passes the others is {closest:,.1f} km away."
            passes &= distances <= parse_distance(DEFAULT_REACH if within is None else within)
        if not passes.any():
            notice(f"No item passes the filters, so the list is empty.{hint}")
        return cls(catalogue, np.flatnonzero(passes).astype(np.int32), distances)

    def shown(self, items: Ints) -> list[pl.Series]:
        """The columns that describe these items, the id first."""
        columns = self.catalogue.table[items].get_columns()
        if self.distances is not None:
            columns.append(pl.Series("distance_km", self.distances[items].round(3)))
        return columns


def _tell_of_closed(catalogue: Catalogue, listed: Ints) -> None:
    """Whoever names items expects to see them all."""
    closed = np.unique(listed[~is_open(catalogue.attributes)[listed]])
    if len(closed):
        more = f" and {len(closed) - 1:,} more" if len(closed) > 1 else ""
        first = catalogue.table["item"][int(closed[0])]
        notice(f"Left out {first!r}{more} as closed. {_KEEP_CLOSED}")

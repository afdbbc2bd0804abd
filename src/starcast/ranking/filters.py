"""The filters that lists and similar items share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from starcast.arrays import Floats, Ints
from starcast.errors import InputError
from starcast.ranking.catalogue import Catalogue
from starcast.ranking.geography import parse_distance

DEFAULT_REACH = "5km"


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
        passes, distances = catalogue.allowed(category, among, include_closed), None
        if near is not None:
            distances = catalogue.distances(near)
            passes &= distances <= parse_distance(DEFAULT_REACH if within is None else within)
        elif within is not None:
            raise InputError("'within' needs a point to measure from. Give 'near' as well.")
        return cls(catalogue, np.flatnonzero(passes).astype(np.int32), distances)

    def shown(self, items: Ints) -> list[pl.Series]:
        """The columns that describe these items, the id first."""
        columns = self.catalogue.table[items].get_columns()
        if self.distances is not None:
            columns.append(pl.Series("distance_km", self.distances[items].round(3)))
        return columns

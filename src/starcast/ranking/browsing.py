"""Finding items: by name, by category, and by likeness to another."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from starcast.data import roles
from starcast.data.dataset import as_id
from starcast.ranking.catalogue import is_open
from starcast.ranking.filters import Selection
from starcast.ranking.stock import catalogue_of, list_length, shelf_of

if TYPE_CHECKING:
    from starcast.predictor import Predictor

_MOST_WORDS = 12


def similar(
    self: "Predictor",
    item: Any,
    n: int = 10,
    *,
    category: str | Iterable[str] | None = None,
    near: str | tuple[float, float] | None = None,
    within: float | str | None = None,
    among: Iterable[Any] | None = None,
    items: Any = None,
    include_closed: bool = False,
) -> pl.DataFrame:
    """The `n` items most like one, by what they are and who goes there. Filters as `recommend`."""
    n, catalogue = list_length(n), catalogue_of(self, items)
    (number,) = catalogue.find([item])
    selection = Selection.of(catalogue, category, near, within, among, include_closed)
    likeness = shelf_of(self, catalogue).likeness(number)
    others = selection.candidates[selection.candidates != number]
    counts = catalogue.side(others).take(catalogue.roster.counts)
    best = others[np.lexsort((-counts, -likeness[others]))[:n]]  # Ties go to the better known.
    ids, *details = selection.shown(best)
    rank = pl.Series("rank", np.arange(1, len(best) + 1))
    return pl.DataFrame([ids, rank, pl.Series("similarity", likeness[best], pl.Float64), *details])


def search(self: "Predictor", text: str, n: int = 10) -> pl.DataFrame:
    """Items whose name holds every word of `text`, or whose id it is. No text matches all.

    Names that begin with the text come first, then the most rated. An item with no name goes by
    its id.
    """
    n, catalogue = list_length(n), catalogue_of(self)
    text, items = as_id(text).strip(), catalogue.attributes
    wanted = pl.select(_plain(pl.lit(text))).item()
    name, is_id = _plain(pl.coalesce("name", "item")), pl.col("item") == text
    words = [pl.col("plain").str.contains(w, literal=True) for w in wanted.split()[:_MOST_WORDS]]
    return (
        catalogue.table.lazy()
        .with_columns(
            *([] if catalogue.categories else [pl.lit(None, pl.String).alias("categories")]),
            latitude=pl.Series(items.number(roles.LATITUDE), nan_to_null=True),
            longitude=pl.Series(items.number(roles.LONGITUDE), nan_to_null=True),
            open=pl.Series(is_open(items)),
            ratings=pl.Series(catalogue.roster.counts),
            plain=name,
        )
        .filter(is_id | pl.all_horizontal(True, *words))
        .sort(~is_id, ~pl.col("plain").str.starts_with(wanted), -pl.col("ratings"), "item")
        .head(n)
        .drop("plain")
        .collect()
    )


def categories(self: "Predictor") -> list[str]:
    """The names that `recommend` can filter by, sorted."""
    tokens = catalogue_of(self).categories
    return sorted(tokens.labels, key=str.casefold) if tokens else []


def _plain(text: pl.Expr) -> pl.Expr:
    """Without the case, accents and apostrophes that people leave out when they type."""
    return text.str.normalize("NFKD").str.to_lowercase().str.replace_all("[\\p{Mn}'\u2019]", "")

"""Predictions in the shape of a competition's sample submission."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from starcast.data.cleaning import review_id_column
from starcast.data.columns import candidates, listing, lookup
from starcast.data.dataset import PairTable
from starcast.errors import InputError
from starcast.readers import read_table


@dataclass(frozen=True, eq=False)
class Submission:
    sample: pl.DataFrame
    target: str  # The sample's column that takes the predictions.
    rows: pl.Series  # For each of the sample's rows, its place among the pairs.

    @classmethod
    def like(
        cls, path: str | Path, pairs: pl.DataFrame, lookup_path: str | Path | None = None
    ) -> "Submission":
        """Match a sample to clean pairs: by review id, by user and item, or through a lookup."""
        sample = read_table(path)
        if sample.width < 2 or sample.is_empty():
            raise InputError(
                f"{path} is no sample submission: that has rows, with ids and then the stars."
            )
        target = (candidates(sample.columns, "rating") or sample.columns)[-1]
        named, source = sample.drop(target), path
        if lookup_path is not None:
            named, source = _looked_up(named, path, lookup_path), lookup_path
        return cls(sample, target, _places(_keys(named, pairs, source), pairs, source))

    def filled(self, predictions: pl.Series) -> pl.DataFrame:
        return self.sample.with_columns(predictions.gather(self.rows).alias(self.target))


def _looked_up(ids: pl.DataFrame, path: str | Path, lookup_path: str | Path) -> pl.DataFrame:
    table = read_table(lookup_path)
    shared = {name: twin for name in ids.columns if (twin := lookup(table.columns, name))}
    if not shared:
        raise InputError(
            f"{lookup_path} has none of the columns of {path}: {listing(ids.columns)}. "
            "Give the lookup table that came with the sample."
        )
    ids, keys = ids.select(list(shared)).rename(shared), list(shared.values())
    table = table.unique(maintain_order=True)
    if (repeated := table.select(keys).is_duplicated()).any():
        raise InputError(
            f"{lookup_path} lists {_first(table.select(keys), repeated)} for more than one pair. "
            "Download it again."
        )
    if len(absent := ids.join(table, keys, "anti", maintain_order="left")):
        raise InputError(
            f"{lookup_path} lacks {len(absent):,} of the ids in {path}, such as "
            f"{_first(absent, True)}. Give the lookup table that came with the sample."
        )
    return ids.join(table, keys, "left", maintain_order="left")


def _keys(named: pl.DataFrame, pairs: pl.DataFrame, source: str | Path) -> pl.DataFrame:
    """The columns that tell which pair a row means, under the names that the pairs use."""
    reviews = review_id_column(named.columns)
    if reviews and "review_id" in pairs:
        return named.select(review_id=reviews[0])
    if candidates(named.columns, "user") and candidates(named.columns, "item"):
        return PairTable(named).pairs.select("user", "item")
    if reviews:
        raise InputError(
            f"{source} goes by review id, but the pairs have no review_id column. "
            "Predict the test set that this sample belongs to."
        )
    raise InputError(
        f"{source} has the columns {listing(named.columns)}, which name no user and item. "
        "Give the table that maps them to pairs with --lookup FILE."
    )


def _places(keys: pl.DataFrame, pairs: pl.DataFrame, source: str | Path) -> pl.Series:
    offered = pairs.select(keys.columns)
    if offered.equals(keys):  # A pair may come twice, with different times.
        return pl.int_range(len(keys), eager=True)
    offered = offered.with_row_index("place").unique(keys.columns, keep="first")
    places = keys.join(offered, keys.columns, "left", nulls_equal=True, maintain_order="left")
    if missing := places["place"].null_count():
        raise InputError(
            f"{missing:,} of the {len(keys):,} rows that {source} asks for are not among the "
            f"pairs, such as {_first(keys, places['place'].is_null())}. "
            "Predict the test set that this sample belongs to."
        )
    return places["place"]


def _first(table: pl.DataFrame, where: pl.Series | bool) -> str:
    return ", ".join(map(repr, table.filter(where).row(0)))

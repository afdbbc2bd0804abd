"""Validated tables: the ratings to learn from, and the pairs to predict."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from starcast.errors import InputError

NAMES = {
    "user_id": "user", "business_id": "item", "item_id": "item", "date": "time", "timestamp": "time",
}  # fmt: skip
ROLES = {
    "title": "name", "genres": "categories", "zip": "postcode", "stars": "published_mean",
    "average_stars": "published_mean", "review_count": "published_count",
}  # fmt: skip


def as_id(value: object) -> str:
    """One Python value as an id: 7, "7" and 7.0 are the same."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _frame(table: Any) -> pl.DataFrame:
    frame = table if isinstance(table, pl.DataFrame) else pl.DataFrame(table)
    frame = frame.rename(NAMES, strict=False)
    if frame.schema.get("time") == pl.String:
        seconds = frame["time"].cast(pl.Int64, strict=False)
        epoch = seconds.null_count() == 0
        frame = frame.with_columns(seconds if epoch else frame["time"].str.to_datetime())
    if "time" in frame.columns and frame["time"].dtype.is_integer():
        frame = frame.with_columns(pl.from_epoch("time"))
    return frame.with_columns(
        pl.col("^(user|item)$").cast(pl.String), pl.col("^time$").cast(pl.Datetime("us"))
    )


def _typed(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    if column.dtype != pl.String or column.name in ("user", "item", "name", "postcode"):
        return column
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers
    if column.str.starts_with("[").all():
        return column.str.strip_chars("[]").str.replace_all("['\"]", "").str.split(", ")
    return column.str.split("|") if column.name == "categories" else column


def entity_table(frame: Any, side: str) -> pl.DataFrame:
    """Clean one table of user or item attributes."""
    if frame is None:
        return pl.DataFrame(schema={side: pl.String})
    table = _frame(frame).rename(ROLES, strict=False).unique(side, maintain_order=True)
    table = table.select(side, pl.exclude(side))
    return pl.DataFrame([_typed(column) for column in table])


class Dataset:
    """Ratings, with what is known of the users and the items."""

    def __init__(
        self,
        ratings: Any,
        users: Any = None,
        items: Any = None,
        *,
        columns: Mapping[str, str] | None = None,
        scale: tuple[float, float] | None = None,
        date_order: str | None = None,
    ) -> None:
        table = _frame(ratings).rename({"stars": "rating"}, strict=False)
        if table.is_empty():
            raise InputError("There are no ratings.")
        self.ratings = table.select(
            "user", "item", pl.col("rating").cast(pl.Float64), pl.col("^(time|votes)$")
        )
        self.users, self.items = entity_table(users, "user"), entity_table(items, "item")
        stars = self.ratings["rating"].to_numpy()
        self.scale = scale or (float(stars.min()), float(stars.max()))
        self.notices: list[str] = []


class PairTable:
    """Pairs to predict, in their order, with what is known of the newcomers among them."""

    def __init__(
        self,
        pairs: Any,
        users: Any = None,
        items: Any = None,
        *,
        columns: Mapping[str, str] | None = None,
        date_order: str | None = None,
        user_optional: bool = False,
    ) -> None:
        if isinstance(pairs, list):
            pairs = {"user": [as_id(p[0]) for p in pairs], "item": [as_id(p[1]) for p in pairs]}
        table = _frame(pairs)
        if user_optional and "user" not in table.columns:
            table = table.with_columns(user=pl.lit(None, pl.String))
        self.pairs = table.select("user", "item", pl.col("^(time|review_id)$"))
        self.users, self.items = entity_table(users, "user"), entity_table(items, "item")
        self.notices: list[str] = []

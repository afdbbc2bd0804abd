"""Amazon's 2014, 2018 and 2023 reviews, ratings-only files and product metadata."""

import re
from collections.abc import Sequence

import polars as pl

from starcast.data.cells import to_numbers
from starcast.data.nested import as_json
from starcast.readers.table import Table

_PRODUCT = re.compile(r"B[0-9A-Z]{9}|\d{9}[\dX]")  # An ASIN, or a book's ISBN.
_REVIEWER = re.compile(r"A[0-9A-Z]{8,}(?:_\d+)*")
HELPFUL = "helpful"  # 2014: [found it helpful, voted].
_METADATA = (
    "title", "categories", "category", "main_cat", "main_category", "brand", "store", "price",
    "average_rating", "rating_number",
)  # fmt: skip


def _mostly(cells: pl.Series, pattern: re.Pattern[str]) -> bool:
    return sum(bool(pattern.fullmatch(str(cell).strip())) for cell in cells) > len(cells) / 2


def name_columns(table: Table) -> None:
    """Name a ratings-only file's columns. 2014 has the user first, and 2018 the product."""
    if table.columns[:2] != ["column_1", "column_2"] or table.filled_width() > 4:
        return
    first, second = table.sample[:, 0], table.sample[:, 1]
    for product, user, names in (
        (second, first, ["reviewerID", "asin"]),
        (first, second, ["asin", "reviewerID"]),
    ):
        if _mostly(product, _PRODUCT) and not _mostly(user, _PRODUCT):
            if _mostly(user, _REVIEWER):
                table.rename([*names, "overall", "unixReviewTime"])
            elif product is first and product.str.contains("[BX]").any():
                table.rename(["item", "user", "rating", "time"])


def has_amazon_ratings(table: Table) -> bool:
    names = set(table.columns)
    return (
        "parent_asin" in names
        or {"asin", "reviewerID"} <= names
        or {"asin", "helpful_vote"} <= names
    )


def is_metadata(columns: Sequence[str]) -> bool:
    bulky = {"imUrl", "salesRank", "related", "also_buy", "also_view", "bought_together", "images"}
    return not {"asin", "parent_asin"}.isdisjoint(columns) and not bulky.isdisjoint(columns)


def metadata_columns(table: Table) -> list[str]:
    """The few useful fields among descriptions, pictures and related products."""
    key = "parent_asin" if "parent_asin" in table.columns else "asin"
    others = [name for name in _METADATA if table.is_sparse or name in table.columns]
    return [key, *others]


def tidy_metadata(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.select(column for column in frame if column.count())
    escaped = [
        n for n in ("title", "category", "main_cat", "brand") if frame.schema.get(n) == pl.String
    ]
    frame = frame.with_columns(pl.col(escaped).str.replace_all("&amp;", "&", literal=True))
    if "price" in frame:  # 2018 has price ranges and scraps of HTML here.
        low_end = as_json(frame["price"]).str.replace(r" - .*", "")
        frame = frame.with_columns(price=to_numbers(low_end, amounts=True))
    return frame


def with_helpful_votes(frame: pl.DataFrame) -> pl.DataFrame:
    if HELPFUL not in frame:
        return frame
    return frame.with_columns(votes=as_json(frame[HELPFUL]).str.extract(r"(\d+)")).drop(HELPFUL)

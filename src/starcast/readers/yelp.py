"""What only Yelp's releases have: their fields, and check-ins in a shape that keeps changing.

Hours, attributes and friends are tidied in `starcast.data.listings`, for frames and files alike.
"""

import re
from collections.abc import Sequence

import polars as pl

from starcast.data import roles
from starcast.data.cells import clean_ids, to_counts
from starcast.data.columns import fold, words
from starcast.data.entities import id_column
from starcast.data.literals import unwrap
from starcast.data.nested import as_json
from starcast.data.raw import RawTable
from starcast.readers.table import Table

_ID = re.compile(r"(?:b')?[\w-]{22}'?")
# A file's first records can lack some of these, as newcomers have no averages.
FIELDS = {
    "user": ("name", "average_stars", "votes", "useful", "funny", "cool", "fans"),
    "item": ("categories", "latitude", "longitude", "stars", "attributes", "hours"),
}
SUPPLEMENTS = ("attributes", "hours")  # Tables of their own in the CSV release of 2018.
_COUNT_IN_RECORD = r"""['"]: ?(\d+)"""
_COUNT_IN_LIST = r""":(\d+)['"]"""


def has_yelp_ratings(table: Table) -> bool:
    """Whether the names and the ids are Yelp's, and so the stars run from 1 to 5."""
    names = {fold(name): name for name in table.columns}
    if not {"userid", "businessid", "stars"} <= names.keys():
        return False
    ids = table.sample[names["businessid"]]
    return "reviewid" in names or sum(bool(_ID.fullmatch(str(i))) for i in ids) > len(ids) / 2


def is_review_table(columns: Sequence[str]) -> bool:
    return {"user_id", "business_id", "type"} <= set(columns)


def is_yelp_table(columns: Sequence[str], side: str) -> bool:
    key = "user_id" if side == "user" else "business_id"
    marks = {"type", "yelping_since", "is_open", "full_address"}
    return {key, "review_count"} <= set(columns) and not marks.isdisjoint(columns)


def _sum_of_counts(text: pl.Expr, pattern: str) -> pl.Expr:
    counts = text.str.extract_all(pattern).list.eval(
        pl.element().str.strip_chars("'\": ").cast(pl.Float64, strict=False)
    )
    return counts.list.sum()


def _visits(column: pl.Series) -> pl.Series:
    """The check-ins in each cell: a count, counts by hour, "Mon-9:2" entries or dates."""
    text = unwrap(as_json(column))[0]
    first = str(text.first(ignore_nulls=True)).lstrip()
    cell = pl.first()
    if first.startswith("{"):
        visits = _sum_of_counts(cell, _COUNT_IN_RECORD)
    elif fold(column.name) in ("date", "dates"):
        visits = cell.str.count_matches("-", literal=True) // 2
    elif first.startswith("["):
        visits = _sum_of_counts(cell, _COUNT_IN_LIST)
    else:
        return to_counts(text)
    return text.to_frame().select(visits.cast(pl.Float64)).to_series()


def checkin_columns(table: Table) -> list[str]:
    """The id, then the columns that hold check-ins. A plain count wins over weekdays and hours."""
    key = id_column(table.columns, "item", None, table.label)
    counts = [name for name in table.columns if fold(name) in ("checkins", "count")]
    shapes = [
        n for n in table.columns if words(n)[:1] in (("checkin",), ("time",), ("date",), ("dates",))
    ]
    return [key, *(counts[:1] or [name for name in shapes if words(name)[-1] != "id"])]


def count_checkins(batch: pl.DataFrame, key: str) -> pl.DataFrame:
    """Each row's id and check-ins. Where a row has no count, it is one visit."""
    visits = [pl.lit(_visits(column)) for column in batch.drop(key)]
    return batch.select(
        pl.col(key), pl.sum_horizontal(visits or [pl.lit(1.0)]).alias(roles.CHECKINS)
    )


def with_checkins(items: RawTable | None, checkins: RawTable, in_ratings: str | None) -> RawTable:
    """The item table with each business's total, which is 0 where it has no check-ins."""
    ids = clean_ids(checkins, checkins.frame.columns[0])[0]
    rows = pl.DataFrame({"item": ids, roles.CHECKINS: checkins.frame[:, -1].cast(pl.Float64)})
    totals = rows.drop_nulls("item").group_by("item", maintain_order=True).sum()
    if items is None or not items.frame.width:
        return RawTable(totals, checkins.name, notices=checkins.notices)
    items.frame = items.frame.with_columns(_aligned(totals, items, in_ratings).fill_null(0))
    items.notices += checkins.notices
    return items


def supplement(items: RawTable, more: RawTable, topic: str, in_ratings: str | None) -> None:
    """Give the item table the columns of `more`, named as the JSON releases would flatten."""
    key = id_column(more.frame.columns, "item", in_ratings, more.name)
    rows = more.frame.drop(key).rename(lambda name: f"{topic}_{name}")
    rows = rows.with_columns(pl.col(pl.String).replace("Na", None), item=clean_ids(more, key)[0])
    items.frame = items.frame.with_columns(
        _aligned(rows.unique("item", keep="first"), items, in_ratings)
    )
    items.notices += more.notices


def _aligned(rows: pl.DataFrame, items: RawTable, in_ratings: str | None) -> pl.DataFrame:
    """For each row of the item table, the other columns of the one of `rows` with its id."""
    key = id_column(items.frame.columns, "item", in_ratings, items.name)
    listed = clean_ids(RawTable(items.frame, items.name), key)[0].to_frame("item")
    return listed.join(rows, "item", "left", maintain_order="left").drop("item")

"""MovieLens's three layouts: u.data, ratings.dat and ratings.csv, with their other tables."""

import re

import polars as pl

from starcast.data.columns import fold
from starcast.data.raw import RawTable, UsualScale
from starcast.readers.delimited import Delimited
from starcast.readers.table import Table

FILE_NAMES = re.compile(r"u\.(?:data|user|item)|u[1-5ab]\.(?:base|test)")
_RATINGS = ("userId", "movieId", "rating", "timestamp")
_GENRES = (  # In the order of the flags in u.item.
    "unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary",
    "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi",
    "Thriller", "War", "Western",
)  # fmt: skip
_COLUMNS = {
    "u.user": ("userId", "age", "gender", "occupation", "zip"),
    "u.item": ("movieId", "title", "release_date", "video_release_date", "url", *_GENRES),
    "users.dat": ("userId", "gender", "age", "occupation", "zip"),
    "movies.dat": ("movieId", "title", "genres"),
    "ratings.dat": _RATINGS,
}


def name_columns(table: Delimited) -> None:
    """Name the columns of one of MovieLens's files without a header. Leave any other alone."""
    name = table.name.name.lower()
    columns = _COLUMNS.get(name, _RATINGS if FILE_NAMES.fullmatch(name) else ())
    if name == "users.dat" and len(table.columns) == 2:
        columns = ("userId", "account_name")  # MovieTweetings lists each user's Twitter account.
    if table.filled_width() <= len(columns) <= len(table.columns):
        table.rename(columns)
        if name in ("u.item", "movies.dat") and table.encoding in ("cp1252", "latin_1"):
            table.notices.clear()  # That is how they are published.


def tidy_movies(frame: pl.DataFrame) -> pl.DataFrame:
    """Genre flags as a list, and the year that ends each title as a column."""
    if "movieId" not in frame or frame.schema.get("title") != pl.String:
        return frame
    if set(_GENRES) <= set(frame.columns):
        flagged = (pl.when(pl.col(g).cast(pl.String) == "1").then(pl.lit(g)) for g in _GENRES[1:])
        frame = frame.with_columns(genres=pl.concat_list(flagged).list.drop_nulls())
        frame = frame.drop(*_GENRES, "url", "video_release_date", strict=False)
    if "year" not in map(fold, frame.columns):
        frame = frame.with_columns(year=pl.col("title").str.extract(r"\((\d{4})\)\s*$"))
    return frame


def usual_scale(raw: RawTable, table: Table) -> UsualScale | None:
    """Other sites copy these layouts with other scales, so only a few ratings pass for strays."""
    if not {"userid", "movieid", "rating"} <= set(map(fold, table.columns)):
        return None
    column = next(
        (c for c in raw.frame if fold(c.name) == "rating"), pl.Series([], dtype=pl.String)
    )
    halves = (
        not column.dtype.is_nested()
        and column.unique().cast(pl.String).str.contains(r"[.,]5").any()
    )
    named = table.name.name == "u.data" or re.search(r"\bml-|movielens", table.label, re.IGNORECASE)
    rows = raw.frame.height
    strays = rows // 10 if named else min(rows // 10, max(2, rows // 1000))
    return UsualScale(0.5 if halves else 1.0, 5.0, strays)

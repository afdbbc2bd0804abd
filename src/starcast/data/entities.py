"""Tables of user and item attributes: one row an id, flat typed columns, shared names."""

import re
from collections.abc import Sequence

import polars as pl

from starcast.data import roles
from starcast.data.cells import bare, clean_ids
from starcast.data.cleaning import TOTAL_LABELS
from starcast.data.columns import (
    NOUNS,
    candidates,
    fold,
    is_exact,
    listing,
    lookup,
    tie,
)
from starcast.data.inference import NUMBERS, holds_numbers, typed
from starcast.data.listings import (
    Columns,
    compact_profiles,
    flatten_listing,
    is_record_type,
    tidy_listings,
)
from starcast.data.nested import TEXTS
from starcast.data.raw import RawTable, counted, distinct_names
from starcast.errors import InputError

# Usual names of the columns with a shared meaning, the likeliest first.
_SHARED = {
    roles.POSTCODE: "postcode postalcode zip zipcode",
    roles.LATITUDE: "latitude lat",
    roles.LONGITUDE: "longitude lng lon long",
    roles.PUBLISHED_MEAN: "publishedmean averagestars averagerating avgrating avgstars meanrating "
    "ratingaverage ratingavg ratingmean voteaverage stars rating",
    roles.PUBLISHED_COUNT: "publishedcount reviewcount reviewscount ratingnumber ratingcount "
    "ratingscount numratings numreviews nratings nreviews numofreviews numberofreviews votecount",
}
_USUAL_NAMES = {
    "user": {
        **_SHARED,
        roles.NAME: "name firstname fullname username",
        roles.GENDER: "gender sex",
        **{
            roles.VOTES_PREFIX + kind: f"votes{kind} {kind}" for kind in ("funny", "useful", "cool")
        },
    },
    "item": {
        **_SHARED,
        roles.NAME: "name title " + " ".join(f"{n}name {n}title" for n in sorted(NOUNS["item"])),
        roles.CATEGORIES: "categories genres category genre cuisines",
        roles.OPEN: "open isopen",
        roles.CHECKINS: "checkins checkincount",
    },
}
_ROW_NUMBERS = re.compile(r"column_1|Unnamed: \d+|__index_level_\d+__|")


def id_column(names: Sequence[str], side: str, in_ratings: str | None, source: str) -> str:
    """The column of an attribute table that the ratings' ids refer to."""
    if side in names and in_ratings is None:
        return side
    if in_ratings and (same := lookup(names, in_ratings)):
        return same
    tied, plain_id = candidates(names, side), lookup(names, "id")
    if plain_id and not any(is_exact(n, side) and fold(n) not in NOUNS[side] for n in tied):
        return side if side in names else plain_id
    if len(tied) > 1:
        raise tie(tied, side, source)
    if not tied:
        raise InputError(
            f"{source} has no {side} id column. Its columns are {listing(names) or 'none'}. "
            f"Call that column {side!r}, 'id' or what the ratings call it."
        )
    return tied[0]


def _with_shared_names(columns: Columns, side: str) -> Columns:
    by_fold = {fold(name): name for name in reversed(columns)}
    renames = {}
    for shared, usual in _USUAL_NAMES[side].items():
        for name in (by_fold[word] for word in usual.split() if word in by_fold):
            # A film's `rating` may be PG-13, which is no average.
            if shared in columns or shared not in NUMBERS or holds_numbers(columns[name]):
                renames[shared if shared in columns else name] = shared
                break
    return {renames.get(name, name): column for name, column in columns.items()}


def _flat_columns(frame: pl.DataFrame, raw: RawTable, side: str) -> Columns:
    frame = compact_profiles(frame) if side == "user" else frame
    flat, wrapped = [], 0
    for column in frame:
        if isinstance(column.dtype, pl.BaseExtension):
            column = column.ext.storage()
        if column.dtype == pl.String:
            column, count = bare(column)
            wrapped += count
        if not _ROW_NUMBERS.fullmatch(column.name) and not is_record_type(column):
            flat += flatten_listing(column)
    if wrapped:
        raw.note(f"removed b'...' wrappers from {counted(wrapped, 'cell')} of attributes.")
    names = distinct_names([side, *(column.name.replace(".", "_") for column in flat)])[1:]
    columns = dict(zip(names, flat, strict=True))
    return _with_shared_names(tidy_listings(columns) if side == "item" else columns, side)


def _one_row_an_id(table: pl.DataFrame, key: str, raw: RawTable, side: str) -> pl.DataFrame:
    if empty := table[key].null_count():
        raw.note(f"set aside {counted(empty, 'row')} with an empty or lost {side} id.")
        table = table.filter(table[key].is_not_null())
    if table.height > 2 and fold(table[key][-1]) in TOTAL_LABELS and None in table.row(-1):
        raw.note(f"set aside the last row, {table[key][-1]!r}, as a row of totals.")
        table = table.head(-1)
    if repeats := table.height - table[key].n_unique():
        raw.note(
            f"set aside {counted(repeats, 'row')} with a repeated {side} id; the first counts."
        )
        table = table.filter(table[key].is_first_distinct())
    return table


def clean_entities(
    raw: RawTable, side: str, in_ratings: str | None = None, date_order: str | None = None
) -> pl.DataFrame:
    """The table with its id first, then each attribute that has any value."""
    if not raw.frame.width:
        return pl.DataFrame(schema={side: pl.String})
    key = id_column(raw.frame.columns, side, in_ratings, raw.name)
    rows = _one_row_an_id(raw.frame.with_columns(clean_ids(raw, key)[0]), key, raw, side)
    flat = _flat_columns(rows.drop(pl.selectors.by_name(key)), raw, side).items()
    columns = [
        typed(c.alias(name), raw, date_order) for name, c in flat if c.count() and name != side
    ]
    filled = [c for c in columns if (c.list.len().sum() if c.dtype == TEXTS else c.count())]
    return pl.DataFrame([rows[key].alias(side), *filled])


def means_on_scale(table: pl.DataFrame, scale: tuple[float, float]) -> pl.DataFrame:
    """The table with null for each published mean that no ratings on this scale could give."""
    if roles.PUBLISHED_MEAN not in table:
        return table
    mean = pl.col(roles.PUBLISHED_MEAN)
    return table.with_columns(pl.when(mean.is_between(*scale)).then(mean))

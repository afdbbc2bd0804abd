"""Tables of user and item attributes: one row an id, flat typed columns, shared names."""

import re
from collections.abc import Sequence

import polars as pl

from starcast.data import roles
from starcast.data.cells import as_text, clean_ids, is_blank, to_numbers
from starcast.data.columns import (
    NOUNS,
    candidates,
    fold,
    is_exact,
    listing,
    lookup,
    tie,
    words,
    wordset,
)
from starcast.data.listings import (
    Columns,
    compact_profiles,
    flatten_listing,
    is_record_type,
    tidy_listings,
)
from starcast.data.literals import unwrap
from starcast.data.nested import TEXTS, as_lists, mostly, parse_lists
from starcast.data.raw import RawTable, counted, distinct_names, first_true
from starcast.data.times import UnsettledOrderError, looks_like_dates, parse_times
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
_RANGES = {roles.LATITUDE: 90, roles.LONGITUDE: 180}
_NUMBERS = {*_RANGES, roles.PUBLISHED_MEAN, roles.PUBLISHED_COUNT, roles.CHECKINS}
_CODE_WORDS = wordset("id code postcode zip isbn asin sku ean upc phone occupation")
_TRUTHS = {"true": True, "false": False, "yes": True, "no": False}
_OPEN_TRUTHS = _TRUTHS | {"1": True, "0": False, "y": True, "n": False, "t": True, "f": False}
_OPEN_TRUTHS |= {"1.0": True, "0.0": False, "open": True, "closed": False}
_NAMES_WITH_COMMAS = [
    "Beer, Wine & Spirits",
    "Books, Mags, Music & Video",
    "Used, Vintage & Consignment",
]
_NOT_ENTRIES = ["", "None", "(no genres listed)"]
_ROW_NUMBERS = re.compile(r"column_1|Unnamed: \d+|__index_level_\d+__|")
_MOST_ARE = 0.9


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


def _mostly_numbers(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    sample = column.drop_nulls().head(200)
    return to_numbers(sample, amounts=True).count() * 2 >= (~is_blank(sample)).sum()


def _with_shared_names(columns: Columns, side: str) -> Columns:
    by_fold = {fold(name): name for name in reversed(columns)}
    renames = {}
    for shared, usual in _USUAL_NAMES[side].items():
        for name in (by_fold[word] for word in usual.split() if word in by_fold):
            # A film's `rating` may be PG-13, which is no average.
            if shared in columns or shared not in _NUMBERS or _mostly_numbers(columns[name]):
                renames[shared if shared in columns else name] = shared
                break
    return {renames.get(name, name): column for name, column in columns.items()}


def _tidy_lists(lists: pl.Series) -> pl.Series:
    entries = lists.explode().drop_nulls()
    if not (entries.is_in(_NOT_ENTRIES) | entries.str.contains(r"^\s|\s$")).any():
        return lists.list.drop_nulls().list.unique(maintain_order=True)
    entry = pl.element().str.strip_chars()
    return lists.list.eval(entry.filter(~entry.is_in(_NOT_ENTRIES))).list.unique(
        maintain_order=True
    )


def _split_categories(text: pl.Series) -> pl.Series:
    """Each cell by its own separator, so that a newcomer's row reads as it would among others."""
    guarded = [name.replace(",", "\0") for name in _NAMES_WITH_COMMAS]
    cell = pl.first()
    by_commas = cell.str.replace_many(_NAMES_WITH_COMMAS, guarded).str.replace_all(",", "|")
    joined = pl.when(cell.str.contains("[|;]")).then(cell.str.replace_all(";", "|"))
    lists = joined.otherwise(by_commas.str.replace_all("\0", ",")).str.split("|")
    return text.to_frame().select(lists).to_series()


def _lists(text: pl.Series) -> pl.Series:
    written = text.str.contains(r"(?s)^\[.*\]$").fill_null(False)
    if written.sum() == text.count():
        return parse_lists(text)
    split = _split_categories(text) if text.name == roles.CATEGORIES else text.str.split("|")
    return (
        parse_lists(text.set(~written, None)).zip_with(written, split) if written.any() else split
    )


def _truths(text: pl.Series, spellings: dict[str, bool]) -> pl.Series:
    return text.str.to_lowercase().replace_strict(spellings, default=None, return_dtype=pl.Boolean)


def _is_code(name: str) -> bool:
    return name == roles.NAME or not _CODE_WORDS.isdisjoint(words(name)[-1:])


def _converted(text: pl.Series, raw: RawTable, date_order: str | None) -> pl.Series | None:
    """The numbers, truth values or times that most of a column spells, if it does."""
    numbers = text.cast(pl.Float64, strict=False)
    known_number = text.name in _NUMBERS
    if not known_number and numbers.count() and text.str.contains(r"^0\d+$").any():
        return None  # Leading zeros mark a code.
    if numbers.null_count() == text.null_count():
        return numbers.fill_nan(None)
    filled = text.filter(~is_blank(text))
    sample = filled.head(200)
    amounts = text.name not in (*_RANGES, roles.PUBLISHED_MEAN)
    if known_number or to_numbers(sample, amounts=amounts).count() > 0.5 * len(sample):
        numbers = to_numbers(text, amounts=amounts)
        if not known_number and numbers.count() < _MOST_ARE * len(filled):
            return None
        unread = numbers.is_null() & ~is_blank(text)
        if unread.any():
            raw.note(
                f"{counted(unread.sum(), 'cell')} of {text.name!r} with no number, such as "
                f"{text[first_true(unread)][:40]!r}, became missing."
            )
        return numbers
    if mostly(sample, r"(?i)(?:true|false|yes|no)$"):
        truths = _truths(text, _TRUTHS)
        # Python's None marks a gap, while "none" is an answer like "no".
        return truths if truths.count() == len(filled) and "none" not in text else None
    if mostly(sample, r".*\d\d") and looks_like_dates(sample).sum() >= _MOST_ARE * len(sample):
        try:
            return parse_times(text, raw, date_order)
        except UnsettledOrderError:
            raw.note(
                f"{text.name!r} stays text: give --date-order to say if day or month is first."
            )
    return None


def _from_text(text: pl.Series, raw: RawTable, date_order: str | None) -> pl.Series:
    name = text.name
    if name == roles.OPEN:
        return _truths(text, _OPEN_TRUTHS)
    if _is_code(name):
        return text
    if name == roles.CATEGORIES or (name not in _NUMBERS and mostly(text, r"\[.*\]$")):
        return _tidy_lists(_lists(text))
    converted = _converted(text, raw, date_order)
    if converted is not None:
        return converted
    return _tidy_lists(_lists(text)) if text.str.contains(r"\S\|\S").any() else text


def _bare(text: pl.Series) -> tuple[pl.Series, int]:
    """Texts without the spaces and wrappers around them, and how many had a wrapper."""
    cell = pl.first()
    odd = cell.str.contains(r"""^(?:\s|[bu]['"]|$)""") | cell.str.contains(r"\s$")
    if not text.to_frame().select(odd.any()).item():
        return text, 0
    text, count = unwrap(text.str.strip_chars())
    return text.replace("", None), count


def _typed(column: pl.Series, raw: RawTable, date_order: str | None) -> pl.Series:
    if column.dtype.is_nested():
        lists = _tidy_lists(as_lists(column))
        scalar = column.name in _NUMBERS or column.name in (roles.NAME, roles.OPEN, roles.POSTCODE)
        return _typed(lists.list.first(), raw, date_order) if scalar else lists
    if isinstance(column.dtype, pl.Datetime | pl.Date) and column.name not in _NUMBERS:
        return parse_times(column, raw)
    if column.name in (roles.OPEN, roles.CATEGORIES) or _is_code(column.name):
        return _from_text(as_text(column), raw, date_order)
    if column.dtype.is_numeric():
        return to_numbers(column)
    if column.dtype == pl.Boolean and column.name not in _NUMBERS:
        return column
    return _from_text(as_text(column), raw, date_order)


def _plausible(column: pl.Series, scale: tuple[float, float] | None) -> pl.Series:
    """Numbers with null for those that cannot be: infinite, off the globe or off the scale."""
    if column.dtype != pl.Float64:
        return column
    value = pl.first()
    possible = value.is_finite()
    if column.name in _RANGES:
        possible = value.abs() <= _RANGES[column.name]
    elif column.name == roles.PUBLISHED_MEAN:
        possible &= (value != 0) & (value.is_between(*scale) if scale else True)
    elif column.name in _NUMBERS:
        possible &= value >= 0
    return column.to_frame().select(pl.when(possible).then(value)).to_series()


def _flat_columns(frame: pl.DataFrame, raw: RawTable, side: str) -> Columns:
    frame = compact_profiles(frame) if side == "user" else frame
    flat, wrapped = [], 0
    for column in frame:
        if column.dtype == pl.String:
            column, count = _bare(column)
            wrapped += count
        if not _ROW_NUMBERS.fullmatch(column.name) and not is_record_type(column):
            flat += flatten_listing(column)
    if wrapped:
        raw.note(f"removed b'...' wrappers from {counted(wrapped, 'cell')} of attributes.")
    names = distinct_names([side, *(column.name.replace(".", "_") for column in flat)])[1:]
    columns = dict(zip(names, flat, strict=True))
    return _with_shared_names(tidy_listings(columns) if side == "item" else columns, side)


def _one_row_an_id(table: pl.DataFrame, raw: RawTable, side: str) -> pl.DataFrame:
    if empty := table[side].null_count():
        raw.note(f"set aside {counted(empty, 'row')} with an empty or lost {side} id.")
        table = table.drop_nulls(side)
    if repeats := table.height - table[side].n_unique():
        raw.note(
            f"set aside {counted(repeats, 'row')} with a repeated {side} id; the first counts."
        )
        table = table.filter(pl.col(side).is_first_distinct())
    return table


def clean_entities(
    raw: RawTable,
    side: str,
    in_ratings: str | None = None,
    scale: tuple[float, float] | None = None,
    date_order: str | None = None,
) -> pl.DataFrame:
    """The table with its id first, then each attribute that has any value."""
    if not raw.frame.width:
        return pl.DataFrame(schema={side: pl.String})
    key = id_column(raw.frame.columns, side, in_ratings, raw.name)
    typed = [clean_ids(raw, key)[0].alias(side)]
    for name, column in _flat_columns(raw.frame.drop(key), raw, side).items():
        if column.count() and name != side:
            column = _plausible(_typed(column.alias(name), raw, date_order), scale).alias(name)
            if column.list.len().sum() if column.dtype == TEXTS else column.count():
                typed.append(column)
    return _one_row_an_id(pl.DataFrame(typed), raw, side)

"""Give a flat attribute column its type: text, list, truth value, number or time."""

import polars as pl

from starcast.data import roles
from starcast.data.cells import MISSING_WORDS, as_text, is_blank, to_counts, to_numbers
from starcast.data.columns import words, wordset
from starcast.data.nested import as_lists, first_texts, mostly, parse_lists
from starcast.data.raw import RawTable, counted, first_true
from starcast.data.times import UnsettledOrderError, looks_like_dates, parse_times

_RANGES = {roles.LATITUDE: 90, roles.LONGITUDE: 180}
_COUNTS = (roles.PUBLISHED_COUNT, roles.CHECKINS)
NUMBERS = {*_RANGES, *_COUNTS, roles.PUBLISHED_MEAN}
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
_MOST_ARE = 0.9
# Loose first tests, which spare most columns the real parsing.
_NUMBER = r"[^\w\[]{0,2}\d[\d,.\s]*(?:[eE][-+]?\d+)?\W?$"
_DATE = r"(?:\w+[-/., ]+){0,3}\d{4}\b|\d+[-/.]\w+[-/.]\d"


def _tidy_lists(lists: pl.Series) -> pl.Series:
    entry = pl.element().str.strip_chars()
    return lists.list.eval(entry.filter(~entry.is_in(_NOT_ENTRIES)))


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


def _numbers(text: pl.Series, raw: RawTable) -> pl.Series | None:
    """The numbers that nearly all of a column spells, if it does."""
    certain = text.name in NUMBERS
    if not certain and text.str.contains(r"^0\d+$").any():
        return None  # Leading zeros mark a code.
    if text.name in _COUNTS or text.name.startswith(roles.VOTES_PREFIX):
        numbers = to_counts(text)
    else:
        numbers = to_numbers(text, amounts=not certain)
    if numbers.null_count() == text.null_count():
        return numbers
    unread = numbers.is_null() & ~is_blank(text)
    if not certain and numbers.count() < _MOST_ARE * (numbers.count() + int(unread.sum())):
        return None
    if unread.any():
        raw.note(
            f"{counted(unread.sum(), 'cell')} of {text.name!r} with no number, such as "
            f"{text[first_true(unread)][:40]!r}, became missing."
        )
    return numbers


def _truth_values(text: pl.Series) -> pl.Series | None:
    truths = _truths(text, _TRUTHS)
    # Python's None marks a gap, while "none" is an answer like "no".
    return None if (truths.is_null() & ~is_blank(text)).any() or "none" in text else truths


def _dates(text: pl.Series, raw: RawTable, date_order: str | None) -> pl.Series | None:
    sample = pl.Series(_said(text), dtype=pl.String)
    if looks_like_dates(sample).sum() < _MOST_ARE * len(sample):
        return None
    try:
        return parse_times(text, raw, date_order)
    except UnsettledOrderError:
        raw.note(f"{text.name!r} stays text: say with --date-order if day or month comes first.")
        return None


def _said(text: pl.Series) -> list[str]:
    return [cell for cell in first_texts(text) if cell.lower() not in MISSING_WORDS]


def _from_text(text: pl.Series, raw: RawTable, date_order: str | None) -> pl.Series:
    name = text.name
    if name == roles.OPEN:
        return _truths(text, _OPEN_TRUTHS)
    sample, converted = _said(text), None
    if not mostly(sample, _NUMBER):
        # An accent may be saved apart from its letter, and web pages have no-break spaces.
        text = text.str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    if _is_code(name):
        return text
    if name in NUMBERS or mostly(sample, _NUMBER):
        converted = _numbers(text, raw)
    elif name == roles.CATEGORIES or mostly(sample, r"\[.*\]$"):
        converted = _tidy_lists(_lists(text))
    elif mostly(sample, r"(?i)(?:true|false|yes|no)$"):
        converted = _truth_values(text)
    if converted is None and mostly(sample, _DATE):
        converted = _dates(text, raw, date_order)
    if converted is None and text.str.contains("|", literal=True).any():
        joined = text.str.contains(r"\S\|\S").sum() > text.str.contains(" | ", literal=True).sum()
        converted = _tidy_lists(_lists(text)) if joined else None
    return text if converted is None else converted


def _typed(column: pl.Series, raw: RawTable, date_order: str | None) -> pl.Series:
    if column.dtype.is_nested():
        lists = _tidy_lists(as_lists(column))
        scalar = column.name in NUMBERS or column.name in (roles.NAME, roles.OPEN, roles.POSTCODE)
        return _typed(lists.list.first(), raw, date_order) if scalar else lists
    if isinstance(column.dtype, pl.Datetime | pl.Date) and column.name not in NUMBERS:
        return parse_times(column, raw)
    if column.name in (roles.OPEN, roles.CATEGORIES) or _is_code(column.name):
        return _from_text(as_text(column), raw, date_order)
    if column.dtype.is_numeric():
        return to_numbers(column)
    if column.dtype == pl.Boolean and column.name not in NUMBERS:
        return column
    return _from_text(as_text(column), raw, date_order)


def _plausible(numbers: pl.Series) -> pl.Series:
    """Null in place of what cannot be: infinite, off the globe, a negative count, a mean of 0."""
    highest = _RANGES.get(numbers.name, 1e300)
    lowest = 0 if numbers.name in _COUNTS else -highest
    if numbers.name == roles.PUBLISHED_MEAN:
        numbers = numbers.replace(0.0, None)
    if not numbers.count() or (lowest <= numbers.min() and numbers.max() <= highest):  # type: ignore[operator]
        return numbers
    return numbers.set(~numbers.is_between(lowest, highest).fill_null(True), None)


def typed(column: pl.Series, raw: RawTable, date_order: str | None) -> pl.Series:
    """A column as String, List(String), Boolean, Float64 or Datetime, under its own name."""
    result = _typed(column, raw, date_order).alias(column.name)
    return _plausible(result) if result.dtype == pl.Float64 else result


def holds_numbers(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    return not (sample := _said(column)) or mostly(sample, _NUMBER)

"""Ids and numbers from cells, however they were typed or saved."""

import math
import re
from contextlib import suppress
from uuid import UUID

import polars as pl

from starcast.data.literals import WRAPPED, map_distinct, plain, unwrap
from starcast.data.raw import RawTable, counted, first_true, python_value
from starcast.errors import InputError

MISSING_WORDS = ["", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "nat", "\\n", "-"]
# A spreadsheet turns an id that starts with - or = into an error, and rounds a long number.
LOST_ID = r"^(?:#(?:NAME\?|VALUE!|REF!|DIV/0!|NUM!|NULL!|N/A)|\d(?:[.,]\d{1,5})?E\+[1-9]\d)$"
_ODD_ID = r"""^(?:[\s#]|[bu]['"]|$|\d(?:[.,]\d+)?E\+)"""
_ODD_TEXT = r"""^(?:\s|[bu]['"]|$)"""
_FEW = 64
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?$"
_POINTED = r"^[-+]?[1-9]\d{0,2}(?:\.\d{3})+$"
_DECIMAL_COMMA = r"^[-+]?(?:\d+|\d{1,3}(?:\.\d{3})+),\d+(?:[eE][-+]?\d+)?$"


def as_id(value: object) -> str:
    """One Python value as an id: 7, "7" and 7.0 are the same."""
    value = python_value(value)
    return (_binary_id(value) if isinstance(value, bytes) else plain(value)).strip()


def _binary_id(value: bytes) -> str:
    """Databases export UUIDs and hashes as bytes, which would merge if decoded as text."""
    with suppress(UnicodeError):
        if (text := value.decode()).strip().isprintable():
            return text
    return str(UUID(bytes=value)) if len(value) == 16 else value.hex()


def as_text(column: pl.Series) -> pl.Series:
    """A flat column as text, with 7.0 as 7 and NaN as null."""
    if column.dtype == pl.String:
        return column
    if column.dtype.is_float() or column.dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"\.0+$", "").replace("NaN", None)
    if column.dtype in (pl.Binary, pl.Object, pl.Duration, pl.Boolean):
        return pl.Series(column.name, [v if v is None else plain(v) for v in column], pl.String)
    return column.cast(pl.String)


def flat_column(raw: RawTable, name: str) -> pl.Series:
    column = raw.frame[name]
    if column.dtype.is_nested():
        raise InputError(f"{raw.name}: column {name!r} holds lists or records, not single values.")
    if isinstance(column.dtype, pl.BaseExtension):
        raise InputError(
            f"{raw.name}: column {name!r} has the type {column.dtype.ext_name()}, which only its "
            "own library reads. Save it as text, numbers or dates."
        )
    return column


def without_wrappers(column: pl.Series, raw: RawTable) -> pl.Series:
    column, count = unwrap(column)
    if count:
        raw.note(f"removed b'...' wrappers from {counted(count, 'cell')} of {column.name!r}.")
    return column


def _refuse_rounded_ids(column: pl.Series, raw: RawTable) -> None:
    rounded = column.fill_nan(None).abs() >= 2 ** (24 if column.dtype == pl.Float32 else 53)
    if rounded.any():
        raise InputError(
            f"{raw.where(first_true(rounded))}: {column.name!r} holds ids as floats too large to "
            "keep every digit, so different ids may have merged. Load the column as text."
        )


def _any_odd(text: pl.Series, start: str) -> bool:
    """Whether some text begins in a way that needs a closer look, or ends with a space."""
    if len(text) <= _FEW:  # A query costs more to start than Python takes for a few texts.
        odd = re.compile(rf"{start}|\s$")
        return any(odd.search(cell) for cell in text.to_list() if cell is not None)
    return text.str.contains(start).any() or text.str.contains(r"\s$").any()


def bare(text: pl.Series) -> tuple[pl.Series, int]:
    """Texts without the spaces and wrappers around them, and how many had a wrapper."""
    if not _any_odd(text, _ODD_TEXT):
        return text, 0
    text, count = unwrap(text.str.strip_chars())
    return text.replace("", None), count


def _without_float_endings(ids: pl.Series, raw: RawTable) -> pl.Series:
    """One gap makes pandas save a whole column of ids as 7.0, 8.0, ..."""
    first = next((text for text in ids.slice(0, 20).to_list() if text), "")
    if not first.endswith(".0") or not ids.str.contains(r"^(?:(?:0|[1-9]\d*)\.0)?$").all():
        return ids
    raw.note(f"every id in {ids.name!r} was saved as a float, so {first} is read as {first[:-2]}.")
    return ids.str.strip_suffix(".0")


def _note_thousands_marks(ids: pl.Series, raw: RawTable) -> None:
    sample = [text for text in ids.slice(0, _FEW).to_list() if text]
    marked = [text for text in sample if not text.isdecimal()]
    if marked and all(re.fullmatch(r"[1-9]\d{0,2}(?:[,.\s]\d{3})+", text) for text in marked):
        raw.note(
            f"ids in {ids.name!r} such as {marked[0]!r} look like numbers with thousands marks. "
            "They are kept as written, so every table must write them alike."
        )


def clean_ids(raw: RawTable, name: str) -> tuple[pl.Series, int]:
    """A column as ids, null where empty or lost to a spreadsheet, and how many were lost."""
    column = flat_column(raw, name)
    if column.dtype.is_float():
        _refuse_rounded_ids(column, raw)
    if column.dtype == pl.Binary:
        column = map_distinct(column, _binary_id, pl.String)
    ids = as_text(column)
    if column.dtype.is_numeric():
        return ids, 0
    ids = _without_float_endings(ids, raw)
    _note_thousands_marks(ids, raw)
    if not _any_odd(ids, _ODD_ID):
        return ids, 0
    ids = without_wrappers(ids.str.strip_chars(), raw)
    lost = ids.str.contains(LOST_ID)
    return ids.set((lost | (ids == "")).fill_null(False), None), int(lost.sum())


def is_blank(text: pl.Series) -> pl.Series:
    """Which cells are empty, or say that they are."""
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS).fill_null(True)


def _ascii_digits(text: str) -> str:
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text.replace("\N{MINUS SIGN}", "-"))


def to_numbers(column: pl.Series, *, amounts: bool = False) -> pl.Series:
    """A flat column as Float64, null where a cell holds no number.

    A comma is a decimal comma. With `amounts`, currency signs are dropped, and commas separate
    thousands if every one in the column could; if not, points do.
    """
    if column.dtype == pl.Float32:  # Through text, 0.1 stays 0.1.
        column = column.cast(pl.String)
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return _without_nan(column.cast(pl.Float64))
    text = as_text(column)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        numbers = _spelled_numbers(text, amounts)
    return _without_nan(numbers)


def to_counts(column: pl.Series) -> pl.Series:
    """Like `to_numbers` for amounts that are whole, where 1.200 can only mean 1200."""
    if column.dtype == pl.String and (pointed := column.str.contains(_POINTED)).any():
        # A program that prints three decimals gives 3.000 for 3, and prints them everywhere.
        padded = column.str.ends_with(".000").all()
        if not padded and pointed.sum() == column.str.contains(".", literal=True).sum():
            column = column.str.replace_all(".", "", literal=True)
    return to_numbers(column, amounts=True)


def _without_nan(numbers: pl.Series) -> pl.Series:
    return numbers.fill_nan(None) if math.isnan(numbers.sum()) else numbers


def _spelled_numbers(text: pl.Series, amounts: bool) -> pl.Series:
    text = text.str.strip_chars()
    if text.str.contains(WRAPPED).any():
        text = unwrap(text)[0]
    if text.str.contains(r"[\d\u2212&&[^0-9]]").any():
        text = map_distinct(text.str.normalize("NFKC"), _ascii_digits, pl.String)
    if amounts:
        text = text.str.replace_all(r"^\p{Sc}\s*|\s*\p{Sc}$", "")
        text = text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-$1$2")  # As accountants do.
        text = text.str.replace_all(r"(\d)\s(\d{3})\b", "$1$2")
    decimal = text.str.contains(_DECIMAL_COMMA)
    thousands = text.str.contains(_THOUSANDS)
    if amounts and not (decimal & ~thousands).any():
        bare, respell = text.str.replace_all(",", ""), thousands
    else:
        bare = text.str.replace_all(".", "", literal=True).str.replace(",", ".")
        respell = decimal | text.str.contains(_POINTED) if amounts else decimal
    return bare.zip_with(respell.fill_null(False), text).cast(pl.Float64, strict=False)

"""Values written as JSON or Python text. They are parsed as literals, never evaluated."""

import ast
import json
import warnings
from collections.abc import Callable
from typing import Any

import polars as pl

# Python's parser needs some hundred bytes of memory for each character.
LONGEST_PYTHON_LITERAL = 1_000_000
WRAPPED = r"""^(?:[bu]'.*'|[bu]".*")$"""


def parse_literal(text: str) -> Any:
    """The value that `text` spells. Raises ValueError if it spells none."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if len(text) > LONGEST_PYTHON_LITERAL:
            raise ValueError("not JSON, and too long for a Python literal") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # Stray backslashes draw warnings.
            return ast.literal_eval(text.strip())
    except (SyntaxError, TypeError, MemoryError, RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from None


def literal_or_text(text: str) -> Any:
    try:
        return parse_literal(text)
    except ValueError:
        return text


def plain(value: object) -> str:
    """A value as text, with bytes decoded and 7.0 as 7."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value)
    return text if text.isascii() else text.encode(errors="replace").decode()


def map_distinct(column: pl.Series, function: Callable[[Any], Any], dtype: Any) -> pl.Series:
    """Apply a Python function once to each distinct text of a column."""
    distinct = column.drop_nulls().unique()
    results = pl.Series(column.name, [function(text) for text in distinct], dtype)
    return results.gather(positions(column, distinct))


def positions(column: pl.Series, distinct: pl.Series) -> pl.Series:
    """Where in `distinct` each value of `column` stands, or null."""
    places = distinct.to_frame("value").with_row_index()
    return column.to_frame("value").join(places, "value", "left", maintain_order="left")["index"]


def _unwrapped(text: str) -> str:
    value = literal_or_text(text)
    return plain(value) if isinstance(value, bytes | str) else text


def unwrap(column: pl.Series) -> tuple[pl.Series, int]:
    """Remove `b'...'` and `u'...'` from around texts, and count the cells that had it."""
    wrapped = column.str.contains(WRAPPED)
    count = int(wrapped.sum())
    if not count:
        return column, 0
    column = column.str.replace(r"^[bu]'([^'\\]*)'$", "$1")
    escaped = column.filter(wrapped & column.str.contains(WRAPPED)).unique()
    if len(escaped):
        column = column.replace(escaped, [_unwrapped(text) for text in escaped])
    return column, count

"""Records and lists inside cells, as flat columns and as lists of text."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from starcast.data.cells import as_text
from starcast.data.literals import literal_or_text, map_distinct, plain, positions
from starcast.data.raw import from_values, is_missing

Entry = tuple[dict[Any, Any], list[int]]
TEXTS = pl.List(pl.String)
MOST_FIELDS = 200
_DEEPEST = 4
_QUOTED_OR_RECORD = re.compile(r"""[bu]?(['"]).*\1|\{.*\}|None""", re.DOTALL)


def first_texts(text: pl.Series) -> list[str]:
    """A column's first texts that say something."""
    filled = text.drop_nulls() if text.has_nulls() else text
    return [cell for cell in filled.slice(0, 100).to_list() if cell not in ("", "None")]


def mostly(texts: list[str], pattern: str) -> bool:
    matcher = re.compile(pattern, re.DOTALL)
    return 2 * sum(matcher.match(text) is not None for text in texts) > len(texts)


@lru_cache(maxsize=4096)
def _inner_value(text: str) -> Any:
    """A field's text may spell a value again, as in "u'free'" and "{'lot': True}"."""
    return literal_or_text(text) if _QUOTED_OR_RECORD.fullmatch(text) else text


def _fields(record: dict[Any, Any], prefix: str, depth: int = 1) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        value = _inner_value(value) if isinstance(value, str) else value
        if isinstance(value, dict):
            if depth < _DEEPEST:
                yield from _fields(value, f"{prefix}_{plain(key)}", depth + 1)
        elif value is not None:
            yield f"{prefix}_{plain(key)}", value


def _entries(records: Iterable[Any]) -> Iterable[Entry]:
    """Each distinct key and value, and the records that have it. Records differ; these recur."""
    found: dict[Any, Entry] = {}
    for row, record in enumerate(records):
        for key, value in record.items() if isinstance(record, dict) else ():
            identity = (key, value) if type(value) is str else (key, repr(value), None)
            if identity not in found:
                found[identity] = {key: value}, []
            found[identity][1].append(row)
    return found.values()


def spread(text: pl.Series, parse: Callable[[str], Any] = literal_or_text) -> list[pl.Series]:
    """One column for each of the commonest fields of the records that `text` spells."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    values, holders, counts = defaultdict(list), defaultdict(list), Counter[str]()
    for entry, rows in _entries(map(parse, distinct)):
        for name, value in _fields(entry, text.name):
            values[name].append(value)
            holders[name].append(rows)
            counts[name] += len(rows)
    records = positions(text, distinct)

    def column(name: str) -> pl.Series:
        places = np.full(len(distinct), len(values[name]))
        for place, rows in enumerate(holders[name]):
            places[rows] = place
        return from_values(name, [*values[name], None]).gather(places).gather(records)

    return [column(name) for name, _ in sorted(counts.most_common(MOST_FIELDS))]


def flatten(column: pl.Series) -> list[pl.Series]:
    """A column of records as one column a field, called `column_field`; any other as it is."""
    if isinstance(column.dtype, pl.Struct):
        fields = column.struct.unnest()
        return [flat for f in fields for flat in flatten(f.alias(f"{column.name}_{f.name}"))]
    if column.dtype == pl.String and mostly(first_texts(column), r"\{.*\}$"):
        return spread(column)
    return [column]


def _leaves(value: Any, depth: int = 0) -> list[str]:
    if isinstance(value, set):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return (
            [leaf for part in value for leaf in _leaves(part, depth + 1)]
            if depth < _DEEPEST
            else []
        )
    if isinstance(value, dict):
        return _leaves(value.get("name"), depth + 1)
    return [] if is_missing(value) else [plain(value)]


def _parse_list(text: str) -> list[str]:
    # NumPy prints ['a' 'b'], which Python would read as the one text 'ab'.
    value = literal_or_text(
        text if "," in text else re.sub(r"""(['"])\s+(['"])""", r"\1, \2", text)
    )
    if isinstance(value, str) and value.startswith("["):
        return value.strip("[]").split(",")
    return list(dict.fromkeys(_leaves(value)))


def parse_lists(text: pl.Series) -> pl.Series:
    """Texts such as `['a', 'b']` as lists. Lists inside them are merged."""
    if text.str.contains(r'^\[(?:"[^"\\]*"(?:, ?"[^"\\]*")*)?\]$').all():
        try:
            return text.str.json_decode(TEXTS)
        except pl.exceptions.PolarsError:
            pass  # A raw control character is no JSON, but Python's literals allow it.
    return map_distinct(text, _parse_list, TEXTS)


def as_lists(column: pl.Series) -> pl.Series:
    """A list column of any kind as lists of text."""
    column = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    if column.dtype == TEXTS:
        return column
    values = [None if value is None else _leaves(value) for value in column.to_list()]
    return pl.Series(column.name, values, TEXTS)


def as_json(column: pl.Series) -> pl.Series:
    """Any column as text, with lists and records as JSON."""
    if not column.dtype.is_nested():
        return as_text(column)
    wrapped = column.alias("v").to_frame().to_struct().struct.json_encode()
    return wrapped.str.slice(len('{"v":')).str.head(-1).replace("null", None).alias(column.name)

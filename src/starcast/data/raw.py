"""Tables before cleaning: taken from whatever the caller has, with where they came from."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, SupportsInt

import polars as pl

from starcast.data.columns import ROLES
from starcast.data.literals import plain
from starcast.errors import InputError


@dataclass(frozen=True)
class UsualScale:
    """The scale of a known source, and how many ratings off it can pass for strays."""

    low: float
    high: float
    strays: int


@dataclass
class RawTable:
    """A table as it came, and what is to be said about it."""

    frame: pl.DataFrame
    name: str
    locate: Callable[[int], str] | None = None
    notices: list[str] = field(default_factory=list)
    usual_scale: UsualScale | None = None
    unread: Sequence[str] = ()

    def where(self, row: int) -> str:
        """The file and line of a row, or its position in a frame."""
        return self.locate(row) if self.locate else f"{self.name}, row {row} (counted from 0)"

    def note(self, message: str) -> None:
        self.notices.append(f"{self.name}: {message}")


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def first_true(mask: pl.Series) -> int:
    return int(mask.arg_true()[0])


def is_missing(value: object) -> bool:
    """Whether a Python value is None or one of the NaN, NaT and NA of NumPy and pandas."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float) and value != value


def python_value(value: Any) -> Any:
    """NumPy's scalars and arrays as Python's."""
    if type(value).__name__ == "datetime64":
        value = value.astype("datetime64[us]")
    return value.tolist() if hasattr(value, "tolist") else value


def _for_json(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return python_value(value) if hasattr(value, "tolist") else plain(value)


def json_text(value: Any) -> str:
    return json.dumps(value, default=_for_json, skipkeys=True)


def _cell_text(value: Any) -> str:
    if isinstance(value, dict | list | tuple | set | frozenset):
        return json_text(value)
    return value.isoformat() if isinstance(value, date) else plain(value)


def from_values(name: str, values: Iterable[Any]) -> pl.Series:
    """A column from Python values. Mixed and nested ones become text, as in a file."""
    cells = list(values)
    if not set(map(type, cells)) <= {str, int, bool}:
        cells = [None if is_missing(cell) else cell for cell in map(python_value, cells)]
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 and kinds <= {str, int, float, bool, bytes}:
        try:
            return pl.Series(name, cells)
        except (OverflowError, TypeError, ValueError):
            pass  # Huge whole numbers and broken Unicode still have a text form.
    return pl.Series(name, [None if c is None else _cell_text(c) for c in cells], pl.String)


def _from_pandas(name: str, column: Any) -> pl.Series:
    if str(column.dtype).startswith("period"):
        column = column.dt.to_timestamp()
    if column.dtype != object:
        try:
            # The bands of `pd.cut` come as a type of pandas' own, which is best read as text.
            if not isinstance((typed := pl.Series(name, column)).dtype, pl.BaseExtension):
                return typed
        except (ImportError, TypeError, ValueError, NotImplementedError, pl.exceptions.PolarsError):
            pass  # Without PyArrow, or for a type that Arrow lacks, go through Python values.
    return from_values(name, column.tolist())


def distinct_names(names: Iterable[object]) -> list[str]:
    """Column names with blank ones numbered and repeated ones told apart."""
    taken: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = ("" if given is None else plain(given).strip()) or f"column_{position}"
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)


def _columns_of_rows(rows: Sequence[Any], name: str) -> dict[Any, Any]:
    if all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return {key: [row.get(key) for row in rows] for key in keys}
    widths = {len(row) if isinstance(row, tuple | list) else 0 for row in rows}
    if len(widths) > 1 or not widths <= {2, 3, 4}:
        raise InputError(
            f"{name} must hold dicts, or tuples of one length: (user, item), "
            "(user, item, rating) or (user, item, rating, time)."
        )
    return dict(zip(getattr(rows[0], "_fields", ROLES), zip(*rows, strict=True), strict=False))


def _column(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "iloc"):
        return _from_pandas(name, values)
    if getattr(getattr(values, "dtype", None), "kind", "O") in "biuf":
        return pl.Series(name, values)
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"Column {name!r} is a single value. Pass one row as a list of one dict.")
    return from_values(name, values)


def to_polars(table: Any, name: str) -> pl.DataFrame:
    """A pandas, Polars or Arrow frame, a dict of columns or a list of rows, as Polars."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table if isinstance(table, pl.DataFrame) else table.collect()
    if hasattr(table, "iloc") and hasattr(table, "columns"):
        levels = [n for n in table.index.names if n is not None and n not in table.columns]
        table = table.reset_index(levels) if levels else table
    elif hasattr(table, "__arrow_c_stream__") and not hasattr(table, "iloc"):
        return pl.DataFrame(table)
    elif isinstance(table, str | bytes | os.PathLike) or not isinstance(table, Iterable):
        raise InputError(
            f"{name} must be a pandas, Polars or Arrow frame or a list of rows, not "
            f"{type(table).__name__}. For a file, use starcast.read(path)."
        )
    elif not isinstance(table, Mapping):
        table = _columns_of_rows(list(python_value(table)), name)
    items = list(table.items())
    names = distinct_names(key for key, _ in items)
    columns = [_column(key, values) for key, (_, values) in zip(names, items, strict=True)]
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"{name} has columns of different lengths.")
    return pl.DataFrame(columns)


def as_raw(table: Any, name: str) -> RawTable:
    return table if isinstance(table, RawTable) else RawTable(to_polars(table, name), name)

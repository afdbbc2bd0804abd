"""Fields that business listings and member profiles have, in each shape that they come in."""

import re
from typing import Any

import polars as pl

from starcast.data import roles
from starcast.data.cells import as_text, to_counts
from starcast.data.columns import fold, words
from starcast.data.literals import literal_or_text, unwrap
from starcast.data.nested import as_json, first_texts, flatten, mostly, spread

Columns = dict[str, pl.Series]
COUNTED_LISTS = ("friends", "elite")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_POSTCODE = r"[\s,](\d{5}|[A-Z]\d[A-Z] ?\d[A-Z]\d|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})(?:-\d{4})?\s*$"
_POSTCODE_BEFORE_CITY = r"\n(\d{5}) [^\n]*$"
_SPAN = r"^(\d{1,2}):(\d{1,2})\s*-\s*(\d{1,2}):(\d{1,2})$"
_PRICES = ("pricerange", "restaurantspricerange2")


def count_entries(column: pl.Series) -> pl.Series:
    """How many friends or elite years each cell lists."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column
    text = (
        as_json(column).str.replace(r"\b20,20\b", "2020")
        if column.name == "elite"
        else as_json(column)
    )
    if column.name != "elite" and mostly(first_texts(text), r"\d+$"):
        return to_counts(text)
    empty = text.str.contains(r"""^[bu]?[\[\s'"]*(?:[bu]?['"]?None)?[\]\s'"]*$""").fill_null(True)
    return (text.str.count_matches(",", literal=True) + 1).cast(pl.Float64).set(empty, 0)


def compact_profiles(frame: pl.DataFrame) -> pl.DataFrame:
    """Profiles with their long lists counted, and their kinds of compliment added up."""
    frame = frame.with_columns(count_entries(frame[n]) for n in COUNTED_LISTS if n in frame)
    names = [
        name for name in frame.columns if words(name)[:1] in (("compliment",), ("compliments",))
    ]
    kinds = [kind for name in names for kind in flatten(frame[name]) if not kind.dtype.is_nested()]
    if not names:
        return frame
    total = pl.sum_horizontal(pl.lit(0.0), *(pl.lit(to_counts(kind)) for kind in kinds))
    return frame.drop(names).with_columns(compliments=total)


def _labelled(text: str) -> Any:
    """A record, also from a list such as ["WiFi: free"] or ["Monday 9:0-17:0"]."""
    value = literal_or_text(text)
    if not isinstance(value, list):
        return value
    entries = (re.split(r": | (?=\d+:\d+-)", str(entry), maxsplit=1) for entry in value)
    return {entry[0]: entry[1] for entry in entries if len(entry) == 2}


def flatten_listing(column: pl.Series) -> list[pl.Series]:
    if fold(column.name) in ("attributes", "hours"):
        text = as_json(column)
        if mostly(first_texts(text), r"\{|\[\]|\[[^,]*(?:: |\d:\d)"):
            return spread(text, _labelled)
    return flatten(column)


def _day_span(columns: Columns, day: str) -> pl.Series | None:
    """Take one day's hours out of `columns`, as texts like 9:0-17:30."""
    parts = {fold(name): name for name in columns if words(name)[:2] == ("hours", day)}
    texts = {key: unwrap(as_json(columns.pop(name)))[0] for key, name in parts.items()}
    opens, closes = texts.get(f"hours{day}open"), texts.get(f"hours{day}close")
    return texts.get(f"hours{day}") if opens is None or closes is None else opens + "-" + closes


def _summarize_hours(columns: Columns) -> None:
    spans = [span for day in _DAYS if (span := _day_span(columns, day)) is not None]
    opens, lengths = [], []
    for span in spans:
        fields = span.str.extract_groups(_SPAN).struct.unnest().cast(pl.Float64, strict=False)
        start = fields[:, 0] + fields[:, 1] / 60
        length = (fields[:, 2] + fields[:, 3] / 60 - start) % 24
        opens.append(pl.lit(start))
        lengths.append(pl.lit(length.replace(0, 24)))
    if spans:
        days = pl.sum_horizontal(length.is_not_null() for length in lengths).replace(0, None)
        summary = pl.select(
            days_open=days,
            hours_per_week=pl.when(days > 0).then(pl.sum_horizontal(lengths)),
            opens_at=pl.mean_horizontal(opens),
            closes_at=pl.mean_horizontal(opens) + pl.mean_horizontal(lengths),
        )
        columns.update(summary.to_dict())


def _attribute_name(name: str) -> str:
    short = re.sub(r"^attributes_", "", name)
    return "price" if short != name and fold(short) in _PRICES else short


def tidy_listings(columns: Columns) -> Columns:
    """Flat item columns with hours summarized, and the postcode in place of the street."""
    columns = dict(columns)
    _summarize_hours(columns)
    if "full_address" in columns:
        address = unwrap(as_json(columns.pop("full_address")))[0]
        postcode = address.str.extract(_POSTCODE)
        columns.setdefault(
            roles.POSTCODE, postcode.fill_null(address.str.extract(_POSTCODE_BEFORE_CITY))
        )
    if "city" in columns:
        columns.pop("address", None)
    if "name" in columns and columns["name"].dtype == pl.String:  # Quoted twice in 2018's CSV.
        columns["name"] = columns["name"].str.replace(r'^"([^"]+)"$', "$1")
    for name in [name for name in columns if name.startswith("attributes_")]:
        column = columns.pop(name)
        if column.dtype == pl.String:
            column = unwrap(column)[0].str.strip_chars("'").replace("None", None)
        columns.setdefault(_attribute_name(name), column)
    return columns


def is_record_type(column: pl.Series) -> bool:
    """Whether this is a `type` column that only says which table its row is in."""
    if column.name != "type" or column.dtype.is_nested():
        return False
    return {
        str(v).removeprefix("b'").rstrip("'") for v in as_text(column).drop_nulls().unique()
    } in ({"user"}, {"business"})

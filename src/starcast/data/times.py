"""Times from the ways that people and programs write them, as naive UTC."""

import re
from datetime import date

import polars as pl

from starcast.data.cells import as_text, is_blank, without_wrappers
from starcast.data.literals import positions
from starcast.data.raw import RawTable, counted, first_true
from starcast.errors import InputError

TIME = pl.Datetime("us")
DATE_ORDERS = ("dmy", "mdy")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_YEAR = r"(?<year>\d{4}|\d{2})"
_CLOCK = (
    r"(?:t|\bat |\b)(?<hour>\d{1,2}):(?<minute>\d{2})(?::(?<second>\d{2}(?:\.\d+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt)?\s*"
    r"(?:(?<sign>[-+])(?<zone_hours>\d{1,2}):?(?<zone_minutes>\d{2})?)?(?:\s*(?:utc|\(.*\)))?"
)
# The zones that mail headers and online forms give by name, and Central Europe's.
_HOURS = {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONES = {f" {name}": f" {hours:+03}00" for name, hours in (_HOURS | {"cet": 1, "cest": 2}).items()}
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
# The shapes of a date once its clock is gone and its separators are single spaces.
_SHAPES = (
    rf"^(?<year>\d{{4}}) (?<month>\d{{1,2}}|{_MONTH})(?: (?<day>\d{{1,2}}))?$",
    r"^(?<year>\d{4})(?<month>\d{2})(?<day>\d{2})$",
    rf"^(?:(?<day>\d{{1,2}})(?:st|nd|rd|th)? ?)?(?<month>{_MONTH}) ?{_YEAR}$",
    rf"^(?<month>{_MONTH}) (?<day>\d{{1,2}})(?:st|nd|rd|th)? {_YEAR}$",
)
_EITHER_ORDER = rf"^(?<first>\d{{1,2}}) (?<next>\d{{1,2}}) {_YEAR}$"
_IN_DIGITS = re.compile(
    r"(?:\d{4}(?P<iso>[-/])\d\d(?P=iso)\d\d|\d\d?(?P<mark>[-/.])\d\d?(?P=mark)\d{4})"
    r"(?:(?P<gap>[T ])\d\d?:\d\d(?P<seconds>:\d\d(?:\.(?P<fraction>\d+))?)?"
    r"(?:(?P<utc>Z| UTC)|(?P<offset>[-+]\d\d:?\d\d))?)?"
)
_GROUPED = r"^\d{1,3}(?:[,.\s]\d{3}){3,}$"  # A timestamp, with marks between its thousands.
_SERIAL_OF_1970 = 25_569
_DAY = 86_400_000_000
_EARLIEST, _LATEST = ((date(year, 1, 1) - date(1970, 1, 1)).days * _DAY for year in (1800, 2200))


class UnsettledOrderError(InputError):
    """No row says whether the day or the month comes first, or the rows disagree."""


def _from_epoch(numbers: pl.Series) -> pl.Series:
    """Seconds, or thousandths, millionths or billionths of them, told apart by their size."""
    value = pl.first()
    microseconds = (
        pl.when(value < 1e11)
        .then(value * 1e6)
        .when(value < 1e14)
        .then(value * 1e3)
        .when(value < 1e17)
        .then(value)
        .otherwise(value / 1e3)
    )
    time = pl.when(value >= 0).then(microseconds).round().cast(pl.Int64, strict=False).cast(TIME)
    return numbers.to_frame().select(time).to_series()


def _from_numbers(numbers: pl.Series, raw: RawTable) -> pl.Series:
    def nearly_all(low: float, high: float) -> bool:
        return sample.is_between(low, high).sum() > 0.9 * len(sample)

    sample = numbers.gather_every(len(numbers) // 1000 + 1).drop_nulls()
    sample = sample.filter(sample > 0)
    if nearly_all(20_000, 60_000):
        raw.note(f"read the numbers in {numbers.name!r} as a spreadsheet's dates (days from 1900).")
        seconds = ((numbers - _SERIAL_OF_1970) * 86_400).round() * 1e6
        return (
            seconds.set((numbers <= 0).fill_null(True), None)
            .cast(pl.Int64, strict=False)
            .cast(TIME)
        )
    digits = {4: "0101000000", 8: "000000", 14: ""}
    for length, padding in digits.items():
        if nearly_all(19 * 10 ** (length - 2), 21 * 10 ** (length - 2)):
            text = numbers.cast(pl.Int64, strict=False).cast(pl.String) + padding
            times = text.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
            if times.count() > 0.8 * numbers.count():
                return times
    return _from_epoch(numbers)


def _split(text: pl.Series) -> pl.DataFrame:
    """Each text with its clock's fields, and its date with single spaces for separators."""
    lower = pl.col("text").str.to_lowercase().str.replace_many(_ZONES)
    day = lower.str.replace(_CLOCK, " ").str.replace(_WEEKDAY, "")
    day = day.str.replace_all(r"[\s,./-]+", " ").str.strip_chars()
    parts = text.to_frame("text").with_columns(date=day, clock=lower.str.extract_groups(_CLOCK))
    return parts.unnest("clock")


def looks_like_dates(text: pl.Series) -> pl.Series:
    return _split(text)["date"].str.contains("|".join(_anonymous(*_SHAPES, _EITHER_ORDER)))


def _anonymous(*patterns: str) -> list[str]:
    return list(pl.Series(patterns).str.replace_all(r"\(\?<\w+>", "(?:"))


def _settle_order(parts: pl.DataFrame, column: pl.Series, raw: RawTable) -> str:
    """The order of day and month that the rows show."""
    numbers = parts["date"].str.extract_groups(_EITHER_ORDER).struct.unnest()
    first, second = (numbers[name].cast(pl.Int32, strict=False) for name in ("first", "next"))
    proofs = {"dmy": (first > 12) & (second <= 12), "mdy": (second > 12) & (first <= 12)}
    shown = {order: parts["text"][first_true(rows)] for order, rows in proofs.items() if rows.any()}
    open_to_both = (first != second) & (first <= 12) & (second <= 12)
    if len(shown) == 1 or not (shown or open_to_both.any()):
        return next(iter(shown), "dmy")
    example = shown["dmy"] if shown else parts["text"][first_true(open_to_both)]
    cause = (
        f"has the day first, but {shown['mdy']!r} has the month first"
        if shown
        else "is ambiguous: no row shows whether the day or the month comes first"
    )
    raise UnsettledOrderError(
        f"{raw.where(first_true(column == example))}: the date {example!r} {cause}. "
        "Say which with --date-order dmy or --date-order mdy (in Python, date_order=)."
    )


def _whole(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


def _assemble(parts: pl.DataFrame, order: str) -> pl.Series:
    first, second = ("day", "month") if order == "dmy" else ("month", "day")
    either = _EITHER_ORDER.replace("<first>", f"<{first}>").replace("<next>", f"<{second}>")
    matches = [parts["date"].str.extract_groups(s).struct.unnest() for s in (*_SHAPES, either)]
    fields = {
        name: pl.coalesce(pl.lit(match[name]) for match in matches)
        for name in ("year", "month", "day")
    }
    short_year = pl.col("year").str.len_chars() == 2
    year = pl.when(short_year).then((_whole("year") + 50) % 100 + 1950).otherwise(_whole("year"))
    month = pl.col("month").str.head(3).replace(_MONTHS, [str(n) for n in range(1, 13)])
    day = pl.format("{}-{}-{}", year, month, pl.col("day").fill_null("1"))
    afternoon = (pl.col("half") == "pm").cast(pl.Int64)
    hour = pl.coalesce(_whole("hour") % 12 + 12 * afternoon, _whole("hour"), 0)
    minute = _whole("minute").fill_null(0)
    seconds = pl.col("second").cast(pl.Float64, strict=False).fill_null(0)
    offset = _whole("zone_hours").fill_null(0) * 60 + _whole("zone_minutes").fill_null(0)
    offset *= pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    elapsed = (((hour * 60 + minute - offset) * 60 + seconds) * 1e6).round().cast(pl.Int64)
    midnight = day.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64) * _DAY
    possible = (hour * 60 + minute <= 24 * 60) & (minute < 60) & (seconds < 61)
    time = pl.when(possible).then(midnight + elapsed).cast(TIME)
    return parts.with_columns(**fields).select(time).to_series()


def _patterns(cell: str) -> dict[str, str]:
    """The strptime pattern of a date in digits, for each order that it may have."""
    match = _IN_DIGITS.fullmatch(cell)
    if match is None:
        return {}
    clock = f"{match['gap']}%H:%M" if match["gap"] else ""
    clock += ":%S" if match["seconds"] else ""
    if fraction := match["fraction"]:
        clock += f".%{len(fraction)}f" if len(fraction) in (3, 6, 9) else "%.f"
    clock += "%z" if match["offset"] else match["utc"] or ""
    if match["iso"]:
        return {"ymd": match["iso"].join(["%Y", "%m", "%d"]) + clock}
    return {o: match["mark"].join([f"%{o[0]}", f"%{o[1]}", "%Y"]) + clock for o in DATE_ORDERS}


def _like_the_first(text: pl.Series, order: str | None) -> pl.Series:
    """The quick reading of the cells that are written like the first. The rest are null."""

    def parsed(cells: pl.Series, pattern: str) -> pl.Series:
        times = cells.str.to_datetime(
            pattern, time_unit="us", strict=False, cache="H" not in pattern
        )
        return _possible(_in_utc(times))

    patterns = _patterns(str(text.first(ignore_nulls=True)))
    if pattern := patterns.get("ymd") or patterns.get(order or ""):
        return parsed(text, pattern)
    # One order is settled if every cell can be read in it, and some cannot in the other.
    sample = text.gather_every(len(text) // 1000 + 1)
    fitting = [p for p in patterns.values() if parsed(sample, p).count() == sample.count()]
    if len(fitting) == 1 and (times := parsed(text, fitting[0])).count() == text.count():
        return times
    return pl.Series(dtype=TIME).extend_constant(None, len(text))


def _from_text(text: pl.Series, raw: RawTable, order: str | None) -> pl.Series:
    times = _like_the_first(text, order)
    if times.null_count() == text.null_count():
        return times
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return _from_numbers(numbers, raw)
    text = without_wrappers(text.str.strip_chars(), raw)
    digits = text.str.replace(r"^(\d+),(\d+)$", "$1.$2")
    if (grouped := text.str.contains(_GROUPED).fill_null(False)).any():
        digits = text.str.replace_all(r"\D", "").zip_with(grouped, digits)
    numbers = digits.cast(pl.Float64, strict=False)
    if numbers.count():
        times = times.fill_null(_from_numbers(numbers, raw))
    spelled = text.filter(times.is_null() & numbers.is_null()).drop_nulls()
    spelled = spelled.unique(maintain_order=True)
    if spelled.is_empty():
        return times
    parts = _split(spelled)
    parsed = _assemble(parts, order or _settle_order(parts, text, raw))
    return times.fill_null(parsed.gather(positions(text, spelled)))


def _possible(times: pl.Series) -> pl.Series:
    ticks = times.to_physical()
    if not ticks.count() or (ticks.min() >= _EARLIEST and ticks.max() <= _LATEST):  # type: ignore[operator]
        return times
    return times.set(~ticks.is_between(_EARLIEST, _LATEST).fill_null(True), None)


def parse_times(column: pl.Series, raw: RawTable, order: str | None = None) -> pl.Series:
    """A flat column as times. What is no possible time becomes null, with a notice."""
    if isinstance(column.dtype, pl.Datetime | pl.Date):
        times = column if column.dtype == TIME else _in_utc(column)
    elif column.dtype.is_numeric():
        column = column.cast(pl.Float64).fill_nan(None)
        times = _from_numbers(column, raw)
    else:
        column = as_text(column)
        times = _from_text(column, raw, order)
    times = _possible(times).alias(column.name)
    if times.null_count() > column.null_count():
        text = as_text(column.to_physical())
        failed = times.is_null() & ~is_blank(text)
        if failed.any():
            raw.note(
                f"{counted(failed.sum(), 'impossible or unreadable time')} in {column.name!r}, "
                f"such as {text[first_true(failed)][:40]!r}, became missing; the rows are kept."
            )
    return times


def _in_utc(column: pl.Series) -> pl.Series:
    if getattr(column.dtype, "time_zone", None):
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return column.cast(TIME, strict=False)

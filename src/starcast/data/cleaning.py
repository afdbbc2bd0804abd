"""The policies for rows of ratings and of pairs: what is repaired, set aside or refused."""

import math
from collections.abc import Sequence

import polars as pl

from starcast.data.cells import as_text, clean_ids, flat_column, is_blank, to_counts, to_numbers
from starcast.data.columns import Named, find_columns, fold, is_exact, option_for, tie
from starcast.data.nested import flatten
from starcast.data.raw import RawTable, counted, first_true
from starcast.data.times import looks_like_dates, parse_times
from starcast.errors import InputError

Scale = tuple[float, float]
VOTE_KINDS = ("funny", "useful", "cool")
_VOTE_NAMES = {"votes", "vote", "helpfulvote", "helpfulvotes"}
_VOTE_NAMES |= {prefix + kind for prefix in ("", "votes") for kind in VOTE_KINDS}
TOTAL_LABELS = {"total", "totals", "grandtotal", "sum", "average"}
_LOST = "lost to a spreadsheet (#NAME?, #VALUE!, 1.23E+11)"
_SCALE_OPTION = "--scale LOW,HIGH (in Python, scale=)"


def checked_scale(scale: Sequence[float] | None) -> Scale | None:
    if scale is None:
        return None
    try:
        low, high = (float(end) for end in (() if isinstance(scale, str) else scale))
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low <= high < math.inf:
        raise InputError(f"The scale must be two numbers, lowest first, not {scale!r}.")
    return low, high


def vote_columns(names: Sequence[str]) -> list[str]:
    """The columns that count a review's votes: the total if there is one, or else its kinds."""
    found = [name for name in names if fold(name) in _VOTE_NAMES]
    return [name for name in found if fold(name) == "votes"][:1] or found


def total_votes(frame: pl.DataFrame) -> pl.Series | None:
    """Each review's votes of all kinds together, or None if the table has none."""
    kinds = [kind for name in vote_columns(frame.columns) for kind in flatten(frame[name])]
    counts = [to_counts(kind) for kind in kinds if not kind.dtype.is_nested()]
    if not counts:
        return None
    total = pl.sum_horizontal(pl.lit(count) for count in counts)
    return pl.select(votes=pl.when(total.is_finite() & (total >= 0)).then(total).otherwise(0.0))[
        "votes"
    ]


def _with_clock(raw: RawTable, date: pl.Series, clock: pl.Series) -> pl.Series:
    """A date column joined with the time of day beside it."""
    # A workbook gives a bare time of day the date that its calendar starts on.
    hours = as_text(clock).str.strip_chars().str.replace(r"^1899-12-3[01] |^1904-01-01 ", "")
    if not (hours.str.contains(r"^\d{1,2}:\d{2}") | is_blank(hours)).all():
        raise tie([date.name, clock.name], "time", raw.name)
    days = as_text(date).str.replace(r" 00:00:00(?:\.0+)?$", "")
    return (days + " " + hours.fill_null("")).alias(date.name)


def _holds_times(column: pl.Series) -> bool:
    """Whether a column with a doubtful name, such as `delivery_time`, holds points in time."""
    sample = as_text(column.drop_nulls().head(200))
    numbers = to_numbers(sample)
    return bool((looks_like_dates(sample) | (numbers > 20_000).fill_null(False)).any())


def _times(raw: RawTable, found: dict[str, str], date_order: str | None) -> pl.Series | None:
    if "time" not in found:
        return None
    column = flat_column(raw, found["time"])
    if "clock" in found:
        column = _with_clock(raw, column, flat_column(raw, found["clock"]))
    if not is_exact(column.name, "time") and not _holds_times(column):
        raw.note(f"{column.name!r} holds no dates, so it is not used as the time.")
        return None
    times = parse_times(column, raw, date_order)
    return times.alias("time") if times.count() else None


def _refuse_unknown_spelling(raw: RawTable, name: str) -> None:
    """Going on without any time would change how the model is validated, so stop instead."""
    text = as_text(raw.frame[name].head(1000))
    unknown = ~is_blank(text) & ~looks_like_dates(text) & to_numbers(text).is_null()
    if is_exact(name, "time") and unknown.sum() > 0.5 * len(text):
        row = first_true(unknown)
        raise InputError(
            f"{raw.where(row)}: cannot read {text[row][:60]!r} in {name!r} as a date. Write dates "
            f"like 2024-01-31, or do without them by giving 'none' to {option_for('time')}."
        )


def _set_aside(rows: pl.DataFrame, mask: pl.Series, raw: RawTable, why: str) -> pl.DataFrame:
    if not mask.any():
        return rows
    raw.note(f"set aside {counted(mask.sum(), 'row')} {why}.")
    return rows.filter(~mask.fill_null(False))


def _stars(raw: RawTable, name: str) -> pl.Series:
    column = flat_column(raw, name)
    stars = to_numbers(column)
    wrong = stars.is_infinite().fill_null(False)
    if stars.null_count() > column.null_count():
        text = as_text(column)
        repeated_header = text.str.strip_chars() == name
        wrong |= stars.is_null() & ~is_blank(text) & ~repeated_header
    if wrong.any():
        row = first_true(wrong)
        raise InputError(
            f"{raw.where(row)}: the rating {str(column[row])[:60]!r} is not a number "
            f"({counted(wrong.sum(), 'such row')}). Correct or empty it; if {name!r} is the wrong "
            f"column, name the right one with {option_for('rating')}."
        )
    return stars


def _ends_with_totals(rows: pl.DataFrame) -> bool:
    if rows.height < 3:
        return False
    last, above = rows.row(-1, named=True), rows.head(-1)
    labelled = any(
        fold(last[side] or "") in TOTAL_LABELS and last[side] not in above[side]
        for side in ("user", "item")
    )
    if labelled or last["rating"] is None or above["rating"].count() < 5:
        return labelled
    total, largest = above.select(pl.sum("rating"), largest=pl.col("rating").abs().max()).row(0)
    return math.isclose(last["rating"], total) and total > 3 * largest


def _without_incomplete(rows: pl.DataFrame, raw: RawTable, lost: int) -> pl.DataFrame:
    if rows["user"].has_nulls() or rows["item"].has_nulls():
        why = (
            f"whose user or item id is empty or {_LOST}"
            if lost
            else "with an empty user or item id"
        )
        rows = _set_aside(rows, rows["user"].is_null() | rows["item"].is_null(), raw, why)
    return _set_aside(rows, rows["rating"].is_null(), raw, "with an empty or missing rating")


def _without_repeats(rows: pl.DataFrame, raw: RawTable) -> pl.DataFrame:
    keys = [name for name in rows.columns if name != "votes"]
    # Comparing hashes first keeps the exact comparison, and its memory, to a few rows.
    hashes = rows.select(keys).hash_rows()
    if hashes.n_unique() == rows.height:
        return rows
    suspects = rows.with_row_index().filter(hashes.is_duplicated())
    repeats = suspects.filter(~pl.struct(keys).is_first_distinct())["index"]
    if len(repeats):
        raw.note(f"collapsed {counted(len(repeats), 'duplicate row')}, equal in {', '.join(keys)}.")
    return rows.filter(~pl.row_index().is_in(repeats.implode()))


def _own_scale(stars: pl.Series, raw: RawTable) -> Scale:
    levels = stars.unique().sort()
    low, high = levels[0], levels[-1]
    if len(levels) > 3:
        for end, rest in ((high, levels.head(-1)), (low, levels.tail(-1))):
            width = rest[-1] - rest[0]
            if high - low > 2 * width and (stars == end).sum() <= max(1, len(stars) // 100):
                raw.note(
                    f"the rating {end:g} lies far from the others ({rest[0]:g} to {rest[-1]:g}) "
                    f"and stretches the scale. If it is a slip, give {_SCALE_OPTION}."
                )
    return low, high


def _on_scale(rows: pl.DataFrame, raw: RawTable, scale: Scale | None) -> tuple[pl.DataFrame, Scale]:
    stars, usual = rows["rating"], raw.usual_scale
    if scale is None and usual and (~stars.is_between(usual.low, usual.high)).sum() <= usual.strays:
        scale = usual.low, usual.high
    if scale is None:
        return rows, _own_scale(stars, raw)
    off, ends = ~stars.is_between(*scale), f"the scale {scale[0]:g} to {scale[1]:g}"
    if not off.any():
        return rows, scale
    example = f"such as {stars[first_true(off)]:g}"
    if off.sum() > len(off) / 2:
        raise InputError(
            f"{raw.name}: {off.sum():,} of {len(off):,} ratings, {example}, lie outside {ends}. "
            f"Correct the ratings, or give {_SCALE_OPTION}."
        )
    return _set_aside(rows, off, raw, f"with a rating outside {ends}, {example}"), scale


def clean_ratings(
    raw: RawTable, found: dict[str, str], scale: Scale | None, date_order: str | None
) -> tuple[pl.DataFrame, Scale]:
    """The usable ratings of a table, and their scale."""
    users, lost_users = clean_ids(raw, found["user"])
    items, lost_items = clean_ids(raw, found["item"])
    rows = pl.DataFrame({"user": users, "item": items, "rating": _stars(raw, found["rating"])})
    times = _times(raw, found, date_order)
    if "time" in found and (times is None or times.null_count() > len(times) / 2):
        _refuse_unknown_spelling(raw, found["time"])
    votes = total_votes(raw.frame.drop(found.values()))
    rows = rows.with_columns(column for column in (times, votes) if column is not None)
    if _ends_with_totals(rows):
        raw.note("set aside 1 row of totals at the end.")
        rows = rows.head(-1)
    rows = _without_incomplete(rows, raw, lost_users + lost_items)
    if rows.is_empty():
        cause = " ".join(raw.notices) if raw.frame.height else "It has a header but no rows."
        raise InputError(f"{raw.name} has no usable ratings. {cause} Check how it was exported.")
    rows, scale = _on_scale(rows, raw, scale)
    return _without_repeats(rows, raw), scale


def clean_pairs(
    raw: RawTable, found: dict[str, str], date_order: str | None, user_optional: bool = False
) -> pl.DataFrame:
    """Every row of a table of pairs, in order, with null for an id that is empty or lost."""
    columns = {
        "user": None
        if "user" in found
        else pl.Series(dtype=pl.String).extend_constant(None, raw.frame.height)
    }
    for side in ("user", "item"):
        if side in found:
            ids, lost = clean_ids(raw, found[side])
            columns[side] = ids
            if lost or (ids.has_nulls() and not (user_optional and side == "user")):
                why = f"empty or {_LOST}" if lost else "empty"
                raw.note(
                    f"the {side} id is {why} in {counted(ids.null_count(), 'row')}, "
                    f"kept and taken for a new {side}."
                )
    columns["time"] = _times(raw, found, date_order)
    for name in review_id_column(raw.frame.columns):
        columns["review_id"] = clean_ids(raw, name)[0]
    return pl.DataFrame({name: column for name, column in columns.items() if column is not None})


def clean_answers(raw: RawTable, named: Named | None) -> pl.DataFrame:
    """Every row of a table of true ratings, in order, with whichever ids it has."""
    names = raw.frame.columns
    found = find_columns(names, named, raw.name, ("rating",), ("user", "item"))
    stars = _stars(raw, found.pop("rating"))
    if stars.has_nulls():
        raise InputError(
            f"{raw.where(first_true(stars.is_null()))}: the rating is empty. "
            "Every pair needs its answer; remove the row here and among the pairs."
        )
    for name in review_id_column(names):
        found["review_id"] = name
    ids = {role: clean_ids(raw, name)[0] for role, name in found.items()}
    return pl.DataFrame({**ids, "rating": stars})


def review_id_column(names: Sequence[str]) -> list[str]:
    return [name for name in names if fold(name) == "reviewid"][:1]

"""Load the tables that were found, with only the columns that are needed."""

import polars as pl

from starcast.data.cells import to_numbers
from starcast.data.cleaning import review_id_column, total_votes, vote_columns
from starcast.data.columns import ROLES, Named, candidates, find_columns, lookup
from starcast.data.listings import compact_profiles
from starcast.data.raw import RawTable, UsualScale
from starcast.errors import InputError
from starcast.readers import amazon, movielens, yelp
from starcast.readers.table import Parts, Table, load

_HIGHEST_RATING = 100


def _name_by_position(parts: Parts, named: Named | None, purpose: str) -> None:
    """Take a table without a header for user, item, rating and time, if its values allow that."""
    table = parts[0]
    if table.columns[:1] != ["column_1"] or table.has_header:
        return
    if any(lookup(table.columns, name) for name in (named or {}).values() if name):
        return
    names = list(ROLES[: table.filled_width()])
    third = to_numbers(table.sample[:, 2]) if len(names) > 2 else pl.Series([], dtype=pl.Float64)
    if (third.abs() <= _HIGHEST_RATING).sum() < 0.9 * max(
        1, len(third)
    ) or table.filled_width() > 4:
        if purpose == "ratings" or len(names) not in (2, 3):
            raise InputError(
                f"{table.label} has no header, and its columns do not look like user, item, rating "
                "and time. Add a header row, or name the columns by position, as in "
                "--user-column column_1 --item-column column_2 --rating-column column_3."
            )
        names[2:] = ["time"] * (len(names) - 2)
    table.notices.append(
        f"{table.label}: no header, so its columns are taken as {', '.join(names)}."
    )
    for part in parts:
        part.rename(names)


def _all_columns(parts: Parts) -> list[str]:
    return list(dict.fromkeys(name for part in parts for name in part.every_column()))


def main_columns(
    parts: Parts, named: Named | None, purpose: str, required: tuple[str, ...]
) -> tuple[list[str], dict[str, str]]:
    _name_by_position(parts, named, purpose)
    table = parts[0]
    if not table.columns:
        raise InputError(f"{table.label} is empty, so there are no {purpose}. Export it again.")
    names = table.columns
    found = find_columns(names, named, table.label, required, ("user", "time"))
    if "time" not in found and table.is_sparse and not yelp.is_review_table(names):
        names = _all_columns(parts)
        found = find_columns(names, named, table.label, required, ("user", "time"))
    return names, found


def _usual_scale(raw: RawTable, table: Table) -> UsualScale | None:
    if yelp.has_yelp_ratings(table) or amazon.has_amazon_ratings(table):
        return UsualScale(1.0, 5.0, raw.frame.height // 4)
    return movielens.usual_scale(raw, table)


def load_ratings(parts: Parts, named: Named | None) -> tuple[RawTable, dict[str, str]]:
    """The ratings without their text, and which column has which role."""
    names, found = main_columns(parts, named, "ratings", ROLES[:3])
    others = [name for name in names if name not in found.values()]
    votes = vote_columns(others) + [n for n in others if n == amazon.HELPFUL and "asin" in names]

    def shrink(batch: pl.DataFrame) -> pl.DataFrame:
        kept = batch.select(pl.selectors.by_name(found.values(), require_all=False))
        total = total_votes(amazon.with_helpful_votes(batch.drop(kept.columns)))
        return kept if total is None or "votes" in kept else kept.with_columns(total)

    raw = load(parts, [*found.values(), *votes], shrink)
    raw.unread = [name for name in others if name not in votes]
    raw.usual_scale = _usual_scale(raw, parts[0])
    return raw, found


def load_pairs(
    parts: Parts, named: Named | None, user_optional: bool
) -> tuple[RawTable, dict[str, str]]:
    names, found = main_columns(parts, named, "pairs", ROLES[user_optional:2])
    for part in parts:
        part.keeps_empty_rows = True
    return load(parts, list(dict.fromkeys([*found.values(), *review_id_column(names)]))), found


def load_answers(parts: Parts, named: Named | None) -> RawTable:
    _name_by_position(parts, named, "ratings")
    parts[0].keeps_empty_rows = True
    names = parts[0].columns
    wanted = [name for role in ROLES[:3] for name in candidates(names, role)]
    wanted += filter(None, (lookup(names, name) for name in (named or {}).values() if name))
    return load(parts, list(dict.fromkeys([*wanted, *review_id_column(names), *names[:2]])))


def _side_columns(parts: Parts, side: str) -> list[str]:
    table = parts[0]
    if side == "item" and amazon.is_metadata(table.columns):
        return amazon.metadata_columns(table)
    if table.is_sparse and yelp.is_yelp_table(table.columns, side):
        return list(dict.fromkeys([*table.columns, *yelp.FIELDS[side]]))
    return _all_columns(parts)


def load_side(parts: Parts, side: str) -> RawTable:
    """A table of users or items."""
    table = parts[0]
    if not table.has_header and lookup(table.columns, "column_1"):
        table.notices.append(f"{table.label}: no header, so its first column is taken as the id.")
        for part in parts:
            part.rename([side])
    columns = _side_columns(parts, side)
    if side == "user":
        return load(parts, columns, compact_profiles)
    is_metadata = amazon.is_metadata(table.columns)
    return load(parts, columns, amazon.tidy_metadata if is_metadata else movielens.tidy_movies)


def load_checkins(parts: Parts) -> RawTable | None:
    if not parts[0].columns:
        return None
    columns = yelp.checkin_columns(parts[0])
    return load(parts, columns, lambda batch: yelp.count_checkins(batch, columns[0]))

"""Files, folders and archives to a `Dataset` or a `PairTable`. See docs/formats.md."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from starcast.data.cleaning import clean_answers
from starcast.data.columns import Named
from starcast.data.dataset import SIDES, Dataset, PairTable, entity_table
from starcast.data.nested import as_json
from starcast.data.raw import RawTable, as_raw
from starcast.errors import InputError
from starcast.readers import loading, yelp
from starcast.readers.archives import Workspace
from starcast.readers.folders import Found, find, find_side
from starcast.readers.search import Search
from starcast.readers.table import load

__all__ = ["as_dataset", "read", "read_answers", "read_entities", "read_pairs", "read_table"]

PathLike = str | os.PathLike[str]


@contextmanager
def reading(path: PathLike) -> Iterator[Workspace]:
    try:
        with Workspace() as space:
            yield space
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or path}: {error.strerror or error}. "
            "Check the path, its permissions and the free disk space."
        ) from None


def sought(users: Any, items: Any) -> list[str]:
    return [
        "checkin",
        *(side for side, given in zip(SIDES, (users, items), strict=True) if given is None),
    ]


def side_tables(
    found: Found, given: Sequence[Any], columns: dict[str, str], space: Workspace
) -> tuple[RawTable | None, RawTable | None]:
    """The user and item tables: those that the caller gave, or else those that were found."""
    tables: dict[str, RawTable] = {}
    for side, table in zip(SIDES, given, strict=True):
        if isinstance(table, str | os.PathLike):
            named = {side: columns[side]} if side in columns else None
            tables[side] = loading.load_side(Search(table, named, space).only_table(side), side)
        elif table is not None:
            tables[side] = as_raw(table, f"The {side} table")
        elif side in found.sides:
            tables[side] = loading.load_side(found.sides[side], side)
    for topic in yelp.SUPPLEMENTS:
        if topic in found.sides:
            more = loading.load_side(found.sides[topic], "item")
            yelp.supplement(tables["item"], more, topic, columns.get("item"))
    if "checkin" in found.sides and (checkins := loading.load_checkins(found.sides["checkin"])):
        tables["item"] = yelp.with_checkins(tables.get("item"), checkins, columns.get("item"))
    return tables.get("user"), tables.get("item")


def read(
    path: PathLike,
    *,
    users: Any = None,
    items: Any = None,
    columns: Named | None = None,
    scale: Sequence[float] | None = None,
    date_order: str | None = None,
    ratings_optional: bool = False,
) -> Dataset:
    """Read the ratings in a file, folder or archive, with the user and item tables beside them.

    `users` and `items` are paths or frames that take the place of those tables. With
    `ratings_optional`, the path may hold only user or item tables. The rest is as for `Dataset`.
    """
    with reading(path) as space:
        found = find(
            Search(path, columns, space), "ratings", sought(users, items), ratings_optional
        )
        ratings, roles = loading.load_ratings(found.main, columns) if found.main else (None, {})
        if ratings:
            ratings.notices[:0] = found.notices
        sides = side_tables(found, (users, items), roles, space)
        return Dataset(ratings, *sides, columns=columns, scale=scale, date_order=date_order)


def as_dataset(data: Any, *, ratings_optional: bool = False, **options: Any) -> Dataset:
    """A `Dataset`, a path or a frame as a `Dataset`. The options are those of `read`."""
    if isinstance(data, str | os.PathLike):
        return read(data, ratings_optional=ratings_optional, **options)
    if not isinstance(data, Dataset):
        for side in SIDES:
            if isinstance(path := options.get(f"{side}s"), str | os.PathLike):
                options[f"{side}s"] = read_entities(path, side)
        data = Dataset(data, **options)
    elif given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"A Dataset is already read. Give {given[0]}= to what made it.")
    if data.ratings.is_empty() and not ratings_optional:
        raise InputError("There are no ratings. Give a frame of them, a path or a Dataset.")
    return data


def read_pairs(
    path: PathLike,
    *,
    users: Any = None,
    items: Any = None,
    columns: Named | None = None,
    date_order: str | None = None,
    user_optional: bool = False,
) -> PairTable:
    """Read pairs to predict, in their order, with the tables that describe newcomers."""
    with reading(path) as space:
        found = find(Search(path, columns, space), "pairs", sought(users, items))
        pairs, roles = loading.load_pairs(found.main, columns, user_optional)
        pairs.notices[:0] = found.notices
        sides = side_tables(found, (users, items), roles, space)
        return PairTable(
            pairs, *sides, columns=columns, date_order=date_order, user_optional=user_optional
        )


def read_entities(path: PathLike, side: str) -> pl.DataFrame:
    """Read the table of users or of items in a file, folder or archive. `side` says which."""
    with reading(path) as space:
        tables = side_tables(find_side(Search(path, None, space), side), (None, None), {}, space)
        return entity_table(tables[SIDES.index(side)], side)


def read_answers(source: Any, columns: Named | None = None) -> pl.DataFrame:
    """Read true ratings from a file or frame, with every row in its place.

    The result has `rating`, and `user`, `item` and `review_id` where the source has them.
    """
    if not isinstance(source, str | os.PathLike):
        return clean_answers(as_raw(source, "The answers table"), columns)
    with reading(source) as space:
        parts = Search(source, columns, space).only_table()
        return clean_answers(loading.load_answers(parts, columns), columns)


def read_table(path: PathLike) -> pl.DataFrame:
    """Read any one table, with text cells that are null where empty."""
    with reading(path) as space:
        parts = Search(path, None, space).only_table()
        if not parts[0].columns:
            raise InputError(f"{path} is empty. Export it again.")
        frame = load(parts, parts[0].every_column()).frame
        return pl.DataFrame([as_json(column).str.strip_chars() for column in frame])

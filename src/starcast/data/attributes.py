"""Turns any column of a user or item table into groups of labels and into numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from starcast.data import roles
from starcast.data.columns import lookup
from starcast.data.pairs import Attributes, Tokens

_PERSONAL = re.compile(
    r"name|e_?mail|(^|_)mail|addr|street|phone|mobile|nick|login|handle|passw|(^|_)(ssn|ip)($|_)"
)
_NAMED_IN_ONE_WORD = {"first", "last", "user", "author", "reviewer", "customer", "person"}
_CODE = re.compile(r"(^|[_ ])(id|code)$|(?-i:[a-z](ID|Id|Code)$)", re.IGNORECASE)
_MOST_CODED_VALUES = 32
_MOST_WORDS = 30  # Per cell: attributes are short texts.
_CELL_DEGREES = {"block": 0.01, "district": 0.05, "area": 0.25, "region": 2.0}


def _text(column: str) -> pl.Expr:
    """A cell as text, with 7.0 spelled 7, so that it matches whatever type it comes in."""
    return pl.col(column).cast(pl.String).str.strip_chars().str.replace(r"^(-?\d+)\.0$", "$1")


def _words(column: str, dropped: str = "['\u2019]") -> pl.Expr:
    plain = _text(column).str.to_lowercase().str.replace_all(dropped, "")
    return plain.str.extract_all(r"\w+").list.head(_MOST_WORDS)


def _word_pairs(column: str) -> pl.Expr:
    joined = _words(column).list.join(" ")
    odd = joined.str.extract_all(r"\w+ \w+")
    return odd.list.concat(joined.str.replace(r"^\w+", "").str.extract_all(r"\w+ \w+"))


def _cell(degrees: float) -> Callable[[str], pl.Expr]:
    def cell(_: str) -> pl.Expr:
        steps = [
            (pl.col(name).cast(float, strict=False) / degrees).floor().cast(int, strict=False)
            for name in (roles.LATITUDE, roles.LONGITUDE)
        ]
        return pl.concat_str(steps, separator=",")

    return cell


# Each way to read a column gives one text or a list of texts per row. A group is named
# "<column> <way>", except that a column's plain reading takes the column's name.
_WAYS: dict[str, Callable[[str], pl.Expr]] = {
    "value": lambda column: _text(column).str.to_lowercase(),
    "phrase": lambda column: _words(column).list.join(" "),
    "members": pl.col,
    "words": lambda column: _words(column, r"['\u2019](s\b)?"),
    "word pairs": _word_pairs,
    "set": lambda column: pl.col(column).list.unique().list.sort().list.join("|"),
    "initial": lambda column: _text(column).str.head(1),
    "prefix": lambda column: _text(column).str.head(3),
    **{name: _cell(degrees) for name, degrees in _CELL_DEGREES.items()},
}
_SINGLE = ("value", "phrase")
_PLAIN = (*_SINGLE, "members")

_LISTS = ("members", "set")


@dataclass(frozen=True)
class Recipe:
    """How a table's columns are read: [column, way] for each group of labels, and the numbers."""

    groups: dict[str, list[str]]
    numbers: list[str]
    counted: list[str]  # Groups whose labels are fine enough for their carriers to be kin.


def describe(table: pl.DataFrame, side: str) -> dict[str, str]:
    """For each attribute column, how the default model uses it or why it does not."""
    return {name: _plan(table, name, side)[0] for name in table.columns[1:]}


def learn(table: pl.DataFrame, side: str, rows: pl.Series, size: int) -> tuple[Recipe, Attributes]:
    """Choose how to read each column, and read the table. `rows` numbers its entities."""
    plans = {name: _plan(table, name, side) for name in table.columns[1:]}
    ways = {
        _group_name(column, way): [column, way]
        for column, (_, chosen, _) in plans.items()
        for way in chosen
    }
    groups = {}
    for name, labelled in _labelled(table, rows, ways).items():
        # One branch of a chain says something about the second. One user's value is private.
        least = 1 if side == "item" and ways[name][1] in _PLAIN else 2
        counted = labelled["label"].value_counts().filter(pl.col("count") >= least)
        if len(counted):
            groups[name] = _tokens(labelled, counted["label"].sort(), size)
    fine = [
        name
        for name, tokens in groups.items()
        if ways[name][1] in _SINGLE
        and len(tokens.labels) > max(_MOST_CODED_VALUES, 0.05 * len(tokens.ids))
    ]
    numbers = [column for column, (*_, is_number) in plans.items() if is_number]
    if side == "item" and roles.OPEN not in numbers:  # An update may yet close an item.
        numbers.append(roles.OPEN)
    recipe = Recipe({name: ways[name] for name in groups}, numbers, fine)
    return recipe, with_kin(recipe, Attributes(size, groups, _numbers(table, rows, recipe, size)))


def apply(
    recipe: Recipe, fitted: Attributes, table: pl.DataFrame, rows: pl.Series, size: int
) -> Attributes:
    """Read newcomers' attributes as the fitted ones were read. Unseen labels are left out."""
    needed = {*(column for column, _ in recipe.groups.values()), *recipe.numbers}
    others = [name for name in table.columns[1:] if name not in needed]
    twins = {lookup(others, name): name for name in sorted(needed - set(table.columns))}
    table = table.rename({twin: name for twin, name in twins.items() if twin})
    absent = [pl.lit(None, pl.String).alias(name) for name in needed - set(table.columns)]
    lists = {column for column, way in recipe.groups.values() if way in _LISTS}
    table = table.with_columns(absent)
    table = table.with_columns(_as_fitted(table[name], name in lists) for name in needed)
    for name in needed & fitted.groups.keys():
        table = table.with_columns(_truths_as_fitted(table[name], fitted.groups[name].labels))
    groups = {
        name: _tokens(labelled, pl.Series(fitted.groups[name].labels, dtype=pl.String), size)
        for name, labelled in _labelled(table, rows, recipe.groups).items()
    }
    return with_kin(recipe, Attributes(size, groups, _numbers(table, rows, recipe, size)), fitted)


def with_kin(recipe: Recipe, of: Attributes, joining: Attributes | None = None) -> Attributes:
    """Add how many share each entity's name, maker or the like: a chain differs from a one-off.

    Newcomers are each counted as the only one `joining` the fitted entities.
    """
    numbers = dict(of.numbers)
    for name in recipe.counted:
        tokens = of.groups[name]
        carriers = np.bincount((joining or of).groups[name].ids, minlength=len(tokens.labels))
        numbers[f"{name} kin"] = kin = np.ones(of.size)
        kin[tokens.owners] = carriers[tokens.ids] + (joining is not None)
    return replace(of, numbers=numbers)


def with_new_categories(recipe: Recipe, fitted: Attributes, table: pl.DataFrame) -> Attributes:
    """Number a table's unseen categories after the fitted ones: lists are filtered by them."""
    name = roles.CATEGORIES
    if name not in fitted.groups or name not in table:
        return fitted
    tokens, cells = fitted.groups[name], _as_fitted(table[name], recipe.groups[name][1] in _LISTS)
    found = _labelled(
        cells.to_frame(), pl.int_range(len(table), eager=True), {name: recipe.groups[name]}
    )
    labels = [*tokens.labels, *sorted({*found[name]["label"]} - {*tokens.labels})]
    return replace(fitted, groups=fitted.groups | {name: replace(tokens, labels=labels)})


def padded(attributes: Attributes, size: int) -> Attributes:
    """Add blank entities, up to `size`."""
    more = attributes.blank(size - attributes.size)
    return Attributes(
        size,
        {name: t.followed_by(more.groups[name]) for name, t in attributes.groups.items()},
        {name: np.append(v, more.numbers[name]) for name, v in attributes.numbers.items()},
    )


def overlaid(older: Attributes, newer: Attributes) -> Attributes:
    """Each cell from `newer` where that has it, and otherwise from `older`."""
    groups, numbers = {}, {}
    for name, tokens in newer.groups.items():
        rows = np.arange(older.size) + older.size * (np.diff(tokens.starts) > 0)
        groups[name] = older.groups[name].followed_by(tokens).take(rows)
    for name, values in older.numbers.items():
        numbers[name] = np.where(np.isnan(newer.number(name)), values, newer.number(name))
    return Attributes(older.size, groups, numbers)


def is_personal(column: pl.Series) -> bool:
    """Whether a column of a user table names or locates a person."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", column.name).lower()
    if _PERSONAL.search(name) or name in _NAMED_IN_ONE_WORD:
        return not name.startswith(("city", "country", "state", "region", "plan", "segment"))
    is_text = column.dtype == pl.String
    return is_text and bool(column.head(1000).str.contains(r"\S@\S+\.\w").any())


def _plan(table: pl.DataFrame, name: str, side: str) -> tuple[str, list[str], bool]:
    """A column's use in words, the ways to read it as labels, and whether it is a number."""
    column = table[name].drop_nulls()
    if side == "user" and is_personal(column):
        return "left out: personal", [], False
    if column.is_empty() or (column.dtype == pl.List and not column.list.len().sum()):
        return "left out: empty", [], False
    if column.dtype == pl.List:
        return "list", ["members", "set"], False
    if column.dtype == pl.Boolean:
        return "yes or no", ["value"], name == roles.OPEN
    if column.dtype != pl.String:
        return _plan_number(column, table.columns)
    if name == roles.POSTCODE:
        return "postcode", ["value", "initial", "prefix"], False
    distinct = column.n_unique()
    repeats = len(column) - distinct > 0.02 * len(column)
    if name == roles.NAME:
        return "name and its words", ["phrase", "words", "word pairs"], False
    if distinct > _MOST_CODED_VALUES and column.str.contains(r"\w\s+\w").mean() > 0.5:  # type: ignore[operator]
        return "text", ["phrase", "words"] if repeats else ["words"], False
    return ("category", ["value"], False) if repeats else ("left out: never repeats", [], False)


def _plan_number(column: pl.Series, columns: list[str]) -> tuple[str, list[str], bool]:
    name = column.name
    if name in (roles.LATITUDE, roles.LONGITUDE):
        located = name == roles.LATITUDE and roles.LONGITUDE in columns
        return "coordinate", list(_CELL_DEGREES) if located else [], True
    if name in (roles.PUBLISHED_MEAN, roles.PUBLISHED_COUNT):
        return "published figure, less the ratings at hand", [], True
    if column.dtype.is_temporal():
        return "date", [], True
    if name == roles.CHECKINS or name.startswith(roles.VOTES_PREFIX):
        return "number", [], True
    distinct = column.n_unique()
    if _CODE.search(name):
        repeats = distinct < 0.98 * len(column)
        return ("category", ["value"], False) if repeats else ("left out: never repeats", [], False)
    if distinct <= min(_MOST_CODED_VALUES, len(column) / 4) and (column == column.round()).all():
        return "number or code", ["value"], True
    return "number", [], True


def _group_name(column: str, way: str) -> str:
    if way in _CELL_DEGREES:
        return f"map {way}"
    return column if way in _PLAIN else f"{column} {way}"


def _as_fitted(column: pl.Series, is_list: bool) -> pl.Series:
    """A few newcomers may not show that a column holds lists, or that it does not."""
    if column.dtype == pl.List:
        column = column.cast(pl.List(pl.String))
        return column if is_list else column.list.join("|")
    return column.cast(pl.String).str.split("|") if is_list else column


def _truths_as_fitted(column: pl.Series, labels: list[str]) -> pl.Series:
    """Exports spell yes and no as true and false, or as 1 and 0."""
    if column.dtype.is_numeric() and set(labels) <= {"true", "false"}:
        return column.cast(pl.Boolean)
    return column.cast(pl.Int8) if column.dtype == pl.Boolean and "1" in labels else column


def _labelled(
    table: pl.DataFrame, rows: pl.Series, ways: dict[str, list[str]]
) -> dict[str, pl.DataFrame]:
    """For each group, a frame of the `row` and `label` pairs that hold."""
    read = table.select(_WAYS[way](column).alias(name) for name, (column, way) in ways.items())
    frames = [pl.LazyFrame({"row": rows, "label": read[name]}) for name in ways]
    frames = [
        frame.explode("label").unique() if dtype == pl.List else frame
        for frame, dtype in zip(frames, read.dtypes, strict=True)
    ]
    collected = pl.collect_all(frame.filter(pl.col("label") != "") for frame in frames)
    return dict(zip(ways, collected, strict=True))


def _tokens(labelled: pl.DataFrame, labels: pl.Series, size: int) -> Tokens:
    ids = labelled["label"].cast(pl.Enum(labels), strict=False).to_physical().cast(pl.Int64)
    keys = np.sort((labelled["row"].cast(pl.Int64) * 2**32 + ids).drop_nulls().to_numpy())
    starts = np.append(0, np.cumsum(np.bincount(keys >> 32, minlength=size)))
    return Tokens(starts, keys.astype(np.int32), labels.to_list())


def _numbers(
    table: pl.DataFrame, rows: pl.Series, recipe: Recipe, size: int
) -> dict[str, np.ndarray]:
    numbers = {}
    for name in recipe.numbers:
        column = table[name] if name in table else pl.repeat(None, len(table), eager=True)
        if column.dtype.is_temporal():
            column = column.cast(pl.Datetime("us")).dt.epoch("s") / 86_400
        values = column.cast(float, strict=False).to_numpy()
        numbers[name] = np.full(size, np.nan)
        numbers[name][rows.to_numpy()] = np.where(np.isfinite(values), values, np.nan)
    return numbers

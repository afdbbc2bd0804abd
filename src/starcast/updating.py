"""New ratings, users and items into a fitted model, without a refit."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from starcast import ranking
from starcast.arrays import Floats, Ints
from starcast.data import roles
from starcast.data.columns import Named, listing
from starcast.data.dataset import SIDES, Dataset
from starcast.data.encoding import Encoder, days
from starcast.data.pairs import Pairs, Side
from starcast.data.raw import counted
from starcast.data.requests import check_orientation
from starcast.data.shards import Shard
from starcast.errors import InputError
from starcast.models.capabilities import able_to
from starcast.reporting import notice

if TYPE_CHECKING:
    from starcast.predictor import Predictor

_FILTERS = (roles.CATEGORIES, roles.LATITUDE, roles.LONGITUDE)
REFIT_SHARE = 0.25  # Of the ratings that the model was fitted on.


def update(
    self: "Predictor",
    data: Any = None,
    *,
    users: Any = None,
    items: Any = None,
    columns: Named | None = None,
    date_order: str | None = None,
) -> "Predictor":
    """A new predictor that also knows a `Dataset`, a frame of ratings or a path.

    This one is unchanged. With `users` or `items` there need be no ratings. A rating that the
    model already has is passed over, unless both have a time and those differ.
    """
    from starcast.readers import as_dataset

    model = able_to(self.model, "be updated without a refit")
    reading = {"users": users, "items": items, "columns": columns, "date_order": date_order}
    data = as_dataset(data, ratings_optional=True, **reading)
    rating, scale = data.ratings["rating"].to_numpy(), self.encoder.scale
    if len(rating) and not scale.low <= rating.min() <= rating.max() <= scale.high:
        raise InputError(
            f"The new ratings run from {rating.min():g} to {rating.max():g}, but the model's scale "
            f"is {scale.low:g} to {scale.high:g}. Rescale them, or fit a new model on all the data."
            f" If a few are slips, --scale {scale.low:g},{scale.high:g} sets those aside (in "
            "Python, scale= on the Dataset)."
        )
    check_orientation(data.ratings, self.encoder.pairs(data.ratings), self.encoder)
    rosters = {"user": self.encoder.users, "item": self.encoder.items}
    tables = {side: data.table_on_scale(side, (scale.low, scale.high)) for side in SIDES}
    ids = {
        side: rosters[side].ids.joined_by(data.ratings[side], tables[side][side]) for side in tables
    }
    found = {side: ids[side].find(data.ratings[side]) for side in ids}
    rows = _rows(found["user"], found["item"], rating.astype(np.float32), days(data.ratings))
    old = _history_rows(self.history)
    fresh = _not_among(rows, old)
    every = pl.concat([old, fresh])
    for side, roster in rosters.items():
        index, stars = every[side].to_numpy(), every["rating"].to_numpy()
        moments = [np.bincount(index, weight, len(ids[side])) for weight in (None, stars)]
        rosters[side] = roster.grown(ids[side], tables[side], np.column_stack(moments), scale)
    encoder = replace(self.encoder, users=rosters["user"], items=rosters["item"])
    train = _pairs(every, encoder)
    added = self.added + len(fresh)
    _report(len(fresh), data, self.encoder, encoder)
    if added > REFIT_SHARE * (fitted := len(every) - added):
        notice(
            f"A refit is due: {counted(added, 'rating')} came in since the fit on {fitted:,}. "
            "Updates leave the priors and the correction as they were. Run `starcast fit` on all "
            "the data."
        )
    same_tables = encoder.users.same_as(self.encoder.users) and encoder.items.same_as(
        self.encoder.items
    )
    if same_tables and not len(fresh):
        return self
    state = model.update(self.state, train, _pairs(fresh, encoder), self.engine)
    visits = self.visits and ranking.update_visits(self.visits, train, self.engine)
    return replace(
        self, state=state, encoder=encoder, history=train.by_user, visits=visits, added=added
    )


def _rows(user: Ints, item: Ints, rating: Floats, time: Floats) -> pl.DataFrame:
    return pl.DataFrame(
        {"user": user, "item": item, "rating": rating, "time": time}, nan_to_null=True
    )


def _history_rows(history: Shard) -> pl.DataFrame:
    return _rows(history.own, history.other, history.rating, history.time)


def _not_among(rows: pl.DataFrame, old: pl.DataFrame) -> pl.DataFrame:
    """Where either lacks a time, nothing shows that the same stars were given a second time."""
    old = old.filter(pl.col("user").is_in(rows["user"].implode()))
    keys, undated = ["user", "item", "rating"], pl.col("time").is_null()
    known = pl.concat([old, old.with_columns(time=pl.lit(None, old["time"].dtype))])
    rows = rows.join(known, rows.columns, "anti", nulls_equal=True, maintain_order="left")
    return rows.join(old.filter(undated), keys, "anti", maintain_order="left")


def _pairs(rows: pl.DataFrame, encoder: Encoder) -> Pairs:
    user, item, rating, time = (column.to_numpy(writable=True) for column in rows)
    users, items = Side.of(user, encoder.users.attributes), Side.of(item, encoder.items.attributes)
    return Pairs(users, items, encoder.scale, rating, time)


def _report(fresh: int, data: Dataset, before: Encoder, after: Encoder) -> None:
    users = counted(len(after.users.ids) - len(before.users.ids), "new user")
    items = counted(len(after.items.ids) - len(before.items.ids), "new item")
    told = [f"The model took in {counted(fresh, 'new rating')}, {users} and {items}."]
    if repeated := len(data.ratings) - fresh:
        told.append(f"It passed over {counted(repeated, 'rating')} that it already had.")
    if described := [counted(len(data.table(s)), s) for s in SIDES if data.table(s).width > 1]:
        told.append(f"It read the attributes of {' and '.join(described)}.")
    notice(" ".join(told))
    kept = {*after.items.attributes.groups, *after.items.attributes.numbers}
    if lost := [name for name in _FILTERS if name in data.items and name not in kept]:
        notice(
            f"The model was fitted without the items' {listing(lost)}, so lists cannot go by that. "
            "Run `starcast fit` with this item table."
        )

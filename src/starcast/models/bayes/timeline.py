"""What time adds: ratings drift, and a user has a mood on the day.

Drift is the sum of three random walks: over the calendar, over the time since the user's first
rating, and over the time since the item's.
"""

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.data.shards import Shard
from starcast.engines import Engine

PERIODS = 20
_USER_AGES = np.array([1.0, 30, 365])  # Days at which a new stage begins.
_ITEM_AGES = np.array([1.0, 14, 90, 365, 1095])
SHAPE = (PERIODS, len(_USER_AGES) + 1, len(_ITEM_AGES) + 1)
_STEP_DEVIATIONS = (0.02, 0.05, 0.05)
_NEW_ITEM_AGE = 30.0  # The date of a newcomer's first rating is unknown.
_MOST_MOODS = 32  # Per user, which keeps the state from growing with the ratings.
_DAY_BITS = 23


def lay_out(data: Sharded, quantiles: Floats, engine: Engine, moods: bool) -> State:
    """When each user and item began, and which of a user's days get a mood."""
    users, items = (
        np.concatenate(engine.map(_spans, side.shards)) for side in (data.users, data.items)
    )
    days = engine.map(_busy_days, data.users.shards) if moods else [np.empty(0, np.int64)]
    return {
        "periods": quantiles[np.linspace(0, 1000, PERIODS + 1).astype(int)[1:-1]],
        "end": float(np.minimum(np.fmax.reduce(items[:, 1]), quantiles[-1])),
        "user_starts": users[:, 0].copy(),
        "item_starts": items[:, 0].copy(),
        "days": np.concatenate(days),
    }


def extended(timeline: State, fresh: Pairs, quantiles: Floats) -> State:
    """The timeline after more ratings, among which may be some of new users and items."""
    more: State = {"end": float(np.fmax.reduce(quantiles, initial=timeline["end"]))}
    for key, shard in (("user_starts", fresh.by_user), ("item_starts", fresh.by_item)):
        more[key] = starts = _spans(shard)[:, 0].copy()
        starts[: len(timeline[key])] = np.fmin(starts[: len(timeline[key])], timeline[key])
    return timeline | more


def drift_cells(timeline: State, time: Floats, user_start: Floats, item_start: Floats) -> Ints:
    """Each rating's position in the table of drifts. An undated one is taken as the latest."""
    time = np.where(np.isnan(time), timeline["end"] + 1, time)
    user_age = np.where(np.isnan(user_start), 0, time - user_start)
    item_age = np.where(np.isnan(item_start), _NEW_ITEM_AGE, time - item_start)
    cells = np.zeros(len(time), np.int32)
    steps = (timeline["periods"], time), (_USER_AGES, user_age), (_ITEM_AGES, item_age)
    for stages, (starts, values) in zip(SHAPE, steps, strict=True):
        cells = cells * stages + np.searchsorted(starts, values, "right").astype(np.int32)
    return cells


def mood_slots(timeline: State, user: Ints, time: Floats) -> Ints:
    """Each rating's position among the moods, or -1."""
    days = timeline["days"]
    if not len(days):
        return np.full(len(user), -1, np.int32)
    keys = _day_keys(user, time)
    slots = np.minimum(np.searchsorted(days, keys), len(days) - 1)
    return np.where(days[slots] == keys, slots, -1).astype(np.int32)


def redrawn_drifts(drifts: Floats, sums: Floats, rng: np.random.Generator) -> Floats:
    """Draw the three walks at once, from each cell's precision and weighted residual."""
    precision, pull = sums
    system = (_CELLS.T * precision) @ _CELLS + _WALK_PRECISION
    lower = np.linalg.cholesky(system)
    halfway = np.linalg.solve(lower, _CELLS.T @ (pull + precision * drifts))
    drawn = _CELLS @ np.linalg.solve(lower.T, halfway + rng.standard_normal(len(halfway)))
    # The level belongs to the users' base. The items moved on the same residuals, so go halfway.
    drawn -= precision @ drawn / precision.sum()
    return ((drifts + drawn) / 2).astype(np.float32)


def _walks() -> tuple[Floats, Floats]:
    """Which stage of each walk a cell is in, and the prior precision of all the stages."""
    stages = np.indices(SHAPE).reshape(len(SHAPE), -1)
    cells = np.hstack([np.eye(count)[stage] for count, stage in zip(SHAPE, stages, strict=True)])
    steps = np.diff(np.eye(sum(SHAPE)), axis=0) / np.repeat(_STEP_DEVIATIONS, SHAPE)[:-1, None]
    steps = np.delete(steps, np.cumsum(SHAPE)[:-1] - 1, axis=0)
    return cells, steps.T @ steps + np.eye(sum(SHAPE))


_CELLS, _WALK_PRECISION = _walks()


def _spans(shard: Shard) -> Floats:
    """Each entity's first and last time."""
    spans, rated = np.full((shard.size, 2), np.nan), np.flatnonzero(shard.counts)
    for column, pick in enumerate((np.fmin, np.fmax)):
        spans[rated, column] = pick.reduceat(shard.time, shard.starts[rated])
    return spans


def _day_keys(user: Ints, time: Floats) -> Ints:
    day = np.floor(np.nan_to_num(time)).astype(np.int64) + 2 ** (_DAY_BITS - 1)
    return np.where(np.isnan(time), -1, (user.astype(np.int64) << _DAY_BITS) + day)


def _busy_days(shard: Shard) -> Ints:
    keys = _day_keys(shard.own, shard.time)
    days, counts = np.unique(keys[keys >= 0], return_counts=True)
    ratings = shard.counts[(days >> _DAY_BITS) - shard.first]
    return days[(counts > 1) & (counts * _MOST_MOODS >= ratings)]

"""The one place that hides ratings, and corrects whatever derives from them.

A `Holdout` decides from a rating's user, item and time alone, never from its value. So it
applies alike to ratings in memory and to shards on other machines.
"""

from dataclasses import dataclass, replace

import numpy as np

from starcast.arrays import Bools, Floats, Ints
from starcast.data.pairs import Pairs, Side
from starcast.data.published import restated
from starcast.data.sharded import Sharded, ShardedSide, moments
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.errors import InputError

LATEST_SHARE = 0.12
_HIGHEST_LISTING_FLOOR = 5
_NOTHING = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Holdout:
    """Which ratings to hide. Each pair, user and item has a seeded lot between 0 and 1, and is
    hidden if that falls in the given range."""

    since: float = np.inf
    until: float = np.inf  # Later ratings are hidden too, but not asked for.
    pairs: tuple[float, float] = _NOTHING
    users: tuple[float, float] = _NOTHING
    items: tuple[float, float] = _NOTHING
    seed: int = 0
    unlisted: Bools | None = None  # Per item.

    def hides(self, user: Ints, item: Ints, time: Floats) -> Bools:
        hidden = time >= self.since
        if self.unlisted is not None:
            hidden |= self.unlisted[item]
        if self.pairs != _NOTHING:
            hidden |= _drawn((user.astype(np.int64) << 32) + item, self.pairs, 3 * self.seed)
        if self.users != _NOTHING:
            hidden |= _drawn(user, self.users, 3 * self.seed + 1)
        if self.items != _NOTHING:
            hidden |= _drawn(item, self.items, 3 * self.seed + 2)
        return hidden


@dataclass(frozen=True, eq=False)
class Split:
    """What is left to train on, the hidden pairs to predict, and their true ratings."""

    train: Pairs
    test: Pairs
    answers: Floats


def fold_range(fold: int, folds: int) -> tuple[float, float]:
    return fold / folds, (fold + 1) / folds


def by_time(data: Sharded, engine: Engine, since: float, until: float = np.inf) -> Holdout:
    """Hide the ratings from a date on, and the items that would not have been listed by then.

    Many data sets hold only items with a few ratings or more. Such a set, made earlier, would
    have lacked the items that had not reached that floor, along with their first ratings.
    """
    counts = data.items.counts
    floor = np.quantile(counts[counts > 0], 0.01, method="lower")
    if not 1 < floor <= _HIGHEST_LISTING_FLOOR:
        return Holdout(since, until)
    early = np.concatenate(engine.map(_count_before, data.items.shards, since))
    if 2 * early[early < floor].sum() > early.sum():
        return Holdout(since, until)
    return Holdout(since, until, unlisted=early < floor)


def latest(ratings: Pairs, share: float = LATEST_SHARE) -> Holdout | None:
    """Hide the latest `share` of the ratings; None where times cannot divide them."""
    data, engine = Sharded.of(ratings), Engine(1)
    quantiles = data.time_quantiles(engine)
    if not len(quantiles) or (since := quantiles[round(1000 * (1 - share))]) == quantiles[0]:
        return None
    return by_time(data, engine, since)


def validation_split(ratings: Pairs, seed: int) -> Split:
    """The split to choose settings on: the latest ratings, or random ones without times."""
    holdout = latest(ratings)
    if holdout is None:
        lots = _lots((ratings.users.index.astype(np.int64) << 32) + ratings.items.index, 3 * seed)
        bound = np.nextafter(np.quantile(lots, LATEST_SHARE), 1)
        holdout = Holdout(pairs=(0, bound), seed=seed)
    return hide(ratings, holdout)


def hide(ratings: Pairs, holdout: Holdout) -> Split:
    """Split ratings in memory. Users and items keep their numbers."""
    hidden = holdout.hides(ratings.users.index, ratings.items.index, ratings.time)
    if hidden.all():
        raise InputError("This split hides every rating. Use more data or another kind of split.")
    kept, asked = np.flatnonzero(~hidden), np.flatnonzero(hidden & ~(ratings.time >= holdout.until))
    rating = ratings.rating[kept]

    def visible(side: Side) -> Side:
        left = Side.of(side.index[kept], side.attributes)
        at_hand = np.column_stack([left.counts, left.sums(rating)])
        later = side.sums(ratings.time >= holdout.until)
        return Side.of(left.index, restated(side.attributes, side.counts, at_hand, later))

    users, items = visible(ratings.users), visible(ratings.items)
    train = Pairs(users, items, ratings.scale, rating, ratings.time[kept])
    test = Pairs(
        replace(users, index=ratings.users.index[asked]),
        replace(items, index=ratings.items.index[asked]),
        ratings.scale,
        np.empty(0, np.float32),
        ratings.time[asked],
        train.by_user,
    )
    return Split(train, test, ratings.rating[asked])


def hide_shards(
    data: Sharded, holdout: Holdout, engine: Engine, share: float = 1.0
) -> tuple[Sharded, Pairs, Floats]:
    """Split sharded ratings. Only a `share` of the users bring their hidden pairs, true ratings
    and history to this process."""

    def visible(side: ShardedSide, by_user: bool) -> ShardedSide:
        shards = engine.keep(_visible, side.shards, holdout, by_user)
        at_hand = np.concatenate(engine.map(moments, shards))
        sooner = np.concatenate(engine.map(_count_before, side.shards, holdout.until))
        attributes = restated(side.attributes, side.counts, at_hand, side.counts - sooner)
        return ShardedSide(attributes, at_hand[:, 0].astype(np.int64), shards)

    train = Sharded(visible(data.users, True), visible(data.items, False), data.scale)
    parts = engine.map(_asked, data.users.shards, holdout, share)
    asked, history = (Shard.joined(list(pieces)) for pieces in zip(*parts, strict=True))
    users, items = (
        Side(index, side.attributes, side.counts, side.attributes.stranger)
        for index, side in ((asked.own, train.users), (asked.other, train.items))
    )
    test = Pairs(users, items, data.scale, np.empty(0, np.float32), asked.time, history)
    return train, test, asked.rating


def _visible(shard: Shard, holdout: Holdout, by_user: bool) -> Shard:
    user, item = (shard.own, shard.other) if by_user else (shard.other, shard.own)
    return shard.where(~holdout.hides(user, item, shard.time))


def _asked(shard: Shard, holdout: Holdout, share: float) -> tuple[Shard, Shard]:
    """The hidden ratings of the sampled users, and what those users rated in plain sight."""
    user = shard.own
    hidden = holdout.hides(user, shard.other, shard.time)
    wanted = hidden & ~(shard.time >= holdout.until)
    if share < 1:
        wanted &= _drawn(user, (0, share), -1 - holdout.seed)
    asked = shard.where(wanted)
    return asked, shard.where(~hidden & (asked.counts > 0)[user - shard.first])


def _count_before(shard: Shard, since: float) -> Floats:
    return shard.sums(~(shard.time >= since))


def _drawn(keys: Ints, between: tuple[float, float], seed: int) -> Bools:
    lots = _lots(keys, seed)
    return (lots >= between[0]) & (lots < between[1])


def _lots(keys: Ints, seed: int) -> Floats:
    """A number in [0, 1) for each key, by the SplitMix64 hash."""
    mixed = (keys.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed += np.uint64(seed * 0xD1342543DE82EF95 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return (mixed >> np.uint64(11)) / 2.0**53

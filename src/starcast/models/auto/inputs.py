"""What the correction is told about a pair. Replays and real pairs go through the same code."""

from dataclasses import dataclass

import numpy as np

from starcast.arrays import Bools, Floats, Ints, State, as_plain
from starcast.data import roles
from starcast.data.pairs import Attributes, Pairs
from starcast.data.sharded import Sharded
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.kernels.habits import weigh_history
from starcast.kernels.lanes import LANES, table
from starcast.kernels.standard import MISSING
from starcast.models.auto import peers, summaries
from starcast.models.auto.summaries import ACTIVITY, COUNT, Frame
from starcast.models.bayes import features
from starcast.models.bayes.scoring import Latent
from starcast.models.means import Means

GATES = 5  # The leading inputs say what kind of pair it is.
_EARTH_KM, _NEARBY_KM = 6371.0, 3.0
_PLAIN = Means(summaries.SHRINKAGE, summaries.SHRINKAGE, sweeps=2)


def prepare(data: Sharded, posterior: State, span: float, engine: Engine) -> State:
    """Everything per user and per item that the inputs are made from."""
    plain = _PLAIN.fit_shards(data, engine, 0)
    frame = Frame(plain["mean"], posterior["timeline"].get("end", np.nan), span)
    users, items = data.users, data.items
    partners = [
        np.array([plain[key], features.classes(side.attributes, side.counts)], np.float32)
        for key, side in (("item_effects", items), ("user_effects", users))
    ]
    known: State = {"frame": list(frame), "item_levels": partners[0]}
    of_users, of_items = (
        np.concatenate(engine.map(summaries.of_ratings, side.shards, other, data.scale, frame))
        for side, other in zip((users, items), partners, strict=True)
    )
    widths = posterior["items"]["plan"]["groups"]
    known["peers"] = peers.by_label(items.attributes, widths, items.counts, of_items)
    of_peers = peers.columns(items.attributes, known["peers"])
    known["users"] = summaries.rows(users.attributes, users.counts, of_users)
    known["items"] = summaries.rows(items.attributes, items.counts, of_items, of_peers)
    known["effects"] = [posterior[side]["mean_effect"] for side in ("users", "items")]
    known["keys"] = _keys(items.attributes)
    known["points"] = _points(
        items.attributes, posterior["items"]["vectors"] * (items.counts > 0)[:, None]
    )
    known["strangers"] = _newcomer_tables(
        known, users.attributes.stranger, items.attributes.stranger
    )
    return known


def is_ahead(known: State, time: Floats) -> Bools:
    """Whether each pair comes after the training ratings. An undated pair is taken to."""
    end = Frame(*known["frame"]).end
    return ~(time < end) & ~np.isnan(end)


@dataclass(frozen=True)
class Describer:
    """Makes the inputs for any batch of one set of pairs."""

    known: State
    newcomers: list[Floats]
    past: Shard
    visitor: Floats | None

    @classmethod
    def of(cls, known: State, pairs: Pairs) -> "Describer":
        users, items, past = pairs.users, pairs.items, pairs.history
        assert past is not None
        newcomers = known["strangers"]
        if any(side.newcomers is not side.attributes.stranger for side in (users, items)):
            newcomers = _newcomer_tables(known, users.newcomers, items.newcomers)
        if pairs.given is None or not len(pairs):
            return cls(known, newcomers, past, None)
        frame = Frame(*known["frame"])
        past = _with_history(pairs.given, past, frame.end)
        (ratings,) = summaries.of_ratings(past, known["item_levels"], pairs.scale, frame)
        row = users.select(slice(1)).take(known["users"], newcomers[0])[0]
        return cls(known, newcomers, past, summaries.with_ratings(row, ratings, len(past.rating)))

    def inputs(self, pairs: Pairs, latent: Latent, stars: Floats) -> Floats:
        """A float32 row per pair. `stars` is what `bayes` predicts."""
        known, (new_users, new_items, *_) = self.known, self.newcomers
        users = pairs.users.take(known["users"], new_users)
        if self.visitor is not None:
            users[:] = self.visitor
        items, ahead = pairs.items.take(known["items"], new_items), is_ahead(known, pairs.time)
        usual = np.float32(Frame(*known["frame"]).center) + np.where(
            np.isnan(users[:, 0]), 0, users[:, 0]
        )
        plain = usual + pairs.items.take(known["item_levels"][0])
        novice, newness = np.exp(-users[:, ACTIVITY] / 2), np.exp(-items[:, COUNT] / 2)
        gates = ahead, stars, novice, newness, items[:, ACTIVITY]
        # Where the overall level sits, with the users or with the items, differs between chains.
        effects = (effect - mean for effect, mean in zip(latent, known["effects"], strict=False))
        own = np.array([*gates, plain - stars, latent.deviation, *effects, *latent[2:]], "f")
        habits = self._habits(pairs, np.where(ahead, np.nan, pairs.time), usual)
        inputs = np.hstack([own.T, users, items, *habits])
        return np.fmax(inputs, MISSING, out=inputs)

    def _habits(self, pairs: Pairs, time: Floats, usual: Floats) -> tuple[Floats, Floats]:
        known, past, (*_, new_keys, new_points) = self.known, self.past, self.newcomers
        if self.visitor is None:
            begins, ends = pairs.users.take(past.starts[:-1]), pairs.users.take(past.starts[1:])
        else:
            begins, ends = (np.full(len(pairs), row) for row in past.starts)
        sums = np.zeros((len(pairs), 2 * LANES), np.float32)
        weigh_history(
            begins, ends, as_plain(pairs.items.index, np.int32), time,
            pairs.items.take(known["keys"], new_keys),
            pairs.items.take(known["points"], new_points),
            usual, past.other, past.rating, past.time,
            known["keys"], known["points"], known["item_levels"][0], sums,
        )  # fmt: skip
        weights = np.ascontiguousarray(sums[:, :LANES])
        return np.log1p(weights), sums[:, LANES:] / (weights + 1)


def _newcomer_tables(known: State, users: Attributes, items: Attributes) -> list[Floats]:
    rows = [
        summaries.rows(side, np.zeros(side.size), None, more)
        for side, more in ((users, []), (items, peers.columns(items, known["peers"])))
    ]
    return [*rows, _keys(items), _points(items, np.zeros((items.size, LANES), np.float32))]


def _with_history(given: Shard, history: Shard, now: float) -> Shard:
    rows = history.rows_of(given.first) if given.first < history.size else slice(0)
    other = np.append(history.other[rows], given.other)
    rating = np.append(history.rating[rows], given.rating)
    time = np.append(history.time[rows], np.full(len(given.other), now))
    return Shard(given.first, np.array([0, len(other)]), other, rating, time)


def _keys(items: Attributes) -> Ints:
    """Per item: its chain, counted from 1, and its categories hashed into 64 bits."""
    keys = np.zeros((items.size, 2), np.uint64)
    if names := items.groups.get(roles.NAME):
        keys[names.owners, 0] = names.ids + 1
    if kinds := items.groups.get(roles.CATEGORIES):
        bits = np.uint64(1) << (kinds.ids % 64).astype(np.uint64)
        np.bitwise_or.at(keys[:, 1], kinds.owners, bits)
    return keys


def _points(items: Attributes, vectors: Floats) -> Floats:
    """Per item: the direction of its leading factors, and its place in space."""
    points, taste = table(items.size, 2 * LANES), vectors[:, 2 : 2 + LANES]
    length = np.linalg.norm(taste, axis=1, keepdims=True)
    points[:, : taste.shape[1]] = taste / np.maximum(length, 1e-9)
    north, east = (np.radians(items.number(name)) for name in (roles.LATITUDE, roles.LONGITUDE))
    globe = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    points[:, LANES : LANES + 3] = np.column_stack(globe) * (_EARTH_KM / _NEARBY_KM)
    return points

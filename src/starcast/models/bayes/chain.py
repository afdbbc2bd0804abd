"""The Gibbs sampler. A sweep draws every user's vector, then every item's.

    z = a (1 + t) + b (1 + s) + p . q + drift + mood + noise

A user is [a, s, p] and an item [b, t, q]: an effect, a sensitivity to the other's effect, and
factors. The two sides are symmetric, so one half-sweep serves both.
"""

from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.scale import Scale
from starcast.data.sharded import SIDES, Sharded, ShardedSide
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.kernels.noise import Noise, redrawn_noise
from starcast.kernels.products import sparse_product
from starcast.kernels.regression import Features
from starcast.kernels.rows import NO_INTS, Given, Own, Rows, Solved, design_table, solve
from starcast.models.bayes import features, link, posterior, priors, timeline
from starcast.models.bayes.priors import Drawn, Regressors
from starcast.models.embedding import who_rated_what

_MOOD_VARIANCE = 0.05
_STEADINESS = {"users": 15.0, "items": 40.0}  # In ratings: users differ more in their noise.


@dataclass(frozen=True)
class Parts:
    """Which parts of the model to fit, and how large."""

    rank: int
    embedding: tuple[int, int]  # Who-rated-what coordinates of a user, and of an item.
    ordinal: bool
    time_effects: bool


class Chain:
    """A sampler that can be run on several views of one data set, each from where it stands."""

    def __init__(self, data: Sharded, parts: Parts, engine: Engine, seed: int) -> None:
        self.parts, self.engine, self.seed, self.size = parts, engine, seed, parts.rank + 2
        self.link = link.plan(data, engine, parts.ordinal)
        center, spread = self.link["center"], self.link["spread"]
        self.plans = {
            name: features.plan(side.attributes, side.counts, center, spread)
            for name, side in zip(SIDES, (data.users, data.items), strict=True)
        }
        self.times = data.time_quantiles(engine)
        self.span = float(np.ptp(self.times)) if len(self.times) else 1.0
        self.state: State = {"sweep": 0}

    def forget(self) -> None:
        """Start afresh, so that no rating seen so far has a say."""
        self.state = {"sweep": self.state["sweep"]}

    def run(self, data: Sharded, label: str, burn_in: int, draws: int) -> State:
        """Sample on `data`, and return the compact posterior."""
        state, dates = self.state, self._lay_out_time(data)
        embeddings = who_rated_what(data, self.parts.embedding, self.engine, self.seed)
        sides = list(zip(SIDES, (data.users, data.items), embeddings, strict=True))
        for_users, for_items = self.engine.map(lambda side: self._prepare_side(*side), sides)
        layout = data.scale, self.link, dates, self.parts
        by_user = self.engine.keep(rows_of, data.users.shards, True, *layout)
        by_item = self.engine.keep(rows_of, data.items.shards, False, *layout)
        state.setdefault("cuts", self.link["cuts"])
        state.setdefault("mood_variance", _MOOD_VARIANCE)
        timed = bool(dates) and self.parts.time_effects
        state.setdefault("drifts", np.zeros(np.prod(timeline.SHAPE) * timed, np.float32))
        state["moods"] = np.zeros(len(dates["days"]) if timed else 0, np.float32)
        state["mood_means"] = state["moods"]
        state["sums"] = posterior.start(data, self.parts.rank, draws)
        for step in self.engine.steps(label, burn_in + draws, state):
            self._half_sweep("items", "users", by_item, for_items)
            self._half_sweep("users", "items", by_user, for_users)
            if step >= burn_in:
                posterior.add(state["sums"], state, self.size)
            state["sweep"] += 1
        return posterior.finish(state.pop("sums"), data, self.plans, self.link, dates, self.engine)

    def _lay_out_time(self, data: Sharded) -> State:
        if not len(self.times):
            return {}
        return timeline.lay_out(data, self.times, self.engine, self.parts.time_effects)

    def _prepare_side(self, name: str, side: ShardedSide, embedding: Floats) -> Regressors:
        blocks = [
            *features.blocks(self.plans[name], side.attributes, side.counts),
            *features.embedding_blocks(embedding, side.counts),
        ]
        groups = np.repeat(np.arange(len(blocks), dtype=np.int32), [b.width for b in blocks])
        if name not in self.state:
            rng = self._rng(name, 1)
            self.state[name] = priors.start(side.size, groups, self.size, name == "users", rng)
        # An embedding's axes belong to the view that it was made from.
        weights = self.state[name]["weights"]
        weights[len(weights) - embedding.shape[1] :] = 0
        rows = features.matrix(blocks, side.size, by_entity=True)
        self.state[name]["priors"] = sparse_product(rows.starts, rows.other, weights, rows.rating)
        columns = features.matrix(blocks, side.size, by_entity=False)
        classes = features.classes(side.attributes, side.counts)
        found = Features(columns.starts, columns.other, columns.rating, groups)
        return Regressors(found, classes, side.counts.astype(np.float32))

    def _rng(self, name: str, purpose: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.state["sweep"], SIDES.index(name), purpose])

    def _half_sweep(self, name: str, other: str, rows: list[Any], regressors: Regressors) -> None:
        state, rng = self.state, self._rng(name)
        side, draws_moods = state[name], name == "users" and len(state["moods"]) > 0
        given = Given(
            self.size,
            design(state[other]["vectors"], np.sqrt(state[other]["precisions"]), self.size),
            state["cuts"],
            state["drifts"],
            state["moods"],
            float(state["mood_variance"]) * draws_moods,
            int(rng.integers(2**62)),
            tallies=name == "items",
        )
        own = itemgetter("vectors", "priors", "variances", "precisions", "class_precisions")(side)
        found = self.engine.map(
            _solve_shard, rows, given, regressors.classes, _STEADINESS[name], *own
        )
        solved, noise = [part for part, _ in found], [part for _, part in found]
        tables = zip(*((*part[:4], new.rescaling) for part, new in found), strict=True)
        drawn = Drawn(*map(np.concatenate, tables))
        priors.take_noise(side, noise)
        if name == "items":
            priors.level_noise(side, regressors, state["users"])
        seed = int(rng.integers(2**62))
        priors.redraw_priors(side, regressors, drawn, self.engine, seed)
        if draws_moods:
            self._collect_moods(solved)
        if name == "items" and len(state["cuts"]):
            sums = np.sum([part.cut_sums for part in solved], axis=0)
            state["cuts"] = link.stepped_cuts(state["cuts"], self.link["cuts"], sums)
        if name == "items" and len(state["drifts"]):
            sums = np.sum([part.drift_sums for part in solved], axis=0)
            state["drifts"] = timeline.redrawn_drifts(state["drifts"], sums, rng)

    def _collect_moods(self, solved: list[Solved]) -> None:
        draws, means, determined = np.hstack([part.moods for part in solved])
        self.state["moods"], self.state["mood_means"] = draws, means
        self.state["mood_variance"] = float(
            priors.refreshed(
                self.state["mood_variance"], means @ means, determined.sum(), _MOOD_VARIANCE
            )
        )


def design(vectors: Floats, sharpness: Floats, size: int) -> Floats:
    """One side's vectors as the other side's regressors."""
    table = design_table(len(vectors), size)
    table[:] = vectors
    table[:, 0], table[:, 1] = 1 + vectors[:, 1], vectors[:, 0]
    table[:, size], table[:, size + 1] = vectors[:, 0], sharpness
    return table


def rows_of(
    shard: Shard, by_user: bool, scale: Scale, to_latent: State, dates: State, parts: Parts
) -> Rows:
    """A shard as the row kernel takes it."""
    moods = drifts = NO_INTS
    if dates and parts.time_effects:
        user, item = (shard.own, shard.other) if by_user else (shard.other, shard.own)
        starts = dates["user_starts"][user], dates["item_starts"][item]
        drifts = timeline.drift_cells(dates, shard.time, *starts)
        moods = timeline.mood_slots(dates, user, shard.time)
    targets = link.targets(to_latent, scale, shard.rating)
    return Rows(shard.first, shard.starts, shard.other, targets, moods, drifts)


def _solve_shard(
    rows: Rows,
    given: Given,
    classes: Ints,
    steadiness: float,
    vectors: Floats,
    prior_means: Floats,
    variances: Floats,
    precisions: Floats,
    class_precisions: Floats,
) -> tuple[Solved, Noise]:
    here = slice(rows.first, rows.first + len(rows.starts) - 1)
    classes, precisions = classes[here], precisions[here]
    prior_precisions = (1 / variances).take(classes, axis=0)
    solved = solve(
        rows, given, Own(vectors[here], prior_means[here], prior_precisions, np.sqrt(precisions))
    )
    return solved, redrawn_noise(
        rows.first, rows.starts, solved.squares, precisions, classes, class_precisions,
        steadiness, given.seed,
    )  # fmt: skip

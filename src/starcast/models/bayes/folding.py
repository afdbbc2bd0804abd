"""New ratings without a refit: the row kernel, with the posterior so far as its prior."""

from dataclasses import replace

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.pairs import Pairs, Side
from starcast.data.scale import Scale
from starcast.data.sharded import Sharded
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.kernels.rows import NO_FLOATS, Given, Own, Rows, solve
from starcast.models.bayes import link, timeline
from starcast.models.bayes.chain import design
from starcast.models.bayes.scoring import Entities, entities_at, unrated

_LINK_STEPS = 4  # A level only bounds its latent value, so the mode takes a few solves.
_ALTERNATIONS = 3


def visitor(state: State, pairs: Pairs, given: Shard, new_users: Entities) -> Entities:
    """The one user who gave these ratings, after them."""
    user = replace(pairs.users, index=np.array([given.first], np.int32))
    before = entities_at(state["users"], user, new_users)
    items = Entities(*(state["items"][key][given.other] for key in Entities._fields))
    rows = Rows(0, given.starts, np.arange(len(given.other), dtype=np.int32), given.rating)
    drifts = NO_FLOATS
    if (dates := state["timeline"]) and len(dates["drifts"]):
        began = np.repeat(user.take(dates["user_starts"], np.nan), len(given.other))
        cells = timeline.drift_cells(dates, given.time, began, dates["item_starts"][given.other])
        rows, drifts = rows._replace(drift=cells), dates["drifts"]
    counts = user.take(pairs.users.counts)
    return _settled(state, "users", pairs.scale, rows, drifts, before, before, counts, items)


def updated(state: State, train: Pairs, fresh: Pairs, engine: Engine) -> State:
    """Take in the `fresh` ratings, which `train` holds along with the old ones."""
    sides = {"users": (train.users, fresh.users), "items": (train.items, fresh.items)}
    old_counts = {name: all_.counts - new.counts for name, (all_, new) in sides.items()}
    before = {name: _grown(state[name], sides[name][0], old_counts[name]) for name in sides}
    if dates := state["timeline"]:
        dates = timeline.extended(dates, fresh, Sharded.of(train).time_quantiles(engine))
    shards = {"users": fresh.by_user, "items": fresh.by_item}
    now = {name: Entities(*(column.copy() for column in before[name])) for name in sides}
    for _ in range(_ALTERNATIONS if len(fresh) else 0):
        for name, other in (("items", "users"), ("users", "items")):
            shard, touched = shards[name], np.flatnonzero(shards[name].counts)
            rows = Rows(0, np.unique(shard.starts), shard.other, shard.rating)
            drifts = dates["drifts"] if dates else NO_FLOATS
            if len(drifts):
                user, item = (shard.own, shard.other)[:: 1 if name == "users" else -1]
                began = dates["user_starts"][user], dates["item_starts"][item]
                rows = rows._replace(drift=timeline.drift_cells(dates, shard.time, *began))
            prior, start = (Entities(*(c[touched] for c in e[name])) for e in (before, now))
            counts = old_counts[name][touched]
            found = _settled(
                state, name, train.scale, rows, drifts, prior, start, counts, now[other]
            )
            for column, values in zip(now[name], found, strict=True):
                column[touched] = values
    return state | {name: state[name] | now[name]._asdict() for name in sides} | {"timeline": dates}


def _grown(side: State, of: Side, old_counts: Ints) -> Entities:
    """The fitted entities and the added ones. Those with no old ratings start from their priors."""
    fitted, bare = len(side["vectors"]), np.flatnonzero(old_counts == 0)
    priors = unrated(side, of.attributes.take(bare), of.counts[bare])
    grown = []
    for key, values in zip(Entities._fields, priors, strict=True):
        column = np.zeros((of.size, *values.shape[1:]), np.float32)
        column[:fitted], column[bare] = side[key], values
        grown.append(column)
    return Entities(*grown)


def _settled(
    state: State,
    name: str,
    scale: Scale,
    rows: Rows,
    drifts: Floats,
    prior: Entities,
    start: Entities,
    old_counts: Ints,
    others: Entities,
) -> Entities:
    """The posterior mode of each entity after its `rows`, which hold ratings as given."""
    side, size = state[name], state["size"]
    # The compressed axes are orthogonal, so old ratings add to the precision's diagonal alone.
    precisions = 1 / side["variances"] + np.outer(old_counts / prior.noise, side["information"])
    precisions[:, 0] = 1 / prior.effect_doubts
    # What is not known of the other side is noise to this one.
    variance = others.noise + (others.effect_doubts + others.taste_doubts) / prior.noise.mean()
    given = Given(size, design(others.vectors, variance**-0.5, size), state["link"]["cuts"], drifts)
    rows = rows._replace(target=link.targets(state["link"], scale, rows.target))
    own = Own(start.vectors, prior.vectors, precisions.astype(np.float32), prior.noise**-0.5)
    for _ in range(_LINK_STEPS):
        solved = solve(rows, given, own)
        own = own._replace(vectors=solved.means)
    doubts = 1 / (own.prior_precisions[:, 0] + solved.precisions[:, 0])
    return prior._replace(vectors=own.vectors, effect_doubts=doubts)

"""Learns how much each term counts, from visits that the terms have not seen.

Each hidden, liked visit is set beside items that the person did not go to, and the weights are
those that best pick it out: a conditional logit on sampled alternatives (McFadden).
"""

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.data.pairs import Pairs
from starcast.ranking.catalogue import is_open
from starcast.ranking.histories import pair_keys, ratings_of
from starcast.ranking.shelf import TERMS, Shelf

_MOST_VISITS = 4_000
_MOST_PER_PERSON = 8
_MOST_HISTORY = 1_000_000  # Ratings of the people behind those visits, counted once a visit.
_ALTERNATIVES = 47
_DOUBT = 0.5  # The prior deviation of a weight, or half its default if that is more.
# Whatever the data shows, what a person says they love or hate moves their list.
_FLOORS = {"near": 0.0, "same town": 0.0, "same visitors as the liked": 1.0, "same kind": 2.5}


def weigh(shelf: Shelf, hidden: Pairs, answers: Floats, seed: int) -> dict[str, float]:
    """The weight of each term. With little to go by, they stay near their defaults."""
    random = np.random.default_rng(seed)
    offered = hidden.items.counts * is_open(hidden.items.attributes)
    telling = (answers >= hidden.scale.liked_from) & (offered[hidden.items.index] > 0)
    rows = _spread_over_people(np.flatnonzero(telling & ~hidden.users.is_new), hidden, random)
    if not len(rows) or hidden.history is None:
        return dict(TERMS)
    users, chance = hidden.users.index[rows], offered / offered.sum()
    # Much quicker than one draw at a time.
    drawn = np.repeat(np.arange(len(chance)), random.multinomial(len(rows) * _ALTERNATIVES, chance))
    others = random.permutation(drawn).reshape(len(rows), _ALTERNATIVES)
    items = np.column_stack([hidden.items.index[rows], others]).astype(np.int32)

    own = ratings_of(hidden.history, users)
    offsets = -np.log(chance[items], dtype=np.float32)  # Undoes the sampling's lean.
    rated = np.append(np.sort(pair_keys(own.own, own.other)), -1)
    keys = pair_keys(np.arange(len(rows))[:, None], others)
    offsets[:, 1:][rated[np.searchsorted(rated[:-1], keys)] == keys] = -np.inf
    # Every person counts alike, as in recall.
    say = (1 / np.bincount(users)[users]).astype(np.float32)
    weights = _conditional_logit(shelf.terms(own, items), offsets, say)
    return dict(zip(TERMS, weights.tolist(), strict=True))


def _spread_over_people(rows: Ints, hidden: Pairs, random: np.random.Generator) -> Ints:
    """A bounded sample that takes everyone's first visit before anyone's second."""
    rows = random.permutation(rows)
    order = np.argsort(hidden.users.index[rows], kind="stable")
    users, turn = hidden.users.index[rows[order]], np.empty(len(rows), int)
    turn[order] = np.arange(len(rows)) - np.searchsorted(users, users)
    rows = rows[np.argsort(turn, kind="stable")[: np.count_nonzero(turn < _MOST_PER_PERSON)]]
    rows = rows[:_MOST_VISITS]
    return rows[np.cumsum(hidden.users.counts[hidden.users.index[rows]]) <= _MOST_HISTORY]


def _conditional_logit(terms: Floats, offsets: Floats, say: Floats) -> Floats:
    """Newton's method for the weights under which each row's first item is the likeliest."""
    defaults = np.array(list(TERMS.values()))
    floors = np.array([_FLOORS.get(name, -np.inf) for name in TERMS])
    prior = np.maximum(_DOUBT, defaults / 2) ** -2.0
    terms -= terms[:, :1].copy()
    offsets, flat = offsets - offsets[:, :1], terms.reshape(-1, len(defaults))

    def judged(weights: Floats) -> tuple[float, Floats]:
        scores = (flat @ weights.astype(np.float32)).reshape(offsets.shape) + offsets
        top = scores.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(scores - top, -40))
        total = odds.sum(axis=1, keepdims=True)
        loss = say @ (np.log(total) + top)[:, 0].astype(float)
        return loss + prior @ (weights - defaults) ** 2 / 2, odds / total

    weights = defaults
    loss, chances = judged(weights)
    for _ in range(20):
        means = (chances[:, None, :] @ terms)[:, 0]
        gradient = say @ means + prior * (weights - defaults)
        scaled = flat * np.sqrt(chances * say[:, None]).reshape(-1, 1)
        curvature = scaled.T @ scaled - (means.T * say) @ means + np.diag(prior)
        free, step = (weights > floors) | (gradient < 0), np.zeros(len(weights))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], -gradient[free])
        for shrink in 0.5 ** np.arange(8):
            tried = np.maximum(weights + shrink * step, floors)
            new_loss, chances = judged(tried)
            if new_loss < loss:
                break
        else:
            break
        gain, weights, loss = loss - new_loss, tried, new_loss
        if gain < 0.5:  # Less than the weights' own uncertainty is worth.
            break
    return weights

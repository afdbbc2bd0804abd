"""Each item's place among the others, judged by who goes there."""

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.sharded import Sharded
from starcast.engines import Engine

_RANK, _DENSE_RANK = 32, 64
_DENSE_FROM = 50  # Ratings per user or item. With fewer, the further axes are noise.
_PASSES = 8
_DAMPING = 0.35  # Busy users and items would otherwise take every axis.


def learn_traits(data: Sharded, engine: Engine, seed: int) -> State:
    from starcast.models.embedding import singular_vectors

    rank = _DENSE_RANK if data.density >= _DENSE_FROM else _RANK
    users, items = singular_vectors(
        data.users, data.items, _scales(data), rank, engine, seed, _PASSES
    )
    strengths = np.sqrt(np.einsum("ij,ij->j", users, users, dtype=float)).astype(np.float32)
    return {"vectors": items, "strengths": strengths, "counts": data.items.counts.astype(np.int32)}


def refresh_traits(traits: State, data: Sharded, engine: Engine) -> State:
    """Place anew, on the old axes, the items that are new or whose ratings have doubled."""
    from starcast.models.embedding import summed

    added = data.items.size - len(traits["counts"])
    vectors = np.pad(traits["vectors"], ((0, added), (0, 0)))
    counts, strengths = np.pad(traits["counts"], (0, added)), traits["strengths"]
    stale = data.items.counts >= np.maximum(2 * counts, 1)
    if stale.any():
        user_scale, item_scale = (scale.astype(np.float32)[:, None] for scale in _scales(data))
        users = user_scale**2 * summed(data.users, item_scale * vectors, engine)
        placed = item_scale * summed(data.items, users, engine)
        squares = np.where(strengths > 1e-3 * strengths.max(), strengths**2, np.inf)
        vectors[stale], counts[stale] = placed[stale] / squares, data.items.counts[stale]
    return {"vectors": vectors, "strengths": strengths, "counts": counts}


def directions(traits: State, counts: Ints) -> Floats:
    """Per item, a unit vector away from the average visit; zeros for an item with no ratings."""
    from starcast.kernels.lanes import table

    rated = np.flatnonzero(counts)
    vectors = _unit(traits["vectors"][rated] * traits["strengths"])
    vectors -= (counts[rated] / counts.sum()).astype(np.float32) @ vectors
    found = table(len(counts), vectors.shape[1])
    found[rated] = _unit(vectors)
    return found


def _scales(data: Sharded) -> tuple[Floats, Floats]:
    return (data.users.counts + 1.0) ** -_DAMPING, (data.items.counts + 1.0) ** -_DAMPING


def _unit(vectors: Floats) -> Floats:
    """Vectors that are no more than rounding stay short."""
    return vectors / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-4)[:, None]

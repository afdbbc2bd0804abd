"""Who rated what, in a few numbers per user and per item.

The leading singular vectors of the visit matrix carry nearly all that it says about tastes, and
unlike the matrix they are per-entity state.
"""

import numpy as np

from starcast.arrays import Floats
from starcast.data.sharded import Sharded, ShardedSide
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.kernels.lanes import padded
from starcast.kernels.products import sparse_product


def summed(side: ShardedSide, others: Floats, engine: Engine) -> Floats:
    """Per entity, the sum of the rows of `others` that it shares a rating with."""
    table = np.ascontiguousarray(others, np.float32)
    return np.concatenate(engine.map(_summed, side.shards, table))


def singular_vectors(
    rows: ShardedSide,
    columns: ShardedSide,
    scales: tuple[Floats, Floats],
    rank: int,
    engine: Engine,
    seed: int,
    passes: int = 2,
) -> tuple[Floats, Floats]:
    """A truncated SVD, U S V', of the visits with their rows and columns scaled by `scales`.

    Returns U S and V, `rank` rounded up to whole lanes wide, by randomized subspace iteration.
    """
    row_scale, column_scale = (scale.astype(np.float32)[:, None] for scale in scales)
    basis = np.random.default_rng(seed).standard_normal((columns.size, padded(rank)), np.float32)
    for _ in range(passes):
        image = row_scale * summed(rows, column_scale * basis, engine)
        basis = column_scale * summed(columns, row_scale * image, engine)
        strengths, axes = _principal_axes(basis)
        basis = basis @ np.divide(axes, strengths, out=0 * axes, where=strengths > 0)
    image = row_scale * summed(rows, column_scale * basis, engine)
    _, axes = _principal_axes(image)
    return image @ axes, basis @ axes


def who_rated_what(
    data: Sharded, ranks: tuple[int, int], engine: Engine, seed: int
) -> list[Floats]:
    """For users, then items: coordinates of the unit vector of what each shares ratings with."""
    found = []
    for own, other, rank in zip(
        (data.users, data.items), (data.items, data.users), ranks, strict=True
    ):
        scales = np.maximum(own.counts, 1) ** -0.5, np.ones(other.size)
        found.append(
            singular_vectors(own, other, scales, rank, engine, seed)[0]
            if rank
            else np.empty((own.size, 0), np.float32)
        )
    return found


def _summed(shard: Shard, others: Floats) -> Floats:
    return sparse_product(shard.starts, shard.other, others)


def _principal_axes(table: Floats) -> tuple[Floats, Floats]:
    """Singular values, largest first and 0 where only rounding is left, and right vectors."""
    wide = table.astype(float)
    squares, axes = np.linalg.eigh(wide.T @ wide)
    strengths = np.sqrt(np.where(squares > 1e-12 * squares[-1], squares, 0))
    return strengths[::-1].astype(np.float32), axes[:, ::-1].astype(np.float32)

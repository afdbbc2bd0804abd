"""Nearest neighbours with no similarity matrix: one row of it exists at a time.

Written for user-based search, where a `target` is a user and an `other` is an item. Item-based
search passes the same arrays the other way round.
"""

import math

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import helper, kernel

SIMILARITIES = ("pearson", "euclidean", "jaccard", "imputed", "equal")
_PEARSON, _EUCLIDEAN, _JACCARD, _IMPUTED, _EQUAL = range(5)

# Row starts, the entity at the far end of each rating, and the value compared.
Rows = tuple[Ints, Ints, Floats]


@helper
def _overlap(target: int, own: Rows, cross: Rows, sums: Floats) -> None:
    """For everyone who shares an item with the target: n, sum xy, sum xx and sum yy."""
    starts, others, values = own
    cross_starts, entities, cross_values = cross
    for row in range(starts[target], starts[target + 1]):
        x, other = values[row], others[row]
        # Unsigned positions spare the innermost loop its tests for negative indices.
        for place in range(np.uint64(cross_starts[other]), np.uint64(cross_starts[other + 1])):
            entity, y = np.uint32(entities[place]), cross_values[place]
            sums[entity, 0] += np.float32(1)
            sums[entity, 1] += x * y
            sums[entity, 2] += x * x
            sums[entity, 3] += y * y


@helper
def _forget(target: int, own: Rows, cross: Rows, sums: Floats) -> None:
    """Clear what `_overlap` wrote, by whichever way is shorter."""
    starts, others, _ = own
    cross_starts, entities, _ = cross
    written = 0
    for row in range(starts[target], starts[target + 1]):
        written += cross_starts[others[row] + 1] - cross_starts[others[row]]
    if written > len(sums):
        for entity in range(len(sums)):
            sums[entity, 0] = sums[entity, 1] = sums[entity, 2] = sums[entity, 3] = 0
        return
    for row in range(starts[target], starts[target + 1]):
        for place in range(cross_starts[others[row]], cross_starts[others[row] + 1]):
            entity = entities[place]
            sums[entity, 0] = sums[entity, 1] = sums[entity, 2] = sums[entity, 3] = 0


@helper
def _similarity(
    kind: int, shrinkage: float, a: int, b: int, sums: Floats, summary: Floats
) -> float:
    """`summary` holds each entity's count, mean and sum of squares about that mean."""
    if kind == _EQUAL:
        return 1.0
    shared, xy, xx, yy = sums[b, 0], sums[b, 1], sums[b, 2], sums[b, 3]
    if kind == _PEARSON:
        if shared < 2 or xy <= 0:
            return 0.0
        return xy * (shared - 1) / (math.sqrt(np.float64(xx) * yy) * (shared - 1 + shrinkage))
    union = summary[a, 0] + summary[b, 0] - shared
    if kind == _IMPUTED:
        # Values are centred on their owner's mean, so a filled-in rating is a zero.
        square = (summary[a, 1] - summary[b, 1]) ** 2
        square += (summary[a, 2] + summary[b, 2] - 2 * xy) / union
        return 1 / (1 + math.sqrt(max(square, 0.0))) if summary[a, 0] > 0 else 0.0
    if shared == 0:
        return 0.0
    closeness = 1 / (1 + math.sqrt(max(np.float64(xx) + yy - 2 * xy, 0.0) / shared))
    return closeness * shared / union if kind == _JACCARD else closeness


@helper
def _keep_best(best: Floats, kept: int, weight: float, vote: float) -> int:
    """Insert into the rows of `best`, heaviest first. The earlier of two equals stays."""
    place = min(kept, len(best) - 1)
    while place > 0 and best[place - 1, 0] < weight:
        best[place, 0], best[place, 1] = best[place - 1, 0], best[place - 1, 1]
        place -= 1
    best[place, 0], best[place, 1] = weight, vote
    return min(kept + 1, len(best))


@kernel
def poll_neighbours(
    targets: Ints,
    others: Ints,
    own: Rows,
    cross: Rows,
    votes: Floats,
    summary: Floats,
    influence: Floats,
    labels: Ints,
    label_boost: float,
    kind: int,
    shrinkage: float,
    sums: Floats,
    best: Floats,
    polls: Floats,
) -> None:
    """Per pair, add its neighbours' total weight and total weighted vote to `polls`.

    Pairs with one target should be adjacent, as they then share its row of similarities.
    `sums` and `best` are scratch; `best` has a row per neighbour to keep, or none to keep all.
    """
    cross_starts, entities, _ = cross
    for pair in range(len(targets)):
        target, kept = targets[pair], 0
        if kind != _EQUAL and (pair == 0 or target != targets[pair - 1]):
            if pair > 0:
                _forget(targets[pair - 1], own, cross, sums)
            _overlap(target, own, cross, sums)
        for place in range(cross_starts[others[pair]], cross_starts[others[pair] + 1]):
            entity = entities[place]
            weight = _similarity(kind, shrinkage, target, entity, sums, summary) * influence[entity]
            if weight <= 0 or entity == target:
                continue
            if labels[target] >= 0 and labels[entity] == labels[target]:
                weight *= label_boost
            if len(best) == 0:
                polls[pair, 0] += weight
                polls[pair, 1] += weight * votes[place]
            elif kept < len(best) or weight > best[kept - 1, 0]:
                kept = _keep_best(best, kept, weight, votes[place])
        for place in range(kept):
            polls[pair, 0] += best[place, 0]
            polls[pair, 1] += best[place, 0] * best[place, 1]

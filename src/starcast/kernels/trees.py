"""Evaluates boosted trees that are stored as arrays.

Every tree is complete, in heap order: node n has children 2n + 1 and 2n + 2. A step is then
arithmetic, with no branch to mispredict, and the steps of different rows overlap.
"""

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import kernel

_BLOCK = 64


def sum_trees(inputs: Floats, columns: Ints, thresholds: Floats, leaves: Floats) -> Floats:
    """Per row of float32 `inputs`, the sum of its leaves. The other arrays have a row per tree."""
    sums = np.zeros(len(inputs))
    depth = int(leaves.shape[1]).bit_length() - 1
    _sum_trees(inputs, columns, thresholds, leaves, depth, np.empty(_BLOCK, np.uint32), sums)
    return sums


@kernel
def _sum_trees(
    inputs: Floats,
    columns: Ints,
    thresholds: Floats,
    leaves: Floats,
    depth: int,
    nodes: Ints,
    sums: Floats,
) -> None:
    first_leaf = np.uint64(thresholds.shape[1])
    for start in range(0, len(inputs), _BLOCK):
        first, count = np.uint64(start), np.uint64(min(_BLOCK, len(inputs) - start))
        for tree in range(len(leaves)):
            for row in range(count):
                nodes[row] = 0
            for _ in range(depth):
                for row in range(count):
                    node = nodes[row]
                    right = inputs[first + row, columns[tree, node]] > thresholds[tree, node]
                    nodes[row] = 2 * node + 1 + right
            for row in range(count):
                sums[first + row] += leaves[tree, nodes[row] - first_leaf]

"""Small least-squares systems: a Gram product and its Cholesky solve.

Matrices are `width` columns wide, a multiple of the lanes. Only the upper triangle is kept.
"""

import numpy as np

from starcast.arrays import Floats
from starcast.kernels.compiling import helper
from starcast.kernels.lanes import LANES, load, spread, store


@helper
def add_gram(block: Floats, rows: int, gram: Floats) -> None:
    """gram += X'X for the first `rows` of `block`, a tile of 8 registers at a time."""
    width = gram.shape[1]
    for top in range(0, width, LANES):
        for left in range(top, width, LANES):
            a = b = c = d = e = f = g = h = spread(0)
            for row in range(rows):
                x, column = load(block, row * width + left), np.uint64(top)
                a += x * spread(block[row, column])
                b += x * spread(block[row, column + np.uint64(1)])
                c += x * spread(block[row, column + np.uint64(2)])
                d += x * spread(block[row, column + np.uint64(3)])
                e += x * spread(block[row, column + np.uint64(4)])
                f += x * spread(block[row, column + np.uint64(5)])
                g += x * spread(block[row, column + np.uint64(6)])
                h += x * spread(block[row, column + np.uint64(7)])
            at = top * width + left
            for sums in (a, b, c, d, e, f, g, h):
                store(gram, at, load(gram, at) + sums)
                at += width


@helper
def factorize(gram: Floats, size: int, floors: Floats) -> None:
    """Turn [A | r] into [R | y] in place, where R'R = A and R'y = r; r is column `size`.

    The diagonal is stored inverted. `floors` are the prior's share of A's diagonal: no true
    pivot is smaller, so they keep rounding from making one negative.
    """
    width = gram.shape[1]
    for row in range(size):
        first = row // LANES * LANES
        scale = np.float32(0)
        for left in range(first, width, LANES):
            rest = load(gram, row * width + left)
            for above in range(row):
                rest -= spread(gram[above, row]) * load(gram, above * width + left)
            if left == first:
                store(gram, row * width + left, rest)
                scale = np.float32(1) / np.sqrt(max(gram[row, row], floors[row]))
            store(gram, row * width + left, rest * spread(scale))
        gram[row, row] = scale


@helper
def substitute(factor: Floats, size: int, vector: Floats) -> None:
    """Solve R x = `vector` in place."""
    for step in range(size):
        column = np.uint64(size - 1 - step)
        solved = vector[column] * factor[column, column]
        vector[column] = solved
        for row in range(column):
            vector[row] -= factor[row, column] * solved

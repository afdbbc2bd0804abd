"""Products of factor tables with pairs and with sparse matrices. Tables are whole lanes wide."""

import numpy as np

from starcast.arrays import Floats, Ints, as_plain
from starcast.kernels.compiling import kernel
from starcast.kernels.lanes import LANES, load, spread, store, total


def pair_products(left: Floats, left_rows: Ints, right: Floats, right_rows: Ints) -> Floats:
    """left[left_rows] . right[right_rows], row by row; 0 for a row past the end of its table."""
    products = np.zeros(len(left_rows), np.float32)
    _pair_products(
        left, right, as_plain(left_rows, np.int32), as_plain(right_rows, np.int32), products
    )
    return products


def sparse_product(
    starts: Ints, columns: Ints, dense: Floats, values: Floats | None = None
) -> Floats:
    """A row-compressed matrix, of ones unless it has `values`, times a table."""
    product = np.empty((len(starts) - 1, dense.shape[1]), np.float32)
    values = np.empty(0, np.float32) if values is None else values
    _sparse_product(starts, columns, values, dense, product)
    return product


@kernel
def _pair_products(
    left: Floats, right: Floats, left_rows: Ints, right_rows: Ints, products: Floats
) -> None:
    width = left.shape[1]
    for pair in range(len(products)):
        a, b, sums = left_rows[pair], right_rows[pair], spread(0)
        if a < len(left) and b < len(right):
            for at in range(0, width, LANES):
                sums += load(left, a * width + at) * load(right, b * width + at)
        products[pair] = total(sums)


@kernel
def _sparse_product(
    starts: Ints, columns: Ints, values: Floats, dense: Floats, product: Floats
) -> None:
    width = dense.shape[1]
    for row in range(len(product)):
        for at in range(0, width, LANES):
            sums = spread(0)
            for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                value = values[cell] if len(values) else np.float32(1)
                sums += spread(value) * load(dense, columns[cell] * width + at)
            store(product, row * width + at, sums)

"""Evaluates boosted trees that are stored as arrays.

Every tree is complete, in heap order: node n has children 2n + 1 and 2n + 2. A block of rows takes
every test of a tree at once, in vector registers, which is quicker than each row finding its way.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import kernel
from starcast.kernels.lanes import intrinsic, table

DEPTH = 5
_INNER = 2**DEPTH - 1
_BLOCK = 32
_ROWS = ir.VectorType(ir.FloatType(), _BLOCK)


def sum_trees(inputs: Floats, columns: Ints, thresholds: Floats, leaves: Floats) -> Floats:
    """Per row of float32 `inputs`, the sum of its leaves. The other arrays have a row per tree."""
    sums, block = np.empty(len(inputs)), table(inputs.shape[1] + 1, _BLOCK)
    # Rounded down, a threshold parts float32 inputs exactly as it did in double precision.
    near = thresholds.astype(np.float32)
    cuts = np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)
    _sum_trees(inputs, columns, cuts, leaves, block, block[-1], sums)
    return sums


@intrinsic
def _add_tree(
    _: Any, block: Any, columns: Any, cuts: Any, leaves: Any, tree: Any, sums: Any
) -> Any:
    """Add one tree's leaves to the `sums` of a `block`, which has a row per input column."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, columns, cuts, leaves, sums = (
            context.make_array(signature.args[at])(context, builder, arguments[at]).data
            for at in (0, 1, 2, 3, 5)
        )
        tree, index = arguments[4], ir.IntType(32)

        def cell(array: Any, width: int, at: int) -> Any:
            row = builder.gep(array, [builder.mul(tree, tree.type(width))])
            return builder.load(builder.gep(row, [index(at)]))

        def everywhere(value: Any) -> Any:
            first = builder.insert_element(_ROWS(ir.Undefined), value, index(0))
            return builder.shuffle_vector(first, first, ir.VectorType(index, _BLOCK)([0] * _BLOCK))

        def reached(node: int) -> Any:
            if node >= _INNER:
                return everywhere(cell(leaves, _INNER + 1, node - _INNER))
            left, right = reached(2 * node + 1), reached(2 * node + 2)
            column = builder.zext(cell(columns, _INNER, node), tree.type)
            values = builder.gep(builder.bitcast(block, _ROWS.as_pointer()), [column])
            cut = everywhere(cell(cuts, _INNER, node))
            return builder.select(
                builder.fcmp_ordered(">", builder.load(values, align=4), cut), right, left
            )

        sums = builder.bitcast(sums, _ROWS.as_pointer())
        builder.store(builder.fadd(reached(0), builder.load(sums, align=4)), sums, align=4)
        return context.get_dummy_value()

    return types.void(block, columns, cuts, leaves, types.intp, sums), build


@kernel
def _sum_trees(
    inputs: Floats,
    columns: Ints,
    cuts: Floats,
    leaves: Floats,
    block: Floats,
    block_sums: Floats,
    sums: Floats,
) -> None:
    for start in range(0, len(inputs), _BLOCK):
        first, count = np.uint64(start), np.uint64(min(_BLOCK, len(inputs) - start))
        for row in range(count):
            block_sums[row] = 0
            for column in range(inputs.shape[1]):
                block[column, row] = inputs[first + row, column]
        for tree in range(len(leaves)):
            _add_tree(block, columns, cuts, leaves, tree, block_sums)
        for row in range(count):
            sums[first + row] = block_sums[row]

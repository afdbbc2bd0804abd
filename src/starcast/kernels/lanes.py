"""Eight float32 values in one register.

Numba vectorizes only long loops, and ours run over a few dozen factors. With these, a kernel
says what it means, and LLVM picks the instructions that the machine has. Arrays are addressed by
their flat position, and must be C-contiguous float32.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

from starcast.arrays import Floats

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
intrinsic: Callable[..., Any] = _intrinsic


def padded(columns: int) -> int:
    return -(-columns // LANES) * LANES


def table(rows: int, columns: int) -> Floats:
    """Zeros, with rows that are whole registers and that start on a cache line."""
    size = rows * padded(columns)
    room = np.zeros(size + 16, np.float32)
    skip = -room.ctypes.data % 64 // 4
    return room[skip : skip + size].reshape(rows, padded(columns))


class Lanes(types.Type):
    """Numba's type for a register."""


_LANES_TYPE = Lanes(name="Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_LANES_TYPE(array, types.intp), build) if array.dtype == types.float32 else None


@intrinsic
def store(_: Any, array: Any, position: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    signature = types.void(array, types.intp, _LANES_TYPE)
    return (signature, build) if array.dtype == types.float32 else None


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)([0] * LANES))

    return _LANES_TYPE(types.float32), build


@intrinsic
def total(_: Any, values: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (summed,) = arguments
        for distance in (4, 2, 1):
            swap = ir.VectorType(_INDEX, LANES)([lane ^ distance for lane in range(LANES)])
            summed = builder.fadd(summed, builder.shuffle_vector(summed, summed, swap))
        return builder.extract_element(summed, _INDEX(0))

    return types.float32(_LANES_TYPE), build


@intrinsic
def root(_: Any, values: Any) -> Any:
    """The square root of each lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return builder.call(function, arguments)

    return _LANES_TYPE(_LANES_TYPE), build


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def typer(_: Any) -> Any:
        return lambda left, right: _LANES_TYPE if left == right == _LANES_TYPE else None

    @lower_builtin(operation, Lanes, Lanes)
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=("contract",))


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)

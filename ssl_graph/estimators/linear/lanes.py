"""Sixteen floats as one value in Numba, so that one instruction serves many classes.

Numba vectorises long loops by itself, but not a loop over ten classes inside a loop over a
row's nonzeros. LLVM lowers these vectors to whatever the processor has.

Numba's cache does not notice a change here: touch kernel.py after one.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

# Untyped, since callers pass no `typing_context`.
intrinsic: Any = extending.intrinsic

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType("Lanes")


def _address(context: Any, builder: Any, signature: Any, args: Any, item: Any) -> Any:
    """The address of an `item`, for a call on (array, index, ...). No bounds are checked."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(array.data, item.as_pointer()), [index])


@intrinsic
def zeros(typing_context: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR([0.0] * WIDTH)


@intrinsic
def load(typing_context: Any, table: Any, index: Any) -> Any:
    """The `index`-th run of `WIDTH` numbers in a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _VECTOR), align=4)

    return _LANES(table, index), generate


@intrinsic
def store(typing_context: Any, table: Any, index: Any, lanes: Any) -> Any:
    """Overwrite what `load` would read."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, _VECTOR), align=4)

    return types.void(table, index, lanes), generate


@intrinsic
def add_scaled(typing_context: Any, total: Any, number: Any, lanes: Any) -> Any:
    """`total + number * lanes`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[1], _INT32(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INT32, WIDTH)([0] * WIDTH))
        product = builder.fmul(spread, args[2], flags=["contract"])
        return builder.fadd(args[0], product, flags=["contract"])

    return _LANES(total, types.float32, lanes), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, context.get_data_type(array.dtype))
        address = builder.bitcast(address, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = _INT32(0), _INT32(2), _INT32(1)
        builder.call(function, [address, for_reading, keep_close, as_data])

    return types.void(array, index), generate

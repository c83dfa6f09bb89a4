"""Operations for compiled code that Numba has no words for.

They are written in LLVM's portable terms, and none checks its bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

COMPARED, ADDED = 8, 4
"""How many neighbouring numbers `at_most` and `move` take at once."""


def _pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any, count: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(ir.DoubleType(), count)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _at_most(_: Any, values: Any, start: Any, cut: Any) -> Any:
    """A mask of which of the flat array's values from `start` on are at most the cut."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, first, number = arguments
        block = builder.load(_pointer(context, builder, values, array, first, COMPARED), align=8)
        cuts = ir.Constant(block.type, ir.Undefined)
        for place in range(COMPARED):
            cuts = builder.insert_element(cuts, number, ir.IntType(32)(place))
        bits = builder.bitcast(builder.fcmp_ordered("<=", block, cuts), ir.IntType(COMPARED))
        return builder.zext(bits, ir.IntType(64))

    return types.uint64(values, types.uint64, types.float64), code


def _move(_: Any, sums: Any, gains: Any, loses: Any, leaves: Any, new: Any, old: Any) -> Any:
    """Add `leaves[new:] - leaves[old:]` to `sums[gains:]`, and take it from `sums[loses:]`."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gaining, losing = (
            _pointer(context, builder, sums, arguments[0], at, ADDED) for at in arguments[1:3]
        )
        after, before = (
            builder.load(_pointer(context, builder, leaves, arguments[3], at, ADDED), align=8)
            for at in arguments[4:]
        )
        change = builder.fsub(after, before)
        builder.store(builder.fadd(builder.load(gaining, align=8), change), gaining, align=8)
        builder.store(builder.fsub(builder.load(losing, align=8), change), losing, align=8)

    at = types.uint64
    return types.void(sums, at, at, leaves, at, at), code


def _prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to bring `array[at]` into the cache, without waiting for it."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # To read, into every level, data.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0i8")
        builder.call(function, [address, *flags])

    return types.void(array, types.uint64), code


prefetch: Any = intrinsic(_prefetch)
at_most: Any = intrinsic(_at_most)
move: Any = intrinsic(_move)

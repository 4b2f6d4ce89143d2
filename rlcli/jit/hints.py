"""What the compiler cannot tell by itself."""

from typing import Any, TypeVar

from llvmlite.ir import FunctionType
from numba import types
from numba.extending import lower_builtin, type_callable

Number = TypeVar("Number", int, float)


def rarely(condition: bool) -> bool:
    """The condition itself. The compiler then keeps its registers for the other branch."""
    return condition


def either(condition: bool, if_true: Number, if_false: Number) -> Number:
    """A choice that is down to chance, made without a branch for the processor to guess wrong."""
    return if_true if condition else if_false


def _expect_false(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    bit = arguments[0].type
    expect = builder.module.declare_intrinsic("llvm.expect", [bit], FunctionType(bit, [bit, bit]))
    return builder.call(expect, [arguments[0], bit(0)])


def _select(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    chosen = builder.select(*arguments)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


type_callable(rarely)(lambda _context: lambda condition: types.boolean)
lower_builtin(rarely, types.boolean)(_expect_false)
type_callable(either)(lambda _context: lambda condition, a, b: a if a == b else None)
lower_builtin(either, types.boolean, types.Number, types.Number)(_select)

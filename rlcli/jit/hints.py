"""What the compiler cannot tell by itself."""

from typing import Any

from llvmlite.ir import FunctionType
from numba import types
from numba.extending import lower_builtin, type_callable


def rarely(condition: bool) -> bool:
    """The condition itself. The compiler then keeps its registers for the other branch."""
    return condition


def _expect_false(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    bit = arguments[0].type
    expect = builder.module.declare_intrinsic("llvm.expect", [bit], FunctionType(bit, [bit, bit]))
    return builder.call(expect, [arguments[0], bit(0)])


type_callable(rarely)(lambda _context: lambda condition: types.boolean)
lower_builtin(rarely, types.boolean)(_expect_false)

"""Tuples of numbers to arrays and back. Compiled code cannot change a tuple, or size one late.

Numba's own ways (`literal_unroll`, `to_fixed_tuple`) stay loops, which cost more than the physics.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core.cgutils import gep
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from rlcli.jit.methods import inline


@inline
def store(numbers: tuple[Any, ...], array: NDArray[np.float64]) -> None:
    if len(numbers) != len(array):
        raise ValueError("its states or observations are not all of one length")
    _write(numbers, array)


def _write(numbers: tuple[Any, ...], array: NDArray[np.float64]) -> None:
    array[:] = numbers


def load(array: NDArray[np.float64], like: tuple[float, ...]) -> tuple[float, ...]:
    """`like` must be as long as the array."""
    return tuple(array.tolist())


def _compiled_write(_typing_context: Any, numbers: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[1]).data
        for place, kind in enumerate(numbers):
            number = builder.extract_value(arguments[0], place)
            builder.store(
                context.cast(builder, number, kind, array.dtype), gep(builder, data, place)
            )
        return context.get_dummy_value()

    is_tuple = isinstance(numbers, types.BaseTuple)
    if is_tuple and all(isinstance(kind, types.Number | types.Boolean) for kind in numbers):
        return types.none(numbers, array), emit
    return None


def _compiled_load(_typing_context: Any, array: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        numbers = [builder.load(gep(builder, data, place)) for place in range(len(like))]
        return context.make_tuple(builder, like, numbers)

    return like(array, like), emit


_writing, _loading = intrinsic(_compiled_write), intrinsic(_compiled_load)
_in_place = {"strict": False, "inline": "always"}
overload(_write, **_in_place)(
    lambda numbers, array: lambda numbers, array: _writing(numbers, array)
)
overload(load, **_in_place)(lambda array, like: lambda array, like: _loading(array, like))

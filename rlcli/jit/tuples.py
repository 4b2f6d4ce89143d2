"""Tuples of numbers to arrays and back. Compiled code cannot change a tuple, or size one late.

Numba's own ways (`literal_unroll`, `to_fixed_tuple`) stay loops, which cost more than the physics.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core.cgutils import gep
from numba.extending import lower_builtin, type_callable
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


def _type_of_write(numbers: Any, _array: Any) -> Any:
    is_tuple = isinstance(numbers, types.BaseTuple)
    are_numbers = is_tuple and all(isinstance(n, types.Number | types.Boolean) for n in numbers)
    return types.none if are_numbers else None


def _compiled_write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    numbers, array = signature.args
    data = context.make_array(array)(context, builder, arguments[1]).data
    for place, kind in enumerate(numbers):
        number = builder.extract_value(arguments[0], place)
        builder.store(context.cast(builder, number, kind, array.dtype), gep(builder, data, place))
    return context.get_dummy_value()


def _compiled_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, like = signature.args
    data = context.make_array(array)(context, builder, arguments[0]).data
    numbers = [builder.load(gep(builder, data, place)) for place in range(len(like))]
    return context.make_tuple(builder, like, numbers)


type_callable(_write)(lambda _context: _type_of_write)
lower_builtin(_write, types.BaseTuple, types.Array)(_compiled_write)
type_callable(load)(lambda _context: lambda array, like: like)
lower_builtin(load, types.Array, types.BaseTuple)(_compiled_load)

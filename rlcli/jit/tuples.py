"""Tuples of numbers to arrays and back. Compiled code cannot change a tuple, or size one late."""

from typing import Any

import numpy as np
from numba import literal_unroll
from numba.extending import overload
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

from rlcli.jit.methods import FAST, inline


@inline
def store(numbers: tuple[Any, ...], array: NDArray[np.float64]) -> None:
    if len(numbers) != len(array):
        raise ValueError("its states or observations are not all of one length")
    place = 0
    for number in literal_unroll(numbers):  # They may be of several types.
        array[place] = number
        place += 1  # noqa: SIM113  Numba cannot unroll an enumerate.


def load(array: NDArray[np.float64], like: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(array.tolist())


def _compiled_load(array: Any, like: Any) -> Any:
    length = len(like)
    return lambda array, like: to_fixed_tuple(array, length)


overload(load, strict=False, jit_options=FAST | {"forceinline": True})(_compiled_load)

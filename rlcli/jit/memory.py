"""Mutable state for compiled code: records, one block that holds them all, and a stop flag."""

from collections.abc import Callable, Collection
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numba import types
from numba.core.cgutils import is_true
from numba.extending import lower_builtin, type_callable
from numpy.typing import ArrayLike, DTypeLike, NDArray

# A NumPy record: a C struct whose fields both Python and compiled code change in place.
Record: TypeAlias = Any
Tree = TypeVar("Tree")

# The one type of states and actions. Unsigned, it is never tested for counting from the end; with
# 64 bits, Numba would make a float of its sum with an int.
index = cast(Callable[[Any], int], np.uint32)
# What users' code gets in its place: an integer that can be subtracted.
plain = cast(Callable[[Any], int], np.int64)

_CACHE_LINE = 64


def record_type(**fields: Any) -> np.dtype[Any]:
    if taken := set(fields) & set(dir(np.record)):
        raise ValueError(f"uncompiled code would mistake {taken} for NumPy's own attributes")
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def record(dtype: np.dtype[Any], **values: Any) -> Record:
    made = np.zeros(1, dtype)[0]
    for name, value in values.items():
        made[name] = value
    return made


def frozen(array: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A read-only view: threads share it, and `pack` leaves it where it is."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def pack(tree: Tree, leave: Collection[int] = ()) -> tuple[Tree, NDArray[np.uint64]]:
    """Move every writable array and record of nested tuples into one block of memory.

    Copying the block back then resets a learner for the next seed, whatever it remembers. The
    block's margins keep threads off each other's cache lines. Arrays whose id is in `leave` stay.
    """
    parts: dict[int, Any] = {}
    _map_writable(tree, lambda part: id(part) in leave or parts.setdefault(id(part), part))
    sizes = [-(-part.nbytes // _CACHE_LINE) * _CACHE_LINE for part in parts.values()]
    block = np.zeros(sum(sizes) + 2 * _CACHE_LINE, np.uint8)
    offset = _CACHE_LINE
    for (key, part), size in zip(list(parts.items()), sizes, strict=True):
        home = np.ndarray(part.shape, part.dtype, block, offset)
        home[...] = part
        parts[key] = home if isinstance(part, np.ndarray) else home[()]
        offset += size
    return _map_writable(tree, lambda part: parts.get(id(part), part)), block.view(np.uint64)


def _map_writable(tree: Any, change: Any) -> Any:
    if isinstance(tree, tuple):
        return tuple.__new__(type(tree), [_map_writable(item, change) for item in tree])
    if isinstance(tree, np.void) or (isinstance(tree, np.ndarray) and tree.flags.writeable):
        return change(tree)
    return tree


def stop_requested(flag: NDArray[np.uint8]) -> bool:
    """Read a flag that another thread sets. LLVM may lift a plain read out of its loop."""
    return bool(flag[0])


def _atomic_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return is_true(builder, builder.load_atomic(array.data, "monotonic", 1))


type_callable(stop_requested)(lambda _context: lambda flag: types.boolean)
lower_builtin(stop_requested, types.Array)(_atomic_load)

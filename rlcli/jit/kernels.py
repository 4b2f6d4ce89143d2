"""Compiled functions that Python calls, each compiled once for all processes.

Numba's own cache (`cache=True`) is not used. It adds a quarter to the time of a small run, since it
loads the whole compiler. It does not notice an edit to an inlined function in another file, and
processes that fill it at once can corrupt it.
"""

import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any, Generic, ParamSpec, TypeVar

import numba
import numpy as np

from rlcli.errors import logger
from rlcli.garbage import collecting_seldom
from rlcli.jit import cache, machine_code
from rlcli.jit.dependencies import key_of
from rlcli.jit.methods import FAST
from rlcli.jit.pipelines import ForCalling, load_compiler
from rlcli.jit.threads import interruptible

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_one_at_a_time = threading.Lock()
_results: dict[str, Any] = {}  # Machine code lives only as long as its result.


def compiling_is_off() -> bool:
    return bool(numba.config.DISABLE_JIT)


class Kernel(Generic[Arguments, Result]):
    """A function that is compiled for the types of its arguments, and runs without the GIL."""

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self._function = function
        self._loaded: dict[Any, Callable[..., Result]] = {}

    def __call__(self, *args: Arguments.args, **_: Arguments.kwargs) -> Result:
        code = self.prepared(*args)
        if threading.current_thread() is threading.main_thread() and not compiling_is_off():
            return interruptible(lambda: code(*args))
        return code(*args)

    def prepared(self, *args: Any) -> Callable[..., Result]:
        """The machine code for arguments like these. It does not check their types again."""
        if compiling_is_off():
            return np.errstate(all="ignore")(self._function)
        shape = _shape(args)
        if shape not in self._loaded:
            interruptible(lambda: self._load(shape, args))
        return self._loaded[shape]

    def _load(self, shape: Any, args: tuple[Any, ...]) -> None:
        with _one_at_a_time:
            if shape not in self._loaded:
                key = key_of([self._function, *_classes(args)], _in_words(shape))
                name = key or uuid.uuid4().hex
                if name not in _results:
                    _results[name] = self._saved(args, key) if key else self._compile(args, name)
                self._loaded[shape] = _results[name].entry_point

    def _saved(self, args: tuple[Any, ...], key: str) -> Any:
        if content := cache.read(key):
            return machine_code.from_bytes(content)
        result = self._compile(args, key)
        if not result.library.has_dynamic_globals:  # Those are addresses in this process.
            cache.write(key, machine_code.as_bytes(result))
        return result

    @collecting_seldom()
    def _compile(self, args: tuple[Any, ...], key: str) -> Any:
        logger.info("Compiling for this machine. It takes a few seconds, the first time only.")
        load_compiler()
        # Machine code is found by its function's name, so each version needs a name of its own.
        self._function.__qualname__ = f"{self._function.__name__}_{key}"
        dispatcher = numba.njit(nogil=True, pipeline_class=ForCalling, **FAST)(self._function)
        signature = tuple(map(numba.typeof, args))
        dispatcher.compile(signature)
        return dispatcher.overloads[signature]


kernel = Kernel


def _shape(value: Any) -> Any:
    """All that decides Numba's type for a value, found twenty times faster than by `typeof`."""
    if isinstance(value, tuple):
        return type(value), *map(_shape, value)
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return value.dtype, value.ndim, layout, flags.writeable
    if isinstance(value, np.generic | int | float):
        return np.asarray(value).dtype
    return numba.typeof(value)


def _in_words(shape: Any) -> str:
    """A shape as another process would put it: the modules of users' classes have made-up names."""
    if isinstance(shape, tuple):
        return f"({', '.join(map(_in_words, shape))})"
    if isinstance(shape, np.dtype):
        return str(shape.descr)
    return shape.__name__ if isinstance(shape, type) else str(shape)


def _classes(value: Any) -> Iterator[type]:
    if isinstance(value, tuple):
        yield type(value)
        for item in value:
            yield from _classes(item)

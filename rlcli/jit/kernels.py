"""Compiled functions that Python calls, and their cache on disk.

Numba's own cache does not notice an edit to an inlined function in another file, and processes that
fill it at once can corrupt it. Here each signature has one file, named by a hash of everything
that the machine code depends on, written atomically and checked when read.
"""

import hashlib
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numba
import numpy as np
import platformdirs
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

from rlcli.errors import logger
from rlcli.formats.files import write_atomically
from rlcli.jit.methods import FAST
from rlcli.jit.threads import interruptible

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_COMPILED_SOURCES = (
    "jit/*.py",
    "engine/*.py",
    "exact/*.py",
    "agents/**/*.py",
    "plugins/agents.py",
    "offline/replay.py",
    "mdp/paths.py",
    "budget.py",
)
_one_at_a_time = threading.Lock()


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
            if shape in self._loaded:
                return
            signature = tuple(numba.typeof(argument) for argument in args)
            file = _cache_file(f"{self._function.__qualname__}{signature}", args)
            result = _read(file) if file else None
            if result is None:
                logger.info(
                    "Compiling for this machine. It takes a few seconds, the first time only."
                )
                dispatcher = numba.njit(nogil=True, **FAST)(self._function)
                dispatcher.compile(signature)
                result = dispatcher.overloads[signature]
                if file and not result.library.has_dynamic_globals:
                    _write(file, result)
            _keep_alive.append(result)
            self._loaded[shape] = result.entry_point


kernel = Kernel
_keep_alive: list[Any] = []


def _shape(value: Any) -> Any:
    """All that decides Numba's type for a value, found twenty times faster than by `typeof`."""
    if isinstance(value, tuple):
        return type(value), *map(_shape, value)
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return value.dtype if isinstance(value, np.generic) else type(value)


def _classes(value: Any) -> Iterator[type]:
    if isinstance(value, tuple):
        yield type(value)
        for item in value:
            yield from _classes(item)


def _cache_file(signature: str, args: tuple[Any, ...]) -> Path | None:
    if not all(getattr(cls, "_cacheable", True) for cls in _classes(args)):
        return None
    folder = os.environ.get("RLCLI_CACHE_DIR") or platformdirs.user_cache_dir("rlcli")
    return Path(folder, _toolchain(), hashlib.sha256(signature.encode()).hexdigest()[:32])


@cache
def _toolchain() -> str:
    """A hash of the compiled sources, the compiler, its settings and the processor."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    processor = cpu_target.target_context.codegen().magic_tuple()
    facts = (sys.version, numba.__version__, np.__version__, processor, settings)
    digest = hashlib.sha256(repr(facts).encode())
    for pattern in _COMPILED_SOURCES:
        for source in sorted(Path(__file__).parents[1].glob(pattern)):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _read(file: Path) -> Any:
    try:
        content = file.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:32], content[32:]
    if hashlib.sha256(payload).digest() != checksum:
        return None
    if b"NRT_" in payload:
        # Loading all of Numba takes longer than a small run, and only its allocator needs that.
        cpu_target.target_context.refresh()
    return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(payload))


def _write(file: Path, result: Any) -> None:
    payload = dumps(result._reduce())
    with suppress(OSError):  # Without a place to write, compile each time.
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, hashlib.sha256(payload).digest() + payload)

"""Machine code on disk: a file for each key, written atomically and checked when it is read."""

import copy
import hashlib
import os
import pickle
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from llvmlite import binding as llvm
from numba.core.compiler import CompileResult
from numba.core.environment import Environment
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

from rlcli.formats.files import write_atomically
from rlcli.jit.pipelines import load_compiler

_KEPT_UNUSED = 30 * 24 * 3600  # seconds
# RLCLI_CACHE_DIR may hold other things, so only names of these forms are ever removed.
_FOLDERS, _FILES = "[0-9a-f]" * 16, "[0-9a-f]" * 32


def read(key: str) -> Any:
    """Numba's result of compiling, or None."""
    file = _folder() / key
    try:
        content = file.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:32], content[32:]
    if hashlib.sha256(payload).digest() != checksum:
        return None
    with suppress(OSError):
        os.utime(file)  # Mark it as used.
    if b"NRT_" in payload:  # It uses Numba's allocator, which comes only with the compiler.
        load_compiler()
    return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(payload))


def is_new() -> bool:
    """Whether nothing has been compiled with this toolchain yet."""
    return not _folder().exists()


def write(key: str, result: Any) -> None:
    if result.library.has_dynamic_globals:  # It holds addresses in this process.
        return
    payload, folder = dumps(_without_users_modules(*result._reduce())), _folder()
    with suppress(OSError):  # Without a place to write, compile each time.
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / key, hashlib.sha256(payload).digest() + payload)
        _prune(folder.parent)


def _without_users_modules(
    code: Any, function: Any, environment: Any, _signature: Any, *rest: Any
) -> tuple[Any, ...]:
    """Numba's record of a result names classes and modules that the next process may not have."""
    function = copy.copy(function)
    function.argtypes = function.restype = None
    object_mode, lifted, _annotations, on_reload, of_callees = rest
    of_callees = [_anonymous(each) for each in of_callees]
    return (
        _without_source(code, function.llvm_cpython_wrapper_name),
        function,
        _anonymous(environment),
        None,
        object_mode,
        lifted,
        "",
        on_reload,
        of_callees,
    )


def _without_source(code: Any, entry: str) -> tuple[Any, ...]:
    """Numba keeps LLVM's form too, and on loading reads it all to learn the name of the entry."""
    name, kind, (machine_code, _source) = code
    return name, kind, (machine_code, llvm.parse_assembly(f'@"{entry}" = global i8 0').as_bitcode())


def _anonymous(environment: Any) -> Any:
    made = Environment({"__name__": __name__})
    made.consts[:], made.env_name = environment.consts, environment.env_name
    return made


@cache
def _prune(root: Path) -> None:
    """Remove what has long gone unused. No process needs a file once it has read it."""
    long_ago = time.time() - _KEPT_UNUSED
    for folder in root.glob(_FOLDERS):
        with suppress(OSError):  # Another process got there first, or the folder is not empty.
            was_idle = folder.stat().st_mtime < long_ago
            for file in [*folder.glob(_FILES), *folder.glob(f".{_FILES}.draft")]:
                if file.stat().st_mtime < long_ago:
                    file.unlink()
            if was_idle:
                folder.rmdir()


def _folder() -> Path:
    root = os.environ.get("RLCLI_CACHE_DIR") or platformdirs.user_cache_dir("rlcli")
    return Path(root, _toolchain())


@cache
def _toolchain() -> str:
    """A hash of the compiler, this package's additions to it, its settings and the processor."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    processor = cpu_target.target_context.codegen().magic_tuple()
    facts = (sys.version, numba.__version__, np.__version__, processor, settings)
    digest = hashlib.sha256(repr(facts).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]

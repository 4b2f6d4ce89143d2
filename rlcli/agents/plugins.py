"""A user's own algorithm, made safe to compile into the rollout loop."""

import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from rlcli.errors import InputError, RunFailed
from rlcli.formats.user_code import UserCode
from rlcli.jit import compiled, compiling_is_off

_DEBUGGING = "To run it as plain Python, with tracebacks and breakpoint(), set NUMBA_DISABLE_JIT=1."

# The cache's key covers these. Code from any other library could change without a trace.
_TRACKED_LIBRARIES = {"rlcli", "numpy", "numba", "pydantic", *sys.stdlib_module_names}


@cache
def load_plugin(code: UserCode, name: str) -> Any:
    cls = code.get(name)
    if not (isinstance(cls, type) and hasattr(cls, "_fields")):
        raise InputError(f"{code.path.name}: {name} must be a class that derives from NamedTuple.")
    for method in ("build(cls, setup)", "learn(self, step)"):
        if not hasattr(cls, method.partition("(")[0]):
            raise InputError(f"{code.path.name}: {name} needs a method {method}.")

    members = vars(sys.modules[f"rlcli_user_{code.digest}"])
    constants = hashlib.sha256(code.digest.encode())
    for key, value in members.items():
        # Numba freezes these into the machine code, and they may have been read from elsewhere.
        if (
            isinstance(value, int | float | str | tuple | np.generic | np.ndarray)
            and key[:2] != "__"
        ):
            constants.update(
                value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()
            )
    for own in {cls, *(value for value in members.values() if isinstance(value, type))}:
        if hasattr(own, "_fields") and not own.__module__.startswith("rlcli."):
            # Numba tells NamedTuples apart by name, and a copy of a built-in may keep its name.
            own.__name__ = f"{own.__qualname__}_{constants.hexdigest()[:16]}"
            setattr(own, "_cacheable", code.libraries <= _TRACKED_LIBRARIES)  # noqa: B010
            compiled(own, allocates=True)
    return cls


@contextmanager
def blaming(code: UserCode) -> Iterator[None]:
    try:
        yield
    except (InputError, RunFailed, MemoryError):
        raise
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise _compile_error(code, error) from None
    except Exception as error:
        hint = "" if compiling_is_off() else f" {_DEBUGGING}"
        raise RunFailed(
            f"the algorithm in {code.path.name} failed. {code.explain(error)}.{hint}"
        ) from None


def _compile_error(code: UserCode, error: Exception) -> InputError:
    """Numba's report runs to pages. Keep the cause, and the line of the user's file."""
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    ours = {Path(name).name for name, _ in code.sources}
    places = [
        f"{Path(file).name}, line {line}"
        for file, line in re.findall(r'File "([^"]+)", line (\d+)', report)
        if Path(file).name in ours
    ]
    lines = [line.strip() for line in report.splitlines()]
    causes = [line for line in lines if line and not line.startswith(("Failed in", "- Resolution"))]
    cause = " ".join(causes[:2]) if causes[0].endswith(":") else causes[0]
    cause = re.sub(r" of type (\w+?)(_[0-9a-f]{16})?\(.*", r" of \1", cause)[:240].rstrip(".")
    place = places[0] if places else code.path.name
    return InputError(f"{place}: Numba cannot compile this: {cause}. {_DEBUGGING}")

"""A class that is passed in Python, as from a notebook, under a made-up file name for a config."""

import io
import marshal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
from numba.extending import is_jitted

from rlcli.errors import InputError, logger
from rlcli.jit.dependencies import Dependencies
from rlcli.plugins.code import PASSED, UserCode
from rlcli.plugins.transcript import transcript

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_LOADER = """\
# {name} was passed in Python, and could not be saved as source.
import pickle
import sys
from pathlib import Path

if sys.version_info[:2] != {version}:
    raise RuntimeError("{name} was saved by another version of Python. Pass it again")
{name} = pickle.loads(Path(__file__).with_name("{name}.pickle").read_bytes())
"""


def reference_to(thing: Any) -> str:
    """A `file.py:Name` that stands for a class, function or object as it is at this moment."""
    inner = getattr(thing, "unwrapped", thing)
    definition = thing if hasattr(thing, "__qualname__") else type(inner)
    name = definition.__name__ if definition.__name__.isidentifier() else "function"
    is_algorithm = hasattr(thing, "_fields")

    def is_own(each: Any) -> bool:
        module = each.__name__ if isinstance(each, ModuleType) else each.__module__
        # An algorithm is copied even from a library, as compiling it changes it.
        return (is_algorithm and module == thing.__module__) or not _is_library(module)

    if hasattr(inner, "_ezpickle_args"):  # A copy is made anew, without any later changes.
        raise InputError(f"a {name} cannot be copied as it is. Pass its class, with its options.")
    own = Dependencies(thing, is_own)
    sources, is_whole = transcript(name, thing, is_own, own.digest)
    try:
        snapshot = _snapshot(thing, own)
    except Exception as error:
        raise InputError(
            f"{name} uses something that cannot be copied for a run ({error}). Make that inside "
            "one of its methods, or put the class in a file."
        ) from None
    path = Path("/<python>", own.digest[:16], f"{name}.py").absolute()
    origins = tuple(sorted({function.__code__.co_filename for function in own.functions}))
    if not is_whole and is_algorithm:
        logger.warning(
            f"Not all that {name} uses can be saved as source, so its run cannot be trained again "
            f"from its folder. To keep it, name it as file.py:{name}."
        )
    elif not is_whole:  # Evaluating a run needs its environment, so that is kept as a pickle.
        loader = _LOADER.format(name=name, version=sys.version_info[:2])
        sources = {f"{name}.pickle": snapshot, path.name: loader.encode()}
    PASSED[path] = UserCode(path, tuple(sources.items()), snapshot=snapshot, origins=origins)
    return f"{path}:{name}"


def _is_library(module: str | None) -> bool:
    """Installed, so that a worker can import it."""
    file = Path(getattr(sys.modules.get(module or ""), "__file__", None) or "")
    package = str(module).partition(".")[0]
    is_known = package == "rlcli" or package in sys.stdlib_module_names
    return module != "__main__" and (is_known or not _LIBRARY_FOLDERS.isdisjoint(file.parts))


def _snapshot(thing: Any, own: Dependencies) -> bytes:
    """A pickle that holds the user's own code, and gives a new copy of it when loaded."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            if is_jitted(value):  # Numba would load the same one, with its old globals frozen in.
                return _jit, (value.py_func, value.targetoptions)
            if isinstance(value, CodeType):  # Cloudpickle may drop the name of its cell.
                return marshal.loads, (marshal.dumps(value),)
            recipe = super().reducer_override(value)
            if isinstance(value, type) and recipe is not NotImplemented and len(recipe) > 2:
                # With this id, loading would rewrite the user's class in place of making another.
                make, (*arguments, _id, extra), *rest = recipe
                return make, (*arguments, None, extra), *rest
            return recipe

    file = io.BytesIO()
    with _by_value(own):
        Pickler(file).dump(thing)
    return file.getvalue()


def _jit(function: Any, options: dict[str, Any]) -> Any:
    return numba.jit(**options)(function)


@contextmanager
def _by_value(own: Dependencies) -> Iterator[None]:
    """Cloudpickle would only name what it can import, and a worker has none of the user's files."""
    import cloudpickle

    names = {each.__module__ for each in (*own.classes, *own.functions)}
    names |= {module.__name__ for module in own.modules if not _is_library(module.__name__)}
    names = (names & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value()
    for name in names:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        yield
    finally:
        for name in names:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])

"""Keep each compiled method of rlcli's own on disk, as LLVM's code, ready to be inlined.

Every loop is made of much the same methods. So a new algorithm compiles only its own, and the loop.
"""

import copy
import pickle
from collections.abc import Iterator
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core.compiler import compile_result
from numba.core.serialize import dumps

from rlcli.jit import cache
from rlcli.jit.dependencies import key_of, package_of
from rlcli.jit.pipelines import Part


class PartsOnDisk:
    """Takes the place of Numba's cache in the dispatcher of one method."""

    def __init__(self, name: str, is_checked: bool) -> None:
        self._method = name, is_checked

    def load_overload(self, arguments: tuple[Any, ...], context: Any) -> Any:
        key = self._key(arguments)
        if not key or (content := cache.read(key)) is None:
            return None
        bitcode, function, environment, signature = pickle.loads(content)
        library = Part(context.codegen(), function.qualname)
        library.restore(llvm.parse_bitcode(bitcode))
        return compile_result(
            target_context=context,
            typing_context=context.typing_context,
            entry_point=context.get_executable(library, function, environment),
            signature=signature,
            fndesc=function,
            library=library,
            environment=environment,
            objectmode=False,
            reload_init=[],
        )

    def save_overload(self, arguments: tuple[Any, ...], result: Any) -> None:
        if (key := self._key(arguments)) and not result.library.has_dynamic_globals:
            function = copy.copy(result.fndesc)
            function.typemap = function.calltypes = None  # They are large, and no longer needed.
            *_, bitcode = result.library.serialize_using_bitcode()
            cache.write(key, dumps((bitcode, function, result.environment, result.signature)))

    def _key(self, arguments: tuple[Any, ...]) -> str | None:
        """None if it takes any class of the user's, which another process could not import."""
        classes = list(_classes(types.Tuple(arguments)))
        if any(package_of(cls) != "rlcli" for cls in classes):
            return None
        return key_of(classes, self._method, str(arguments))


def _classes(kind: Any) -> Iterator[type]:
    if isinstance(kind, types.BaseNamedTuple):
        yield kind.instance_class
    if isinstance(kind, types.BaseTuple):
        for field in kind:
            yield from _classes(field)

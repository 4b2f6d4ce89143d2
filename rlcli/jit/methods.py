"""Let compiled code call methods of NamedTuples, inlined, so that objects cost nothing."""

from collections.abc import Callable
from functools import cache
from inspect import isfunction
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import infer_getattr, lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Counting references to arrays costs more than a whole TD update, so it is off. The price is that
# compiled code cannot allocate.
FAST = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINED = FAST | {"forceinline": True, "no_cpython_wrapper": True}


def inline(function: Function) -> Function:
    """Compile a function into its callers. Python cannot call the result."""
    return cast(Function, njit(**_INLINED)(function))


def compiled(cls: Class, *, allocates: bool = False) -> Class:
    """Make the methods of a NamedTuple callable from compiled code, with their indices checked."""
    setattr(cls, "_allocates", allocates)  # noqa: B010
    return cls


@cache
def _compile(method: Callable[..., Any], allocates: bool) -> Any:
    return njit(**_INLINED | {"boundscheck": True, "_nrt": allocates})(method)


def _method(owner: Any, name: str) -> Any:
    method = getattr(owner.instance_class, name, None)
    if not (isfunction(method) and hasattr(owner.instance_class, "_allocates")):
        return None
    return types.Dispatcher(_compile(method, owner.instance_class._allocates))


@cache
def _teach_numba_to_call(name: str) -> None:
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = context.get_function(_method(signature.args[0], name), signature)
        context.add_linking_libs(getattr(function, "libs", ()))
        return function(builder, arguments)

    lower_builtin((_Methods, name), types.BaseNamedTuple, types.VarArg(types.Any))(call)


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    """Numba's own `overload_method` allows one signature a name for all NamedTuples together."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = _method(owner, name)
        if method is None:
            return None
        _teach_numba_to_call(name)

        class Call(AbstractTemplate):  # type: ignore[misc]
            key = (_Methods, name)

            def generic(self, args: Any, keywords: Any) -> Any:
                # A literal argument would compile the method once more for each value.
                args = (owner, *map(types.unliteral, args))
                return method.get_call_type(self.context, args, keywords).as_method()

        return types.BoundFunction(Call, owner)

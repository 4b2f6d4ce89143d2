"""Let compiled code call methods of NamedTuples, inlined, so that objects cost nothing.

Numba's public `overload_method` cannot do this job. It allows one signature for a name across all
NamedTuples, so with it four of the built-in algorithms fail to compile.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from inspect import isfunction
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit, types
from numba.core.errors import NumbaError
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import infer_getattr, lower_builtin

from rlcli.jit.pipelines import ForInlining

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Counting references to arrays costs more than a whole TD update, so it is off. The price is that
# compiled code cannot allocate.
FAST = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
FOR_USERS = {"boundscheck": True, "error_model": "python", "_nrt": True}
_INLINED = FAST | {"forceinline": True, "no_cpython_wrapper": True}


def inline(function: Function) -> Function:
    """Compile a function into its callers. Called from Python, it runs as plain Python."""
    if config.DISABLE_JIT:
        return function
    options = _INLINED | {"nopython": True}
    return cast(Function, _Inlined(function, targetoptions=options, pipeline_class=ForInlining))


class _Inlined(CPUDispatcher):  # type: ignore[misc]
    """Its machine code has no entry for Python, and Numba would jump to that all the same."""

    def __call__(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return self.py_func(*arguments)


def compiled(cls: Class, *, users: bool = False) -> Class:
    """Make the methods of a NamedTuple callable from compiled code, with their indices checked.

    Methods that are the `users`' may also allocate, and raise on a division by zero.
    """
    setattr(cls, "_is_users", users)  # noqa: B010
    return cls


def unchecked(cls: Class) -> Class:
    """As `compiled`, but its indices are checked only in calls that come from users' code."""
    setattr(cls, "_is_unchecked", True)  # noqa: B010
    return compiled(cls)


def _is_inside_users_code() -> bool:
    """Numba compiles a callee in the middle of its caller, and keeps a stack of their options."""
    callers = ConfigStack()._stk._stack
    return any(flags.error_model == FOR_USERS["error_model"] for flags in callers)


@cache
def _dispatcher(method: Callable[..., Any], **options: Any) -> Any:
    if not options.get("_nrt"):  # Only Numba's own pipeline prunes the counting of references.
        options["pipeline_class"] = ForInlining
    return njit(**_INLINED | options)(method)


@cache
def _built_in(method: Any, is_checked: bool, for_users: bool) -> Any:
    """Users' code gets copies of its own, since what they call in turn must be checked too."""
    from rlcli.jit.parts import PartsOnDisk

    twin = FunctionType(
        method.__code__, method.__globals__, None, method.__defaults__, method.__closure__
    )
    # Code from the disk meets code from this process, and is told apart by its name alone.
    twin.__qualname__ = f"{method.__qualname__}_for_users" if for_users else method.__qualname__
    dispatcher = _dispatcher(twin, boundscheck=is_checked)
    dispatcher._cache = PartsOnDisk(twin.__qualname__, is_checked)
    return dispatcher


@cache
def _compile(cls: Any, name: str, args: tuple[Any, ...], for_users: bool) -> Any:
    method = getattr(cls, name)
    if not cls._is_users:
        is_checked = for_users or not hasattr(cls, "_is_unchecked")
        return _built_in(method, is_checked, for_users)
    # Being able to allocate halves the speed, so give it up if the machine code never does.
    able, lean = (_dispatcher(method, **FOR_USERS | {"_nrt": nrt}) for nrt in (True, False))
    able.compile(args)
    if not re.search(r"call .*@NRT_\w*(alloc|new)", able.inspect_llvm(args), re.IGNORECASE):
        with suppress(NumbaError):
            lean.compile(args)
            return lean
    return able


@cache
def _binder(method: Any) -> Any:
    """It puts the types of a call's keywords and of the defaults in the order of the parameters."""
    return njit(method).fold_argument_types


@cache
def _teach_numba_to_call(name: str) -> None:
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cls = signature.args[0].instance_class
        method = _compile(cls, name, tuple(signature.args), _is_inside_users_code())
        function = context.get_function(types.Dispatcher(method), signature)
        context.add_linking_libs(getattr(function, "libs", ()))
        if len(arguments) < len(signature.args):  # Numba leaves out a `self` that has no fields.
            arguments = (context.get_constant_undef(signature.args[0]), *arguments)
        return function(builder, arguments)

    lower_builtin((_Methods, name), types.BaseNamedTuple, types.VarArg(types.Any))(call)


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    """Tells Numba the type of `value.method`, class by class."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        cls = owner.instance_class
        if not (hasattr(cls, "_is_users") and isfunction(getattr(cls, name, None))):
            return None
        _teach_numba_to_call(name)

        class Call(AbstractTemplate):  # type: ignore[misc]
            key = (_Methods, name)

            def generic(self, args: Any, keywords: Any) -> Any:
                _, in_order = _binder(getattr(cls, name))((owner, *args), keywords)
                # A literal argument would compile the method once more for each value.
                args = tuple(map(types.unliteral, in_order))
                method = types.Dispatcher(_compile(cls, name, args, _is_inside_users_code()))
                return method.get_call_type(self.context, args, {}).as_method()

        return types.BoundFunction(Call, owner)

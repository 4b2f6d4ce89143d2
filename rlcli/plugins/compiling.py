"""Letting Numba compile a user's NamedTuple, with the functions and classes that it uses."""

from types import FunctionType
from typing import Any

from numba.extending import register_jitable

from rlcli.errors import InputError
from rlcli.jit import compiled
from rlcli.jit.dependencies import Dependencies, is_compiled, package_of
from rlcli.jit.methods import FOR_USERS
from rlcli.plugins.code import UserCode
from rlcli.plugins.slips import lines_that_raise, slips_in


def make_compilable(code: UserCode, cls: type, how_to_draw: str) -> Dependencies:
    """Refuse the mistakes that show in its code, and register it and its helpers with Numba.

    It returns all that its compiled methods use, whose values Numba will freeze.
    """

    def is_own(definition: Any) -> bool:
        if isinstance(definition, FunctionType):
            return code.name_of(definition.__code__.co_filename) is not None
        is_tuple = hasattr(definition, "_fields") and package_of(definition) != "rlcli"
        return is_tuple or isinstance(definition, classmethod)

    own = Dependencies(cls, is_own)
    methods = [method for each in own.classes for method in methods_of(each)]
    for function in own.functions:
        for line, slip in slips_in(function, function in methods, how_to_draw):
            raise InputError(f"{code.name_of(function.__code__.co_filename)}, line {line}: {slip}")

    parts = Dependencies([each for each in methods if is_own(each)])
    # Machine code that raises an exception holds the line that it came from.
    version = Dependencies((parts.digest, [lines_that_raise(f) for f in own.functions])).digest[:16]
    helpers = [each for each in parts.functions if is_own(each) and each not in methods]
    # Numba finds machine code by these names. Two files, or two versions of one, may share them.
    for each in own.classes:
        each.__name__ = f"{each.__qualname__}_{version}"
        compiled(each, users=True)
    for helper in helpers:
        helper.__qualname__ = f"{helper.__name__}_{version}"
        register_jitable(**FOR_USERS)(helper)
    return Dependencies(parts.root)


def methods_of(cls: type) -> list[FunctionType]:
    members = (member for base in cls.__mro__ for member in vars(base).values())
    return [each for each in members if isinstance(each, FunctionType) and is_compiled(each)]

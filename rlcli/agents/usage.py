"""Which settings an algorithm can use, read from the names in its code."""

import inspect
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import Any

from rlcli.jit.dependencies import with_nested

# These define the parts that are asked about, so their own names say nothing.
_LIBRARIES = ("rlcli.engine", "rlcli.jit", "numpy", "numba", "scipy", "typing", "collections")


@cache
def unused_settings(cls: type) -> frozenset[str]:
    """It errs one way: a name that means something else makes a setting count as used."""
    names, unused = set(_names_in(cls, set())), set()
    if not names & {"update", "alpha"}:
        unused.add("alpha")
    chooses = any(inspect.isfunction(getattr(cls, method, None)) for method in ("act", "policy"))
    if chooses and "explorer" not in names:
        unused |= {"epsilon", "exploration"}
    # A planner that solves its counts writes over the whole table.
    if not names & {"q", "new_table", "explorer"} or ("Planner" in names and "update" not in names):
        unused.add("initial_q")
    return frozenset(unused)


@cache
def waits_for_the_end(cls: type) -> bool:
    """Whether it keeps whole episodes, to learn from once they are over."""
    return "Episode" in _names_in(cls, set())


def _names_in(thing: Any, seen: set[int]) -> Iterator[str]:
    """In a class or function, and in those that it refers to."""
    thing = getattr(thing, "py_func", getattr(thing, "__func__", getattr(thing, "fget", thing)))
    if id(thing) in seen or str(getattr(thing, "__module__", "")).startswith(_LIBRARIES):
        return
    seen.add(id(thing))
    if inspect.isclass(thing):
        for member in (*thing.__bases__, *vars(thing).values()):
            yield from _names_in(member, seen)
    elif inspect.isfunction(thing):
        names = {name for code in with_nested(thing.__code__) for name in code.co_names}
        yield from names
        found = [thing.__globals__.get(name) for name in names]
        found += inspect.getclosurevars(thing).nonlocals.values()
        modules = [each for each in found if isinstance(each, ModuleType)]
        for each in (*found, *(vars(module).get(name) for module in modules for name in names)):
            yield from _names_in(each, seen)

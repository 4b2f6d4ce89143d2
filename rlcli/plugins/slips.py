"""The mistakes in a user's algorithm that show without running it."""

import builtins
import dis
import random
import re
from collections.abc import Iterable, Iterator
from inspect import isfunction, ismethod, ismodule, signature
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from rlcli.errors import InputError
from rlcli.jit.dependencies import with_nested
from rlcli.options import declared

# What a table or an explorer has that cannot change a value.
_READING = {
    *("get", "best", "first_best", "mean", "greedy", "random", "actions", "legal", "alpha"),
    *("act", "expected", "rate", "rng"),
}
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)


class Use(NamedTuple):
    """A name in a function, with the attributes taken from it: `self.q.best`."""

    names: tuple[str, ...]
    is_global: bool
    line: int | None
    is_assigned: bool = False
    is_called_with_nothing: bool = False


def check_class(cls: Any, name: str) -> None:
    if not (isinstance(cls, type) and hasattr(cls, "_fields")):
        raise InputError(f"{name} must be a class that derives from NamedTuple.")
    build, learn, act = (getattr(cls, method, None) for method in ("build", "learn", "act"))
    if not (ismethod(build) and _takes(build, 1)):
        raise InputError(
            f"{name} needs a @classmethod build(cls, setup). Any further parameter is an option, "
            "and needs a default."
        )
    if not (isfunction(learn) and _takes(learn, 2)):
        raise InputError(f"{name} needs a method learn(self, step).")
    if act is not None and not _takes(act, 2):
        raise InputError(f"{name}.act must be a method act(self, state).")
    if (policy := own_policy(cls)) and not _takes(policy, 3):
        raise InputError(
            f"{name}.policy must be a method policy(self, state, chances), which fills in the "
            "chance of each action. If it is something else, give it another name."
        )
    if "next_action" in learn.__code__.co_names and not getattr(cls, "chooses_first", False):
        raise InputError(
            f"{name} reads step.next_action, so it needs @algorithm(chooses_first=True) above it."
        )
    try:
        declared(build)
    except NameError as error:
        raise InputError(f"in the annotations of {name}.build, {error}. Import it.") from None


def own_policy(cls: type) -> FunctionType | None:
    policy = getattr(cls, "policy", None)
    return policy if isinstance(policy, FunctionType) else None  # A field may have that name.


def _takes(function: Any, count: int) -> bool:
    try:
        signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def slips_in(
    function: FunctionType, is_method: bool, how_to_draw: str
) -> Iterator[tuple[int | None, str]]:
    """Each with its line."""
    visible = vars(builtins) | function.__globals__
    for use in uses_in(function.__code__):
        first, *attributes = use.names
        if use.is_global and first not in visible:
            advice = f"Import it, or for a field write self.{first}."
            yield use.line, f"the name '{first}' is not defined. {advice}"
        elif use.is_global and _ignores_seeds(visible[first], use):
            cause = "does not follow the run's seeds, so no run could be repeated"
            yield use.line, f"{'.'.join(use.names)} {cause}. {how_to_draw}"
        elif is_method and use.is_assigned and first == "self" and len(attributes) == 1:
            field = attributes[0]
            advice = f"an array in build, such as np.zeros(1), and change self.{field}[0]"
            yield use.line, f"a field cannot be assigned to. Make {field} {advice}."


def _ignores_seeds(value: Any, use: Use) -> bool:
    """Whether it draws from a global generator, or makes one with no seed."""
    for attribute in use.names[1:]:
        if ismodule(value):
            value = getattr(value, attribute, None)
    if any(value is maker for maker in (np.random.default_rng, *_GENERATORS)):
        return use.is_called_with_nothing
    return isinstance(getattr(value, "__self__", value), _GENERATORS)


def line_of_draw(build: Any) -> int | None:
    """Of the first draw in a function that is known to make one, or else the function's own."""
    draws = {"uniform", "below", "normal", "greedy", "random", "act"}
    lines = (use.line for use in uses_in(build.__code__) if use.names[-1] in draws)
    return next(lines, build.__code__.co_firstlineno)


def lines_that_raise(function: FunctionType) -> list[int | None]:
    steps = dis.get_instructions(function)
    return [step.positions.lineno for step in steps if step.positions and "RAISE" in step.opname]


def may_write(methods: Iterable[FunctionType], fields: Iterable[str]) -> bool:
    """False only if the methods do nothing but read the tables in these fields."""
    reached = {(field,) for field in fields} | {()}  # () is `self` as a whole, passed to a function
    return any(
        use.names[1:2] in reached and not _READING.intersection(use.names[2:3])
        for method in methods
        for use in uses_in(method.__code__)
        if use.names[:1] == method.__code__.co_varnames[:1]
    )


def uses_in(function: CodeType) -> list[Use]:
    """From its bytecode, since a function that was typed at a prompt has no source."""
    uses: list[Use] = []
    for code in with_nested(function):
        in_chain = False
        for step in dis.get_instructions(code):
            kind, line = step.opname, step.positions and step.positions.lineno
            if in_chain and kind in ("LOAD_ATTR", "LOAD_METHOD"):
                uses[-1] = uses[-1]._replace(names=(*uses[-1].names, step.argval))
            elif in_chain and kind == "STORE_ATTR":
                uses[-1] = uses[-1]._replace(names=(*uses[-1].names, step.argval), is_assigned=True)
                in_chain = False
            elif in_chain and kind in ("PUSH_NULL", "PRECALL"):
                continue  # Some versions of Python put these between a function and its call.
            elif in_chain and kind == "CALL" and step.arg == 0:
                uses[-1], in_chain = uses[-1]._replace(is_called_with_nothing=True), False
            elif in_chain and kind == "COPY" and len(uses[-1].names) == 1:  # `self.count += 1`
                uses[-1] = uses[-1]._replace(is_assigned=True)
            elif in_chain := bool(re.search("LOAD_(GLOBAL|FAST|DEREF)", kind)):
                # From Python 3.13 one instruction may load two names.
                names = step.argval if isinstance(step.argval, tuple) else [step.argval]
                uses += [Use((name,), kind == "LOAD_GLOBAL", line or None) for name in names]
    return uses

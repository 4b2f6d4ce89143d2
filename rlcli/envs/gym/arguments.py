"""From the plain values of a config to the arguments that an environment's Python expects."""

import ast
import inspect
import sys
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np

from rlcli.errors import InputError, located, unknown
from rlcli.options import Flag, Number, Whole, checked

RESET_OPTIONS = "reset_options"  # The one option that goes to reset(), not to the constructor.

_SCALARS: dict[Any, Any] = {bool: Flag, int: Whole, float: Number, str: str}
_COLLECTIONS: dict[Any, Any] = {
    tuple: tuple,
    list: list,
    set: set,
    frozenset: frozenset,
    np.ndarray: np.array,
}
_FLAG_WORDS = dict.fromkeys(("yes", "on", "true"), "true") | dict.fromkeys(
    ("no", "off", "false"), "false"
)


class GivenTuple(list[Any]):
    """A tuple from a Python caller, which a config holds as a list."""


class _ListOrTuple(list[Any]):
    """A list that also equals the tuple of its items: YAML's [0, 3] may stand for either."""

    def __eq__(self, other: object) -> bool:
        return super().__eq__(list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return super().__ne__(list(other) if isinstance(other, tuple) else other)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


def handed_over(value: Any) -> Any:
    """A copy for an environment, which may change what it is given."""
    if type(value) is list:
        return _ListOrTuple(map(handed_over, value))
    if type(value) is dict:
        return {key: handed_over(each) for key, each in value.items()}
    return deepcopy(value)


def as_saved(options: Mapping[str, Any]) -> dict[str, str]:
    """The options that JSON would change, such as tuples and numbers as keys, written as Python."""
    written = {key: repr(_item(value)) for key, value in options.items() if _is_python(value)}
    return {key: text if text.startswith("(") else f"({text})" for key, text in written.items()}


def _is_python(value: Any) -> bool:
    if isinstance(value, dict):
        return any(not isinstance(key, str) or _is_python(each) for key, each in value.items())
    return isinstance(value, GivenTuple) or (
        isinstance(value, list) and any(map(_is_python, value))
    )


def arguments_for(
    maker: Any, options: Mapping[str, Any], registered: Mapping[str, Any]
) -> dict[str, Any]:
    """Each option in the type of its annotation, or else of its registered value or default."""
    if not callable(maker):
        raise InputError("it must be a class, or a function that returns an environment.")
    parameters, takes_any = _parameters(maker)
    arguments = {}
    for key, value in options.items():
        if key == "max_episode_steps" and key not in parameters:
            raise InputError("max_episode_steps: use the top-level key max_steps.")
        if not (key in parameters or takes_any or key == RESET_OPTIONS):
            raise unknown("option", key, parameters)
        annotation, default = parameters.get(key, (None, None))
        with located(key):
            arguments[key] = _converted(value, annotation, registered.get(key, default))
            if key == RESET_OPTIONS:
                checked(dict[str, Any], arguments[key])
    return arguments


def _parameters(maker: Any) -> tuple[dict[str, tuple[Any, Any]], bool]:
    """The annotation and default of each, and whether any other name is taken too.

    A class with `**kwargs` is taken to pass them to its bases.
    """
    bases = [vars(cls).get("__init__") for cls in getattr(maker, "__mro__", ())[1:]]
    found: dict[str, tuple[Any, Any]] = {}
    takes_any = False
    for function in (maker, *filter(inspect.isfunction, bases)):
        parameters = inspect.signature(function).parameters.values()
        for each in parameters:
            found.setdefault(each.name, (_evaluated(each.annotation, function), each.default))
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            break
        takes_any = True
    return found, takes_any


def _evaluated(annotation: Any, function: Any) -> Any:
    """One at a time, since another may name something that only type checkers import."""
    if isinstance(annotation, str):
        with suppress(Exception):
            return eval(annotation, vars(sys.modules[function.__module__]))
    return annotation


def _converted(value: Any, annotation: Any, example: Any) -> Any:
    if value is None:
        return None
    is_union = get_origin(annotation) in (Union, UnionType)
    choices = [each for each in get_args(annotation) if each is not NoneType]
    if is_union and len(choices) == 1:
        return _converted(value, choices[0], example)
    declared = get_origin(annotation) or annotation
    is_declared = isinstance(declared, type) and declared in (*_SCALARS, *_COLLECTIONS, dict)
    kind = declared if is_declared else NoneType if is_union else type(example)
    if isinstance(value, str) and kind is not str and value.startswith("("):
        return _literal(value)
    if isinstance(value, GivenTuple):
        return _item(value)
    if isinstance(value, list) and not (is_declared and kind in _SCALARS):
        return _collection(value, kind, choices if is_declared else [], example)
    if isinstance(value, dict) and kind not in _SCALARS:
        inner = choices[-1] if kind is dict and choices else None
        examples = example if isinstance(example, dict) else {}
        return {
            _item(key): _converted(each, inner, examples.get(key)) for key, each in value.items()
        }
    if kind in (int, float) and not is_declared:
        # A default of 1 does not rule out 0.5, and a whole number stays one.
        number = checked(Number, value)
        if not isinstance(value, str):
            return value
        return kind(number) if number.is_integer() else number
    if kind in _SCALARS:
        return checked(_SCALARS[kind], value)
    if isinstance(value, str) and str not in choices and value.lower() in _FLAG_WORDS:
        raise InputError(
            f"'{value}' is text, and Python takes any text as true. Write "
            f"{_FLAG_WORDS[value.lower()]} for the flag, or ('{value}') for the text."
        )
    return value


def _collection(values: list[Any], kind: Any, annotations: list[Any], example: Any) -> Any:
    """Only the nesting follows the hints: `tuple[int]` is often written for a pair of floats."""
    inner = annotations[0] if len(set(annotations) - {...}) == 1 else None
    first = next(iter(example), None) if isinstance(example, list | tuple | set) else None
    if kind in (set, frozenset):
        inner = tuple
    return _COLLECTIONS.get(kind, list)(
        [
            _converted(each, inner, first) if isinstance(each, list) else _item(each)
            for each in values
        ]
    )


def _item(value: Any) -> Any:
    """A value about whose type nothing is known."""
    if isinstance(value, dict):
        return {_item(key): _item(each) for key, each in value.items()}
    if isinstance(value, list):
        return (tuple if isinstance(value, GivenTuple) else list)(map(_item, value))
    return _literal(value) if isinstance(value, str) and value.startswith("(") else value


def _literal(text: str) -> Any:
    """Text in parentheses is Python, which can say what YAML cannot: (0, 3), or ({1: 5})."""
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise InputError(
            f'{text} begins like a tuple, and is none. Inside a list, write [0, 3] or "(0, 3)". '
            f"For text, write ({text!r})."
        ) from None

"""Checking the values that users give. A function's keyword parameters declare its options."""

import inspect
import re
import reprlib
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import BeforeValidator, Field, StrictBool, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from rlcli.errors import InputError, located, unknown


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


def _not_in_thousands(value: Any) -> Any:
    """10.000 is ten to YAML, and ten thousand to much of the world."""
    written = getattr(value, "written", value)
    if isinstance(written, str) and DOTTED_THOUSANDS.fullmatch(written.strip()):
        digits = written.strip().replace(".", "")
        raise ValueError(
            f"should be written without a point: for {written}, did you mean {digits}?"
        )
    return value


DOTTED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")
NOT_A_FLAG = BeforeValidator(_not_a_flag)
_NOT_IN_THOUSANDS = BeforeValidator(_not_in_thousands)

Flag = StrictBool
Number = Annotated[float, Field(allow_inf_nan=False), NOT_A_FLAG]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), NOT_A_FLAG]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), NOT_A_FLAG]
Probability = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), NOT_A_FLAG]
Whole = Annotated[int, NOT_A_FLAG, _NOT_IN_THOUSANDS]
Count = Annotated[int, Field(ge=1), NOT_A_FLAG, _NOT_IN_THOUSANDS]

_SYMBOLS = {"λ": "lambda", "lam": "lambda", "lambda_": "lambda", "κ": "kappa", "θ": "threshold"}
_NUMBER_WITH_COMMA = re.compile(r"-?[\d.]+(,[\d.]+)+")


def key_spelling(key: object) -> str:
    """`Max Steps` and `max-steps` are both `max_steps`."""
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


def option_spelling(key: object) -> str:
    """As `key_spelling`, and `λ` is `lambda`."""
    spelt = key_spelling(key)
    return _SYMBOLS.get(spelt, spelt)


@lru_cache(maxsize=1024)
def name_spelling(name: str) -> str:
    """`Q-Learning`, `q_learning` and `qlearning` are one name."""
    return re.sub(r"[\s_-]+", "", normalize("NFKC", name).lower())


@lru_cache(maxsize=64)
def declared(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The options of a function, by the names that users type: `lambda_` is `lambda`."""
    parameters = inspect.signature(function, eval_str=True).parameters
    return {
        name.rstrip("_"): parameter
        for name, parameter in parameters.items()
        if parameter.default is not parameter.empty
    }


def checked_options(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given options, spelt and typed as `function` declares them."""
    parameters = declared(function)
    by_spelling = {option_spelling(name): name for name in parameters}
    options = {}
    for key, value in given.items():
        name = key if key in parameters else by_spelling.get(option_spelling(key))
        if name is None:
            raise unknown("option", key, parameters)
        if name in options:
            raise InputError(f"the option {name} is given twice.")
        kind, default = parameters[name].annotation, parameters[name].default
        if kind is inspect.Parameter.empty:
            kind = Any if default is None else type(default)
        with located(name):
            options[name] = checked(Whole if kind is int else kind, value)
    return options


def as_arguments(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    parameters = declared(function)
    return {parameters[name].name: value for name, value in options.items()}


def checked(kind: Any, value: Any) -> Any:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(explain(error.errors()[0])) from None


def explain(problem: ErrorDetails) -> str:
    """One of pydantic's findings, as a sentence."""
    value = problem["input"]
    if problem["type"] == "missing":
        return "is missing."
    if problem["type"] == "int_parsing_size":
        return f"is too large: {reprlib.repr(value)}."
    if problem["type"] == "value_error":
        ours = problem["msg"].removeprefix("Value error, ")
        return ours if ours.endswith("?") else ours.rstrip(".") + "."
    wanted = problem["msg"].removeprefix("Input ").split(", unable")[0].split(", got a")[0]
    wanted = wanted.replace("a valid boolean", "true or false").replace("a valid", "a")
    wanted = wanted.replace("a integer", "a whole number").replace("dictionary", "mapping")
    found = "empty" if value is None else reprlib.repr(value)
    sentence = f"{wanted}, not {found}."
    if isinstance(value, str) and _NUMBER_WITH_COMMA.fullmatch(value):
        sentence += " Write it without a comma: 0.5, 10000."
    return sentence


def is_path(number_or_path: Any) -> bool:
    """Text that could be no number, however badly written."""
    return isinstance(number_or_path, str) and bool(re.search(r"[^-+\d\s.,_eE%/]", number_or_path))

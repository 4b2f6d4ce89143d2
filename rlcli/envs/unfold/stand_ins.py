"""Stand-ins for attributes that may not be state: totals and logs, and the count of steps."""

import math
import operator
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NoReturn

import numpy as np

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
_BITWISE = ("and", "or", "xor", "lshift", "rshift")
_ARRAY_ARITHMETIC = (np.add, np.subtract, np.multiply, np.divide)
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_NUMBERS = (int, float, np.integer, np.floating)
_ADDING = {"append", "appendleft", "extend", "add", "update", "clear", "fill"}


class Kind(Enum):
    NUMBER = auto()
    LOG = auto()  # a list, set or dictionary. Any look inside is a use.
    COUNTS = auto()  # an array or a Counter, whose entries are numbers that can be added to


def kind_of(value: Any) -> Kind | None:
    """The kind of tally that can stand in for it. None and flags have none: `is` cannot be seen."""
    cls = type(value)
    if issubclass(cls, Tally):
        return value._kind  # type: ignore[no-any-return]
    if cls is Clock or (issubclass(cls, _NUMBERS) and cls is not bool):
        return Kind.NUMBER
    if cls is np.ndarray:
        return Kind.COUNTS if value.dtype.kind in "iuf" and value.base is None else None
    if cls is Counter or (cls is defaultdict and value.default_factory in (int, float)):
        return Kind.COUNTS if all(kind_of(each) is Kind.NUMBER for each in value.values()) else None
    return Kind.LOG if cls in (list, set, deque, dict) else None


class Tally:
    """Takes whatever is added to it, and gives another tally for any sum that it is part of.

    Whatever would need its value calls `used`. If nothing does, its value cannot matter.
    """

    def __init__(self, kind: Kind, used: Callable[[], NoReturn]) -> None:
        self._kind, self._used = kind, used

    def use(self, *_: object, **__: object) -> NoReturn:
        self._used()

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        self._used()

    def __array_ufunc__(self, function: Any, method: str, *_: object, **named: object) -> "Tally":
        is_sum = function in _ARRAY_ARITHMETIC and method == "__call__" and not named
        return self if is_sum else self._used()

    def __getattr__(self, name: str) -> Any:
        if self._kind is not Kind.NUMBER and name in _ADDING:
            return lambda *_, **__: None
        if self._kind is not Kind.NUMBER and name == "copy":
            return lambda: self
        return self._used()

    def __getitem__(self, _: object) -> "Tally":
        return self if self._kind is Kind.COUNTS else self._used()

    def __setitem__(self, _: object, value: object) -> None:
        if self._kind is Kind.COUNTS and kind_of(value) not in (Kind.NUMBER, Kind.COUNTS):
            self._used()


def _absorb(tally: Tally, *_: object) -> Tally:
    return tally


for _name in (*_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC), "neg", "abs", "round"):
    setattr(Tally, f"__{_name}__", _absorb)
for _name in (*_COMPARISONS, "bool", "int", "float", "index", "hash", "len", "iter", "contains"):
    setattr(Tally, f"__{_name}__", Tally.use)
for _name in (*_BITWISE, *(f"r{name}" for name in _BITWISE), "invert", "divmod", "trunc", "matmul"):
    setattr(Tally, f"__{_name}__", Tally.use)
for _name in ("repr", "format", "array", "reduce_ex", "delitem", "reversed"):
    setattr(Tally, f"__{_name}__", Tally.use)


class Seed(Tally):
    """Any seed at all. It can be handed to a generator, but not looked at."""

    def __bool__(self) -> bool:
        return True


@dataclass
class Moment:
    """One step of an episode, and for how many steps from it the clocks would act the same."""

    holds_for: float = math.inf


class Clock:
    """Stands in for a count of steps, which changes by `rate` each step.

    It notes in `moment` how long the step's outcomes stay valid. After `count >= 100`, that is
    until the comparison would come out otherwise. After any other use, it is this step alone.
    """

    __array_priority__ = 1000

    def __init__(self, value: int, rate: int, moment: Moment) -> None:
        self.value, self.rate, self.moment = value, rate, moment

    def read(self) -> int:
        self.moment.holds_for = 1
        return self.value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.read(), name)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.read(), dtype)

    def __reduce_ex__(self, _: object) -> Any:
        return int, (self.read(),)

    def __add__(self, other: Any) -> Any:
        if type(other) is int:
            return Clock(self.value + other, self.rate, self.moment)
        return self.read() + other

    def __neg__(self) -> "Clock":
        return Clock(-self.value, -self.rate, self.moment)

    def __sub__(self, other: Any) -> Any:
        return self + -other if type(other) is int else self.read() - other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    __radd__ = __add__

    def __bool__(self) -> bool:
        return bool(self.compared(operator.ne, 0))

    def compared(self, compare: Callable[[Any, Any], Any], edge: Any) -> Any:
        if not issubclass(type(edge), _NUMBERS):
            return compare(self.read(), edge)
        now = compare(self.value, edge)
        if self.rate and math.isfinite(edge):
            reached = math.floor((float(edge) - self.value) / self.rate)
            for later in (1, reached, reached + 1):
                if later > 0 and compare(self.value + self.rate * later, edge) != now:
                    self.moment.holds_for = min(self.moment.holds_for, later)
        return now


def _comparing(compare: Callable[[Any, Any], Any]) -> Callable[[Clock, Any], Any]:
    return lambda clock, edge: clock.compared(compare, edge)


def _reading(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda clock, other: function(other, clock.read())
    return lambda clock, *others: function(clock.read(), *others)


for _name in _COMPARISONS:
    setattr(Clock, f"__{_name}__", _comparing(getattr(operator, _name)))
for _name in (*_ARITHMETIC[2:], *_BITWISE):
    _operator = getattr(operator, f"__{_name}__")
    setattr(Clock, f"__{_name}__", _reading(_operator))
    setattr(Clock, f"__r{_name}__", _reading(_operator, reflected=True))
for _function in (int, float, operator.index, hash, abs, round, divmod, repr, format):
    setattr(Clock, f"__{_function.__name__}__", _reading(_function))

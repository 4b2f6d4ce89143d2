"""Saving, comparing and putting back what an environment's objects hold.

Nothing is copied deeply. Each object gets its own contents back, so two names for one list stay so.
"""

import sys
import sysconfig
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator
from enum import Enum
from functools import cache, partial
from numbers import Number
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import gymnasium
import numpy as np

from rlcli.envs.unfold.stand_ins import Clock, Tally
from rlcli.envs.unfold.uniform import Uniform

MISSING: Any = type("Missing", (), {})()  # in place of an attribute that is not set
ATOMS = {int, float, str, bytes, type(None), type(MISSING), range}
_DICTS = {dict, defaultdict, Counter, OrderedDict}
_SEQUENCES = {list, deque, bytearray}
_GYMNASIUM_PARTS = (gymnasium.Env, gymnasium.Space)

PutBack = Callable[[], None]


class Opaque(Exception):
    """A value whose contents cannot be seen. The argument says what it is."""


class Members(Collection[Any]):
    """A live view of some named members, as `dict.values()` is of all."""

    def __init__(self, get: Callable[[str, Any], Any], names: Iterable[str]) -> None:
        self.get, self.names = get, list(names)

    def __iter__(self) -> Iterator[Any]:
        return (self.get(name, MISSING) for name in self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, value: object) -> bool:
        return any(each is value for each in self)


class Code:
    """Tells the environment's own code, which we look into, from that of libraries."""

    def __init__(self, classes: Iterable[type]) -> None:
        modules = {base.__module__ for cls in classes for base in cls.__mro__}
        self._packages = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
        self.is_plain: Callable[[type], bool] = cache(self._is_plain)

    def is_own(self, module: str | None) -> bool:
        package = (module or "").partition(".")[0]
        if package in ("gymnasium", "numpy", "rlcli", *sys.builtin_module_names):
            return False
        file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
        is_installed = "-packages" in file or file.startswith(sysconfig.get_path("stdlib"))
        return package in self._packages or not is_installed

    def _is_plain(self, cls: type) -> bool:
        """Whether its instances keep everything in attributes."""
        if cls is SimpleNamespace or issubclass(cls, _GYMNASIUM_PARTS):
            return True
        bases = [base for base in cls.__mro__[:-1] if base.__module__ not in ("abc", "typing")]
        return bool(bases) and all(self.is_own(base.__module__) for base in bases)

    def views(self, value: Any) -> list[Collection[Any]] | None:
        """Live views of all that a container or a plain instance holds. None for anything else."""
        cls = type(value)
        if cls in _DICTS:
            return [value.keys(), value.values()]
        if cls in _SEQUENCES or cls is set:
            return [value]
        if not self.is_plain(cls):
            return None
        slots = Members(partial(getattr, value), _slots(cls))
        attributes = getattr(value, "__dict__", {})
        return [attributes.keys(), attributes.values(), *([slots] if slots else [])]


def _slots(cls: type) -> list[str]:
    if not hasattr(cls, "__slots__"):
        return []
    members = (member for base in cls.__mro__ for member in vars(base).items())
    return [n for n, each in members if type(each) is MemberDescriptorType and n != "__dict__"]


def saved(value: Any) -> PutBack:
    """A function that gives an array, a container or a plain instance its present contents back."""
    cls = type(value)
    if cls is np.ndarray:
        return partial(np.copyto, value, value.copy()) if value.flags.writeable else lambda: None
    if cls in _SEQUENCES:
        return partial(_refill, value, value.extend, list(value))
    if cls is set:
        return partial(_refill, value, value.update, list(value))
    if cls in _DICTS:
        return partial(_refill, value, value.update, dict(value))
    attributes = getattr(value, "__dict__", {})
    slots = {name: getattr(value, name) for name in _slots(cls) if hasattr(value, name)}
    return partial(_reset, value, attributes, dict(attributes), slots)


def _refill(container: Any, add: Callable[[Any], None], contents: Any) -> None:
    container.clear()
    add(contents)


def _reset(value: Any, attributes: Any, contents: dict[str, Any], slots: dict[str, Any]) -> None:
    _refill(attributes, attributes.update, contents)
    for name, each in slots.items():
        object.__setattr__(value, name, each)


class Freezer:
    """Gives each value a hashable key. Two keys are equal only if their values would act the same.

    It also lists the changeable objects that it meets, for a snapshot to save.
    """

    def __init__(self, code: Code, constants: Container[int]) -> None:
        self._code, self._constants = code, constants
        self.met: dict[int, int] = {}  # by id, the order in which changeable objects came up
        self.changeable: list[Any] = []
        self.size = 0  # the work that it did inside C calls, counted in lines for `Effort`

    def key(self, value: Any) -> Hashable:
        cls: Any = type(value)
        if cls in ATOMS:
            return value  # type: ignore[no-any-return]
        if cls in (np.int64, np.float64, np.str_):
            return value.item()  # type: ignore[no-any-return]
        if cls in (bool, np.bool_):
            return bool, bool(value)
        if cls is Clock:
            return value.read()  # type: ignore[no-any-return]
        if issubclass(cls, Tally):
            value.use()
        if cls is Uniform:
            raise Opaque("a continuous draw")
        if issubclass(cls, tuple):
            return cls, self._keys(value)
        if cls is frozenset:
            return cls, frozenset(self._keys(value))
        if id(value) in self._constants:
            return "constant", id(value)
        if id(value) in self.met:
            return "again", self.met[id(value)]
        if cls is MethodType:
            return value.__func__, self.key(value.__self__)
        if issubclass(cls, Enum | Number | np.generic | type | FunctionType | ModuleType):
            return cls, value
        self.met[id(value)] = len(self.changeable)
        self.changeable.append(value)
        return cls, self._contents(value)

    def _keys(self, values: Collection[Any]) -> tuple[Hashable, ...]:
        self.size += len(values) // 2
        if ATOMS.issuperset(map(type, values)):
            return tuple(values)
        return tuple(map(self.key, values))

    def _contents(self, value: Any) -> Hashable:
        if type(value) is np.ndarray:
            if value.dtype == object:
                return value.shape, self._keys(value.ravel().tolist())
            self.size += value.nbytes // 50
            # A slice of another array changes with it.
            shares = None if value.base is None else self.key(value.base)
            return value.dtype, value.shape, value.tobytes(), shares
        if type(value) is set:
            return frozenset(self._keys(value))
        if (views := self._code.views(value)) is None:
            raise Opaque(f"a {type(value).__name__}")
        longest = value.maxlen if type(value) is deque else None
        return longest, *map(self._keys, views)

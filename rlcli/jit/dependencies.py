"""What some functions and classes depend on, as they are in memory, and a hash of it all."""

import dis
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types

# The cache knows the versions of these, so it need not look inside them.
_VERSIONED = {"numpy", "numba", *sys.stdlib_module_names}
_PLAIN = (str, int, float, complex, bytes, type(None), types.Type)
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]
_NAMES_IN_A_BYTE = 128


def package_of(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(name or type(value).__module__).partition(".")[0]


def is_compiled(definition: Any) -> bool:
    """Whether the inside of a function, class or module can change a kernel's machine code."""
    return not isinstance(definition, classmethod) and package_of(definition) not in _VERSIONED


class Dependencies:
    """The functions, classes and values that can be reached from `root`.

    It looks inside each function and class for which `follows` is true, and only names the others.
    Comments, line numbers and code that is not reached leave the digest as it is.
    """

    def __init__(self, root: Any, follows: Callable[[Any], bool] = is_compiled) -> None:
        self.root = root
        self.is_certain = True  # that the digest changes if, and only if, something here does
        self.functions: list[FunctionType] = []
        self.classes: list[type] = []
        self.modules: list[ModuleType] = []
        self._follows = follows
        self._seen: dict[int, tuple[int, Any]] = {}
        self._hash = hashlib.sha256()
        self._add(root)
        self.digest = self._hash.hexdigest()[:32]

    def _note(self, *facts: Any) -> None:
        self._hash.update(repr(facts).encode())

    def _add(self, value: Any) -> None:
        if isinstance(value, _PLAIN):
            self._note(value)
        elif isinstance(value, (np.ndarray, np.generic)) and not value.dtype.hasobject:
            self._note(value.dtype, value.shape)
            self._hash.update(value.tobytes())
        elif isinstance(value, (set, frozenset)):
            self._note(sorted(map(repr, value)))
        elif isinstance(value, tuple):
            self._add_all([type(value), *value] if hasattr(value, "_fields") else value)
        elif id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value  # Kept, so that its id stays its own.
            self._add_object(value)

    def _add_all(self, values: Sequence[Any]) -> None:
        self._note("items", len(values))
        for value in values:
            self._add(value)

    def _add_object(self, value: Any) -> None:
        if isinstance(value, list | dict):
            self._add_all(list(value.items()) if isinstance(value, dict) else value)
        elif isinstance(value, CodeType):
            self._note(value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames)
            self._add(value.co_consts)
        elif isinstance(value, ModuleType):
            self.modules.append(value)
            self._note(value.__name__)
        elif isinstance(value, type | FunctionType | classmethod) and not self._follows(value):
            self._note(isinstance(value, classmethod) or (value.__module__, value.__qualname__))
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, property):
            self._add((value.fget, value.fset))
        elif hasattr(value, "__wrapped__"):  # by classmethod, or by one of Numba's decorators
            self._add((value.__wrapped__, getattr(value, "targetoptions", None)))
        elif hasattr(value, "__dict__") and self._follows(type(value)):
            self._add((type(value), vars(value)))
        else:
            self.is_certain &= package_of(value) in _VERSIONED  # A pickle may hold just a name.
            try:
                self._hash.update(pickle.dumps(value))
            except Exception:
                self.is_certain = False
                self._note(uuid.uuid4())

    def _add_class(self, cls: type) -> None:
        self.classes.append(cls)
        self._add(cls.__bases__)
        if issubclass(cls, BaseException):  # Machine code raises it by name.
            self._note(cls.__module__, cls.__qualname__)
        for name, member in sorted(vars(cls).items()):
            is_pythons_own = name.startswith(("__", "_abc_"))
            if isinstance(member, FunctionType) or not is_pythons_own:
                self._add((name, member))

    def _add_function(self, function: FunctionType) -> None:
        self.functions.append(function)
        self._add((function.__code__, function.__defaults__, function.__kwdefaults__))
        self._add_all([cell.cell_contents for cell in function.__closure__ or ()])
        for code in with_nested(function.__code__):
            for name in _globals_read(code):
                if name in function.__globals__:
                    self._add_global(function.__globals__[name], code.co_names)

    def _add_global(self, value: Any, attributes: Sequence[str]) -> None:
        """Of a module, what the code may take from it. Numba freezes that too."""
        self._add(value)
        if isinstance(value, ModuleType) and is_compiled(value):
            for name in attributes:
                if name in vars(value):
                    others = [other for other in attributes if other != name]
                    self._add_global(vars(value)[name], others)


def key_of(definitions: Iterable[Any], *facts: Any) -> str | None:
    """For the code made from these classes and functions. None if an edit could go unnoticed."""
    digests = [_digest_of(each) for each in dict.fromkeys(definitions)]
    return Dependencies((digests, facts)).digest if all(digests) else None


@cache
def _digest_of(definition: Any) -> str | None:
    used = Dependencies(definition)
    return used.digest if used.is_certain else None


def with_nested(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def _globals_read(code: CodeType) -> Sequence[str]:
    """Straight from the bytes: `dis.get_instructions` would slow every start."""
    if len(code.co_names) > _NAMES_IN_A_BYTE:
        return code.co_names
    instructions = zip(code.co_code[::2], code.co_code[1::2], strict=True)
    places = {argument >> 1 for opcode, argument in instructions if opcode == _LOAD_GLOBAL}
    return [code.co_names[place] for place in sorted(places)]

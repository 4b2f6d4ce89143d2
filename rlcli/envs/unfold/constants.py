"""Watching everything that an environment's code can reach, to notice when a constant changes."""

import inspect
import pickle
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from itertools import chain
from operator import call, is_
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from rlcli.envs.gym.wrappers import innermost, layers
from rlcli.envs.unfold.diversion import Diversion
from rlcli.envs.unfold.effort import Effort
from rlcli.envs.unfold.stops import NoTable
from rlcli.envs.unfold.values import ATOMS, MISSING, Code

_SMALL = 600  # items. A value with more is compared only every so many steps.
_ITEMS_A_LINE = 4
_LINES_AN_OBJECT = 40  # to find it and begin to watch it
_WRAPPED = ("__func__", "__self__", "__wrapped__", "func", "args", "keywords", "fget", "fset")


@dataclass
class _Watched:
    """Things to look at, with what they showed at first."""

    # The items of a view and the value of a getter must stay the same objects.
    views: list[Collection[Any]] = field(default_factory=list)
    getters: list[Callable[[], Any]] = field(default_factory=list)
    # The bytes of an array or a pickle must stay equal.
    contents: list[Callable[[], bytes | None]] = field(default_factory=list)
    size: int = 0  # the work of one comparison, in items

    @classmethod
    def joined(cls, parts: Iterable["_Watched"]) -> "_Watched":
        whole = cls()
        for part in parts:
            whole.views += part.views
            whole.getters += part.getters
            whole.contents += part.contents
            whole.size += part.size
        return whole

    def remember(self) -> None:
        self._lengths = list(map(len, self.views))
        self._items = list(self._each_item())
        self._bytes = list(map(call, self.contents))

    def has_changed(self) -> bool:
        return not (
            list(map(len, self.views)) == self._lengths
            and all(map(is_, self._each_item(), self._items))
            and list(map(call, self.contents)) == self._bytes
        )

    def _each_item(self) -> Iterator[Any]:
        return chain(chain.from_iterable(self.views), map(call, self.getters))


class Constants:
    """Walks from the environment to every object, class and global that its code can reach.

    It watches them all, but for the attributes in `changing`, and diverts the generators that it
    meets. Only the attributes of a holder may turn out to be state. A holder is the environment, a
    wrapper, or a plain object that one of those keeps, such as `self.game`.
    """

    def __init__(
        self, env: Any, changing: Container[str], code: Code, diversion: Diversion, effort: Effort
    ) -> None:
        self._code, self._diversion = code, diversion
        self.objects: dict[int, Any] = {id(each): each for each in diversion.generators}
        self.holders: dict[str, Any] = {}
        self.unwatchable: dict[str, str] = {}  # the name of each one's type, by its path
        self._under: dict[str, _Watched] = defaultdict(_Watched)  # by the path that leads there
        self._own: set[str] = set()  # the paths that are a holder's attribute, not a global
        self._waiting: deque[tuple[str, Any]] = deque()
        self._named: set[tuple[int, str]] = set()
        self._find_holders(env, changing)
        while self._waiting:
            path, value = self._waiting.popleft()
            if type(value) not in ATOMS and id(value) not in self.objects:
                effort.spend(_LINES_AN_OBJECT)
                self.objects[id(value)] = value
                self._waiting += [(path, each) for each in self._inside(path, value)]
        for path in self.unwatchable.keys() - self._own:
            raise NoTable(f"{path} holds a {self.unwatchable[path]}, which may hide some state")

    def watch(self) -> None:
        """Remember how things are now. Here and at each check, `changing` must be taken off."""
        self._held = {path: dict(vars(holder)) for path, holder in self.holders.items()}
        parts = list(self._under.values())
        own = [_Watched([vars(h).values()], size=len(vars(h))) for h in self.holders.values()]
        self._small = _Watched.joined(own + [part for part in parts if part.size <= _SMALL])
        self._large = _Watched.joined(part for part in parts if part.size > _SMALL)
        for part in (*parts, self._small, self._large):
            part.remember()
        self._period, self._checks = self._large.size // _SMALL | 1, 0
        self.lines_a_check = (self._small.size + min(self._large.size, _SMALL)) / _ITEMS_A_LINE

    def seem_changed(self) -> bool:
        """A quick check for every step. It may be late to notice a change in a large value."""
        self._checks += 1
        is_due = self._checks % self._period == 0
        return self._small.has_changed() or (is_due and self._large.has_changed())

    def changed(self) -> list[str]:
        """The paths of attributes that were set, or whose contents were."""
        found = [path for path, part in self._under.items() if part.has_changed()]
        if shared := set(found) - self._own:
            raise NoTable(f"it keeps state in {min(shared)}")
        for path, holder in self.holders.items():
            before, now = self._held[path], vars(holder)
            names = (n for n in before | now if before.get(n, MISSING) is not now.get(n, MISSING))
            found += [f"{path}.{name}" for name in names]
        return found

    def _find_holders(self, env: Any, changing: Container[str]) -> None:
        found = [("self", innermost(env))]
        for wrapper in layers(env):
            alike = sum(type(each).__name__ == type(wrapper).__name__ for _, each in found)
            found.append((type(wrapper).__name__ + "'" * alike, wrapper))
        self.objects |= {id(holder): holder for _, holder in found}
        for path, holder in found:
            self.holders[path] = holder
            self._diversion.divert_generators_of(holder)
            self._waiting.append((path, type(holder)))
            if (views := self._code.views(holder)) is None:
                raise NoTable(f"{type(holder).__name__} has a base class that may hide some state")
            self._watch_views(f"the __slots__ of {type(holder).__name__}", views[2:])
            for name, value in vars(holder).items():
                self._own.add(inner := f"{path}.{name}")
                if inner in changing or id(value) in self.objects:
                    continue
                if self._can_hold(value):
                    self.objects[id(value)] = value
                    found.append((inner, value))
                else:
                    self._waiting.append((inner, value))

    def _can_hold(self, value: Any) -> bool:
        cls = type(value)
        if cls is SimpleNamespace or not self._code.is_plain(cls):
            return False
        return hasattr(value, "__dict__") and len(self._code.views(value) or ()) == 2

    def _watch_views(self, path: str, views: list[Collection[Any]]) -> None:
        self._under[path].views += views
        self._under[path].size += sum(len(view) + 4 for view in views)
        self._waiting += [(path, e) for view in views for e in view if type(e) not in ATOMS]

    def _watch_contents(self, path: str, contents: Callable[[], bytes | None], size: int) -> None:
        self._under[path].contents.append(contents)
        self._under[path].size += size

    def _inside(self, path: str, value: Any) -> Iterable[Any]:
        """Watch one object, and give any more that it leads to."""
        cls = type(value)
        if issubclass(cls, tuple | frozenset):
            return (each for each in value if type(each) not in ATOMS)
        if cls is np.ndarray:
            self._watch_contents(path, value.tobytes, 8 + value.nbytes // 200)
            # A slice changes with its base. An unpickled array's base is only a memoryview.
            base = None if type(value.base) is memoryview else value.base
            return [base, *(value.flat if value.dtype == object else ())]
        if issubclass(cls, ModuleType | Enum | np.generic | bool):
            return ()
        if issubclass(cls, type):
            return self._class_inside(value)
        if cls is FunctionType:
            return self._function_inside(value)
        if self._code.views(value) is not None:
            self._diversion.divert_generators_of(value)
            self._watch_views(path, self._code.views(value) or [])
            return [cls, getattr(value, "default_factory", None)]
        if inspect.isroutine(value) or cls is partial or hasattr(cls, "__get__"):
            return [getattr(value, name, None) for name in _WRAPPED]
        if not (self._diversion.is_ours(value) or hasattr(value, "write")):
            self._watch_opaque(path, value)
        return ()

    def _watch_opaque(self, path: str, value: Any) -> None:
        """A library's object shows what it holds when it is pickled, if it can be."""
        if (pickled := _pickled(value)) is None:
            self.unwatchable[path] = type(value).__name__
        else:
            self._watch_contents(path, partial(_pickled, value), _SMALL + len(pickled))

    def _class_inside(self, cls: type) -> Iterable[Any]:
        if not self._code.is_own(cls.__module__):
            return ()
        functions = [getattr(each, "__func__", each) for each in vars(cls).values()]
        used = (_names(each.__code__) for each in functions if type(each) is FunctionType)
        self._watch_names(cls, [*vars(cls), *chain.from_iterable(used)], f"{cls.__name__}.")
        return cls.__bases__

    def _function_inside(self, function: FunctionType) -> Iterable[Any]:
        if not self._code.is_own(function.__globals__.get("__name__")):
            return [getattr(function, "__wrapped__", None)]
        names = list(_names(function.__code__))
        spaces = [function.__globals__]
        for space in spaces:
            self._watch_names(space, names, "the global ")
            for module in (space.get(name, sys.modules.get(name)) for name in names):
                is_own = type(module) is ModuleType and self._code.is_own(module.__name__)
                if is_own and not any(vars(module) is known for known in spaces):
                    spaces.append(vars(module))
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with suppress(ValueError):  # an empty cell
                self._watch_value(f"the variable {name}", partial(getattr, cell, "cell_contents"))
        defaults = function.__defaults__, function.__kwdefaults__, vars(function)
        self._waiting += [(f"the function {function.__name__}", each) for each in defaults]
        return ()

    def _watch_names(self, owner: Any, names: list[str], prefix: str) -> None:
        """The globals of a module or the attributes of a class, as far as its code names them."""
        entries = vars(owner) if isinstance(owner, type) else owner
        for name in names:
            is_pythons = name.startswith(("__", "_abc_")) and not callable(entries.get(name))
            if is_pythons or (id(owner), name) in self._named:
                continue
            self._named.add((id(owner), name))
            self._diversion.divert_generator(owner, name)
            self._watch_value(prefix + name, partial(entries.get, name, MISSING))

    def _watch_value(self, path: str, get: Callable[[], Any]) -> None:
        value = get()
        self._waiting.append((path, value))
        # Most names are of code, or are not defined here. Those seldom change, so are pooled.
        is_data = not (value is MISSING or callable(value) or type(value) is ModuleType)
        part = self._under[path if is_data else "a global or class attribute that it sets"]
        part.getters.append(get)
        part.size += 2


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code uses."""
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _pickled(value: Any) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:
        return None

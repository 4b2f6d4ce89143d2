"""The attributes that change, and how much each of them matters."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, NoReturn

from rlcli.envs.unfold.stops import NoTable, StartAgain
from rlcli.envs.unfold.values import MISSING


class Role(IntEnum):
    """Each attribute starts at the first, and moves on when the environment shows that it must."""

    UNREAD = 0  # only ever set, like `last_action`
    TALLY = 1  # only added to, like `total_reward` or a list of the cells visited
    CLOCK = 2  # a whole number that each step changes by the same amount
    STATE = 3


@dataclass
class Findings:
    """What has been learned, by path. Each new finding starts the search again."""

    roles: dict[str, Role] = field(default_factory=dict)
    rates: dict[str, int] = field(default_factory=dict)  # of clocks, where it is not 1
    kept: set[str] = field(default_factory=set)  # those that `reset` reads, or leaves as they are

    def promote(self, path: str, role: Role) -> NoReturn:
        self.roles[path] = max(role, self.roles[path])
        raise StartAgain

    def keep(self, path: str) -> NoReturn:
        """Its value outlasts a `reset`, so it is no clock: a clock starts anew in each episode."""
        self.kept.add(path)
        self.promote(path, Role.STATE if self.roles[path] is Role.CLOCK else Role.TALLY)

    def on_use(self, path: str) -> NoReturn:
        """The environment needed the value of a tally, so the attribute matters after all."""
        self.promote(path, Role.STATE if path in self.kept else Role.CLOCK)


class Attribute(NamedTuple):
    path: str  # such as self.game.score
    name: str
    entries: dict[str, Any]  # its holder's `__dict__`


def notice_reads(holder: Any, name: str, on_read: Callable[[], None], undo: ExitStack) -> None:
    """Call `on_read` whenever the attribute is asked for while the holder lacks it."""
    cls = type(holder)
    found = (vars(base)[name] for base in cls.__mro__ if name in vars(base))
    default = next(found, MISSING)
    if hasattr(default, "__set__"):
        raise NoTable(f"it sets {name} behind a property of the same name")
    if name in vars(cls):
        undo.callback(setattr, cls, name, default)
    else:
        undo.callback(delattr, cls, name)
    setattr(cls, name, _Tripwire(holder, name, on_read, default))


@dataclass
class _Tripwire:
    """Python looks on the class for what an instance lacks, and there it finds this."""

    holder: Any
    name: str
    on_read: Callable[[], None]
    default: Any  # what the class had

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is self.holder:
            self.on_read()
        if self.default is MISSING:
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")
        is_descriptor = hasattr(type(self.default), "__get__")
        return self.default.__get__(instance, owner) if is_descriptor else self.default

"""Sending an environment's calls on chance, and on the world outside it, to our stand-ins."""

import builtins
import os
import pickle
import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import get_ident
from types import BuiltinMethodType, MethodType
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium.utils import seeding

from rlcli.envs.unfold.branches import Branches
from rlcli.envs.unfold.draws import GeneratorDraws, PythonDraws, RandomStateDraws
from rlcli.envs.unfold.stand_ins import Kind, Seed, Tally
from rlcli.envs.unfold.stops import NoTable, at_line


class Diversion:
    """Swaps generators, clocks, `print` and `input` for stand-ins, until `undo` is closed.

    A function of a library acts as its stand-in only in calls that are made through `run`.
    """

    def __init__(self, branches: Branches, undo: ExitStack) -> None:
        self._undo = undo
        self.playing: int | None = None  # the thread that is in the environment's code just now
        self.may_seed = False
        self.any_seed = Seed(Kind.NUMBER, _refusing("it uses the seed for more than seeding"))
        python = PythonDraws(branches, self._seed)
        self._draws: dict[type, Any] = {
            np.random.Generator: GeneratorDraws(branches, self._seed),
            np.random.RandomState: RandomStateDraws(branches, self._seed),
            random.Random: python,
            random.SystemRandom: python,
        }
        self.generators = list(self._draws.values())
        self._globals_at_first = _global_states()
        self._by_real: dict[int, _Diverted] = {}
        for module, name, ours in list(self._stand_ins()):
            diverted = _Diverted(self, getattr(module, name), ours)
            self._by_real[id(diverted.real)] = diverted
            self._swap(vars(module), name, diverted)

    def run(self, function: Callable[[Any], Any], argument: Any) -> Any:
        self.playing = get_ident()
        try:
            return function(argument)
        finally:
            self.playing = None

    def check_none_got_past(self) -> None:
        """If a global generator has moved on, some draw did not go through a stand-in."""
        for name, state in _global_states().items():
            if state != self._globals_at_first[name]:
                raise NoTable(
                    f"it draws from {name} by a way that cannot be followed, such as SciPy"
                )

    def is_ours(self, value: Any) -> bool:
        return type(value) is _Diverted or value is self

    def divert_generators_of(self, owner: Any) -> None:
        entries = owner if isinstance(owner, dict) else getattr(owner, "__dict__", {})
        for name in list(entries):
            self.divert_generator(entries, name)
        # Gymnasium would make one on first use, and a space draws seeds for its parts.
        if isinstance(owner, gymnasium.Space | gymnasium.Env):
            self._swap(entries, "_np_random", self._draws[np.random.Generator])
        if isinstance(owner, gymnasium.Space):
            self._swap(entries, "seed", self._seed)

    def divert_generator(self, owner: type | dict[Any, Any], name: Any) -> None:
        """Swap that entry if it is a generator, a method of one, or a function that we divert."""
        value: Any = (vars(owner) if isinstance(owner, type) else owner).get(name)
        ours = self._by_real.get(id(value)) or self._draws.get(type(value))
        if not ours and type(value) in _METHODS and type(value.__self__) in self._draws:
            ours = getattr(self._draws[type(value.__self__)], value.__name__, None)
        if ours:
            self._swap(owner, name, ours)

    def _swap(self, owner: type | dict[Any, Any], name: Any, value: Any) -> None:
        if isinstance(owner, type):
            self._undo.callback(setattr, owner, name, vars(owner)[name])
            setattr(owner, name, value)
            return
        if name in owner:
            self._undo.callback(owner.__setitem__, name, owner[name])
        else:
            self._undo.callback(owner.pop, name, None)
        owner[name] = value

    def _stand_ins(self) -> Iterator[tuple[Any, str, Callable[..., Any]]]:
        """Each module, the name of a function in it, and what takes that function's place."""
        for module, cls in ((np.random, np.random.RandomState), (random, random.Random)):
            for name in module.__all__:
                if hasattr(cls, name) or name in ("ranf", "sample"):
                    yield module, name, getattr(self._draws[cls], name)
            yield module, cls.__name__, self._maker(self._draws[cls])
        default_rng = self._maker(self._draws[np.random.Generator])
        yield np.random, "default_rng", default_rng
        yield seeding, "np_random", lambda seed=None: (default_rng(seed), seed)
        own_generator = _refusing("it makes a generator of its own")
        yield os, "urandom", own_generator
        yield random, "_urandom", own_generator
        yield np.random.bit_generator, "randbits", own_generator
        for name in ("time", "time_ns", "perf_counter", "monotonic"):
            yield time, name, lambda: Tally(Kind.NUMBER, _refusing("it reads the time of day"))
        yield time, "sleep", _refusing("it waits in time.sleep()")
        yield builtins, "input", _refusing("it asks for input()")
        yield builtins, "print", lambda *_, **__: None

    def _seed(self, seed: Any = None, *_: object, **named: Any) -> None:
        """Only the first reset may seed. Later, the same draws would come again and again."""
        if not self.may_seed and any(each is not None for each in (seed, *named.values())):
            raise NoTable(f"it seeds its generator again in each episode{at_line()}")

    def _maker(self, draws: Any) -> Callable[..., Any]:
        def make(*seed: Any, **named: Any) -> Any:
            self._seed(*(each for each in seed if each is not draws), **named)
            return draws

        return make


_METHODS = (MethodType, BuiltinMethodType)
_get_states = {"random": random.getstate, "np.random": np.random.get_state}


def _global_states() -> dict[str, bytes]:
    return {name: pickle.dumps(get_state()) for name, get_state in _get_states.items()}  # type: ignore[operator]


class _Diverted:
    """Calls the stand-in during a replayed step, and the real function or class at other times."""

    def __init__(self, diversion: Diversion, real: Any, ours: Callable[..., Any]) -> None:
        self._diversion, self.real, self._ours = diversion, real, ours

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        function = self._ours if self._diversion.playing == get_ident() else self.real
        return function(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self.real)

    def __mro_entries__(self, _: object) -> tuple[type]:
        return (self.real,)


@contextmanager
def printing_nothing() -> Iterator[None]:
    """Mute this thread's `print`. Many environments print at each step, even in our trial steps."""
    real, thread = print, get_ident()

    def muted(*things: Any, **named: Any) -> None:
        if get_ident() != thread or "file" in named:
            real(*things, **named)

    vars(builtins)["print"] = muted
    try:
        yield
    finally:
        vars(builtins)["print"] = real


def _refusing(reason: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise NoTable(reason + at_line())

    return refuse

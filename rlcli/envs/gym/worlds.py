"""A user's compiled world as a Gymnasium environment, to check it and to run it live."""

import reprlib
from collections.abc import Sequence
from numbers import Real
from typing import Annotated, Any, NamedTuple

import gymnasium
import numpy as np
from pydantic import Field

from rlcli import limits
from rlcli.engine.continuous import State
from rlcli.errors import InputError, located
from rlcli.jit import frozen
from rlcli.options import Count, checked

_Names = Annotated[list[str], Field(min_length=1)]
_Bounds = Annotated[list[tuple[float, float]], Field(min_length=1)]
_NEEDS = {
    "actions": 'actions = ("left", "right")',
    "bounds": 'bounds = {"x": (0, 1), "speed": (-5, 5)}, for each number observed',
    "reset": "def reset(self, rng), which returns the first state",
    "step": "def step(self, state, action, rng), which returns (state, reward, terminated)",
}


def is_world(made: Any) -> bool:
    return isinstance(made, tuple) and hasattr(made, "_fields")


class _Draws(NamedTuple):
    """The methods of the engine's `Stream`, on Gymnasium's generator."""

    generator: np.random.Generator

    def uniform(self) -> float:
        return self.generator.random()

    def below(self, count: int) -> int:
        return int(self.generator.random() * count)

    def normal(self) -> float:
        return self.generator.standard_normal()


class WorldEnv(gymnasium.Env[Any, Any]):
    def __init__(self, world: Any) -> None:
        for name, how in _NEEDS.items():
            if not hasattr(world, name):
                raise InputError(f"a world needs `{name}`. In its class, write: {how}.")
        self.world = world._make(map(_constant, world._fields, world))
        self.action_names = _actions_of(world)
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))
        self.observation_space = gymnasium.spaces.Box(*_bounds_of(world), dtype=np.float64)
        self.variables = tuple(map(str, world.bounds)) if isinstance(world.bounds, dict) else ()
        self.is_judged = hasattr(world, "is_success")
        self.state: State = ()

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:  # type: ignore[override]
        super().reset(seed=seed)
        self.state = _numbers(self.world.reset(_Draws(self.np_random)), "reset", len(self.state))
        return self._observation(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        result = self.world.step(self.state, action, _Draws(self.np_random))
        if not (isinstance(result, tuple) and len(result) == 3 and isinstance(result[1], Real)):
            raise InputError(
                f"step() must return (state, reward, terminated), not {reprlib.repr(result)}."
            )
        state, reward, terminated = result
        self.state = _numbers(state, "step", len(self.state))
        is_marked = terminated and self.is_judged
        info = {"is_success": self.world.is_success(self.state)} if is_marked else {}
        return self._observation(), reward, terminated, False, info

    def _observation(self) -> Any:
        seen = self.state
        if hasattr(self.world, "observe"):
            seen = _numbers(self.world.observe(seen), "observe")
        if (len(seen),) != (shape := self.observation_space.shape or ()):
            raise InputError(f"it observes {len(seen)} numbers, and has bounds for {shape[0]}.")
        return np.array(seen)


def _numbers(given: Any, method: str, length: int = 0) -> State:
    """As floats, which is how compiled code keeps them."""
    is_tuple = isinstance(given, tuple) and all(isinstance(each, Real) for each in given)
    if not (is_tuple and given and length in (0, len(given))):
        count = f"{length} numbers" if length else "numbers, such as (x, y) or (x,)"
        raise InputError(f"{method}() must give a tuple of {count}, not {reprlib.repr(given)}.")
    return tuple(map(float, given))


def _constant(field: str, value: Any) -> Any:
    """Threads share a world, so nothing in it may change."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return frozen(value)
    if isinstance(value, list | tuple):
        parts = [_constant(field, each) for each in value]
        make = getattr(value, "_make", tuple)  # A NamedTuple stays one.
        return make(parts)
    if not isinstance(value, int | float | str | np.generic | None):
        raise InputError(
            f"the field {field} holds a {type(value).__name__}, which cannot be compiled. Use "
            "numbers, NumPy arrays of numbers, and tuples of those."
        )
    return value


def _actions_of(world: Any) -> Sequence[Any]:
    with located("actions"):
        if isinstance(world.actions, Real):
            limits.at_most(limits.PAIRS, count := checked(Count, world.actions), "actions")
            return range(count)
        names: list[str] = checked(_Names, world.actions)
        if len(set(names)) < len(names):
            raise InputError("two have the same name.")
        return names


def _bounds_of(world: Any) -> tuple[Any, Any]:
    with located("its bounds"):
        pairs = list(world.bounds.values()) if isinstance(world.bounds, dict) else world.bounds
        lows, highs = np.array(checked(_Bounds, pairs)).T
        if not (lows < highs).all():
            raise InputError(f"each should be (low, high), not {reprlib.repr(world.bounds)}.")
        return lows, highs

"""A world that equations drive. Its state is a tuple of floats."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.cells import Cells, Cut
from rlcli.engine.streams import Stream
from rlcli.engine.worlds import OUTCOME
from rlcli.jit import Record, compiled, kernel, pack, plain, record, unchecked
from rlcli.jit.tuples import load, store

State = tuple[float, ...]


class Physics(Protocol):
    """A NamedTuple whose fields are its options, with these two methods.

    It may add `observe(state)`, if the agent sees other numbers than the state's, and
    `is_success(state)`, which tells a success from a failure when an episode terminates.
    """

    def reset(self, rng: Stream) -> State: ...
    def step(self, state: State, action: int, rng: Stream) -> tuple[State, float, bool]: ...


@compiled
class _Unsaid(NamedTuple):
    """Stands in for the methods that a Physics leaves out."""

    def observe(self, state: State) -> State:
        return state

    def is_success(self, state: State) -> bool:
        return False


@unchecked
class ContinuousWorld(NamedTuple):
    physics: Physics
    observer: Any
    judge: Any
    is_judged: bool
    cells: Cells
    like: State  # any state, which tells the compiler its length
    state: NDArray[np.float64]
    observed: NDArray[np.float64]
    outcome: Record
    is_busy: NDArray[np.bool_]  # After an exception, this says that it was not the agent's.
    rng: Stream

    @classmethod
    def new(cls, physics: Physics, cuts: Sequence[Cut], state_size: int) -> "ContinuousWorld":
        is_judged = hasattr(physics, "is_success")
        unsaid = _Unsaid()
        world = cls(
            physics,
            physics if hasattr(physics, "observe") else unsaid,
            physics if is_judged else unsaid,
            is_judged,
            Cells.of(cuts),
            (0.0,) * state_size,
            np.zeros(state_size),
            np.zeros(len(cuts)),
            record(OUTCOME),
            np.zeros(1, bool),
            Stream.new(),
        )
        return pack(world)[0]

    def reset(self) -> Record:
        self.is_busy[0] = True
        store(self.physics.reset(self.rng), self.state)
        return self.arrive(0.0, False)

    def step(self, cell: int, action: int) -> Record:
        self.is_busy[0] = True
        before = load(self.state, self.like)
        state, reward, terminated = self.physics.step(before, plain(action), self.rng)
        if not math.isfinite(reward):
            raise ValueError("it paid a reward that is not a finite number")
        store(state, self.state)
        return self.arrive(float(reward), bool(terminated))

    def arrive(self, reward: float, terminated: bool) -> Record:
        state, outcome = load(self.state, self.like), self.outcome
        store(self.observer.observe(state), self.observed)
        outcome.state = outcome.seen = self.cells.number(self.observed)
        outcome.reward, outcome.signal, outcome.terminated = reward, reward, terminated
        outcome.success = terminated and bool(self.judge.is_success(state))
        outcome.failure = terminated and self.is_judged and not outcome.success
        self.is_busy[0] = False
        return outcome


@kernel
def first_step(world: ContinuousWorld) -> None:
    """Compiling this shows a world's own mistakes, apart from any agent's."""
    world.step(world.reset().state, 0)

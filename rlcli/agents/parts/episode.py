"""The steps of an episode, kept until it is over."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents.parts.visits import VISIT
from rlcli.engine.agent import Setup, Step
from rlcli.jit import Record, compiled, record, record_type

# An episode that runs longer is learned from in pieces, as if it had been cut.
_LONGEST = 2**24


@compiled
class Episode(NamedTuple):
    visits: NDArray[np.void]
    so_far: Record

    @classmethod
    def new(cls, setup: Setup) -> Self:
        visits = setup.buffer(min(setup.max_steps, _LONGEST), VISIT)
        return cls(visits, record(record_type(length=int, number=int), number=1))

    def add(self, step: Step) -> bool:
        """Whether it is now time to learn from the episode."""
        visit = self.visits[self.so_far.length]
        visit.state, visit.action, visit.reward = step.state, step.action, step.reward
        self.so_far.length += 1
        return step.last or self.length() == len(self.visits)

    def length(self) -> int:
        return int(self.so_far.length)

    def number(self) -> int:
        """Counted from 1."""
        return int(self.so_far.number)

    def sum_returns(self, gamma: float, future: float) -> None:
        """Replace each reward by the return from there, with `future` after the last."""
        for time in range(self.length() - 1, -1, -1):
            future = self.visits[time].reward + gamma * future
            self.visits[time].reward = future

    def clear(self) -> None:
        self.so_far.length = 0
        self.so_far.number += 1

"""The latest steps, which wait for their update in an n-step method."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rlcli.agents.parts.visits import VISIT
from rlcli.engine.agent import Step
from rlcli.jit import Record, compiled, record, record_type
from rlcli.options import Count

WindowLength = Annotated[Count, Field(le=10_000)]


@compiled
class Window(NamedTuple):
    n: int
    ring: NDArray[np.void]
    waiting: Record

    @classmethod
    def new(cls, n: int) -> Self:
        # A power of two, so that a place in the ring needs no division.
        ring = np.zeros(2 ** (n - 1).bit_length(), VISIT)
        return cls(n, ring, record(record_type(oldest=int, end=int)))

    def add(self, step: Step) -> None:
        if self.length() == self.n:
            raise IndexError("a Window is full: pop the oldest visit when it is due")
        self.waiting.end += 1
        visit = self.visit(self.length() - 1)
        visit.state, visit.action, visit.reward = step.state, step.action, step.reward

    def is_due(self, step: Step) -> bool:
        """Whether the oldest visit has all the rewards that it will get."""
        return self.length() >= (1 if step.last else self.n)

    def length(self) -> int:
        return int(self.waiting.end - self.waiting.oldest)

    def visit(self, ahead: int) -> Record:
        """The one that came that many steps after the oldest."""
        if not 0 <= ahead < self.length():
            raise IndexError("a Window was asked for a visit that it does not hold")
        return self.ring[(self.waiting.oldest + ahead) & (len(self.ring) - 1)]

    def pop(self) -> Record:
        """Take out the oldest."""
        oldest = self.visit(0)
        self.waiting.oldest += 1
        return oldest

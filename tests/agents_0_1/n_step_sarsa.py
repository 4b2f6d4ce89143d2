from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rlcli.agents import QTable, Setup, Step, algorithm
from rlcli.jit import Record, record, record_type
from rlcli.options import Count

VISIT = record_type(reward=float, state=np.uint32, action=np.uint32)


@algorithm(chooses_first=True, one_step=False)
class NStepSarsa(NamedTuple):
    """SARSA that waits for n rewards before it bootstraps."""

    q: QTable
    gamma: float
    n: int
    ring: NDArray[np.void]  # the visits that still wait for their update
    waiting: Record

    @classmethod
    def build(cls, setup: Setup, n: Annotated[Count, Field(le=10_000)] = 4) -> Self:
        # A power of two, so that a place in the ring needs no division.
        ring = np.zeros(2 ** (n - 1).bit_length(), VISIT)
        return cls(setup.q, setup.gamma, n, ring, record(record_type(oldest=int, end=int)))

    def learn(self, step: Step) -> None:
        waiting = self.waiting
        visit = self.visit(waiting.end)
        visit.state, visit.action, visit.reward = step.state, step.action, step.reward
        waiting.end += 1
        while waiting.end - waiting.oldest >= (1 if step.last else self.n):
            target = 0.0 if step.terminated else self.q.get(step.next_state, step.next_action)
            for time in range(waiting.end - 1, waiting.oldest - 1, -1):
                target = self.visit(time).reward + self.gamma * target
            oldest = self.visit(waiting.oldest)
            self.q.update(oldest.state, oldest.action, target)
            waiting.oldest += 1

    def visit(self, time: int) -> Record:
        return self.ring[time & (len(self.ring) - 1)]

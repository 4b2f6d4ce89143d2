from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rlcli.agents import QTable, Setup, Step, algorithm
from rlcli.agents.memory import Memory
from rlcli.agents.priority_queue import PriorityQueue
from rlcli.jit import index
from rlcli.options import Count, NonNegative

_NOBODY = -1


@algorithm(one_step=False)
class PrioritizedSweeping(NamedTuple):
    """Plans backwards from the largest errors first."""

    q: QTable
    memory: Memory
    queue: PriorityQueue
    planning_steps: int
    threshold: float
    # The pairs that lead to each state, as a linked list: its first pair, and each pair's next.
    first_into: NDArray[np.int64]
    next_into: NDArray[np.int64]

    @classmethod
    def build(
        cls,
        setup: Setup,
        planning_steps: Annotated[Count, Field(le=100_000)] = 10,
        threshold: NonNegative = 1e-4,
    ) -> Self:
        states, pairs = setup.shape[0], setup.q.cells.size
        links = np.full(states, _NOBODY), np.full(pairs, _NOBODY)
        queue = PriorityQueue.new(pairs)
        return cls(setup.q, Memory.new(setup), queue, planning_steps, threshold, *links)

    def learn(self, step: Step) -> None:
        pair = int(step.state) * self.q.actions() + int(step.action)
        self.link(pair, step)
        self.memory.store(step)
        self.consider(pair)
        for _ in range(self.planning_steps):
            if not self.queue.waiting.count:
                break
            state, action = self.split(self.queue.pop())
            self.q.update(state, action, self.memory.target(state, action))
            pair = self.first_into[state]
            while pair != _NOBODY:
                self.consider(pair)
                pair = self.next_into[pair]

    def consider(self, pair: int) -> None:
        state, action = self.split(pair)
        priority = abs(self.memory.target(state, action) - self.q.get(state, action))
        if priority > self.threshold:
            self.queue.push(pair, priority)

    def split(self, pair: int) -> tuple[int, int]:
        unsigned, actions = index(pair), index(self.q.actions())
        return index(unsigned // actions), index(unsigned % actions)

    def link(self, pair: int, step: Step) -> None:
        """File the pair under the state that it has just led to, and under no other."""
        before = self.memory.latest[step.state, step.action]
        if before.known:
            if before.next_state == step.next_state:
                return
            # Take it out of the list of the state that it led to before.
            other = self.first_into[before.next_state]
            if other == pair:
                self.first_into[before.next_state] = self.next_into[pair]
            else:
                while self.next_into[other] != pair:
                    other = self.next_into[other]
                self.next_into[other] = self.next_into[pair]
        self.next_into[pair] = self.first_into[step.next_state]
        self.first_into[step.next_state] = pair

"""The model that planning agents learn: what happened the last time that each action was tried."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rlcli.engine.agent import Setup, Step
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.jit import Record, compiled, index, record, record_type
from rlcli.options import Whole

PlanningSteps = Annotated[Whole, Field(ge=0, le=100_000)]

_LATEST = record_type(reward=float, next_state=np.uint32, terminated=bool, known=bool)


@compiled
class Memory(NamedTuple):
    q: QTable
    gamma: float
    latest: NDArray[np.void]  # [state, action]
    states: NDArray[np.uint32]  # those acted in, in order of discovery
    actions: NDArray[np.uint32]  # [state, n]: the nth action tried there
    tried: NDArray[np.uint32]  # how many actions, in each state
    known: Record

    @classmethod
    def new(cls, setup: Setup) -> Self:
        per_state = np.zeros(setup.shape[0], np.uint32)
        latest, actions = np.zeros(setup.shape, _LATEST), np.zeros(setup.shape, np.uint32)
        known = record(record_type(states=int))
        return cls(setup.q, setup.gamma, latest, per_state, actions, per_state.copy(), known)

    def store(self, step: Step) -> None:
        state = step.state
        latest = self.latest[state, step.action]
        if not latest.known:
            if not self.tried[state]:
                self.states[self.known.states] = state
                self.known.states += 1
            self.actions[state, self.tried[state]] = step.action
            self.tried[state] += 1
        latest.reward, latest.next_state = step.reward, step.next_state
        latest.terminated, latest.known = step.terminated, True

    def sample(self, rng: Stream) -> tuple[int, int]:
        """Any state that has been acted in, then any action tried there."""
        if not self.known.states:
            raise IndexError("a Memory is empty")
        spot = rng.uniform() * self.known.states
        state = self.states[index(spot)]
        # What is left of the draw is as random as a new one.
        return state, self.actions[state, index((spot - int(spot)) * self.tried[state])]

    def target(self, state: int, action: int) -> float:
        """Q-learning's target for the stored outcome."""
        latest = self.latest[state, action]
        future = 0.0 if latest.terminated else self.q.best(latest.next_state)
        return float(latest.reward + self.gamma * future)

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.agents import QTable, Setup, Step, Stream, algorithm
from rlcli.agents.memory import Memory, PlanningSteps
from rlcli.jit import Record, index, record, record_type
from rlcli.options import NonNegative


@algorithm(one_step=False)
class DynaQPlus(NamedTuple):
    """Dyna-Q with a planning bonus for actions long untried."""

    q: QTable
    memory: Memory
    planning_steps: int
    kappa: float
    taken_at: NDArray[np.int64]
    clock: Record
    rng: Stream

    @classmethod
    def build(
        cls, setup: Setup, planning_steps: PlanningSteps = 10, kappa: NonNegative = 0.001
    ) -> Self:
        taken_at, clock = np.zeros(setup.shape, np.int64), record(record_type(now=int))
        return cls(setup.q, Memory.new(setup), planning_steps, kappa, taken_at, clock, setup.rng)

    def learn(self, step: Step) -> None:
        if not self.memory.tried[step.state]:
            self.imagine_staying_put(step.state)
        self.clock.now += 1
        self.taken_at[step.state, step.action] = self.clock.now
        self.memory.store(step)
        self.q.update(step.state, step.action, self.memory.target(step.state, step.action))
        for _ in range(self.planning_steps):
            state, action = self.memory.sample(self.rng)
            bonus = self.kappa * math.sqrt(self.clock.now - self.taken_at[state, action])
            self.q.update(state, action, self.memory.target(state, action) + bonus)

    def imagine_staying_put(self, state: int) -> None:
        """Untried actions must be in the model, or no bonus could lead to them."""
        for action in range(self.q.actions()):
            if self.q.legal[state, action]:
                self.memory.store(Step(state, index(action), 0.0, state, index(0), False, False))

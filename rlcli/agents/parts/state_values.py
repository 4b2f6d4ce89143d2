"""V(state), for an agent that learns it beside something else."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.agent import Setup
from rlcli.engine.rates import Rate
from rlcli.jit import Record, compiled
from rlcli.schedules import Schedule


@compiled
class StateValues(NamedTuple):
    values: NDArray[np.float64]
    rate: Rate
    tally: Record  # the run's, so that these errors are its TD errors

    @classmethod
    def new(cls, setup: Setup, step_size: Schedule) -> Self:
        return cls(np.zeros(setup.shape[0]), setup.rate(step_size), setup.q.tally)

    def get(self, state: int) -> float:
        return float(self.values[state])

    def update(self, state: int, target: float) -> float:
        """V ← V + β (target − V). It returns that error."""
        error = target - self.get(state)
        self.values[state] += self.rate.use(state, 0) * error
        self.tally.error += abs(error)
        self.tally.updates += 1
        return error

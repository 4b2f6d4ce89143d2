"""The policy that gradient methods learn: a softmax over a preference for each action."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.agent import Setup
from rlcli.engine.table import QTable
from rlcli.jit import compiled


@compiled
class Preferences(NamedTuple):
    """π(a|s) is in proportion to exp(H(s, a)). H is the run's table, and α its step size."""

    table: QTable
    # π, kept from one update to the next, since exponentials are most of a step's cost.
    chances: NDArray[np.float64]
    is_known: NDArray[np.bool_]

    @classmethod
    def new(cls, setup: Setup) -> Self:
        return cls(setup.q, np.zeros(setup.shape), np.zeros(setup.shape[0], bool))

    def write(self, state: int, chances: NDArray[np.float64]) -> None:
        """π(·|s)"""
        if not self.is_known[state]:
            self.weigh(state)
        for action in range(len(chances)):
            chances[action] = self.chances[state, action]

    def ascend(self, state: int, taken: int, size: float) -> None:
        """H(s, ·) ← H(s, ·) + α × size × ∇ ln π(taken|s)"""
        table = self.table
        table.tally.alpha = table.alpha.use(state, 0)
        change = table.tally.alpha * size
        for action in range(table.actions()):
            if table.legal[state, action]:
                gradient = (action == taken) - self.chances[state, action]
                table.cells[state, action] += change * gradient
        table.rank(state, taken)
        self.weigh(state)
        self.is_known[state] = True

    def weigh(self, state: int) -> None:
        table, total = self.table, 0.0
        for action in range(table.actions()):
            self.chances[state, action] = math.exp(table.get(state, action) - table.best(state))
            total += self.chances[state, action]
        for action in range(table.actions()):
            self.chances[state, action] /= total

"""Means of returns that another policy earned, by importance sampling."""

from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.agent import Setup
from rlcli.engine.table import QTable
from rlcli.jit import compiled

Weighting = Literal["weighted", "ordinary"]


@compiled
class ImportanceMeans(NamedTuple):
    """Q = Σ ρ G / Σ ρ if weighted, or Σ ρ G / n if ordinary. Sutton and Barto, section 5.5."""

    table: QTable
    is_weighted: bool
    divisors: NDArray[np.float64]  # [state, action]

    @classmethod
    def new(cls, setup: Setup, weighting: Weighting) -> Self:
        return cls(setup.q, weighting == "weighted", np.zeros(setup.shape))

    def add(self, state: int, action: int, earned: float, ratio: float) -> None:
        """Count a return G that the target policy is ρ times as likely to earn."""
        weight, sample = (ratio, earned) if self.is_weighted else (1.0, ratio * earned)
        if weight > 0:
            self.divisors[state, action] += weight
            table, old = self.table, self.table.get(state, action)
            table.set(state, action, old + weight / self.divisors[state, action] * (sample - old))
            table.tally.error += abs(sample - old)
            table.tally.updates += 1

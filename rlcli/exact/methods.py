"""A way of solving a model, as `solve` or a config asks for it."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from rlcli.exact.bellman import Dynamics
from rlcli.exact.solver import Method, Optimum, optimum, within
from rlcli.mdp.model import MDP, Transition, from_transitions

_SMALLEST = [
    Transition(0, "go", 1, -1),
    Transition(1, "go", 0, -1),
    Transition(1, "stop", terminated=True),
]


class Timed(NamedTuple):
    optimum: Optimum
    seconds: float
    cpu_seconds: float  # over all cores


@dataclass(frozen=True)
class Solver:
    method: Method = "auto"
    tolerance: float | None = None
    sweeps: int | None = None  # stop after this many, however far off the values are

    def solve(self, mdp: MDP, gamma: float | None) -> Timed:
        """With no `gamma`, for the average reward. Any bonus of the model counts as reward."""
        # Solve a tiny model first, so that loading machine code and SciPy is not timed.
        smallest = from_transitions(_SMALLEST, 0)
        replace(self, sweeps=self.sweeps and 1)._optimum(smallest, Dynamics.of(smallest), gamma)
        dynamics = Dynamics.of(mdp, shaped=True)
        clock, cpu = time.perf_counter(), time.process_time()
        best = self._optimum(mdp, dynamics, gamma)
        return Timed(best, time.perf_counter() - clock, time.process_time() - cpu)

    def _optimum(self, mdp: MDP, dynamics: Dynamics, gamma: float | None) -> Optimum:
        if gamma is None:
            from rlcli.exact.average import average_optimum  # SciPy is slow to import.

            return average_optimum(mdp, self.method, self.tolerance, dynamics)
        if self.sweeps:
            best = within(dynamics, gamma, self.sweeps)
            # Each further sweep would change the values by at most γ times as much as the last.
            bound = best.rounds[-1].residual * gamma / (1 - gamma) if gamma < 1 else None
            return replace(best, error_bound=bound)
        return optimum(mdp, gamma, self.method, self.tolerance, dynamics)

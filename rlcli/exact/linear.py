"""Sparse linear systems, and a policy's values from one."""

from typing import Any

import numpy as np
from scipy.sparse import eye_array
from scipy.sparse.linalg import bicgstab, splu

from rlcli.exact import graph
from rlcli.exact.bellman import Dynamics, pairs_of
from rlcli.exact.reach import steps_from
from rlcli.jit import interruptible
from rlcli.mdp.model import Floats, Ints

_SMALL = 1000


class LinearSystem:
    """A x = b, for one b after another. `error` is the residual to aim for, as a share of x."""

    def __init__(self, matrix: Any, error: float = 1e-14) -> None:
        self._matrix, self._error = matrix.tocsr(), error
        self._factors: Any = None

    def solve(self, b: Floats) -> Floats:
        """All NaN if the matrix is singular."""
        return interruptible(lambda: self._solve(b)) if b.any() else np.zeros(len(b))

    def _solve(self, b: Floats) -> Floats:
        if self._factors is None:
            # Elimination fills in a large, well-mixed model, and that is where iteration is quick.
            if len(b) > _SMALL and (x := self._iterate(b)) is not None:
                return x
            try:
                self._factors = splu(self._matrix.tocsc())
            except RuntimeError:
                return np.full(len(b), np.nan)
        return np.asarray(self._factors.solve(b))

    @np.errstate(all="ignore")
    def _iterate(self, b: Floats) -> Floats | None:
        """Goes on for as long as every hundred iterations gain three digits."""
        x, residual = np.zeros(len(b)), b
        while (size := np.abs(residual).max()) > self._error * np.abs(x).max():
            x += size * bicgstab(self._matrix, residual / size, rtol=self._error, maxiter=100)[0]
            residual = b - self._matrix @ x
            if not np.abs(residual).max() < 1e-3 * size:
                return x if np.abs(residual).max() <= 10 * self._error * np.abs(x).max() else None
        return x


def policy_values(
    dynamics: Dynamics, policy: Ints, gamma: float, states: Ints | None = None
) -> Floats:
    """Solve V = r + γ P V, for all states or for a set that the policy never leaves."""
    states = np.arange(len(policy)) if states is None else states
    pairs = pairs_of(dynamics, policy)[states]
    system = eye_array(len(states)) - gamma * graph.matrix(dynamics)[pairs][:, states]
    return LinearSystem(system).solve(dynamics.reward.ravel()[pairs])


def start_value(dynamics: Dynamics, policy: Ints, gamma: float, start: Floats) -> float:
    """NaN at γ 1 if the policy may never end."""
    allowed = graph.only(dynamics, policy)
    reached = np.flatnonzero(np.isfinite(steps_from(dynamics, start > 0, allowed)))
    if gamma == 1 and np.isinf(graph.steps_to_end(dynamics, allowed)[reached]).any():
        return np.nan
    return float(start[reached] @ policy_values(dynamics, policy, gamma, reached))

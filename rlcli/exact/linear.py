"""Sparse linear systems, and a policy's values from one."""

from typing import Any

import numpy as np
from scipy.sparse import eye_array
from scipy.sparse.linalg import splu

from rlcli.exact import graph
from rlcli.exact.bellman import Dynamics, dot, pairs_of
from rlcli.exact.reach import steps_from
from rlcli.jit import interruptible
from rlcli.mdp.model import Floats, Ints

_SMALL = 1000  # equations
_ITERATIONS = 100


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
            x += size * _bicgstab(self._matrix, residual / size, self._error)
            residual = b - self._matrix @ x
            if not np.abs(residual).max() < 1e-3 * size:
                return x if np.abs(residual).max() <= 10 * self._error * np.abs(x).max() else None
        return x


def _bicgstab(matrix: Any, b: Floats, error: float) -> Floats:
    """Van der Vorst's (1992) iteration, with a random shadow residual.

    SciPy's takes `b` for that, and breaks down at once where `b` is a single start or reward.
    """
    shadow, enough = np.random.default_rng(0).random(len(b)), error**2 * dot(b, b)
    x, residual, direction, rho = np.zeros(len(b)), b.copy(), b.copy(), dot(shadow, b)
    for _ in range(_ITERATIONS):
        v = matrix @ direction
        alpha = rho / dot(shadow, v)
        x += alpha * direction
        residual -= alpha * v
        if not dot(residual, residual) > enough:
            break
        t = matrix @ residual
        omega = dot(t, residual) / dot(t, t)
        x += omega * residual
        residual -= omega * t
        if not dot(residual, residual) > enough:
            break
        rho, earlier = dot(shadow, residual), rho
        direction = residual + (rho / earlier * alpha / omega) * (direction - omega * v)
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
    """The policy's value from the start. NaN at γ 1 if it may never end."""
    allowed = graph.only(dynamics, policy)
    reached = np.flatnonzero(np.isfinite(steps_from(dynamics, start > 0, allowed)))
    if gamma == 1 and np.isinf(graph.steps_to_end(dynamics, allowed)[reached]).any():
        return np.nan
    return float(dot(start[reached], policy_values(dynamics, policy, gamma, reached)))

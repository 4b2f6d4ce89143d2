"""A policy's values from one sparse linear system."""

import warnings

import numpy as np
from scipy.sparse import eye_array
from scipy.sparse.linalg import bicgstab, spsolve

from rlcli.exact import graph
from rlcli.exact.bellman import Dynamics, pairs_of
from rlcli.jit import interruptible
from rlcli.model.mdp import Floats, Ints

_SMALL = 1000


def policy_values(
    dynamics: Dynamics, policy: Ints, gamma: float, states: Ints | None = None
) -> Floats:
    """Solve V = r + γ P V, for all states or for a set that the policy never leaves."""
    states = np.arange(len(policy)) if states is None else states
    pairs = pairs_of(dynamics, policy)[states]
    system = eye_array(len(states)) - gamma * graph.matrix(dynamics)[pairs][:, states]
    reward = dynamics.reward.ravel()[pairs]

    def solve() -> Floats:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            # Elimination fills in a large, well-mixed model, and that is where iteration is quick.
            if len(states) > _SMALL:
                values, _ = bicgstab(system, reward, rtol=1e-14, maxiter=100)
                if np.abs(system @ values - reward).max() <= 1e-13 * np.abs(values).max():
                    return np.asarray(values)
            return np.atleast_1d(spsolve(system.tocsc(), reward))

    return interruptible(solve)


def start_value(dynamics: Dynamics, policy: Ints, gamma: float, start: Floats) -> float:
    """NaN at γ 1 if the policy may never end."""
    allowed = graph.only(dynamics, policy)
    reached = np.flatnonzero(np.isfinite(graph.steps_from(dynamics, start > 0, allowed)))
    if gamma == 1 and np.isinf(graph.steps_to_end(dynamics, allowed)[reached]).any():
        return np.nan
    return float(start[reached] @ policy_values(dynamics, policy, gamma, reached))

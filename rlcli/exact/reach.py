"""How many steps it takes to get to each state."""

import numpy as np
from numpy.typing import NDArray

from rlcli.exact.bellman import Dynamics
from rlcli.jit import frozen, kernel
from rlcli.mdp.model import Flags, Floats


def steps_from(dynamics: Dynamics, starts: Flags, allowed: Flags | None = None) -> Floats:
    """The fewest, by `allowed` actions, without ending. Infinite where there is no way."""
    allowed = dynamics.reward > -np.inf if allowed is None else allowed
    steps, queue = np.where(starts, 0.0, np.inf), np.empty(len(starts), np.uint32)
    waiting = int(starts.sum())
    queue[:waiting] = np.flatnonzero(starts)
    _breadth_first(dynamics, frozen(allowed), steps, queue, waiting)
    return steps


@kernel
def _breadth_first(
    dynamics: Dynamics, allowed: Flags, steps: Floats, queue: NDArray[np.uint32], end: int
) -> None:
    place, actions = 0, allowed.shape[1]
    while place < end:
        state = queue[place]
        place += 1
        for action in range(actions):
            pair = state * actions + action
            for outcome in range(dynamics.first[pair], dynamics.first[pair + 1]):
                target = dynamics.next_state[outcome]
                if allowed[state, action] and dynamics.weight[outcome] and steps[target] == np.inf:
                    steps[target], queue[end] = steps[state] + 1, target
                    end += 1

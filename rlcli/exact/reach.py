"""How many steps it takes to get to each state, and the model of only some states."""

import numpy as np
from numpy.typing import NDArray

from rlcli.exact.bellman import Dynamics
from rlcli.jit import frozen, kernel
from rlcli.mdp.model import Flags, Floats, Ints


def steps_from(dynamics: Dynamics, starts: Flags, allowed: Flags | None = None) -> Floats:
    """The fewest, by `allowed` actions, without ending. Infinite where there is no way."""
    allowed = dynamics.reward > -np.inf if allowed is None else allowed
    steps, queue = np.where(starts, 0.0, np.inf), np.empty(len(starts), np.uint32)
    waiting = int(starts.sum())
    queue[:waiting] = np.flatnonzero(starts)
    _breadth_first(dynamics, frozen(allowed), steps, queue, waiting)
    return steps


def part_of(dynamics: Dynamics, states: Ints) -> Dynamics:
    """The model of states that lead only to each other, numbered in the order given."""
    actions = dynamics.reward.shape[1]
    pairs = (states[:, None] * actions + np.arange(actions)).ravel()
    counts = dynamics.first[pairs + 1] - dynamics.first[pairs]
    first = np.append(np.uint32(0), np.cumsum(counts, dtype=np.uint32))
    outcomes = np.repeat(dynamics.first[pairs] - first[:-1], counts)
    outcomes += np.arange(first[-1], dtype=np.uint32)
    number = np.zeros(len(dynamics.reward), np.uint32)
    number[states] = np.arange(len(states))
    return Dynamics(
        frozen(first),
        frozen(number[dynamics.next_state[outcomes]]),
        frozen(dynamics.weight[outcomes]),
        frozen(dynamics.reward[states]),
    )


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

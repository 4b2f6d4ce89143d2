"""Playing the real environment, with its own generators, to see that the model allows all of it.

This is the last guard, against state or chance in some place that unfolding cannot look into.
"""

import math
import random
from collections.abc import Callable
from itertools import cycle

import numpy as np

from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.gym.simulators import GymSimulator
from rlcli.envs.unfold.nodes import NO_ROW
from rlcli.envs.unfold.stops import UNEXPLAINED, NoTable
from rlcli.exact.solver import optimum
from rlcli.mdp.model import MDP

_GAMMA = 0.99
_SEEDS = 3
_LONGEST_EPISODE = 400


def check_against_play(mdp: MDP, live: LiveEnv, limit: int | None, steps: int) -> None:
    """Episodes of the optimal policy take turns with random ones."""
    best, rng = optimum(mdp, _GAMMA, tolerance=1e-3).policy, random.Random("checks")

    def at_random(state: int) -> int:
        return int(rng.choice(np.flatnonzero(mdp.legal[state])))

    policies = cycle((lambda state: int(best[state]), at_random))
    for seed in range(_SEEDS):
        with GymSimulator(live) as simulator:
            simulator.seed(seed)
            left = steps // _SEEDS + 1
            while left > 0:
                longest = min(left, _LONGEST_EPISODE)
                left -= _episode(mdp, simulator, next(policies), limit, longest) + 1


def _episode(
    mdp: MDP, simulator: GymSimulator, policy: Callable[[int], int], limit: int | None, longest: int
) -> int:
    """Play one episode and give its length. Some state of the model must explain every step."""
    possible = np.flatnonzero((mdp.row_of == simulator.reset()) & (mdp.start > 0)).tolist()
    for step in range(1, longest + 1):
        if not possible:
            break
        action, simulator.state = policy(possible[0]), NO_ROW
        row, reward, _, terminated, truncated, _, _ = simulator.step(action)
        pairs = (state * mdp.n_actions + action for state in possible)
        possible = sorted(
            {
                mdp.next_state.item(outcome)
                for pair in pairs
                for outcome in range(mdp.first.item(pair), mdp.first.item(pair + 1))
                if row in (NO_ROW, mdp.row_of.item(mdp.next_state.item(outcome)))
                and math.isclose(mdp.reward.item(outcome), reward, rel_tol=1e-6)
                and mdp.terminated.item(outcome) == terminated
            }
        )
        if not terminated and truncated != (step == limit):
            possible = []
        if terminated or truncated:
            break
    if not possible:
        raise NoTable(UNEXPLAINED)
    return step

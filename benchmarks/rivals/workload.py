"""The two jobs that every rival does: ε-greedy Q-learning, on many seeds.

Ties are broken at random, except by the Gymnasium loop, which takes `argmax` as tutorials do.

Run a rival as `python benchmarks/rivals/NAME.py cliff|taxi SEEDS`. It prints one line of JSON.
"""

import json
import sys
from typing import NamedTuple

import gymnasium
import numpy as np

EPSILON = 0.1
MAX_STEPS = 200


class Workload(NamedTuple):
    env: str
    alpha: float
    gamma: float
    episodes: int

    def tables(self):
        """Next state, reward and end for each (state, action), then the start states."""
        env = gymnasium.make(self.env).unwrapped
        outcomes = np.array([[row[0][1:] for row in state.values()] for state in env.P.values()])
        return outcomes.astype(np.int32), np.flatnonzero(env.initial_state_distrib).astype(np.int32)


WORKLOADS = {
    "cliff": Workload("CliffWalking-v1", alpha=0.5, gamma=0.95, episodes=500),
    "taxi": Workload("Taxi-v4", alpha=0.1, gamma=0.99, episodes=5000),
}


def from_arguments():
    return WORKLOADS[sys.argv[1]], int(sys.argv[2])


def report(steps, seconds, returns):
    final = float(np.asarray(returns)[:, -100:].mean())
    print(json.dumps({"rate": int(steps) / seconds, "final_return": final}))

"""rlberry's UCBVI or PSRL on RiverSwim. It prints steps a CPU second and the mean return.

Run it with the Python of another environment, which has rlberry 0.6.0 and Numba. That release is
the last on PyPI that holds both agents.
"""

import json
import sys
import time

import numpy as np
from rlberry.agents.psrl import PSRLAgent
from rlberry.agents.ucbvi import UCBVIAgent
from rlberry.envs.finite import FiniteMDP

name, (size, horizon, episodes) = sys.argv[1], map(int, sys.argv[2:])
states = np.arange(size)
moves, rewards = np.zeros((size, 2, size)), np.zeros((size, 2))
moves[states, 0, np.maximum(states - 1, 0)] = 1
moves[:, 1] = 0.05 * np.eye(size, k=-1) + 0.6 * np.eye(size) + 0.35 * np.eye(size, k=1)
moves[0, 1, :2], moves[-1, 1, -2:] = (0.4, 0.6), (0.4, 0.6)
rewards[0, 0], rewards[-1, 1] = 0.005, 1


def learner():
    kind = {"ucbvi": UCBVIAgent, "psrl": PSRLAgent}[name]
    agent = kind(FiniteMDP(rewards, moves), gamma=1.0, horizon=horizon, seeder=0)
    agent.set_writer(None)  # Its log of each episode is not part of the learning.
    return agent


learner().fit(2)  # Numba compiles its backward induction.
agent, began = learner(), time.process_time()
returns = [agent._run_episode() for _ in range(episodes)]
rate = episodes * horizon / (time.process_time() - began)
print(json.dumps({"rate": rate, "train_return": float(np.mean(returns))}))

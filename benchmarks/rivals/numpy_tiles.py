"""SARSA with eight tilings on Gymnasium's mountain car, with the tilings as one NumPy array.

Run it as `python benchmarks/rivals/numpy_tiles.py SEEDS`. It prints one line of JSON.
"""

import json
import sys
import time

import gymnasium
import numpy as np

ALPHA, EPISODES, TILINGS, BINS = 0.5, 500, 8, 8
SHIFTS = np.outer(np.arange(TILINGS), [1, 3]) % TILINGS / TILINGS
FIRST_TILES, STRIDES = np.arange(TILINGS) * (BINS + 1) ** 2, np.array([BINS + 1, 1])

env = gymnasium.make("MountainCar-v0", max_episode_steps=100_000)
low, high = env.observation_space.low, env.observation_space.high
scale = BINS / (high - low)


def look(observation, weights, rng):
    """The tiles, a best action and its value."""
    tiles = FIRST_TILES + ((observation - low) * scale + SHIFTS).astype(int) @ STRIDES
    values = weights[tiles].sum(axis=0).tolist()
    best = [action for action, value in enumerate(values) if value == max(values)]
    action = best[rng.integers(len(best))] if best[1:] else best[0]
    return tiles, action, values[action]


lengths, began = np.zeros((int(sys.argv[1]), EPISODES)), time.process_time()
for seed in range(len(lengths)):
    rng, weights = np.random.default_rng(seed), np.zeros((TILINGS * (BINS + 1) ** 2, 3))
    for episode in range(EPISODES):
        tiles, action, _ = look(env.reset(seed=None if episode else seed)[0], weights, rng)
        is_over = False
        while not is_over:
            observation, reward, is_over, _, _ = env.step(action)
            next_tiles, next_action, future = look(observation, weights, rng)
            error = reward + (0 if is_over else future) - weights[tiles, action].sum()
            weights[tiles, action] += ALPHA / TILINGS * error
            tiles, action = next_tiles, next_action
            lengths[seed, episode] += 1
print(json.dumps({"rate": lengths.sum() / (time.process_time() - began), "length": lengths.mean()}))

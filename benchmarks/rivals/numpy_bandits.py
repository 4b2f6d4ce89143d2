"""The 10-armed testbed for three values of ε, with all seeds in step as NumPy arrays."""

import json
import sys

import numpy as np

ARMS, PULLS = 10, 1000

seeds, rng, rewards = int(sys.argv[1]), np.random.default_rng(0), {}
means = rng.standard_normal((seeds, ARMS))
best, offset = means.argmax(axis=1), np.arange(seeds) * ARMS
for epsilon in (0, 0.01, 0.1):
    q, tries = np.zeros((seeds, ARMS)), np.zeros(seeds * ARMS)
    flat_q, curves = q.ravel(), np.empty((PULLS, 2))
    for pull in range(PULLS):
        # The arms are in random order, so the first of the best is as good as any of them.
        arm = np.where(
            rng.random(seeds) < epsilon, rng.integers(ARMS, size=seeds), q.argmax(axis=1)
        )
        cell = offset + arm
        reward = means.take(cell) + rng.standard_normal(seeds)
        tries[cell] = count = tries.take(cell) + 1
        old = flat_q.take(cell)
        flat_q[cell] = old + (reward - old) / count
        curves[pull] = reward.mean(), (arm == best).mean()
    rewards[epsilon] = curves[:, 0].mean()
print(json.dumps(rewards))

"""The loop that tutorials teach: one seed after another, through Gymnasium's `step`."""

import time

import gymnasium
import numpy as np
from workload import EPSILON, MAX_STEPS, from_arguments, report

work, seeds = from_arguments()
env = gymnasium.make(work.env, max_episode_steps=MAX_STEPS)
returns = np.zeros((seeds, work.episodes))
steps, began = 0, time.process_time()
for seed in range(seeds):
    rng = np.random.default_rng(seed)
    q = np.zeros((env.observation_space.n, env.action_space.n))
    for episode in range(work.episodes):
        state, _ = env.reset(seed=None if episode else seed)
        earned, over = 0.0, False
        while not over:
            action = int(rng.integers(q.shape[1]) if rng.random() < EPSILON else q[state].argmax())
            next_state, reward, terminated, truncated, _ = env.step(action)
            future = 0.0 if terminated else q[next_state].max()
            q[state, action] += work.alpha * (reward + work.gamma * future - q[state, action])
            state, over = next_state, terminated or truncated
            earned += reward
            steps += 1
        returns[seed, episode] = earned
report(steps, time.process_time() - began, returns)

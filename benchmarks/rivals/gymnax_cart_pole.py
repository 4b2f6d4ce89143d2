"""Q-learning on gymnax's CartPole in 420 cells, with `vmap` over seeds, in float32.

Run it as `python benchmarks/rivals/gymnax_cart_pole.py SEEDS STEPS`. It prints one line of JSON.
"""

import json
import sys
import time

import gymnax
import jax
import jax.numpy as jnp

ALPHA, GAMMA, EPSILON = 0.1, 0.99, 0.1
BINS, HIGH = (1, 5, 12, 7), jnp.array([4.8, 1.5, 0.21, 2.0])

seeds, steps = map(int, sys.argv[1:])
env, rules = gymnax.make("CartPole-v1")


def cell_of(observation):
    places = ((observation / HIGH + 1) / 2 * jnp.array(BINS)).astype(int)
    return jnp.ravel_multi_index(tuple(places), BINS, mode="clip")


def learn(carried, drawn):
    (q, physics, cell, episodes), (key, (for_epsilon, for_action)) = carried, drawn
    left, right = q[cell]
    at_random = (for_epsilon < EPSILON) | (left == right)
    action = jnp.where(at_random, for_action < 0.5, right > left).astype(int)
    observation, physics, reward, is_over, *_ = env.step(key, physics, action, rules)
    next_cell = cell_of(observation)
    target = reward + jnp.where(is_over, 0, GAMMA * q[next_cell].max())
    q = q.at[cell, action].add(ALPHA * (target - jnp.where(action, right, left)))
    return (q, physics, next_cell, episodes + is_over), None


def episodes_of(key):
    for_reset, for_steps, for_agent = jax.random.split(key, 3)
    observation, physics = env.reset(for_reset, rules)
    draws = jax.random.split(for_steps, steps), jax.random.uniform(for_agent, (steps, 2))
    first = jnp.zeros((420, 2)), physics, cell_of(observation), 0
    return jax.lax.scan(learn, first, draws)[0][-1]


keys = jax.random.split(jax.random.key(0), seeds)
compiled = jax.jit(jax.vmap(episodes_of)).lower(keys).compile()
began = time.process_time()
episodes = compiled(keys).block_until_ready()
rate = seeds * steps / (time.process_time() - began)
print(json.dumps({"rate": rate, "length": steps / float(episodes.mean())}))

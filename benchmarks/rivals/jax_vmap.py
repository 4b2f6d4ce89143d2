"""One seed's learner, mapped over the seeds and compiled by JAX. The rate leaves compiling out.

With a third argument, it runs once to warm up before it is timed.
"""

import sys
import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
from workload import EPSILON, MAX_STEPS, from_arguments, report

BLOCK = 128  # steps between checks on whether all seeds are done
UNCHECKED = {"mode": "promise_in_bounds", "wrap_negative_indices": False}

work, seeds = from_arguments()
outcomes, starts = map(jnp.asarray, work.tables())
n_states, n_actions, _ = outcomes.shape
outcomes = outcomes.reshape(-1, 3)


class Learner(NamedTuple):
    q: jax.Array
    values: jax.Array  # the row of `state`; reading it in the next step would make XLA copy `q`
    state: jax.Array
    length: jax.Array
    episode: jax.Array
    earned: jax.Array


def look_up(array, index):
    return array.at[index].get(**UNCHECKED)


def choose(values, bits):
    """The low half of the bits says whether to explore, and the high half picks a candidate."""
    candidate = (values == values.max()) | ((bits & 0xFFFF) < round(EPSILON * 2**16))
    so_far = [candidate[0].astype(jnp.int32)]
    for action in range(1, n_actions):
        so_far.append(so_far[-1] + candidate[action])
    skip = ((bits >> 16).astype(jnp.int32) * so_far[-1]) >> 16
    return sum((count <= skip).astype(jnp.int32) for count in so_far[:-1])


def step(it, bits):
    action = choose(it.values, bits)
    next_state, reward, ended = look_up(outcomes, it.state * n_actions + action)
    target = reward + work.gamma * (1 - ended) * look_up(it.q, next_state).max()
    old, counts = look_up(it.values, action), it.episode < work.episodes
    q = it.q.at[it.state, action].set(old + counts * work.alpha * (target - old), **UNCHECKED)
    over, earned = (ended == 1) | (it.length == MAX_STEPS - 1), it.earned + reward
    restart = look_up(
        starts, ((bits * jnp.uint32(0x9E3779B1) >> 8) % len(starts)).astype(jnp.int32)
    )
    state = jnp.where(over, restart, next_state)
    after = Learner(
        q, look_up(q, state), state, ~over * (it.length + 1), it.episode + over, ~over * earned
    )
    return after, (jnp.where(over, it.episode, work.episodes), earned, counts)


@jax.vmap
def begin(key):
    zero, q = jnp.int32(0), jnp.zeros((n_states, n_actions))
    learner = Learner(q, q[0], jax.random.choice(key, starts), zero, zero, zero)
    return learner, jnp.zeros(work.episodes, jnp.int32), zero, key


@jax.vmap
def block(progress):
    learner, returns, steps, key = progress
    key, now = jax.random.split(key)
    learner, (episode, earned, counts) = jax.lax.scan(step, learner, jax.random.bits(now, (BLOCK,)))
    return learner, returns.at[episode].set(earned, mode="drop"), steps + counts.sum(), key


def train():
    first = begin(jax.random.split(jax.random.key(0), seeds))
    return jax.lax.while_loop(lambda it: (it[0].episode < work.episodes).any(), block, first)[:3]


compiled = jax.jit(train).lower().compile()
for _ in range(len(sys.argv) - 2):
    began = time.process_time()
    _, returns, steps = jax.block_until_ready(compiled())
    seconds = time.process_time() - began
report(sum(steps.tolist()), seconds, returns)

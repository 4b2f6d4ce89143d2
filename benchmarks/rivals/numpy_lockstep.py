"""All seeds in step with each other, as NumPy arrays."""

import math
import time

import numpy as np
from workload import EPSILON, MAX_STEPS, from_arguments, report

BLOCK = 200  # steps whose random numbers are drawn together

work, seeds = from_arguments()
outcomes, starts = work.tables()
n_states, n_actions, _ = outcomes.shape
leads_to, pays, ends = outcomes.reshape(-1, 3).T.astype(np.intp, order="C")
pays, ends = pays.astype(np.float32), ends.astype(bool)
discount = np.where(ends, 0, work.gamma).astype(np.float32)

# A set of candidate actions is a bit mask. `fair_pick[mask * sides + roll]` is any one of them.
sides = math.lcm(*range(1, n_actions + 1))
members = [[a for a in range(n_actions) if mask >> a & 1] or [0] for mask in range(2**n_actions)]
fair_pick = np.concatenate([np.resize(each, sides) for each in members])
bit_values = (sides * 2.0 ** np.arange(n_actions)).astype(np.float32)

began = time.process_time()
rng = np.random.default_rng(0)
q = np.zeros((n_actions, seeds * n_states), np.float32)
flat_q, alpha = q.ravel(), np.float32(work.alpha)
returns = np.zeros((seeds, work.episodes), np.float32)
active, state = np.arange(seeds), rng.choice(starts, seeds).astype(np.intp)
episode, earned = np.zeros(seeds, int), np.zeros(seeds, np.float32)
deadline, now, steps = np.full(seeds, MAX_STEPS), 0, 0
while len(active):
    shape, offset = (BLOCK, len(active)), active * n_states
    draws = rng.random(shape) < EPSILON, rng.integers(sides, size=shape).astype(np.float32)
    overs, totals = np.empty(shape, bool), np.empty(shape, np.float32)
    for explore, roll, restart, over, total in zip(
        *draws, rng.choice(starts, shape), overs, totals, strict=True
    ):
        here = offset + state
        values = q.take(here, axis=1)
        candidates = (values == np.maximum.reduce(values)) | explore
        action = fair_pick.take((bit_values.dot(candidates) + roll).astype(np.intp))
        pair, cell = state * n_actions + action, action * q.shape[1] + here
        state, reward, old = leads_to.take(pair), pays.take(pair), flat_q.take(cell)
        future = np.maximum.reduce(q.take(offset + state, axis=1))
        flat_q[cell] = old + alpha * (reward + discount.take(pair) * future - old)
        now += 1
        earned += reward
        total[:] = earned
        np.logical_or(ends.take(pair), deadline == now, out=over)
        for array, fresh in ((state, restart), (earned, 0), (deadline, now + MAX_STEPS)):
            np.putmask(array, over, fresh)
    number = episode + overs.cumsum(axis=0) - overs
    counts = number < work.episodes
    when, who = np.nonzero(overs & counts)
    returns[active[who], number[when, who]] = totals[when, who]
    steps, episode = steps + counts.sum(), episode + overs.sum(axis=0)
    going = episode < work.episodes
    active, state, episode, earned, deadline = (
        a[going] for a in (active, state, episode, earned, deadline)
    )
report(steps, time.process_time() - began, returns)

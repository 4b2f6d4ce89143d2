"""The best return within a step limit, on a model too large to sweep once for each step.

Where every step has a cost and the limit is ample, the limit changes nothing. The best return is
then that of the shortest stochastic path, which can be found outwards from the endings.
"""

import math

import numpy as np

from rlcli.exact import graph
from rlcli.exact.bellman import Dynamics, Sweeper, dot
from rlcli.exact.reach import part_of, steps_from
from rlcli.mdp.model import MDP, Flags, Floats, Ints

_ACCURACY = 1e-9  # as a share of the largest value
_CUT_OFF = 1e-12  # the chance that may be left of being cut off
_CHECKS = 10


def best_return(
    mdp: MDP, dynamics: Dynamics, start: Floats, steps: int, most_sweeps: int
) -> float | None:
    """None unless the error is proved small, and the best policy all but sure to end in time."""
    cost = -float(mdp.reward.max(initial=-np.inf, where=~mdp.terminated))
    if not 0 < cost < np.inf:
        return None
    in_reach = np.isfinite(steps_from(dynamics, start > 0))
    layers = graph.steps_to_end(dynamics, dynamics.reward > -np.inf)[in_reach]
    if not layers.max() < steps:
        return None
    states, values = np.flatnonzero(in_reach)[np.argsort(layers, stable=True)], np.zeros(len(start))
    ends = np.bincount(layers.astype(int)).cumsum()
    if (found := _outwards(part_of(dynamics, states), ends, cost, most_sweeps)) is None:
        return None
    values[states] = found
    # An episode that is cut off has paid for every step, far more than the start's value foretold.
    # The excess is a sum of surprises with a mean of 0, so Azuma and Hoeffding bound its chance.
    excess = cost * steps + values[start > 0].min() - max(values.max(), 0)
    spread = steps * _largest_surprise(mdp, values, in_reach) ** 2
    is_ample = excess > 0 and 2 * excess**2 >= -math.log(_CUT_OFF) * spread
    return float(dot(start, values)) if is_ample else None


def _outwards(model: Dynamics, ends: Ints, cost: float, most_sweeps: int) -> Floats | None:
    """Value iteration on a band of states that moves away from the endings, a layer at a time.

    States are in order of their distance, and layer n stops at `ends[n]`. States leave the band
    once they have settled, so each is swept some dozens of times, and not once for each layer.
    """
    size = len(model.reward)
    sweeper = Sweeper(model, 1.0, np.zeros(size), in_place=True)
    values, backups_left = sweeper.values, most_sweeps * size
    # A residual adds up over the steps, of which there are at most about value / cost.
    residual = _ACCURACY * cost / 2
    tail, edges = 0, [0, *ends.tolist(), size]
    for layer in range(1, backups_left):
        last, head, ahead = (edges[min(layer + n, len(edges) - 1)] for n in (-1, 0, 1))
        before = values[tail:head].copy()
        sweeper.improve_only(tail, head)
        backups_left -= head - tail
        unsettled = np.abs(values[tail:head] - before) > residual / 4
        tail += int(unsettled.argmax()) if unsettled.any() else head - tail
        if head < size:  # A guess for the next two layers, which errs low.
            beyond = edges[min(layer + 2, len(edges) - 1)]
            values[head:ahead] = values[ahead:beyond] = values[last:head].min() - 2 * cost
        if tail == size or backups_left < 0:
            break
    for _ in range(_CHECKS if tail == size else 0):
        low, high = sweeper.improve_only(0, size)
        if max(-low, high) <= residual:
            return values
    return None


def _largest_surprise(mdp: MDP, values: Floats, in_reach: Flags) -> float:
    """The most by which two outcomes of one action differ in worth."""
    worth = mdp.reward + np.where(mdp.terminated, 0.0, values[mdp.next_state])
    firsts = mdp.first[:-1][mdp.legal.ravel()]
    ranges = np.maximum.reduceat(worth, firsts) - np.minimum.reduceat(worth, firsts)
    return float(ranges[np.repeat(in_reach, mdp.legal.sum(axis=1))].max())

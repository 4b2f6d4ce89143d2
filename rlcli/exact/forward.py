"""Expected sums under fixed policies, found by pushing the start distribution forward.

Only states that hold probability are touched, so a 13-step path costs 13 steps on any size of map.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.exact.bellman import Dynamics
from rlcli.jit import frozen, index, inline, kernel
from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.mdp.policy import Policy

Indices = NDArray[np.uint32]

_NEGLIGIBLE = 1e-18  # A smaller chance of being in a state is dropped.
_SAME = 1e-14  # as a share of a chance
_ROUNDING = 1e-12
_NOT_LISTED = 2**32 - 1


class Limits(NamedTuple):
    discount: float
    steps: int
    patience: int  # the most steps to take one by one; laps of a cycle are free
    settled: float = 0.0  # stop once the discounted probability of going on is no more than this
    too_much: float = np.inf  # stop once the first sum is more than this


class Sums(NamedTuple):
    sums: Floats  # [policy, kind of payment], discounted
    going: Floats  # the discounted probability of still going on
    all_counted: Flags  # whether it got to the last step


class _Policies(NamedTuple):
    """Policies as the kernel takes them. Either `choices` or `chances` is empty."""

    choices: Indices  # [policy, row]
    chances: Floats  # [policy, row, action]
    row_of: Indices  # [state]
    offsets: Indices  # [policy]: the first state of its instance
    starts: Indices  # within an instance
    start_chances: Floats


class _Chain(NamedTuple):
    """The part of one policy's Markov chain that its probability has reached so far.

    Its states, called nodes here, are numbered as they are met. So those that hold probability at
    one time lie together in memory, which on a large model matters more than the arithmetic.
    """

    sizes: Indices  # how many nodes there are, and how many moves
    state_of: Indices  # [node]
    node_of: Indices  # [state]; left over from another policy, unless `state_of` agrees
    first: Indices  # [node]: its moves are first:last
    last: Indices
    pays: Floats  # [node, kind of payment]
    target: Indices  # [move]
    chance: Floats  # [move]
    move_to: Indices  # [node]: the latest move that leads to it
    spreads: Floats  # [3, node]: the distributions at even steps, at odd steps, and at the mark

    @classmethod
    def room_for(cls, states: int, moves: int, kinds: int) -> "_Chain":
        """Memory that is never written to costs nothing."""
        state_of, node_of, first, last, move_to = np.empty((5, states), np.uint32)
        sizes, target = np.zeros(2, np.uint32), np.empty(moves, np.uint32)
        pays, chance, spreads = np.empty((states, kinds)), np.empty(moves), np.empty((3, states))
        return cls(sizes, state_of, node_of, first, last, pays, target, chance, move_to, spreads)


def expected_sums(
    dynamics: Dynamics, pays: Floats, policy: Policy, row_of: Ints, start: Floats, limits: Limits
) -> Sums:
    """For each of the policies, the sums of `pays[pair, kind]`. `start` is that of one instance."""
    starts, count, kinds = np.flatnonzero(start), len(policy), pays.shape[1]
    policies = _Policies(
        frozen(policy.table if policy.is_plain else np.empty((0, 0)), np.uint32),
        frozen(np.empty((0, 0, 0)) if policy.is_plain else policy.table, float),
        frozen(row_of.astype(np.int32, copy=False).view(np.uint32)),
        frozen(policy.blocks * len(start), np.uint32),
        frozen(starts, np.uint32),
        frozen(start[starts]),
    )
    chain = _Chain.room_for(len(dynamics.reward), len(dynamics.weight), kinds)
    found = Sums(np.zeros((count, kinds)), np.zeros(count), np.zeros(count, bool))
    _push(dynamics, frozen(pays), policies, limits, chain, np.zeros(kinds), np.empty(kinds), found)
    return found


@inline
def _node(chain: _Chain, state: int) -> int:
    """The node of a state, which is added if it is new."""
    node = chain.node_of[state]
    if node >= chain.sizes[0] or chain.state_of[node] != state:
        node = chain.sizes[0]
        chain.sizes[0] += 1
        chain.state_of[node], chain.node_of[state] = state, node
        chain.first[node] = chain.move_to[node] = _NOT_LISTED
        chain.spreads[0, node] = chain.spreads[1, node] = 0.0
    return index(node)


@inline
def _list_moves(
    chain: _Chain, node: int, dynamics: Dynamics, pays: Floats, policies: _Policies, number: int
) -> None:
    """Work out what a node pays and where it leads, with one move for each next state."""
    state, actions = chain.state_of[node], dynamics.reward.shape[1]
    row, is_plain = policies.row_of[state], policies.choices.size > 0
    first = last = chain.sizes[1]
    for kind in range(pays.shape[1]):
        chain.pays[node, kind] = 0.0
    lowest = np.int64(policies.choices[number, row]) if is_plain else 0
    for action in range(lowest, lowest + 1 if is_plain else actions):
        pair = index(state * actions + action)
        taken = 1.0 if is_plain else policies.chances[number, row, action]
        for kind in range(pays.shape[1]):
            chain.pays[node, kind] += taken * pays[pair, kind]
        for outcome in range(dynamics.first[pair], dynamics.first[index(pair + 1)]):
            chance = taken * dynamics.weight[outcome]
            if chance > 0:
                target = _node(chain, dynamics.next_state[outcome])
                if not first <= chain.move_to[target] < last:
                    chain.move_to[target], chain.target[last], chain.chance[last] = last, target, 0
                    last = index(last + 1)
                chain.chance[chain.move_to[target]] += chance
    chain.first[node], chain.last[node], chain.sizes[1] = first, last, last


@kernel
def _push(
    dynamics: Dynamics,
    pays: Floats,
    policies: _Policies,
    limits: Limits,
    chain: _Chain,
    paid_now: Floats,
    sums_at_mark: Floats,
    results: Sums,
) -> None:
    for number in range(len(results.sums)):
        sums = results.sums[number]
        now, after, mark = chain.spreads[0], chain.spreads[1], chain.spreads[2]
        chain.sizes[0] = chain.sizes[1] = 0
        for place in range(len(policies.starts)):
            start = _node(chain, index(policies.starts[place] + policies.offsets[number]))
            now[start] = policies.start_chances[place]
        low, high = 0, len(policies.starts)  # Only these nodes hold probability.
        step, weight, going, laps_added = 0, 1.0, 1.0, False
        low_at_mark, high_at_mark, step_at_mark, weight_at_mark, going_at_mark = 0, 0, 0, 1.0, 1.0
        for _ in range(limits.patience):
            is_settled = weight * going <= limits.settled
            if step == limits.steps or is_settled or sums[0] > limits.too_much:
                break
            if step & (step - 1) == 0:  # Brent's way to find a cycle: look back to a power of two.
                low_at_mark, high_at_mark, step_at_mark = low, high, step
                weight_at_mark, going_at_mark = weight, going
                for node in range(index(low), index(high)):
                    mark[node] = now[node]
                for kind in range(len(sums)):
                    sums_at_mark[kind] = sums[kind]

            # Collect this step's payments, and pass each node's probability on.
            nodes = range(index(low), index(high))
            low, high, going = len(now), 0, 0.0
            for node in nodes:
                here, now[node] = now[node], 0.0
                if here > _NEGLIGIBLE:
                    if chain.first[node] == _NOT_LISTED:
                        _list_moves(chain, node, dynamics, pays, policies, number)
                    for kind in range(len(sums)):
                        paid_now[kind] += here * chain.pays[node, kind]
                    for move in range(chain.first[node], chain.last[node]):
                        target, share = chain.target[move], here * chain.chance[move]
                        after[target] += share
                        low, high, going = min(low, target), max(high, target + 1), going + share
            for kind in range(len(sums)):  # One by one, small payments would be rounded away.
                sums[kind], paid_now[kind] = sums[kind] + weight * paid_now[kind], 0.0
            now, after = after, now
            step, weight = step + 1, weight * limits.discount

            # Is this the distribution at the mark again, but for a share that has ended?
            kept = going / going_at_mark
            repeats = not laps_added and low == low_at_mark and high == high_at_mark
            for node in range(low, high if repeats else 0):
                if abs(now[node] - kept * mark[node]) > _SAME * now[node]:
                    repeats = False
                    break

            if repeats:  # Add all the whole laps that are left at once.
                laps_added = True
                lap = step - step_at_mark
                fade = weight / weight_at_mark * (1.0 if kept > 1 - _ROUNDING else kept)
                laps = (limits.steps - step) // lap
                fade_of_all = fade ** float(laps)
                faded_laps = float(laps) if fade == 1 else fade * (1 - fade_of_all) / (1 - fade)
                for kind in range(len(sums)):
                    sums[kind] += faded_laps * (sums[kind] - sums_at_mark[kind])
                step, weight = step + laps * lap, weight * fade_of_all
        results.going[number], results.all_counted[number] = weight * going, step == limits.steps

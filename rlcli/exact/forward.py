"""Expected sums under fixed policies, found by pushing the start distribution forward.

Only states that hold probability are touched, so a 13-step path costs 13 steps on any size of map.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.exact.bellman import Dynamics, pairs_of
from rlcli.exact.reach import part_of, steps_from
from rlcli.jit import frozen, inline, kernel
from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.mdp.policy import Policy

_NEGLIGIBLE = 1e-18
_ROUNDING = 1e-12
_LARGE = 50_000  # states
_FIRST_STEPS = 300  # on a large model, to see which policies are soon done


class Limits(NamedTuple):
    discount: float
    steps: int
    patience: int  # the most steps to take one by one; laps of a cycle are free
    settled: float = 0.0  # stop once the discounted probability of going on is no more than this
    too_much: float = np.inf  # stop once the first sum is more than this


class Spread(NamedTuple):
    """A distribution as a list of states and their probabilities."""

    states: NDArray[np.uint32]
    chances: Floats


class Rule(NamedTuple):
    """Policies as the kernel takes them. Either `choices` or `chances` is empty."""

    choices: NDArray[np.uint32]  # [policy, row]
    chances: Floats  # [policy, row, action]
    row_of: NDArray[np.int32]
    offsets: NDArray[np.uint32]  # [policy]: the first state of its instance


class Sums(NamedTuple):
    sums: Floats  # [policy, kind of gain], discounted
    going: Floats  # the discounted probability of still going on
    all_counted: Flags  # whether it got to the last step


def expected_sums(
    dynamics: Dynamics, gains: Floats, policy: Policy, row_of: Ints, start: Floats, limits: Limits
) -> Sums:
    """For each of the policies, the sums of `gains[pair]`. `start` is that of one instance."""
    if len(start) < _LARGE or not policy.is_plain or limits.patience <= _FIRST_STEPS:
        return _sums(dynamics, gains, policy, row_of, start, limits)
    found = _sums(dynamics, gains, policy, row_of, start, limits._replace(patience=_FIRST_STEPS))
    is_open = (found.going > limits.settled) & (found.sums[:, 0] <= limits.too_much)
    for number in np.flatnonzero(is_open & ~found.all_counted).tolist():
        own = _sums_on_own_states(dynamics, gains, policy[number], row_of, start, limits)
        for whole, part in zip(found, own, strict=True):
            whole[number] = part[0]
    return found


def _sums_on_own_states(
    dynamics: Dynamics, gains: Floats, policy: Policy, row_of: Ints, start: Floats, limits: Limits
) -> Sums:
    """A policy that wanders over a large model spends its time waiting for memory, unless its own
    states and actions are first copied out to lie together."""
    actions, everywhere = policy.choices[0, row_of].astype(np.int64), np.zeros(len(row_of))
    everywhere[int(policy.blocks[0]) * len(start) :][: len(start)] = start
    steps = steps_from(dynamics, everywhere > 0, actions[:, None] == np.arange(policy.n_actions))
    states = np.argsort(steps, stable=True)[: np.isfinite(steps).sum()]
    own_gains, one_row = gains[pairs_of(dynamics, actions)[states]], np.zeros(len(states), int)
    chain, follows = part_of(dynamics, states, actions), Policy.of_choices(0, 1)
    return _sums(chain, own_gains, follows, one_row, everywhere[states], limits)


def _sums(
    dynamics: Dynamics, gains: Floats, policy: Policy, row_of: Ints, start: Floats, limits: Limits
) -> Sums:
    starts, count, states = np.flatnonzero(start), len(policy), len(dynamics.reward)
    begin = Spread(frozen(starts, np.uint32), frozen(start[starts]))
    now, reached, mark = (
        Spread(np.empty(states + 1, np.uint32), np.empty(states)) for _ in range(3)
    )
    rule = Rule(
        frozen(policy.table if policy.is_plain else np.empty((0, 0)), np.uint32),
        frozen(np.empty((0, 0, 0)) if policy.is_plain else policy.table, float),
        frozen(row_of, np.int32),
        frozen(policy.blocks * len(start), np.uint32),
    )
    found = Sums(np.zeros((count, gains.shape[1])), np.zeros(count), np.zeros(count, bool))
    scratch = np.zeros(states), np.empty(gains.shape[1])
    _push(dynamics, frozen(gains), rule, begin, limits, now, reached, mark, *scratch, found)
    return found


@inline
def _copy(source: Spread, count: int, target: Spread) -> None:
    for place in range(count):
        target.states[place], target.chances[place] = source.states[place], source.chances[place]


@kernel
def _push(
    dynamics: Dynamics,
    gains: Floats,
    rule: Rule,
    begin: Spread,
    limits: Limits,
    now: Spread,
    reached: Spread,
    mark: Spread,
    arriving: Floats,
    sums_at_mark: Floats,
    results: Sums,
) -> None:
    actions, is_plain = dynamics.reward.shape[1], rule.choices.size > 0
    for number in range(len(results.sums)):
        sums, count = results.sums[number], len(begin.states)
        for place in range(count):
            now.states[place] = begin.states[place] + rule.offsets[number]
            now.chances[place] = begin.chances[place]
        step, weight, going, laps_added = 0, 1.0, 1.0, False
        count_at_mark, step_at_mark, weight_at_mark, going_at_mark = -1, 0, 1.0, 1.0
        for _ in range(limits.patience):
            if (
                step == limits.steps
                or weight * going <= limits.settled
                or sums[0] > limits.too_much
            ):
                break
            if step & (step - 1) == 0:  # Brent's way to find a cycle: look back to a power of two.
                _copy(now, count, mark)
                count_at_mark, step_at_mark = count, step
                weight_at_mark, going_at_mark = weight, going
                for column in range(len(sums)):
                    sums_at_mark[column] = sums[column]

            # Collect this step's gains, and pass each state's probability on.
            found = 0
            for place in range(count):
                state = now.states[place]
                row = np.uint32(rule.row_of[state])
                lowest = np.int64(rule.choices[number, row]) if is_plain else 0
                for action in range(lowest, lowest + 1 if is_plain else actions):
                    pair, chance = np.uint32(state * actions + action), now.chances[place]
                    chance *= 1.0 if is_plain else rule.chances[number, row, action]
                    for column in range(len(sums)):
                        sums[column] += weight * chance * gains[pair, column]
                    for outcome in range(dynamics.first[pair], dynamics.first[np.uint32(pair + 1)]):
                        share = chance * dynamics.weight[outcome]
                        target = dynamics.next_state[outcome]
                        # No branch here, since whether a state is new cannot be predicted.
                        share = share if share > _NEGLIGIBLE else 0.0
                        reached.states[found] = target
                        found += (arriving[target] == 0) & (share > 0)
                        arriving[target] += share
            step, weight = step + 1, weight * limits.discount

            going = 0.0
            for place in range(found):
                going += arriving[reached.states[place]]

            # Is this the distribution at the mark again, but for a share that has ended?
            kept, repeats = going / going_at_mark, found == count_at_mark
            for place in range(count_at_mark if repeats else 0):
                then = kept * mark.chances[place]
                if abs(arriving[mark.states[place]] - then) > 1e-14 * then:
                    repeats = False
                    break

            # What has arrived is where the next step begins.
            count = found
            for place in range(count):
                state = reached.states[place]
                now.states[place], now.chances[place] = state, arriving[state]
                arriving[state] = 0

            if repeats and not laps_added:  # Add all the whole laps that are left at once.
                laps_added = True
                lap = step - step_at_mark
                fade = weight / weight_at_mark * (1.0 if kept > 1 - _ROUNDING else kept)
                laps = (limits.steps - step) // lap
                fade_of_all = fade ** float(laps)
                faded_laps = float(laps) if fade == 1 else fade * (1 - fade_of_all) / (1 - fade)
                for column in range(len(sums)):
                    sums[column] += faded_laps * (sums[column] - sums_at_mark[column])
                step, weight = step + laps * lap, weight * fade_of_all
        results.going[number], results.all_counted[number] = weight * going, step == limits.steps

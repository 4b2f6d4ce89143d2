"""Expected sums under fixed policies, found by pushing the start distribution forward.

Only states that hold probability are touched, so a 13-step path costs 13 steps on any size of map.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.exact.bellman import Dynamics
from rlcli.jit import frozen, inline, kernel
from rlcli.model.mdp import Flags, Floats, Ints

_NEGLIGIBLE = 1e-18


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


def expected_sums(
    dynamics: Dynamics, gains: Floats, policies: Ints, row_of: Ints, start: Floats, limits: Limits
) -> tuple[Floats, Floats, Flags]:
    """For each policy, the discounted sums of `gains[pair]`, the discounted probability of still
    going on, and whether all the steps were counted."""
    starts = np.flatnonzero(start)
    begin = Spread(frozen(starts, np.uint32), frozen(start[starts]))
    now, reached, mark = (
        Spread(np.empty(len(start), np.uint32), np.empty(len(start))) for _ in range(3)
    )
    sums, left = np.zeros((len(policies), gains.shape[1])), np.zeros(len(policies))
    rule = frozen(policies, np.uint32), frozen(row_of, np.int32)
    work = np.zeros(len(start)), np.empty(gains.shape[1])
    finished = np.zeros(len(policies), bool)
    _push(
        dynamics,
        frozen(gains),
        *rule,
        begin,
        limits,
        now,
        reached,
        mark,
        *work,
        sums,
        left,
        finished,
    )
    return sums, left, finished


@inline
def _copy(source: Spread, count: int, target: Spread) -> None:
    for place in range(count):
        target.states[place], target.chances[place] = source.states[place], source.chances[place]


@kernel
def _push(
    dynamics: Dynamics,
    gains: Floats,
    policies: NDArray[np.uint32],
    row_of: NDArray[np.int32],
    begin: Spread,
    limits: Limits,
    now: Spread,
    reached: Spread,
    mark: Spread,
    arriving: Floats,
    sums_at_mark: Floats,
    all_sums: Floats,
    left: Floats,
    finished: Flags,
) -> None:
    actions = dynamics.reward.shape[1]
    for number in range(len(policies)):
        sums, count = all_sums[number], len(begin.states)
        for place in range(count):
            now.states[place], now.chances[place] = begin.states[place], begin.chances[place]
        step, weight, going, laps_added = 0, 1.0, 1.0, False
        count_at_mark, step_at_mark, weight_at_mark = -1, 0, 1.0
        for _ in range(limits.patience):
            if (
                step == limits.steps
                or weight * going <= limits.settled
                or sums[0] > limits.too_much
            ):
                break
            if step & (step - 1) == 0:  # Brent's way to find a cycle: look back to a power of two.
                _copy(now, count, mark)
                count_at_mark, step_at_mark, weight_at_mark = count, step, weight
                for column in range(len(sums)):
                    sums_at_mark[column] = sums[column]

            # Collect this step's gains, and pass each state's probability on.
            found = 0
            for place in range(count):
                state, chance = now.states[place], now.chances[place]
                pair = np.uint32(state * actions + policies[number, np.uint32(row_of[state])])
                for column in range(len(sums)):
                    sums[column] += weight * chance * gains[pair, column]
                for outcome in range(dynamics.first[pair], dynamics.first[np.uint32(pair + 1)]):
                    share, target = chance * dynamics.weight[outcome], dynamics.next_state[outcome]
                    if share > _NEGLIGIBLE:
                        if arriving[target] == 0:
                            reached.states[found] = target
                            found += 1
                        arriving[target] += share
            step, weight = step + 1, weight * limits.discount

            # Is the distribution the one at the mark again?
            repeats = found == count_at_mark
            for place in range(count_at_mark if repeats else 0):
                then = mark.chances[place]
                if abs(arriving[mark.states[place]] - then) > 1e-14 * then:
                    repeats = False
                    break

            # What has arrived is where the next step begins.
            count, going = found, 0.0
            for place in range(count):
                state = reached.states[place]
                now.states[place], now.chances[place] = state, arriving[state]
                going += arriving[state]
                arriving[state] = 0

            if repeats and not laps_added:  # Add all the whole laps that are left at once.
                laps_added = True
                lap = step - step_at_mark
                laps, fade = (limits.steps - step) // lap, weight / weight_at_mark
                fade_of_all = fade ** float(laps)
                faded_laps = float(laps) if fade == 1 else fade * (1 - fade_of_all) / (1 - fade)
                for column in range(len(sums)):
                    sums[column] += faded_laps * (sums[column] - sums_at_mark[column])
                step, weight = step + laps * lap, weight * fade_of_all
        left[number], finished[number] = weight * going, step == limits.steps

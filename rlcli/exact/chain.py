"""Where a Markov chain settles, and what it earns there and on the way.

The terms are those of Puterman's "Markov Decision Processes", chapters 8 and 9. An ending counts as
a last state that pays 0 for ever.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, vstack

from rlcli.exact import graph
from rlcli.exact.bellman import Dynamics, pairs_of
from rlcli.exact.linear import LinearSystem
from rlcli.mdp.model import MDP, Floats, Ints

_EPSILON = float(np.finfo(float).eps)
# Where a chain leaves some states too seldom for floats to tell, a leak of a rounding error's size
# keeps its equations from being singular.
_ONE = 1 + 4 * _EPSILON


class LongRun(NamedTuple):
    """From each state, n steps earn about n * gain + bias."""

    gain: Floats
    bias: Floats


class Chain:
    """The chain of a policy, given as an action for each state."""

    def __init__(self, dynamics: Dynamics, policy: Ints) -> None:
        pairs = pairs_of(dynamics, policy)
        self.reward = dynamics.reward.ravel()[pairs]
        self._moves = _with_ending(graph.matrix(dynamics)[pairs])
        classes = graph.recurrent_classes(self._moves)
        self._recurrent = np.flatnonzero(classes >= 0)
        self._transient = np.flatnonzero(classes < 0)
        # The first state of each class stands for it. Both are places among the recurrent states.
        _, self._heads, numbers = np.unique(
            classes[self._recurrent], return_index=True, return_inverse=True
        )
        self._head_of = self._heads[numbers]
        self._from_transient = self._moves[self._transient]
        can_end = len(self.reward) in self._from_transient.indices
        self._destinations = self._recurrent if can_end else self._recurrent[:-1]

    @classmethod
    def of(cls, chain: MDP, shaped: bool = False) -> "Chain":
        """From a model that `MDP.under` has left with one action."""
        return cls(Dynamics.of(chain, shaped), np.zeros(chain.n_states, int))

    @property
    def gain(self) -> Floats:
        """The reward a step in the long run, from each state."""
        return self._long_run.gain

    @property
    def bias(self) -> Floats:
        """The sum over all steps of the reward less the gain."""
        return self._long_run.bias

    @cached_property
    def total_reward(self) -> Floats:
        """The values at γ 1. Circling for nothing is worth 0, and any other circling gives NaN."""
        pays_for_ever = np.zeros(len(self.reward) + 1, bool)
        pays_for_ever[self._recurrent] = np.append(self.reward, 0)[self._recurrent] != 0
        endless = np.isfinite(graph.distances(self._moves.T, pays_for_ever))[:-1]
        total = self.long_run(np.where(endless, 0, self.reward)).bias
        return np.where(endless, np.nan, total)

    @cached_property
    def gain_error(self) -> Floats:
        """How far each state's `gain` may be from the truth, given what the equations miss by."""
        gain, bias, reward = (np.append(each, 0) for each in (*self._long_run, self.reward))
        missed = np.abs(reward + self._moves @ bias - bias - gain)
        missed += 4 * _EPSILON * (np.abs(bias) + np.abs(reward))
        error = np.full(len(gain), missed[self._recurrent].max())
        # Where the classes' gains differ, it matters which of them a transient state comes to.
        if spread := np.ptp(gain[self._destinations]):
            drift = np.abs(self._moves @ gain - gain).max() + 8 * _EPSILON * np.abs(gain).max()
            steps = np.abs(self._transient_system.solve(np.ones(len(self._transient))))
            error[self._transient] += np.minimum(drift * steps, spread)
        return error[:-1]

    @cached_property
    def _long_run(self) -> LongRun:
        return self.long_run(self.reward)

    def long_run(self, reward: Floats) -> LongRun:
        """The gain and bias if each state paid `reward`."""
        recurrent, transient = self._recurrent, self._transient
        reward = np.append(reward, 0)
        gain, bias = np.zeros((2, len(reward)))
        gain[recurrent], relative = self._within_classes(reward[recurrent])
        bias[recurrent] = relative - self._within_classes(relative)[0]

        # A transient state's gain is a mean of the classes' gains. Measuring those from the lowest
        # makes it exact where they are all the same.
        reached = self._destinations
        lowest, highest = gain[reached].min(), gain[reached].max()
        above = np.zeros(len(reward))
        above[reached] = gain[reached] - lowest
        mean_above = self._transient_system.solve(self._from_transient @ above)
        gain[transient] = lowest + mean_above.clip(0, highest - lowest)
        surplus = (reward - gain)[transient]
        bias[transient] = self._transient_system.solve(surplus + self._from_transient @ bias)
        return LongRun(gain[:-1], bias[:-1])

    def _within_classes(self, reward: Floats) -> tuple[Floats, Floats]:
        """For the recurrent states: the gain, and values relative to the head of their class."""
        relative = self._recurrent_system.solve(reward)
        gain = relative[self._head_of]
        relative[self._heads] = 0
        return gain, relative

    @cached_property
    def _recurrent_system(self) -> LinearSystem:
        """g + h = r + P h. A head's h is 0, which frees its column for the gain of its class."""
        size = len(self._recurrent)
        others = np.ones(size)
        others[self._heads] = 0
        gains = csr_array((np.ones(size), (np.arange(size), self._head_of)), (size, size))
        return LinearSystem(self._one_less_moves(self._recurrent) * others + gains)

    @cached_property
    def _transient_system(self) -> LinearSystem:
        """It gives the expected sum of a quantity until the transient states are left."""
        return LinearSystem(self._one_less_moves(self._transient))

    def _one_less_moves(self, states: Ints) -> Any:
        return _ONE * eye_array(len(states)) - self._moves[states][:, states]


def gain_from(chain: MDP, start: Floats) -> float:
    """The long-run reward a step of a model that `MDP.under` has left with one action."""
    return float((start * Chain.of(chain).gain).sum())


def _with_ending(moves: Any) -> Any:
    """The matrix [state, next state] with one more state, which every ending leads to."""
    states = moves.shape[0]
    ending = 1 - moves.sum(axis=1)
    ending[ending < graph.ROUNDING] = 0
    stay = csr_array(([1.0], ([0], [states])), (1, states + 1))
    whole = vstack([hstack([moves, csr_array(ending[:, None])]), stay], format="csr")
    whole.sum_duplicates()
    whole.eliminate_zeros()
    return whole

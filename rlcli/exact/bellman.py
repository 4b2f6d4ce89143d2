"""The Bellman backup, over the few arrays that it needs."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.jit import frozen, kernel, on_all_cores
from rlcli.mdp.model import MDP, Floats, Ints

_NO_Q = np.empty((0, 0))
_WORTH_THREADS = 200_000  # outcomes


class Dynamics(NamedTuple):
    """Where each pair leads if the episode goes on, and what it pays on average."""

    first: NDArray[np.uint32]
    next_state: NDArray[np.uint32]
    weight: Floats  # an outcome's probability, or 0 if it terminates
    reward: Floats  # [state, action]; -inf if illegal, and 0 in a state without actions

    @classmethod
    def of(cls, mdp: MDP, shaped: bool = False) -> "Dynamics":
        paid = mdp.reward + mdp.bonus if shaped and mdp.bonus is not None else mdp.reward
        return cls(
            frozen(mdp.first.astype(np.int32, copy=False).view(np.uint32)),
            frozen(mdp.next_state.astype(np.int32, copy=False).view(np.uint32)),
            frozen(np.where(mdp.terminated, 0.0, mdp.probability)),
            frozen(np.where(mdp.legal | ~mdp.acting[:, None], mdp.expected(paid), -np.inf)),
        )

    @property
    def n_pairs(self) -> int:
        """How many pairs are legal, and so how many backups a sweep makes."""
        return int(np.count_nonzero(self.first[1:] > self.first[:-1]))

    @property
    def n_acting(self) -> int:
        """How many states have actions."""
        return int(np.count_nonzero(np.diff(self.first[:: self.reward.shape[1]])))

    @property
    def largest_reward(self) -> float:
        """In size."""
        return float(np.abs(self.reward).max(initial=0, where=self.reward > -np.inf))

    def paying(self, reward: Floats) -> "Dynamics":
        return self._replace(reward=frozen(np.where(self.reward > -np.inf, reward, -np.inf)))


class Sweeper:
    """Values, and sweeps of backups over them. A sweep returns its lowest and highest change.

    In place, later states see the new values of earlier ones, and sweeps alternate in direction so
    that news crosses a map whichever side its goal is on.
    """

    def __init__(
        self, dynamics: Dynamics, gamma: float, values: Floats, in_place: bool = False
    ) -> None:
        self.values = values
        self.policy = np.zeros(len(values), np.uint32)
        self._spare = values if in_place else np.empty(len(values))
        self._flow, self._gamma = dynamics, float(gamma)
        self._backwards = False
        arguments = dynamics, self._gamma, values, values, self.policy, _NO_Q, True, 0, 0
        self._kernel = _sweep.prepared(*arguments)

    def improve(self, q: Floats = _NO_Q) -> tuple[float, float]:
        """Take the best action in each state, and note it in `policy`. Fills in `q`, if given."""
        return self._sweep(self._flow, self.policy, q)

    def evaluations(self) -> Iterator[tuple[float, float]]:
        """Sweeps of the actions in `policy`, copied out so that they lie together in memory."""
        chain, choices = self._room
        _copy_out.prepared(self._flow, self.policy, chain)(self._flow, self.policy, chain)
        chain = Dynamics(
            frozen(chain.first),
            frozen(chain.next_state),
            frozen(chain.weight),
            frozen(chain.reward),
        )
        while True:
            yield self._sweep(chain, choices, _NO_Q)

    @cached_property
    def _room(self) -> tuple[Dynamics, NDArray[np.uint32]]:
        states, dynamics = len(self.values), self._flow
        outcomes = np.empty_like(dynamics.next_state), np.empty_like(dynamics.weight)
        return Dynamics(
            np.zeros(states + 1, np.uint32), *outcomes, np.empty((states, 1))
        ), self.policy.copy()

    def _sweep(
        self, dynamics: Dynamics, policy: NDArray[np.uint32], q: Floats
    ) -> tuple[float, float]:
        source, target = self.values, self._spare
        self._backwards = source is target and not self._backwards
        self.values, self._spare = target, source
        arguments = dynamics, self._gamma, source, target, policy, q, self._backwards
        if source is target or dynamics.first[-1] < _WORTH_THREADS:
            return self._kernel(*arguments, 0, len(source))
        lows, highs = zip(
            *on_all_cores(partial(self._kernel, *arguments), len(source)), strict=True
        )
        return min(lows), max(highs)


@kernel
def _sweep(
    dynamics: Dynamics,
    gamma: float,
    source: Floats,
    target: Floats,
    policy: NDArray[np.uint32],
    q: Floats,
    backwards: bool,
    begin: int,
    end: int,
) -> tuple[float, float]:
    first, next_state, weight, reward = dynamics
    actions = reward.shape[1]
    low, high = np.inf, -np.inf
    for count in range(end - begin):
        state = np.uint32(end - 1 - count if backwards else begin + count)
        best, choice = -np.inf, 0
        for action in range(actions):
            pair = np.uint32(state * actions + action)
            future = 0.0
            for outcome in range(first[pair], first[np.uint32(pair + 1)]):
                future += weight[outcome] * source[next_state[outcome]]
            value = reward[state, action] + gamma * future
            if q.size:
                q[state, action] = value
            choice = action if value > best else choice
            best = value if value > best else best
        change = best - source[state]
        low, high = change if change < low else low, change if change > high else high
        target[state], policy[state] = best, choice
    return low, high


@kernel
def _copy_out(dynamics: Dynamics, policy: NDArray[np.uint32], chain: Dynamics) -> None:
    end = np.uint32(0)
    for state in range(len(policy)):
        pair = np.uint32(state * dynamics.reward.shape[1] + policy[state])
        for outcome in range(dynamics.first[pair], dynamics.first[np.uint32(pair + 1)]):
            chain.next_state[end], chain.weight[end] = (
                dynamics.next_state[outcome],
                dynamics.weight[outcome],
            )
            end = np.uint32(end + 1)
        chain.first[state + 1], chain.reward[state, 0] = end, dynamics.reward[state, policy[state]]


def action_values(dynamics: Dynamics, values: Floats, gamma: float) -> tuple[Floats, Floats, Ints]:
    """One step ahead of `values`: Q, its row maxima, and the first action that has each."""
    q, sweeper = np.empty(dynamics.reward.shape), Sweeper(dynamics, gamma, np.array(values))
    sweeper.improve(q)
    return q, sweeper.values, sweeper.policy.astype(np.int64)


def pairs_of(dynamics: Dynamics, policy: Ints) -> Ints:
    return np.arange(0, dynamics.reward.size, dynamics.reward.shape[1]) + policy


def look_ahead(dynamics: Dynamics, gamma: float, steps: int) -> tuple[Floats, list[float]]:
    """The best values with `steps` steps left, and each sweep's largest change.

    It stops early if the values have settled, since more steps would then change nothing.
    """
    sweeper = Sweeper(dynamics, gamma, np.zeros(len(dynamics.reward)))
    residuals: list[float] = []
    for _ in range(steps):
        low, high = sweeper.improve()
        residuals.append(max(-low, high))
        if residuals[-1] <= 1e-14 * residuals[0]:
            break
    return sweeper.values, residuals

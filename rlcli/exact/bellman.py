"""The Bellman backup, over the few arrays that it needs."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from rlcli.jit import frozen, index, inline, kernel, on_all_cores
from rlcli.mdp.model import MDP, Floats, Ints

NO_Q = np.empty((0, 0))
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
        """In absolute value."""
        return float(np.abs(self.reward).max(initial=0, where=self.reward > -np.inf))

    def paying(self, reward: Floats) -> "Dynamics":
        """The same moves, with other rewards."""
        return self._replace(reward=frozen(np.where(self.reward > -np.inf, reward, -np.inf)))


class _Chosen(NamedTuple):
    """The outcomes of one action in each state, copied out so that they lie together in memory."""

    action: NDArray[np.uint32]
    first: NDArray[np.uint32]
    next_state: NDArray[np.uint32]
    discounted: Floats  # γ times an outcome's weight
    reward: Floats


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
        self._dynamics, self._gamma = dynamics, float(gamma)
        self._backwards = False
        self._loaded: dict[Any, Callable[..., Any]] = {}

    def improve(self, q: Floats = NO_Q) -> tuple[float, float]:
        """Take the best action in each state, and note it in `policy`. Fills in `q`, if given."""
        return self._sweep(_improve, self._dynamics, self._gamma, self.policy, q)

    def improve_only(self, begin: int, end: int) -> tuple[float, float]:
        """The same for a stretch of the states, in place and in their order."""
        backup = _improve, self._dynamics, self._gamma, self.policy, NO_Q, self.values, self.values
        return cast(tuple[float, float], self._call(*backup, False, begin, end))

    def evaluations(self) -> Iterator[tuple[float, float]]:
        """Sweeps of the actions in `policy`."""
        self._call(_copy_out, self._dynamics, self._gamma, self.policy, self._chosen)
        while True:
            yield self._sweep(_evaluate, self._chosen)

    @cached_property
    def _chosen(self) -> _Chosen:
        states, actions = self._dynamics.reward.shape
        return _Chosen(
            np.full(states, actions, np.uint32),  # No state has that action, so all get copied.
            np.zeros(states + 1, np.uint32),
            np.empty_like(self._dynamics.next_state),
            np.empty_like(self._dynamics.weight),
            np.empty(states),
        )

    def _sweep(self, backup: Any, outcomes: Dynamics | _Chosen, *more: Any) -> tuple[float, float]:
        source, target = self.values, self._spare
        self._backwards = source is target and not self._backwards
        self.values, self._spare = target, source
        stretch = partial(self._call, backup, outcomes, *more, source, target, self._backwards)
        if source is target or outcomes.first[-1] < _WORTH_THREADS:
            return cast(tuple[float, float], stretch(0, len(source)))
        lows, highs = zip(*on_all_cores(stretch, len(source)), strict=True)
        return min(lows), max(highs)

    def _call(self, function: Any, *arguments: Any) -> Any:
        """Call a kernel. Finding its machine code takes longer than a small sweep: do it once."""
        if function not in self._loaded:
            self._loaded[function] = function.prepared(*arguments)
        return self._loaded[function](*arguments)


@inline
def backup(dynamics: Dynamics, state: int, action: int, gamma: float, values: Floats) -> Any:
    """r(s, a) + γ Σ P(s′|s, a) V(s′)"""
    first, next_state, weight, reward = dynamics
    pair, future = np.uint32(state * reward.shape[1] + action), 0.0
    for outcome in range(first[pair], first[np.uint32(pair + 1)]):
        future += weight[outcome] * values[next_state[outcome]]
    return reward[state, action] + gamma * future


@kernel
def _improve(
    dynamics: Dynamics,
    gamma: float,
    policy: NDArray[np.uint32],
    q: Floats,
    source: Floats,
    target: Floats,
    backwards: bool,
    begin: int,
    end: int,
) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for count in range(end - begin):
        state = index(end - 1 - count if backwards else begin + count)
        best, choice = -np.inf, 0
        for action in range(dynamics.reward.shape[1]):
            value = backup(dynamics, state, action, gamma, source)
            if q.size:
                q[state, action] = value
            choice = action if value > best else choice
            best = value if value > best else best
        change = best - source[state]
        low, high = change if change < low else low, change if change > high else high
        target[state], policy[state] = best, choice
    return low, high


@kernel
def _evaluate(
    chosen: _Chosen, source: Floats, target: Floats, backwards: bool, begin: int, end: int
) -> tuple[float, float]:
    _, first, next_state, discounted, reward = chosen
    low, high = np.inf, -np.inf
    for count in range(end - begin):
        state = np.uint32(end - 1 - count if backwards else begin + count)
        value = reward[state]
        for outcome in range(first[state], first[np.uint32(state + 1)]):
            value += discounted[outcome] * source[next_state[outcome]]
        change = value - source[state]
        low, high = change if change < low else low, change if change > high else high
        target[state] = value
    return low, high


@kernel
def _copy_out(
    dynamics: Dynamics, gamma: float, policy: NDArray[np.uint32], chosen: _Chosen
) -> None:
    moved = False  # whether this state's outcomes begin elsewhere than they did
    for state in range(len(policy)):
        action = policy[state]
        if action == chosen.action[state] and not moved:
            continue
        pair, end = np.uint32(state * dynamics.reward.shape[1] + action), chosen.first[state]
        for outcome in range(dynamics.first[pair], dynamics.first[np.uint32(pair + 1)]):
            chosen.next_state[end] = dynamics.next_state[outcome]
            chosen.discounted[end] = gamma * dynamics.weight[outcome]
            end = np.uint32(end + 1)
        moved = end != chosen.first[state + 1]
        chosen.first[state + 1], chosen.action[state] = end, action
        chosen.reward[state] = dynamics.reward[state, action]


def action_values(dynamics: Dynamics, values: Floats, gamma: float) -> tuple[Floats, Floats, Ints]:
    """One step ahead of `values`: Q, its row maxima, and the first action that has each."""
    q, sweeper = np.empty(dynamics.reward.shape), Sweeper(dynamics, gamma, np.array(values))
    sweeper.improve(q)
    return q, sweeper.values, sweeper.policy.astype(np.int64)


def dot(a: Floats, b: Floats) -> Any:
    """Not `@`. BLAS keeps its idle threads spinning, and its last bits depend on their number."""
    return np.einsum("i,i", a, b)


def pairs_of(dynamics: Dynamics, policy: Ints) -> Ints:
    """[state]: the number of the (state, action) that the policy takes."""
    return np.arange(0, dynamics.reward.size, dynamics.reward.shape[1]) + policy

"""The Bellman backup, over the few arrays that it needs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.jit import frozen, kernel
from rlcli.mdp import MDP, Floats, Ints


class Flow(NamedTuple):
    """Where each pair leads if the episode goes on, and what it pays on average."""

    first: NDArray[np.uint32]
    next_state: NDArray[np.uint32]
    weight: Floats  # an outcome's probability, or 0 if it terminates
    reward: Floats  # [state, action]; -inf if illegal, and 0 in a state without actions

    @classmethod
    def of(cls, mdp: MDP, shaped: bool = False) -> "Flow":
        paid = mdp.reward + mdp.bonus if shaped and mdp.bonus is not None else mdp.reward
        return cls(
            frozen(mdp.first.astype(np.int32, copy=False).view(np.uint32)),
            frozen(mdp.next_state.astype(np.int32, copy=False).view(np.uint32)),
            frozen(np.where(mdp.terminated, 0.0, mdp.probability)),
            frozen(np.where(mdp.legal | ~mdp.acting[:, None], mdp.expected(paid), -np.inf)),
        )

    def paying(self, reward: Floats) -> "Flow":
        return self._replace(reward=frozen(np.where(self.reward > -np.inf, reward, -np.inf)))


@kernel
def sweep(
    flow: Flow,
    gamma: float,
    source: Floats,
    target: Floats,
    policy: NDArray[np.uint32],
    improve: bool,
    backwards: bool,
) -> tuple[float, float]:
    """Back up every state once, and return the lowest and highest change.

    With `improve`, each state takes its best action and notes it in `policy`; without, it takes the
    one noted. If `source` is `target`, later states see the new values of earlier ones.
    """
    first, next_state, weight, reward = flow
    states, actions = reward.shape
    low, high = np.inf, -np.inf
    for count in range(states):
        state = np.uint32(states - 1 - count if backwards else count)
        action = np.uint32(0) if improve else policy[state]
        stop = np.uint32(actions if improve else action + 1)
        best, choice = -np.inf, action
        while action < stop:
            pair = np.uint32(state * actions + action)
            future = 0.0
            for outcome in range(first[pair], first[np.uint32(pair + 1)]):
                future += weight[outcome] * source[next_state[outcome]]
            value = reward[state, action] + gamma * future
            choice = action if value > best else choice
            best = value if value > best else best
            action = np.uint32(action + 1)
        change = best - source[state]
        low, high = change if change < low else low, change if change > high else high
        target[state], policy[state] = best, choice
    return low, high


def action_values(flow: Flow, values: Floats, gamma: float) -> Floats:
    leads = flow.first[1:] > flow.first[:-1]
    future = np.zeros(flow.reward.size)
    future[leads] = np.add.reduceat(flow.weight * values[flow.next_state], flow.first[:-1][leads])
    return flow.reward + gamma * future.reshape(flow.reward.shape)


def pairs_of(flow: Flow, policy: Ints) -> Ints:
    return np.arange(0, flow.reward.size, flow.reward.shape[1]) + policy


def look_ahead(flow: Flow, gamma: float, steps: int) -> tuple[Floats, list[float]]:
    """The best values with `steps` steps left, and each sweep's largest change.

    It stops early if the values have settled, since more steps would then change nothing.
    """
    values, spare = np.zeros(len(flow.reward)), np.zeros(len(flow.reward))
    policy = np.zeros(len(values), np.uint32)
    backup = sweep.prepared(flow, gamma, values, spare, policy, True, False)
    residuals: list[float] = []
    rounding = 1e-14 * float(np.abs(flow.reward[flow.reward > -np.inf]).max())
    while len(residuals) < steps and not (residuals and residuals[-1] <= rounding):
        low, high = backup(flow, gamma, values, spare, policy, True, False)
        values, spare = spare, values
        residuals.append(max(-low, high))
    return values, residuals

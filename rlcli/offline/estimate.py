"""The model that a log's counts suggest."""

from dataclasses import replace

import numpy as np

from rlcli.model.mdp import MDP, Floats, from_arrays
from rlcli.offline.dataset import Log


def unknown_value(log: Log, gamma: float) -> float:
    """The worth of a state that is no ending and was never acted from: no more than any other's.

    It is the worst logged reward for ever, or at γ 1 for as many steps as the log has rows.
    """
    steps = 1 / (1 - gamma) if gamma < 1 else len(log.state)
    return min(0.0, float(log.reward.min())) * steps


def counted_model(log: Log, gamma: float) -> MDP:
    """Only logged actions are legal. A step into the unknown ends, with its value as a bonus."""
    n_states, tries = len(log.names.states), log.counts.ravel()
    # Rows with the same pair, next state and flag are one outcome. Sorting brings them together.
    rows = np.sort((log.pair * n_states + log.next_state) * 2 + log.terminated)
    firsts = np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))
    counts, outcome = np.diff(firsts, append=len(rows)), rows[firsts]
    (pair, next_state), terminated = np.divmod(outcome >> 1, n_states), outcome % 2 == 1

    unexplored = ~terminated & ~log.acted[next_state]
    starts = np.bincount(log.state[log.begins], minlength=n_states)
    mean_reward = np.bincount(log.pair, log.reward, len(tries)) / np.maximum(tries, 1)
    mdp = from_arrays(
        log.names,
        starts / starts.sum(),
        pair,
        probability=counts / tries[pair],
        next_state=next_state,
        reward=mean_reward[pair],
        terminated=terminated | unexplored,
    )
    if not unexplored.any():
        return mdp
    return replace(mdp, bonus=unexplored * gamma * unknown_value(log, gamma))


def rewards_with_unknown(log: Log, gamma: float) -> Floats:
    """Each row's reward, and for a step into the unknown all that is taken to follow it."""
    return np.asarray(log.reward + log.unexplored * gamma * unknown_value(log, gamma))


def behaviour(log: Log) -> Floats:
    """[state, action]: the share of a state's rows that took the action."""
    return np.asarray(log.counts / np.maximum(log.counts.sum(axis=1, keepdims=True), 1))

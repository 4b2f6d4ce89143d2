"""The model that a log's counts suggest."""

from dataclasses import replace

import numpy as np

from rlcli.mdp import MDP, Floats, from_arrays
from rlcli.offline.logs import Log


def unknown_value(log: Log, gamma: float) -> float:
    """The worth of a state that is no ending and was never acted from: no more than any other's.

    It is the worst logged reward for ever, or at γ 1 for as many steps as the log has rows.
    """
    steps = 1 / (1 - gamma) if gamma < 1 else len(log.state)
    return min(0.0, float(log.reward.min())) * steps


def counted_model(log: Log, gamma: float) -> MDP:
    """Only logged actions are legal. A step into the unknown ends, with its value as a bonus."""
    n_states = len(log.names.states)
    # Rows with the same pair, next state and flag are one outcome. Sorting brings them together.
    outcome = (log.pair * n_states + log.next_state) * 2 + log.terminated
    order = np.argsort(outcome)
    outcome = outcome[order]
    firsts = np.flatnonzero(np.append(True, outcome[1:] != outcome[:-1]))
    counts = np.diff(firsts, append=len(outcome))

    sample = order[firsts]  # a row for each outcome
    pair, unexplored = log.pair[sample], log.unexplored[sample]
    starts = np.bincount(log.state[log.begins], minlength=n_states)
    mdp = from_arrays(
        log.names,
        starts / starts.sum(),
        pair,
        probability=counts / log.counts.ravel()[pair],
        next_state=log.next_state[sample],
        reward=np.add.reduceat(log.reward[order], firsts) / counts,
        terminated=log.terminated[sample] | unexplored,
    )
    return replace(mdp, bonus=unexplored * gamma * unknown_value(log, gamma))


def rewards_with_unknown(log: Log, gamma: float) -> Floats:
    """Each row's reward, and for a step into the unknown all that is taken to follow it."""
    return np.asarray(log.reward + log.unexplored * gamma * unknown_value(log, gamma))


def behaviour(log: Log) -> Floats:
    """[state, action]: the share of a state's rows that took the action."""
    return np.asarray(log.counts / np.maximum(log.counts.sum(axis=1, keepdims=True), 1))

"""The model that a log's counts suggest."""

from dataclasses import replace

import numpy as np

from rlcli.model.mdp import MDP, Floats, from_arrays
from rlcli.offline.dataset import Dataset


def unknown_value(dataset: Dataset, gamma: float) -> float:
    """The worth of a state that is no ending and was never acted from: no more than any other's.

    It is the worst logged reward for ever, or at γ 1 for as many steps as the log has rows.
    """
    steps = 1 / (1 - gamma) if gamma < 1 else len(dataset.state)
    return min(0.0, float(dataset.reward.min())) * steps


def counted_model(dataset: Dataset, gamma: float) -> MDP:
    """Only logged actions are legal. A step into the unknown ends, with its value as a bonus."""
    n_states, tries = len(dataset.names.states), dataset.counts.ravel()
    # Rows with the same pair, next state and flag are one outcome. Sorting brings them together.
    rows = np.sort((dataset.pair * n_states + dataset.next_state) * 2 + dataset.terminated)
    firsts = np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))
    counts, outcome = np.diff(firsts, append=len(rows)), rows[firsts]
    (pair, next_state), terminated = np.divmod(outcome >> 1, n_states), outcome % 2 == 1

    unexplored = ~terminated & ~dataset.acted[next_state]
    starts = np.bincount(dataset.state[dataset.begins], minlength=n_states)
    mean_reward = np.bincount(dataset.pair, dataset.reward, len(tries)) / np.maximum(tries, 1)
    mdp = from_arrays(
        dataset.names,
        starts / starts.sum(),
        pair,
        probability=counts / tries[pair],
        next_state=next_state,
        reward=mean_reward[pair],
        terminated=terminated | unexplored,
    )
    if not unexplored.any():
        return mdp
    return replace(mdp, bonus=unexplored * gamma * unknown_value(dataset, gamma))


def rewards_with_unknown(dataset: Dataset, gamma: float) -> Floats:
    """Each row's reward, and for a step into the unknown all that is taken to follow it."""
    return np.asarray(dataset.reward + dataset.unexplored * gamma * unknown_value(dataset, gamma))


def behaviour(dataset: Dataset) -> Floats:
    """[state, action]: the share of a state's rows that took the action."""
    return np.asarray(dataset.counts / np.maximum(dataset.counts.sum(axis=1, keepdims=True), 1))

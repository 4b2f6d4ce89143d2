"""The model that a log's counts suggest."""

from dataclasses import replace

import numpy as np

from rlcli.mdp.model import MDP, Floats, from_arrays
from rlcli.offline.dataset import Dataset


def unknown_value(dataset: Dataset, gamma: float) -> float:
    """The worth of a state that is no ending and was never acted from: no more than any other's.

    It is the worst logged reward for ever, or at γ 1 for as many steps as the log has rows.
    """
    steps = 1 / (1 - gamma) if gamma < 1 else len(dataset.state)
    return min(0.0, float(dataset.reward.min())) * steps


def counted_model(dataset: Dataset, gamma: float) -> MDP:
    """Only logged actions are legal. A step into the unknown ends, with its value as a bonus."""
    pair, probability, next_state, terminated, unexplored = dataset.outcomes
    mdp = from_arrays(
        dataset.names,
        dataset.start,
        pair,
        probability=probability,
        next_state=next_state,
        reward=dataset.mean_reward[pair],
        terminated=terminated | unexplored,
    )
    if not unexplored.any():
        return mdp
    return replace(mdp, bonus=unexplored * gamma * unknown_value(dataset, gamma))


def rewards_with_unknown(dataset: Dataset, gamma: float) -> Floats:
    """Each row's reward, and for a step into the unknown all that is taken to follow it."""
    return np.asarray(dataset.reward + dataset.unexplored * gamma * unknown_value(dataset, gamma))

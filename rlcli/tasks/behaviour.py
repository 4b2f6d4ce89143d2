"""Off-policy prediction: the task with one policy in charge, to learn the values of another."""

from dataclasses import replace

import numpy as np

from rlcli.agents.registry import Algorithm
from rlcli.config.schema import Config
from rlcli.envs.problem import Behaviour, Problem
from rlcli.envs.transforms import following
from rlcli.errors import InputError
from rlcli.given.policies import reached, target_policy
from rlcli.mdp.model import Floats


def behaviour_of(config: Config, algorithm: Algorithm) -> str | None:
    if config.behaviour and not algorithm.predicts:
        raise InputError(
            f"it is for off-policy-mc-prediction, and {algorithm.name} chooses its own actions."
        )
    return (config.behaviour or "random") if algorithm.is_off_policy else None


def with_behaviour(task: Problem, wanted: Floats, behaviour: str, gamma: float) -> Problem:
    """It is scored as if the `wanted` policy acted, and trained with the behaviour acting."""
    task.require_one_instance("the states that the behaviour must cover")
    if task.live and task.live.action_mask:
        raise InputError(
            "under a live environment's action mask, the chances of actions are not known "
            "beforehand. Use mc-prediction, which follows the policy itself."
        )
    chances = target_policy(task, behaviour, gamma)
    missing = (wanted > 0) & (chances == 0)
    if mdp := task.mdp:
        # The target needs an action wherever it can get to, and the behaviour is no use elsewhere.
        trained = replace(mdp, start=mdp.training_start)
        missing &= np.bincount(mdp.row_of, reached(trained, wanted), len(wanted))[:, None] > 0
    if missing.any():
        row, action = np.argwhere(missing)[0]
        raise InputError(
            f"it never takes '{task.names.actions[action]}' in state '{task.names.rows[row]}', "
            "and the policy does, so no weighting of its returns gives the policy's values. Use "
            "`behaviour: random`, or mc-prediction, which follows the policy itself."
        )
    return replace(following(task, wanted), behaviour=Behaviour(task, wanted, chances))

"""What `objective: average` changes in a run's settings, and the tasks that it cannot serve."""

from typing import Any

import numpy as np

from rlcli import limits
from rlcli.agents.registry import Algorithm
from rlcli.agents.usage import waits_for_the_end
from rlcli.config.layers import Resolved
from rlcli.config.schema import Config
from rlcli.envs.problem import Problem
from rlcli.errors import InputError, logger
from rlcli.given.policies import reached
from rlcli.tasks.caps import USUAL_MAX_STEPS

TWO_OBJECTIVES = (
    "one is scored by its reward a step, and another by its return. To score all by the reward a "
    "step, train them with --objective average."
)


def under_objective(resolved: Resolved, algorithm: Algorithm, usual_episodes: int) -> Resolved:
    """A differential method implies the average objective. Under that, training is one unbroken
    run unless the user cuts it, since every restart would bend the reward a step."""
    config, given = resolved.config, resolved.given
    if config.objective != "average" and not algorithm.is_differential:
        return resolved
    with resolved.blame("objective", named=True):
        if config.objective == "discounted":
            raise InputError(f"{algorithm.name} does not discount. Leave it out, or use qlearning.")
        if algorithm.predicts and not algorithm.solves:
            raise InputError(
                f"{algorithm.name} learns discounted values. For a policy's reward a step, use "
                "`rlcli evaluate` or `rlcli solve --policy`."
            )
    changed: dict[str, Any] = {"objective": "average"}
    if algorithm.is_differential or algorithm.solves:
        if "gamma" in given and config.gamma != 1:
            logger.warning(f"gamma has no effect, since {algorithm.name} does not discount here.")
        changed["gamma"] = 1.0
    elif config.gamma == 1 and "gamma" not in given:  # A preset's γ 1 needs an ending.
        changed["gamma"] = Config.model_fields["gamma"].default
    if not (algorithm.solves or ("max_steps" in given and config.max_steps)):
        cap = config.max_steps or USUAL_MAX_STEPS
        changed["max_steps"] = cap
        if "episodes" not in given or config.steps:
            if waits_for_the_end(algorithm.cls):
                raise InputError(
                    f"{algorithm.name} learns when an episode is over, and under the average "
                    "objective training is one unbroken run. Cut it into episodes with max_steps, "
                    "or use actor-critic or differential-sarsa."
                )
            steps = config.steps or cap * (config.episodes or usual_episodes)
            changed |= {"episodes": None, "steps": steps, "max_steps": min(steps, limits.MAX_STEPS)}
            changed["eval_max_steps"] = config.eval_max_steps or cap
    return without_horizon(resolved.with_settings(**changed))


def without_horizon(resolved: Resolved) -> Resolved:
    """A task with a horizon has no long run. Refuse the user's horizon, and drop a preset's."""
    if resolved.config.horizon and "horizon" in resolved.given:
        with resolved.blame("horizon", named=True):
            raise InputError(
                "the average objective is about the long run, and a horizon ends the task. Leave "
                "it out, or use qlearning with the discounted objective."
            )
    return resolved.with_settings(horizon=None)


def refuse_endings(problem: Problem, algorithm: Algorithm) -> None:
    if mdp := problem.mdp:
        ends = mdp.terminated & reached(mdp, np.ones(mdp.allowed.shape))[mdp.sources()]
        if not ends.any():
            return
        how = f"from state '{mdp.describe(int(mdp.sources()[ends.argmax()]))}'"
    else:
        from rlcli.envs.gym.trial_play import terminates

        assert problem.live is not None
        if not terminates(problem.live):
            return
        how = "in random play"
    if algorithm.is_differential:
        raise InputError(
            f"{algorithm.name} learns the reward a step of a task that never ends, and this one "
            f"can end {how}. Use qlearning or sarsa."
        )
    raise InputError(
        f"the average objective is for a task that never ends, and this one can end {how}. Leave "
        "out `objective`."
    )

"""The dictionary that unit 2 of Hugging Face's Deep RL course pickles."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlcli.config.layers import resolve
from rlcli.config.schema import Config, options_of
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.registry import gymnasium_twin
from rlcli.errors import InputError, located
from rlcli.given.policies import Translation
from rlcli.mdp.model import Floats
from rlcli.mdp.names import Names
from rlcli.running.saved import saved_settings
from rlcli.store.run import Run


def course_model(run: Run, position: int, reset_seeds: Sequence[int] = ()) -> dict[str, Any]:
    """Plain values and one array, so that loading it needs only NumPy."""
    if "env" not in run.settings:
        raise InputError(f"hf: {run.path} has no environment. Fit the log again, with --env.")
    config = resolve(saved_settings(run)).config
    with located("hf"):
        env_id, options = gymnasium_twin(config.env["name"], options_of(config.env))
        if config.bins or config.horizon or (config.history or 1) > 1 or ".py:" in env_id:
            raise InputError(
                "the course looks up a registered environment's own observation, with no bins, "
                "horizon or history. Export this run as csv or policy."
            )
        live = LiveEnv.named(env_id, options)
        table = _indexed_as_in_gymnasium(run, position, live.names)
    # Gymnasium would cut an episode at the registered limit, whatever `max_steps` says.
    steps = config.eval_max_steps or config.max_steps or live.limit
    limit = {"max_episode_steps": steps} if live.limit and steps != live.limit else {}
    model = {
        "env_id": env_id,
        "env_kwargs": {**live.source.options, **limit},
        "max_steps": steps,
        "gamma": config.gamma,
        "n_eval_episodes": len(reset_seeds) or 100,
        "eval_seed": list(reset_seeds),
        **_training(run, position, config),
        "qtable": table,
    }
    if env_id.startswith("FrozenLake"):
        model["map_name"] = options.get("map_name", "8x8" if "8x8" in env_id else "4x4")
        model["slippery"] = options.get("is_slippery", True)
    return model


def _indexed_as_in_gymnasium(run: Run, position: int, names: Names) -> Floats:
    """A table for which `argmax(table[observation])` is the run's greedy action."""
    axes = (*names.states.axes, *names.actions.axes)
    is_offset = any(isinstance(axis, range) and axis.start for axis in axes)
    if is_offset or not names.states or names.actions.axes[1:]:
        raise InputError(
            "the course needs observations and single actions that are numbered from 0. Export "
            "this run as csv or policy."
        )
    translation = Translation.between(run.names, names, run.path)
    q = run.q_tables[position]
    table = translation.table(q, -np.inf)
    table[np.isneginf(table).all(axis=1)] = 0.0  # states that the run knows nothing of
    scored = translation.laid_on(run.policy_of(position))
    if not np.isin(scored.chances, (0, 1)).all():
        raise InputError(
            "the course plays the best action of a table, and this policy has chances. Export it "
            "as policy."
        )
    policy = np.maximum(scored.choices[0], 0)
    # The course takes the argmax, so a tie is tipped to the policy's side by one last bit.
    tied = np.flatnonzero(table.argmax(axis=1) != policy)
    table[tied, policy[tied]] = np.nextafter(table[tied].max(axis=1), np.inf)
    return table.reshape(*map(len, names.states.axes), -1)


def _training(run: Run, position: int, config: Config) -> dict[str, Any]:
    """The course's own schedule is exponential. Of any other, it can hold only the ends."""
    if run.kind != "train":
        untrained = dict.fromkeys(
            ("learning_rate", "max_epsilon", "min_epsilon", "decay_rate"), 0.0
        )
        return {"n_training_episodes": 0, **untrained}
    alpha, epsilon = config.alpha, config.epsilon
    return {
        "n_training_episodes": len(run.episodes_of(position)),
        "learning_rate": getattr(alpha, "start", alpha),
        "max_epsilon": getattr(epsilon, "start", epsilon),
        "min_epsilon": epsilon if isinstance(epsilon, float) else getattr(epsilon, "end", 0.0),
        "decay_rate": getattr(epsilon, "rate", 0.0),
    }

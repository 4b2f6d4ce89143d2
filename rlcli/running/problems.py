"""From an experiment's settings to the problem that they describe."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from rlcli.config.layers import Resolved
from rlcli.config.schema import Config, options_of
from rlcli.envs import transforms
from rlcli.envs.problem import Problem
from rlcli.envs.registry import load_problem
from rlcli.exact.bellman import Dynamics

USUAL_MAX_STEPS = 200
_CROSSINGS = 5


def bare_problem(resolved: Resolved) -> Problem:
    """The environment with its starts, and nothing else changed."""
    config = resolved.config
    live = {"bins": config.bins, "bounds": config.bounds, "action_mask": config.action_mask}
    with resolved.blame("env"):
        problem = load_problem(config.env["name"], options_of(config.env), **live)
    if (
        problem.mdp
        and problem.mdp.earlier
        and config.steps
        and config.steps <= problem.mdp.earlier[0]
    ):
        problem = replace(problem, mdp=problem.mdp.earlier[1])  # It never gets to change.
    if config.starts:
        with resolved.blame("starts", named=True):
            problem = transforms.with_starts(
                problem, config.starts.train, config.starts.eval, config.starts.holdout
            )
    return problem


def as_seen(problem: Problem, resolved: Resolved) -> Problem:
    """The problem as the learner meets it."""
    config = resolved.config
    if config.history and config.history > 1:
        with resolved.blame("history", named=True):
            problem = transforms.with_history(problem, config.history)
    if config.horizon:
        with resolved.blame("horizon", named=True):
            problem = transforms.with_horizon(problem, config.horizon)
    return shaped(problem, resolved)


def shaped(problem: Problem, resolved: Resolved) -> Problem:
    config = resolved.config
    if not config.shaping:
        return problem
    with resolved.blame("shaping", named=True):
        return transforms.with_shaping(
            problem, config.shaping.bonus, config.shaping.potential, config.gamma
        )


def default_max_steps(problem: Problem) -> int:
    mdp = problem.mdp
    if problem.limit or mdp is None or mdp.n_states <= USUAL_MAX_STEPS // 2:
        return problem.limit or USUAL_MAX_STEPS
    from rlcli.exact.graph import steps_from

    steps = steps_from(Dynamics.of(mdp), mdp.start > 0)
    return max(USUAL_MAX_STEPS, _CROSSINGS * int(steps[np.isfinite(steps)].max()))


def fingerprint(bare: Problem, config: Config) -> str:
    """Equal for runs whose returns can be compared."""
    identity: Any
    if bare.live:
        source = bare.live.source
        maker = source.code.digest + source.name if source.code else source.spec.id
        identity = maker, sorted(source.options.items())
    else:
        assert bare.mdp is not None
        identity = bare.mdp.fingerprint
    return hashlib.sha256(repr((identity, config.horizon)).encode()).hexdigest()[:16]

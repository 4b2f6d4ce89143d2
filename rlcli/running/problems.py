"""From an experiment's settings to the problem that they describe."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from rlcli.config.layers import Resolved
from rlcli.config.schema import Experiment, options_of
from rlcli.envs import transforms
from rlcli.envs.problem import Problem
from rlcli.envs.registry import load_problem
from rlcli.exact.bellman import Flow

USUAL_MAX_STEPS = 200
_CROSSINGS = 5


def bare_problem(resolved: Resolved) -> Problem:
    """The environment with its starts, and nothing else changed."""
    it = resolved.experiment
    live = {"bins": it.bins, "bounds": it.bounds, "action_mask": it.action_mask}
    with resolved.blame("env"):
        problem = load_problem(it.env["name"], options_of(it.env), **live)
    if problem.mdp and problem.mdp.earlier and it.steps and it.steps <= problem.mdp.earlier[0]:
        problem = replace(problem, mdp=problem.mdp.earlier[1])  # It never gets to change.
    if it.starts:
        with resolved.blame("starts", named=True):
            problem = transforms.with_starts(
                problem, it.starts.train, it.starts.eval, it.starts.holdout
            )
    return problem


def as_seen(problem: Problem, resolved: Resolved) -> Problem:
    """The problem as the learner meets it."""
    it = resolved.experiment
    if it.history and it.history > 1:
        with resolved.blame("history", named=True):
            problem = transforms.with_history(problem, it.history)
    if it.horizon:
        with resolved.blame("horizon", named=True):
            problem = transforms.with_horizon(problem, it.horizon)
    return shaped(problem, resolved)


def shaped(problem: Problem, resolved: Resolved) -> Problem:
    it = resolved.experiment
    if not it.shaping:
        return problem
    with resolved.blame("shaping", named=True):
        return transforms.with_shaping(problem, it.shaping.bonus, it.shaping.potential, it.gamma)


def default_max_steps(problem: Problem) -> int:
    mdp = problem.mdp
    if problem.limit or mdp is None or mdp.n_states <= USUAL_MAX_STEPS // 2:
        return problem.limit or USUAL_MAX_STEPS
    from rlcli.exact.graph import steps_from

    steps = steps_from(Flow.of(mdp), mdp.start > 0)
    return max(USUAL_MAX_STEPS, _CROSSINGS * int(steps[np.isfinite(steps)].max()))


def fingerprint(bare: Problem, it: Experiment) -> str:
    """Equal for runs whose returns can be compared."""
    identity: Any
    if bare.live:
        source = bare.live.source
        maker = source.code.digest + source.name if source.code else source.spec.id
        identity = maker, sorted(source.options.items())
    else:
        assert bare.mdp is not None
        identity = bare.mdp.fingerprint
    return hashlib.sha256(repr((identity, it.horizon)).encode()).hexdigest()[:16]

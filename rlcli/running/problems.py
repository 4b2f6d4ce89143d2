"""From an experiment's settings to the problem that they describe."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rlcli.config.layers import Resolved
from rlcli.config.schema import Config, options_of
from rlcli.envs import transforms
from rlcli.envs.problem import Problem
from rlcli.envs.registry import load_problem
from rlcli.errors import located, logger
from rlcli.running.caps import USUAL_MAX_STEPS as USUAL_MAX_STEPS
from rlcli.running.caps import default_max_steps as default_max_steps

if TYPE_CHECKING:
    from rlcli.envs.gym.live import LiveEnv


def bare_problem(resolved: Resolved, trained_on: Problem | None = None) -> Problem:
    """The environment with its starts, and nothing else changed.

    A table that was `trained_on` another form of it needs the same cells and states here.
    """
    config = resolved.config
    numbering = trained_on.live.numbering if trained_on and trained_on.live else None
    bounds = numbering.bounds if numbering else config.bounds
    live = {"bins": config.bins, "bounds": bounds or None, "action_mask": config.action_mask}
    with resolved.blame("env"):
        problem = load_problem(config.env["name"], options_of(config.env), **live)
        if problem.live and numbering and numbering.met and not problem.names.states:
            problem = replace(problem, live=problem.live.numbered_by(numbering))
        if problem.live:
            problem = replace(problem, live=_tried(problem.live, config))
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


def _tried(live: "LiveEnv", config: Config) -> "LiveEnv":
    from rlcli.envs.gym import trial_play

    name = config.env["name"]
    with located(name):
        live = trial_play.with_states_listed(live)
        repeats = trial_play.repeats(live)
    if not repeats:
        logger.warning(
            f"{name} did not play the same twice from one seed, so its results will not repeat. "
            "Look for a clock, state kept in a global, or a generator that no seed reaches."
        )
    if live.kept_limit and max(config.max_steps or 0, config.eval_max_steps or 0) > live.kept_limit:
        logger.warning(
            f"max_steps cannot lift the TimeLimit of {live.kept_limit:,} in {name}, since a "
            "wrapper around it may read it. Change it where it is made."
        )
    return live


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


def fingerprint(bare: Problem, config: Config) -> str:
    """Equal for runs whose returns can be compared."""
    identity: Any
    if bare.live:
        source = bare.live.source
        maker = source.code.digest + source.name if source.code else source.spec.id
        identity = maker, sorted(source.options.items())
    else:
        assert bare.mdp is not None
        identity = bare.mdp.fingerprint + (" and others" if bare.draw else "")
    return hashlib.sha256(repr((identity, config.horizon)).encode()).hexdigest()[:16]

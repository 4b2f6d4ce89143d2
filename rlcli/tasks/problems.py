"""From an experiment's settings to the problem that they describe."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rlcli.config.layers import Resolved
from rlcli.config.schema import Config, options_of
from rlcli.envs import transforms
from rlcli.envs.problem import Problem
from rlcli.envs.registry import gymnasium_twin, load_problem
from rlcli.errors import InputError, located, logger
from rlcli.tasks.tiling import with_tilings
from rlcli.wording import env_title

if TYPE_CHECKING:
    from rlcli.envs.gym.live import LiveEnv


def bare_problem(
    resolved: Resolved,
    trained_on: Problem | None = None,
    *,
    needs_model: bool = False,
    progress: Callable[[float, float], None] | None = None,
) -> Problem:
    """The environment with its starts, and nothing else changed.

    To score a table that was `trained_on` another form of the environment, cells and states are
    numbered as they were there. For a caller that `needs_model`, unfolding goes on for longer.
    """
    config = resolved.config
    earlier = trained_on and (trained_on.live or trained_on.unfolded)
    numbering = earlier.numbering if earlier else None
    bounds = numbering.bounds if numbering else config.bounds
    name, options = config.env["name"], options_of(config.env)
    with resolved.blame("env"):
        problem = load_problem(name, options, config.bins, bounds, config.action_mask)
        if trained_on and trained_on.live:
            problem = _numbered_as(problem, trained_on.live)
        if problem.live and not config.live:
            problem = _made_quick(problem, config, needs_model or config.live is False, progress)
    with resolved.blame("live", named=True):
        if config.live:
            problem = in_gymnasium(problem, config)
        elif config.live is False and problem.live:
            name = env_title(config.plain())
            raise InputError(f"{name} has no exact model: {problem.live.reason}.")
    if earlier:
        problem = _numbered_as(problem, earlier)
    if problem.live and not needs_model:
        with resolved.blame("env"):
            problem = replace(problem, live=_tried(problem.live, config))
    if config.tilings:
        with resolved.blame("tilings", named=True):
            problem = with_tilings(problem, config, config.tilings)
    if problem.mdp and problem.mdp.earlier and config.steps:
        changes_at, first_form = problem.mdp.earlier
        if config.steps <= changes_at:  # Training ends before the maze changes.
            problem = replace(problem, mdp=first_form)
    if config.starts:
        with resolved.blame("starts", named=True):
            problem = transforms.with_starts(
                problem, config.starts.train, config.starts.eval, config.starts.holdout
            )
    return problem


def _numbered_as(problem: Problem, earlier: "LiveEnv") -> Problem:
    if problem.live and earlier.numbering.met and not problem.names.states:
        return replace(problem, live=problem.live.numbered_by(earlier.numbering))
    return problem


def _made_quick(
    problem: Problem,
    config: Config,
    thorough: bool,
    progress: Callable[[float, float], None] | None,
) -> Problem:
    """Compiled if it has equations, and else unfolded if it can be."""
    from rlcli.envs.gym.equations import compiled_if_possible

    assert problem.live is not None
    if live := compiled_if_possible(problem.live):
        return replace(problem, live=live)
    if config.tilings:
        return replace(problem, live=problem.live.because("`tilings` is set"))

    from rlcli.envs.unfold.unfolding import unfold

    unfolded = unfold(problem.live, thorough, progress)
    if limit := unfolded.own_limit:
        cuts = f"{env_title(config.plain())} cuts its episodes after {limit:,} steps itself"
        if (config.horizon or 0) > limit and not unfolded.models_limit:
            raise InputError(f"{cuts}, so the horizon cannot be longer than that.")
        if max(config.max_steps or 0, config.eval_max_steps or 0) > limit:
            logger.warning(f"{cuts}, so max_steps cannot make them longer.")
    return replace(unfolded, decided=problem.decided, code=problem.code)


def in_gymnasium(problem: Problem, config: Config) -> Problem:
    """The real environment in place of its model."""
    from rlcli.envs.gym.live import LiveEnv

    if problem.live:
        return replace(problem, live=problem.live.stepped())
    if config.starts:
        raise InputError("Gymnasium chooses the start, so this cannot go with `starts`.")
    if problem.code and not problem.unfolded:
        raise InputError(f"this needs an environment to step, and {config.env['name']} is a model.")
    live = problem.unfolded or LiveEnv.named(
        *gymnasium_twin(config.env["name"], options_of(config.env) | problem.decided),
        action_mask=bool(config.action_mask or config.env.get("action_mask")),
    )
    limit = problem.limit or live.limit
    return Problem(live=live, limit=limit, decided=problem.decided, code=problem.code)


def _tried(live: "LiveEnv", config: Config) -> "LiveEnv":
    """Play it a little before training, to list its states and to find its faults early."""
    from rlcli.envs.gym import compiled, trial_play

    if live.has_equations and not live.is_world:
        return live  # rlcli's own compiled copy of it needs no trial.
    name = config.env["name"]
    with located(name):
        live = trial_play.with_states_listed(live)
        repeats = trial_play.repeats(live)
        if live.has_equations:
            compiled.physics_of(live)  # Its mistakes show now, before anything is written.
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


def fingerprint(bare: Problem, has_starts: bool, horizon: int | None) -> str:
    """Equal for runs whose returns can be compared."""
    identity: Any
    if (live := bare.live or bare.unfolded) and not has_starts:
        source = live.source
        maker = source.code.digest + source.name if source.code else source.spec.id
        identity = maker, sorted(source.options.items())
    else:
        assert bare.mdp is not None
        identity = bare.mdp.fingerprint + (" and others" if bare.draw else "")
    return hashlib.sha256(repr((identity, horizon)).encode()).hexdigest()[:16]

"""`rlcli evaluate`"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli import limits
from rlcli.analysis.sampled_baselines import sampled_baselines
from rlcli.analysis.summary import describe_metrics
from rlcli.api.solution import Solution
from rlcli.config.layers import ConfigSource, Resolved, layer, read_config, resolve
from rlcli.config.merging import Setting
from rlcli.config.seeds import parse_seeds, write_seeds
from rlcli.envs.problem import Problem
from rlcli.errors import InputError, located
from rlcli.formats.headers import Columns
from rlcli.given import policies
from rlcli.given.policy_sources import (
    PolicySource,
    at_any_time,
    is_word,
    optimal_source,
    sources_in,
)
from rlcli.jobs import stacks
from rlcli.jobs.preparation import EVAL_EPISODES
from rlcli.jobs.solving import in_full_view
from rlcli.jobs.unused import point_out_others
from rlcli.mdp.instances import alone
from rlcli.mdp.model import Floats
from rlcli.mdp.policy import Policy
from rlcli.running.saved import saved_settings
from rlcli.scoring.episodes import AT_RANDOM
from rlcli.scoring.facts import Baselines, Range
from rlcli.scoring.metrics import METRICS
from rlcli.scoring.solved import Solved
from rlcli.shown import Shown
from rlcli.store.folders import strict_json
from rlcli.store.run import Run, headline
from rlcli.store.summaries import EvaluationSummary, Metrics
from rlcli.store.writer import as_records
from rlcli.tasks import problems
from rlcli.tasks.caps import default_max_steps
from rlcli.tasks.long_run import without_horizon
from rlcli.wording import env_title

if TYPE_CHECKING:
    from rlcli.scoring.sampled import Actor, Sampler

# The settings that an evaluation uses, and of those the ones that it shows.
_SHOWN = {"env", "gamma", "objective", "horizon", "history", "starts", "bins", "tilings", "shaping"}
_USED = {*_SHOWN, "live", "max_steps", "eval_max_steps", "eval_episodes", "bounds", "action_mask"}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Shown):
    title: str
    summary: EvaluationSummary  # what --json prints
    scores: NDArray[Any]  # a record for each seed

    def __repr__(self) -> str:
        return f"<Evaluation of {self.title}{headline(self.metrics)}>"

    @property
    def metrics(self) -> Metrics:
        return dict(self.summary["metrics"])


class _Scored(NamedTuple):
    scores: dict[str, Floats]  # for each metric, a figure for each seed
    baselines: Baselines
    ranges: dict[str, Range]
    left_to_chance: int = 0  # the states that a fit reaches and names no action for


def evaluate(
    policy: Any,
    /,
    *,
    config: ConfigSource = None,
    reset_seeds: Any = None,
    log: Any = None,
    columns: Columns | None = None,
    **settings: Any,
) -> Any:
    """Score a run, a solution, a policy or Q-table in a file or an array, "random" or "optimal".

    `settings`, over those of a `config`, change the environment. With `reset_seeds`, one episode is
    played in Gymnasium from each `reset(seed=...)`. With `log`, a path or a DataFrame as `fit`
    takes it, the value is estimated from that instead. A folder of runs gives a list.
    """
    if isinstance(policy, Solution):
        with TemporaryDirectory() as folder:
            given = {"config": config, "reset_seeds": reset_seeds, "log": log, "columns": columns}
            scored = evaluate(policy.save(folder), **given, **settings)
        return replace(scored, summary=scored.summary | {"policy": "solution"})
    each: list[Any]
    if log is not None:
        from rlcli.api.evaluate_log import evaluate_on_log  # Arrow and SciPy are slow to import.

        if reset_seeds is not None:
            raise InputError("reset seeds play no part in scoring from a log.")
        if config is not None:
            raise InputError("a config plays no part in scoring from a log.")
        each = evaluate_on_log(policy, log, columns, settings)
    elif columns:
        raise InputError("columns are those of a log. Name it with --log.")
    else:
        typed = [*read_config(config), *layer(settings)]
        each = [_evaluation(*trial, typed, reset_seeds) for trial in _trials(policy, typed)]
    return each if len(each) > 1 else each[0]


def _trials(policy: Any, typed: list[Setting]) -> Iterator[tuple[PolicySource, Resolved, Problem]]:
    """Each policy that was given, with the settings and the bare problem to score it on."""
    if is_word(policy, "optimal"):
        resolved, problem = stacks.one_instance(*_task(None, typed))
        best = optimal_source(problems.as_seen(problem, resolved), resolved.config.discount)
        yield best, resolved, problem
        return
    for source in sources_in(policy):
        run = source.run
        resolved, problem = _task(run, typed)
        if is_word(policy, "random"):
            resolved, problem = stacks.one_instance(resolved, problem)
        elif not run or run.kind != "train":
            problem.require_one_instance("this policy's score")
        yield source, resolved, in_full_view(problem) if run and run.solves else problem


def _task(run: Run | None, typed: list[Setting]) -> tuple[Resolved, Problem]:
    resolved = _resolved(run, typed)
    if resolved.config.objective == "average":
        resolved = without_horizon(resolved)
    point_out_others((setting.head for setting in typed), _USED, "nothing is trained here")
    return resolved, problems.bare_problem(resolved, _trained_on(run, typed))


def _evaluation(
    source: PolicySource,
    resolved: Resolved,
    problem: Problem,
    typed: list[Setting],
    reset_seeds: Any,
) -> Evaluation:
    config = resolved.config
    used = {key: value for key, value in config.plain().items() if key in _SHOWN}
    resets: Sequence[int] = ()
    if reset_seeds is not None:
        with located("reset seeds"):
            resets = parse_seeds(reset_seeds, may_repeat=True)
            problem = problems.in_gymnasium(problem, config)
        used["reset_seeds"] = write_seeds(resets)
    if config.horizon:
        untimed = partial(problems.as_seen, problem, resolved.with_settings(horizon=None))
        source = at_any_time(source, untimed)
    problem = problems.as_seen(problem, resolved)
    # A limit given now is the one to score within, whatever the run was scored within.
    given_now = any(setting.key == "max_steps" for setting in typed)
    asked = config.max_steps if given_now else config.eval_max_steps or config.max_steps
    used["max_steps"] = limit = problem.capped(asked or default_max_steps(problem))

    if problem.draw:
        scored = _on_own_instances(source, problem, config.discount, limit)
    elif problem.mdp:
        scored = _exactly(source, problem, config.discount, limit)
    else:
        scored = _by_sampling(source, problem, limit, config.eval_episodes or EVAL_EPISODES, resets)
    if source.run and not _trained_from_its_starts(source.run, used):
        for name in ("train_start_return", "train_start_success"):
            scored.scores.pop(name, None)
    seeds = source.run.seeds if source.run else np.arange(len(scored.scores["greedy_return"]))
    records = as_records({"seed": seeds, **scored.scores})
    summary = {
        "policy": source.origin,
        "settings": used,
        "seeds": len(records),
        "exact": problem.mdp is not None,
        "metrics": describe_metrics(records, METRICS, scored.ranges),
        "baselines": scored.baselines,
        "never_ends": int(np.isnan(scored.scores.get("value_gap", [])).sum()),
        "states_left_to_chance": scored.left_to_chance,
    }
    return Evaluation(f"{source.label} on {env_title(used)}", strict_json(summary), records)


def _trained_from_its_starts(run: Run, settings: dict[str, Any]) -> bool:
    """Whether these settings' training starts are the ones that the run really had."""
    then, now = run.settings.get("starts", {}), settings.get("starts", {})
    return all(then.get(key) == now.get(key) for key in ("train", "holdout"))


def _resolved(run: Run | None, typed: list[Setting]) -> Resolved:
    # A new budget would decide anew whether a changing maze has changed, with nothing trained.
    overrides = [each for each in typed if each.head not in ("steps", "episodes")]
    if run is None:
        return resolve(overrides)
    if "env" not in run.settings and not any(setting.head == "env" for setting in overrides):
        raise InputError(
            f"{run.path} was fitted to a log, and has no environment. Score it on a log with "
            "--log, or name an environment with --env."
        )
    saved = saved_settings(run)
    if any(setting.key == "env" for setting in overrides):
        saved = [setting for setting in saved if setting.key not in ("starts", "shaping", "live")]
    return resolve([*saved, *overrides])


def _trained_on(run: Run | None, typed: list[Setting]) -> Problem | None:
    """The run's own problem, where a changed one might number its states differently."""
    if run is None or run.kind == "fit":
        return None
    changed = {setting.head for setting in typed}
    if run.settings.get("bins") and (recut := changed & {"bins", "bounds", "tilings"}):
        raise InputError(f"{min(recut)}: a run's values belong to its own cells. Train a new one.")
    is_numbered_alike = "env" not in changed or (run.has_model and "bins" not in run.settings)
    if is_numbered_alike and "live" not in changed:
        return None
    return problems.bare_problem(_resolved(run, []))


def _exactly(source: PolicySource, problem: Problem, gamma: float | None, limit: int) -> _Scored:
    mdp = problem.mdp
    assert mdp is not None
    solved, each, left_to_chance = Solved.of(mdp, gamma, limit), [], 0
    for policy in source.policies(problem.names, mdp.allowed):
        if source.may_be_silent:
            whole = policy.or_random(mdp.allowed)
            chances = policies.legal_chances(whole.chances[0], mdp, source.origin)
            if source.run:
                silent = policies.reached(mdp, chances) & policy.is_silent[0, mdp.row_of]
                left_to_chance = int(silent.sum())
        else:
            whole = policies.completed(policy, mdp, source.origin)
        each.append(solved.scores(whole))
    scores = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
    return _Scored(scores, solved.baselines, solved.ranges, left_to_chance)


def _actors(source: PolicySource, problem: Problem, sampler: "Sampler") -> Iterator["Actor"]:
    if (run := source.run) and run.has("weights"):
        if (run.names.rows, run.names.actions) != (problem.names.rows, problem.names.actions):
            raise InputError(f"the tiles of {run.path} are for other observations or actions.")
        yield from (sampler.by_weights(weights[None]) for weights in run.array("weights"))
        return
    if problem.live and problem.live.tilings:
        raise InputError("tilings: this policy is for cells, and has no tiles. Leave it out.")
    allowed = problem.allowed
    for policy in source.policies(problem.names, allowed):
        yield sampler.by_policy(policy.or_random(allowed) if source.may_be_silent else policy)


def _on_own_instances(
    source: PolicySource, problem: Problem, gamma: float | None, limit: int
) -> _Scored:
    assert source.run is not None and problem.mdp is not None
    seeds, each = source.run.seeds, source.policies(problem.names, problem.mdp.allowed)

    def parts() -> Iterator[tuple[Solved, Policy]]:
        for stack in stacks.stacks(problem, seeds):
            solved = Solved.of(stack.mdp, gamma, limit, warn=stack.positions.start == 0)
            for instance, policy in zip(stack.instances, each, strict=False):
                whole = policies.completed(policy, alone(stack.mdp, instance), source.origin)
                yield solved, whole.on(np.array([instance]))

    return _Scored(*stacks.scored(parts()))


def _by_sampling(
    source: PolicySource, problem: Problem, limit: int, episodes: int, resets: Sequence[int]
) -> _Scored:
    from rlcli.envs.gym.simulations import simulation_of
    from rlcli.scoring.sampled import Sampler

    assert problem.live is not None
    seeds = source.run.seeds.tolist() if source.run else range(limits.SEEDS)
    with closing(simulation_of(problem.live)) as simulation:
        sampler = Sampler(simulation, limit, resets)
        actors = zip(seeds, _actors(source, problem, sampler), strict=False)
        each = [sampler.score(actor, [seed], episodes)[0] for seed, actor in actors]
        at_random = sampler.rule(AT_RANDOM, seeds[:1], episodes)
    scores = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
    baselines = sampled_baselines(at_random, problem.names.actions, simulation.marks_success, False)
    return _Scored(scores, baselines, {})

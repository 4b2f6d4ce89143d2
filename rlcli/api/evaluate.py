"""`rlcli evaluate`"""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.analysis.sampled_baselines import sampled_baselines
from rlcli.analysis.summary import describe_metrics
from rlcli.config.layers import Resolved, layer, resolve
from rlcli.config.schema import options_of
from rlcli.config.seeds import parse_seeds, write_seeds
from rlcli.envs.problem import Problem
from rlcli.envs.registry import gymnasium_twin
from rlcli.errors import InputError, located
from rlcli.mdp.model import Floats, Ints
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.running import policies, problems, runner
from rlcli.running.learners import allowed_actions
from rlcli.running.preparation import EVAL_EPISODES
from rlcli.scoring.episodes import AT_RANDOM
from rlcli.scoring.facts import Baselines, Range
from rlcli.scoring.metrics import METRICS
from rlcli.scoring.solved import Solved
from rlcli.store import groups
from rlcli.store.folders import strict_json
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.store.summaries import EvaluationSummary, Metrics
from rlcli.store.writer import as_records
from rlcli.wording import env_title

Source = Run | Path | Literal["random"]  # where the policies come from

_RELEVANT = ("env", "gamma", "horizon", "history", "starts", "bins", "shaping")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    title: str
    summary: EvaluationSummary  # what --json prints
    scores: NDArray[Any]  # a record for each seed

    @property
    def metrics(self) -> Metrics:
        return dict(self.summary["metrics"])


class _Scored(NamedTuple):
    scores: dict[str, Floats]  # for each metric, a figure for each seed
    baselines: Baselines
    ranges: dict[str, Range]
    left_to_chance: int = 0  # the states that a fit reaches and names no action for


def evaluate(
    policy: str | os.PathLike[str] | Run | Group, /, *, reset_seeds: Any = None, **settings: Any
) -> Any:
    """Score a saved run, a policy CSV or "random". A folder of runs gives a list of evaluations.

    `settings` change the environment. With `reset_seeds`, one episode is played in Gymnasium from
    each `reset(seed=...)`.
    """
    source = policy if isinstance(policy, Run | Group) else _opened(policy)
    if not isinstance(source, Group):
        return _evaluate_one(source, reset_seeds, settings)
    each = [_evaluate_one(run, reset_seeds, settings) for run in source.featured]
    return each if len(each) > 1 else each[0]


def _opened(policy: str | os.PathLike[str]) -> Source | Group:
    if str(policy).lower() == "random":
        return "random"
    path = Path(policy)
    if path.is_file() or (path.suffix and not path.exists()):
        return path
    saved: Run | Group = groups.load_run(path)
    return saved


def _evaluate_one(source: Source, reset_seeds: Any, settings: dict[str, Any]) -> Evaluation:
    resolved = _resolved(source, settings)
    config, problem = (
        resolved.config,
        problems.bare_problem(resolved, _trained_on(source, settings)),
    )
    used = {key: value for key, value in config.plain().items() if key in _RELEVANT}
    resets: Sequence[int] = ()
    if reset_seeds is not None:
        with located("reset seeds"):
            resets = parse_seeds(reset_seeds, may_repeat=True)
            problem = _in_gymnasium(problem, resolved)
        used["reset_seeds"] = write_seeds(resets)
    problem = problems.as_seen(problem, resolved)
    # A limit given now is the one to score within, whatever the run was scored within.
    given_now = any(setting.key == "max_steps" for setting in layer(settings))
    asked = config.max_steps if given_now else config.eval_max_steps or config.max_steps
    used["max_steps"] = limit = asked or problems.default_max_steps(problem)

    if problem.mdp:
        scored = _exactly(source, problem, config.gamma, limit)
    else:
        scored = _by_sampling(source, problem, limit, config.eval_episodes or EVAL_EPISODES, resets)
    if isinstance(source, Run) and not _trained_from_its_starts(source, used):
        for name in ("train_start_return", "train_start_success"):
            scored.scores.pop(name, None)
    records = as_records({"seed": _seeds(source), **scored.scores})
    summary = {
        "policy": str(_origin(source)),
        "settings": used,
        "seeds": len(records),
        "exact": problem.mdp is not None,
        "metrics": describe_metrics(records, METRICS, scored.ranges),
        "baselines": scored.baselines,
        "never_ends": int(np.isnan(scored.scores.get("value_gap", [])).sum()),
        "states_left_to_chance": scored.left_to_chance,
    }
    name = source.label if isinstance(source, Run) else Path(source).name
    return Evaluation(f"{name} on {env_title(used)}", strict_json(summary), records)


def _trained_from_its_starts(run: Run, settings: dict[str, Any]) -> bool:
    """Whether these settings' training starts are the ones that the run really had."""
    then, now = run.settings.get("starts", {}), settings.get("starts", {})
    return all(then.get(key) == now.get(key) for key in ("train", "holdout"))


def _origin(source: Source) -> Path | str:
    return source.path if isinstance(source, Run) else source


def _seeds(source: Source) -> Ints:
    return source.seeds if isinstance(source, Run) else np.zeros(1, np.int64)


def _resolved(source: Source, settings: dict[str, Any]) -> Resolved:
    overrides = layer(settings)
    if not isinstance(source, Run):
        return resolve(overrides)
    if source.predicts:
        raise InputError(
            f"{source.path} predicted the values of a given policy, so it has none of its own to "
            "score."
        )
    saved = runner.saved_settings(source.path, source.manifest)
    if any(setting.key == "env" for setting in overrides):
        saved = [setting for setting in saved if setting.key not in ("starts", "shaping")]
    return resolve([*saved, *overrides])


def _trained_on(source: Source, settings: dict[str, Any]) -> Problem | None:
    """The run's own problem, where a changed one might number its states differently."""
    if not isinstance(source, Run) or source.kind == "fit":
        return None
    changed = {setting.head for setting in layer(settings)}
    if source.settings.get("bins") and (recut := changed & {"bins", "bounds", "tilings"}):
        raise InputError(f"{min(recut)}: a run's values belong to its own cells. Train a new one.")
    if "env" not in changed or (source.has_model and "bins" not in source.settings):
        return None
    return problems.bare_problem(_resolved(source, {}))


def _in_gymnasium(problem: Problem, resolved: Resolved) -> Problem:
    from rlcli.envs.gym.live import LiveEnv

    config = resolved.config
    if problem.live:
        return problem
    if config.starts:
        raise InputError("Gymnasium chooses the start, so they cannot go with `starts`.")
    masked = bool(config.action_mask or config.env.get("action_mask"))
    live = LiveEnv.named(
        *gymnasium_twin(config.env["name"], options_of(config.env)), action_mask=masked
    )
    return replace(problem, mdp=None, live=live)


def _policies(source: Source, problem: Problem) -> Iterator[Policy]:
    names = problem.names
    if isinstance(source, Run):
        translation = policies.Translation.between(source.names, names, source.path)
        for position in range(len(source.seeds)):
            yield translation.laid_on(source.policy_of(position))
    elif source == "random":
        yield Policy.of_choices(np.full(len(names.rows), UNSAID), len(names.actions))
    else:
        yield policies.read_policy(source, names, allowed_actions(problem))


def _may_be_silent(source: Source) -> bool:
    """Where these name no action, any legal one is taken."""
    if isinstance(source, Run):
        return source.kind == "fit"
    return source == "random"


def _exactly(source: Source, problem: Problem, gamma: float, limit: int) -> _Scored:
    mdp = problem.mdp
    assert mdp is not None
    solved, each, left_to_chance = Solved.of(mdp, gamma, limit), [], 0
    for policy in _policies(source, problem):
        if _may_be_silent(source):
            whole = policy.or_random(mdp.allowed)
            chances = policies.legal_chances(whole.chances[0], mdp, _origin(source))
            if source != "random":
                silent = policies.reached(mdp, chances) & policy.is_silent[0, mdp.row_of]
                left_to_chance = int(silent.sum())
        else:
            whole = policies.completed(policy, mdp, _origin(source))
        each.append(solved.scores(whole))
    scores = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
    return _Scored(scores, solved.baselines, solved.ranges, left_to_chance)


def _by_sampling(
    source: Source, problem: Problem, limit: int, episodes: int, resets: Sequence[int]
) -> _Scored:
    from rlcli.envs.gym.simulations import simulation_of
    from rlcli.scoring.sampled import Sampler

    assert problem.live is not None
    with closing(simulation_of(problem.live)) as simulation:
        sampler, each = Sampler(simulation, limit, resets), []
        for seed, policy in zip(_seeds(source).tolist(), _policies(source, problem), strict=True):
            whole = policy.or_random(allowed_actions(problem)) if _may_be_silent(source) else policy
            each.append(sampler.score(sampler.by_policy(whole), [seed], episodes)[0])
        at_random = sampler.rule(AT_RANDOM, _seeds(source)[:1].tolist(), episodes)
    scores = {name: np.concatenate([one[name] for one in each]) for name in each[0]}
    baselines = sampled_baselines(at_random, problem.names.actions, simulation.marks_success, False)
    return _Scored(scores, baselines, {})

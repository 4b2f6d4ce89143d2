"""`rlcli evaluate`"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.analysis.summary import describe_metrics
from rlcli.config.layers import Resolved, layer, resolve
from rlcli.config.schema import options_of
from rlcli.config.seeds import parse_seeds, write_seeds
from rlcli.envs.problem import Problem
from rlcli.envs.registry import gymnasium_twin
from rlcli.errors import InputError, RunFailed, located
from rlcli.exact.scoring import mean_at_start, most_within, start_value
from rlcli.experiments import policies, recording, tasks
from rlcli.experiments.learners import allowed_actions
from rlcli.experiments.measures import as_records
from rlcli.experiments.yardstick import Yardstick
from rlcli.mdp import MDP, Floats, Ints
from rlcli.store import groups
from rlcli.store.folders import strict_json
from rlcli.store.groups import Group
from rlcli.store.run import Run

_EPISODES = 100
_RELEVANT = ("env", "gamma", "horizon", "history", "starts", "bins", "shaping")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    title: str
    summary: dict[str, Any]  # what --json prints
    scores: NDArray[Any]  # a record for each seed

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(self.summary["metrics"])


def evaluate(
    policy: str | os.PathLike[str] | Run | Group, /, *, reset_seeds: Any = None, **settings: Any
) -> Any:
    """Score a saved run, a policy CSV or "random". A folder of runs gives a list of evaluations.

    `settings` change the environment. With `reset_seeds`, one episode is played in Gymnasium from
    each `reset(seed=...)`.
    """
    source: Any = policy
    if not isinstance(policy, Run | Group):
        path = Path(policy)
        is_file = path.is_file() or (path.suffix and not path.exists())
        source = (
            "random"
            if str(policy).lower() == "random"
            else path
            if is_file
            else groups.load_run(path)
        )
    if isinstance(source, Group):
        each = [evaluate(run, reset_seeds=reset_seeds, **settings) for run in source.featured]
        return each if len(each) > 1 else each[0]

    resolved = _resolved(source, settings)
    it, problem = resolved.experiment, tasks.bare_problem(resolved)
    used = {key: value for key, value in it.plain().items() if key in _RELEVANT}
    resets = None
    if reset_seeds is not None:
        with located("reset seeds"):
            resets = parse_seeds(reset_seeds)
            problem = _in_gymnasium(problem, resolved)
        used["reset_seeds"] = write_seeds(resets)
    problem = tasks.as_seen(problem, resolved)
    # A limit given now is the one to score within, whatever the run was scored within.
    asked = (
        it.max_steps
        if any(s.key == "max_steps" for s in layer(settings))
        else it.eval_max_steps or it.max_steps
    )
    used["max_steps"] = limit = asked or tasks.default_max_steps(problem)

    seeds = source.seeds if isinstance(source, Run) else np.zeros(1, np.int64)
    actions = _policies(source, problem)
    if problem.mdp:
        scores, baselines, silent = _exactly(problem.mdp, it.gamma, limit, actions, source)
    else:
        scores, baselines = _by_sampling(
            problem, limit, it.eval_episodes or _EPISODES, resets, seeds, actions, source
        )
        silent = 0
    records = as_records({"seed": seeds, **scores})
    name = source.label if isinstance(source, Run) else Path(source).name
    summary = {
        "policy": str(source.path if isinstance(source, Run) else source),
        "settings": used,
        "seeds": len(seeds),
        "exact": problem.mdp is not None,
        "metrics": describe_metrics(records),
        "baselines": baselines,
        "never_ends": int(np.isnan(scores["value_gap"]).sum()) if "value_gap" in scores else 0,
        "states_left_to_chance": silent,
    }
    return Evaluation(f"{name} on {recording.env_title(used)}", strict_json(summary), records)


def _resolved(source: Any, settings: dict[str, Any]) -> Resolved:
    overrides = layer(settings)
    if not isinstance(source, Run):
        return resolve(overrides)
    if source.manifest["predicts"]:
        raise InputError(
            f"{source.path} predicted the values of a given policy, so it has none of its own to "
            "score."
        )
    saved = recording.saved_settings(source.path, source.manifest)
    if any(setting.key == "env" for setting in overrides):
        saved = [setting for setting in saved if setting.key not in ("starts", "shaping")]
    return resolve([*saved, *overrides])


def _in_gymnasium(problem: Problem, resolved: Resolved) -> Problem:
    from rlcli.envs.live import LiveEnv

    it = resolved.experiment
    if problem.live:
        return problem
    if it.starts:
        raise InputError("Gymnasium chooses the start, so they cannot go with `starts`.")
    masked = bool(it.action_mask or it.env.get("action_mask"))
    live, _ = LiveEnv.open(*gymnasium_twin(it.env["name"], options_of(it.env)), action_mask=masked)
    return replace(problem, mdp=None, live=live)


def _policies(source: Any, problem: Problem) -> Iterator[Ints]:
    names = problem.names
    if isinstance(source, Run):
        translation = policies.Translation.between(source.names, names, source.path)
        for position in range(len(source.seeds)):
            yield translation.policy(policies.greedy_policy(source, position))
    elif source == "random":
        yield np.full(len(names.rows), policies.UNSAID)
    else:
        yield policies.read_policy(source, names, allowed_actions(problem))


def _may_be_silent(source: Any) -> bool:
    """Where these name no action, any legal one is taken."""
    return source.manifest["kind"] == "fit" if isinstance(source, Run) else bool(source == "random")


def _exactly(
    mdp: MDP, gamma: float, limit: int, actions: Iterator[Ints], source: Any
) -> tuple[dict[str, Floats], dict[str, Any], int]:
    yardstick = Yardstick.of(mdp, gamma, limit)
    if not _may_be_silent(source):
        place = source.path if isinstance(source, Run) else source
        whole = (policies.completed(policy, mdp, place) for policy in actions)
        chunks = [
            yardstick.scorer.scores(np.array(chunk))
            for chunk in iter(lambda: list(islice(whole, 64)), [])
        ]
        return (
            {name: np.concatenate([each[name] for each in chunks]) for name in chunks[0]},
            yardstick.baselines,
            0,
        )
    policy = next(actions)
    chances = policies.legal_chances(policies.as_chances(policy, mdp.allowed), mdp, source)
    scores = most_within(mdp, limit, chances[mdp.row_of])
    if mdp.train_start is not None:
        familiar = most_within(replace(mdp, start=mdp.train_start), limit, chances[mdp.row_of])
        scores |= {
            f"train_start_{kind}": familiar[f"greedy_{kind}"] for kind in ("return", "success")
        }
    if (best := yardstick.scorer.optimal_values) is not None:
        value = start_value(replace(mdp, bonus=None).under(chances[mdp.row_of]), gamma)
        scores["value_gap"] = None if value is None else max(mean_at_start(mdp, best) - value, 0.0)
    silent = (
        0
        if source == "random"
        else int((policies.reached(mdp, chances) & (policy[mdp.row_of] == policies.UNSAID)).sum())
    )
    columns = {
        name: np.array([value], float)
        for name, value in scores.items()
        if value is not None or name == "value_gap"
    }
    return columns, yardstick.baselines, silent


def _by_sampling(
    problem: Problem,
    limit: int,
    episodes: int,
    resets: Sequence[int] | None,
    seeds: Ints,
    actions: Iterator[Ints],
    source: Any,
) -> tuple[dict[str, Floats], dict[str, Any]]:
    from rlcli.experiments.sampling import Sampler, policy_actor, random_actor

    live = problem.live
    assert live is not None
    try:
        sampler = Sampler(live, limit)

        def play(actor: Any, seed: int) -> dict[str, float]:
            return sampler.replay(actor, resets) if resets else sampler.score(actor, seed, episodes)

        rows = [
            play(policy_actor(policy, live.names, seed if _may_be_silent(source) else None), seed)
            for seed, policy in zip(seeds.tolist(), actions, strict=True)
        ]
        random = play(random_actor(len(live.names.actions), 0), 0)
    except InputError:
        raise
    except Exception as error:
        raise RunFailed(f"the environment failed. {live.source.explain(error)}") from None
    nothing = {"greedy_return": None, "greedy_success": None}
    baselines = {"optimal": nothing, "random": {name: random[name] for name in nothing}}
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}, baselines

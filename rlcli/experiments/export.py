"""`rlcli export`"""

import os
import pickle
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, repeat
from pathlib import Path
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.config.layers import Resolved, resolve
from rlcli.config.schema import options_of
from rlcli.engine.rollout import Budget
from rlcli.engine.wrappers import Bystander
from rlcli.envs.problem import Problem
from rlcli.envs.registry import gymnasium_twin
from rlcli.errors import InputError, located, unknown
from rlcli.experiments import policies, recording, tasks
from rlcli.experiments.learners import allowed_actions, fixed_setup
from rlcli.experiments.transitions import record_steps
from rlcli.formats.files import refuse_existing, write_atomically
from rlcli.formats.spreadsheet import guard, write_csv
from rlcli.options import Count, Probability, checked
from rlcli.store import folders, groups
from rlcli.store.groups import Group
from rlcli.store.run import Run

FILE_NAMES = {
    "csv": "q_tables.csv",
    "policy": "policy.csv",
    "episodes": "episodes.csv",
    "log": "log.csv",
    "hf": "q-learning.pkl",
}
_STEPS_AT_ONCE = 2**22

Rows = Iterator[tuple[Any, ...]]


def export(
    run: str | os.PathLike[str] | Run | Group | None,
    format: str,
    /,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    epsilon: float = 0.1,
    episodes: int = 1000,
    force: bool = False,
) -> list[Path]:
    """Write a run in another form, and return the files: one for each run of a comparison.

    `policy`, `log` and `hf` are for one seed, by default the one that `show-path` draws.
    """
    format = format.lower()
    if format not in FILE_NAMES:
        raise unknown("format", format, FILE_NAMES)
    with located("epsilon"):
        epsilon = checked(Probability, epsilon)
    with located("episodes"):
        limits.at_most(limits.EPISODES, checked(Count, episodes), "episodes")
    runs = groups.featured_runs(run if isinstance(run, Run | Group) else groups.load_run(run))
    file = Path(out or FILE_NAMES[format])
    files = (
        [file.with_stem(f"{file.stem}-{folders.slug(each.path.name)}") for each in runs]
        if runs[1:]
        else [file]
    )
    for each, file in zip(runs, files, strict=True):
        refuse_existing(file, force)
        each.position_of(seed)
        if each.manifest["predicts"] and format not in ("csv", "episodes"):
            raise InputError(
                f"{each.path} learned the values of a given policy, not a policy. Export it as "
                "csv or episodes."
            )
    for each, file in zip(runs, files, strict=True):
        one = each.position_of(seed)
        positions = range(len(each.seeds)) if seed is None else [one]
        if format == "csv":
            write_csv(file, ("seed", "state", "action", "q"), _values(each, positions))
        elif format == "policy":
            write_csv(file, ("state", "action"), _policy(each, one))
        elif format == "episodes":
            write_csv(file, ("seed", "episode", "return", "length"), _episodes(each, positions))
        elif format == "log":
            header = (
                "episode",
                "state",
                "action",
                "reward",
                "next_state",
                "terminated",
                "truncated",
            )
            write_csv(file, header, _log(each, one, epsilon, episodes))
        else:
            write_atomically(file, pickle.dumps(_course_model(each, one), protocol=4))
    return files


def _guarded(run: Run) -> tuple[Any, Any]:
    return tuple(
        np.array(list(map(guard, labels)), object) for labels in (run.names.rows, run.names.actions)
    )  # type: ignore[return-value]


def _values(run: Run, positions: Any) -> Rows:
    states, actions = _guarded(run)
    for position in positions:
        q = run.q_tables[position]
        rows, columns = np.nonzero(~np.isneginf(q))
        yield from zip(
            repeat(int(run.seeds[position])),
            states[rows],
            actions[columns],
            q[rows, columns].tolist(),
        )


def _policy(run: Run, position: int) -> Rows:
    (states, actions), policy, mdp = (
        _guarded(run),
        policies.greedy_policy(run, position),
        run.model(),
    )
    rows = np.unique(mdp.row_of[mdp.acting]) if mdp else np.arange(len(policy))
    return zip(states[rows], actions[policy[rows]], strict=True)


def _episodes(run: Run, positions: Any) -> Rows:
    for position in positions:
        episodes = run.episodes_of(position)
        for start in range(0, len(episodes), 2**16):
            part = episodes[start : start + 2**16]
            yield from zip(
                repeat(int(run.seeds[position])),
                count(start + 1),
                part["reward"].tolist(),
                part["length"].tolist(),
            )


def _resolved(run: Run) -> Resolved:
    if "env" not in run.settings:
        raise InputError(f"{run.path} was fitted without --env, so it has no environment.")
    return resolve(recording.saved_settings(run.path, run.manifest))


def _log(run: Run, position: int, epsilon: float, episodes: int) -> Rows:
    """Rewards are the task's own, never shaped."""
    if mdp := run.model():
        problem = Problem(replace(mdp, bonus=None))
    else:
        resolved = _resolved(run)
        resolved = replace(
            resolved, experiment=resolved.experiment.model_copy(update={"shaping": None})
        )
        problem = tasks.as_seen(tasks.bare_problem(resolved), resolved)
    states, actions = _guarded(run)
    q = run.q_tables[position]
    greedy = np.arange(q.shape[1]) == q.argmax(axis=1)[:, None]
    done = 0
    for stream in count(2**63 + int(run.seeds[position]) * 2**20):  # Apart from any training seed.
        setup = fixed_setup(greedy, allowed_actions(problem), 0, epsilon, 1.0)
        budget = Budget(run.settings["max_steps"], episodes - done, _STEPS_AT_ONCE)
        rows = record_steps(problem, Bystander(1.0), setup, budget, stream % 2**64)
        number = done + np.cumsum(rows["last"]) - rows["last"] + 1
        flags = rows["terminated"].astype(int), (rows["last"] & ~rows["terminated"]).astype(int)
        columns = (
            number,
            states[rows["state"]],
            actions[rows["action"]],
            rows["reward"],
            states[rows["next_state"]],
            *flags,
        )
        yield from zip(*(column.tolist() for column in columns), strict=True)
        if (done := int(number[-1])) == episodes:
            return


def _course_model(run: Run, position: int) -> dict[str, Any]:
    """The dictionary of unit 2 of Hugging Face's Deep RL course: plain values and one array."""
    from rlcli.envs.live import LiveEnv

    it = _resolved(run).experiment
    with located("hf"):
        env_id, options = gymnasium_twin(it.env["name"], options_of(it.env))
        if it.bins or it.horizon or (it.history or 1) > 1 or ".py:" in env_id:
            raise InputError(
                "the course looks up a registered environment's own observation, with no bins, "
                "horizon or history."
            )
        names = LiveEnv.open(env_id, options)[0].names
    table = policies.Translation.between(run.names, names, run.path).table(
        run.q_tables[position], -np.inf
    )
    alpha, epsilon = it.alpha, it.epsilon
    model: dict[str, Any] = {
        "env_id": env_id,
        "env_kwargs": options,
        "max_steps": it.max_steps,
        "n_training_episodes": it.episodes
        or (int(run.scores["episodes"][position]) if it.steps else 0),
        "n_eval_episodes": 100,
        "eval_seed": [],
        "learning_rate": getattr(alpha, "start", alpha),
        "gamma": it.gamma,
        "max_epsilon": getattr(epsilon, "start", epsilon),
        "min_epsilon": getattr(epsilon, "end", epsilon if isinstance(epsilon, float) else 0.0),
        "decay_rate": getattr(epsilon, "rate", 0.0),
        "qtable": table.reshape(*map(len, names.states.axes), -1),
    }
    if env_id.startswith("FrozenLake"):
        model |= {
            "map_name": options.get("map_name", "4x4"),
            "slippery": options.get("is_slippery", True),
        }
    return model

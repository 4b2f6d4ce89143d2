"""`rlcli trace`"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.config.layers import ConfigSource, layer, read_config, resolve
from rlcli.errors import InputError
from rlcli.experiments.learners import budget_of
from rlcli.experiments.planner import Planner
from rlcli.experiments.recording import env_title
from rlcli.experiments.transitions import record_steps
from rlcli.store.folders import strict_json


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    title: str
    summary: dict[str, Any]  # what --json prints

    @property
    def updates(self) -> list[dict[str, Any]]:
        return list(self.summary["updates"])


def trace(
    config: ConfigSource = None, /, *, seed: int | None = None, updates: int = 10, **settings: Any
) -> Trace:
    """The first updates that training makes for one seed, by default the config's first."""
    if updates < 1:
        raise InputError(f"updates should be 1 or more, not {updates}.")
    limits.at_most(limits.TRACED_UPDATES, updates, "updates")
    chosen = {} if seed is None else {"seed": seed}
    job = Planner().draft(resolve([*read_config(config), *layer(settings), *layer(chosen)]))
    refusal = InputError(
        f"trace shows one-step methods such as qlearning and sarsa, and {job.algorithm.name} does "
        "not make one update a step."
    )
    if not job.algorithm.one_step:
        raise refusal
    job.check_memory()
    it, names = job.experiment, job.problem.names
    budget = budget_of(it)
    with job.algorithm.blamed():
        rows = record_steps(
            job.problem,
            *job.learner(),
            budget._replace(steps=min(budget.steps, updates)),
            job.seeds[0],
        )
    if (rows["updates"] != 1).any():
        raise refusal
    episodes = np.cumsum(rows["last"]) - rows["last"] + 1
    listed = [
        {
            "episode": episode,
            "state": names.rows[row["state"]],
            "action": names.actions[row["action"]],
            "reward": row["reward"],
            "next_state": None
            if row["terminated"] and row["next_state"] == row["state"]
            else names.rows[row["next_state"]],
            "terminated": row["terminated"],
            "alpha": row["alpha"],
            "target": row["target"],
            "error": row["target"] - row["old"],
            "old": row["old"],
            "new": row["new"],
        }
        for episode, row in zip(
            episodes.tolist(),
            (dict(zip(rows.dtype.names or (), each, strict=True)) for each in rows.tolist()),
            strict=True,
        )
    ]
    used = it.plain() | {"seeds": [job.seeds[0]]}
    summary = {
        "algorithm": job.algorithm.name,
        "settings": used,
        "seed": job.seeds[0],
        "updates": listed,
    }
    return Trace(f"{job.algorithm.name} on {env_title(used)}", strict_json(summary))

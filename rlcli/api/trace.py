"""`rlcli trace`"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from numpy.typing import NDArray

from rlcli import limits
from rlcli.config.layers import ConfigSource, layer, read_config, resolve
from rlcli.errors import InputError, located
from rlcli.jobs.preparation import JobBuilder
from rlcli.jobs.transitions import record_steps
from rlcli.jobs.unused import OF_SWEEPS, point_out
from rlcli.mdp.names import Names
from rlcli.options import Count, checked
from rlcli.shown import Shown
from rlcli.store.folders import strict_json
from rlcli.wording import env_title


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Shown):
    title: str
    summary: dict[str, Any]  # what --json prints

    def __repr__(self) -> str:
        return (
            f"<Trace of {self.title}: {len(self.updates):,} updates, seed {self.summary['seed']}>"
        )

    @property
    def updates(self) -> list[dict[str, Any]]:
        return list(self.summary["updates"])


def trace(
    source: ConfigSource = None, /, *, seed: int | None = None, updates: int = 10, **settings: Any
) -> Trace:
    """The first updates that training makes for one seed, by default the config's first."""
    with located("updates"):
        updates = checked(Count, updates)
    limits.at_most(limits.TRACED_UPDATES, updates, "updates")
    chosen = {} if seed is None else {"seed": seed}
    resolved = resolve([*read_config(source), *layer(settings), *layer(chosen)])
    plan = JobBuilder().draft(resolved)
    point_out([(resolved.given.values(), plan.unused | OF_SWEEPS)])
    if plan.algorithm.solves or not plan.algorithm.one_step:
        raise _not_one_step(plan.algorithm.name)
    plan.check_memory()
    (agent, setup), seed = plan.learner(plan.seeds[0]), plan.seeds[0]
    # Only the run is cut short: the learner's schedules still span the whole budget.
    steps = min(plan.budget.steps, updates + 1)  # One more gives the last update's next action.
    shortened = replace(setup, budget=plan.budget._replace(steps=steps))
    with plan.algorithm.blamed():
        rows = record_steps(plan.problem, agent, shortened, seed)
    if (rows["updates"] != 1).any():
        raise _not_one_step(plan.algorithm.name)
    used = plan.settings | {"seeds": [seed]}
    summary = {
        "algorithm": plan.algorithm.name,
        "settings": used,
        "seed": seed,
        "updates": list(_updates(rows, plan.problem.names))[:updates],
    }
    return Trace(f"{plan.algorithm.name} on {env_title(used)}", strict_json(summary))


def _not_one_step(algorithm: str) -> InputError:
    return InputError(
        f"trace shows methods that make one update a step, and {algorithm} does not. Add "
        "--algorithm qlearning, sarsa, expected-sarsa, double-q or td."
    )


def _updates(rows: NDArray[Any], names: Names) -> Iterator[dict[str, Any]]:
    episode = 1
    for values, following in zip_longest(rows.tolist(), rows["action"][1:].tolist()):
        row = dict(zip(rows.dtype.names or (), values, strict=True))
        # A model holds an ending that leads nowhere as one that stays in place.
        leads_nowhere = row["terminated"] and row["next_state"] == row["state"]
        yield {
            "episode": episode,
            "state": names.rows[row["state"]],
            "action": names.actions[row["action"]],
            "reward": row["reward"],
            "next_state": None if leads_nowhere else names.rows[row["next_state"]],
            "next_action": None if row["last"] or following is None else names.actions[following],
            "terminated": row["terminated"],
            "alpha": row["alpha"],
            "target": row["target"],
            "error": row["target"] - row["old"],
            "old": row["old"],
            "new": row["new"],
        }
        episode += row["last"]

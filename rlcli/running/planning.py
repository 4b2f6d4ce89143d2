"""From settings to a Job: check everything, fill in the defaults, and solve what can be solved."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rlcli.agents.registry import Algorithm, find_algorithm
from rlcli.config.layers import Resolved
from rlcli.config.schema import Experiment, options_of
from rlcli.envs.problem import Problem
from rlcli.envs.transforms import following
from rlcli.errors import InputError, located
from rlcli.exact.solver import optimum
from rlcli.model.mdp import Floats
from rlcli.running import policies, problems
from rlcli.running.job import Job
from rlcli.running.learners import allowed_actions
from rlcli.scoring.baselines import Yardstick

Made = TypeVar("Made")

_EPISODES = 1000
_SEEDS = 100
_LIVE_SEEDS = 10
EVAL_EPISODES = 100


class Planner:
    """The runs of one comparison or sweep share a planner, and so share problems and solutions."""

    def __init__(self) -> None:
        self._made: dict[Any, Any] = {}

    def draft(self, resolved: Resolved) -> Job:
        """A job with every setting checked and decided. `complete` does the slow part."""
        it = resolved.experiment
        with resolved.blame("algorithm"):
            algorithm = find_algorithm(it.algorithm["name"])
            options = algorithm.options(options_of(it.algorithm), resolved.suggested)
        bare, problem = self.problems(resolved)
        decided = self._decided(it, algorithm, options, problem)
        identity = self._once(
            ("identity", bare, it.horizon), lambda: problems.fingerprint(bare, it)
        )
        with resolved.blame("policy", named=True):
            if algorithm.predicts:
                policy = decided["policy"]
                problem = self._once(
                    ("following", problem, policy, it.gamma),
                    lambda: following(problem, target_policy(problem, policy, it)),
                )
                identity += f"/{problem.mdp.fingerprint[:16] if problem.mdp else policy}"
            elif it.policy:
                raise InputError(
                    f"it is for prediction algorithms such as td, and {algorithm.name} learns its "
                    "own."
                )
        return Job(it.model_copy(update=decided), algorithm, problem, identity)

    def _decided(
        self, it: Experiment, algorithm: Algorithm, options: dict[str, Any], problem: Problem
    ) -> dict[str, Any]:
        """The settings whose defaults depend on the algorithm or the problem."""
        name = it.algorithm["name"] if algorithm.code else algorithm.name
        return {
            "env": it.env | problem.decided,
            "algorithm": {"name": name, **options},
            "episodes": it.episodes or (None if it.steps else _EPISODES),
            "max_steps": self.max_steps(it, problem),
            "seeds": it.seeds or (_LIVE_SEEDS if problem.live else _SEEDS),
            "eval_episodes": (it.eval_episodes or EVAL_EPISODES) if problem.live else None,
            "policy": (it.policy or "random") if algorithm.predicts else None,
            "sweep": None,
            "select": None,
        }

    def complete(self, job: Job) -> Job:
        """The job with the exact answers that its seeds are scored against."""
        it, mdp = job.experiment, job.problem.mdp
        job.check_memory()
        if mdp and job.algorithm.predicts:
            values = self._once(("values", mdp, it.gamma), lambda: _true_values(job))
            job = replace(job, true_values=values)
        elif mdp:
            yardstick = self._once(
                ("yardstick", mdp, it.gamma, it.scoring_steps),
                lambda: Yardstick.of(mdp, it.gamma, it.scoring_steps),
            )
            job = replace(job, yardstick=yardstick)
        if job.algorithm.code:
            job.compile()  # If it fails, nothing has been written yet.
        return job

    def problems(self, resolved: Resolved) -> tuple[Problem, Problem]:
        """The problem before and after `history`, `horizon` and `shaping`."""
        it = resolved.experiment
        bare_key = repr((it.env, it.bins, it.bounds, it.action_mask, it.starts, it.steps))
        bare = self._once(bare_key, lambda: problems.bare_problem(resolved))
        seen_key = bare, repr((it.history, it.horizon, it.shaping, it.shaping and it.gamma))
        return bare, self._once(seen_key, lambda: problems.as_seen(bare, resolved))

    def max_steps(self, it: Experiment, problem: Problem) -> int:
        return it.max_steps or self._once(
            ("limit", problem), lambda: problems.default_max_steps(problem)
        )

    def _once(self, key: Any, make: Callable[[], Made]) -> Made:
        if key not in self._made:
            self._made[key] = make()
        made: Made = self._made[key]
        return made


def on_one_yardstick(jobs: list[Job], at_least: int = 0) -> list[Job]:
    """Score every job's greedy policies within the largest of their step limits."""
    steps = max([at_least, *(job.experiment.scoring_steps for job in jobs)])
    return [
        job if job.experiment.scoring_steps == steps else job.changed(eval_max_steps=steps)
        for job in jobs
    ]


def target_policy(problem: Problem, policy: str, it: Experiment) -> Floats:
    """[row, action] for `random`, `optimal` or a policy CSV."""
    mdp, names = problem.mdp, problem.names
    allowed = allowed_actions(problem)
    actions = np.full(len(allowed), policies.UNSAID)
    if policy == "optimal":
        if mdp is None:
            raise InputError("the optimal policy needs a model, and this environment runs live.")
        best = optimum(mdp, it.gamma)
        actions[mdp.row_of[mdp.acting]] = best.policy[mdp.acting]
        is_best = best.best[np.arange(mdp.n_states), actions[mdp.row_of]]
        if not is_best[mdp.acting].all():
            raise InputError(
                "the optimal policy needs to see states that this agent cannot tell apart."
            )
    elif policy != "random":
        actions = policies.read_policy(Path(policy), names, allowed)
        if mdp is None:
            said = (actions != policies.UNSAID)[:, None]
            return np.where(said, policies.as_chances(actions, allowed), 0.0)
        actions = policies.completed(actions, mdp, policy)
    return policies.as_chances(actions, allowed)


def _true_values(job: Job) -> Floats:
    """NaN in the states that the policy never visits, which no learner could know."""
    chain = job.problem.mdp
    assert chain is not None
    with located("policy"):
        values = optimum(chain, job.experiment.gamma).values
    return np.where(policies.reached(chain, np.ones((len(chain.names.rows), 1))), values, np.nan)

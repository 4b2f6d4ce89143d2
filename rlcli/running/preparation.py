"""From settings to a Job: check everything, fill in the defaults, and solve what can be solved."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rlcli.agents.registry import Algorithm, find_algorithm
from rlcli.config.layers import Resolved
from rlcli.config.schema import Config, options_of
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
_OF_LEARNER = {"algorithm", "alpha", "epsilon", "exploration", "initial_q", "seeds", "episodes"}


class JobBuilder:
    """The runs of one comparison or sweep share a planner, and so share problems and solutions."""

    def __init__(self) -> None:
        self._made: dict[Any, Any] = {}

    def draft(self, resolved: Resolved) -> Job:
        """A job with every setting checked and decided. `complete` does the slow part."""
        config = resolved.config
        with resolved.blame("algorithm"):
            algorithm = find_algorithm(config.algorithm["name"])
            options = algorithm.options(options_of(config.algorithm), resolved.suggested)
        bare, problem = self.problems(resolved)
        decided = self._decided(config, algorithm, options, problem)
        identity = self._once(
            ("identity", bare, config.horizon), lambda: problems.fingerprint(bare, config)
        )
        with resolved.blame("policy", named=True):
            if algorithm.predicts:
                policy = decided["policy"]
                problem = self._once(
                    ("following", problem, policy, config.gamma),
                    lambda: following(problem, target_policy(problem, policy, config)),
                )
                identity += f"/{problem.mdp.fingerprint[:16] if problem.mdp else policy}"
            elif config.policy:
                raise InputError(
                    f"it is for prediction algorithms such as td, and {algorithm.name} learns its "
                    "own."
                )
        return Job(config.model_copy(update=decided), algorithm, problem, identity)

    def _decided(
        self, config: Config, algorithm: Algorithm, options: dict[str, Any], problem: Problem
    ) -> dict[str, Any]:
        """The settings whose defaults depend on the algorithm or the problem."""
        name = config.algorithm["name"] if algorithm.code else algorithm.name
        return {
            "env": config.env | problem.decided,
            "algorithm": {"name": name, **options},
            "episodes": config.episodes or (None if config.steps else _EPISODES),
            "max_steps": self.max_steps(config, problem),
            "seeds": config.seeds or (_LIVE_SEEDS if problem.live else _SEEDS),
            "eval_episodes": (config.eval_episodes or EVAL_EPISODES) if problem.live else None,
            "policy": (config.policy or "random") if algorithm.predicts else None,
            "sweep": None,
            "select": None,
        }

    def complete(self, job: Job) -> Job:
        """The job with the exact answers that its seeds are scored against."""
        config, mdp = job.config, job.problem.mdp
        job.check_memory()
        if mdp and job.algorithm.predicts:
            values = self._once(("values", mdp, config.gamma), lambda: _true_values(job))
            job = replace(job, true_values=values)
        elif mdp:
            yardstick = self._once(
                ("yardstick", mdp, config.gamma, config.scoring_steps),
                lambda: Yardstick.of(mdp, config.gamma, config.scoring_steps),
            )
            job = replace(job, yardstick=yardstick)
        if job.algorithm.code:
            job.compile()  # If it fails, nothing has been written yet.
        return job

    def problems(self, resolved: Resolved) -> tuple[Problem, Problem]:
        """The problem before and after `history`, `horizon` and `shaping`."""
        config = resolved.config
        # Any setting may shape the problem, unless it is known to be the learner's.
        of_task = config.model_dump(exclude=_OF_LEARNER | (set() if config.shaping else {"gamma"}))
        return self._once(
            repr(of_task),
            lambda: (bare := problems.bare_problem(resolved), problems.as_seen(bare, resolved)),
        )

    def max_steps(self, config: Config, problem: Problem) -> int:
        return config.max_steps or self._once(
            ("limit", problem), lambda: problems.default_max_steps(problem)
        )

    def _once(self, key: Any, make: Callable[[], Made]) -> Made:
        if key not in self._made:
            self._made[key] = make()
        made: Made = self._made[key]
        return made


def scored_alike(jobs: list[Job], at_least: int = 0) -> list[Job]:
    """Score every job's greedy policies within the largest of their step limits."""
    steps = max([at_least, *(job.config.scoring_steps for job in jobs)])
    return [
        job if job.config.scoring_steps == steps else job.changed(eval_max_steps=steps)
        for job in jobs
    ]


def target_policy(problem: Problem, policy: str, config: Config) -> Floats:
    """[row, action] for `random`, `optimal` or a policy CSV."""
    mdp, names = problem.mdp, problem.names
    allowed = allowed_actions(problem)
    actions = np.full(len(allowed), policies.UNSAID)
    if policy == "optimal":
        if mdp is None:
            raise InputError("the optimal policy needs a model, and this environment runs live.")
        best = optimum(mdp, config.gamma)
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
        values = optimum(chain, job.config.gamma).values
    return np.where(policies.reached(chain, np.ones((len(chain.names.rows), 1))), values, np.nan)

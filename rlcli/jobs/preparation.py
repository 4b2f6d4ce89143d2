"""From settings to a Job: check everything, fill in the defaults, and solve what can be solved."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any, TypeVar

from rlcli.agents.registry import Algorithm, find_algorithm
from rlcli.budget import UNLIMITED, Budget
from rlcli.config.layers import Resolved
from rlcli.config.schema import Config, options_of
from rlcli.engine.wrappers import has_own_policy
from rlcli.envs.problem import Problem
from rlcli.envs.transforms import following
from rlcli.errors import InputError, located, logger
from rlcli.exact.methods import Timed
from rlcli.given.first_values import first_values
from rlcli.given.policies import target_policy
from rlcli.jobs import solving
from rlcli.jobs.job import SEED_COLUMNS, Job
from rlcli.jobs.plan import Plan
from rlcli.jobs.solving import SolverJob
from rlcli.mdp.model import Floats
from rlcli.scoring.metrics import METRICS, curves_of
from rlcli.scoring.solved import Solved, predicted_values
from rlcli.store.folders import point_out_other_draws
from rlcli.tasks import problems
from rlcli.tasks.behaviour import behaviour_of, with_behaviour
from rlcli.tasks.exploring_starts import from_anywhere, refuse_misuse
from rlcli.tasks.long_run import refuse_endings, under_objective

Made = TypeVar("Made")

_EPISODES = 1000
_SEEDS = 100
_LIVE_SEEDS = 10
EVAL_EPISODES = 100
_NO_CAP, _LONGEST_SAMPLED = 1_000_000, 10_000
_OF_LEARNER = {"algorithm", "alpha", "epsilon", "exploration", "initial_q", "seeds", "episodes"}


class JobBuilder:
    """The runs of one comparison or sweep share a builder, and so their problems and solutions."""

    def __init__(self) -> None:
        self._made: dict[Any, Any] = {}
        # For a solver's problem: the bare one, and the one before a given policy took charge.
        self._tasks: dict[Problem, tuple[Problem, Problem]] = {}

    def draft(self, resolved: Resolved) -> Plan:
        """Check and decide every setting. `complete` does the slow part."""
        config = resolved.config
        with resolved.blame("algorithm"):
            algorithm = find_algorithm(config.algorithm["name"], config.algorithm)
            options = algorithm.options(options_of(config.algorithm), resolved.suggested)
        if algorithm.solves:
            resolved = solving.without_learning(resolved)
            options = {k: v for k, v in options.items() if v is not None}
        resolved = under_objective(resolved, algorithm, _EPISODES)
        config = resolved.config
        bare, problem = (self._solvable if algorithm.solves else self.problems)(resolved)
        if config.objective == "average" and not algorithm.solves:
            with resolved.blame("algorithm" if algorithm.is_differential else "objective"):
                self._once(("endless", bare), lambda: refuse_endings(bare, algorithm))
        folder, task = resolved.given["env"].folder, problem
        draws_differ = not bare.mdp or bare.mdp.noise is not None or bare.unfolded is not None
        self._once(("draws", folder, bare), lambda: point_out_other_draws(folder, draws_differ))
        decided = self._decided(config, algorithm, options, problem)
        identity = self._once(
            ("identity", bare, config.horizon), lambda: problems.fingerprint(bare, config)
        )
        if config.exploring_starts:
            with resolved.blame("exploring_starts", named=True):
                refuse_misuse(algorithm, config.starts)
                problem = self._once(("anywhere", problem), partial(from_anywhere, problem))
        with resolved.blame("behaviour", named=True):
            decided["behaviour"] = behaviour_of(config, algorithm)
        if algorithm.predicts:
            policy = decided["policy"]
            problem = self._following(resolved, problem, policy, decided["behaviour"])
            identity += f"/{problem.mdp.fingerprint[:16] if problem.mdp else policy}"
        elif config.policy:
            with resolved.blame("policy", named=True):
                raise InputError(
                    f"it is for prediction algorithms such as td, and {algorithm.name} learns its "
                    "own."
                )
        with resolved.blame("initial_q", named=True):
            given = config.initial_q
            first = self._once(
                ("first", problem, repr(given)), lambda: first_values(given, problem)
            )
        if algorithm.solves:
            self._tasks[problem] = bare, task
        lengths = (decided["episodes"] or UNLIMITED, config.steps or UNLIMITED)
        budget = Budget(decided["max_steps"], *lengths)
        return Plan(config.model_copy(update=decided), algorithm, problem, budget, identity, first)

    def _following(
        self, resolved: Resolved, task: Problem, policy: str, behaviour: str | None
    ) -> Problem:
        gamma = resolved.config.gamma

        def make() -> Problem:
            with resolved.blame("policy", named=True):
                target = target_policy(task, policy, gamma)
            if behaviour is None:
                return following(task, target)
            with resolved.blame("behaviour", named=True):
                return with_behaviour(task, target, behaviour, gamma)

        return self._once(("following", task, policy, behaviour, gamma), make)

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
            "eval_max_steps": config.eval_max_steps
            or self._once(
                ("sampling", problem, config.max_steps), lambda: _sampling_limit(config, problem)
            ),
            "seeds": config.seeds or (_LIVE_SEEDS if problem.is_stepped else _SEEDS),
            "eval_episodes": (config.eval_episodes or EVAL_EPISODES) if problem.live else None,
            "policy": (config.policy or "random") if algorithm.predicts else None,
            "sweep": None,
            "select": None,
        }

    def complete(self, plan: Plan, found: Timed | None = None) -> Job:
        """Add the exact answers that its seeds are scored against.

        A solver finds its own answer now too, unless that has been `found` already.
        """
        plan.check_memory()
        if plan.algorithm.solves:
            return self._solver_job(plan, found)
        agent, setup = plan.learner()  # It may refuse the problem, so it goes before the solving.
        solved, predicted = self._answers(plan)
        if taken := setup.own_metrics.keys() & {*METRICS, *curves_of(METRICS), *SEED_COLUMNS}:
            raise InputError(
                f"{plan.algorithm.name}: give its meter another name than {min(taken)}."
            )
        job = Job(
            **{each.name: getattr(plan, each.name) for each in fields(Plan)},
            solved=solved,
            predicted=predicted,
            own_policy=has_own_policy(agent),
            own_metrics=setup.own_metrics,
        )
        if job.algorithm.code:
            job.compile()  # If it fails, nothing has been written yet.
        return job

    def _answers(self, plan: Plan) -> tuple[Solved | None, Floats | None]:
        """For control, or for prediction."""
        gamma, mdp = plan.config.gamma, plan.problem.mdp
        if mdp is None or (plan.algorithm.predicts and plan.config.discount is None):
            return None, None
        if plan.algorithm.predicts:
            task = mdp, gamma, plan.budget.max_steps
            with located("policy"):
                return None, self._once(("values", *task), lambda: predicted_values(*task))
        asked = mdp, plan.config.discount, plan.scoring_steps
        return self._once(("solved", *asked), lambda: Solved.of(*asked)), None

    def _solver_job(self, plan: Plan, found: Timed | None) -> SolverJob:
        config, (bare, problem) = plan.config, self._tasks[plan.problem]
        assert plan.problem.mdp and problem.mdp and bare.mdp
        solver = solving.solver_of(config)
        found = found or solver.solve(plan.problem.mdp, config.discount)
        solved, predicted = self._answers(plan)
        return SolverJob(
            **{each.name: getattr(plan, each.name) for each in fields(Plan)},
            solved=solved,
            predicted=predicted,
            own_policy=True,
            own_metrics={},
            solver=solver,
            found=found,
            choices=problem.mdp,
            has_hidden_states=bare.mdp.observed is not None,
        )

    def _solvable(self, resolved: Resolved) -> tuple[Problem, Problem]:
        """The same as `problems`, for a solver."""
        bare, problem = self.problems(resolved)
        solving.refuse_unsolvable(bare, resolved.config)
        if (seen := solving.in_full_view(bare)) is not bare:
            problem = self._once(("in full", problem), lambda: problems.as_seen(seen, resolved))
        return bare, problem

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


def _sampling_limit(config: Config, problem: Problem) -> int | None:
    """A huge `max_steps` means no cap. Played within it, a policy that circles would never stop."""
    if not problem.live or (config.max_steps or 0) < _NO_CAP:
        return None
    limit = max(_LONGEST_SAMPLED, problem.limit or 0)
    logger.info(f"Policies are scored within {limit:,} steps. Set eval_max_steps for more.")
    return limit


def timed_alike(plans: list[Plan]) -> list[Plan]:
    """A solver's time is always kept, so the learners beside one are timed too."""
    if any(plan.algorithm.solves for plan in plans):
        return [plan.with_settings(timed=True) for plan in plans]
    return plans


def scored_alike(plans: list[Plan], at_least: int = 0) -> list[Plan]:
    """Score all their policies within the largest of their step limits."""
    steps = max([at_least, *(plan.scoring_steps for plan in plans)])
    return [
        plan if plan.scoring_steps == steps else plan.with_settings(eval_max_steps=steps)
        for plan in plans
    ]

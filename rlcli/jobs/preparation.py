"""From settings to a Job: check everything, fill in the defaults, and solve what can be solved."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from rlcli.agents.registry import Algorithm, find_algorithm
from rlcli.config.layers import Resolved
from rlcli.config.schema import options_of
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
from rlcli.store.run import Run
from rlcli.tasks import problems
from rlcli.tasks.behaviour import behaviour_of, with_behaviour
from rlcli.tasks.caps import default_max_steps
from rlcli.tasks.exploring_starts import from_anywhere, refuse_misuse
from rlcli.tasks.long_run import refuse_endings, under_objective
from rlcli.tasks.tiling import refuse_tables

Made = TypeVar("Made")

_EPISODES = 1000
_SEEDS = 100
_LIVE_SEEDS = 10
EVAL_EPISODES = 100
_NO_CAP, _LONGEST_SAMPLED = 1_000_000, 10_000
# Runs that differ only in these have one problem. Any other setting may change it.
_OF_LEARNER = {"algorithm", "alpha", "epsilon", "exploration", "initial_q", "seeds", "episodes"}


class JobBuilder:
    """The runs of one comparison or sweep share a builder, and so their problems and solutions."""

    def __init__(self) -> None:
        self._problems: dict[str, tuple[Problem, Problem]] = {}
        self._results: dict[Any, Any] = {}

    def draft(self, resolved: Resolved) -> Plan:
        """Check and decide every setting. `complete` does the slow part."""
        choice = resolved.config.algorithm
        with resolved.blame("algorithm"):
            algorithm = find_algorithm(choice["name"], choice)
            options = algorithm.options(options_of(choice), resolved.preset_options)
        if algorithm.solves:
            resolved = solving.without_learning(resolved)
            options = {name: value for name, value in options.items() if value is not None}
        elif algorithm.has_policy and resolved.policy_alpha and "alpha" not in resolved.given:
            resolved = resolved.with_settings(alpha=resolved.policy_alpha)
        resolved = under_objective(resolved, algorithm, _EPISODES)
        name = choice["name"] if algorithm.code else algorithm.name
        resolved = resolved.with_settings(algorithm={"name": name, **options})

        bare, task = self._task(resolved, algorithm)
        resolved = self._with_defaults(resolved, algorithm, task)
        problem, config = self._trained_on(task, resolved, algorithm), resolved.config
        fingerprint = self._once(problems.fingerprint, bare, bool(config.starts), config.horizon)
        if algorithm.predicts:
            fingerprint += f"/{problem.mdp.fingerprint[:16] if problem.mdp else config.policy}"
        with resolved.blame("initial_q", named=True):
            first = self._once(first_values, config.initial_q, problem)
        return Plan(config, algorithm, bare, task, problem, fingerprint, first)

    def complete(self, plan: Plan, found: Timed | None = None) -> Job:
        """Add the exact answers that its seeds are scored against.

        A solver finds its own answer now too, unless that has been `found` already.
        """
        plan.check_memory()
        if plan.algorithm.solves:
            assert plan.problem.mdp is not None
            solver = solving.solver_of(plan.config)
            found = found or solver.solve(plan.problem.mdp, plan.config.discount)
            return SolverJob.of(plan, *self._answers(plan), solver=solver, found=found)
        agent, setup = plan.learner()  # It may refuse the problem, so it goes before the solving.
        meters = setup.own_metrics
        if taken := meters.keys() & {*METRICS, *curves_of(METRICS), *SEED_COLUMNS}:
            raise InputError(
                f"{plan.algorithm.name}: give its meter another name than {min(taken)}."
            )
        solved, predicted = self._answers(plan)
        job = Job.of(plan, solved, predicted, own_policy=has_own_policy(agent), own_metrics=meters)
        if job.algorithm.code:
            job.compile()  # If it fails, nothing has been written yet.
        return job

    def _task(self, resolved: Resolved, algorithm: Algorithm) -> tuple[Problem, Problem]:
        """The problem before and after `history`, `horizon` and `shaping`."""
        config = resolved.config
        left_out = _OF_LEARNER if config.shaping else {*_OF_LEARNER, "gamma"}
        if (key := repr(config.model_dump(exclude=left_out))) not in self._problems:
            bare = problems.bare_problem(resolved)
            self._problems[key] = bare, problems.as_seen(bare, resolved)
        bare, task = self._problems[key]
        if algorithm.solves:
            solving.refuse_unsolvable(bare, config)
            task = self._once(_as_a_solver_sees, bare, task, resolved=resolved)
        elif config.objective == "average":
            with resolved.blame("algorithm" if algorithm.is_differential else "objective"):
                self._once(refuse_endings, bare, algorithm=algorithm)
        if config.tilings:
            with resolved.blame("tilings", named=True):
                refuse_tables(config)
        draws_differ = not bare.mdp or bare.mdp.noise is not None or bare.unfolded is not None
        self._once(point_out_other_draws, resolved.given["env"].folder, draws_differ)
        return bare, task

    def _with_defaults(self, resolved: Resolved, algorithm: Algorithm, task: Problem) -> Resolved:
        """Fill in the settings whose defaults depend on the algorithm or the problem."""
        config = resolved.config
        with resolved.blame("behaviour", named=True):
            behaviour = behaviour_of(config, algorithm)
        if config.policy and not algorithm.predicts:
            with resolved.blame("policy", named=True):
                raise InputError(
                    f"it is for prediction algorithms such as td, and {algorithm.name} learns its "
                    "own."
                )
        return resolved.with_settings(
            env=config.env | task.decided,
            episodes=config.episodes or (None if config.steps else _EPISODES),
            max_steps=task.capped(config.max_steps or self._once(default_max_steps, task)),
            eval_max_steps=(config.eval_max_steps and task.capped(config.eval_max_steps))
            or self._once(_sampling_limit, task, config.max_steps),
            seeds=config.seeds or (_LIVE_SEEDS if task.is_stepped else _SEEDS),
            eval_episodes=(config.eval_episodes or EVAL_EPISODES) if task.live else None,
            policy=(config.policy or "random") if algorithm.predicts else None,
            behaviour=behaviour,
            sweep=None,
            select=None,
        )

    def _trained_on(self, task: Problem, resolved: Resolved, algorithm: Algorithm) -> Problem:
        """The task with exploring starts, and for prediction with the given policy in charge."""
        config, problem = resolved.config, task
        if config.exploring_starts:
            with resolved.blame("exploring_starts", named=True):
                refuse_misuse(algorithm, config.starts)
                problem = self._once(from_anywhere, problem)
        if algorithm.predicts:
            policies = config.policy, config.behaviour
            problem = self._once(_following, problem, *policies, config.gamma, resolved=resolved)
        return problem

    def _answers(self, plan: Plan) -> tuple[Solved | None, Floats | None]:
        """The optimum for control, or the policy's true values for prediction."""
        mdp, discount = plan.problem.mdp, plan.config.discount
        if mdp is None or (plan.algorithm.predicts and discount is None):
            return None, None
        if plan.algorithm.predicts:
            with located("policy"):
                return None, self._once(predicted_values, mdp, discount, plan.budget.max_steps)
        return self._once(Solved.of, mdp, discount, plan.scoring_steps), None

    def _once(self, function: Callable[..., Made], *arguments: Any, **context: Any) -> Made:
        """Call a function, unless it has had these arguments before. `context` is not compared."""
        key = function, *(repr(each) if isinstance(each, list) else each for each in arguments)
        if key not in self._results:
            self._results[key] = function(*arguments, **context)
        result: Made = self._results[key]
        return result


def _as_a_solver_sees(bare: Problem, task: Problem, resolved: Resolved) -> Problem:
    in_full = solving.in_full_view(bare)
    return task if in_full is bare else problems.as_seen(in_full, resolved)


def _following(
    task: Problem, policy: str, behaviour: str | None, gamma: float, resolved: Resolved
) -> Problem:
    with resolved.blame("policy", named=True):
        target = target_policy(task, policy, gamma)
    if behaviour is None:
        return following(task, target)
    with resolved.blame("behaviour", named=True):
        return with_behaviour(task, target, behaviour, gamma)


def _sampling_limit(problem: Problem, max_steps: int | None) -> int | None:
    """A huge `max_steps` means no cap. Played within it, a policy that circles would never stop."""
    if not problem.live or (max_steps or 0) < _NO_CAP:
        return None
    limit = max(_LONGEST_SAMPLED, problem.limit or 0)
    logger.info(f"Policies are scored within {limit:,} steps. Set eval_max_steps for more.")
    return limit


def measured_alike(plans: list[Plan], saved: Sequence[Run] = ()) -> list[Plan]:
    """Plans that are set beside one another, and beside these saved runs.

    On each environment, all are scored within the largest of their step limits. A solver's time is
    always kept, so the learners beside one are timed too.
    """
    longest: dict[str, int] = defaultdict(int)
    every: list[Plan | Run] = [*plans, *saved]
    for each in every:
        longest[each.fingerprint] = max(longest[each.fingerprint], each.scoring_steps)
    if any(plan.algorithm.solves for plan in plans) or any(run.solves for run in saved):
        plans = [plan.with_settings(timed=True) for plan in plans]
    return [
        plan.with_settings(eval_max_steps=limit)
        if (limit := longest[plan.fingerprint]) > plan.scoring_steps
        else plan
        for plan in plans
    ]

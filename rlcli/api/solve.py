"""`rlcli solve`"""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from rlcli import limits
from rlcli.agents.registry import SOLVERS
from rlcli.api.solution import SOLVER_OF_METHOD, Solution
from rlcli.api.train import Folder, Progress
from rlcli.config.layers import ConfigSource, Resolved, layer, read_config, resolve
from rlcli.config.schema import Config
from rlcli.envs.transforms import following
from rlcli.errors import InputError, located, logger
from rlcli.exact.methods import Solver
from rlcli.exact.solver import Method
from rlcli.given.policies import reached, target_policy
from rlcli.jobs import solving, stacks
from rlcli.jobs.unused import OF_MODELS, point_out_others
from rlcli.mdp.model import MDP
from rlcli.options import Count, Positive, checked
from rlcli.store import folders
from rlcli.tasks import problems
from rlcli.wording import env_title


def solve(
    source: ConfigSource = None,
    /,
    *,
    method: Method = "auto",
    tolerance: float | None = None,
    sweeps: int | None = None,
    shaped: bool = False,
    out: Folder = None,
    progress: Progress = None,
    **settings: Any,
) -> Solution:
    """The optimal values, Q and policy of a model; with `policy`, that policy's values.

    With `objective="average"`, it finds the gain, and the values are the bias. With `shaped`,
    rewards include the config's `shaping`, as the learner sees them. `progress` is called while a
    simulator is unfolded. With `out`, the solution is saved there.
    """
    method = cast(
        Method, next((m for m, name in SOLVER_OF_METHOD.items() if name == method), method)
    )
    for name, kind, value in (
        ("method", Method, method),
        ("tolerance", Positive | None, tolerance),
        ("sweeps", Count | None, sweeps),
    ):
        with located(name):
            checked(kind, value)
    target = folders.unused(out)
    resolved = resolve([*read_config(source), *layer(settings)])
    solver, used = Solver(method, tolerance, sweeps), OF_MODELS | ({"shaping"} if shaped else set())
    if solver == Solver() and resolved.config.algorithm["name"] in SOLVERS:
        with resolved.blame("algorithm"):
            solver, used = solving.solver_of(resolved.config), used | {"algorithm"}
    if resolved.config.objective == "average":
        resolved = _for_the_long_run(resolved, solver.method, solver.sweeps)
    _check_steps(solver, resolved.config)
    if shaped and not resolved.config.shaping:
        raise InputError("--shaped counts the config's `shaping` as reward, and there is none.")
    if out:  # A saved solution is scored too.
        used |= {"max_steps", "eval_max_steps"}
    point_out_others(resolved.given, used, "`solve` trains nothing")
    solution = _solution(_as_solved(resolved, shaped), solver, progress)
    return replace(solution, path=solution.save(target).path) if target else solution


def _as_solved(resolved: Resolved, shaped: bool) -> Resolved:
    config = resolved.config
    return solving.without_learning(resolved).with_settings(
        shaping=config.shaping if shaped else None,
        policy=None if config.policy == "optimal" else config.policy,
    )


def _solution(resolved: Resolved, solver: Solver, progress: Progress) -> Solution:
    problem = problems.bare_problem(resolved, needs_model=True, progress=progress)
    resolved, problem = stacks.one_instance(resolved, problem)
    if problem.unfolded:  # Whatever opens this again must unfold for as long.
        resolved = resolved.with_settings(live=False)
    config = resolved.config
    solving.refuse_unsolvable(problem, config)
    is_endless = not (config.horizon or solver.sweeps or config.objective == "average")
    if problem.limit and not problem.models_limit and is_endless:
        logger.info(
            f"These values leave out its limit of {problem.limit:,} steps an episode. "
            f"--horizon {problem.limit} counts it."
        )
    if problem.mdp and _has_goal_out_of_reach(problem.mdp):
        logger.warning("The goal cannot be reached: no moves lead to it from the start.")
    problem = followed = problems.shaped(problem, resolved)
    if config.policy:
        with resolved.blame("policy", named=True):
            followed = following(problem, target_policy(problem, config.policy, config.gamma))
    problem, followed = problem.with_hidden_states_named(), followed.with_hidden_states_named()
    assert problem.mdp and followed.mdp
    # Backward induction is as many synchronous sweeps as there are steps.
    steps = config.horizon or solver.sweeps
    found = replace(solver, sweeps=steps).solve(followed.mdp, config.discount)
    if config.horizon:
        found = found._replace(optimum=replace(found.optimum, error_bound=0.0))

    objective = "objective" if config.objective == "average" else "gamma"
    keys = ("env", objective, "horizon", "policy", "starts", "shaping")
    used = {key: value for key, value in config.plain().items() if key in keys}
    used |= {"sweeps": solver.sweeps} if solver.sweeps else {}
    return Solution(followed.mdp, env_title(used), used, problem.mdp, solver, found, resolved)


def _has_goal_out_of_reach(mdp: MDP) -> bool:
    """Of a map, which is easily drawn with the goal walled in."""
    if not (mdp.names.grid and mdp.has_goal):
        return False
    return not reached(mdp, np.ones(mdp.allowed.shape))[mdp.sources()[mdp.success]].any()


def _for_the_long_run(resolved: Resolved, method: Method, sweeps: int | None) -> Resolved:
    """The settings without a preset's discount and horizon, which belong to the other objective."""
    config = resolved.config
    if sweeps or (config.horizon and "horizon" in resolved.given):
        raise InputError(
            "the average objective is about the long run, so it takes no horizon or --sweeps. "
            "Leave out one or the other."
        )
    if method == "modified":
        raise InputError("the average objective takes --method auto, value or policy.")
    if "gamma" in resolved.given:
        logger.warning("gamma has no effect here, since the average objective does not discount.")
    return resolved.with_settings(gamma=1.0, horizon=None)


def _check_steps(solver: Solver, config: Config) -> None:
    method, sweeps, horizon = solver.method, solver.sweeps, config.horizon
    if sweeps and horizon:
        raise InputError("give --sweeps or a horizon, not both: each says how many sweeps to make.")
    steps = sweeps or horizon
    if steps and method != "auto" and (method != "value" or not sweeps):
        raise InputError(
            f"--method {method} does not go with a horizon or --sweeps, which fix the sweeps to "
            "make."
        )
    limits.at_most(limits.SWEEPS, steps or 0, "sweeps")
    if solver.tolerance and (steps or (method == "policy" and config.gamma < 1)):
        logger.warning("--tolerance has no effect here, since it is not what ends the rounds.")

"""`rlcli solve`"""

from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, cast

import numpy as np

from rlcli import limits
from rlcli.agents.registry import SOLVERS
from rlcli.api.train import Folder, Progress
from rlcli.compute.pools import Compute
from rlcli.config.layers import ConfigSource, Resolved, layer, read_config, resolve
from rlcli.config.schema import Config
from rlcli.diagnosis.assurance import assurance
from rlcli.envs.transforms import following
from rlcli.errors import InputError, located, logger
from rlcli.exact.methods import Solver, Timed
from rlcli.exact.solver import Method, Optimum
from rlcli.given.policies import reached, target_policy
from rlcli.jobs import solving, stacks
from rlcli.jobs.preparation import JobBuilder
from rlcli.jobs.unused import OF_MODELS, point_out_others
from rlcli.mdp.model import MDP, Floats, Ints
from rlcli.mdp.names import Label
from rlcli.options import Count, Positive, checked
from rlcli.running import runner
from rlcli.scoring.exact import mean_at_start
from rlcli.shown import Shown
from rlcli.store import folders
from rlcli.store.folders import strict_json
from rlcli.store.run import Run
from rlcli.tasks import problems
from rlcli.wording import env_title, number

_ALGORITHMS = {
    "value": "value-iteration",
    "policy": "policy-iteration",
    "modified": "modified-policy-iteration",
}


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Shown):
    mdp: MDP
    title: str
    settings: dict[str, Any]
    choices: MDP  # the model with all its actions, where `mdp` follows a given policy
    solver: Solver
    found: Timed
    resolved: Resolved
    path: Path | None = None  # where `solve` saved it

    def save(self, out: Folder = None) -> Run:
        """As a run, which `show-path`, `report`, `evaluate` and `export` take."""
        target, builder = folders.unused(out), JobBuilder()
        plan = builder.draft(self.resolved.with_settings(algorithm=self._as_algorithm()))
        config = plan.config
        assert plan.problem.mdp is not None
        if not config.horizon and plan.problem.mdp.fingerprint != self.mdp.fingerprint:
            raise InputError(f"{self.title} has changed since it was solved. Solve it again.")
        runner.check_size([plan], target)
        # With a horizon, a run's policy goes by the steps left too, and that is another model.
        job = builder.complete(plan, None if config.horizon else self.found)
        return runner.run_job(job, Compute(workers=1), target)

    def _as_algorithm(self) -> dict[str, Any]:
        """What a config calls the way that it was solved."""
        solver = self.solver
        method = "value" if solver.sweeps else solver.method
        options = {"tolerance": solver.tolerance, "sweeps": solver.sweeps}
        if self.follows_policy:
            return {"name": "policy-evaluation", "method": method, **options}
        if method == "auto" and self.gains is not None:
            method = "value"
        name = _ALGORITHMS.get(method, _ALGORITHMS["modified"])
        given = {option: value for option, value in options.items() if value}
        return {"name": name} | ({} if method == "policy" else given)

    @property
    def optimum(self) -> Optimum:
        return self.found.optimum

    @property
    def seconds(self) -> float:
        return self.found.seconds

    def __repr__(self) -> str:
        what = "value of the start" if self.gain is None else "gain"
        amount = number(self.start_value if self.gain is None else self.gain, 7)
        return f"<Solution of {self.title}: {self.mdp.n_states:,} states, {what} {amount}>"

    @property
    def values(self) -> Floats:
        return self.optimum.values

    @property
    def q(self) -> Floats:
        """[state, action]; -inf for an illegal action."""
        return self.optimum.q

    @property
    def policy(self) -> Ints:
        return self.optimum.policy

    @property
    def start_value(self) -> float:
        return mean_at_start(self.mdp, self.values)

    @property
    def gains(self) -> Floats | None:
        """Under `objective: average`, each state's reward a step. `values` is then the bias."""
        return self.optimum.gain

    @property
    def gain(self) -> float | None:
        """Under `objective: average`, the reward a step from the start."""
        return None if self.gains is None else mean_at_start(self.mdp, self.gains)

    @property
    def gain_varies(self) -> bool:
        """Whether the gain depends on the state."""
        if self.gains is None:
            return False
        return bool(np.ptp(self.gains[self.mdp.acting]) > 2 * (self.error_bound or 0))

    @property
    def error_bound(self) -> float | None:
        """No value is further than this from the truth; under `objective: average`, no gain."""
        return self.optimum.error_bound

    @property
    def checked(self) -> str:
        """What stands behind the values, in words."""
        return assurance(
            self.mdp,
            self.optimum,
            sweeps=self.settings.get("sweeps"),
            horizon=self.settings.get("horizon"),
            is_given=self.follows_policy,
            has_hidden_states=self.mdp.observed is not None,
        )

    @property
    def follows_policy(self) -> bool:
        """Whether these are the values of a given policy, not of the best one."""
        return "policy" in self.settings

    def best_actions(self, state: int) -> list[Label]:
        """The policy's own action first, then those tied with it."""
        own = int(self.policy[state])
        tied = [each for each in np.flatnonzero(self.optimum.best[state]).tolist() if each != own]
        return [self.mdp.names.actions[action] for action in (own, *tied)]

    @property
    def summary(self) -> dict[str, Any]:
        names, acting = self.mdp.names, self.mdp.acting.tolist()
        actions = list(names.actions)
        ties = np.flatnonzero((self.optimum.best.sum(axis=1) > 1) & self.mdp.acting).tolist()
        rounds, best = self.optimum.rounds, self.optimum.best
        summary: dict[str, Any] = {"path": str(self.path)} if self.path else {}
        if self.gains is not None:
            summary |= {"gain": self.gain, "gains": self.gains.tolist()}
        return summary | {
            "start_value": self.start_value,
            "error_bound": self.error_bound,
            "checked": self.checked,
            "settings": self.settings,
            "method": self.optimum.method,
            "rounds": len(rounds),
            "backups": self.optimum.backups,
            "residuals": [each.residual for each in rounds],
            "changed": [each.changed for each in rounds if each.changed is not None],
            "seconds": self.seconds,
            "states": list(names.states),
            "actions": actions,
            "values": strict_json(self.values),
            "q": strict_json(self.q),
            "policy": [
                actions[action] if acts else None
                for action, acts in zip(self.policy.tolist(), acting, strict=True)
            ],
            "ties": {str(names.states[s]): list(compress(actions, best[s])) for s in ties},
        }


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
    method = cast(Method, next((m for m, name in _ALGORITHMS.items() if name == method), method))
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

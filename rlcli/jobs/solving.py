"""A solver in the place of a learner. It makes a run of one seed that has no episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.agents.registry import find_algorithm
from rlcli.config.layers import Resolved
from rlcli.config.schema import Config, options_of
from rlcli.diagnosis.assurance import assurance
from rlcli.envs.problem import Problem
from rlcli.errors import InputError
from rlcli.exact.bellman import Dynamics
from rlcli.exact.methods import Solver, Timed
from rlcli.exact.routes import routes
from rlcli.exact.solver import Optimum, greedy_actions
from rlcli.jobs.job import Job, Monitor
from rlcli.mdp.model import MDP, Flags
from rlcli.mdp.names import Labels
from rlcli.mdp.policy import Policy
from rlcli.scoring.exact import mean_at_start
from rlcli.scoring.history import History
from rlcli.scoring.metrics.metric import Trained
from rlcli.store.summaries import SolutionFacts
from rlcli.store.writer import Batch, as_records
from rlcli.wording import env_title


def without_learning(resolved: Resolved) -> Resolved:
    """A solver draws no random numbers, so it has one seed, and a budget that it never uses."""
    return resolved.with_settings(seeds=1, episodes=1, steps=None, history=None, initial_q=0)


def solver_of(config: Config) -> Solver:
    algorithm = find_algorithm(config.algorithm["name"])
    solver: Solver = algorithm.cls.build(**algorithm.options(options_of(config.algorithm), {}))
    if solver.sweeps and config.objective == "average":
        raise InputError("the average objective is about the long run, so it takes no sweeps.")
    return solver


def refuse_unsolvable(problem: Problem, config: Config) -> None:
    name = env_title(config.plain())
    if problem.live:
        raise InputError(
            f"{name} cannot be solved exactly: {problem.live.reason}. A learner can still run it: "
            "`rlcli train`."
        )
    if problem.draw:
        raise InputError(
            f"each seed draws its own {name}, and a solver takes one model. Choose one with "
            "--set env.instance=0."
        )


def in_full_view(problem: Problem) -> Problem:
    """A solver's policy goes by the state, even where an agent would only see an observation."""
    if (mdp := problem.mdp) is None or mdp.observed is None:
        return problem
    rows = observed = None
    if mdp.origin is not None:  # Several states have one name.
        observed = np.arange(mdp.n_states, dtype=np.int32)
        numbered = (f"{mdp.describe(state)} #{state}" for state in range(mdp.n_states))
        rows = problem.hidden or Labels.of(list(numbered))
    names = replace(mdp.names, observations=rows)
    return replace(problem, mdp=replace(mdp, names=names, observed=observed))


@dataclass(frozen=True, eq=False, kw_only=True)
class SolverJob(Job):
    """The solver runs when the job is made, not in `train`: others would disturb its timing."""

    solver: Solver
    found: Timed
    own_policy: bool = True
    own_metrics: dict[str, bool] = field(default_factory=dict)

    def compile(self) -> None:
        pass

    def train(self, seeds: Sequence[int], monitor: Monitor | None = None) -> Batch:
        mdp, best = self._mdp, self.found.optimum
        policy = Policy.of_choices(np.where(mdp.acting, best.policy, 0), mdp.n_actions)
        batch = {
            "q_tables": np.where(mdp.acting[:, None], best.q, 0.0)[None],
            "values": best.values[None],
            "best_actions": (best.best & mdp.acting[:, None])[None],
            "policies": policy.table,
            "visits": mdp.acting[None].astype(np.int8),
            "paths": routes(mdp, policy, self.scoring_steps),
            "rounds": each_round(best)[None],
        }
        if best.gain is not None:
            batch["gains"] = best.gain[None]
        assert self.task.mdp is not None  # It has all the actions, even under a given policy.
        if len(early := early_rounds(best, self.task.mdp, self.config.gamma)):
            batch["early_rounds"] = early[None]
        return batch | {"scores": self._scores(seeds[0], policy, batch)}

    def _scores(self, seed: int, policy: Policy, batch: Batch) -> NDArray[Any]:
        best, scores = self.found.optimum, self.solved.scores(policy) if self.solved else {}
        work = {"rounds": np.array([len(best.rounds)]), "backups": np.array([best.backups])}
        history = History.of_rounds(batch["rounds"], as_records(work), self.config.gamma)
        if self.predicted is not None:
            known = ~np.isnan(self.predicted[0])
            error = np.sqrt(np.mean((best.values - self.predicted[0])[known] ** 2, keepdims=True))
            history = replace(history, checkpoints=as_records({"rms_error": error[None]}))
        seconds = self.found.cpu_seconds
        trained = Trained(history, batch["q_tables"], batch["visits"], scores, None, seconds)
        columns = {name: each.score(trained) for name, each in self.metrics.items()}
        columns |= {"unfinished": scores["unfinished"]} if scores else {}
        return as_records({"seed": np.array([seed]), **columns})

    @property
    def facts(self) -> SolutionFacts:
        mdp, best = self._mdp, self.found.optimum
        checked = assurance(
            mdp,
            best,
            sweeps=self.solver.sweeps,
            is_given=self.algorithm.predicts,
            has_hidden_states=self.bare.mdp is not None and self.bare.mdp.observed is not None,
        )
        if self.config.horizon:  # Plain `solve` goes by backward induction, and reads otherwise.
            checked += " The horizon is solved as one model, whose states hold the steps left."
        return SolutionFacts(
            method=best.method,
            start_value=mean_at_start(mdp, best.values),
            starts=int(np.count_nonzero(mdp.start)),
            gain=None if best.gain is None else mean_at_start(mdp, best.gain),
            error_bound=best.error_bound,
            checked=checked,
        )

    @property
    def _mdp(self) -> MDP:
        assert self.problem.mdp is not None
        return self.problem.mdp


def each_round(best: Optimum) -> NDArray[Any]:
    """A record for each round. Only policy iteration has `changed`; elsewhere it is NaN."""
    fields = [("residual", float), ("backups", np.int64), ("changed", float)]
    return np.array([(each.residual, each.backups, each.changed) for each in best.rounds], fields)


def early_rounds(best: Optimum, choices: MDP, gamma: float) -> NDArray[Any]:
    """The values after the textbook's first rounds and its last, each with the actions that go with
    them: the policy that has those values, or after a sweep the greedy ones."""
    fields = [("round", int), ("values", float, choices.n_states)]
    fields += [("actions", bool, choices.legal.shape)]  # type: ignore[list-item]
    kept: list[tuple[int, Any, Flags]] = []
    if best.rounds[0].values is None or best.method.startswith("modified"):
        return np.array(kept, fields)
    last = best.rounds[-1]._replace(values=best.values)
    for number, each in enumerate([*best.rounds[:-1], last], 1):
        if each.values is None:
            continue
        if each.policy is None or best.q.shape != choices.legal.shape:
            actions = greedy_actions(Dynamics.of(choices, shaped=True), each.values, gamma)
        else:
            actions = each.policy[:, None] == np.arange(choices.n_actions)
        kept.append((number, each.values, actions & choices.legal))
    return np.array(kept, fields)

"""`rlcli solve`"""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.config.layers import ConfigSource, layer, read_config, resolve
from rlcli.envs.transforms import following
from rlcli.errors import InputError, located
from rlcli.exact.bellman import Flow
from rlcli.exact.scoring import mean_at_start
from rlcli.exact.solver import TOLERANCE, Method, Optimum, optimum, within
from rlcli.experiments import tasks
from rlcli.experiments.planner import target_policy
from rlcli.experiments.recording import env_title
from rlcli.mdp import MDP, Floats, Ints
from rlcli.options import Count, Positive, checked
from rlcli.store.folders import strict_json


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    mdp: MDP
    optimum: Optimum
    title: str
    settings: dict[str, Any]
    seconds: float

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
    def error_bound(self) -> float | None:
        """No value is further than this from the truth."""
        return self.optimum.error_bound

    @property
    def checked(self) -> str:
        """What stands behind the values, in words."""
        if "sweeps" in self.settings:
            return (
                "These are the values after that many synchronous sweeps from 0, not the final "
                "ones."
            )
        if "horizon" in self.settings:
            return (
                "Exact, by backward induction. Values and actions are for "
                f"{self.settings['horizon']:,} steps left."
            )
        sentences = [
            f"Every value is within {self.error_bound:.1e} of the truth."
            if self.error_bound is not None
            else (
                "At γ 1 this model allows no error bound. One more backup would move no value by "
                f"over {self.optimum.rounds[-1].residual:.1e}."
            )
        ]
        if self.optimum.ends is not None:
            ends = self.optimum.ends[self.mdp.start > 0].all()
            sentences.append(
                "The policy is sure to end." if ends else "No optimal policy is sure to end."
            )
        return " ".join(sentences)

    @property
    def summary(self) -> dict[str, Any]:
        names, acting = self.mdp.names, self.mdp.acting.tolist()
        actions = list(names.actions)
        ties = np.flatnonzero((self.optimum.best.sum(axis=1) > 1) & self.mdp.acting).tolist()
        return {
            "start_value": self.start_value,
            "error_bound": self.error_bound,
            "checked": self.checked,
            "settings": self.settings,
            "method": self.optimum.method,
            "rounds": len(self.optimum.rounds),
            "residuals": [each.residual for each in self.optimum.rounds],
            "changed": [each.changed for each in self.optimum.rounds if each.changed is not None],
            "seconds": self.seconds,
            "states": list(names.states),
            "actions": actions,
            "values": strict_json(self.values),
            "q": strict_json(self.q),
            "policy": [
                actions[a] if acts else None
                for a, acts in zip(self.policy.tolist(), acting, strict=True)
            ],
            "ties": {
                str(names.states[s]): [
                    a for a, best in zip(actions, self.optimum.best[s], strict=True) if best
                ]
                for s in ties
            },
        }


def solve(
    config: ConfigSource = None,
    /,
    *,
    method: Method = "auto",
    tolerance: float = TOLERANCE,
    sweeps: int | None = None,
    shaped: bool = False,
    **settings: Any,
) -> Solution:
    """The optimal values, Q and policy of a model; with `policy`, that policy's values.

    With `shaped`, rewards include the config's `shaping`, as the learner sees them.
    """
    for name, kind, value in (
        ("method", Method, method),
        ("tolerance", Positive, tolerance),
        ("sweeps", Count | None, sweeps),
    ):
        with located(name):
            checked(kind, value)
    resolved = resolve([*read_config(config), *layer(settings)])
    it, problem = resolved.experiment, tasks.bare_problem(resolved)
    if problem.live:
        raise InputError(
            f"{it.env['name']} cannot be solved exactly: {problem.live.reason}. `rlcli train` can "
            "run it live."
        )
    problem = tasks.shaped(problem, resolved) if shaped else problem
    if it.policy and it.policy != "optimal":
        with resolved.blame("policy", named=True):
            problem = following(problem, target_policy(problem, it.policy, it))
    assert problem.mdp is not None
    steps = sweeps or it.horizon
    if steps and method != "auto" and (method != "value" or not sweeps):
        raise InputError(
            f"--method {method} does not go with a horizon or --sweeps, which fix the sweeps to "
            "make."
        )
    limits.at_most(limits.SWEEPS, steps or 0, "sweeps")

    flow = Flow.of(problem.mdp, shaped)
    began = time.perf_counter()
    best = (
        within(flow, it.gamma, steps)
        if steps
        else optimum(problem.mdp, it.gamma, method, tolerance, flow)
    )
    seconds = time.perf_counter() - began
    used = {
        key: value
        for key, value in it.plain().items()
        if key in ("env", "gamma", "horizon", "policy", "starts")
    }
    used |= {"sweeps": sweeps} if sweeps else {}
    return Solution(problem.mdp, best, env_title(used), used, seconds)

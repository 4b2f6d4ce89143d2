"""`rlcli solve`"""

import time
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.config.layers import ConfigSource, layer, read_config, resolve
from rlcli.envs.transforms import following
from rlcli.errors import InputError, located
from rlcli.exact.bellman import Dynamics
from rlcli.exact.solver import TOLERANCE, Method, Optimum, optimum, within
from rlcli.model.mdp import MDP, Floats, Ints
from rlcli.model.names import Label
from rlcli.options import Count, Positive, checked
from rlcli.running import problems
from rlcli.running.preparation import target_policy
from rlcli.running.runner import env_title
from rlcli.scoring.exact import mean_at_start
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
            sentences = ["These are the values after that many sweeps from 0, not the final ones."]
        elif "horizon" in self.settings:
            steps = self.settings["horizon"]
            sentences = [f"Exact, by backward induction, with {steps:,} steps left."]
        elif self.error_bound is not None:
            sentences = [f"Every value is within {_rounded_up(self.error_bound)} of the truth."]
            if (
                self.optimum.rounds[-1].residual > self.error_bound
                and not self.mdp.terminated.any()
            ):
                sentences.append(
                    "The last residual was the same in all states, so the rest is a geometric "
                    "series."
                )
        else:
            residual = _rounded_up(self.optimum.rounds[-1].residual)
            sentences = [
                "At γ 1 this model allows no error bound.",
                f"One more backup would move no value by over {residual}.",
            ]
        if self.optimum.ends is not None:
            if self.optimum.ends[self.mdp.start > 0].all():
                sentences.append("The policy is sure to end.")
            elif self.follows_policy:
                sentences.append("The policy may never end.")
            else:
                sentences.append("No optimal policy is sure to end.")
        if self.mdp.observed is not None and not self.follows_policy:
            sentences.append("This is for an agent that sees the state, not only its observation.")
        return " ".join(sentences)

    @property
    def follows_policy(self) -> bool:
        """Whether these are the values of a given policy, not of the best one."""
        return self.settings.get("policy") not in (None, "optimal")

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
    source: ConfigSource = None,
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
    resolved = resolve([*read_config(source), *layer(settings)])
    config, problem = resolved.config, problems.bare_problem(resolved)
    if problem.live:
        raise InputError(
            f"{config.env['name']} cannot be solved exactly: {problem.live.reason}. `rlcli train` "
            "can run it live."
        )
    if shaped and not config.shaping:
        raise InputError("--shaped counts the config's `shaping` as reward, and there is none.")
    problem = problems.shaped(problem, resolved) if shaped else problem
    if config.policy and config.policy != "optimal":
        with resolved.blame("policy", named=True):
            problem = following(problem, target_policy(problem, config.policy, config))
    assert problem.mdp is not None
    if sweeps and config.horizon:
        raise InputError("give --sweeps or a horizon, not both: each says how many sweeps to make.")
    steps = sweeps or config.horizon
    if steps and method != "auto" and (method != "value" or not sweeps):
        raise InputError(
            f"--method {method} does not go with a horizon or --sweeps, which fix the sweeps to "
            "make."
        )
    limits.at_most(limits.SWEEPS, steps or 0, "sweeps")

    dynamics = Dynamics.of(problem.mdp, shaped)
    began = time.perf_counter()
    if sweeps:
        best = _stopped_early(dynamics, config.gamma, sweeps)
    elif config.horizon:
        best = within(dynamics, config.gamma, config.horizon)
    else:
        best = optimum(problem.mdp, config.gamma, method, tolerance, dynamics)
    seconds = time.perf_counter() - began
    used = {
        key: value
        for key, value in config.plain().items()
        if key in ("env", "gamma", "horizon", "policy", "starts")
    }
    used |= {"sweeps": sweeps} if sweeps else {}
    used |= {"shaping": config.plain()["shaping"]} if shaped else {}
    return Solution(problem.mdp, best, env_title(used), used, seconds)


def _stopped_early(dynamics: Dynamics, gamma: float, sweeps: int) -> Optimum:
    """Each further sweep would change the values by at most γ times as much as the last."""
    best = within(dynamics, gamma, sweeps)
    bound = best.rounds[-1].residual * gamma / (1 - gamma) if gamma < 1 else None
    return replace(best, error_bound=bound)


def _rounded_up(bound: float) -> str:
    """Two digits. Rounding a bound down would make it untrue."""
    rounded = Context(2, ROUND_CEILING).create_decimal(str(bound))
    return f"{float(rounded):.2g}"

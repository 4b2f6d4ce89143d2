"""`rlcli solve`"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np

from rlcli import limits
from rlcli.config.layers import ConfigSource, Resolved, layer, read_config, resolve
from rlcli.config.schema import Config
from rlcli.envs.problem import Problem
from rlcli.envs.transforms import following
from rlcli.errors import InputError, located, logger
from rlcli.exact.bellman import Dynamics
from rlcli.exact.solver import TOLERANCE, Method, Optimum, optimum, within
from rlcli.mdp.model import MDP, Floats, Ints
from rlcli.mdp.names import Label
from rlcli.options import Count, Positive, checked
from rlcli.running import problems, stacks
from rlcli.running.policies import target_policy
from rlcli.scoring.exact import mean_at_start
from rlcli.shown import Shown
from rlcli.store.folders import strict_json
from rlcli.wording import env_title, number

# A small model is solved about as far as floats allow. That takes no time, and far from the rewards
# it tells apart actions that the usual tolerance would show as ties.
_FEW_OUTCOMES = 50_000
_FINEST = 1e-15


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Shown):
    mdp: MDP
    optimum: Optimum
    title: str
    settings: dict[str, Any]
    seconds: float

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
        return " ".join([*self._accuracy(), *self._scope()])

    def _accuracy(self) -> Iterator[str]:
        if sweeps := self.settings.get("sweeps"):
            yield f"These are the values after {sweeps:,} sweep{'s' * (sweeps > 1)} from 0."
        elif steps := self.settings.get("horizon"):
            yield f"Exact, by backward induction, with {steps:,} step{'s' * (steps > 1)} left."
        elif self.error_bound is None:
            residual = _rounded_up(self.optimum.rounds[-1].residual)
            yield "At γ 1 there is no error bound for this model."
            yield f"One more backup would move no value by over {residual}."
        elif self.gains is None:
            yield f"Every value is within {_rounded_up(self.error_bound)} of the truth."
            if abs(self.optimum.series_added) > self.error_bound:
                yield (
                    "The last round changed all values almost alike, so the rest was added as a "
                    "geometric series."
                )
        else:
            yield f"Every gain is within {_rounded_up(self.error_bound)} of the truth."
            yield "The bias is the sum over all steps of the reward less the gain."
        if len(self.optimum.rounds) < (sweeps or self.settings.get("horizon", 0)):
            yield "The values had settled, so the other sweeps were left out."

    def _scope(self) -> Iterator[str]:
        mdp, ends = self.mdp, self.optimum.ends
        if ends is not None:
            if ends[mdp.acting].all():
                yield "The policy is sure to end."
            elif ends[mdp.start > 0].all():
                yield "From the start, the policy is sure to end."
            elif self.follows_policy:
                yield "The policy may never end."
            else:
                yield "No optimal policy is sure to end."
        if self.gains is not None:
            if mdp.terminated.any():
                yield "An ending counts as earning 0 for ever."
            if np.isneginf(self.q[mdp.legal]).any():
                yield "An action that lowers the gain has a Q of -inf."
        if mdp.earlier:
            yield f"This is for the model as it is after step {mdp.earlier[0]:,}."
        if mdp.observed is not None and not self.follows_policy:
            yield "This is for an agent that sees the state, not only its observation."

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
        gains = {} if self.gains is None else {"gain": self.gain, "gains": self.gains.tolist()}
        return gains | {
            "start_value": self.start_value,
            "error_bound": self.error_bound,
            "checked": self.checked,
            "settings": self.settings,
            "method": self.optimum.method,
            "rounds": len(self.optimum.rounds),
            "backups": self.optimum.backups,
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
    tolerance: float | None = None,
    sweeps: int | None = None,
    shaped: bool = False,
    progress: Callable[[float, float], None] | None = None,
    **settings: Any,
) -> Solution:
    """The optimal values, Q and policy of a model; with `policy`, that policy's values.

    With `objective="average"`, it finds the gain, and the values are the bias. With `shaped`,
    rewards include the config's `shaping`, as the learner sees them. `progress` is called while a
    simulator is unfolded.
    """
    for name, kind, value in (
        ("method", Method, method),
        ("tolerance", Positive | None, tolerance),
        ("sweeps", Count | None, sweeps),
    ):
        with located(name):
            checked(kind, value)
    resolved = resolve([*read_config(source), *layer(settings)], takes_average=True)
    if resolved.config.objective == "average":
        resolved = _for_the_long_run(resolved, method, sweeps)
    config = resolved.config
    _check_steps(method, sweeps, config.horizon)
    if tolerance and (sweeps or config.horizon or (method == "policy" and config.gamma < 1)):
        logger.warning("--tolerance has no effect here, since it is not what ends the rounds.")

    problem = problems.bare_problem(resolved, needs_model=True, progress=progress)
    resolved, problem = stacks.one_instance(resolved, problem)
    config, mdp = resolved.config, _model(problem, resolved, shaped)
    dynamics = Dynamics.of(mdp, shaped)
    began = time.perf_counter()
    if sweeps:
        best = _stopped_early(dynamics, config.gamma, sweeps)
    elif config.horizon:
        best = within(dynamics, config.gamma, config.horizon)
    else:
        best = _converged(mdp, dynamics, config, method, tolerance)
    seconds = time.perf_counter() - began

    objective = "objective" if config.objective == "average" else "gamma"
    keys = ("env", objective, "horizon", "policy", "starts")
    used = {key: value for key, value in config.plain().items() if key in keys}
    used |= {"sweeps": sweeps} if sweeps else {}
    used |= {"shaping": config.plain()["shaping"]} if shaped else {}
    return Solution(mdp, best, env_title(used), used, seconds)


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
    return replace(resolved, config=config.model_copy(update={"gamma": 1.0, "horizon": None}))


def _check_steps(method: Method, sweeps: int | None, horizon: int | None) -> None:
    if sweeps and horizon:
        raise InputError("give --sweeps or a horizon, not both: each says how many sweeps to make.")
    steps = sweeps or horizon
    if steps and method != "auto" and (method != "value" or not sweeps):
        raise InputError(
            f"--method {method} does not go with a horizon or --sweeps, which fix the sweeps to "
            "make."
        )
    limits.at_most(limits.SWEEPS, steps or 0, "sweeps")


def _model(problem: Problem, resolved: Resolved, shaped: bool) -> MDP:
    """With a `policy`, the chain that it makes."""
    config = resolved.config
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
            problem = following(problem, target_policy(problem, config.policy, config.gamma))
    mdp = problem.with_hidden_states_named().mdp
    assert mdp is not None
    return mdp


def _converged(
    mdp: MDP, dynamics: Dynamics, config: Config, method: Method, tolerance: float | None
) -> Optimum:
    usual = TOLERANCE * mdp.reward_scale
    if config.objective == "average":
        from rlcli.exact.average import average_optimum  # SciPy is slow to import.

        return average_optimum(mdp, method, tolerance or usual, dynamics)
    if method == "auto" and config.gamma < 1 and len(mdp.probability) <= _FEW_OUTCOMES:
        usual = _FINEST * mdp.reward_scale
    return optimum(mdp, config.gamma, method, tolerance or usual, dynamics)


def _stopped_early(dynamics: Dynamics, gamma: float, sweeps: int) -> Optimum:
    """Each further sweep would change the values by at most γ times as much as the last."""
    best = within(dynamics, gamma, sweeps)
    bound = best.rounds[-1].residual * gamma / (1 - gamma) if gamma < 1 else None
    return replace(best, error_bound=bound)


def _rounded_up(bound: float) -> str:
    """Two digits. Rounding a bound down would make it untrue."""
    rounded = Context(2, ROUND_CEILING).create_decimal(str(bound))
    return f"{float(rounded):.2g}"

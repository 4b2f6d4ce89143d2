"""A method of fitting a log, with its settings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rlcli import limits
from rlcli.agents.registry import Algorithm, find_algorithm
from rlcli.budget import Budget
from rlcli.config.schema import options_of
from rlcli.errors import InputError, located
from rlcli.jobs.learners import fixed_setup
from rlcli.offline import methods
from rlcli.offline.assessment import Fitting
from rlcli.offline.methods import EmpiricalModel, Fitted
from rlcli.offline.replay import replay
from rlcli.options import Count, NonNegative, checked
from rlcli.wording import name_of

METHODS = ("model", "pessimistic", "replay", "clone")

_MOST_PENALTY = 1e6


@dataclass(frozen=True)
class Recipe:
    name: str
    penalty: float = 2.0  # for pessimistic; the rest are for replay
    algorithm: Any = "qlearning"  # a name, or a mapping with a name and options
    alpha: Any = 0.1
    sweeps: int = 20

    def checked(self) -> "Recipe":
        with located("sweeps"):
            sweeps = checked(Count, self.sweeps)
            limits.at_most(limits.SWEEPS, sweeps, "sweeps")
        with located("penalty"):
            penalty = checked(NonNegative, self.penalty)
            if penalty > _MOST_PENALTY:
                raise InputError(f"it must be at most {_MOST_PENALTY:,.0f}.")
        if not isinstance(self.alpha, float):
            raise InputError("alpha: replay takes a number, not a schedule.")
        if self._agent.predicts or not self._agent.one_step:
            raise InputError(
                "algorithm: replay needs a one-step control algorithm, such as qlearning, sarsa "
                f"or double-q, and {self._agent.name} is not one."
            )
        return replace(self, penalty=penalty, sweeps=sweeps)

    def plain(self) -> dict[str, Any]:
        """The name, and the settings that this method uses."""
        if self.name == "replay":
            name, options = self._agent.name, self._options
            agent = {"name": name, **options} if options else name
            return {
                "name": "replay",
                "algorithm": agent,
                "alpha": self.alpha,
                "sweeps": self.sweeps,
            }
        return {"name": self.name} | (
            {"penalty": self.penalty} if self.name == "pessimistic" else {}
        )

    def for_halves(self, gamma: float) -> Fitting:
        """Half the rows would raise a pessimist's charges by √2, and so choose another policy."""
        return Fitting(replace(self, penalty=self.penalty / 2**0.5).apply, gamma)

    def apply(self, empirical: EmpiricalModel) -> Fitted:
        if self.name == "model":
            return methods.model(empirical)
        if self.name == "pessimistic":
            return methods.pessimistic(empirical, self.penalty)
        if self.name == "clone":
            return methods.clone(empirical)
        dataset, allowed = empirical.dataset, empirical.mdp.allowed
        setup = fixed_setup(0, allowed, self.alpha, 0, empirical.gamma, Budget(1, steps=1))
        with self._agent.blamed():
            q = replay(dataset, self._agent.build(setup, self._options), setup, self.sweeps)
        return Fitted.of(dataset, q)

    @cached_property
    def _agent(self) -> Algorithm:
        return find_algorithm(name_of(self.algorithm))

    @cached_property
    def _options(self) -> dict[str, Any]:
        given = options_of(self.algorithm) if isinstance(self.algorithm, dict) else {}
        return self._agent.options(given, {})

"""Algorithms by name."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from rlcli.agents import Setup
from rlcli.engine.agent import Agent
from rlcli.errors import located, unknown
from rlcli.options import as_arguments, checked_options, declared, name_spelling
from rlcli.plugins.agents import load_plugin
from rlcli.plugins.code import UserCode, split_reference
from rlcli.plugins.errors import blaming

# By family, in the order of a course.
FAMILIES = {
    "One step: start here": {
        "qlearning": "qlearning.QLearning",
        "sarsa": "sarsa.Sarsa",
        "expected-sarsa": "expected_sarsa.ExpectedSarsa",
    },
    "Q-learning with less bias, or more speed": {
        "double-q": "double_q.DoubleQ",
        "maxmin-q": "maxmin_q.MaxminQ",
        "speedy-q": "speedy_q.SpeedyQ",
    },
    "Many steps: for rewards that come late": {
        "n-step-sarsa": "n_step_sarsa.NStepSarsa",
        "tree-backup": "tree_backup.TreeBackup",
        "sarsa-lambda": "sarsa_lambda.SarsaLambda",
        "q-lambda": "q_lambda.QLambda",
    },
    "Monte Carlo: for short episodes": {
        "monte-carlo": "monte_carlo.MonteCarlo",
        "off-policy-mc": "off_policy_mc.OffPolicyMC",
    },
    "Planning: for few real steps, where moves are certain": {
        "dyna-q": "dyna_q.DynaQ",
        "dyna-q-plus": "dyna_q_plus.DynaQPlus",
        "prioritized-sweeping": "prioritized_sweeping.PrioritizedSweeping",
    },
    "Deep exploration: for rewards that are hard to find": {
        "ucbvi": "ucbvi.UCBVI",
        "psrl": "psrl.PSRL",
    },
    "Policy gradient: where the best policy may be random": {
        "reinforce": "reinforce.Reinforce",
        "actor-critic": "actor_critic.ActorCritic",
    },
    "Average reward: for tasks that never end": {
        "differential-sarsa": "differential_sarsa.DifferentialSarsa",
        "differential-q": "differential_q.DifferentialQ",
    },
    "Prediction: the values of a policy that you give": {
        "td": "prediction.TD",
        "n-step-td": "prediction.NStepTD",
        "td-lambda": "prediction.TDLambda",
        "mc-prediction": "prediction.MCPrediction",
        "off-policy-mc-prediction": "off_policy_mc_prediction.OffPolicyMCPrediction",
    },
}
ALGORITHMS = {name: place for family in FAMILIES.values() for name, place in family.items()}
# These read the model, where the others learn from steps.
SOLVERS = {
    "value-iteration": "dynamic_programming.ValueIteration",
    "policy-iteration": "dynamic_programming.PolicyIteration",
    "modified-policy-iteration": "dynamic_programming.ModifiedPolicyIteration",
    "policy-evaluation": "dynamic_programming.PolicyEvaluation",
}
_BUILT_IN = ALGORITHMS | SOLVERS
_ALSO_CALLED = {"doubleqlearning": "double-q", "dynaq+": "dyna-q-plus", "td0": "td"}


@dataclass(frozen=True)
class Algorithm:
    """A built-in by its name, or a class in a user's file."""

    name: str
    code: UserCode | None = None

    @property
    def cls(self) -> Any:
        if self.code:
            return load_plugin(self.code, self.name).cls
        module, name = _BUILT_IN[self.name].split(".")
        return getattr(import_module(f"rlcli.agents.{module}"), name)

    @property
    def solves(self) -> bool:
        return self.name in SOLVERS and not self.code

    @property
    def predicts(self) -> bool:
        return getattr(self.cls, "predicts", False)

    @property
    def is_off_policy(self) -> bool:
        return getattr(self.cls, "off_policy", False)

    @property
    def is_differential(self) -> bool:
        return getattr(self.cls, "differential", False)

    @property
    def has_policy(self) -> bool:
        """Whether it acts by a policy of its own, as a policy gradient does."""
        return callable(getattr(self.cls, "policy", None)) and not hasattr(self.cls, "act")

    @property
    def one_step(self) -> bool:
        return getattr(self.cls, "one_step", True)

    @property
    def summary(self) -> str:
        return str(self.cls.__doc__).partition("\n")[0]

    def defaults(self) -> dict[str, Any]:
        return {name: option.default for name, option in declared(self.cls.build).items()}

    def options(self, given: Mapping[str, Any], suggested: Mapping[str, Any]) -> dict[str, Any]:
        """Every option. Those that a preset suggests count only where the algorithm has them."""
        defaults = {name: suggested.get(name, value) for name, value in self.defaults().items()}
        with located(self.name):
            return defaults | checked_options(self.cls.build, given)

    def build(self, setup: Setup, options: Mapping[str, Any]) -> Agent:
        arguments = as_arguments(self.cls.build, options)
        if self.code:
            return load_plugin(self.code, self.name).build(setup, arguments)
        with located(self.name):
            agent: Agent = self.cls.build(setup, **arguments)
        return agent

    def blamed(self) -> AbstractContextManager[None]:
        """A plug-in's errors are the user's to read. A built-in's are bugs."""
        return blaming(self.code) if self.code else nullcontext()


def built_in_name(cls: Any) -> str | None:
    """`sarsa`, for rlcli's own class Sarsa."""
    names = {f"rlcli.agents.{place}": name for name, place in _BUILT_IN.items()}
    return names.get(f"{cls.__module__}.{getattr(cls, '__qualname__', '')}")


def find_algorithm(name: str, options: Mapping[str, Any] | None = None) -> Algorithm:
    if reference := split_reference(name):
        return Algorithm(reference[1], UserCode.read(reference[0], options))
    known = {name_spelling(each): each for each in _BUILT_IN} | _ALSO_CALLED
    if name_spelling(name) not in known:
        raise unknown("algorithm", name, _BUILT_IN)
    return Algorithm(known[name_spelling(name)])

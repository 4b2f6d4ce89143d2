"""`rlcli fit`"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rlcli import limits
from rlcli.agents.registry import Algorithm, find_algorithm
from rlcli.api.train import Folder
from rlcli.budget import Budget
from rlcli.config.layers import Resolved, layer, resolve
from rlcli.config.schema import Config, options_of
from rlcli.envs.problem import Problem
from rlcli.errors import InputError, located, logger, unknown
from rlcli.formats.headers import Columns
from rlcli.jit import in_background
from rlcli.mdp.model import Floats
from rlcli.offline import methods
from rlcli.offline.methods import EmpiricalModel
from rlcli.offline.reading import read_dataset
from rlcli.offline.replay import replay
from rlcli.options import Count, NonNegative, checked
from rlcli.running import problems
from rlcli.running.fit_folder import Fit, save_fits
from rlcli.running.fit_values import TrueModel, Valuation
from rlcli.running.learners import fixed_setup
from rlcli.store import folders
from rlcli.store.groups import Group
from rlcli.store.run import Run

METHODS = ("model", "pessimistic", "replay", "clone")

_USABLE = ("env", "gamma", "alpha", "algorithm", "max_steps", "action_mask")
# The environment only checks the result, so its preset must not reach the fit. A config always
# names an environment; this one is never loaded.
_DEFAULTS = {"env": "grid", "alpha": 0.1, "gamma": 0.99, "algorithm": "qlearning"}
_MOST_PENALTY = 1e6


def fit(
    log: Any,
    /,
    *,
    method: str | Sequence[str] = "model",
    columns: Columns | None = None,
    sweeps: int = 20,
    penalty: float = 2.0,
    out: Folder = None,
    **settings: Any,
) -> Run | Group:
    """Learn a policy from logged transitions alone. Several methods give a Group of runs.

    `log` is a path or a DataFrame, and `columns` says which of its headings hold what.
    With `env`, the true values are found too. `alpha`, `algorithm` and `sweeps` are for replay,
    and `penalty` is for pessimistic.
    """
    target, names = folders.unused(out), _method_names(method)
    resolved, has_env = _resolved(settings, names)
    config = resolved.config
    recipe = _Recipe.checked(config, sweeps, penalty)
    problem = _problem_with_model(resolved) if has_env else None

    empirical = EmpiricalModel.of(read_dataset(log, columns), config.gamma)
    true_model = TrueModel.of(problem.mdp, empirical.dataset) if problem and problem.mdp else None
    valuation = Valuation(empirical, true_model)
    baselines = in_background(valuation.baselines)
    fits = []
    for name in names:
        with located(empirical.dataset.path):
            q, details = recipe.apply(name, empirical)
        values = valuation.of_policy(q, is_optimal=name == "model")
        fits.append(Fit(name, details, q, {"policy": values, **baselines.result()}))

    kept = ("env", "gamma", "action_mask") if problem else ("gamma",)
    used = {key: value for key, value in config.plain().items() if key in kept}
    usual_limit = problems.default_max_steps(problem) if problem else problems.USUAL_MAX_STEPS
    used["max_steps"] = config.max_steps or usual_limit
    if problem and problem.decided:  # A map drawn at random must be the same one next time.
        used["env"] = config.env | problem.decided
    return save_fits(target, fits, valuation, used)


@dataclass(frozen=True)
class _Recipe:
    """The methods' own settings."""

    alpha: float
    algorithm: Algorithm
    choice: dict[str, Any]  # the algorithm as it was given, with its options
    sweeps: int
    penalty: float

    @classmethod
    def checked(cls, config: Config, sweeps: int, penalty: float) -> "_Recipe":
        with located("sweeps"):
            sweeps = checked(Count, sweeps)
            limits.at_most(limits.SWEEPS, sweeps, "sweeps")
        with located("penalty"):
            penalty = checked(NonNegative, penalty)
            if penalty > _MOST_PENALTY:
                raise InputError(f"it must be at most {_MOST_PENALTY:,.0f}.")
        if not isinstance(config.alpha, float):
            raise InputError("alpha: replay takes a number, not a schedule.")
        algorithm = find_algorithm(config.algorithm["name"])
        if algorithm.predicts or not algorithm.one_step:
            raise InputError(
                "algorithm: replay needs a one-step control algorithm, such as qlearning, sarsa "
                f"or double-q, and {algorithm.name} is not one."
            )
        return cls(config.alpha, algorithm, config.algorithm, sweeps, penalty)

    def apply(self, method: str, empirical: EmpiricalModel) -> tuple[Floats, dict[str, Any]]:
        """The method's table, and the settings that went into it."""
        if method == "model":
            return methods.model(empirical), {}
        if method == "pessimistic":
            return methods.pessimistic(empirical, self.penalty), {"penalty": self.penalty}
        if method == "clone":
            return methods.clone(empirical), {}
        options = self.algorithm.options(options_of(self.choice), {})
        setup = fixed_setup(
            0, empirical.mdp.allowed, self.alpha, 0, empirical.gamma, Budget(1, steps=1)
        )
        with self.algorithm.blamed():
            q = replay(empirical.dataset, self.algorithm.build(setup, options), setup, self.sweeps)
        agent = {"name": self.algorithm.name, **options} if options else self.algorithm.name
        return q, {"algorithm": agent, "alpha": self.alpha, "sweeps": self.sweeps}


def _method_names(given: str | Sequence[str]) -> list[str]:
    written = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    names = [name.strip().lower() for name in written.split(",")]
    for name in names:
        if name not in (*METHODS, "all"):
            raise unknown("method", name, METHODS)
    return list(METHODS if "all" in names else dict.fromkeys(names))


def _resolved(settings: dict[str, Any], methods: list[str]) -> tuple[Resolved, bool]:
    """The settings over the defaults, and whether they name an environment."""
    given = layer(settings)
    has_env = any(setting.key in ("env", "env.name") for setting in given)
    for setting in given:
        key = setting.head
        if key not in _USABLE:
            raise InputError(
                f"{key} plays no part in fitting a log. It takes {', '.join(_USABLE)}."
            )
        if key in ("alpha", "algorithm") and "replay" not in methods:
            logger.warning(f"{key} is for --method replay, and plays no part here.")
        if key in ("env", "action_mask") and not has_env:
            raise InputError(f"{setting.key} needs an environment. Name it with --env.")
    return resolve([*layer(_DEFAULTS), *given]), has_env


def _problem_with_model(resolved: Resolved) -> Problem:
    problem = problems.bare_problem(resolved)
    if problem.live:
        name = resolved.config.env["name"]
        raise InputError(
            f"true values need a model, and {name} runs live. Fit without --env, then sample the "
            f"policy's return with `rlcli evaluate RUN --env {name}`."
        )
    return problem

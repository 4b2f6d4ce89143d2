"""`rlcli fit`"""

from collections.abc import Sequence
from typing import Any

from rlcli.api.train import Folder
from rlcli.config.layers import Resolved, layer
from rlcli.envs.problem import Problem
from rlcli.errors import InputError, located, logger, unknown
from rlcli.fitting.folder import save_fits
from rlcli.fitting.log_settings import log_settings
from rlcli.fitting.recipes import METHODS, Recipe
from rlcli.fitting.values import TrueModel, Valuation
from rlcli.formats.headers import Columns
from rlcli.offline.methods import EmpiricalModel
from rlcli.offline.reading import read_dataset
from rlcli.store import folders
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.tasks import caps, problems

_USABLE = ("env", "gamma", "alpha", "algorithm", "max_steps", "action_mask")
_METHOD_OF = {
    "algorithm": "replay",
    "alpha": "replay",
    "sweeps": "replay",
    "penalty": "pessimistic",
}


def fit(
    log: Any,
    /,
    *,
    method: str | Sequence[str] = "model",
    columns: Columns | None = None,
    sweeps: int | None = None,
    penalty: float | None = None,
    out: Folder = None,
    **settings: Any,
) -> Run | Group:
    """Learn a policy from logged transitions alone. Several methods give a Group of runs.

    `log` is a path or a DataFrame, and `columns` says which of its headings hold what.
    With `env`, the true values are found too. `alpha` (0.1), `algorithm` and `sweeps` (20) are
    for replay, and `penalty` (2) is for pessimistic.
    """
    target, names = folders.unused(out), _method_names(method)
    resolved, has_env = log_settings(settings, _USABLE, "fitting a log")
    config = resolved.config
    given: dict[str, Any] = {"sweeps": sweeps, "penalty": penalty}
    given = {key: value for key, value in given.items() if value is not None}
    recipes = [
        Recipe(name, algorithm=config.algorithm, alpha=config.alpha, **given).checked()
        for name in names
    ]
    typed = {*given, *(setting.head for setting in layer(settings))}
    for key, owner in _METHOD_OF.items():
        if key in typed and owner not in names:
            logger.warning(f"{key} is for --method {owner}, and plays no part here.")
    if "max_steps" in typed:
        logger.warning("max_steps limits the path that is drawn. The values have no step limit.")
    problem = _problem_with_model(resolved) if has_env else None

    empirical = EmpiricalModel.of(read_dataset(log, columns), config.gamma)
    true_model = TrueModel.of(problem.mdp, empirical.dataset) if problem and problem.mdp else None
    valuation = Valuation(empirical, true_model)
    with located(empirical.dataset.path):
        fits = [valuation.fit(recipe) for recipe in recipes]

    kept = ("env", "gamma", "action_mask") if problem else ("gamma",)
    used = {key: value for key, value in config.plain().items() if key in kept}
    used["max_steps"] = config.max_steps or caps.USUAL_MAX_STEPS
    if problem:
        used["max_steps"] = problem.capped(config.max_steps or caps.default_max_steps(problem))
    if problem and problem.decided:  # A map drawn at random must be the same one next time.
        used["env"] = config.env | problem.decided
    return save_fits(target, fits, valuation, used)


def _method_names(given: str | Sequence[str]) -> list[str]:
    written = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    names = [name.strip().lower() for name in written.split(",")]
    for name in names:
        if name not in (*METHODS, "all"):
            raise unknown("method", name, METHODS)
    return list(METHODS if "all" in names else dict.fromkeys(names))


def _problem_with_model(resolved: Resolved) -> Problem:
    problem = problems.bare_problem(resolved, needs_model=True)
    if problem.live:
        name = resolved.config.env["name"]
        raise InputError(
            f"true values need a model, and {name} runs live. Fit without --env, then sample the "
            f"policy's return with `rlcli evaluate RUN --env {name}`."
        )
    problem.require_one_instance("the true values")
    return problem

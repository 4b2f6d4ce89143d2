"""`rlcli evaluate POLICY --log LOG`"""

from contextlib import suppress
from typing import Any, get_args

import numpy as np

from rlcli.config.layers import layer
from rlcli.diagnosis.coverage import DISAGREEMENT, mismatch_notes, reading_notes
from rlcli.errors import NoFiniteValue, located, logger
from rlcli.fitting.log_settings import log_settings
from rlcli.fitting.policy_on_log import policy_on_log
from rlcli.fitting.recipes import Recipe
from rlcli.fitting.values import mean_of, verdict_of
from rlcli.formats.headers import Columns, NoSuchHeading
from rlcli.given.policy_sources import PolicySource, is_word, optimal_source, sources_in
from rlcli.mdp.model import Floats
from rlcli.offline import methods
from rlcli.offline.assessment import Estimator, Evaluator
from rlcli.offline.coverage import coverage
from rlcli.offline.dataset import FEW_SAMPLES, Dataset
from rlcli.offline.reading import read_dataset
from rlcli.store.log_summaries import LogEvaluation, LogEvaluationSummary
from rlcli.tasks import problems

_USABLE = ("gamma", "env", "action_mask")
# A policy from elsewhere would not agree with a fit on this many thinly tried choices.
_TELLING_CHOICES = 20


def evaluate_on_log(
    policy: Any, log: Any, columns: Columns | None, settings: dict[str, Any]
) -> list[LogEvaluation]:
    """One evaluation, or one for each run of a folder."""
    resolved, has_env = log_settings(settings, _USABLE, "scoring from a log")
    problem = None
    if has_env:
        problem = problems.as_seen(problems.bare_problem(resolved), resolved)
        problem.require_one_instance("scoring from a log")
    if problem and is_word(policy, "optimal"):
        sources = [optimal_source(problem, resolved.config.gamma)]
    else:
        sources = sources_in(policy)
    dataset = read_dataset(log, columns) if columns else _read_as_fitted(log, sources[0])
    evaluations = []
    for source in sources:
        gamma, used = resolved.config.gamma, resolved.config.plain()
        if source.run and not any(setting.head == "gamma" for setting in layer(settings)):
            gamma = source.run.settings["gamma"]
        laid, evaluator = policy_on_log(source, dataset, problem), Evaluator(dataset, gamma)
        chosen_by = _recipe_that_chose(source, laid.chances, evaluator)
        with located(dataset.path):
            assessment = evaluator.assess(laid.chances)
            if chosen_by:
                recipe, fitted_at = chosen_by
                in_model = assessment.parts[0].model_based.mean
                assessment = evaluator.held_out(recipe.for_halves(fitted_at))
                assessment = assessment.for_the_whole_fit(in_model, recipe.name == "model")

        seen, run = coverage(dataset, laid.chances.argmax(axis=1)), source.run
        notes = mismatch_notes(laid.silent_in, laid.unlogged_actions)
        notes += [DISAGREEMENT] if assessment.doubts_the_model else []
        summary: LogEvaluationSummary = {
            "policy": source.origin,
            "seed": int(run.seeds[run.position_of(None)]) if run and len(run.seeds) > 1 else None,
            "log": str(dataset.path),
            "settings": {"gamma": gamma} | ({"env": used["env"]} if problem else {}),
            "transitions": seen["transitions"],
            "episodes": seen["episodes"],
            "value": mean_of(assessment.leading.value),
            "logged": mean_of(assessment.leading.logged),
            **verdict_of(assessment),
            "estimates": {name: mean_of(assessment.by(name).value) for name in get_args(Estimator)},
            "propensities": "estimated" if dataset.propensity is None else "logged",
            "held_out": assessment.is_held_out,
            "notes": notes + reading_notes(seen),
        }
        title = f"{source.label} on {dataset.path.absolute().name}"
        evaluations.append(LogEvaluation(title, summary))
    return evaluations


def _read_as_fitted(log: Any, source: PolicySource) -> Dataset:
    """By the headings that were named for the policy's fit, if it is one and this log has them."""
    saved: Any = source.run.summary if source.run else {}
    if columns := saved.get("columns"):
        with suppress(NoSuchHeading):
            dataset = read_dataset(log, columns)
            named = "; ".join(f"{name}={','.join(each)}" for name, each in columns.items())
            logger.info(f"The log is read by the columns of the fit: {named}.")
            return dataset
    return read_dataset(log)


def _recipe_that_chose(
    source: PolicySource, chances: Floats, evaluator: Evaluator
) -> tuple[Recipe, float] | None:
    """How, and at what γ, this very log chose the policy, if it did. Its rows would flatter it."""
    dataset = evaluator.dataset
    if not evaluator.is_large_enough:
        return None
    saved: Any = source.run.summary if source.run else {}
    if saved.get("log_fingerprint") == dataset.fingerprint:
        return Recipe(**saved["method"]), saved["settings"]["gamma"]
    if _is_the_models_choice(dataset, chances, evaluator.gamma):
        return Recipe("model"), evaluator.gamma
    return None


def _is_the_models_choice(dataset: Dataset, chances: Floats, gamma: float) -> bool:
    """An exported policy does not say where it came from."""
    chosen = (dataset.counts * (chances == 1)).sum(axis=1)
    has_choice = np.count_nonzero(dataset.counts, axis=1) > 1
    if not chosen[dataset.acted].all():
        return False
    if np.count_nonzero(has_choice & (chosen < FEW_SAMPLES)) < _TELLING_CHOICES:
        return False
    try:
        fitted = methods.model(methods.EmpiricalModel.of(dataset, gamma))
    except NoFiniteValue:
        return False
    return np.array_equal(fitted.policy.chances[0], chances)

"""What a fitted policy is worth: as its log suggests, and in truth if there is an environment."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rlcli.errors import InputError, NoFiniteValue
from rlcli.exact.bellman import Dynamics
from rlcli.exact.solver import optimum
from rlcli.fitting.recipes import Recipe
from rlcli.given.policies import Translation, legal_chances
from rlcli.jit import in_background
from rlcli.mdp.model import MDP, Floats, Ints
from rlcli.mdp.names import Labels
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.offline.assessment import Assessment, Evaluator
from rlcli.offline.dataset import Dataset
from rlcli.offline.methods import EmpiricalModel, Fitted
from rlcli.offline.uncertainty import Interval
from rlcli.scoring.exact import mean_at_start
from rlcli.store.log_summaries import Mean, Value, Values, Verdict


@dataclass(frozen=True, eq=False)
class Fit:
    recipe: Recipe
    fitted: Fitted
    values: Values
    verdict: Verdict
    doubts_the_model: bool


@dataclass(frozen=True, eq=False)
class TrueModel:
    """An environment's model, and where the log's states and actions lie in it."""

    mdp: MDP
    dataset: Dataset
    translation: Translation

    @classmethod
    def of(cls, mdp: MDP, dataset: Dataset) -> "TrueModel":
        """Refuses a log that cannot have come from this environment."""
        translation = Translation.between(dataset.names, mdp.names, dataset.path)
        strangers = dataset.acted & (translation.rows == UNSAID)
        if strangers.any():
            raise InputError(
                f"{dataset.path} acts in a state '{dataset.names.states[int(strangers.argmax())]}'"
                ", and the environment has none of that name. Check --env and its options."
            )
        refuse_aliases(dataset, "state", dataset.names.states, translation.rows)
        refuse_aliases(dataset, "action", dataset.names.actions, translation.actions)
        legal_chances(translation.table(dataset.behaviour, 0.0), mdp, dataset.path)
        return cls(mdp, dataset, translation)

    def start_in_log(self) -> Floats | None:
        """The true start over the log's states. None if the log never acts in some start."""
        by_row = np.bincount(self.mdp.row_of, self.mdp.start, len(self.mdp.names.rows))
        start = np.where(self.dataset.acted, by_row[self.translation.rows], 0.0)
        return start if np.count_nonzero(start) == np.count_nonzero(by_row) else None

    def value(self, chances: Floats, gamma: float) -> float | None:
        """The policy acts at random wherever the log never acted."""
        said = Policy.of_chances(self.translation.table(chances, 0.0))
        whole = said.or_random(self.mdp.allowed).chances[0]
        return best_value(self.mdp.under(whole[self.mdp.row_of]), gamma)


def best_value(mdp: MDP, gamma: float, shaped: bool = False) -> float | None:
    """From the start. None if at γ 1 the rewards may add up without limit."""
    try:
        values = optimum(mdp, gamma, dynamics=Dynamics.of(mdp, shaped=shaped)).values
    except NoFiniteValue:
        return None
    return mean_at_start(mdp, values)


def mean_of(estimate: Interval) -> Mean:
    mean, *ends = estimate
    return {
        "mean": mean if np.isfinite(mean) else None,
        "ci95": ends if np.isfinite(ends).all() else None,
    }


def verdict_of(assessment: Assessment) -> Verdict:
    dataset = assessment.evaluator.dataset
    is_guessed = dataset.reading["next_from_rows"] and dataset.reading["assumed"]
    return {
        "gain": mean_of(assessment.leading.gain),
        "improves": assessment.improves,
        "estimator": assessment.estimator,
        "effective_episodes": assessment.effective_episodes,
        "uncovered": assessment.uncovered,
        "rests_on_order": bool(is_guessed and dataset.has_next.any()),
    }


def refuse_aliases(dataset: Dataset, kind: str, labels: Labels, places: Ints) -> None:
    """Refuse two labels of the log that stand for one state or action, such as `up` and `3`."""
    first_at: dict[int, int] = {}
    for number, place in enumerate(places.tolist()):
        first = first_at.setdefault(place, number)
        if first != number and place != UNSAID:
            raise InputError(
                f"{dataset.path}: '{labels[first]}' and '{labels[number]}' are the same {kind} "
                "to the environment or policy. Write it in one way."
            )


@dataclass(frozen=True, eq=False)
class Valuation:
    """Fits policies to a log, and finds their values from the start, at γ."""

    empirical: EmpiricalModel
    true_model: TrueModel | None

    @cached_property
    def mdp(self) -> MDP:
        """The fitted model, from the true start if it can be, so that both values are of it."""
        start = self._evaluator.known_start
        return self.empirical.mdp if start is None else replace(self.empirical.mdp, start=start)

    def fit(self, recipe: Recipe) -> Fit:
        """The policy is fitted to the whole log, whatever its estimate is from."""
        evaluator, fitting = self._evaluator, recipe.for_halves(self.empirical.gamma)
        whole = in_background(lambda: recipe.apply(self.empirical))
        held_out = evaluator.held_out(fitting) if evaluator.is_large_enough else None
        fitted = whole.result()
        chances, behaviour = fitted.policy.chances[0], self.empirical.dataset.behaviour
        if fitted.values is None:
            in_sample = self._in_sample(chances)
        else:
            in_sample = mean_at_start(self.mdp, fitted.values)

        if held_out:
            if fitted.values is not None and in_sample is not None:
                held_out = held_out.for_the_whole_fit(in_sample, is_its_optimum=True)
            else:
                held_out = held_out.for_the_whole_fit(evaluator.in_model(chances), False)
            policy, logged = _estimated(held_out.leading.value), _estimated(held_out.leading.logged)
            verdict = verdict_of(held_out)
        else:
            policy = Value(estimated=in_sample, ci95=None)
            logged = Value(estimated=self._in_sample(behaviour), ci95=None)
            verdict = verdict_of(evaluator.assess(chances))
            verdict["gain"] = Mean(mean=None, ci95=None)
        policy |= {"in_sample": in_sample, "held_out": held_out is not None}

        values = Values(policy=policy, logged=logged)
        if truth := self.true_model:
            gamma = self.empirical.gamma
            policy["true"], logged["true"] = (
                truth.value(each, gamma) for each in (chances, behaviour)
            )
            values["optimal"] = {"true": self._optimum}
        return Fit(recipe, fitted, values, verdict, bool(held_out and held_out.doubts_the_model))

    @cached_property
    def _evaluator(self) -> Evaluator:
        start = self.true_model.start_in_log() if self.true_model else None
        return Evaluator(self.empirical.dataset, self.empirical.gamma, start)

    @cached_property
    def _optimum(self) -> float | None:
        return best_value(self.true_model.mdp, self.empirical.gamma) if self.true_model else None

    def _in_sample(self, chances: Floats) -> float | None:
        return best_value(self.mdp.under(chances), self.empirical.gamma, shaped=True)


def _estimated(estimate: Interval) -> Value:
    plain = mean_of(estimate)
    return Value(estimated=plain["mean"], ci95=plain["ci95"])

"""Is a policy better than the logged behaviour, and how sure is that?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from rlcli.errors import NoFiniteValue
from rlcli.jit import in_background
from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.mdp.policy import Policy
from rlcli.offline.dataset import Dataset
from rlcli.offline.estimators import Estimates, Starts, estimates
from rlcli.offline.methods import EmpiricalModel, Fitted
from rlcli.offline.uncertainty import Estimate, Interval

Estimator = Literal["model_based", "importance_sampling", "doubly_robust"]

FEWEST_ROWS = 30  # A smaller log is not split, and shows nothing.
ENOUGH_EPISODES = 100  # effective ones, for the doubly robust estimate to lead
# The saved policy is fitted to twice the rows of a held-out one. If values and noise are normal,
# that gains at most this share of the gap between its held-out and in-sample values.
_EARNED = 1 / 3
_NEARLY_1 = 0.999


class Fitting(NamedTuple):
    """How a policy is chosen."""

    method: Callable[[EmpiricalModel], Fitted]
    gamma: float

    def on_half(self, half: Dataset) -> Policy:
        try:
            return self.method(EmpiricalModel.of(half, self.gamma)).policy
        except NoFiniteValue:  # A half may lack the way out of a loop that the whole log has.
            return self.method(EmpiricalModel.of(half, _NEARLY_1)).policy


class Comparison(NamedTuple):
    value: Interval
    logged: Interval
    gain: Interval  # the first less the second


@dataclass(frozen=True, eq=False)
class Evaluator:
    """A log, with the work on it that all policies share."""

    dataset: Dataset
    gamma: float
    known_start: Floats | None = None

    def assess(self, chances: Floats) -> "Assessment":
        """Of a policy [state, action] that this log did not choose."""
        own = in_background(lambda: estimates(self.dataset, self._starts, self.gamma, chances))
        return Assessment(self, self._behaviour, (own.result(),))

    def in_model(self, chances: Floats) -> float:
        """The model-based estimate alone."""
        return estimates(self.dataset, self._starts, self.gamma, chances).model_based.mean

    def held_out(self, fitting: Fitting) -> "Assessment":
        """Fit each half of the log, and score its policy on the other."""
        first, second = self._halves
        one = in_background(lambda: self._scored(fitting.on_half(first), second))
        other = in_background(lambda: self._scored(fitting.on_half(second), first))
        return Assessment(self, self._behaviour, (one.result(), other.result()))

    @property
    def is_large_enough(self) -> bool:
        return len(self.dataset.state) >= FEWEST_ROWS

    @cached_property
    def _behaviour(self) -> Estimates:
        return estimates(self.dataset, self._starts, self.gamma)

    @cached_property
    def possible(self) -> tuple[float, float]:
        """The lowest and highest value that rewards like the log's can add up to."""
        reward, ends, gamma = self.dataset.reward, self.dataset.terminated, self.gamma
        bounds = [*_extremes(reward, ends)]
        for step in _extremes(reward, ~ends):
            bounds.append(step / (1 - gamma) if gamma < 1 else step and step * np.inf)
        return min(bounds), max(bounds)

    @cached_property
    def _starts(self) -> Starts:
        return Starts.of(self.dataset, self.known_start)

    @cached_property
    def _halves(self) -> list[Dataset]:
        """Of whole episodes, unless those are too few or too unequal."""
        dataset = self.dataset
        is_first = _half_of(np.cumsum(dataset.begins, dtype=np.int32) - 1)
        if not 0.3 < is_first.mean() < 0.7:
            is_first = _half_of(dataset.block)
        return [dataset.rows(is_first), dataset.rows(~is_first)]

    def _scored(self, policy: Policy, scoring: Dataset) -> Estimates:
        # Where one half never acted, its policy does as the log does.
        chances = np.where(policy.is_silent[0, :, None], scoring.behaviour, policy.chances[0])
        return estimates(scoring, self._starts, self.gamma, chances)


@dataclass(frozen=True, eq=False)
class Assessment:
    evaluator: Evaluator
    behaviour: Estimates
    parts: tuple[Estimates, ...]  # one policy on the whole log, or one on each half
    room: tuple[float, float] = (0, 0)  # how much worse or better the whole log's fit may be

    def for_the_whole_fit(self, in_model: float, is_its_optimum: bool) -> "Assessment":
        """The whole log chooses another policy than its halves do, so widen towards that one.

        `in_model` is that policy's value in the whole log's model. The model's own optimum is
        worth no less than the halves' policies, and most of its lead is luck.
        """
        lead = float(np.nan_to_num(in_model - self._as_estimated("model_based").value.mean))
        below, above = max(-lead, 0), max(lead, 0)
        return replace(self, room=(0, _EARNED * above) if is_its_optimum else (below, above))

    @property
    def is_held_out(self) -> bool:
        return len(self.parts) > 1

    @property
    def effective_episodes(self) -> float:
        return sum(part.effective_episodes for part in self.parts)

    @property
    def uncovered(self) -> float:
        """The share of the policy's steps that the log has no rows for."""
        return float(np.mean([part.uncovered for part in self.parts]))

    @property
    def estimator(self) -> Estimator:
        """The one to trust. Reweighting cannot give the value from another start than the log's."""
        is_enough = self.effective_episodes >= ENOUGH_EPISODES
        can_reweigh = is_enough and self.evaluator.known_start is None
        return "doubly_robust" if can_reweigh else "model_based"

    @cached_property
    def leading(self) -> Comparison:
        return self.by(self.estimator)

    @property
    def improves(self) -> bool | None:
        """None where the log cannot tell."""
        return True if self.leading.gain.low > 0 else False if self.leading.gain.high < 0 else None

    @property
    def doubts_the_model(self) -> bool:
        """Whether reweighting shows the model to be wrong, beyond the errors of both."""
        own, model = self.leading.value, self.by("model_based").value
        return own.low > model.high or own.high < model.low

    def by(self, estimator: Estimator) -> Comparison:
        """An estimator's intervals, widened where the log is too thin to bear them out."""
        # The model makes the most of the rows. An interval narrower than its own is a fluke.
        own, models = self._as_estimated(estimator), self._as_estimated("model_based")
        value, logged, gain = map(Interval.at_least_as_wide_as, own, models)
        if self.effective_episodes < ENOUGH_EPISODES:  # So few do not show their own error.
            value, gain = value.reaching_over(models.value), gain.reaching_over(models.gain)
        if not self.behaviour.shows_variety:
            return Comparison(*(Interval(each.mean) for each in own))
        lowest, highest = self.evaluator.possible
        if not self.evaluator.is_large_enough:  # So few rows rule nothing out.
            value, logged, gain = (Interval(each.mean, -np.inf, np.inf) for each in own)
        value, logged = value.within(lowest, highest), logged.within(lowest, highest)
        return Comparison(value, logged, gain.within(lowest - logged.high, highest - logged.low))

    def _as_estimated(self, estimator: Estimator) -> Comparison:
        behaviour, is_model = self.behaviour, estimator == "model_based"
        logged = behaviour.model_based if is_model else behaviour.importance_sampling
        parts: list[Estimate] = [getattr(part, estimator) for part in self.parts]
        value = Estimate.averaged_with(*parts) if self.is_held_out else parts[0]
        value = replace(value, unknown=value.unknown + self.room)
        # Each half chose the policy that the other scores, so their errors may go together.
        value, gain = (each.with_variance_times(len(parts)) for each in (value, value - logged))
        return Comparison(value.interval(), logged.interval(), gain.interval())


def _half_of(groups: Ints) -> Flags:
    """At random, since logs often take turns among a few policies."""
    return np.asarray((np.random.default_rng(0).permutation(groups[-1] + 1) % 2 == 0)[groups])


def _extremes(values: Floats, rows: Flags) -> tuple[float, ...]:
    low, high = values.min(where=rows, initial=np.inf), values.max(where=rows, initial=-np.inf)
    return (float(low), float(high)) if low <= high else ()

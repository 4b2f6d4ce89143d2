"""Value iteration, modified policy iteration and policy iteration."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rlcli.exact.bellman import NO_Q, Dynamics, Sweeper, action_values, dot
from rlcli.mdp.model import Floats, Ints

_EPSILON = float(np.finfo(float).eps)
# The most sweeps of the policy between two rounds, in place or not. With the round's own sweep
# their number is even, so that each round ends in the same direction.
_EVALUATIONS = {True: 11, False: 19}
_ALIGNED = 0.999  # Two changes point the same way if their squared cosine is above this.
# The rounds whose values are kept to be drawn, as in Sutton and Barto's Figures 4.1 to 4.3.
KEPT_SWEEPS, KEPT_POLICIES = (1, 2, 3, 10, 32), (1, 2, 3, 4, 5)
MOST_STATES_KEPT = 10_000


class Round(NamedTuple):
    residual: float  # the largest change that a Bellman backup made, or would make
    backups: int  # expected updates of one (state, action); solving a linear system counts none
    changed: int | None = None  # states whose action changed, in policy iteration
    values: Floats | None = None  # after the round, if it is one of those kept
    policy: Ints | None = None  # whose values those are, in policy iteration


def if_kept(array: Any, number: int, kept: tuple[int, ...] = KEPT_SWEEPS) -> Any:
    """A copy of the array if the round of this number is to be drawn, and else None."""
    return array.copy() if number in kept and len(array) <= MOST_STATES_KEPT else None


class _Trend:
    """Where each round's change is the last one's, scaled down, go straight to where that leads.

    This is Aitken's extrapolation. It cannot spoil the answer, since a later backup sets the bound.
    """

    def __init__(self, values: Floats) -> None:
        self._values, self._change = values.copy(), np.zeros(len(values))

    def leap(self, values: Floats) -> None:
        change, earlier = values - self._values, self._change
        overlap, size = dot(change, earlier), dot(earlier, earlier)
        if 0 < overlap < size and overlap**2 > _ALIGNED * size * dot(change, change):
            values += change * (overlap / (size - overlap))
            change[:] = 0
        self._values[:], self._change = values, change


@dataclass
class Iteration:
    """Values on their way to the optimum. No value is further from it than `bound`."""

    dynamics: Dynamics
    gamma: float
    tolerance: float
    values: Floats
    policy: Ints = field(default_factory=lambda: np.zeros(0, int))
    rounds: list[Round] = field(default_factory=list)
    bound: float = np.inf
    q: Floats | None = None  # from the last round, if that left it consistent with `values`
    series_added: float = 0.0  # to every value at the end, in place of further sweeps

    def sweep_until_close(self, modified: bool, in_place: bool, most_rounds: int) -> bool:
        """Value iteration; if `modified`, with cheaper sweeps of the policy between rounds."""
        sweeper = Sweeper(self.dynamics, self.gamma, self.values, in_place)
        trend = _Trend(self.values) if modified and in_place and self.gamma < 1 else None
        extrapolates = modified and not in_place

        def doubt(low: float, high: float) -> float:
            """With no endings, a change that all states share is known to go on shrinking by γ, so
            only the spread of the changes is in doubt (MacQueen's bounds)."""
            return (high - low) / 2 if extrapolates else max(-low, high)

        pairs, acting = self.dynamics.n_pairs, self.dynamics.n_acting
        backups, q = pairs, np.empty(self.dynamics.reward.shape) if extrapolates else NO_Q
        while len(self.rounds) < most_rounds:
            low, high = sweeper.improve(q)
            self.values, self.policy = sweeper.values, sweeper.policy
            kept = if_kept(self.values, len(self.rounds) + 1)
            self.rounds.append(Round(max(-low, high), backups, values=kept))
            backups = pairs
            if self._close_enough(doubt(low, high), factor=self.gamma):
                if extrapolates:
                    self.series_added = (low + high) / 2 * self.gamma / (1 - self.gamma)
                    self.values += self.series_added
                    self.q = np.add(q, self.series_added, out=q)
                return True
            if trend:
                trend.leap(sweeper.values)
            # The nearer the answer, the better the policy, and the longer it is followed.
            enough = doubt(low, high) * min(0.1, doubt(low, high) / self.rounds[0].residual)
            enough = max(enough, self.tolerance * (1 - self.gamma) / 2)
            for changes in islice(sweeper.evaluations(), _EVALUATIONS[in_place] if modified else 0):
                backups += acting
                if doubt(*changes) <= enough:
                    break
        return False

    def improve_until_stable(self, vet: Callable[[Ints, Ints], Ints]) -> None:
        """Policy iteration, until no action changes. `vet(old, new)` may put old actions back."""
        from rlcli.exact.linear import policy_values

        states, pairs = np.arange(len(self.values)), self.dynamics.n_pairs
        margin, changed = 0.0, 0  # by which an action must be better, to be taken up
        while True:
            values = policy_values(self.dynamics, self.policy, self.gamma)
            if changed and not (values - self.values).sum() > 0:
                margin *= 16  # A true improvement raises the values, so that one was rounding.
            self.values = values
            margin = max(margin, 16 * self._rounding(), self._negligible)
            q, best, greedy = action_values(self.dynamics, values, self.gamma)
            better = best > q[states, self.policy] + margin
            policy = vet(self.policy, np.where(better, greedy, self.policy))
            changed = int((policy != self.policy).sum())
            number = len(self.rounds) + 1
            kept = (if_kept(each, number, KEPT_POLICIES) for each in (values, self.policy))
            self.rounds.append(Round(float(np.abs(best - values).max()), pairs, changed, *kept))
            self.policy = policy
            if not changed:
                self._close_enough(self.rounds[-1].residual, factor=1.0)
                return

    def _close_enough(self, residual: float, factor: float) -> bool:
        """Whether the error is within the tolerance, or as small as floating point allows.

        It also sets `bound`. `factor` is γ for the values after a backup, and 1 for those before.
        """
        rounding = self._rounding()
        if self.gamma == 1:
            return residual <= max(self._negligible, 8 * rounding)
        self.bound = (factor * residual + rounding) / (1 - self.gamma)
        return self.bound <= self.tolerance or residual <= rounding

    @property
    def _negligible(self) -> float:
        """At γ 1 a residual bounds nothing, so it has to be far below the tolerance."""
        return 1e-6 * self.tolerance if self.gamma == 1 else 0.0

    def _rounding(self) -> float:
        return 2 * _EPSILON * float(max(self.values.max(), -self.values.min()))

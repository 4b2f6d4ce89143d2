"""Value iteration, modified policy iteration and policy iteration."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rlcli.exact.bellman import Flow, action_values, sweep
from rlcli.mdp import Floats, Ints

_EPSILON = float(np.finfo(float).eps)


class Round(NamedTuple):
    residual: float  # the largest change that a Bellman backup made, or would make
    changed: int | None = None  # states whose action changed, in policy iteration


@dataclass
class Iteration:
    """Values on their way to the optimum. Each method goes on until `bound` is small enough."""

    flow: Flow
    gamma: float
    tolerance: float
    values: Floats
    policy: Ints
    rounds: list[Round] = field(default_factory=list)
    bound: float = np.inf

    def sweep_until_close(self, evaluations: int, in_place: bool, most_rounds: int) -> bool:
        """Value iteration, with `evaluations` cheaper sweeps of the policy between rounds."""
        flow, gamma, policy = self.flow, self.gamma, self.policy.astype(np.uint32)
        source = self.values
        target = source if in_place else source.copy()
        backup = sweep.prepared(flow, gamma, source, target, policy, True, False)
        # Alternating direction carries values across a map whichever side its goal is on.
        backwards, close = False, False
        while not close and len(self.rounds) < most_rounds:
            for _ in range(evaluations if self.rounds else 0):
                backwards = not backwards
                backup(flow, gamma, source, target, policy, False, backwards)
                source, target = target, source
            backwards = not backwards
            low, high = backup(flow, gamma, source, target, policy, True, backwards)
            source, target = target, source
            self.values = source
            self.rounds.append(Round(max(-low, high)))
            # With no endings, a change that all states share is known to go on shrinking by γ, so
            # only the spread of the changes is in doubt (MacQueen's bounds).
            shared = 0.0 if in_place else (low + high) / 2
            close = self._close_enough(max(high - shared, shared - low), factor=gamma)
            if close and shared:
                self.values = source + shared * gamma / (1 - gamma)
        self.policy = policy
        return close

    def improve_until_close(self, vet: Callable[[Ints, Ints], Ints]) -> None:
        """Policy iteration. `vet(old, new)` may put old actions back."""
        from rlcli.exact.linear import policy_values

        states = np.arange(len(self.values))
        while True:
            values = policy_values(self.flow, self.policy, self.gamma)
            # Each round raises the values, unless rounding error is all that is left to chase.
            stuck = self.rounds and self.rounds[-1].changed and values.sum() <= self.values.sum()
            self.values = values
            q = action_values(self.flow, values, self.gamma)
            best = q.max(axis=1)
            better = best > q[states, self.policy] + 16 * self._rounding()
            policy = vet(self.policy, np.where(better, q.argmax(axis=1), self.policy))
            changed = int((policy != self.policy).sum())
            self.rounds.append(Round(float(np.abs(best - values).max()), changed))
            if self._close_enough(self.rounds[-1].residual, factor=1.0) or stuck or not changed:
                return
            self.policy = policy

    def _close_enough(self, residual: float, factor: float) -> bool:
        """Whether the error is within the tolerance, or as small as floating point allows."""
        rounding = self._rounding()
        if self.gamma == 1:
            return residual <= max(1e-6 * self.tolerance, 8 * rounding)
        self.bound = (factor * residual + rounding) / (1 - self.gamma)
        return self.bound <= self.tolerance or residual <= rounding

    def _rounding(self) -> float:
        return 2 * _EPSILON * float(max(self.values.max(), -self.values.min()))

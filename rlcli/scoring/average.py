"""Exact scores under the average objective, where a policy's value is its reward a step."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlcli.errors import NoFiniteValue
from rlcli.exact.bellman import Dynamics
from rlcli.exact.forward import Limits
from rlcli.exact.solver import Optimum
from rlcli.mdp.instances import alone
from rlcli.mdp.model import MDP, Flags, Floats
from rlcli.mdp.policy import Policy
from rlcli.scoring.exact import Scorer, Scores, at_starts

_LONG_RUN = Limits(discount=1.0, steps=2**60, patience=4000)


def scorer_for(
    mdp: MDP, gamma: float | None, max_steps: int
) -> tuple[Scorer, Optimum | NoFiniteValue]:
    """A `gamma` of None is the average objective. Also gives the optimum, or why there is none."""
    if gamma is not None:
        return Scorer.of(mdp, gamma, max_steps)
    from rlcli.exact.average import average_optimum  # SciPy is slow to import.

    dynamics = Dynamics.of(mdp)
    try:
        best = average_optimum(mdp, dynamics=dynamics)
    except NoFiniteValue as why:
        return GainScorer(mdp, dynamics, 1.0, max_steps), why
    error = max(best.error_bound or 0.0, 1e-9 * mdp.reward_scale)
    return GainScorer(mdp, dynamics, 1.0, max_steps, best.gain, best.policy, error, best), best


@dataclass(frozen=True, eq=False)
class GainScorer(Scorer):
    """Its `optimal_values` are gains, so a value gap is the reward a step that is given away."""

    best: Optimum | None = None

    @property
    def discount(self) -> None:
        return None

    @cached_property
    def regrets(self) -> Floats:
        """In bias. It is infinite for an action that lowers the gain for good."""
        assert self.best is not None
        return np.where(self.mdp.legal, self.best.regret, 0.0)

    def long_run(self, policy: Policy) -> Scores:
        mdp, rewards = self.mdp, self.payments["greedy_return"].reshape(-1, 1)
        # Most policies soon settle into a distribution or a cycle, whose laps then cost nothing.
        found = self._sums(rewards, policy, mdp.row_of, mdp.start, _LONG_RUN)
        gains = found.sums[:, 0] / _LONG_RUN.steps
        for slow in np.flatnonzero(~found.all_counted).tolist():
            from rlcli.exact.chain import gain_from

            own = alone(mdp, int(policy.blocks[slow])) if mdp.instances > 1 else mdp
            gains[slow] = gain_from(own.under(policy[slow].chances[0, own.row_of]), own.start)
        return {"greedy_gain": self.tidy("greedy_return", gains)}

    def best_long_run(self) -> Scores:
        if self.optimal_values is None:
            return {}
        return {"greedy_gain": self.tidy("greedy_return", at_starts(self.mdp, self.optimal_values))}

    def gaps(self, policy: Policy, scores: Scores | None = None) -> Floats:
        gains = (scores or self.long_run(policy))["greedy_gain"]
        gaps = self.best_long_run()["greedy_gain"][policy.blocks] - gains
        return np.where(gaps <= 2 * self.error, 0.0, gaps)

    def is_near_optimal(self, policy: Policy) -> Flags:
        return np.asarray(self.gaps(policy) <= self.margins[policy.blocks])

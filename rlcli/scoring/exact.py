"""Exact scores of policies on a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.errors import NoFiniteValue
from rlcli.exact.bellman import Dynamics, action_values, look_ahead
from rlcli.exact.forward import Limits, expected_sums
from rlcli.exact.solver import Optimum, optimum
from rlcli.model.mdp import MDP, Flags, Floats, Ints

NEAR_OPTIMAL = 0.05  # a value gap, as a share of the optimal value

_FOREVER = 2**60
_PATIENCE = 4000
_ACCURACY = 1e-9
# Outcomes to visit for one baseline, a second or two, and the most sweeps for it.
_BASELINE_WORK = 1_500_000_000
_BASELINE_SWEEPS = 300_000


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores policies, each given as an action for every row of the Q-table."""

    mdp: MDP
    dynamics: Dynamics
    gamma: float
    max_steps: int
    optimal_values: Floats | None  # None where γ 1 leaves no optimum
    error: float = 0.0

    @classmethod
    def of(
        cls, mdp: MDP, dynamics: Dynamics, gamma: float, max_steps: int, best: Optimum | None
    ) -> "Scorer":
        error = 0.0 if best is None else max(best.error_bound or 0.0, _ACCURACY * mdp.reward_scale)
        return cls(mdp, dynamics, gamma, max_steps, best.values if best else None, error)

    def scores(self, policies: Ints) -> dict[str, Floats]:
        scores = self.returns(policies, self.mdp.start)
        if self.mdp.train_start is not None:
            familiar = self.returns(policies, self.mdp.train_start)
            for kind in ("return", "success"):
                if f"greedy_{kind}" in familiar:
                    scores[f"train_start_{kind}"] = familiar[f"greedy_{kind}"]
        if self.optimal_values is not None:
            scores["value_gap"] = self._gaps(policies)
        return scores

    def returns(self, policies: Ints, start: Floats, by_state: bool = False) -> dict[str, Floats]:
        """What happens within `max_steps`, undiscounted. `by_state` policies see the true state."""
        names, gains = self._gains
        limits = Limits(1.0, self.max_steps, self.max_steps)
        row_of = np.arange(self.mdp.n_states) if by_state else self.mdp.row_of
        sums, left, _ = expected_sums(self.dynamics, gains, policies, row_of, start, limits)
        scores = dict(zip(names, sums.T, strict=True)) | {"unfinished": left}
        return {name: _tidy(values, name, self.mdp) for name, values in scores.items()}

    @cached_property
    def margin(self) -> float:
        """The largest value gap that counts as near optimal."""
        assert self.optimal_values is not None
        return NEAR_OPTIMAL * mean_at_start(self.mdp, np.abs(self.optimal_values)) + 2 * self.error

    def first_near_optimal(self, snapshots: NDArray[Any], gaps: Floats) -> Ints:
        """For each seed, the first of its policies [checkpoint, seed, row] that is close.

        It is -1 for a seed whose final gap is not close: that one only passed by.
        """
        first, margin = np.full(snapshots.shape[1], -1), self.margin
        for checkpoint, policies in enumerate(snapshots):
            waiting = np.flatnonzero((first < 0) & (gaps <= margin))
            if len(waiting):
                regret, settled, _ = self._regrets(policies[waiting], 1e-2 * margin, margin)
                first[waiting[settled & (regret <= margin)]] = checkpoint
        return first

    def _gaps(self, policies: Ints) -> Floats:
        gaps, settled, circles = self._regrets(policies, _ACCURACY * self.mdp.reward_scale, np.inf)
        for slow in np.flatnonzero(~settled & ~circles):
            from rlcli.exact import linear

            actions = policies[slow][self.mdp.row_of]
            dynamics = self.dynamics.paying(self._regret.reshape(self.dynamics.reward.shape))
            gaps[slow] = linear.start_value(dynamics, actions, self.gamma, self.mdp.start)
        gaps[~settled & circles] = np.nan
        return np.where(np.abs(gaps) <= 2 * self.error, 0.0, gaps)

    def _regrets(
        self, policies: Ints, accuracy: float, too_much: float
    ) -> tuple[Floats, Flags, Flags]:
        """A policy's gap is the discounted sum of what each of its actions gives away."""
        # At γ 1 nothing bounds what is left, so wait until next to nothing is going on.
        settled = accuracy * max(1 - self.gamma, 1e-4) / max(self._largest_regret, accuracy)
        limits = Limits(self.gamma, _FOREVER, _PATIENCE, settled, too_much)
        mdp = self.mdp
        sums, left, circles = expected_sums(
            self.dynamics, self._regret, policies, mdp.row_of, mdp.start, limits
        )
        return sums[:, 0], left <= settled, circles

    @cached_property
    def _regret(self) -> Floats:
        assert self.optimal_values is not None
        # A policy that enters a state worth -inf never ends, and is counted as that.
        values = np.nan_to_num(self.optimal_values, neginf=0.0)
        regret = values[:, None] - action_values(self.dynamics, values, self.gamma)[0]
        return np.where(self.mdp.legal, regret, 0.0).reshape(-1, 1)

    @cached_property
    def _largest_regret(self) -> float:
        return float(np.abs(self._regret).max())

    @cached_property
    def _gains(self) -> tuple[list[str], Floats]:
        mdp = self.mdp
        gains = {"greedy_return": np.where(mdp.legal, self.dynamics.reward, 0.0)}
        if mdp.has_goal:
            gains["greedy_success"] = mdp.expected(mdp.success)
        if mdp.bonus is not None:
            gains["shaped_return"] = mdp.expected(mdp.reward + mdp.bonus)
        return list(gains), np.stack([gain.ravel() for gain in gains.values()], axis=1)

    def best_fixed_action(self) -> dict[str, Any] | None:
        """The best policy that takes the same action everywhere."""
        mdp = self.mdp
        actions = np.flatnonzero(mdp.legal[mdp.acting].all(axis=0))
        if not len(actions):
            return None
        scores = self.returns(np.repeat(actions[:, None], len(mdp.names.rows), axis=1), mdp.start)
        best = int(scores["greedy_return"].argmax())
        chosen = {
            name: float(values[best]) for name, values in scores.items() if name != "unfinished"
        }
        return {"action": mdp.names.actions[int(actions[best])], "greedy_success": None} | chosen


def _tidy(values: Any, score: str, mdp: MDP) -> Any:
    """Sums of probabilities miss round numbers in their last bits."""
    scale = mdp.reward_scale if score.endswith("return") else 1
    with np.errstate(all="ignore"):
        rounded = np.round(values, 11 - math.floor(math.log10(scale)))
    return np.where(np.isfinite(rounded), rounded, values)


def most_within(mdp: MDP, max_steps: int, policy: Floats | None = None) -> dict[str, float | None]:
    """The most that any policy can get of each score, or what a policy [state, action] gets.

    A score is None where finding it would take more than a few seconds.
    """
    pay: dict[str, Callable[[Any], Any]] = {"greedy_return": lambda model: model.reward}
    if mdp.has_goal:
        pay["greedy_success"] = lambda model: model.success
    if mdp.bonus is not None:
        pay["shaped_return"] = lambda model: model.reward + model.bonus
    scores: dict[str, float | None] = dict.fromkeys(("greedy_return", "greedy_success", *pay))
    affordable = min(_BASELINE_SWEEPS, _BASELINE_WORK // (len(mdp.reward) + mdp.legal.size))
    if min(max_steps, mdp.n_states) > affordable:
        return scores
    mdp = mdp if policy is None else mdp.under(policy)
    dynamics = Dynamics.of(mdp)
    for name, paid in pay.items():
        paying = dynamics.paying(mdp.expected(paid(mdp)))
        values, residuals = look_ahead(paying, 1.0, min(max_steps, affordable))
        gave_up = len(residuals) == affordable and affordable < max_steps
        if not gave_up:
            scores[name] = float(_tidy(mean_at_start(mdp, values), name, mdp))
    return scores


def start_value(chain: MDP, gamma: float) -> float | None:
    """The value of a model that `MDP.under` has left with one action, counting any bonus.

    None if at γ 1 it may never end.
    """
    try:
        solved = optimum(chain, gamma, dynamics=Dynamics.of(chain, shaped=True))
    except NoFiniteValue:
        return None
    ends = solved.ends is None or solved.ends[chain.start > 0].all()
    return mean_at_start(chain, solved.values) if ends else None


def mean_at_start(mdp: MDP, values: Floats) -> float:
    starts = mdp.start > 0
    return float((mdp.start[starts] * values[starts]).sum())

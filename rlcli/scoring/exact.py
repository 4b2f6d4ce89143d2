"""Exact scores of policies on a model."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.errors import NoFiniteValue
from rlcli.exact.bellman import Dynamics, action_values
from rlcli.exact.forward import Limits, Sums, expected_sums
from rlcli.exact.solver import Optimum, optimum
from rlcli.mdp.instances import alone
from rlcli.mdp.model import MDP, Flags, Floats, Ints
from rlcli.mdp.policy import Policy

NEAR_OPTIMAL = 0.05  # a value gap, as a share of the optimal value
_ARRIVES_ENOUGH = 0.9  # as a share of the optimal policy's chance of arriving
_FOREVER = 2**60
_PATIENCE = 4000
_ACCURACY = 1e-9  # of a value gap, as a share of the rewards' scale
_SMALLEST_SCALE = 1e-6
_POLICIES_AT_ONCE = 2**20  # in rows, so that a saved run's are not all in memory together

Scores = dict[str, Floats]  # for each metric, a figure for each of the policies


@dataclass(frozen=True, eq=False)
class Scorer:
    """On a stack, each policy is scored in the instance that it says it acts in."""

    mdp: MDP
    dynamics: Dynamics
    gamma: float
    max_steps: int
    optimal_values: Floats | None = None  # None where γ 1 leaves no optimum
    optimal_actions: Ints | None = None
    error: float = 0.0  # of the optimal values

    @classmethod
    def of(cls, mdp: MDP, gamma: float, max_steps: int) -> "tuple[Scorer, Optimum | NoFiniteValue]":
        """Also gives the optimum, or the reason why there is none."""
        dynamics = Dynamics.of(mdp)
        try:
            best = optimum(mdp, gamma, dynamics=dynamics)
        except NoFiniteValue as why:
            return cls(mdp, dynamics, gamma, max_steps), why
        # Far from its rewards the start is worth next to nothing, and gaps are as small as that.
        at_start = float(abs(at_starts(mdp, best.values)).min())
        scale = np.clip(at_start, _SMALLEST_SCALE * mdp.reward_scale, mdp.reward_scale)
        error = max(best.error_bound or 0.0, _ACCURACY * (scale if gamma < 1 else mdp.reward_scale))
        return cls(mdp, dynamics, gamma, max_steps, best.values, best.policy, error), best

    @property
    def discount(self) -> float | None:
        """None under the average objective."""
        return self.gamma

    def scores(self, policy: Policy) -> Scores:
        size = max(1, _POLICIES_AT_ONCE // policy.table[0].size)
        chunks = [self._scores(policy[at : at + size]) for at in range(0, len(policy), size)]
        return {name: np.concatenate([each[name] for each in chunks]) for name in chunks[0]}

    def _scores(self, policy: Policy) -> Scores:
        scores = self.returns(policy) | self.long_run(policy)
        if self.mdp.train_start is not None:
            familiar = self.returns(policy, self.mdp.train_start)
            for kind in ("return", "success"):
                if f"greedy_{kind}" in familiar:
                    scores[f"train_start_{kind}"] = familiar[f"greedy_{kind}"]
        if self.optimal_values is not None:
            scores["value_gap"] = self.gaps(policy, scores)
        return scores

    def returns(
        self,
        policy: Policy,
        start: Floats | None = None,
        sees_state: bool = False,
        patience: int = _FOREVER,
    ) -> Scores:
        """What happens within `max_steps`, undiscounted. NaN if `patience` runs out first."""
        limits = Limits(1.0, self.max_steps, min(self.max_steps, patience))
        row_of = np.arange(self.mdp.n_states) % self.mdp.block if sees_state else self.mdp.row_of
        start = self.mdp.start if start is None else start
        found = self._sums(self._all_payments, policy, row_of, start, limits)
        gave_up = ~found.all_counted & (found.going > 0) & (patience < self.max_steps)
        scores = dict(zip(self.payments, found.sums.T, strict=True)) | {"unfinished": found.going}
        return {
            name: np.where(gave_up, np.nan, self.tidy(name, values))
            for name, values in scores.items()
        }

    def long_run(self, policy: Policy) -> Scores:
        """The scores that only the average objective has."""
        return {}

    def best_long_run(self) -> Scores:
        return {}

    def gaps(self, policy: Policy, scores: Scores | None = None) -> Floats:
        """The optimal value less each policy's. NaN if at γ 1 it may never end."""
        mdp = self.mdp
        gaps, settled, circles = self._regret_sums(
            policy, min(self.error, _ACCURACY * mdp.reward_scale), np.inf
        )
        for slow in np.flatnonzero(~settled & ~circles).tolist():
            from rlcli.exact import linear

            losing = replace(mdp, reward=mdp.each_outcome(self.regrets), earlier=None)
            if mdp.instances > 1:
                losing = alone(losing, int(policy.blocks[slow]))
            chain = Dynamics.of(losing.under(policy[slow].chances[0, losing.row_of]))
            follows = np.zeros(losing.n_states, int)
            gaps[slow] = linear.start_value(chain, follows, self.gamma, losing.start)
        gaps[~settled & circles] = np.nan
        return np.where(np.abs(gaps) <= 2 * self.error, 0.0, gaps)

    def are_near_optimal(self, policy: Policy, scores: Scores) -> Flags:
        """Whether each policy's value is close to the optimal one, and it arrives.

        The value alone does not tell: far from a goal, discounting makes circling nearly as good.
        """
        is_close = scores["value_gap"] <= self.margins[policy.blocks]
        return np.asarray(is_close & self._arrives(policy, scores))

    def is_near_optimal(self, policy: Policy) -> Flags:
        """The same for policies not yet scored. It stops early on those that are far off."""
        gaps, settled, _ = self._regret_sums(policy, 1e-2 * self.margins.min(), self.margins.max())
        near = settled & (gaps <= self.margins[policy.blocks])
        if near.any():
            close = policy[np.flatnonzero(near)]
            near[near] = self._arrives(close, self.returns(close))
        return np.asarray(near)

    @cached_property
    def margins(self) -> Floats:
        """[instance]: the largest value gap that counts as near optimal."""
        assert self.optimal_values is not None
        return NEAR_OPTIMAL * abs(at_starts(self.mdp, self.optimal_values)) + 2 * self.error

    @cached_property
    def of_optimum(self) -> Scores:
        """For each instance, the scores of the policy that is optimal at this γ."""
        assert self.optimal_actions is not None
        actions = self.optimal_actions.reshape(self.mdp.instances, -1)
        policy = Policy.of_choices(actions, self.mdp.n_actions).on(np.arange(len(actions)))
        return self.returns(policy, sees_state=True)

    @cached_property
    def regrets(self) -> Floats:
        """[state, action]: V*(s) − Q*(s, a)"""
        assert self.optimal_values is not None
        # A policy that enters a state worth -inf never ends, and is counted as that.
        values = np.nan_to_num(self.optimal_values, neginf=0.0)
        regret = values[:, None] - action_values(self.dynamics, values, self.gamma)[0]
        return np.where(self.mdp.legal, regret, 0.0)

    @cached_property
    def payments(self) -> dict[str, Floats]:
        """[state, action]: what a step adds to each score, on average."""
        mdp = self.mdp
        paid = {"greedy_return": np.where(mdp.legal, self.dynamics.reward, 0.0)}
        if mdp.has_goal:
            paid["greedy_success"] = mdp.expected(mdp.success)
        if mdp.bonus is not None:
            paid["shaped_return"] = mdp.expected(mdp.reward + mdp.bonus)
        return paid

    def tidy(self, score: str, values: Any) -> Any:
        """Round to 11 places, since sums of probabilities miss round numbers in the last bits."""
        scale = self.mdp.reward_scale if score.endswith("return") else 1
        with np.errstate(all="ignore"):
            rounded = np.round(values, 11 - math.floor(math.log10(scale)))
        return np.where(np.isfinite(rounded), rounded, values)

    def _arrives(self, policy: Policy, scores: Scores) -> Flags:
        """Whether each reaches the goal nearly as often as the optimal policy does.

        Where the task marks no goal, any ending counts, provided that the optimum mostly ends.
        """
        best = {name: each[policy.blocks] for name, each in self.of_optimum.items()}
        if "greedy_success" in best:
            return scores["greedy_success"] >= _ARRIVES_ENOUGH * best["greedy_success"]
        should_end = np.where(best["unfinished"] < 0.5, 1 - best["unfinished"], 0)
        return 1 - scores["unfinished"] >= _ARRIVES_ENOUGH * should_end

    def _regret_sums(
        self, policy: Policy, accuracy: float, too_much: float
    ) -> tuple[Floats, Flags, Flags]:
        """Each policy's gap, as the discounted sum of what its actions give away.

        Also whether what is left of that sum is negligible, and whether a cycle was found.
        """
        # At γ 1 nothing bounds what is left, so wait until next to nothing is going on.
        settled = accuracy * max(1 - self.gamma, 1e-4) / max(self._largest_regret, accuracy)
        limits = Limits(self.gamma, _FOREVER, _PATIENCE, settled, too_much)
        mdp, regrets = self.mdp, self.regrets.reshape(-1, 1)
        found = self._sums(regrets, policy, mdp.row_of, mdp.start, limits)
        return found.sums[:, 0], found.going <= settled, found.all_counted

    def _sums(
        self, pays: Floats, policy: Policy, row_of: Ints, start: Floats, limits: Limits
    ) -> Sums:
        assert self.mdp.instances == 1 or policy.instances is not None
        return expected_sums(self.dynamics, pays, policy, row_of, start[: self.mdp.block], limits)

    @cached_property
    def _largest_regret(self) -> float:
        return float(np.abs(self.regrets).max())

    @cached_property
    def _all_payments(self) -> Floats:
        """[pair, score]"""
        return np.stack([paid.ravel() for paid in self.payments.values()], axis=1)


def mean_at_start(mdp: MDP, values: Floats) -> float:
    return float(at_starts(mdp, values).mean())


def at_starts(mdp: MDP, values: Floats, start: Floats | None = None) -> Floats:
    """[instance]: the mean of the values where it starts."""
    start = mdp.start if start is None else start
    weighted = start[start > 0] * values[start > 0]
    return np.asarray(weighted.reshape(mdp.instances, -1).sum(axis=1))

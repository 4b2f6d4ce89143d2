"""The optimum of the reward a step in the long run.

Many policies have the best gain, since it ignores whatever happens only for a while. Of those, this
finds one with the best bias, by Veinott's policy iteration (Puterman's "Markov Decision Processes",
chapter 10). It works whether or not the model is periodic, and whether or not the gain depends on
the start.
"""

import numpy as np

from rlcli.errors import NoFiniteValue
from rlcli.exact import graph
from rlcli.exact.bellman import Dynamics, Sweeper
from rlcli.exact.chain import Chain
from rlcli.exact.iteration import Round
from rlcli.exact.solver import TOLERANCE, Method, Optimum, refuse_overflow
from rlcli.mdp.model import MDP, Floats, Ints

_PATIENCE = 1000  # rounds of value iteration before the first look at its progress
_STILL_SPREADING = 20  # It goes on while this many states switch action between two looks.
_ROUNDING = 1e-13  # as a share of the largest value
_LARGEST_BIAS = 1e11  # times the largest reward; beyond it, single rewards are lost in rounding


def average_optimum(
    mdp: MDP,
    method: Method = "auto",
    tolerance: float | None = None,
    dynamics: Dynamics | None = None,
) -> Optimum:
    """Its `values` are the bias, and its `error_bound` is that of the gain.

    Q is the bias after taking an action, and -inf for one that lowers the gain. Any method
    but "policy" begins with value iteration.
    """
    dynamics, tolerance = dynamics or Dynamics.of(mdp), tolerance or TOLERANCE * mdp.reward_scale
    refuse_overflow(dynamics)
    policy: Ints = dynamics.reward.argmax(axis=1)
    rounds: list[Round] = []
    if method != "policy" and mdp.n_actions > 1:
        policy, rounds = _value_iteration(dynamics, tolerance)
    used = "value then policy" if rounds else "policy"

    pairs, tried, caution = dynamics.n_pairs, set(), 1.0
    while True:
        ranking = _Ranking(dynamics, policy, caution)
        improved = ranking.improved()
        changed = int((improved != policy).sum())
        rounds.append(Round(ranking.residual, pairs, changed))
        if not changed:
            break
        tried.add(hash(policy.tobytes()))
        if hash(improved.tobytes()) in tried:
            caution *= 16  # Only rounding can lead back to an earlier policy.
        policy = improved

    chain = ranking.chain
    if not (size := np.abs(chain.bias)).max() <= _LARGEST_BIAS * dynamics.largest_reward:
        raise NoFiniteValue(
            f"from state '{mdp.describe(int(size.argmax()))}' it takes over {_LARGEST_BIAS:g} "
            "steps for the reward a step to settle, too many to work out the bias. Use the "
            "discounted objective, or a horizon."
        )
    bound = ranking.residual + float(chain.gain_error.max())
    return Optimum(
        chain.bias, ranking.q, policy, ranking.ties, used, rounds, bound, gain=chain.gain
    )


def _value_iteration(dynamics: Dynamics, tolerance: float) -> tuple[Ints, list[Round]]:
    """A good policy to begin with. Every gain lies between a sweep's lowest and highest change."""
    sweeper = Sweeper(dynamics, 1.0, np.zeros(len(dynamics.reward)))
    rounds: list[Round] = []
    pairs, policy = dynamics.n_pairs, dynamics.reward.argmax(axis=1)
    switches = np.zeros(len(policy), int)
    while True:
        for _ in range(max(_PATIENCE, len(rounds))):
            before = sweeper.values.copy()
            low, high = sweeper.improve()
            rounds.append(Round(high - low, pairs))
            if high - low <= tolerance:
                return sweeper.policy.astype(np.int64), rounds
            # Going only half way makes a periodic model settle too.
            sweeper.values += before
            sweeper.values /= 2
        # Go on while news travels down a long chain, where policy iteration would need a round
        # for each state. A state that keeps switching is only wavering between ties.
        switched, policy = sweeper.policy != policy, sweeper.policy.astype(np.int64)
        switches += switched
        if (switched & (switches <= 3)).sum() < _STILL_SPREADING:
            return policy, rounds


class _Ranking:
    """How each action compares with a policy's own: by the gain, then by the bias."""

    def __init__(self, dynamics: Dynamics, policy: Ints, caution: float) -> None:
        self._dynamics, self._policy, self._caution = dynamics, policy, caution
        self.chain = chain = Chain(dynamics, policy)
        self._gain_ahead = np.where(
            dynamics.reward > -np.inf, graph.mean_next(dynamics, chain.gain), -np.inf
        )
        error = chain.gain_error[:, None] + graph.mean_next(dynamics, chain.gain_error)
        self._gain_margin = self._margin(chain.gain) + caution * error
        keeps_gain = self._over_own(self._gain_ahead) >= -self._gain_margin

        q = dynamics.reward - chain.gain[:, None] + graph.mean_next(dynamics, chain.bias)
        self.q = np.where(keeps_gain, q, -np.inf)
        self.residual = float(np.abs(self.q.max(axis=1) - chain.bias).max())
        own_rewards = np.abs(chain.reward).max()
        self._bias_margin = self._margin(np.abs(chain.bias) + own_rewards)
        self.ties = self._over_own(self.q) >= -self._bias_margin

    def improved(self) -> Ints:
        """The policy, improved by the first of three measures on which any action beats it."""
        policy = self._switched(self._gain_ahead, self._gain_margin)
        if (policy == self._policy).all():
            policy = self._switched(self.q, self._bias_margin)
        if (policy == self._policy).all() and self.ties.sum() > len(policy):
            policy = self._switched(*self._tie_breaker())
        return policy

    def _tie_breaker(self) -> tuple[Floats, float]:
        """An action that ties on Q may still raise the bias, if it leads into a new cycle. It then
        leads to states with less bias still to be summed."""
        to_come = self.chain.long_run(self.chain.bias).bias
        score = np.where(self.ties, -graph.mean_next(self._dynamics, to_come), -np.inf)
        return score, 1000 * (self._margin(to_come) + self._bias_margin)

    def _switched(self, score: Floats, margin: Floats | float) -> Ints:
        better = self._over_own(score) > margin
        return np.where(
            better.any(axis=1), np.where(better, score, -np.inf).argmax(axis=1), self._policy
        )

    def _over_own(self, score: Floats) -> Floats:
        return np.asarray(score - np.take_along_axis(score, self._policy[:, None], axis=1))

    def _margin(self, values: Floats) -> float:
        """A smaller difference may be rounding."""
        return self._caution * _ROUNDING * float(np.abs(values).max())

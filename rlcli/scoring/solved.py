"""All that a run's seeds are measured against, worked out once from the model."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from rlcli.engine.records import TrueValues
from rlcli.engine.worlds import Regrets
from rlcli.errors import logger
from rlcli.exact.bellman import Dynamics
from rlcli.exact.reach import steps_from
from rlcli.exact.solver import Optimum, optimum
from rlcli.mdp.model import MDP, Flags, Floats
from rlcli.mdp.policy import Policy
from rlcli.scoring.average import scorer_for
from rlcli.scoring.baselines import best_fixed_rule, most, on_average, references
from rlcli.scoring.exact import Scorer, Scores, at_starts
from rlcli.scoring.facts import Baselines, Facts, Range, References

_MOST_STEPS_WEIGHED = 10_000


@dataclass(frozen=True, eq=False)
class Solved:
    """What a learner of policies is scored against. Prediction has `predicted_values`."""

    scorer: Scorer
    references: References
    facts: Facts
    regrets: Regrets | None = None
    true_q: TrueValues | None = None

    @classmethod
    def of(cls, mdp: MDP, gamma: float | None, max_steps: int, warn: bool = True) -> "Solved":
        """A `gamma` of None is the average objective."""
        scorer, best = scorer_for(mdp, gamma, max_steps)
        found = references(scorer)
        facts = Facts(changes_after=mdp.earlier[0] if mdp.earlier else None)
        if mdp.has_goal and not on_average(found)["optimal"]["greedy_success"]:
            to_goal = steps_from(scorer.dynamics, mdp.start > 0)[mdp.sources()[mdp.success]] + 1
            if (steps := float(to_goal.min(initial=inf))) > max_steps:
                facts = replace(facts, steps_to_goal=steps)
        if not isinstance(best, Optimum):
            if warn:
                logger.warning(f"There is no value gap to report, since {best}")
            return cls(scorer, found, facts)
        found["optimum"] = scorer.of_optimum
        facts = replace(facts, confused_row=_confused_row(mdp, best)).given(found)
        facts = replace(facts, optimal_value=float(at_starts(mdp, best.values).mean()))
        in_reach = np.isfinite(steps_from(scorer.dynamics, mdp.training_start > 0))
        regrets, true_q = _regrets(scorer, best, in_reach), _true_q(mdp, best, in_reach)
        return cls(scorer, found, facts, regrets, true_q)

    def for_stack(self, stack: MDP) -> "Solved":
        """The same questions, asked of other instances of the problem."""
        return Solved.of(stack, self.scorer.discount, self.scorer.max_steps, warn=False)

    @cached_property
    def baselines(self) -> Baselines:
        return on_average(self.references, best_fixed_rule(self.scorer))

    def scores(self, policy: Policy) -> Scores:
        """The exact scores. One that passes the optimum only by rounding is set equal to it."""
        scores = self.scorer.scores(policy)
        for name, by_instance in self.references["optimal"].items():
            best = by_instance[policy.blocks]
            is_rounding = (scores[name] > best) & np.isclose(scores[name], best, 1e-9, 1e-10)
            scores[name][is_rounding] = best[is_rounding]
        return scores

    def best_in_training(self, max_steps: int, exploring_starts: bool) -> Floats:
        """[instance]: the most that a training episode can earn on average, or NaN."""
        mdp, known = self.scorer.mdp, self.references["optimal"]
        if mdp.earlier:
            return np.full(mdp.instances, np.nan)
        if max_steps == self.scorer.max_steps and mdp.train_start is None and not exploring_starts:
            return known["greedy_return"]
        return most(self.scorer, "greedy_return", mdp.training_start, max_steps, exploring_starts)

    @cached_property
    def ranges(self) -> dict[str, Range]:
        """Bounds on the means of metrics, beyond those that hold for every problem."""
        mdp = self.scorer.mdp
        rewards = [each.reward for each in (mdp, mdp.earlier and mdp.earlier[1]) if each]
        low = 0 if mdp.noise is None and min(map(np.min, rewards)) >= 0 else -inf
        high = 0 if mdp.noise is None and max(map(np.max, rewards)) <= 0 else inf
        sums: tuple[str, ...] = ("train_return", "final_return", "total_reward", "greedy_return")
        sums += ("train_gain", "greedy_gain")
        ranges: dict[str, Range] = dict.fromkeys(sums, (low, high))
        for name, best in self.baselines["optimal"].items():
            if best is not None:
                ranges[name] = ranges.get(name, (-inf, inf))[0], best
        return ranges


def _regrets(scorer: Scorer, best: Optimum, in_reach: Flags) -> Regrets | None:
    """None where, with no discount, a step can lead into a trap, which would cost without bound."""
    if np.isinf(best.values[in_reach]).any() or (
        best.gain is not None and np.isinf(scorer.regrets[in_reach]).any()
    ):
        return None
    earlier = None
    if scorer.mdp.earlier:
        before, best_before = scorer_for(scorer.mdp.earlier[1], scorer.discount, scorer.max_steps)
        if not isinstance(best_before, Optimum):
            return None
        earlier = _regrets(before, best_before, in_reach)
    return Regrets(np.where(best.best, 0.0, scorer.regrets), earlier)


def _true_q(mdp: MDP, best: Optimum, in_reach: Flags) -> TrueValues | None:
    """None where the table is not meant to hold Q*: under shaping, or if states look alike."""
    if best.gain is not None:  # Differential values are only right up to a constant.
        return None
    states = np.flatnonzero(in_reach)
    q = np.where(mdp.legal[states] & np.isfinite(best.q[states]), best.q[states], np.nan)
    table = np.full((mdp.instances, *mdp.allowed.shape), np.nan)
    rows = states // mdp.block, mdp.row_of[states]
    table[rows] = q
    differs = mdp.observed is not None and (abs(table[rows] - q) > 1e-5 * mdp.reward_scale).any()
    return None if differs or mdp.bonus is not None else TrueValues.of(table)


def _confused_row(mdp: MDP, best: Optimum) -> int | None:
    """The first observation whose hidden states have no best action in common."""
    if len(mdp.names.rows) >= mdp.block or mdp.instances > 1:
        return None
    always_best = np.ones(mdp.allowed.shape, bool)
    np.logical_and.at(always_best, mdp.row_of[mdp.acting], best.best[mdp.acting])
    rows = np.flatnonzero(~always_best.any(axis=1))
    return int(rows[0]) if len(rows) else None


def predicted_values(chain: MDP, gamma: float, max_steps: int) -> Floats:
    """For prediction: the true values [instance, row], NaN where the policy never gets.

    States that share a row are weighted by how often the policy visits them.
    """
    dynamics, rows = Dynamics.of(chain, shaped=True), len(chain.names.rows)
    values = optimum(chain, gamma, dynamics=dynamics).values
    states = np.flatnonzero(np.isfinite(steps_from(dynamics, chain.training_start > 0)))
    row_of, weights = states // chain.block * rows + chain.row_of[states], np.ones(len(states))
    if len(np.unique(row_of)) < len(states):
        weights = _visits(chain, dynamics, max_steps)[states] + 1e-100
    with np.errstate(invalid="ignore"):
        totals = np.bincount(row_of, weights * values[states], chain.instances * rows)
        return (totals / np.bincount(row_of, weights, len(totals))).reshape(-1, rows)


def _visits(chain: MDP, dynamics: Dynamics, max_steps: int) -> Floats:
    """How often a training episode is expected to visit each state."""
    visits, now, sources = np.zeros(chain.n_states), chain.training_start, chain.sources()
    for _ in range(min(max_steps, _MOST_STEPS_WEIGHED)):
        visits += now
        flow = now[sources] * dynamics.weight
        now = np.asarray(np.bincount(chain.next_state, flow, chain.n_states), float)
        if now.sum() < 1e-15:
            break
    return visits

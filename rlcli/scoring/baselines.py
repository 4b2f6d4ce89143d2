"""What a run's seeds are measured against, worked out once from the model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcli.errors import NoFiniteValue, logger
from rlcli.exact.bellman import Dynamics
from rlcli.exact.solver import TOLERANCE, Optimum, optimum
from rlcli.model.mdp import MDP
from rlcli.scoring.exact import Scorer, most_within


@dataclass(frozen=True, eq=False)
class Yardstick:
    scorer: Scorer
    baselines: dict[str, Any]
    facts: dict[str, Any]  # about the problem itself, for the notes

    @classmethod
    def of(cls, mdp: MDP, gamma: float, max_steps: int) -> "Yardstick":
        # First, since on a large model this copy of it should be gone before the others are made.
        random = most_within(mdp, max_steps, mdp.uniform_policy())
        dynamics = Dynamics.of(mdp)
        try:
            best = optimum(mdp, gamma, tolerance=TOLERANCE * mdp.reward_scale, dynamics=dynamics)
        except NoFiniteValue as why:
            logger.warning(f"There is no value gap to report, since {why}")
            best = None
        scorer = Scorer.of(mdp, dynamics, gamma, max_steps, best)
        optimal = most_within(mdp, max_steps)
        is_huge = optimal["greedy_return"] is None
        fixed = None if is_huge else scorer.best_fixed_action()
        baselines = {"optimal": optimal, "random": random, "fixed": fixed}
        facts = _facts_of_optimum(scorer, best) if best else {}
        if mdp.earlier:
            facts["changes_after"] = mdp.earlier[0]
        if mdp.has_goal and not optimal["greedy_success"]:
            steps = _steps_to_goal(mdp, dynamics)
            if steps is None or steps > max_steps:
                facts["steps_to_goal"] = steps
        return cls(scorer, baselines, facts)


def _facts_of_optimum(scorer: Scorer, best: Optimum) -> dict[str, Any]:
    scores = scorer.returns(best.policy[None], scorer.mdp.start, by_state=True)
    facts: dict[str, Any] = {
        "margin": scorer.margin,
        "optimum": {name: float(each[0]) for name, each in scores.items()},
    }
    if (row := _confused_row(scorer.mdp, best)) is not None:
        facts["confused_row"] = row
    return facts


def _confused_row(mdp: MDP, best: Optimum) -> int | None:
    """An observation behind which no one action is best in every state."""
    if len(mdp.names.rows) >= mdp.n_states:
        return None
    always_best = np.ones(mdp.allowed.shape, bool)
    np.logical_and.at(always_best, mdp.row_of[mdp.acting], best.best[mdp.acting])
    rows = np.flatnonzero(~always_best.any(axis=1))
    return int(rows[0]) if len(rows) else None


def _steps_to_goal(mdp: MDP, dynamics: Dynamics) -> int | None:
    from rlcli.exact.graph import steps_from

    before_goal = steps_from(dynamics, mdp.start > 0)[mdp.sources()[mdp.success]].min(
        initial=np.inf
    )
    return int(before_goal) + 1 if np.isfinite(before_goal) else None

"""How good the final policy is."""

import numpy as np

from rlcli.mdp.model import Floats
from rlcli.scoring.history import Curve, History
from rlcli.scoring.metrics.metric import CurveKind, Trained, metric


def _gap_curve(history: History) -> Curve | None:
    """Scoring every checkpoint can cost more than the training, so it waits until it is wanted."""
    if history.snapshots is None or (mdp := history.model()) is None:
        return None
    from rlcli.scoring.average import scorer_for

    scorer, _ = scorer_for(mdp, history.gamma, max_steps=1)
    checkpoints = range(history.snapshots.shape[1])
    gaps = [scorer.gaps(history.policy_at(each, mdp.n_actions)) for each in checkpoints]
    return history.at_checkpoints(np.column_stack(gaps), "Value gap of the policy")


def _gap_cost(history: History) -> float:
    mdp = history.model()
    if history.snapshots is None or mdp is None:
        return 1
    is_random = mdp.is_stochastic or history.snapshots.ndim == 4
    return int(history.snapshots[0].size) * (300 if is_random else 5)


_GAP = CurveKind(
    "value_gap",
    "Value gap",
    "The optimal value less that of the policy at each checkpoint, from the start, exactly. At "
    "γ 1, a policy that may never end has none.",
    _gap_curve,
    _gap_cost,
)


@metric("return", "greedy", applies=lambda run: run.learns_policy)
def greedy_return(seeds: Trained) -> Floats:
    """The policy's expected return within `max_steps`."""
    return seeds.policy_scores["greedy_return"]


@metric("reward a step", "greedy", applies=lambda run: run.has_gain)
def greedy_gain(seeds: Trained) -> Floats:
    """Under `objective: average`, the policy's exact reward a step in the long run."""
    return seeds.policy_scores["greedy_gain"]


@metric("success", "greedy", is_share=True, applies=lambda run: run.may_succeed)
def greedy_success(seeds: Trained) -> Floats:
    """Its chance of reaching the goal within `max_steps`."""
    return seeds.policy_scores["greedy_success"]


@metric(
    "value gap",
    "greedy",
    higher_is_better=False,
    low=0,
    applies=lambda run: run.has_optimum,
    curve=_GAP,
    needs_one_gamma=True,
    shown="for one run",
)
def value_gap(seeds: Trained) -> Floats:
    """The optimal value less the policy's, from the start: at γ, or in reward a step."""
    return seeds.policy_scores["value_gap"]


@metric(
    "shaped return",
    "greedy",
    applies=lambda run: run.learns_policy and run.is_shaped,
    shown="for one run",
)
def shaped_return(seeds: Trained) -> Floats:
    """`greedy_return` with the shaping added."""
    return seeds.policy_scores["shaped_return"]


@metric(
    "train-start return",
    "greedy",
    applies=lambda run: run.learns_policy and run.has_starts,
    shown="for one run",
)
def train_start_return(seeds: Trained) -> Floats:
    """`greedy_return` from the training starts."""
    return seeds.policy_scores["train_start_return"]


@metric(
    "train-start success",
    "greedy",
    is_share=True,
    applies=lambda run: run.may_succeed and run.has_starts,
    shown="for one run",
)
def train_start_success(seeds: Trained) -> Floats:
    """`greedy_success` from the training starts."""
    return seeds.policy_scores["train_start_success"]


@metric("std over episodes", "greedy", higher_is_better=False, low=0, applies=lambda run: False)
def episode_std(seeds: Trained) -> Floats:
    """The spread of the returns of `evaluate --reset-seeds`. Training has none."""
    return seeds.policy_scores["episode_std"]

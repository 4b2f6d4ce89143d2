"""What a seed earned while it trained."""

import numpy as np

from rlcli.mdp.model import Floats, Ints
from rlcli.scoring.history import Curve, History
from rlcli.scoring.metrics.metric import CurveKind, Trained, metric

FINAL_EPISODES = 100


def _return_curve(history: History) -> Curve | None:
    so_far = history.recorded("total_reward")
    if history.continuing and history.by_step and so_far is not None:
        rates = np.diff(so_far, prepend=0) / history.stretches
        curve = history.over_stretches(rates, "Reward per step")
        return curve and curve._replace(optimum=history.best_gain)
    means = history.episode_means("reward", history.left_over("total_reward", "reward"))
    curve = history.over_stretches(means, "Return per episode")
    return curve and curve._replace(optimum=history.best_return)


def _total_curve(history: History) -> Curve | None:
    if history.by_step:
        return history.at_points(history.recorded("total_reward"), "Reward so far")
    return history.at_points(history.episode_sums("reward").cumsum(axis=1), "Reward so far")


_RETURN = CurveKind(
    "return",
    "Return while learning",
    "What the agent earned in training, exploration included.",
    _return_curve,
)
_TOTAL = CurveKind(
    "total_reward", "Reward so far", "All that the agent has earned in training.", _total_curve
)


@metric("return, all episodes", "learning", curve=_RETURN, shown="for one run")
def train_return(seeds: Trained) -> Floats:
    """The mean return of all training episodes."""
    return _mean_of_latest(seeds.history, seeds.history.totals["episodes"])


@metric("return, {last}", "learning")
def final_return(seeds: Trained) -> Floats:
    """The mean return of the last 100 training episodes, or of all if there are fewer."""
    counts = np.minimum(seeds.history.totals["episodes"], FINAL_EPISODES)
    return _mean_of_latest(seeds.history, counts)


@metric("total reward", "learning", curve=_TOTAL, shown="under a step budget")
def total_reward(seeds: Trained) -> Floats:
    """The task's reward over all of training, unfinished episodes included."""
    return seeds.history.totals["total_reward"]


@metric("reward a step", "learning", applies=lambda run: run.is_average)
def train_gain(seeds: Trained) -> Floats:
    """Under `objective: average`, the reward a step over all of training."""
    return np.asarray(seeds.history.totals["total_reward"] / seeds.history.totals["steps"])


def _mean_of_latest(history: History, counts: Ints) -> Floats:
    """A seed that finished no episode has the return of the one that it was in."""
    means = history.latest_sums("reward", counts) / np.maximum(counts, 1)
    return np.where(counts > 0, means, history.totals["total_reward"])

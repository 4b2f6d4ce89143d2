"""What the learning took: steps, episodes and failures."""

import numpy as np

from rlcli.budget import Budget, Clock
from rlcli.mdp.model import Floats, Ints
from rlcli.mdp.policy import Policy
from rlcli.scoring.history import Curve, History
from rlcli.scoring.metrics.metric import CurveKind, Trained, metric

_OUTCOMES_A_CALL = 2**16


def _length_curve(history: History) -> Curve | None:
    if history.continuing:
        return None
    means = history.episode_means("length", history.left_over("steps", "length"))
    return history.over_stretches(means, "Steps per episode")


def _episodes_curve(history: History) -> Curve | None:
    """Always against steps, and only as far as every seed went."""
    fewest = int(history.totals["steps"].min())
    times = Clock.of(Budget(fewest, steps=fewest)).points
    finished = [
        np.searchsorted(np.cumsum(each["length"], dtype=int), times, "right")
        for each in history.episodes_by_seed()
    ]
    return Curve(times.astype(float), "step", np.array(finished, float), "Episodes finished")


_LENGTH = CurveKind(
    "length", "Episode length while learning", "How long training episodes lasted.", _length_curve
)
_EPISODES = CurveKind(
    "episodes",
    "Episodes against steps",
    "The steeper the line, the shorter the episodes.",
    _episodes_curve,
)


@metric("steps", "learning", higher_is_better=False, low=0, curve=_LENGTH, shown="for one run")
def steps(seeds: Trained) -> Ints:
    """The steps taken in training."""
    return seeds.history.totals["steps"]


@metric("episodes", "learning", low=0, curve=_EPISODES, shown="under a step budget")
def episodes(seeds: Trained) -> Ints:
    """The episodes finished in training."""
    return seeds.history.totals["episodes"]


@metric("failures", "learning", higher_is_better=False, low=0)
def failures(seeds: Trained) -> Ints:
    """Falls, holes and the like, in training."""
    return seeds.history.totals["failures"]


@metric(
    "steps to near optimal",
    "learning",
    higher_is_better=False,
    low=0,
    applies=lambda run: run.has_optimum,
    otherwise="steps",  # To leave out the seeds that never got there would flatter.
    needs_one_gamma=True,
    shown="for one run",
)
def steps_to_optimal(seeds: Trained) -> Floats:
    """The steps until the policy was first near optimal, for seeds that end so."""
    scorer, history = seeds.scorer, seeds.history
    assert scorer is not None
    times = history.checkpoints["steps"]
    last = history.policy_at(-1, scorer.mdp.n_actions)
    waiting = np.flatnonzero(scorer.are_near_optimal(last, seeds.policy_scores))
    first = np.full(len(times), np.nan)
    first[waiting] = times[waiting, -1]
    # On a small model a call costs more than its work, so it takes several checkpoints at once.
    outcomes = len(scorer.mdp.reward) // scorer.mdp.instances
    at_once, earlier = max(_OUTCOMES_A_CALL // (outcomes * len(times)), 1), times.shape[1] - 1
    for begin in range(0, earlier, at_once):
        if not len(waiting):
            break
        some = range(begin, min(begin + at_once, earlier))
        policies = [history.policy_at(each, scorer.mdp.n_actions)[waiting] for each in some]
        near = scorer.is_near_optimal(Policy.joined(policies)).reshape(len(some), -1)
        found = near.any(axis=0)
        first[waiting[found]] = times[waiting[found], begin + near.argmax(axis=0)[found]]
        waiting = waiting[~found]
    return first

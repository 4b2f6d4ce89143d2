"""What the computing took: rounds, backups and time."""

import numpy as np

from rlcli.mdp.model import Floats, Ints
from rlcli.scoring.history import Curve, History
from rlcli.scoring.metrics.metric import CurveKind, Trained, metric


def _by_round(history: History, field: str, axis: str) -> Curve | None:
    rounds = history.rounds
    if rounds is None or np.isnan(rounds[field]).all():
        return None
    return Curve(np.arange(1.0, rounds.shape[1] + 1), "round", rounds[field], axis)


_RESIDUAL = CurveKind(
    "residual",
    "Convergence",
    "The most that a Bellman backup changed a value in each round, or in policy iteration would.",
    lambda history: _by_round(history, "residual", "Bellman residual"),
    lambda history: 1,
)
_CHANGED = CurveKind(
    "changed",
    "Policy changes",
    "The states whose action each round of policy iteration changed.",
    lambda history: _by_round(history, "changed", "States changed"),
    lambda history: 1,
)
CURVES = (_RESIDUAL, _CHANGED)


@metric(
    "rounds", "work", higher_is_better=False, low=0, applies=lambda run: run.solves, curve=_RESIDUAL
)
def rounds(seeds: Trained) -> Ints:
    """A solver's sweeps, or its improvements of the policy."""
    return seeds.history.totals["rounds"]


@metric(
    "backups", "work", higher_is_better=False, low=0, applies=lambda run: run.solves, curve=_CHANGED
)
def backups(seeds: Trained) -> Ints:
    """A solver's expected updates of one (state, action). A linear system counts as none."""
    return seeds.history.totals["backups"]


@metric("CPU seconds", "work", higher_is_better=False, low=0, applies=lambda run: run.is_timed)
def seconds(seeds: Trained) -> Floats:
    """The processor's time to solve, or to train one seed, without compiling and scoring."""
    return np.full(len(seeds.q_tables), seeds.seconds)

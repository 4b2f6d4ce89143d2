"""How far the learned values lie from the true ones, and from their targets."""

import numpy as np

from rlcli.mdp.model import Floats
from rlcli.scoring.history import Curve, History
from rlcli.scoring.metrics.metric import CurveKind, Trained, metric


def _rms_curve(history: History) -> Curve | None:
    if history.rms_errors is None:
        return None
    return history.at_checkpoints(history.rms_errors, "RMS error")


def _q_error_curve(history: History) -> Curve | None:
    if "q_error" not in (history.totals.dtype.names or ()):
        return None
    return history.at_checkpoints(history.checkpoints["q_error"], "Largest error of Q")


def _q_rms_curve(history: History) -> Curve | None:
    if "q_rms_error" not in (history.totals.dtype.names or ()):
        return None
    return history.at_checkpoints(history.checkpoints["rms_error"], "RMS error of Q")


def _td_error_curve(history: History) -> Curve | None:
    means = history.recorded("td_error")
    if means is None:
        means = history.episode_means("td_error", np.full(len(history.totals), np.nan))
    return history.over_stretches(means, "Mean absolute TD error")


_RMS_ERROR = CurveKind(
    "rms_error",
    "Error of the learned values",
    "How far the learned state values lie from the exact ones, at checkpoints.",
    _rms_curve,
)
_Q_ERROR = CurveKind(
    "q_error",
    "Error of the learned Q",
    "The furthest that any action value within reach lies from the optimal one, at checkpoints. "
    "A policy can be optimal while values that it never needs are far off.",
    _q_error_curve,
)
_Q_RMS_ERROR = CurveKind(
    "q_rms_error",
    "RMS error of the learned Q",
    "How far the action values within reach lie from the optimal ones, at checkpoints.",
    _q_rms_curve,
)
TD_ERROR = CurveKind(
    "td_error",
    "TD error",
    "How far each update's target lay from the value that it updated. Where rewards, moves or "
    "targets are random, it levels off above 0.",
    _td_error_curve,
)


@metric(
    "RMS error",
    "prediction",
    higher_is_better=False,
    low=0,
    applies=lambda run: run.has_true_values and not run.learns_policy,
    curve=_RMS_ERROR,
    needs_one_gamma=True,
)
def rms_error(seeds: Trained) -> Floats:
    """For prediction: the root mean square error over the states that the policy can reach."""
    return seeds.history.checkpoints["rms_error"][:, -1]


@metric(
    "squared error at the start",
    "prediction",
    higher_is_better=False,
    low=0,
    applies=lambda run: run.has_true_values and not (run.learns_policy or run.solves),
    needs_one_gamma=True,
    shown="for one run",
)
def start_error(seeds: Trained) -> Floats:
    """For prediction: the squared error of the value of the state that training starts in."""
    mdp = seeds.history.model()
    assert mdp is not None
    assert seeds.true_values is not None
    starts = np.flatnonzero(mdp.training_start[: mdp.block])
    rows = mdp.row_of[starts]
    with np.errstate(all="ignore"):
        squares = (seeds.q_tables[:, rows, 0] - seeds.true_values[:, rows]) ** 2
        return np.asarray((squares * mdp.training_start[starts]).sum(axis=1))


@metric(
    "largest Q error",
    "learning",
    higher_is_better=False,
    low=0,
    applies=lambda run: run.has_true_values and run.learns_policy,
    curve=_Q_ERROR,
    needs_one_gamma=True,
    shown="on request",
)
def q_error(seeds: Trained) -> Floats:
    """The largest error of the learned Q against Q*, over the pairs within reach."""
    return seeds.history.checkpoints["q_error"][:, -1]


@metric(
    "RMS error of Q",
    "learning",
    higher_is_better=False,
    low=0,
    applies=q_error.applies,
    curve=_Q_RMS_ERROR,
    needs_one_gamma=True,
    shown="on request",
)
def q_rms_error(seeds: Trained) -> Floats:
    """The root mean square error of the learned Q against Q*, over the pairs within reach."""
    return seeds.history.checkpoints["rms_error"][:, -1]

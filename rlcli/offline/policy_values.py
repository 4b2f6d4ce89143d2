"""A policy's values in the model of a log's counts, and where that model takes it.

Where the log has no rows for a step, the nearest rows stand in: for an action, all those of its
state, and for a state, all those of the log. One more state, after the log's own, holds the latter.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from rlcli.exact import graph
from rlcli.exact.linear import LinearSystem
from rlcli.mdp.model import Flags, Floats
from rlcli.offline.dataset import FEW_SAMPLES, Dataset


@dataclass(frozen=True, eq=False)
class PolicyValues:
    """Arrays by state have the stand-in state last. At γ 1, a value is NaN if it has no limit."""

    chances: Floats  # [state, action], with the stand-ins in place of what was never logged
    values: Floats
    visits: Floats  # the discounted number of steps from each state
    uncovered: Floats  # the share of each state's steps that have no rows of their own

    @classmethod
    def of(cls, dataset: Dataset, chances: Floats, start: Floats, gamma: float) -> "PolicyValues":
        """A row of `chances` sums to less than 1 if the policy has actions that the log lacks."""
        logged = chances * (dataset.counts > 0)
        uncovered = 1 - logged.sum(axis=1)
        uncovered[uncovered < 1e-9] = 0
        chances = logged + uncovered[:, None] * dataset.behaviour
        moves, reward = _chain(dataset, chances)
        uncovered = np.append(uncovered, 1.0)
        start = np.append(start * dataset.acted, start[~dataset.acted].sum())
        endless = np.zeros(len(start), bool)
        if gamma == 1 and (circling := _circling(moves)).any():
            # A few rows that happen to go round do not show that there is no way out.
            rows = (dataset.counts * (chances > 0)).sum(axis=1)
            thin = circling & np.append(rows < FEW_SAMPLES, False)
            moves, reward = _leading_to_stand_in(moves, thin), np.where(thin, 0.0, reward)
            circling = _circling(moves)
            endless = np.isfinite(graph.distances(moves.T, circling & (reward != 0)))
            moves, reward = diags_array(1.0 * ~circling) @ moves, reward * ~circling
            # Nor do many rows rule out a rare way out, which at γ 1 would be found in the end.
            uncovered[thin | circling] = 1
        equations = eye_array(len(start), format="csr") - gamma * moves
        values = np.where(endless, np.nan, LinearSystem(equations, 1e-8).solve(reward))
        values[:-1][~dataset.acted] = values[-1]
        # The visits only set the width of an interval.
        visits = LinearSystem(equations.T, 1e-4).solve(start).clip(0)
        return cls(chances, values, visits, uncovered)

    @property
    def uncovered_share(self) -> float:
        """Of all the policy's steps."""
        return float((self.visits * self.uncovered).sum() / self.visits.sum())


def _chain(dataset: Dataset, chances: Floats) -> tuple[Any, Floats]:
    """The matrix [state, next state], and each state's mean reward."""
    outcomes, (stand_in, n_actions) = dataset.outcomes, chances.shape
    weight = chances.ravel()[outcomes.pair] * outcomes.probability * ~outcomes.terminated
    kept = np.flatnonzero(weight)
    pair, weight = outcomes.pair[kept], weight[kept]
    target = np.where(outcomes.unexplored[kept], stand_in, outcomes.next_state[kept])
    first = np.append(0, np.cumsum(np.bincount(pair // n_actions, minlength=stand_in + 1)))
    first[-1] += stand_in + 1
    moves = csr_array(
        (
            np.append(weight, dataset.arrivals / len(dataset.state)),
            np.append(target, np.arange(stand_in + 1)).astype(np.int32),
            first.astype(np.int32),
        ),
        shape=(stand_in + 1, stand_in + 1),
    )
    moves.eliminate_zeros()
    reward = (chances * dataset.mean_reward.reshape(chances.shape)).sum(axis=1)
    reward = np.append(reward, dataset.reward.mean())
    return moves, reward


def _circling(moves: Any) -> Flags:
    """The states that the chain stays among for ever, once it is there."""
    moves.sum_duplicates()  # SciPy's search for components never ends on a repeated entry.
    classes = graph.recurrent_classes(moves)
    may_end = moves.sum(axis=1) < 1 - 1e-9
    return np.asarray((classes >= 0) & ~np.isin(classes, classes[may_end]))


def _leading_to_stand_in(moves: Any, states: Flags) -> Any:
    rows = np.flatnonzero(states)
    jumps = csr_array((np.ones(len(rows)), (rows, rows * 0 + len(states) - 1)), moves.shape)
    moves = diags_array(1.0 * ~states) @ moves + jumps
    moves.eliminate_zeros()
    return moves

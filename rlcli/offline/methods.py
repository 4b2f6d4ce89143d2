"""Ways from a log to a table [state, action]. An action that was never logged holds -inf."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rlcli.exact.bellman import Dynamics
from rlcli.exact.solver import Optimum, optimum
from rlcli.mdp.model import MDP, Floats, Ints
from rlcli.offline import estimate
from rlcli.offline.dataset import Dataset

# At γ 1 an action may be sure to cost for ever. It must still rank above those never logged.
HOPELESS = float(np.finfo(float).min)


@dataclass(frozen=True, eq=False)
class EmpiricalModel:
    """A log, with the work on it that the methods share."""

    dataset: Dataset
    gamma: float
    mdp: MDP

    @classmethod
    def of(cls, dataset: Dataset, gamma: float) -> "EmpiricalModel":
        return cls(dataset, gamma, estimate.counted_model(dataset, gamma))

    @cached_property
    def best(self) -> Optimum:
        return _solved(self.mdp, self.gamma)


def model(empirical: EmpiricalModel) -> Floats:
    """Take the counts for the truth, and solve."""
    return _table(empirical.best, empirical.mdp)


def pessimistic(empirical: EmpiricalModel, penalty: float) -> Floats:
    """Solve with a charge on each action of penalty × spread × (1/√count − 1/√most).

    `most` is the count of the state's best-tried action, which so goes free. A charge on every
    step would make any long way look worse than a quick failure.
    """
    mdp = empirical.mdp
    doubt = 1 / np.sqrt(np.maximum(empirical.dataset.counts, 1))
    extra_doubt = doubt - doubt.min(axis=1, keepdims=True)
    charge = penalty * _spread(empirical)[:, None] * extra_doubt
    if empirical.gamma == 1:
        from rlcli.exact import graph

        # Where nothing is sure to end, the only way on is to circle for free. A charge on that
        # would be paid for ever.
        _, steps = graph.sure_to_end(Dynamics.of(mdp), mdp.legal)
        endless = np.flatnonzero(np.isinf(steps))
        charge[endless, empirical.best.policy[endless]] = 0
    charged = replace(mdp, reward=mdp.reward - mdp.each_outcome(charge))
    return _table(_solved(charged, empirical.gamma), mdp)


def clone(empirical: EmpiricalModel) -> Floats:
    """Each action's share of the state's rows, so that the commonest wins."""
    return np.where(empirical.mdp.allowed, empirical.dataset.behaviour, -np.inf)


def favouring(q: Floats, policy: Ints) -> Floats:
    """Tip ties towards `policy` by one last bit, since a saved policy is its table's argmax."""
    q = q.copy()
    states = np.flatnonzero(q.argmax(axis=1) != policy)
    q[states, policy[states]] = np.nextafter(q[states].max(axis=1), np.inf)
    return q


def _spread(empirical: EmpiricalModel) -> Floats:
    """For each state, how far its luckiest row's return lies above its unluckiest's."""
    dataset, gamma = empirical.dataset, empirical.gamma
    values = np.nan_to_num(empirical.best.values, neginf=0.0)
    future = np.where(dataset.terminated, 0.0, values[dataset.next_state])
    returns = estimate.rewards_with_unknown(dataset, gamma) + gamma * future
    highest, lowest = np.full(len(values), -np.inf), np.full(len(values), np.inf)
    np.maximum.at(highest, dataset.state, returns)
    np.minimum.at(lowest, dataset.state, returns)
    return np.where(dataset.acted, highest - lowest, 0.0)


def _solved(mdp: MDP, gamma: float) -> Optimum:
    return optimum(mdp, gamma, dynamics=Dynamics.of(mdp, shaped=True))


def _table(best: Optimum, mdp: MDP) -> Floats:
    q = np.where(mdp.allowed, np.maximum(best.q, HOPELESS), -np.inf)
    # At γ 1 circling can tie with ending. The solver's policy is the one that ends.
    return favouring(q, np.where(np.isfinite(best.values), best.policy, q.argmax(axis=1)))

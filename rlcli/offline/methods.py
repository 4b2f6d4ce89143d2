"""Ways from a log to a policy."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rlcli.exact import graph
from rlcli.exact.bellman import Dynamics
from rlcli.exact.solver import Optimum, optimum
from rlcli.mdp.model import MDP, Floats, Ints
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.offline import counted
from rlcli.offline.dataset import Dataset

# At γ 1 an action may be sure to cost for ever. It must still rank above those never logged.
HOPELESS = float(np.finfo(float).min)


class Fitted(NamedTuple):
    q: Floats  # [state, action], with -inf for an action that was never logged
    policy: Policy  # silent where the log never acted
    values: Floats | None = None  # the policy's in the counted model, if fitting has found them

    @classmethod
    def of(cls, dataset: Dataset, q: Floats, choices: Ints | None = None) -> "Fitted":
        """Greedy, unless `choices` says otherwise."""
        choices = q.argmax(axis=1) if choices is None else choices
        return cls(q, Policy.of_choices(np.where(dataset.acted, choices, UNSAID), q.shape[1]))


@dataclass(frozen=True, eq=False)
class EmpiricalModel:
    """A log, and the model that its counts suggest."""

    dataset: Dataset
    gamma: float
    mdp: MDP

    @classmethod
    def of(cls, dataset: Dataset, gamma: float) -> "EmpiricalModel":
        return cls(dataset, gamma, counted.counted_model(dataset, gamma))


def model(empirical: EmpiricalModel) -> Fitted:
    """Take the counts for the truth, and solve."""
    best = _solved(empirical.mdp, empirical.gamma)
    return _fitted(empirical, best)._replace(values=best.values)


def pessimistic(empirical: EmpiricalModel, penalty: float) -> Fitted:
    """Solve with a charge on each action of penalty × spread × (1/√count − 1/√most).

    `most` is the count of the state's best-tried action, which so goes free. A charge on every
    step would make any long way look worse than a quick failure.
    """
    mdp, best = empirical.mdp, _solved(empirical.mdp, empirical.gamma)
    doubt = 1 / np.sqrt(np.maximum(empirical.dataset.counts, 1))
    extra_doubt = doubt - doubt.min(axis=1, keepdims=True)
    charge = penalty * _spread(empirical, best)[:, None] * extra_doubt
    if empirical.gamma == 1:
        # Where nothing is sure to end, the only way on is to circle for free. A charge on that
        # would be paid for ever.
        _, steps = graph.sure_to_end(Dynamics.of(mdp), mdp.legal)
        endless = np.flatnonzero(np.isinf(steps))
        charge[endless, best.policy[endless]] = 0
    charged = replace(mdp, reward=mdp.reward - mdp.each_outcome(charge))
    return _fitted(empirical, _solved(charged, empirical.gamma))


def clone(empirical: EmpiricalModel) -> Fitted:
    """Each action's share of the state's rows, so that the commonest wins."""
    dataset = empirical.dataset
    return Fitted.of(dataset, np.where(empirical.mdp.allowed, dataset.behaviour, -np.inf))


def _spread(empirical: EmpiricalModel, best: Optimum) -> Floats:
    """For each state, how far its luckiest row's return lies above its unluckiest's."""
    dataset, gamma = empirical.dataset, empirical.gamma
    values = np.nan_to_num(best.values, neginf=0.0)
    future = np.where(dataset.terminated, 0.0, values[dataset.next_state])
    returns = counted.rewards_with_unknown(dataset, gamma) + gamma * future
    highest, lowest = np.full(len(values), -np.inf), np.full(len(values), np.inf)
    np.maximum.at(highest, dataset.state, returns)
    np.minimum.at(lowest, dataset.state, returns)
    return np.where(dataset.acted, highest - lowest, 0.0)


def _solved(mdp: MDP, gamma: float) -> Optimum:
    return optimum(mdp, gamma, dynamics=Dynamics.of(mdp, shaped=True))


def _fitted(empirical: EmpiricalModel, best: Optimum) -> Fitted:
    q = np.where(empirical.mdp.allowed, np.maximum(best.q, HOPELESS), -np.inf)
    # At γ 1 circling can tie with ending. The solver's policy is the one that ends.
    choices = np.where(np.isfinite(best.values), best.policy, q.argmax(axis=1))
    return Fitted.of(empirical.dataset, q, choices)

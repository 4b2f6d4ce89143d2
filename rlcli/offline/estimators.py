"""Three estimates of a policy's value from a log: by its model, by reweighting it, and by both.

Importance sampling is Precup, Sutton and Singh's (2000), and the doubly robust estimate is Jiang
and Li's (2016). An episode that was cut short goes on at the model's value.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlcli.jit import frozen, kernel
from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.offline.dataset import Dataset
from rlcli.offline.policy_values import PolicyValues
from rlcli.offline.uncertainty import Estimate

_NEGLIGIBLE = 1e-200  # Smaller floats are slow.


class Starts(NamedTuple):
    """Where the value is taken from. If that is known for sure, no episodes are listed."""

    chances: Floats
    state: Ints  # of each episode
    block: Ints

    @classmethod
    def of(cls, dataset: Dataset, known: Floats | None = None) -> "Starts":
        if known is not None:
            return cls(known, dataset.state[:0], dataset.block[:0])
        return cls(dataset.start, dataset.state[dataset.begins], dataset.block[dataset.begins])


class Episodes(NamedTuple):
    weight: Floats  # how much likelier the policy is to do all this than the behaviour was
    total: Floats  # the discounted return
    correction: Floats  # the weighted sum of the model's errors


@dataclass(frozen=True, eq=False)
class Estimators:
    dataset: Dataset
    starts: Starts
    gamma: float
    chances: Floats | None  # [state, action], or None for the logged behaviour itself
    in_model: PolicyValues

    @classmethod
    def of(
        cls, dataset: Dataset, starts: Starts, gamma: float, chances: Floats | None = None
    ) -> "Estimators":
        taken = dataset.behaviour if chances is None else chances
        values = PolicyValues.of(dataset, taken, starts.chances, gamma)
        return cls(dataset, starts, gamma, chances, values)

    @cached_property
    def model_based(self) -> Estimate:
        """The value in the counted model. Each row moves it by its error times its weight."""
        dataset, model, (worst, best) = self.dataset, self.in_model, self.outlook
        starting = self.starts.chances > 0
        mean = float((self.starts.chances[starting] * model.values[:-1][starting]).sum())
        visits = model.visits[:-1, None]
        if self.chances is None:  # Which action the log took is then part of the luck.
            rows, centre = dataset.counts.sum(axis=1, keepdims=True), self._values[:-1, None]
        else:
            rows, centre, visits = dataset.counts, self._q, visits * model.chances
        weight = visits / np.maximum(rows, 1)

        # Rows lie closer to their own mean than to the true one, and a lone row lies on it.
        spread = np.sqrt(rows / np.maximum(rows - 1, 1))
        influence = self._influence_of_starts(mean)
        by_pair = np.stack(np.broadcast_arrays(centre, weight, spread, dataset.counts)[:3], axis=2)
        squares = _add_errors(
            frozen(dataset.pair),
            frozen(dataset.block),
            frozen(self._targets),
            frozen(by_pair.reshape(-1, 3)),
            influence,
        )
        in_company = int(rows[rows > 1].sum())
        variance = squares / in_company if in_company else float(self._targets.var())
        hidden = variance * np.square(weight[rows == 1]).sum()
        # A rare outcome may not have come up. Allow for one more row, where it would matter most.
        one_more = np.array([(weight * (centre - worst)).max(), (weight * (best - centre)).max()])
        steps = model.visits * model.uncovered
        room = np.array([self._values - worst, best - self._values]).clip(0)
        return Estimate(mean, influence, hidden + one_more**2, (steps * room).sum(axis=1))

    @cached_property
    def importance_sampling(self) -> Estimate:
        """The mean return, with each episode counted by its weight."""
        weight, total, _ = self._episodes
        if not 0 < weight.sum() < np.inf:
            return Estimate(np.nan, np.zeros(self.dataset.n_blocks))
        share = weight / weight.sum()
        mean = float((share * total).sum())
        worst, best = min(self.outlook[0], total.min()), max(self.outlook[1], total.max())
        room = np.array([mean - worst, best - mean])
        # Weights average 1. What they lack belongs to episodes that did not come up.
        lacking = max(0.0, 1 - float(weight.mean()))
        influence = self._by_block(share * (total - mean))
        return Estimate(mean, influence, (share.max() * room) ** 2, lacking * room)

    @cached_property
    def doubly_robust(self) -> Estimate:
        """The model's value, corrected by its reweighted errors."""
        correction, model = self._episodes.correction, self.model_based
        with np.errstate(all="ignore"):
            mean = float(correction.sum() / max(1, len(correction)))
            influence = self._by_block((correction - mean) / len(correction))
        influence += self._influence_of_starts(model.mean)
        return Estimate(model.mean + mean, influence, model.hidden, model.unknown)

    @cached_property
    def effective_episodes(self) -> float:
        """How many episodes of equal weight would tell as much."""
        weight = self._episodes.weight
        if not 0 < weight.sum() < np.inf:
            return 0.0
        return float(1 / np.square(weight / weight.sum()).sum())

    @cached_property
    def outlook(self) -> tuple[float, float]:
        """The worst and the best that any logged step leads to."""
        return float(self._targets.min()), float(self._targets.max())

    @cached_property
    def _values(self) -> Floats:
        """Where a value has no limit, the policy does not go, or else the mean is NaN."""
        return np.nan_to_num(self.in_model.values)

    @cached_property
    def _targets(self) -> Floats:
        """Each row's reward, and the discounted value of where it leads."""
        dataset = self.dataset
        future = (self.gamma * np.append(self._values, 0.0))[dataset.leads_to]
        if dataset.censored.any():
            shown = ~dataset.censored & ~dataset.terminated
            pairs, size = dataset.pair[shown], dataset.counts.size
            usual = np.bincount(pairs, future[shown], size) / np.bincount(pairs, None, size).clip(1)
            future[dataset.censored] = usual[dataset.pair[dataset.censored]]
        future += dataset.reward
        return np.asarray(future)

    @cached_property
    def _q(self) -> Floats:
        counts = self.dataset.counts
        sums = np.bincount(self.dataset.pair, self._targets, counts.size).reshape(counts.shape)
        return np.asarray(sums / np.maximum(counts, 1))

    @cached_property
    def _episodes(self) -> Episodes:
        dataset = self.dataset
        if self.chances is None:
            ratio, q, propensity = np.ones(dataset.counts.size), np.zeros(dataset.counts.size), None
        elif dataset.propensity is None:
            ratio = self.chances / np.where(dataset.counts, dataset.behaviour, 1)
            q, propensity = self._q, None
        else:
            ratio, q, propensity = self.chances, self._q, dataset.propensity
        episodes = Episodes(*np.zeros((3, np.count_nonzero(dataset.begins))))
        _reweigh(
            frozen(dataset.begins),
            frozen(dataset.follows),
            frozen(dataset.pair),
            frozen(dataset.reward),
            frozen(self._targets),
            frozen([] if propensity is None else propensity),
            frozen(np.column_stack([ratio.ravel(), q.ravel()])),
            float(self.gamma),
            episodes,
        )
        return episodes

    def _by_block(self, by_episode: Floats) -> Floats:
        blocks = self.dataset.block[self.dataset.begins]
        return np.asarray(np.bincount(blocks, by_episode, self.dataset.n_blocks), float)

    def _influence_of_starts(self, mean: float) -> Floats:
        count = len(self.starts.state)
        moves = (self._values[self.starts.state] - mean) / np.sqrt(max(1, count * (count - 1)))
        return np.asarray(np.bincount(self.starts.block, moves, self.dataset.n_blocks), float)


@kernel
def _add_errors(
    pair: Ints, block: Ints, target: Floats, by_pair: Floats, influence: Floats
) -> float:
    """Add each row's weighted error to its block. Returns the sum of the squared errors."""
    squares = 0.0
    for row in range(len(pair)):
        centre, weight, spread = by_pair[pair[row], 0], by_pair[pair[row], 1], by_pair[pair[row], 2]
        error = spread * (target[row] - centre)
        influence[block[row]] += weight * error
        squares += error * error
    return squares


@kernel
def _reweigh(
    begins: Flags,
    follows: Flags,
    pair: Ints,
    reward: Floats,
    target: Floats,
    propensity: Floats,
    by_pair: Floats,
    gamma: float,
    episodes: Episodes,
) -> None:
    """An episode is followed as far as its rows follow from each other.

    With no propensities, the ratios in `by_pair` have the estimated ones in them.
    """
    episode, going, weight, discount = -1, False, 1.0, 1.0
    for row in range(len(pair)):
        if begins[row]:
            episode, going, weight, discount = episode + 1, True, 1.0, 1.0
        if going:
            going = row + 1 < len(pair) and follows[row + 1]
            ratio, q = by_pair[pair[row], 0], by_pair[pair[row], 1]
            ratio /= propensity[row] if len(propensity) else 1.0
            weight = weight * ratio if weight > _NEGLIGIBLE else 0.0
            episodes.weight[episode] = weight
            episodes.total[episode] += discount * (reward[row] if going else target[row])
            episodes.correction[episode] += discount * weight * (target[row] - q)
            discount = discount * gamma if discount > _NEGLIGIBLE else 0.0

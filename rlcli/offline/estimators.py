"""Three estimates of a policy's value from a log: by its model, by reweighting it, and by both.

Importance sampling is Precup, Sutton and Singh's (2000), and the doubly robust estimate is Jiang
and Li's (2016). An episode that was cut short goes on at the model's value.
"""

import math
from typing import NamedTuple

import numpy as np

from rlcli.jit import frozen, kernel
from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.offline.dataset import Dataset
from rlcli.offline.policy_values import PolicyValues
from rlcli.offline.uncertainty import Estimate

_NEGLIGIBLE = 1e-200  # Weights are cut to 0 here, since arithmetic on subnormal floats is slow.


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


class Estimates(NamedTuple):
    """What a log says of one policy."""

    model_based: Estimate
    importance_sampling: Estimate
    doubly_robust: Estimate
    effective_episodes: float  # how many episodes of equal weight would tell as much
    uncovered: float  # the share of the policy's steps that the log has no rows for
    shows_variety: bool  # if every step leads to the same, no error can be estimated


class _Targets(NamedTuple):
    """What the log's steps are worth, if the policy takes over after them."""

    of_rows: Floats  # the reward, plus the discounted value of the next state
    q: Floats  # [state, action]: their means
    values: Floats  # [state], with the stand-in last
    worst: float  # of any row
    best: float


class _Episodes(NamedTuple):
    weight: Floats  # how much likelier the policy is to do all this than the behaviour was
    peak: Floats  # the largest discounted weight of any of its steps
    total: Floats  # the discounted return
    correction: Floats  # the weighted sum of the model's errors


def estimates(
    dataset: Dataset, starts: Starts, gamma: float, chances: Floats | None = None
) -> Estimates:
    """Of a policy [state, action], or with none, of the logged behaviour itself."""
    dataset, taken = (
        (dataset.unweighted, dataset.behaviour) if chances is None else (dataset, chances)
    )
    in_model = PolicyValues.of(dataset, taken, starts.chances, gamma)
    targets = _targets(dataset, in_model, gamma)
    model_based = _model_based(dataset, starts, in_model, targets, is_behaviour=chances is None)
    episodes = _reweighted(dataset, None if chances is None else in_model.chances, targets, gamma)
    return Estimates(
        model_based,
        _importance_sampling(dataset, episodes, targets, model_based),
        _doubly_robust(dataset, starts, episodes, targets, model_based),
        # A weight that soars and then drops to 0 still swamps the doubly robust estimate.
        min(_effective_number(episodes.weight), _effective_number(episodes.peak)),
        in_model.uncovered_share,
        shows_variety=targets.best - targets.worst > 1e-9 * abs(targets.best),
    )


def _model_based(
    dataset: Dataset, starts: Starts, in_model: PolicyValues, targets: _Targets, is_behaviour: bool
) -> Estimate:
    """The value in the counted model. Each row moves it by its error times its weight."""
    starting, worst, best = starts.chances > 0, targets.worst, targets.best
    mean = float((starts.chances[starting] * in_model.values[:-1][starting]).sum())
    visits = in_model.visits[:-1, None]
    if is_behaviour:  # Which action the log took is then part of the luck.
        rows, centre = dataset.counts.sum(axis=1, keepdims=True), targets.values[:-1, None]
    else:
        rows, centre, visits = dataset.counts, targets.q, visits * in_model.chances
    weight = visits / np.maximum(rows, 1)

    influence = _influence_of_starts(dataset, starts, targets, mean)
    by_pair = np.stack(np.broadcast_arrays(centre, weight, rows, dataset.counts)[:3], axis=2)
    squares = _add_errors(
        frozen(dataset.pair),
        frozen(dataset.block),
        frozen(targets.of_rows),
        frozen([] if dataset.weight is None else dataset.weight),
        frozen(by_pair.reshape(-1, 3)),
        influence,
    )
    # A lone row shows no error of its own, so it is given the variance of the other rows.
    not_alone = int(rows[rows > 1].sum())
    variance = squares / not_alone if not_alone else float(targets.of_rows.var())
    hidden = variance * np.square(weight[rows == 1]).sum()
    # A rare outcome may not have come up. Allow for one more row, where it would matter most.
    if dataset.weight is not None:
        heaviest = np.zeros(weight.size)
        np.maximum.at(heaviest, dataset.pair, dataset.weight)
        weight = weight * heaviest.reshape(weight.shape)
    one_more = np.array([(weight * (centre - worst)).max(), (weight * (best - centre)).max()])
    uncovered_steps = in_model.visits * in_model.uncovered
    room = np.array([targets.values - worst, best - targets.values]).clip(0)
    return Estimate(mean, influence, hidden + one_more**2, (uncovered_steps * room).sum(axis=1))


def _importance_sampling(
    dataset: Dataset, episodes: _Episodes, targets: _Targets, model: Estimate
) -> Estimate:
    """The mean return, with each episode counted by its weight."""
    weight, total = episodes.weight, episodes.total
    if not 0 < weight.sum() < np.inf:
        return Estimate(np.nan, np.zeros(dataset.n_blocks))
    share = weight / weight.sum()
    mean = float((share * total).sum())
    worst, best = min(targets.worst, total.min()), max(targets.best, total.max())
    room = np.array([mean - worst, best - mean])
    # Weights average 1. What they lack belongs to episodes that did not come up.
    lacking = max(0.0, 1 - float(weight.mean()))
    influence = _by_block(dataset, share * (total - mean))
    return Estimate(mean, influence, (share.max() * room) ** 2, lacking * room + model.unknown)


@np.errstate(all="ignore")  # Weights may have overflowed.
def _doubly_robust(
    dataset: Dataset, starts: Starts, episodes: _Episodes, targets: _Targets, model: Estimate
) -> Estimate:
    """The model's value, corrected by its reweighted errors."""
    correction = episodes.correction
    mean = float(correction.sum() / max(1, len(correction)))
    influence = _by_block(dataset, (correction - mean) / len(correction))
    influence += _influence_of_starts(dataset, starts, targets, model.mean)
    return Estimate(model.mean + mean, influence, model.hidden, model.unknown)


def _targets(dataset: Dataset, in_model: PolicyValues, gamma: float) -> _Targets:
    # A value with no limit is NaN. If the policy gets to such a state, its mean is NaN anyway.
    values, counts = np.nan_to_num(in_model.values), dataset.counts
    of_rows = (gamma * np.append(values, 0.0))[dataset.leads_to]
    if dataset.censored.any():  # They go on as the other rows of their pair did.
        shown = ~dataset.censored & ~dataset.terminated
        pairs = dataset.pair[dataset.censored]
        of_rows[dataset.censored] = (
            dataset.by_pair(of_rows * shown)[pairs] / dataset.by_pair(shown)[pairs]
        )
    of_rows += dataset.reward
    q = dataset.by_pair(of_rows).reshape(counts.shape) / np.maximum(counts, 1)
    return _Targets(of_rows, q, values, float(of_rows.min()), float(of_rows.max()))


def _reweighted(
    dataset: Dataset, chances: Floats | None, targets: _Targets, gamma: float
) -> _Episodes:
    by_pair = np.empty((0, 2))
    if chances is not None:
        if dataset.propensity is None:
            chances = chances / np.where(dataset.counts, dataset.behaviour, 1)
        by_pair = np.column_stack([chances.ravel(), targets.q.ravel()])
    episodes = _Episodes(*np.zeros((4, np.count_nonzero(dataset.begins))))
    _reweigh(
        frozen(dataset.begins),
        frozen(dataset.follows),
        frozen(dataset.pair),
        frozen(dataset.reward),
        frozen(targets.of_rows),
        frozen([] if dataset.propensity is None else dataset.propensity),
        frozen(by_pair),
        float(gamma),
        episodes,
    )
    return episodes


def _effective_number(weight: Floats) -> float:
    return float(1 / np.square(weight / weight.sum()).sum()) if 0 < weight.sum() < np.inf else 0.0


def _by_block(dataset: Dataset, by_episode: Floats) -> Floats:
    blocks = dataset.block[dataset.begins]
    return np.asarray(np.bincount(blocks, by_episode, dataset.n_blocks), float)


def _influence_of_starts(
    dataset: Dataset, starts: Starts, targets: _Targets, mean: float
) -> Floats:
    """How far the luck of where its episodes began moves the mean, for each block."""
    count = len(starts.state)
    moves = (targets.values[starts.state] - mean) / np.sqrt(max(1, count * (count - 1)))
    return np.asarray(np.bincount(starts.block, moves, dataset.n_blocks), float)


@kernel
def _add_errors(
    pair: Ints, block: Ints, target: Floats, row_weight: Floats, by_pair: Floats, influence: Floats
) -> float:
    """Add each row's weighted error to its block. Returns the sum of the squared errors."""
    squares = 0.0
    for row in range(len(pair)):
        centre, weight, rows = by_pair[pair[row], 0], by_pair[pair[row], 1], by_pair[pair[row], 2]
        own = row_weight[row] if len(row_weight) else 1.0
        # Bessel's correction: rows lie closer to their own mean than to the true one.
        spread = math.sqrt(rows / (rows - own)) if rows - own > 1e-6 else 1.0
        error = spread * (target[row] - centre)
        influence[block[row]] += weight * own * error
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
    episodes: _Episodes,
) -> None:
    """Fill in `episodes`, each as far as its rows follow from each other.

    `by_pair` has each pair's ratio and Q, and is empty for the logged behaviour, whose weights
    are 1. A row's ratio is divided by its propensity, if any.
    """
    episode, going, weight, discount = -1, False, 1.0, 1.0
    for row in range(len(pair)):
        if begins[row]:
            episode, going, weight, discount = episode + 1, True, 1.0, 1.0
        if going:
            going = row + 1 < len(pair) and follows[row + 1]
            if weight <= _NEGLIGIBLE:  # That is most rows, and looking up a pair is the slow part.
                weight = 0.0
            elif len(by_pair):
                weight *= by_pair[pair[row], 0] / (propensity[row] if len(propensity) else 1.0)
                error = target[row] - by_pair[pair[row], 1]
                episodes.correction[episode] += discount * weight * error
            episodes.weight[episode] = weight
            episodes.peak[episode] = max(episodes.peak[episode], discount * weight)
            episodes.total[episode] += discount * (reward[row] if going else target[row])
            discount = discount * gamma if discount > _NEGLIGIBLE else 0.0

"""Whether a log's propensities show that whoever acted knew more than the state does."""

import math

import numpy as np

from rlcli.mdp.model import Floats, Ints
from rlcli.offline.dataset import Dataset


def is_confounded(dataset: Dataset) -> bool:
    """Whether, among rows of one state and action, the propensity foretells what happens next.

    If the state holds all that matters it cannot, though it may vary, as when ε decays. Weighting
    the rows would then only add noise.
    """
    if dataset.propensity is None:
        return False
    propensity = _deviations(dataset.pair, dataset.propensity)
    if not propensity.any():
        return False
    outcomes = dataset.reward, dataset.terminated, dataset.next_state
    return any(
        _are_correlated(dataset.pair, propensity, _deviations(dataset.pair, each.astype(float)))
        for each in outcomes
    )


def _deviations(pair: Ints, values: Floats) -> Floats:
    """From the mean of each row's pair, and exactly 0 where that is only rounding."""
    means = np.bincount(pair, values) / np.maximum(np.bincount(pair), 1)
    return np.where(np.isclose(values, means[pair], 1e-9, 0), 0.0, values - means[pair])


def _are_correlated(pair: Ints, x: Floats, y: Floats) -> bool:
    """By chance alone, (rows − 1) r² is about χ² with one degree of freedom in each pair."""
    x, y = (each / (np.abs(each).max() or 1) for each in (x, y))
    spreads = np.bincount(pair, x * x) * np.bincount(pair, y * y)
    varies = spreads > 0
    r_squared = np.bincount(pair, x * y)[varies] ** 2 / spreads[varies]
    chi_squared, freedom = ((np.bincount(pair)[varies] - 1) * r_squared).sum(), varies.sum()
    return bool(chi_squared > freedom + 4 * math.sqrt(2 * freedom) + 4)  # p is about 0.001

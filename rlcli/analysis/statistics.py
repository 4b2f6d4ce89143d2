"""Intervals and tests across seeds."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlcli.model.mdp import Floats, Ints

SIGNIFICANCE = 0.05
FEW_SEEDS = 30


def describe(all_values: Floats) -> dict[str, Any]:
    """Mean, sample variance and Student's t interval. NaN marks a seed that has no such value."""
    values = np.sort(all_values[~np.isnan(all_values)]).astype(float)
    count = len(values)
    stats: dict[str, Any] = dict.fromkeys(
        ("mean", "variance", "std", "ci95", "min", "median", "max")
    )
    stats |= {"n": count, "all_agree": False, "skewed": False}
    if not count:
        return stats
    with np.errstate(all="ignore"):
        median = (values[(count - 1) // 2] + values[count // 2]) / 2
        stats |= {"mean": values.mean(), "min": values[0], "median": median, "max": values[-1]}
        if count == 1:
            return stats
        if _constant(values):
            return stats | {"mean": median, "variance": 0.0, "std": 0.0, "all_agree": True}
        deviations = values - stats["mean"]
        variance = (deviations**2).sum() / (count - 1)
        skewness = (deviations**3).mean() / (deviations**2).mean() ** 1.5
        interval = _interval(stats["mean"], math.sqrt(variance / count), count - 1)
    return stats | {
        "variance": variance,
        "std": math.sqrt(variance),
        "ci95": interval,
        "skewed": bool(abs(skewness) > 1),
    }


def difference(a: Floats, a_seeds: Ints, b: Floats, b_seeds: Ints) -> dict[str, Any] | None:
    """a minus b: paired by seed if the seeds are the same, and otherwise by Welch's test."""
    paired = np.array_equal(np.sort(a_seeds), np.sort(b_seeds))
    with np.errstate(all="ignore"):
        # Either way, the difference is the sum of these samples' means.
        samples = [a[np.argsort(a_seeds)] - b[np.argsort(b_seeds)]] if paired else [a, -b]
        samples = [sample[~np.isnan(sample)].astype(float) for sample in samples]
        if not all(len(sample) for sample in samples):
            return None
        mean = sum(float(sample.mean()) for sample in samples)
        result = {"mean": mean, "ci95": None, "p": None, "paired": paired, "constant": False}
        if min(map(len, samples)) == 1:
            return result
        scale = max(float(np.nanmax(np.abs(a))), float(np.nanmax(np.abs(b))))
        if all(_constant(sample, scale) for sample in samples):
            return result | {"constant": True, "mean": 0.0 if abs(mean) <= 1e-12 * scale else mean}
        error, freedom = _error_and_freedom(samples)
    if not (math.isfinite(mean) and 0 < error < math.inf):
        return result
    from scipy.special import stdtr

    return result | {
        "ci95": _interval(mean, error, freedom),
        "p": 2 * float(stdtr(freedom, -abs(mean) / error)),
    }


def _error_and_freedom(samples: list[Floats]) -> tuple[float, float]:
    """The standard error of a sum of the samples' means, and Welch's degrees of freedom."""
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    shares = variances / variances.sum()
    terms = [share**2 / (len(sample) - 1) for share, sample in zip(shares, samples, strict=True)]
    return math.sqrt(variances.sum()), 1 / sum(terms)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Each p raised to bound the chance of any false finding among all these tests."""
    tested = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    floor = 0.0
    for rank, (p, place) in enumerate(tested):
        adjusted[place] = floor = max(floor, min(1.0, p * (len(tested) - rank)))
    return adjusted


def is_clear(gap: dict[str, Any]) -> bool:
    if gap["constant"]:
        return bool(gap["mean"] != 0)
    return gap["p"] is not None and bool(gap["p"] < SIGNIFICANCE)


def t_quantile(freedom: Any) -> Any:
    from scipy.special import stdtrit  # Slow to import, and saved summaries do not need it.

    return stdtrit(freedom, 1 - SIGNIFICANCE / 2)


def _interval(mean: float, error: float, freedom: float) -> list[float]:
    half = float(t_quantile(freedom)) * error
    return [mean - half, mean + half]


def _constant(values: Floats, scale: float | None = None) -> bool:
    """Equal, but for rounding."""
    low, high = float(values.min()), float(values.max())
    return math.isfinite(high - low) and high - low <= 1e-12 * (scale or max(-low, high))

"""Intervals and tests across seeds.

Returns are often skewed: a few seeds fall off the cliff. Student's t then misses too often on the
side of the long tail. Hall (1992) transforms t so that its skew is gone, and each end of an
interval here is the further of the two. A test agrees with its interval.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlcli.analysis import student
from rlcli.mdp.model import Floats, Ints
from rlcli.store.summaries import Description, Difference

SIGNIFICANCE = 0.05
FEW_SEEDS = 30
_SEEDS_FOR_SKEW = 20
_MOST_WIDENING = 1.75  # Past this, Hall's end runs away: it adds no coverage, and hides clear wins.
_T_WITH_TAIL = np.frompyfunc(student.with_tail, 2, 1)


class _Estimate(NamedTuple):
    """A mean, or one for each column, and how it would vary from one set of seeds to the next."""

    mean: Any
    error: Any
    skewness: Any
    freedom: Any


def describe(values: Floats, low: float = -math.inf, high: float = math.inf) -> Description:
    """NaN marks a seed that has no such value. No value can lie outside `low` to `high`."""
    known = np.sort(values[~np.isnan(values)]).astype(float)
    count = len(known)
    stats = Description(
        mean=None,
        variance=None,
        std=None,
        ci95=None,
        min=None,
        median=None,
        max=None,
        n=count,
        all_agree=False,
        skewed=False,
    )
    if not count:
        return stats
    with np.errstate(all="ignore"):
        stats["mean"], stats["min"], stats["max"] = map(float, (known.mean(), known[0], known[-1]))
        stats["median"] = float(known[(count - 1) // 2] + known[count // 2]) / 2
        if count == 1:
            return stats
        if _constant(known):
            stats.update({"mean": stats["median"], "variance": 0.0, "std": 0.0, "all_agree": True})
            return stats
        estimate = _estimate(known)
        variance = float(known.var(ddof=1))
        stats["variance"], stats["std"] = variance, math.sqrt(variance)
        stats["ci95"] = [float(end) for end in _interval(estimate, low, high)]
        stats["skewed"] = bool(abs(estimate.skewness) * math.sqrt(count) / _trust(count) > 1)
    return stats


def band(by_seed: Floats, low: float = -math.inf, high: float = math.inf) -> tuple[Floats, Floats]:
    """Both ends of the interval at each point of a [seed, point] array. NaN under two seeds."""
    with np.errstate(all="ignore"):
        return _interval(_estimate(by_seed), low, high)


def difference(
    a: Floats, a_seeds: Ints, b: Floats, b_seeds: Ints, width: float = math.inf
) -> Difference | None:
    """a minus b: paired by seed if the seeds are the same, and otherwise by Welch's test.

    `width` is that of the metric's range, which no difference can exceed.
    """
    paired = np.array_equal(np.sort(a_seeds), np.sort(b_seeds))
    a, b = a.astype(float), b.astype(float)
    with np.errstate(all="ignore"):
        # Either way, the difference is the sum of these samples' means.
        samples = [a[np.argsort(a_seeds)] - b[np.argsort(b_seeds)]] if paired else [a, -b]
        samples = [sample[~np.isnan(sample)] for sample in samples]
        if not all(len(sample) for sample in samples):
            return None
        mean = sum(float(sample.mean()) for sample in samples)
        gap = Difference(mean=mean, ci95=None, p=None, paired=paired, constant=False)
        if min(map(len, samples)) == 1:
            return gap
        scale = max(float(np.nanmax(np.abs(a))), float(np.nanmax(np.abs(b))))
        if all(_constant(sample, scale) for sample in samples):
            gap.update({"constant": True, "mean": 0.0 if abs(mean) <= 1e-12 * scale else mean})
            return gap
        estimate = _sum([_estimate(sample) for sample in samples])
        if math.isfinite(mean) and 0 < estimate.error < math.inf:
            gap["ci95"] = [float(end) for end in _interval(estimate, -width, width)]
            gap["p"] = _p_value(estimate)
    return gap


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Each p raised to bound the chance of any false finding among all these tests."""
    tested = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    floor = 0.0
    for rank, (p, place) in enumerate(tested):
        adjusted[place] = floor = max(floor, min(1.0, p * (len(tested) - rank)))
    return adjusted


def is_clear(gap: Difference) -> bool:
    if gap["constant"]:
        return bool(gap["mean"] != 0)
    return gap["p"] is not None and bool(gap["p"] < SIGNIFICANCE)


def is_clearly_better(gap: Difference, higher_is_better: bool) -> bool:
    """Whether the first of the pair is."""
    return is_clear(gap) and (gap["mean"] > 0) == higher_is_better


def _estimate(values: Floats) -> _Estimate:
    is_known = ~np.isnan(values)
    count = is_known.sum(axis=0)
    mean = np.where(is_known, values, 0).sum(axis=0, dtype=float) / count
    deviations = np.where(is_known, values - mean, 0)
    spread = np.sqrt((deviations * deviations).sum(axis=0) / count)
    scaled = np.where(spread > 0, deviations / spread, 0)
    skewness = (scaled * scaled * scaled).sum(axis=0) / count * _trust(count)
    freedom = np.where(count > 1, count - 1, np.nan)
    return _Estimate(mean, spread / np.sqrt(freedom), skewness / np.sqrt(count), freedom)


def _trust(count: Any) -> Any:
    """The weight of the skewness. In a few seeds it is noise, which Hall's t would blow up."""
    return np.minimum(count / _SEEDS_FOR_SKEW, 1)


def _sum(parts: list[_Estimate]) -> _Estimate:
    """Of independent means. Their cumulants add, and the degrees of freedom are Welch's."""
    means, errors, skewnesses, freedoms = np.array(parts, dtype=float).T
    error = np.sqrt((errors**2).sum())
    shares = errors / error
    return _Estimate(
        means.sum(), error, (skewnesses * shares**3).sum(), 1 / (shares**4 / freedoms).sum()
    )


def _interval(estimate: _Estimate, low: float, high: float) -> tuple[Floats, Floats]:
    mean, error, skewness, freedom = estimate
    t = np.asarray(_T_WITH_TAIL(SIGNIFICANCE / 2, freedom), float)
    lower = mean - error * np.clip(_hall_inverse(t, skewness), t, _MOST_WIDENING * t)
    upper = mean + error * np.clip(-_hall_inverse(-t, skewness), t, _MOST_WIDENING * t)
    # Rounding can put a mean a hair outside its range, and the interval must still hold it.
    return np.maximum(lower, np.minimum(low, mean)), np.minimum(upper, np.maximum(high, mean))


def _p_value(estimate: _Estimate) -> float:
    """Student's, with the error widened as much as the interval is on the side of 0.

    So p is 0.05 just where the interval reaches 0. Hall's own statistic levels off far out, and
    would give the largest effects a weak p.
    """
    mean, freedom = float(estimate.mean), float(estimate.freedom)
    lower, upper = _interval(estimate, -math.inf, math.inf)
    reach = float(mean - lower if mean > 0 else upper - mean)
    t = abs(mean) / reach * student.with_tail(SIGNIFICANCE / 2, freedom)
    return min(1.0, 2 * student.tail(t, freedom))


def _hall_inverse(transformed: Any, skewness: Any) -> Any:
    """The inverse of Hall's t + s t² / 3 + s² t³ / 27 + s / 6, for a mean of skewness s."""
    shifted = transformed - skewness / 6
    root = np.cbrt(1 + skewness * shifted)
    # This is 3 (root - 1) / skewness, in a form that holds at a skewness of 0 too.
    return 3 * shifted / (root**2 + root + 1)


def _constant(values: Floats, scale: float | None = None) -> bool:
    """Equal, but for rounding."""
    low, high = float(values.min()), float(values.max())
    return math.isfinite(high - low) and high - low <= 1e-12 * (scale or max(-low, high))

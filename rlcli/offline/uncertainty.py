"""An estimate from a log, with all that could make it wrong."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from rlcli.mdp.model import Floats

_ERRORS = 2.0  # Student's t for 95%, at the 60 or so blocks that even a short log is cut into


class Interval(NamedTuple):
    """A mean, and its 95% interval. What the log cannot give is NaN."""

    mean: float
    low: float = np.nan
    high: float = np.nan

    def at_least_as_wide_as(self, other: "Interval") -> "Interval":
        low = np.minimum(self.low, self.mean - (other.mean - other.low))
        high = np.maximum(self.high, self.mean + (other.high - other.mean))
        return Interval(self.mean, float(low), float(high))

    def reaching_over(self, other: "Interval") -> "Interval":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Interval(self.mean, float(low), float(high))

    def within(self, lowest: float, highest: float) -> "Interval":
        return Interval(*np.clip(self, lowest, highest).tolist())


@dataclass(frozen=True, eq=False)
class Estimate:
    """`hidden` and `unknown` each have a figure for below the mean, and one for above."""

    mean: float
    influence: Floats  # how far each block of the log moves the mean; the squares sum to a variance
    hidden: Floats = field(default_factory=lambda: np.zeros(2))  # variance that no block shows
    unknown: Floats = field(default_factory=lambda: np.zeros(2))  # at worst, from unlogged steps

    def __sub__(self, other: Self) -> "Estimate":
        """Paired by block, so that the luck which both had cancels."""
        return Estimate(
            self.mean - other.mean,
            self.influence - other.influence,
            self.hidden + other.hidden[::-1],
            self.unknown + other.unknown[::-1],
        )

    def averaged_with(self, other: Self) -> "Estimate":
        return Estimate(
            (self.mean + other.mean) / 2,
            (self.influence + other.influence) / 2,
            (self.hidden + other.hidden) / 4,
            (self.unknown + other.unknown) / 2,
        )

    def with_variance_times(self, factor: float) -> "Estimate":
        return replace(self, influence=self.influence * factor**0.5, hidden=self.hidden * factor)

    @np.errstate(all="ignore")
    def interval(self) -> Interval:
        variance = np.square(self.influence).sum() + self.hidden
        below, above = (_ERRORS * np.sqrt(variance) + self.unknown).tolist()
        return Interval(self.mean, self.mean - below, self.mean + above)

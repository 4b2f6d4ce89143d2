"""Numbering an observation of real numbers by the cell that it falls in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.jit import compiled, frozen, index, record_type

_AXIS = record_type(low=float, scale=float, number=np.uint32, bins=np.uint32)


class Cut(NamedTuple):
    """One observed number, in equal bins. Values past the bounds fall in the outermost."""

    low: float
    high: float
    bins: int
    is_whole: bool = False  # It counts something, and each value has a bin.

    @property
    def edges(self) -> list[float]:
        inner = np.linspace(self.low, self.high, self.bins + 1)[1:-1] if self.bins > 1 else ()
        return list(map(float, inner))


@compiled
class Axes(NamedTuple):
    """The numbers that have more than one bin. The others play no part."""

    axes: NDArray[np.void]

    @classmethod
    def of(cls, cuts: Sequence[Cut]) -> "Axes":
        axes = [
            (cut.low, cut.bins / (cut.high - cut.low or 1), number, cut.bins)
            for number, cut in enumerate(cuts)
            if cut.bins > 1
        ]
        return cls(frozen(np.array(axes, _AXIS)))

    def bin(self, place: int, value: float) -> int:
        axis = self.axes[place]
        spot = (value - axis.low) * axis.scale
        if 0 < spot < axis.bins:
            return index(spot)
        if spot != spot:
            raise ValueError("it observed NaN")
        return index(axis.bins - 1 if spot > 0 else 0)


@compiled
class Cells(NamedTuple):
    axes: Axes
    edges: NDArray[np.float64]  # [axis, bin]: where each bin begins

    @classmethod
    def of(cls, cuts: Sequence[Cut]) -> "Cells":
        used = [cut for cut in cuts if cut.bins > 1]
        edges = np.full((len(used), max(cut.bins for cut in cuts) + 1), np.nan)
        for row, cut in zip(edges, used, strict=True):
            row[1 : cut.bins] = cut.edges
        return cls(Axes.of(cuts), frozen(edges))

    def number(self, observed: NDArray[np.float64]) -> int:
        cell = 0
        for place in range(len(self.edges)):
            axis = self.axes.axes[place]
            value = observed[axis.number]
            found = self.axes.bin(place, value)
            # Rounding can misplace a value that lies on an edge, such as a speed of 0.
            if value < self.edges[place, found] or value >= self.edges[place, index(found + 1)]:
                found = index(found - 1 if value < self.edges[place, found] else found + 1)
            cell = cell * axis.bins + found
        return index(cell)

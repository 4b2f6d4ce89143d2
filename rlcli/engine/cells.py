"""Numbering an observation of real numbers by the cell that it falls in."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.jit import frozen, index, record_type, unchecked

_AXIS = record_type(low=float, scale=float, last=float, stride=int)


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


@unchecked
class Axes(NamedTuple):
    axes: NDArray[np.void]

    @classmethod
    def of(cls, cuts: Sequence[Cut]) -> "Axes":
        axes, stride = np.zeros(len(cuts), _AXIS), math.prod(cut.bins for cut in cuts)
        for place, cut in enumerate(cuts):
            stride //= cut.bins
            if cut.bins > 1:  # The others play no part, and may have no bounds.
                axes[place] = cut.low, cut.bins / (cut.high - cut.low or 1), cut.bins - 1, stride
        return cls(frozen(axes))

    def bin(self, place: int, value: float) -> int:
        if value != value:
            raise ValueError("it observed NaN")
        axis = self.axes[place]
        spot = (value - axis.low) * axis.scale
        spot = spot if spot > 0 else 0.0
        return index(int(spot if spot < axis.last else axis.last))


@unchecked
class Cells(NamedTuple):
    axes: Axes
    edges: NDArray[np.float64]  # [axis, bin]: where each bin begins

    @classmethod
    def of(cls, cuts: Sequence[Cut]) -> "Cells":
        edges = np.full((len(cuts), max(cut.bins for cut in cuts) + 1), np.nan)
        for row, cut in zip(edges, cuts, strict=True):
            row[1 : cut.bins] = cut.edges
        return cls(Axes.of(cuts), frozen(edges))

    def number(self, observed: NDArray[np.float64]) -> int:
        cell, is_misplaced = 0, False
        for place in range(len(observed)):
            value, edges = observed[place], self.edges[place]
            found = self.axes.bin(place, value)
            cell += found * self.axes.axes[place].stride
            is_misplaced |= (value < edges[found]) | (value >= edges[index(found + 1)])
        return self.by_edges(observed) if is_misplaced else index(cell)

    def by_edges(self, observed: NDArray[np.float64]) -> int:
        """Rounding can misplace a value that lies on an edge, such as a speed of 0."""
        cell = 0
        for place in range(len(observed)):
            for edge in self.edges[place]:
                cell += (observed[place] >= edge) * self.axes.axes[place].stride
        return index(cell)

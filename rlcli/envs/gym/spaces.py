"""Numbering the observations of a Gymnasium space."""

import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rlcli import limits
from rlcli.errors import InputError
from rlcli.model.names import Labels

Bounds = Sequence[tuple[float, float] | None]
Encoder = Callable[[Any], int]

_NO_BOUND = 1e30  # Some environments write the largest float32 for "none".
_WRAP = "In a file of your own, wrap the environment so that it observes a few numbers."


@dataclass(frozen=True)
class Numbering:
    """How observations become states: `bins` and `bounds` are for the numbers of any Box."""

    bins: Sequence[int] | None = None  # one count for each number, or one for them all
    bounds: Bounds | None = None

    def of(self, space: Any) -> tuple[Labels, Encoder]:
        measured = sum(math.prod(leaf.shape) for leaf in _leaves(space) if self._is_cut(leaf))
        if self.bins is not None and not measured:
            raise InputError(f"bins: the observation is {space}, which has no Box to cut.")
        if self.bounds and not measured:
            raise InputError("bounds: they are for a Box that is cut into `bins`. Remove them.")
        bins = list(self.bins or [])
        if len(bins) == 1:
            bins *= measured
        bounds = self.bounds or [None] * measured
        if measured and not bins:
            example = [10] * min(measured, 6)
            raise InputError(
                f"the observation is a Box of {measured} numbers. Cut it into cells with `bins: "
                f"{example}`."
            )
        for key, given in (("bins", bins), ("bounds", bounds)):
            if len(given) != measured:
                raise InputError(
                    f"{key}: give {measured}, one for each number observed, not {len(given)}."
                )
        _check_size(bins)
        axes: list[range] = []
        encode = self._encoder(space, axes, list(zip(bins, bounds, strict=True)))
        _check_size([len(axis) for axis in axes])
        return Labels(tuple(axes)), encode

    def _is_cut(self, space: Any) -> bool:
        return isinstance(space, spaces.Box) and (self.bins is not None or space.dtype.kind == "f")

    def _encoder(self, space: Any, axes: list[range], cuts: list[Any]) -> Encoder:
        """Adds the space's axes to `axes`, and uses up its entries of `cuts`."""
        if isinstance(space, spaces.Discrete):
            axes.append(range(int(space.start), int(space.start + space.n)))
            return _whole(axes[-1])
        if isinstance(space, spaces.Tuple | spaces.Dict):
            keys: Any = list(space.keys()) if isinstance(space, spaces.Dict) else range(len(space))
            parts = []
            for key in keys:
                before = len(axes)
                encode = self._encoder(space[key], axes, cuts)
                parts.append((key, encode, math.prod(map(len, axes[before:]))))
            return _product(parts)
        if self._is_cut(space):
            edges = [
                _edges(cuts.pop(0), low, high)
                for low, high in zip(space.low.flat, space.high.flat, strict=True)
            ]
            axes += [range(len(each) + 1) for each in edges]
            return _cells(edges)
        own = [range(int(low), int(high)) for low, high in zip(*_whole_ranges(space), strict=True)]
        axes += own
        flat = _product([(place, _whole(axis), len(axis)) for place, axis in enumerate(own)])
        return lambda observation: flat(np.ravel(observation).tolist())


def _check_size(sizes: list[int]) -> None:
    if sum(map(math.log10, sizes)) > 18:  # The count for an image is too long even to print.
        raise InputError(f"its observations are too large for a table. {_WRAP}")
    limits.at_most(limits.STATES, math.prod(sizes), "states")


def _leaves(space: Any) -> list[Any]:
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        return [space]
    parts = space.values() if isinstance(space, spaces.Dict) else space
    return [leaf for part in parts for leaf in _leaves(part)]


def _whole_ranges(space: Any) -> tuple[list[int], list[int]]:
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.ravel().tolist(), (space.start + space.nvec).ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [0] * math.prod(space.shape), [2] * math.prod(space.shape)
    if isinstance(space, spaces.Box):
        lows, highs = space.low.ravel().tolist(), [high + 1 for high in space.high.ravel().tolist()]
        if len(lows) > 64 or max(map(operator.sub, highs, lows)) > limits.STATES:
            raise InputError(f"the observation is {space}, too large for a table. {_WRAP}")
        return lows, highs
    raise InputError(
        f"a table cannot hold observations from a {type(space).__name__} space. {_WRAP}"
    )


def _whole(axis: range) -> Encoder:
    numbers = axis.index

    def encode(value: Any) -> int:
        try:
            if (whole := int(value)) == value:
                return numbers(whole)
        except (ValueError, TypeError, OverflowError):
            pass
        raise ValueError(f"it observed {value!r}, and its space holds only {axis[0]} to {axis[-1]}")

    return encode


def _product(parts: list[tuple[Any, Encoder, int]]) -> Encoder:
    def encode(observation: Any) -> int:
        state = 0
        for key, encode_part, size in parts:
            state = state * size + encode_part(observation[key])
        return state

    return encode


def _edges(cut: tuple[int, Any], low: float, high: float) -> list[float]:
    bins, bounds = cut
    low, high = bounds or (float(low), float(high))
    if bins > 1 and max(-low, high) > _NO_BOUND:
        raise InputError(
            "bounds: a number that is cut into bins has no bounds in the space. Give a [low, high] "
            "for each number, or null to keep the space's: `bounds: [null, [-3, 3]]`."
        )
    return np.linspace(low, high, bins + 1)[1:-1].tolist() if bins > 1 else []


def _cells(edges: list[list[float]]) -> Encoder:
    """Values past the bounds fall in the outermost cells."""
    cuts = [(each, len(each) + 1) for each in edges]

    def encode(observation: Any) -> int:
        state = 0
        for (inner, size), value in zip(
            cuts, np.asarray(observation).ravel().tolist(), strict=True
        ):
            if value != value:
                raise ValueError("it observed NaN")
            state = state * size + bisect_right(inner, value)
        return state

    return encode

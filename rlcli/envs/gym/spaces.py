"""Numbering the observations of a Gymnasium space, so that each has a row in a table."""

import math
import zlib
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from rlcli import limits
from rlcli.engine.cells import Cut
from rlcli.envs.gym.observations import is_nested, keys_of, label, leaves
from rlcli.errors import InputError
from rlcli.mdp.names import Label, Labels

Bounds = Sequence[tuple[float, float] | None]
Encoder = Callable[[Any], int]  # from an observation to its state

WRAP = "In a file of your own, wrap the environment so that it observes a few numbers."
_NO_BOUND = 1e30  # Some environments write the largest float32 for "none".
_COUNTABLE = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box)


def at_their_middles(cells: Labels, cuts: Sequence[Cut], names: Sequence[str]) -> Labels:
    """The same labels, to be drawn along the numbers that were cut."""
    if not cuts:
        return cells
    middles = [
        axis if cut.is_whole else _middles(cut) for axis, cut in zip(cells.axes, cuts, strict=True)
    ]
    return cells.made_of(Labels(tuple(middles), tuple(names) or cells.variable_names))


def _middles(cut: Cut) -> tuple[Any, ...]:
    if cut.bins == 1 or cut.low == cut.high:
        return ("any",) if cut.bins == 1 else tuple(range(cut.bins))
    width, centre = (cut.high - cut.low) / cut.bins, (cut.low + cut.high) / 2
    middles = centre + width * (np.arange(cut.bins) - (cut.bins - 1) / 2)
    digits = 1 - math.floor(math.log10(width))
    return tuple((middles.round(digits) + 0.0).tolist())  # Adding 0 turns -0 into 0.


@dataclass(frozen=True)
class Numbering:
    """How observations become states: `bins` and `bounds` are for the numbers of any Box.

    A space with too many points to number, such as MiniGrid's, is open. Its states are the
    observations that were `met` in play, and any other goes by its checksum to a `spare` state.
    """

    bins: Sequence[int] | None = None  # one count for each number, or one for them all
    bounds: Bounds | None = None
    met: Sequence[Label] = ()
    spare: int = 0

    def is_open(self, space: Any) -> bool:
        parts = [leaf for _, leaf in leaves(space)]
        if self.bins is not None or any(map(_holds_floats, parts)):
            return False
        if not all(isinstance(leaf, _COUNTABLE) for leaf in parts):
            return True
        digits = sum(math.log10(cut.bins) for leaf in parts for cut in _whole_cuts(leaf))
        return digits > math.log10(limits.STATES)

    def of(self, space: Any, met: dict[Label, int] | None = None) -> tuple[Labels, Encoder]:
        """The states, and the function that finds an observation's.

        In an open space whose states are not listed yet, that function adds each new one to `met`.
        """
        if self.is_open(space):
            self._bins_and_bounds(space)  # It refuses `bounds` here.
            return self._of_open({} if met is None else met)
        cuts = self.cuts(space)
        return Labels(tuple(map(_axis, cuts)), _variable_names(space)), _encoder(space, cuts)

    def cuts(self, space: Any) -> tuple[Cut, ...]:
        """One for each number of an observation."""
        binned, given = self._binned(space), iter(self._bins_and_bounds(space))
        cuts: list[Cut] = []
        for _, leaf in leaves(space):
            if any(leaf is box for box in binned):
                cuts += [_binned_cut(own, *next(given)) for own in _bounds_of(leaf)]
            else:
                cuts += _whole_cuts(leaf)
        _check_size([cut.bins for cut in cuts])
        return tuple(cuts)

    def pinned(self, space: Any) -> Self:
        """With the bounds of this space written out, so that another space gets the same cells."""
        own = [
            (low, high) if low < high and max(-low, high) <= _NO_BOUND else None
            for box in self._binned(space)
            for low, high in _bounds_of(box)
        ]
        given = self.bounds or own
        return replace(self, bounds=[one or other for one, other in zip(given, own, strict=True)])

    def _binned(self, space: Any) -> list[Any]:
        """The Boxes to cut into bins: those of floats.

        Those of integers are cut too if there are no floats, or if `bins` has an entry for each.
        """
        boxes = [leaf for _, leaf in leaves(space) if isinstance(leaf, spaces.Box)]
        of_floats = list(filter(_holds_floats, boxes))
        if self.bins is None:
            return of_floats
        lists_all = sum(box.low.size for box in boxes) in (len(self.bins), len(self.bounds or ()))
        return boxes if lists_all or not of_floats else of_floats

    def _bins_and_bounds(self, space: Any) -> list[tuple[int, Any]]:
        """The settings for each number that is cut into bins, checked against the space."""
        count = sum(box.low.size for box in self._binned(space))
        if self.bins is not None and not count:
            raise InputError(f"bins: the observation is {space}, which has no Box to cut.")
        if self.bounds and not count:
            raise InputError("bounds: they are for a Box that is cut into `bins`. Remove them.")
        bins = list(self.bins or [])
        if len(bins) == 1:
            bins *= count
        bounds = self.bounds or [None] * count
        if count and not bins:
            raise InputError(
                f"the observation is a Box of {count} numbers. Cut it into cells with `bins: "
                f"{[10] * min(count, 6)}`."
            )
        for key, given in (("bins", bins), ("bounds", bounds)):
            if len(given) != count:
                raise InputError(
                    f"{key}: give {count}, one for each number observed, not {len(given)}."
                )
        return list(zip(bins, bounds, strict=True))

    def _of_open(self, met: dict[Label, int]) -> tuple[Labels, Encoder]:
        if not self.met:
            return Labels.of(()), lambda observation: met.setdefault(label(observation), len(met))
        numbers = {name: number for number, name in enumerate(self.met)}

        def encode(observation: Any) -> int:
            if (name := label(observation)) in numbers:
                return numbers[name]
            return len(numbers) + zlib.crc32(str(name).encode()) % self.spare

        others = (f"other {number + 1} of {self.spare}" for number in range(self.spare))
        return Labels.of([*self.met, *others]), encode


def _check_size(sizes: list[int]) -> None:
    if sum(map(math.log10, sizes)) > 18:  # The count for an image is too long even to print.
        raise InputError(f"its observations are too large for a table. {WRAP}")
    limits.at_most(limits.STATES, math.prod(sizes), "states")


def _holds_floats(space: Any) -> bool:
    return isinstance(space, spaces.Box) and space.dtype.kind == "f"


def _variable_names(space: Any) -> tuple[str, ...]:
    if not isinstance(space, spaces.Dict):
        return ()
    sizes = [(name, math.prod(leaf.shape)) for name, leaf in leaves(space)]
    return tuple(
        name if size == 1 else f"{name}[{place}]" for name, size in sizes for place in range(size)
    )


def _bounds_of(box: Any) -> list[tuple[float, float]]:
    return [
        (float(low), float(high)) for low, high in zip(box.low.flat, box.high.flat, strict=True)
    ]


def _binned_cut(own: tuple[float, float], bins: int, given: tuple[float, float] | None) -> Cut:
    low, high = given or own
    if bins > 1 and max(-low, high) > _NO_BOUND:
        raise InputError(
            "bounds: a number that is cut into bins has no bounds in the space. Give a [low, "
            "high] for each number, or null to keep the space's: `bounds: [null, [-3, 3]]`."
        )
    return Cut(low, high, bins)


def _whole_cuts(space: Any) -> list[Cut]:
    """For each whole number of a space, a bin for each of its values."""
    if isinstance(space, spaces.MultiBinary):
        return [Cut(0, 2, 2, is_whole=True)] * math.prod(space.shape)
    if isinstance(space, spaces.Discrete):
        lows, highs = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        lows, highs = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.Box):
        lows, highs = space.low, space.high
    else:
        kind = type(space).__name__
        raise InputError(f"a table cannot hold a {kind} space beside numbers in bins. {WRAP}")
    ends = zip(map(int, np.ravel(lows)), map(int, np.ravel(highs)), strict=True)
    return [Cut(low, high + 1, high + 1 - low, is_whole=True) for low, high in ends]


def _axis(cut: Cut) -> range:
    """The labels of its bins: a whole number's own values, or else 0, 1, 2 and so on."""
    return range(int(cut.low), int(cut.high)) if cut.is_whole else range(cut.bins)


def _encoder(space: Any, cuts: Sequence[Cut]) -> Encoder:
    """A state has a digit for each number observed. The last one changes fastest."""
    if is_nested(space):
        parts = []
        for key in keys_of(space):
            count = sum(math.prod(leaf.shape) for _, leaf in leaves(space[key]))
            own, cuts = cuts[:count], cuts[count:]
            parts.append((key, _encoder(space[key], own), math.prod(cut.bins for cut in own)))
        return _product(parts)
    if isinstance(space, spaces.Discrete):
        return _whole(_axis(cuts[0]))
    if not all(cut.is_whole for cut in cuts):
        return _cells(cuts)
    flat = _product([(place, _whole(_axis(cut)), cut.bins) for place, cut in enumerate(cuts)])
    return lambda observation: flat(np.ravel(observation).tolist())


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
    """From each part's key, encoder and number of states."""

    def encode(observation: Any) -> int:
        state = 0
        for key, encode_part, size in parts:
            state = state * size + encode_part(observation[key])
        return state

    return encode


def _cells(cuts: Sequence[Cut]) -> Encoder:
    """Values past the bounds fall in the outermost cells."""
    axes = [(cut.edges, cut.bins) for cut in cuts]

    def encode(observation: Any) -> int:
        state, values = 0, np.asarray(observation).ravel().tolist()
        for (edges, bins), value in zip(axes, values, strict=True):
            if math.isnan(value):
                raise ValueError("it observed NaN")
            state = state * bins + bisect_right(edges, value)
        return state

    return encode

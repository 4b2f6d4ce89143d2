"""Numbering the observations of a Gymnasium space."""

import hashlib
import math
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from rlcli import limits
from rlcli.engine.cells import Cut
from rlcli.errors import InputError
from rlcli.mdp.model import Floats
from rlcli.mdp.names import Label, Labels

Bounds = Sequence[tuple[float, float] | None]
Encoder = Callable[[Any], int]

WRAP = "In a file of your own, wrap the environment so that it observes a few numbers."
_NO_BOUND = 1e30  # Some environments write the largest float32 for "none".
_LONGEST_WRITTEN = 16  # numbers of an array, in a label
_WHOLE = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box)


def space_of(env: Any) -> Any:
    """None for a class that declares no space of Gymnasium's."""
    space = getattr(env, "observation_space", None)
    return space if isinstance(space, spaces.Space) else None


def numbers_in(space: Any, seen: Any) -> Floats:
    """An observation's numbers, in the order of `Numbering.cuts`."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return np.concatenate([numbers_in(space[key], seen[key]) for key in _keys(space)])
    return np.ravel(seen)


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


def label(seen: Any) -> Label:
    """A name that equal observations share, in any process. A large array gives a checksum."""
    if isinstance(seen, np.ndarray) and seen.size > _LONGEST_WRITTEN:
        plain = seen.astype(str if seen.dtype.kind in "OUS" else float)
        return "#" + hashlib.blake2b(plain.tobytes(), digest_size=6).hexdigest()
    if isinstance(seen, np.ndarray | np.generic):
        return label(seen.tolist())
    if isinstance(seen, Mapping):
        return _listed(sorted(f"{key}={label(part)}" for key, part in seen.items()))
    if isinstance(seen, set | frozenset):
        return _listed(sorted(str(label(part)) for part in seen))
    if isinstance(seen, tuple | list):
        return _listed([str(label(part)) for part in seen])
    if isinstance(seen, int) or (isinstance(seen, float) and seen.is_integer()):
        return int(seen)
    if isinstance(seen, str | float | Enum | None):
        return str(seen)
    raise ValueError(f"it observed a {type(seen).__name__}, and not numbers or text")


def _listed(parts: list[str]) -> str:
    return f"({', '.join(parts)})"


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
        leaves = [leaf for _, leaf in _leaves(space)]
        if self.bins is not None or any(map(_is_measured, leaves)):
            return False
        if not all(isinstance(leaf, _WHOLE) for leaf in leaves):
            return True
        digits = sum(math.log10(high - low) for leaf in leaves for low, high in _ranges(leaf))
        return digits > math.log10(limits.STATES)

    def of(self, space: Any, met: dict[Label, int] | None = None) -> tuple[Labels, Encoder]:
        """In an open space whose states are not listed yet, the encoder adds each to `met`."""
        cut = self._cut(space)
        cuts = self._cuts(space, sum(math.prod(leaf.shape) for leaf in cut))
        if self.is_open(space):
            return self._of_open({} if met is None else met)
        _check_size([bins for bins, _ in cuts])
        axes: list[range] = []
        encode = _encoder(space, axes, cut, cuts)
        _check_size([len(axis) for axis in axes])
        return Labels(tuple(axes), _variable_names(space)), encode

    def cuts(self, space: Any) -> tuple[Cut, ...]:
        """One for each number of an observation."""
        cut = self._cut(space)
        given = self._cuts(space, sum(math.prod(leaf.shape) for leaf in cut))
        cuts: list[Cut] = []
        for _, leaf in _leaves(space):
            if any(leaf is box for box in cut):
                cuts += _cuts_of(leaf, given)
            else:
                cuts += [Cut(low, high, high - low, True) for low, high in _ranges(leaf)]
        return tuple(cuts)

    def pinned(self, space: Any) -> Self:
        """With the bounds of this space written out, so that another gets the same cells."""
        own = [
            (float(low), float(high)) if low < high and max(-low, high) <= _NO_BOUND else None
            for leaf in self._cut(space)
            for low, high in zip(leaf.low.flat, leaf.high.flat, strict=True)
        ]
        given = self.bounds or own
        return replace(self, bounds=[one or other for one, other in zip(given, own, strict=True)])

    def _cut(self, space: Any) -> list[Any]:
        """The Boxes of floats. Those of integers too if there is no other, or `bins` lists them."""
        boxes = [leaf for _, leaf in _leaves(space) if isinstance(leaf, spaces.Box)]
        measured = list(filter(_is_measured, boxes))
        if self.bins is None:
            return measured
        lists_all = sum(box.low.size for box in boxes) in (len(self.bins), len(self.bounds or ()))
        return boxes if lists_all or not measured else measured

    def _cuts(self, space: Any, measured: int) -> list[tuple[int, Any]]:
        """The bins and bounds of each number that is cut."""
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


def _encoder(space: Any, axes: list[range], cut: list[Any], cuts: list[Any]) -> Encoder:
    """Adds the space's axes to `axes`, and uses up its entries of `cuts`."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = []
        for key in _keys(space):
            before = len(axes)
            encode = _encoder(space[key], axes, cut, cuts)
            parts.append((key, encode, math.prod(map(len, axes[before:]))))
        return _product(parts)
    if any(space is box for box in cut):
        edges = [each.edges for each in _cuts_of(space, cuts)]
        axes += [range(len(each) + 1) for each in edges]
        return _cells(edges)
    _check_size([high - low for low, high in _ranges(space)])
    own = [range(low, high) for low, high in _ranges(space)]
    axes += own
    if isinstance(space, spaces.Discrete):
        return _whole(own[0])
    flat = _product([(place, _whole(axis), len(axis)) for place, axis in enumerate(own)])
    return lambda observation: flat(np.ravel(observation).tolist())


def _check_size(sizes: list[int]) -> None:
    if sum(map(math.log10, sizes)) > 18:  # The count for an image is too long even to print.
        raise InputError(f"its observations are too large for a table. {WRAP}")
    limits.at_most(limits.STATES, math.prod(sizes), "states")


def _is_measured(space: Any) -> bool:
    return isinstance(space, spaces.Box) and space.dtype.kind == "f"


def _keys(space: Any) -> Any:
    return list(space.keys()) if isinstance(space, spaces.Dict) else range(len(space))


def _leaves(space: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The parts that hold no others, each with its name, such as `agent.cell`."""
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        yield name, space
        return
    for key in _keys(space):
        part = f"{name}.{key}".lstrip(".") if isinstance(space, spaces.Dict) else f"{name}[{key}]"
        yield from _leaves(space[key], part)


def _variable_names(space: Any) -> tuple[str, ...]:
    if not isinstance(space, spaces.Dict):
        return ()
    sizes = [(name, math.prod(leaf.shape)) for name, leaf in _leaves(space)]
    return tuple(
        name if size == 1 else f"{name}[{place}]" for name, size in sizes for place in range(size)
    )


def _ranges(space: Any) -> list[tuple[int, int]]:
    """For each whole number of a space, its lowest value and one more than its highest."""
    if isinstance(space, spaces.Discrete):
        return [(int(space.start), int(space.start + space.n))]
    if isinstance(space, spaces.MultiBinary):
        return [(0, 2)] * math.prod(space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        lows, highs = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.Box):
        lows, highs = space.low, space.high
    else:
        kind = type(space).__name__
        raise InputError(f"a table cannot hold a {kind} space beside numbers in bins. {WRAP}")
    return [(int(low), int(high) + 1) for low, high in zip(lows.flat, highs.flat, strict=True)]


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


def _cuts_of(box: Any, given: list[tuple[int, Any]]) -> list[Cut]:
    """Uses up the box's entries of `given`."""
    cuts = []
    for own in zip(box.low.ravel().tolist(), box.high.ravel().tolist(), strict=True):
        bins, bounds = given.pop(0)
        low, high = bounds or own
        if bins > 1 and max(-low, high) > _NO_BOUND:
            raise InputError(
                "bounds: a number that is cut into bins has no bounds in the space. Give a [low, "
                "high] for each number, or null to keep the space's: `bounds: [null, [-3, 3]]`."
            )
        cuts.append(Cut(low, high, bins))
    return cuts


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

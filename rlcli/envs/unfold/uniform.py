"""A uniform draw that is only compared or rounded. Each use is a choice, and narrows its range."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from rlcli.envs.unfold.branches import Branches
from rlcli.envs.unfold.stops import NoTable, at_line

_ROUNDING = 1e-14  # Chances that were added up may miss 1 by this much.
_MOST_WHOLE_VALUES = 10_000


@dataclass
class _Range:
    low: float = 0.0
    high: float = 1.0


class Uniform:
    """Stands for `shift + scale * u`, where `u` is uniform between 0 and 1.

    `draw < 0.3` branches in two, and in each branch `u` is known to lie in a narrower range. All
    numbers that are worked out from one draw share that range.
    """

    __array_priority__ = 1000  # so that `array > draw` comes here

    def __init__(
        self, branches: Branches, shift: float = 0, scale: float = 1, known: _Range | None = None
    ) -> None:
        self._branches, self._shift, self._scale = branches, shift, scale
        self._known = known or _Range()

    def _among(self, edges: list[float]) -> float:
        """Choose between which of the edges it lies, and give a number from there."""
        known = self._known
        inside = {(edge - self._shift) / self._scale for edge in edges}
        cuts = [known.low]
        for cut in sorted(inside):
            if cuts[-1] + _ROUNDING < cut < known.high - _ROUNDING:
                cuts.append(cut)
        cuts.append(known.high)
        width = known.high - known.low
        part = self._branches.pick([(b - a) / width for a, b in zip(cuts, cuts[1:])])  # noqa: B905, RUF007
        known.low, known.high = cuts[part], cuts[part + 1]
        return self._shift + self._scale * (known.low + known.high) / 2

    def __lt__(self, edge: Any) -> Any:
        if edge is self:  # as in `np.searchsorted`
            return False
        if isinstance(edge, np.ndarray) and edge.dtype.kind in "fiu":
            return self._among(np.unique(edge).tolist()) < edge.astype(float)
        return self._among([_number(edge)]) < _number(edge)

    def __gt__(self, edge: Any) -> Any:
        if edge is self:
            return False
        return -self < -(edge.astype(float) if isinstance(edge, np.ndarray) else _number(edge))

    def __le__(self, edge: Any) -> Any:
        return edge is self or self < edge

    def __ge__(self, edge: Any) -> Any:
        return edge is self or self > edge

    def _whole(self, offset: float) -> float:
        known = self._known
        low, high = sorted(self._shift + self._scale * end for end in (known.low, known.high))
        if high - low > _MOST_WHOLE_VALUES:
            _refuse()
        return self._among([edge + offset for edge in range(math.floor(low), math.ceil(high) + 1)])

    def __int__(self) -> int:
        return int(self._whole(0))

    def __floor__(self) -> int:
        return math.floor(self._whole(0))

    def __ceil__(self) -> int:
        return math.ceil(self._whole(0))

    def __round__(self, digits: int | None = None) -> int:
        return round(self._whole(0.5)) if digits is None else _refuse()

    def __add__(self, number: Any) -> "Uniform":
        return Uniform(self._branches, self._shift + _number(number), self._scale, self._known)

    def __mul__(self, number: Any) -> "Uniform | float":
        if (factor := _number(number)) == 0:
            return 0.0
        return Uniform(self._branches, self._shift * factor, self._scale * factor, self._known)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Uniform":
        return Uniform(self._branches, -self._shift, -self._scale, self._known)

    def __sub__(self, number: Any) -> "Uniform":
        return self + -_number(number)

    def __rsub__(self, number: Any) -> "Uniform":
        return -self + _number(number)

    def __truediv__(self, number: Any) -> "Uniform | float":
        return self * (1 / _number(number))

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        _refuse()


def _refuse(*_: object) -> NoReturn:
    raise NoTable(f"it draws a continuous number and does more than compare it{at_line()}")


def _number(value: Any) -> float:
    return float(value) if isinstance(value, Real | np.bool_) else _refuse()


for _use in "float index eq ne hash abs pow rpow mod floordiv rtruediv repr format".split():  # noqa: SIM905
    setattr(Uniform, f"__{_use}__", _refuse)

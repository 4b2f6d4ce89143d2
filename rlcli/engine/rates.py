"""A number that changes as learning goes on, such as α or ε: by the clock, or by visits."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.budget import Budget
from rlcli.jit import Record, compiled, frozen, record, record_type
from rlcli.schedules import Exponential, Geometric, Linear, Schedule, Visits

_TIMED = record_type(value=float, factor=float, shift=float, low=float, high=float)
# Arithmetic on numbers closer to zero than this is many times slower on some processors.
_NEARLY_ZERO = 1e-200


@compiled
class Timed(NamedTuple):
    """Each tick takes the value to `value * factor + shift`, and never past its end.

    That one rule makes the constant, linear, exponential and geometric schedules, so changing
    between them needs no new compilation.
    """

    now: Record
    per_step: bool
    per_episode: bool  # A constant is neither.

    @classmethod
    def new(
        cls, start: float, end: float, factor: float = 1, shift: float = 0, per_step: bool = False
    ) -> "Timed":
        low = max(min(start, end), _NEARLY_ZERO if factor < 1 else 0)
        now = record(_TIMED, value=start, factor=factor, shift=shift, low=low, high=max(start, end))
        changes = bool(start != end)
        return cls(now, changes and per_step, changes and not per_step)

    def use(self, state: int, action: int) -> float:
        return float(self.now.value)

    def peek(self, state: int, action: int, ahead: int) -> float:
        return float(self.now.value)

    def tick(self, step: bool) -> None:
        now = self.now
        if self.per_step if step else self.per_episode:
            value = now.value * now.factor + now.shift
            now.value = now.low if value < now.low else now.high if value > now.high else value


@compiled
class Counted(NamedTuple):
    """A `Visits` schedule, over the uses for one state and action."""

    start: float
    power: float
    n0: float
    counts: NDArray[np.int64]
    divisors: NDArray[np.float64]

    @classmethod
    def new(cls, start: float, power: float, shape: tuple[int, int], n0: float = 1) -> "Counted":
        counts = np.zeros(shape, np.int64)
        return cls(float(start), float(power), float(n0), counts, _powers(power, n0))

    def use(self, state: int, action: int) -> float:
        self.counts[state, action] += 1
        return self.peek(state, action, 0)

    def peek(self, state: int, action: int, ahead: int) -> float:
        """The value at the latest use, or `ahead` uses after it."""
        n = self.counts[state, action] + ahead
        if n < len(self.divisors):
            return self.start / float(self.divisors[n])
        return self.start / math.pow(1 + (n - 1) / self.n0, self.power)

    def tick(self, step: bool) -> None:
        pass


@lru_cache(maxsize=8)
def _powers(power: float, n0: float) -> NDArray[np.float64]:
    """A power costs more than a whole step, so the first ones are looked up."""
    return frozen((1 + np.maximum(np.arange(-1, 2.0**18), 0) / n0) ** power)


Rate = Timed | Counted


def rate_of(schedule: Schedule, budget: Budget, shape: tuple[int, int]) -> Rate:
    """`shape` is what visits are counted over."""
    match schedule:
        case Linear(start=start, end=end):
            per_step = budget.in_steps if schedule.fraction else schedule.steps is not None
            length = schedule.steps or schedule.episodes or (schedule.fraction or 1) * budget.total
            return Timed.new(start, end, shift=(end - start) / length, per_step=per_step)
        case Exponential(start=start, end=end):
            factor = math.exp(-schedule.rate)
            return Timed.new(start, end, factor, end * (1 - factor), schedule.per == "step")
        case Geometric(start=start, end=end):
            return Timed.new(max(start, end), end, schedule.factor, 0, schedule.per == "step")
        case Visits():
            return Counted.new(schedule.start, schedule.power, shape, schedule.n0)
        case _:
            return Timed.new(schedule, schedule)

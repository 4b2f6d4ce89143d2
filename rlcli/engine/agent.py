"""What an agent is given: a Setup when it is built, and a Step after each action."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Never, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rlcli.budget import Budget
from rlcli.engine.exploration import Explorer
from rlcli.engine.rates import Rate, Timed, rate_of
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.errors import InputError, unknown
from rlcli.jit import Record, compiled, record, record_type
from rlcli.schedules import Schedule, Visits

Class = TypeVar("Class", bound=type)

READINGS = record_type(total=float, number=int)
_IMPORTANCE = record_type(ratio=float)
_MOST_METERS = 16
_TRAITS = ("chooses_first", "one_step", "predicts", "off_policy", "differential")


class Step(NamedTuple):
    state: int
    action: int
    reward: float
    next_state: int
    next_action: int  # only for agents with `chooses_first`, and not on termination
    terminated: bool  # the task is over, so nothing follows `next_state`
    last: bool  # the episode stops here, whether it terminated or was cut short


class Agent(Protocol):
    """A NamedTuple with a classmethod `build(setup, option=default, ...)` and this method.

    It may add `act(state)`, in place of the exploration rule, and `policy(state, chances)`, which
    fills in the chance of each action under the policy to be scored. `before_scoring()` is called
    at each checkpoint, for an agent that works its table out only then.
    """

    def learn(self, step: Step) -> None: ...


def algorithm(*bare: Never, **traits: bool) -> Callable[[Class], Class]:
    """Mark a NamedTuple as an agent. Its traits, where they are not the usual ones:

    chooses_first=True  `learn` needs `step.next_action`, so that is chosen before the update
    one_step=False      a step may change more than one value, which `trace` cannot show
    predicts=True       it learns the values of a given policy
    off_policy=True     it does that while the `behaviour` acts, and reads `setup.importance`
    differential=True   it learns for the reward a step, so `objective` is average
    """
    if bare:
        raise TypeError("write @algorithm(), with its parentheses")
    for trait in traits:
        if trait not in _TRAITS:
            raise unknown("trait", trait, _TRAITS)

    def mark(cls: Class) -> Class:
        for trait, value in traits.items():
            setattr(cls, trait, value)
        return compiled(cls)

    return mark


@compiled
class Meter(NamedTuple):
    readings: NDArray[np.void]
    place: int

    def record(self, value: float) -> None:
        reading = self.readings[self.place]
        reading.total += value
        reading.number += 1


@dataclass(frozen=True)
class Setup:
    """The parts to build an agent from. All its arrays are put back as built for each new seed."""

    q: QTable  # what the explorer acts on and the run saves. TileValues can stand in for it.
    explorer: Explorer
    gamma: float
    budget: Budget
    horizon: int | None = None  # With one, a state's number is time × states + state.
    exploring_starts: bool = False
    # Its `ratio` is π(a|s) / b(a|s) for the latest step of off-policy prediction.
    importance: Record = field(default_factory=lambda: record(_IMPORTANCE, ratio=1))
    rng: Stream = field(default_factory=Stream.new)  # for planning and coin flips
    buffers: list[NDArray[Any]] = field(default_factory=list)
    timed: list[Timed] = field(default_factory=list)
    own_metrics: dict[str, bool] = field(default_factory=dict)  # whether higher is better
    readings: NDArray[np.void] = field(default_factory=lambda: np.zeros(_MOST_METERS, READINGS))

    @property
    def max_steps(self) -> int:
        return min(self.budget.max_steps, self.budget.steps)

    @property
    def shape(self) -> tuple[int, int]:
        """For an array with a place for each state and action."""
        self.refuse_tiles("asks how many states there are, and tile coding has no such number")
        return self.q.shape

    def refuse_tiles(self, why: str) -> None:
        if self.is_tiled:
            raise InputError(
                f"tilings: this algorithm {why}. Use a TD or trace method, or leave out tilings."
            )

    @property
    def is_tiled(self) -> bool:
        return not isinstance(self.q, QTable)

    def new_table(self, rows_a_state: int = 1) -> QTable:
        """Another table like `q`, with its own visit counts."""
        return self.q.repeated(rows_a_state)

    def rate(self, schedule: Schedule) -> Rate:
        """An option that follows a schedule, as α does. `use(state, action)` gives its value."""
        counted_over = self.shape if isinstance(schedule, Visits) else (0, 0)
        rate = rate_of(schedule, self.budget, counted_over)
        if isinstance(rate, Timed):
            self.timed.append(rate)
        return rate

    def meter(self, name: str, higher_is_better: bool = True) -> "Meter":
        """A metric of the agent's own, with a curve: the mean of what it passes to `record`."""
        if not re.fullmatch("[a-z][a-z0-9_]{0,39}", name):
            raise ValueError(f"name a meter like mean_bonus, not {name!r}")
        if name in self.own_metrics or len(self.own_metrics) == _MOST_METERS:
            raise ValueError(f"an agent has up to {_MOST_METERS} meters, each with its own name")
        self.own_metrics[name] = bool(higher_is_better)
        return Meter(self.readings, len(self.own_metrics) - 1)

    def buffer(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """An array that is always written before it is read, so it costs only what is used."""
        self.buffers.append(np.empty(shape, dtype))
        return self.buffers[-1]

"""What an agent is given: a Setup when it is built, and a Step after each action."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rlcli.engine.exploration import Explorer
from rlcli.engine.rates import Counted
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable


class Step(NamedTuple):
    state: int
    action: int
    reward: float
    next_state: int
    next_action: int  # only for agents that set `chooses_first = True`, and not on termination
    terminated: bool  # the task is over, so nothing follows `next_state`
    last: bool  # the episode stops here, whether it terminated or was cut short


class Agent(Protocol):
    """A NamedTuple with a classmethod `build(setup, option=default, ...)` and this method."""

    def learn(self, step: Step) -> None: ...


@dataclass(frozen=True)
class Setup:
    """The parts to build an agent from. All its arrays are put back as built for each new seed."""

    q: QTable  # the table that the explorer acts on and the run saves
    explorer: Explorer
    gamma: float
    max_steps: int
    rng: Stream = field(default_factory=Stream.new)  # for planning and coin flips
    buffers: list[NDArray[Any]] = field(default_factory=list)

    @property
    def shape(self) -> tuple[int, int]:
        states, actions = self.q.cells.shape
        return states, actions

    def new_table(self) -> QTable:
        """Another table like `q`, with its own visit counts."""
        q, alpha = self.q, self.q.alpha
        if isinstance(alpha, Counted):
            alpha = alpha._replace(counts=alpha.counts.copy())
        return q._replace(cells=q.cells.copy(), top=q.top.copy(), alpha=alpha)

    def buffer(self, length: int, dtype: DTypeLike) -> NDArray[Any]:
        """An array that is always written before it is read, so it costs only what is used."""
        self.buffers.append(np.empty(length, dtype))
        return self.buffers[-1]

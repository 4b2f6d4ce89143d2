"""How often each action has led where, and what it has paid."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli import limits
from rlcli.engine.agent import Setup, Step
from rlcli.errors import InputError
from rlcli.jit import Record, compiled, index, record, record_type

_PAIR = record_type(tries=int, paid=float, outcomes=int)
_OUTCOME = record_type(next_state=np.uint32, times=int)
_TOTALS = record_type(lowest=float, highest=float, steps_to_plan=int)
_BYTES_AN_OUTCOME = 40  # here, and in two planners
_LONGEST_PLAN = 1000  # steps


@compiled
class Counts(NamedTuple):
    """They are kept by place. Without a horizon, a place is a state.

    Under a horizon, a place is a state whatever the time. The last step hides whether the task
    itself would have ended, so each state has a second place for it, where every action is an end.
    """

    states: int  # without their time. As a next state, this number stands for the end.
    horizon: int  # 0 if there is none
    pairs: NDArray[np.void]  # [place, action]
    seen: NDArray[np.void]  # [place, action, n]: the nth outcome that the pair has had
    totals: Record

    @classmethod
    def new(cls, setup: Setup) -> Self:
        (rows, actions), horizon = setup.shape, setup.horizon or 0
        states = rows // (horizon or 1)
        shape = 2 * states if horizon else states, actions, states + 1
        size = shape[0] * shape[1] * shape[2]
        try:
            limits.check_memory(_BYTES_AN_OUTCOME * size, f"counting among {states:,} states")
            limits.at_most(limits.COUNTS, size, "counts")
        except InputError as error:
            raise InputError(f"{error} dyna-q plans with one outcome for each action.") from None
        seen = setup.buffer(shape, _OUTCOME)
        return cls(states, horizon, np.zeros(shape[:2], _PAIR), seen, record(_TOTALS))

    def add(self, step: Step) -> None:
        time, place, totals = step.state // self.states, step.state % self.states, self.totals
        if self.horizon:
            self.add_outcome(self.states + place, step.action, step.reward, self.states)
        if time != self.horizon - 1:
            next_state = self.states if step.terminated else step.next_state % self.states
            self.add_outcome(place, step.action, step.reward, next_state)
        totals.lowest = min(totals.lowest, step.reward)
        totals.highest = max(totals.highest, step.reward)
        totals.steps_to_plan = 0 if step.last else totals.steps_to_plan - 1

    def add_outcome(self, place: int, action: int, reward: float, next_state: int) -> None:
        pair, seen, n = self.pairs[place, action], self.seen[place, action], 0
        while n < pair.outcomes and seen[n].next_state != next_state:
            n += 1
        if n == pair.outcomes:
            seen[n].next_state, seen[n].times = next_state, 0
            pair.outcomes += 1
        seen[n].times += 1
        pair.tries += 1
        pair.paid += reward

    def is_time_to_plan(self) -> bool:
        """True once before each episode, and now and then in a long one that has no horizon."""
        if self.totals.steps_to_plan > 0:
            return False
        self.totals.steps_to_plan = self.horizon or _LONGEST_PLAN
        return True

    def places(self) -> int:
        return len(self.pairs)

    def actions(self) -> int:
        return int(self.pairs.shape[1])

    def tries(self, place: int, action: int) -> int:
        return int(self.pairs[place, action].tries)

    def paid(self, place: int, action: int) -> float:
        """The sum of its rewards."""
        return float(self.pairs[place, action].paid)

    def outcomes(self, place: int, action: int) -> int:
        """How many different ones it has had."""
        return int(self.pairs[place, action].outcomes)

    def outcome(self, place: int, action: int, n: int) -> Record:
        """It has a `next_state`, and the `times` that it came."""
        return self.seen[place, action, n]

    def state_of(self, place: int) -> int:
        return index(place % self.states)
